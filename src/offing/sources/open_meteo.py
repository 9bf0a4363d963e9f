"""Keep a region's past weather and an archive of weather forecasts, from Open-Meteo."""

from dataclasses import replace

import numpy as np
import xarray as xr

from offing.errors import InputError, ServiceError
from offing.executor.parallel import batches
from offing.io.dates import DAY, Dates, dates_of
from offing.io.weather.readings import DOWNLOAD
from offing.progress import notice, step
from offing.sources.base import Fetched, Request, StoredFile
from offing.sources.oisst import FIRST_DAY
from offing.sources.open_meteo_api import ARCHIVED_LEADS, Client
from offing.sources.store import stored_request
from offing.sources.weather_points import on_land, weather_points
from offing.sources.web import Forbidden

CREDIT = (
    "Weather data by Open-Meteo.com (CC BY 4.0). Contains modified Copernicus Climate Change "
    "Service information; neither the European Commission nor ECMWF is responsible for its use."
)
TERMS = (
    "Open-Meteo's data is under CC BY 4.0, and its free service is for non-commercial use only. "
    "For a business, set OPEN_METEO_API_KEY to a paid key, or set fetch-weather = false."
)
ARCHIVE_REFUSED = (
    "With a key, Open-Meteo's archive needs the Professional plan. Only the forecast and the two "
    "weeks before it are fetched."
)

# One model makes all the forecasts, so that the archive's bias is that of today's. Open-Meteo has
# its previous runs from about this day.
MODEL, FIRST_ARCHIVED = "ecmwf_ifs025", np.datetime64("2024-02-01")
ARCHIVE_DAYS = 180  # in one request, which keeps it under a fifth of the hourly limit

# A download that names no model took Open-Meteo's default, at the height of the terrain. It goes on
# so, since its later days must agree with its earlier ones.
DEFAULT_MODEL = "best_match"


class OpenMeteo:
    """Writes `weather.nc`, the past, and `weather_forecasts.nc`, a forecast for each issue date.

    The past is ERA5. Its newest days are filled from the forecast until ERA5 has them.
    """

    def update(self, request: Request) -> Fetched:
        past = StoredFile(request, "weather.nc", DOWNLOAD)
        runs = StoredFile(replace(request, region=past.region), "weather_forecasts.nc", DOWNLOAD)
        days, client = _days_wanted(request, past), _client(request, past, runs)
        attrs = {"title": "Open-Meteo", "credit": CREDIT, "start": str(days[0])}
        attrs |= {} if client.model == DEFAULT_MODEL else {"model": client.model}
        days_before = 0 if past.dataset is None else past.dataset.sizes["time"]

        has_archive = _update_past(client, past, days, attrs)
        has_todays = runs.dataset is not None and request.today in _issue_dates(runs.dataset)
        if days[-1] == request.today and not has_todays:
            step("Fetching the weather forecast")
            forecast = client.forecast()
            recent = forecast.sel(time=slice(request.today - DAY))
            past.write(_merge_days(past.dataset, recent, final=False).assign_attrs(attrs))
            runs.write(_merge_runs(runs.dataset, _as_run(forecast, request.today), attrs))
        if past.dataset is None or not past.dataset.sizes["time"]:
            raise InputError(f"Open-Meteo has no weather yet for the days from {days[0]}.")
        if has_archive:
            _update_archive(client, runs, days, attrs)

        stored = dates_of(past.dataset["time"])
        return Fetched(
            str(past.path),
            CREDIT,
            request.web.requests,
            added=stored.size - days_before,
            first=str(stored[0]),
            last=str(stored[-1]),
            provisional=int((past.dataset["final"] == 0).sum()),
        )


def _issue_dates(runs: xr.Dataset) -> Dates:
    return runs["issued"].to_numpy().astype("M8[D]")


def _days_wanted(request: Request, file: StoredFile) -> Dates:
    """By default they start with the stored weather, or else with the folder's maps."""
    start = request.period.start
    if start is None:
        if not (stored := file.attrs or stored_request(request.folder)):
            raise InputError("Give --start: the first day of the sea's record.")
        start = np.datetime64(stored["start"])
    start = max(start, FIRST_DAY)  # no product of daily maps begins earlier
    days = request.days_from(start)
    if not (days < request.today).any():
        raise InputError(f"There is no past weather to fetch from {start} on.")
    return days


def _client(request: Request, *files: StoredFile) -> Client:
    """For the points and the model of what is stored, or else for new ones."""
    for file in files:
        if file.dataset is not None and "point" not in file.dataset.dims:  # format 1 held a grid
            file.dataset = file.dataset.stack(point=("lat", "lon")).reset_index("point")
    stored = next((file.dataset for file in files if file.dataset is not None), None)
    if stored is None:
        return Client(request, *weather_points(request.folder, files[0].region), MODEL, True)
    lat, lon = stored["lat"].to_numpy(), stored["lon"].to_numpy()
    model = stored.attrs.get("model", DEFAULT_MODEL)
    if model == DEFAULT_MODEL and (ashore := on_land(lat, lon).sum()):
        notice(
            f"{ashore} of the {lat.size} points in {files[0].path} lie on land. For the weather at "
            "sea, move the two weather files away, fetch again, and train again."
        )
    return Client(request, lat, lon, model, at_sea_level=model != DEFAULT_MODEL)


def _update_past(client: Client, file: StoredFile, days: Dates, attrs: dict[str, str]) -> bool:
    """Fetch the days that are not final, by the year. Return whether the user may read archives."""
    today = client.request.today
    wanted = days[days < today]
    if (past := file.dataset) is not None:
        wanted = np.setdiff1d(wanted, dates_of(past["time"][past["final"] == 1]))
    years = np.unique(wanted.astype("M8[Y]"))
    for number, year in enumerate(years):
        step("Fetching the past weather", number / years.size)
        first, last = wanted[wanted.astype("M8[Y]") == year][[0, -1]]
        try:
            era5 = client.past(np.arange(first, last + DAY))
        except Forbidden as error:  # a key for the Standard plan still gets the forecast
            if days[-1] < today:
                raise
            notice(f"{error} {ARCHIVE_REFUSED}")
            return False
        file.write(_merge_days(file.dataset, era5, final=True).assign_attrs(attrs))
    return True


def _update_archive(client: Client, file: StoredFile, days: Dates, attrs: dict[str, str]) -> None:
    """Fetch the earlier forecasts that no fetch has kept, once all their days have passed."""
    wanted = days[(days >= FIRST_ARCHIVED) & (days <= client.request.today - ARCHIVED_LEADS * DAY)]
    if file.dataset is not None:
        wanted = np.setdiff1d(wanted, _issue_dates(file.dataset))
    spans = np.split(wanted, 1 + np.flatnonzero(np.diff(wanted) > ARCHIVED_LEADS * DAY))
    parts = [span[part] for span in spans for part in batches(span.size, ARCHIVE_DAYS)]
    for number, part in enumerate(parts):
        step("Fetching earlier weather forecasts", number / len(parts))
        try:
            archived = client.previous_runs(np.arange(part[0], part[-1] + DAY))
        except ServiceError as error:
            if client.request.is_check:
                raise
            notice(f"{error} The forecasts from {part[0]} on are left for a later fetch.")
            return
        file.write(_merge_runs(file.dataset, archived, attrs))


def _merge_days(old: xr.Dataset | None, new: xr.Dataset, *, final: bool) -> xr.Dataset:
    """Add the complete days of `new`. A provisional value never replaces a final one."""
    new = new.dropna("time")
    new = new.assign(final=("time", np.full(new.sizes["time"], final, np.int8)))
    both = new if old is None else xr.concat([old, new], "time", join="override")
    return both.sortby("final").drop_duplicates("time", keep="last").sortby("time")


def _as_run(forecast: xr.Dataset, today: np.datetime64) -> xr.Dataset:
    leads = (dates_of(forecast["time"]) - today) // DAY
    return (
        forecast.rename(time="lead")
        .assign_coords(lead=leads)
        .expand_dims(issued=[today.astype("M8[ns]")])
    )


def _merge_runs(old: xr.Dataset | None, new: xr.Dataset, attrs: dict[str, str]) -> xr.Dataset:
    """Add the runs of `new` that `old` lacks. A stored run is never changed."""
    both = new if old is None else xr.concat([old, new], "issued", join="outer")
    both = both.drop_duplicates("issued").sortby("issued").transpose("issued", "lead", "point")
    lead = "lead", both["lead"].to_numpy().astype(np.int32), {"units": "day"}
    return both.assign_coords(lead=lead).assign_attrs(attrs)
