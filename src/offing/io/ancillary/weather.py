"""The weather over a field's grid: what was observed, and what was forecast when."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.executor.limits import check_size
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.io.sphere import Array

# The weather varies over hundreds of kilometres, so it is taken at the middles of a few blocks.
BLOCK_DEGREES, MOST_BLOCKS = 2, 5  # to a side

# A model that reads weather maps gets blocks finer than ERA5's grid, up to so many to a side.
MAP_DEGREES, MOST_MAP_BLOCKS = 0.1, 32

# A live forecast may use a weather forecast made so many days after the sea's newest map.
LIVE_DAYS = 14

ALTERED_SHARE = 0.1  # of a variable's range: the noise that the check for leaks adds

NO_DATES = np.array([], "M8[D]")


def blocks_of(
    lat: Array, lon: Array, degrees: float = BLOCK_DEGREES, most: int = MOST_BLOCKS
) -> tuple[NDArray[np.intp], Array, Array]:
    """Each (lat, lon) cell's block, and the latitude and longitude of each block's middle."""
    rows, columns = (
        np.array_split(axis, int(np.clip(round(np.ptp(axis) / degrees), 1, min(most, axis.size))))
        for axis in (lat, lon)
    )
    row, column = (
        np.repeat(np.arange(len(parts)), list(map(len, parts))) for parts in (rows, columns)
    )
    middles = np.meshgrid(
        [part.mean() for part in rows], [part.mean() for part in columns], indexing="ij"
    )
    return row[:, None] * len(columns) + column, middles[0].ravel(), middles[1].ravel()


@dataclass(frozen=True, eq=False)
class Weather:
    """Daily means in each block of a region. A missing value is NaN."""

    names: tuple[str, ...]
    dates: Dates  # rising
    observed: Values  # (block, variable, date)
    issued: Dates  # rising
    leads: NDArray[np.integer]  # rising; 0 and under are days that had already passed
    forecasts: Values  # (block, variable, issued, lead)
    attrs: dict[str, Any] = field(default_factory=dict)
    hindsight: bool = False  # whether what was observed stands for a perfect forecast
    live: np.datetime64 | None = None  # an issue date that may use the newest forecast
    map_blocks: xr.DataArray | None = None  # (lat, lon): finer blocks, stored after the others

    @property
    def blocks(self) -> int:
        """The number of coarse blocks, which come first."""
        return len(self.observed) if self.map_blocks is None else int(self.map_blocks.min())

    def known_between(self, first: np.datetime64, last: np.datetime64) -> "Weather":
        """What was observed from one date to another, and the forecasts known by the last."""
        newest = self.issued[-1] if self.live is not None and self.live <= last else last
        oldest = first - (self.leads.max(initial=0) + LIVE_DAYS) * DAY
        runs = slice(*np.searchsorted(self.issued, [oldest, newest + DAY]))
        start, stop = np.searchsorted(self.dates, [first, last + DAY])
        days = slice(start, None if self.hindsight else stop)
        past = replace(self, dates=self.dates[days], observed=self.observed[..., days])
        return replace(past, issued=self.issued[runs], forecasts=self.forecasts[:, :, runs])

    def with_noise_after(self, last: np.datetime64, random: np.random.Generator) -> "Weather":
        """A copy in which everything that was not yet known on a date is altered."""

        def altered(values: Values, dates: Dates) -> Values:
            values, later = values.copy(), np.s_[:, :, np.searchsorted(dates, last + DAY) :]
            by_variable = np.moveaxis(values, 1, 0).reshape(len(self.names), -1)
            extent = np.fmax.reduce(by_variable, 1, initial=np.nan)
            extent -= np.fmin.reduce(by_variable, 1, initial=np.nan)
            size = ALTERED_SHARE * extent.reshape(-1, *[1] * (values.ndim - 2))
            values[later] += size * random.standard_normal(values[later].shape)
            return values

        observed, forecasts = (
            altered(self.observed, self.dates),
            altered(self.forecasts, self.issued),
        )
        return replace(self, observed=observed, forecasts=forecasts)

    def to_maps(self, dates: Dates, issued: Dates, leads: int) -> xr.Dataset:
        """Each variable on the grid: on some dates, and as forecast on the `issued` dates."""
        assert self.map_blocks is not None
        blocks, shape = self.map_blocks.values, (issued.size, leads, *self.map_blocks.shape)
        observed = self.observed_on(dates).transpose(1, 2, 0)[..., blocks]
        forecasts = np.broadcast_to(np.float32(np.nan), (len(self.names), *shape))
        if self.hindsight or self.issued.size:
            check_size(len(self.names) * issued.size * leads, *blocks.shape, held=True)
            forecasts = self.forecast_on(issued, leads)[0].transpose(1, 3, 2, 0)[..., blocks]
        variables: dict[str, Any] = {}
        for name, past, ahead in zip(self.names, observed, forecasts, strict=True):
            variables[name] = ("time", "lat", "lon"), past
            variables[f"{name}_forecast"] = ("issued", "lead", "lat", "lon"), ahead
        times = {"time": dates.astype("M8[ns]"), "issued": issued.astype("M8[ns]")}
        return xr.Dataset(
            variables, {**times, "lead": np.arange(1, leads + 1), **self.map_blocks.coords}
        )

    def until(self, last: np.datetime64) -> "Weather":
        """All that was known by a day."""
        days, runs = self.dates <= last, self.issued <= last
        past = replace(self, dates=self.dates[days], observed=self.observed[..., days])
        return replace(past, issued=self.issued[runs], forecasts=self.forecasts[:, :, runs])

    def without_forecasts(self) -> "Weather":
        return replace(self, issued=NO_DATES, forecasts=self.forecasts[:, :, :0], hindsight=False)

    def live_on(self, date: np.datetime64) -> "Weather":
        """For a forecast from the sea's newest map. A long archive past that day is not live."""
        newer = self.issued.size and date < self.issued[-1] <= date + LIVE_DAYS * DAY
        return replace(self, live=date) if newer else self

    def select(self, names: Sequence[str], blocks: NDArray[np.integer]) -> "Weather":
        """Those variables and blocks. A variable that it lacks is NaN."""
        order = np.array([self.names.index(name) if name in self.names else 0 for name in names])
        absent = np.where([name in self.names for name in names], 0, np.nan).astype(np.float32)
        observed = self.observed[np.ix_(blocks, order)] + absent[:, None]
        forecasts = self.forecasts[np.ix_(blocks, order)] + absent[:, None, None]
        return replace(self, names=tuple(names), observed=observed, forecasts=forecasts)

    def observed_on(self, dates: Dates) -> Values:
        """As (block, variable, *dates.shape)."""
        place, held = _find(self.dates, dates)
        values = np.full((*self.observed.shape[:2], *dates.shape), np.nan, np.float32)
        values[:, :, held] = self.observed[..., place[held]]
        return values

    def forecast_on(self, dates: Dates, days: int) -> tuple[Values, NDArray[np.int64]]:
        """The days after each date, from the newest forecast by then that has them.

        Returns (block, variable, day ahead, date) values, and each (day ahead, date)'s lead.
        """
        valid = dates + np.arange(1, days + 1)[:, None] * DAY
        leads = np.zeros(valid.shape, np.int64)
        if self.hindsight:
            return self.observed_on(valid), leads
        values = np.full((*self.forecasts.shape[:2], *valid.shape), np.nan, np.float32)
        if not self.issued.size:
            return values, leads
        newest = (
            dates if self.live is None else np.where(dates == self.live, self.issued[-1], dates)
        )
        for age in reversed(range(max(self.leads[-1], 0) + LIVE_DAYS * (self.live is not None))):
            run, made = _find(self.issued, np.broadcast_to(newest - age * DAY, valid.shape))
            lead = np.subtract(valid, newest).astype(int) + age
            step, reached = _find(self.leads, lead)
            at = made & reached
            offered = self.forecasts[:, :, run[at], step[at]]
            values[:, :, at] = np.where(np.isnan(offered), values[:, :, at], offered)
            leads[at] = np.where(np.isfinite(offered).any(axis=(0, 1)), lead[at], leads[at])
        return values, leads

    def horizons(self, dates: Dates, days: int) -> NDArray[np.intp]:
        """How many of the days after each date have any forecast."""
        if not (self.hindsight or self.issued.size):
            return np.zeros(dates.size, np.intp)
        one = replace(self, observed=self.observed[:1], forecasts=self.forecasts[:1])
        return np.asarray(np.isfinite(one.forecast_on(dates, days)[0]).any(axis=(0, 1)).sum(axis=0))


def _find(axis: np.ndarray, wanted: np.ndarray) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    if not axis.size:
        return np.zeros(wanted.shape, np.intp), np.zeros(wanted.shape, bool)
    place = np.minimum(np.searchsorted(axis, wanted), axis.size - 1)
    return place, axis[place] == wanted
