"""Two files of downloaded weather: the past, and an archive of the forecast of each day's fetch."""

from pathlib import Path

import numpy as np
import xarray as xr

from offing.io.dates import DAY, Dates
from offing.io.writing.atomic import check_file, write_dataset
from offing.progress import step
from offing.sources.open_meteo import CREDIT, OpenMeteo

KIND, PAST, FORECASTS = "set of weather", "weather.nc", "weather_forecasts.nc"


def held_weather(path: Path) -> xr.Dataset | None:
    check_file(path, KIND)
    return xr.load_dataset(path, decode_timedelta=False) if path.exists() else None


def update_weather(
    service: OpenMeteo, folder: Path, days: Dates, today: np.datetime64, request: dict[str, str]
) -> xr.Dataset:
    """Fetch the days that have no final values, and today's forecast if they reach today."""
    past, attrs = held_weather(folder / PAST), {"title": "Open-Meteo", "credit": CREDIT, **request}

    def keep(new: xr.Dataset, final: bool) -> xr.Dataset:
        new = new.dropna("time")
        new = new.assign(final=("time", np.full(new.sizes["time"], final, np.int8)))
        both = new if past is None else xr.concat([past, new], "time", join="override")
        best = both.sortby("final").drop_duplicates("time", keep="last").sortby("time")
        write_dataset(folder / PAST, KIND, best.assign_attrs(attrs))
        return best

    settled = (
        days[:0] if past is None else past["time"][past["final"] == 1].to_numpy().astype("M8[D]")
    )
    due = days[~np.isin(days, settled) & (days < today)]
    years = due.astype("M8[Y]")
    for number, year in enumerate(unique := np.unique(years)):
        step("Fetching the past weather", number / unique.size)
        own = due[years == year]
        past = keep(service.past(np.arange(own[0], own[-1] + DAY)), final=True)
    archive = held_weather(folder / FORECASTS)
    if days[-1] == today and (archive is None or today not in archive["issued"].values):
        step("Fetching the weather forecast")
        run = service.forecast(today)
        past = keep(run.sel(time=slice(today - DAY)), final=False)
        leads = ((run["time"].to_numpy() - today) // DAY).astype(np.int32)
        run = run.rename(time="lead").assign_coords(lead=("lead", leads, {"units": "day"}))
        run = run.expand_dims(issued=[today.astype("M8[ns]")])
        runs = run if archive is None else xr.concat([archive, run], "issued", join="override")
        write_dataset(folder / FORECASTS, KIND, runs.assign_attrs(attrs))
    assert past is not None
    return past
