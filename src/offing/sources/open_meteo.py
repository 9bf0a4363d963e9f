"""The weather behind and ahead at a few points of a region, from Open-Meteo."""

import json
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import xarray as xr

from offing.io.dates import DAY, Dates
from offing.io.field import grid_coords
from offing.io.regions import Region
from offing.sources.web import PAUSE, Passing, Web

CREDIT = (
    "Weather data by Open-Meteo.com (CC BY 4.0). Contains modified Copernicus Climate Change "
    "Service information; neither the European Commission nor ECMWF is responsible for its use."
)
KEY = "OPEN_METEO_API_KEY"  # commercial users need one, and other hosts
HOURLY = ("temperature_2m", "wind_speed_10m", "wind_direction_10m", "shortwave_radiation")

DAYS_BEHIND, DAYS_AHEAD = 14, 16  # of a forecast; the second counts today

# Each point and fortnight counts as a call. The free limit is 600 a minute and 5,000 an hour, so
# four points are the most that 45 years allow.
CALLS_A_SECOND = 8


@dataclass
class OpenMeteo:
    web: Web
    scratch: Path
    region: Region
    server: str | None = None

    def past(self, days: Dates) -> xr.Dataset:
        """ERA5, which ends about five days ago."""
        span = {"start_date": str(days[0]), "end_date": str(days[-1]), "models": "era5"}
        return self.web.persist(partial(self._ask, "archive-api", "archive", span, days))

    def forecast(self, today: np.datetime64) -> xr.Dataset:
        span = {"past_days": str(DAYS_BEHIND), "forecast_days": str(DAYS_AHEAD)}
        days = today + np.arange(-DAYS_BEHIND, DAYS_AHEAD) * DAY
        return self.web.persist(partial(self._ask, "api", "forecast", span, days))

    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        west, east, south, north = self.region
        spans = (south, north - south), (west, east - west + 360 * (east < west))
        lat, lon = (
            low + size * np.array([0.25, 0.75] if size > 3 else [0.5]) for low, size in spans
        )
        return lat, lon

    def _ask(self, host: str, path: str, span: dict[str, str], days: Dates) -> xr.Dataset:
        (lat, lon), key = self._points(), os.environ.get(KEY)
        north, east = (
            axis.ravel() for axis in np.meshgrid(lat, (lon + 180) % 360 - 180, indexing="ij")
        )
        query = {
            "latitude": ",".join(f"{degrees:.3f}" for degrees in north),
            "longitude": ",".join(f"{degrees:.3f}" for degrees in east),
            "hourly": ",".join(HOURLY),
            "wind_speed_unit": "ms",
            "cell_selection": "sea",
            "timezone": "GMT",
        }
        server = self.server or f"https://{'customer-' * bool(key)}{host}.open-meteo.com"
        query |= span | ({"apikey": key} if key and not self.server else {})
        self.web.download(
            f"{server.rstrip('/')}/v1/{path}?{urlencode(query, safe=',')}", self.scratch
        )
        self.web.rest(north.size * max(days.size / 14, 1) / CALLS_A_SECOND * self.web.pause / PAUSE)
        hours = _hours(self.scratch, north.size, days).reshape(
            len(HOURLY), lat.size, lon.size, -1, 24
        )
        warmth, speed, direction, sun = np.moveaxis(hours, 3, 1)
        series = {
            "air_temperature": (warmth, "degC"),
            "wind_speed": (speed, "m s-1"),
            "eastward_wind": (
                -speed * np.sin(np.deg2rad(direction)),
                "m s-1",
            ),  # it blows from there
            "northward_wind": (-speed * np.cos(np.deg2rad(direction)), "m s-1"),
            "solar_flux": (sun, "W m-2"),
        }
        dims = ("time", "lat", "lon")
        means = {
            name: (dims, own.mean(axis=-1), {"units": units})
            for name, (own, units) in series.items()
        }
        return xr.Dataset(means, {"time": days.astype("M8[ns]"), **grid_coords(lat, lon)})


def _hours(path: Path, points: int, days: Dates) -> np.ndarray:
    """As (variable, point, hour). One point comes as an object, and several as a list."""
    try:
        reply = json.loads(path.read_bytes())
        places = [place["hourly"] for place in (reply if isinstance(reply, list) else [reply])]
        values = np.array([[place[name] for place in places] for name in HOURLY], np.float32)
        starts = {place["time"][0] for place in places}
    except (ValueError, KeyError, TypeError, IndexError):
        raise Passing("A reply from Open-Meteo could not be read.") from None
    if values.shape[1:] != (points, 24 * days.size) or starts != {f"{days[0]}T00:00"}:
        raise Passing("A reply from Open-Meteo was not for the days and places asked for.")
    return values
