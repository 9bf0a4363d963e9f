"""The weather over a field's grid: what was observed, and what was forecast when."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.executor.limits import check_size
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.io.runs import Runs, find

# A forecast is also given the weather of so many earlier days, to see how its sources did lately.
EARLIER_DAYS = 60

ALTERED_SHARE = 0.1  # of a variable's range: the noise that the check for leaks adds


@dataclass(frozen=True, eq=False)
class Weather:
    """Daily means in each block of a region, in standard units. A missing value is NaN."""

    names: tuple[str, ...]
    dates: Dates  # rising
    observed: Values  # (block, variable, date)
    # By source, with values as (block, variable, issued, lead): the forecasts, which for an
    # ensemble are its mean, and the standard deviations of the sources that are ensembles.
    forecasts: Mapping[str, Runs] = field(default_factory=dict)
    spreads: Mapping[str, Runs] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    hindsight: bool = False  # whether what was observed stands for a perfect forecast
    map_blocks: xr.DataArray | None = None  # (lat, lon): finer blocks, stored after the others

    @property
    def blocks(self) -> int:
        """The number of coarse blocks, which come first."""
        return len(self.observed) if self.map_blocks is None else int(self.map_blocks.min())

    @property
    def newest_live_run(self) -> np.datetime64 | None:
        """The date of the newest forecast that was made after the sea's last map, if any was."""
        live = (runs.issued[-1] for runs in self.forecasts.values() if runs.live is not None)
        return max(live, default=None)

    def known_between(self, first: np.datetime64, last: np.datetime64) -> Weather:
        """What was known by the `last` date of the days from `EARLIER_DAYS` before the `first`."""
        first = first - EARLIER_DAYS * DAY
        start, stop = np.searchsorted(self.dates, [first, last + DAY])
        days = slice(start, None if self.hindsight else stop)
        past = replace(self, dates=self.dates[days], observed=self.observed[..., days])
        return past._with_runs(lambda runs: runs.between(first - runs.leads[-1] * DAY, last))

    def until(self, last: np.datetime64) -> Weather:
        """All that was known by a day."""
        days = self.dates <= last
        past = replace(self, dates=self.dates[days], observed=self.observed[..., days])
        return past._with_runs(lambda runs: runs.between(None, last))

    def live_on(self, date: np.datetime64) -> Weather:
        """For a forecast from the sea's newest map, which may use newer weather forecasts."""
        return self._with_runs(lambda runs: runs.live_on(date))

    def without_forecasts(self) -> Weather:
        return replace(self, forecasts={}, spreads={}, hindsight=False)

    def with_noise_after(self, last: np.datetime64, random: np.random.Generator) -> Weather:
        """A copy in which everything that was not yet known on a date is altered."""

        def altered(values: Values, dates: Dates) -> Values:
            values, later = values.copy(), np.s_[:, :, np.searchsorted(dates, last + DAY) :]
            by_variable = np.moveaxis(values, 1, 0).reshape(len(self.names), -1)
            extent = np.fmax.reduce(by_variable, 1, initial=np.nan)
            extent -= np.fmin.reduce(by_variable, 1, initial=np.nan)
            size = ALTERED_SHARE * extent.reshape(-1, *[1] * (values.ndim - 2))
            values[later] += size * random.standard_normal(values[later].shape)
            return values

        past = replace(self, observed=altered(self.observed, self.dates))
        return past._with_runs(lambda runs: runs.with_values(altered(runs.values, runs.issued)))

    def select(self, names: Sequence[str], blocks: NDArray[np.integer]) -> Weather:
        """Those variables and blocks. A variable that it lacks is NaN."""
        order = np.array([self.names.index(name) if name in self.names else 0 for name in names])
        absent = np.where([name in self.names for name in names], 0, np.nan).astype(np.float32)
        index = np.ix_(blocks, order)
        past = replace(self, names=tuple(names), observed=self.observed[index] + absent[:, None])
        return past._with_runs(lambda r: r.with_values(r.values[index] + absent[:, None, None]))

    def observed_on(self, dates: Dates) -> Values:
        """As (block, variable, *dates.shape)."""
        place, held = find(self.dates, dates)
        values = np.full((*self.observed.shape[:2], *dates.shape), np.nan, np.float32)
        values[:, :, held] = self.observed[..., place[held]]
        return values

    def forecast_on(self, dates: Dates, days: int) -> Values:
        """The days after each date as (block, variable, day ahead, date), as they were forecast.

        Each comes from the newest run by then that has it, of the last source that has one.
        """
        if self.hindsight:
            return self.observed_on(dates + np.arange(1, days + 1)[:, None] * DAY)
        values = np.full((*self.observed.shape[:2], days, dates.size), np.nan, np.float32)
        for runs in self.forecasts.values():
            offered, _ = runs.ahead(dates, days, older=True)
            np.copyto(values, offered, where=np.isfinite(offered))
        return values

    def horizons(self, dates: Dates, days: int) -> NDArray[np.intp]:
        """How many of the days after each date have any forecast."""
        if not (self.hindsight or self.forecasts):
            return np.zeros(dates.size, np.intp)
        anywhere = replace(self, observed=_anywhere(self.observed))
        anywhere = anywhere._with_runs(lambda runs: runs.with_values(_anywhere(runs.values)))
        return np.asarray(np.isfinite(anywhere.forecast_on(dates, days)[0, 0]).sum(axis=0))

    def to_maps(self, dates: Dates, issued: Dates, leads: int) -> xr.Dataset:
        """Each variable on the grid: on some dates, and as forecast on the `issued` dates."""
        assert self.map_blocks is not None
        blocks, shape = self.map_blocks.values, (issued.size, leads, *self.map_blocks.shape)
        observed = self.observed_on(dates).transpose(1, 2, 0)[..., blocks]
        forecasts = np.broadcast_to(np.float32(np.nan), (len(self.names), *shape))
        if self.hindsight or any(runs.issued.size for runs in self.forecasts.values()):
            check_size(len(self.names) * issued.size * leads, *blocks.shape, held=True)
            forecasts = self.forecast_on(issued, leads).transpose(1, 3, 2, 0)[..., blocks]
        variables: dict[str, Any] = {}
        for name, past, ahead in zip(self.names, observed, forecasts, strict=True):
            variables[name] = ("time", "lat", "lon"), past
            variables[f"{name}_forecast"] = ("issued", "lead", "lat", "lon"), ahead
        times = {"time": dates.astype("M8[ns]"), "issued": issued.astype("M8[ns]")}
        return xr.Dataset(
            variables, {**times, "lead": np.arange(1, leads + 1), **self.map_blocks.coords}
        )

    def _with_runs(self, change: Callable[[Runs], Runs]) -> Weather:
        forecasts, spreads = (
            {source: change(runs) for source, runs in each.items()}
            for each in (self.forecasts, self.spreads)
        )
        return replace(self, forecasts=forecasts, spreads=spreads)


def _anywhere(values: Values) -> Values:
    """One block and variable, which has a value wherever any of them has."""
    return np.asarray(np.fmax.reduce(values, axis=(0, 1), keepdims=True))
