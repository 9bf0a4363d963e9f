"""A made-up sea with known contents: the demo's data, and planted truth for the tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.dates import DAY, Dates
from offing.io.field import as_field

TITLE = "SIMULATED sea, made by Offing; not observations"

CELL = 0.25  # degrees
SOUTH, WEST = (
    30.125,
    -44.875,
)  # in the open Atlantic, where no real coast could be mistaken for ours
LAST_DAY = np.datetime64("2020-09-15")

SEASONAL_RANGE = 4.0  # °C either side of the mean
WARMEST_DAY = 230  # of the year
WEATHER_MEMORY = 0.93  # the share of a weather anomaly that is left a day later
EDDY_DRIFT = 0.2  # cells a day, westward
EDDY_LIFE = 120  # days
EDDY_WARMTH = 4.0  # °C for each metre of sea level
HEATWAVE_DAYS = 40
HEATWAVE_PEAK = 3.0  # °C

Maps = NDArray[np.float64]


@dataclass(frozen=True)
class Heatwave:
    lat: float
    lon: float
    start: np.datetime64
    end: np.datetime64
    intensity: float


@dataclass(frozen=True)
class SimulatedSea:
    """Two fields, and what was planted in them."""

    sst: xr.DataArray
    sla: xr.DataArray
    eddies: pd.DataFrame  # a row per eddy and day: time, track, lat, lon, amplitude_m, sigma_deg
    heatwave: Heatwave

    def field(self, name: str) -> xr.DataArray:
        if name not in ("sst", "sla"):
            raise InputError(f"The simulated sea has sst and sla, not {name!r}.")
        return self.sst if name == "sst" else self.sla


def simulate_sea(
    days: int = 4383, shape: tuple[int, int] = (24, 32), seed: int = 0
) -> SimulatedSea:
    """Simulate a sea with a coast, an island, seasons, weather, drifting eddies and a heatwave.

    The heatwave is still running on the last day.
    """
    random = np.random.default_rng(seed)
    dates = np.arange(LAST_DAY - (days - 1) * DAY, LAST_DAY + DAY)
    row, column = np.indices(shape)
    eddy_level, eddies = _eddies(dates, shape, random)
    warming, heatwave = _heatwave(dates, shape)
    day_of_year = (dates - dates.astype("M8[Y]")) / DAY + 1
    season = np.cos(2 * np.pi * (day_of_year - WARMEST_DAY) / 365.25)[:, None, None]

    sst = 21 - 0.15 * row + SEASONAL_RANGE * season + EDDY_WARMTH * eddy_level + warming
    sst += _weather(days, shape, random) + random.normal(0, 0.03, sst.shape)
    sla = eddy_level + 0.04 * season + random.normal(0, 0.001, sst.shape)

    coast = column < shape[1] * (0.08 + 0.05 * np.sin(row / 2.5) + 0.12 * (row / shape[0]) ** 2)
    island = np.hypot(row - 0.25 * shape[0], column - 0.4 * shape[1]) < min(shape) / 14
    coords = {"time": dates, "lat": SOUTH + CELL * row[:, 0], "lon": WEST + CELL * column[0]}

    def field(values: Maps, name: str, units: str) -> xr.DataArray:
        attrs = {"units": units, "source": TITLE, "simulated": "true"}
        at_sea = np.where(coast | island, np.nan, values)
        return as_field(xr.DataArray(at_sea, coords, list(coords), name, attrs))

    return SimulatedSea(field(sst, "sst", "degC"), field(sla, "sla", "m"), eddies, heatwave)


def _bell(centres: Maps, size: int, sigma: float) -> Maps:
    """A Gaussian profile over `size` cells around each centre."""
    return np.exp(-0.5 * ((np.arange(size) - centres[:, None]) / sigma) ** 2)


def _weather(days: int, shape: tuple[int, int], random: np.random.Generator) -> Maps:
    """Broad patches of warming and cooling that fade with time."""
    across, along = (_bell(np.arange(size, dtype=float), size, 4.0) for size in shape)
    weather = 0.03 * across @ random.standard_normal((days, *shape)) @ along
    for day in range(1, days):
        weather[day] += WEATHER_MEMORY * weather[day - 1]
    return weather


def _eddies(
    dates: Dates, shape: tuple[int, int], random: np.random.Generator
) -> tuple[Maps, pd.DataFrame]:
    """Gaussian bumps and hollows that grow, drift west and die, and their table."""
    level, tracks = np.zeros((dates.size, *shape)), []
    count = max(2, (dates.size + EDDY_LIFE) * shape[0] * shape[1] // 14_000)
    for track, birth in enumerate(np.sort(random.integers(1 - EDDY_LIFE, dates.size, count))):
        days = np.arange(max(birth, 0), min(birth + EDDY_LIFE, dates.size))
        age = days - birth + 0.5
        row = random.uniform(0, shape[0]) + random.normal(0, 0.02) * age
        column = random.uniform(0, shape[1]) + EDDY_DRIFT * (EDDY_LIFE / 2 - age)
        peak, sigma = random.choice([-1, 1]) * random.uniform(0.1, 0.25), random.uniform(1.8, 2.8)
        height = peak * np.sin(np.pi * age / EDDY_LIFE)
        level[days] += np.einsum(
            "d,dy,dx->dyx", height, _bell(row, shape[0], sigma), _bell(column, shape[1], sigma)
        )
        table = {"time": dates[days], "track": track, "lat": SOUTH + CELL * row}
        table |= {"lon": WEST + CELL * column, "amplitude_m": height, "sigma_deg": CELL * sigma}
        tracks.append(pd.DataFrame(table))
    return level, pd.concat(tracks, ignore_index=True)


def _heatwave(dates: Dates, shape: tuple[int, int]) -> tuple[Maps, Heatwave]:
    """A warm patch that builds over ten days and stays."""
    first = max(dates.size - HEATWAVE_DAYS, 0)
    row, column = round(0.6 * (shape[0] - 1)), round(0.65 * (shape[1] - 1))
    strength = HEATWAVE_PEAK * np.clip((np.arange(dates.size) - first + 1) / 10, 0, 1)
    patch = _bell(np.array([row]), shape[0], 6.0).T * _bell(np.array([column]), shape[1], 6.0)
    centre = (SOUTH + CELL * row, WEST + CELL * column)
    return strength[:, None, None] * patch, Heatwave(
        *centre, dates[first], dates[-1], HEATWAVE_PEAK
    )
