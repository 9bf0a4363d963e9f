"""Simulate a sea whose eddies and heatwave are known, for the demo, examples and tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from offing.errors import InputError
from offing.io.dates import DAY, Dates
from offing.io.field import as_field

TITLE = "SIMULATED sea, made by Offing; not observations"

# Every number in this module was chosen to look plausible. None was fitted to observations.
CELL = 0.25  # degrees
SOUTH, WEST = 30.125, -44.875  # in the open Atlantic, so the coast is not mistaken for a real one
LAST_DAY = np.datetime64("2020-09-15")

SEASONAL_AMPLITUDE = 4.0  # °C
WARMEST_DAY = 230  # of the year
AUTOCORRELATION = 0.93  # of the temperature anomalies, at a lag of one day
EDDY_DRIFT = 0.2  # cells a day, westward
EDDY_LIFE = 120  # days
CELL_DAYS_PER_EDDY = 14_000
EDDY_WARMTH = 4.0  # °C for each metre of sea level
HEATWAVE_DAYS = 40
HEATWAVE_PEAK = 3.0  # °C

Maps = NDArray[np.float64]


@dataclass(frozen=True)
class Heatwave:
    """The simulated heatwave's centre, its first and last day, and its peak anomaly in °C."""

    lat: float
    lon: float
    start: np.datetime64
    end: np.datetime64
    intensity: float


@dataclass(frozen=True)
class SimulatedSea:
    """The result of `simulate_sea`, which describes its attributes."""

    sst: xr.DataArray
    sla: xr.DataArray
    eddies: pd.DataFrame
    heatwave: Heatwave

    def field(self, name: str) -> xr.DataArray:
        """The field named "sst" or "sla"."""
        if name not in ("sst", "sla"):
            raise InputError(f"The simulated sea has sst and sla, not {name!r}.")
        return self.sst if name == "sst" else self.sla


def simulate_sea(
    days: int = 4383, shape: tuple[int, int] = (24, 32), seed: int = 0
) -> SimulatedSea:
    """Simulate a sea with a coast, an island, seasons, drifting eddies and a heatwave.

    Use it to try Offing without downloading anything. The fields are marked as simulated, and so
    is every result that is made from them.

    Parameters
    ----------
    days : int, default 4383
        The length of the record, which ends on 2020-09-15. The default is twelve years.
    shape : (int, int), default (24, 32)
        The number of rows and columns. The cells are 0.25° wide, and begin at 30°N, 45°W.
    seed : int, default 0
        The seed of the random numbers.

    Returns
    -------
    SimulatedSea
        It has four attributes:

        - ``sst``, a field of sea surface temperature in °C.
        - ``sla``, a field of sea level anomaly in metres.
        - ``eddies``, a table of the true eddies with a row for each eddy and day. Its columns are
          ``time``, ``track``, ``lat``, ``lon``, ``amplitude_m`` and ``sigma_deg``.
        - ``heatwave``, with the ``lat``, ``lon``, ``start``, ``end`` and ``intensity`` of the true
          heatwave. It is still under way on the last day.

    Examples
    --------
    >>> import offing
    >>> sea = offing.simulate_sea(days=100, shape=(6, 8))
    >>> sea.sst.shape, str(sea.heatwave.start)
    ((100, 6, 8), '2020-08-07')
    """
    random = np.random.default_rng(seed)
    dates = np.arange(LAST_DAY - (days - 1) * DAY, LAST_DAY + DAY)
    row, column = np.indices(shape)
    eddy_level, eddies = _eddies(dates, shape, random)
    warming, heatwave = _heatwave(dates, shape)
    day_of_year = (dates - dates.astype("M8[Y]")) / DAY + 1
    season = np.cos(2 * np.pi * (day_of_year - WARMEST_DAY) / 365.25)[:, None, None]

    sst = 21 - 0.15 * row + SEASONAL_AMPLITUDE * season + EDDY_WARMTH * eddy_level + warming
    sst += _red_noise(days, shape, random) + random.normal(0, 0.03, sst.shape)
    sla = eddy_level + 0.04 * season + random.normal(0, 0.001, sst.shape)

    coast = column < shape[1] * (0.08 + 0.05 * np.sin(row / 2.5) + 0.12 * (row / shape[0]) ** 2)
    island = np.hypot(row - 0.25 * shape[0], column - 0.4 * shape[1]) < min(shape) / 14
    coords = {"time": dates, "lat": SOUTH + CELL * row[:, 0], "lon": WEST + CELL * column[0]}

    def field(values: Maps, name: str, units: str) -> xr.DataArray:
        attrs = {"units": units, "source": TITLE, "simulated": "true"}
        at_sea = np.where(coast | island, np.nan, values)
        return as_field(xr.DataArray(at_sea, coords, list(coords), name, attrs))

    return SimulatedSea(field(sst, "sst", "degC"), field(sla, "sla", "m"), eddies, heatwave)


def _gaussian(centres: ArrayLike, size: int, sigma: float) -> Maps:
    """A Gaussian profile over `size` cells around each centre."""
    distances: Maps = np.arange(size) - np.expand_dims(centres, -1)
    return np.exp(-0.5 * (distances / sigma) ** 2)


def _red_noise(days: int, shape: tuple[int, int], random: np.random.Generator) -> Maps:
    """Spatially smooth temperature anomalies that follow an AR(1) process in time."""
    across, along = (_gaussian(np.arange(size, dtype=float), size, 4.0) for size in shape)
    noise = 0.03 * across @ random.standard_normal((days, *shape)) @ along
    for day in range(1, days):
        noise[day] += AUTOCORRELATION * noise[day - 1]
    return noise


def _eddies(
    dates: Dates, shape: tuple[int, int], random: np.random.Generator
) -> tuple[Maps, pd.DataFrame]:
    """The sea level of Gaussian eddies that grow, drift west and decay, and a table of them."""
    level, tracks = np.zeros((dates.size, *shape)), []
    count = max(2, (dates.size + EDDY_LIFE) * shape[0] * shape[1] // CELL_DAYS_PER_EDDY)
    for track, birth in enumerate(np.sort(random.integers(1 - EDDY_LIFE, dates.size, count))):
        days = np.arange(max(birth, 0), min(birth + EDDY_LIFE, dates.size))
        age = days - birth + 0.5
        row = random.uniform(0, shape[0]) + random.normal(0, 0.02) * age
        column = random.uniform(0, shape[1]) + EDDY_DRIFT * (EDDY_LIFE / 2 - age)
        peak, sigma = random.choice([-1, 1]) * random.uniform(0.1, 0.25), random.uniform(1.8, 2.8)
        height = peak * np.sin(np.pi * age / EDDY_LIFE)
        profiles = _gaussian(row, shape[0], sigma), _gaussian(column, shape[1], sigma)
        level[days] += np.einsum("d,dy,dx->dyx", height, *profiles)
        table = {"time": dates[days], "track": track, "lat": SOUTH + CELL * row}
        table |= {"lon": WEST + CELL * column, "amplitude_m": height, "sigma_deg": CELL * sigma}
        tracks.append(pd.DataFrame(table))
    return level, pd.concat(tracks, ignore_index=True)


def _heatwave(dates: Dates, shape: tuple[int, int]) -> tuple[Maps, Heatwave]:
    """The warming of a patch that peaks after ten days and stays so, and its details."""
    first = max(dates.size - HEATWAVE_DAYS, 0)
    row, column = round(0.6 * (shape[0] - 1)), round(0.65 * (shape[1] - 1))
    strength = HEATWAVE_PEAK * np.clip((np.arange(dates.size) - first + 1) / 10, 0, 1)
    patch = np.outer(_gaussian(row, shape[0], 6.0), _gaussian(column, shape[1], 6.0))
    lat, lon = SOUTH + CELL * row, WEST + CELL * column
    truth = Heatwave(lat, lon, dates[first], dates[-1], HEATWAVE_PEAK)
    return strength[:, None, None] * patch, truth
