"""Past weather and weather forecasts at a few points of a region, from Open-Meteo."""

import json
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates, dates_of
from offing.io.field import DIMS, grid_coords
from offing.io.regions import Region
from offing.io.sphere import Array
from offing.progress import notice, step
from offing.sources.base import Fetched, Request, StoredFile, width_in_degrees
from offing.sources.oisst import FIRST_DAY
from offing.sources.store import stored_request
from offing.sources.web import PAUSE, Forbidden, TransientError

CREDIT = (
    "Weather data by Open-Meteo.com (CC BY 4.0). Contains modified Copernicus Climate Change "
    "Service information; neither the European Commission nor ECMWF is responsible for its use."
)
ARCHIVE_REFUSED = (
    "With a key, Open-Meteo's archive needs the Professional plan. Only the forecast and the two "
    "weeks before it are fetched."
)
KIND = "set of weather"
KEY_VARIABLE = "OPEN_METEO_API_KEY"  # commercial users need a key, and use other hosts
HOSTS = {"archive": "archive-api.open-meteo.com", "forecast": "api.open-meteo.com"}
HOURLY = ("temperature_2m", "wind_speed_10m", "wind_direction_10m", "shortwave_radiation")

DAYS_BEHIND = 14  # of a forecast; they cover the five days or so that ERA5 lags by
DAYS_AHEAD = 16  # the most that Open-Meteo gives, counting today

# Open-Meteo counts ten variables for a fortnight at one point as a call, and at least one a point.
VARIABLES_PER_CALL, DAYS_PER_CALL = 10, 14
CALLS_PER_SECOND = 8  # under the free limit of 600 a minute

# A side of the region that is longer than so many degrees gets two points; chosen by judgement.
TWO_POINT_SPAN = 3


class OpenMeteo:
    """Writes `weather.nc`, the past, and `weather_forecasts.nc`, the forecast of each day's fetch.

    The past is ERA5. Its newest days are filled from the forecast until ERA5 has them.
    """

    def update(self, request: Request) -> Fetched:
        file = StoredFile(request, "weather.nc", KIND)
        days, today, past = _days_wanted(request, file), request.today, file.dataset
        attrs = {"title": "Open-Meteo", "credit": CREDIT, "start": str(days[0])}
        days_before = 0 if past is None else past.sizes["time"]

        wanted = days[days < today]
        if past is not None:
            wanted = np.setdiff1d(wanted, dates_of(past["time"][past["final"] == 1]))
        years = np.unique(wanted.astype("M8[Y]"))
        for number, year in enumerate(years):
            step("Fetching the past weather", number / years.size)
            first, last = wanted[wanted.astype("M8[Y]") == year][[0, -1]]
            query = {"start_date": str(first), "end_date": str(last), "models": "era5"}
            span = np.arange(first, last + DAY)
            try:
                era5 = _download(request, file.region, "archive", query, span)
            except Forbidden as error:  # a key for the Standard plan still gets the forecast
                if days[-1] < today:
                    raise
                notice(f"{error} {ARCHIVE_REFUSED}")
                break
            past = file.write(_merge_days(past, era5, final=True).assign_attrs(attrs))

        archive = StoredFile(replace(request, region=file.region), "weather_forecasts.nc", KIND)
        has_todays = archive.dataset is not None and today in archive.dataset["issued"].values
        if days[-1] == today and not has_todays:
            step("Fetching the weather forecast")
            query = {"past_days": str(DAYS_BEHIND), "forecast_days": str(DAYS_AHEAD)}
            valid = today + np.arange(-DAYS_BEHIND, DAYS_AHEAD) * DAY
            forecast = _download(request, file.region, "forecast", query, valid)
            recent = forecast.sel(time=slice(today - DAY))
            past = file.write(_merge_days(past, recent, final=False).assign_attrs(attrs))
            archive.write(_append_forecast(archive.dataset, forecast, today).assign_attrs(attrs))

        if past is None or not past.sizes["time"]:
            raise InputError(f"Open-Meteo has no weather yet for the days from {days[0]}.")
        stored = dates_of(past["time"])
        return Fetched(
            str(file.path),
            CREDIT,
            request.web.requests,
            added=stored.size - days_before,
            first=str(stored[0]),
            last=str(stored[-1]),
            provisional=int((past["final"] == 0).sum()),
        )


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


def _merge_days(old: xr.Dataset | None, new: xr.Dataset, *, final: bool) -> xr.Dataset:
    """Add the complete days of `new`. A provisional value never replaces a final one."""
    new = new.dropna("time")
    new = new.assign(final=("time", np.full(new.sizes["time"], final, np.int8)))
    both = new if old is None else xr.concat([old, new], "time", join="override")
    return both.sortby("final").drop_duplicates("time", keep="last").sortby("time")


def _append_forecast(old: xr.Dataset | None, new: xr.Dataset, today: np.datetime64) -> xr.Dataset:
    """Add today's forecast to an archive that has the dimensions `issued` and `lead`."""
    leads = ((new["time"].to_numpy() - today) // DAY).astype(np.int32)
    new = new.rename(time="lead").assign_coords(lead=("lead", leads, {"units": "day"}))
    new = new.expand_dims(issued=[today.astype("M8[ns]")])
    return new if old is None else xr.concat([old, new], "issued", join="override")


def _download(
    request: Request, region: Region, api: str, query: dict[str, str], days: Dates
) -> xr.Dataset:
    """Daily means from the "archive" or "forecast" `api`. The `query` asks for the `days`."""
    lat = _points_along(region.south, region.north - region.south)
    lon = _points_along(region.west, width_in_degrees(region))
    point_lat, point_lon = np.meshgrid(lat, (lon + 180) % 360 - 180, indexing="ij")
    query = query | {
        "latitude": ",".join(f"{degrees:.3f}" for degrees in point_lat.flat),
        "longitude": ",".join(f"{degrees:.3f}" for degrees in point_lon.flat),
        "hourly": ",".join(HOURLY),
        "wind_speed_unit": "ms",
        "cell_selection": "sea",  # it searches only adjacent cells, so an inland point stays inland
        "timezone": "GMT",
    }
    server = request.server or f"https://{HOSTS[api]}"
    if not request.server and (key := os.environ.get(KEY_VARIABLE)):  # a mirror gets no key
        server, query["apikey"] = f"https://customer-{HOSTS[api]}", key
    calls_per_point = len(HOURLY) / VARIABLES_PER_CALL * days.size / DAYS_PER_CALL
    web, calls = request.web, point_lat.size * max(calls_per_point, 1)

    def read() -> np.ndarray:
        reply = web.download(f"{server.rstrip('/')}/v1/{api}?{urlencode(query, safe=',')}", ".json")
        web.delay_next_request(calls / CALLS_PER_SECOND * web.pause / PAUSE)
        return _read_hours(reply.path, point_lat.size, days)

    hours = web.retry(read).reshape(len(HOURLY), lat.size, lon.size, days.size, 24)
    temperature, speed, direction, solar_flux = np.moveaxis(hours, 3, 1)
    blows_from = np.deg2rad(direction)
    hourly = {
        "air_temperature": (temperature, "degC"),
        "wind_speed": (speed, "m s-1"),
        "eastward_wind": (-speed * np.sin(blows_from), "m s-1"),
        "northward_wind": (-speed * np.cos(blows_from), "m s-1"),
        "solar_flux": (solar_flux, "W m-2"),
    }
    daily = {
        name: (DIMS, values.mean(axis=-1), {"units": units})
        for name, (values, units) in hourly.items()
    }
    return xr.Dataset(daily, {"time": days.astype("M8[ns]"), **grid_coords(lat, lon)})


def _points_along(start: float, span: float) -> Array:
    return np.asarray(start + span * np.array([0.25, 0.75] if span > TWO_POINT_SPAN else [0.5]))


def _read_hours(path: Path, points: int, days: Dates) -> np.ndarray:
    """The values as (variable, point, hour). One point comes as an object, several as a list."""
    try:
        reply = json.loads(path.read_bytes())
        series = [point["hourly"] for point in (reply if isinstance(reply, list) else [reply])]
        values = np.array([[point[name] for point in series] for name in HOURLY], np.float32)
        starts = {point["time"][0] for point in series}
    except (ValueError, KeyError, TypeError, IndexError):
        raise TransientError("A reply from Open-Meteo could not be read.") from None
    if values.shape[1:] != (points, 24 * days.size) or starts != {f"{days[0]}T00:00"}:
        raise TransientError("A reply from Open-Meteo was not for the days and places asked for.")
    return values
