"""Ask Open-Meteo's three services for hourly weather at some points, and average it by day."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import xarray as xr

from offing.io.dates import DAY, Dates
from offing.io.sphere import Array
from offing.sources.base import Request
from offing.sources.web import PAUSE, TransientError

KEY_VARIABLE = "OPEN_METEO_API_KEY"  # commercial users need a key, and use other hosts
HOURLY = ("temperature_2m", "wind_speed_10m", "wind_direction_10m", "shortwave_radiation")

# Each service's host, and its path.
PAST = "archive-api.open-meteo.com", "archive"
FORECAST = "api.open-meteo.com", "forecast"
PREVIOUS_RUNS = "previous-runs-api.open-meteo.com", "forecast"

DAYS_BEHIND = 14  # of a forecast; they cover the five days or so that ERA5 lags by
DAYS_AHEAD = 16  # the most that Open-Meteo gives, counting today

# A variable's `_previous_dayN` was forecast N × 24 hours before its hour, for N up to 7. A day's
# last hours then come from the evening run of N days before, which a fetch on that morning would
# not have had. So they count as issued on the next day, at lead N - 1.
ARCHIVED_LEADS = 7

# Open-Meteo counts ten variables for a fortnight at one point as a call, and at least one a point.
VARIABLES_PER_CALL, DAYS_PER_CALL = 10, 14
CALLS_PER_SECOND = 8  # under the free limit of 600 a minute


@dataclass(frozen=True)
class Client:
    """The requests for one folder's points."""

    request: Request
    lat: Array
    lon: Array
    model: str  # that makes the forecasts
    at_sea_level: bool  # or else the air's temperature is adjusted to the height of the terrain

    def past(self, days: Dates) -> xr.Dataset:
        """ERA5 on some consecutive days."""
        return self._daily(PAST, _between(days) | {"models": "era5"}, days, [""])[0]

    def forecast(self) -> xr.Dataset:
        """Today's forecast, with the days before it."""
        query = {"past_days": DAYS_BEHIND, "forecast_days": DAYS_AHEAD, "models": self.model}
        days = self.request.today + np.arange(-DAYS_BEHIND, DAYS_AHEAD) * DAY
        return self._daily(FORECAST, query, days, [""])[0]

    def previous_runs(self, issued: Dates) -> xr.Dataset:
        """The forecasts that were issued on some consecutive days, by `issued` and `lead`."""
        days = np.arange(issued[0], issued[-1] + ARCHIVED_LEADS * DAY)
        suffixes = [f"_previous_day{lead + 1}" for lead in range(ARCHIVED_LEADS)]
        by_lead = self._daily(
            PREVIOUS_RUNS, _between(days) | {"models": self.model}, days, suffixes
        )
        runs = [
            each.isel(time=slice(lead, lead + issued.size)).assign_coords(
                time=issued.astype("M8[ns]")
            )
            for lead, each in enumerate(by_lead)
        ]
        return (
            xr.concat(runs, "lead")
            .assign_coords(lead=np.arange(ARCHIVED_LEADS))
            .rename(time="issued")
        )

    def _daily(
        self,
        service: tuple[str, str],
        query: Mapping[str, object],
        days: Dates,
        suffixes: Sequence[str],
    ) -> list[xr.Dataset]:
        """The daily means of the variables with each suffix. The `query` asks for the `days`."""
        names, (host, path) = [name + end for end in suffixes for name in HOURLY], service
        query = {
            **query,
            "latitude": ",".join(f"{degrees:.3f}" for degrees in self.lat),
            "longitude": ",".join(f"{degrees:.3f}" for degrees in (self.lon + 180) % 360 - 180),
            **({"elevation": ",".join(["0"] * self.lat.size)} if self.at_sea_level else {}),
            "hourly": ",".join(names),
            "wind_speed_unit": "ms",
            "cell_selection": "sea",  # it searches only adjacent cells, so inland points stay so
            "timezone": "GMT",
        }
        server, web = self.request.server or f"https://{host}", self.request.web
        if not self.request.server and (key := os.environ.get(KEY_VARIABLE)):  # a mirror gets none
            server, query = f"https://customer-{host}", {**query, "apikey": key}
        per_point = len(names) / VARIABLES_PER_CALL * max(days.size / DAYS_PER_CALL, 1)
        calls = self.lat.size * max(per_point, 1)

        def read() -> np.ndarray:
            url = f"{server.rstrip('/')}/v1/{path}?{urlencode(query, safe=',')}"
            reply = web.download(url, ".json")
            web.delay_next_request(calls / CALLS_PER_SECOND * web.pause / PAUSE)
            return _read_hours(reply.path, names, self.lat.size, days)

        hours = web.retry(read).reshape(len(suffixes), len(HOURLY), self.lat.size, days.size, 24)
        coords = {
            "time": days.astype("M8[ns]"),
            "lat": ("point", self.lat),
            "lon": ("point", self.lon),
        }
        return [_daily_means(*each).assign_coords(coords) for each in hours]


def _between(days: Dates) -> dict[str, object]:
    return {"start_date": days[0], "end_date": days[-1]}


def _daily_means(temperature: Array, speed: Array, direction: Array, sunlight: Array) -> xr.Dataset:
    """From (point, day, hour) arrays."""
    blows_from = np.deg2rad(direction)
    hourly = {
        "air_temperature": (temperature, "degC"),
        "wind_speed": (speed, "m s-1"),
        "eastward_wind": (-speed * np.sin(blows_from), "m s-1"),
        "northward_wind": (-speed * np.cos(blows_from), "m s-1"),
        "solar_flux": (sunlight, "W m-2"),  # downward, before the sea reflects any
    }
    return xr.Dataset(
        {
            name: (("time", "point"), values.mean(axis=-1).T, {"units": units})
            for name, (values, units) in hourly.items()
        }
    )


def _read_hours(path: Path, names: Sequence[str], points: int, days: Dates) -> np.ndarray:
    """The values as (variable, point, hour). One point comes as an object, several as a list."""
    try:
        reply = json.loads(path.read_bytes())
        series = [point["hourly"] for point in (reply if isinstance(reply, list) else [reply])]
        values = np.array([[point[name] for point in series] for name in names], np.float32)
        starts = {point["time"][0] for point in series}
    except ValueError, KeyError, TypeError, IndexError:
        raise TransientError("A reply from Open-Meteo could not be read.") from None
    if values.shape[1:] != (points, 24 * days.size) or starts != {f"{days[0]}T00:00"}:
        raise TransientError("A reply from Open-Meteo was not for the days and places asked for.")
    return values
