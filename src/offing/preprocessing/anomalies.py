"""Anomalies: the sea cells' departures from their climatology, with the gaps filled."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import Cells
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.gaps import fill_gaps
from offing.preprocessing.grid import Grid
from offing.preprocessing.indexing import as_index

Days = NDArray[np.intp]  # positions along a record's days, in rising order
Mask = NDArray[np.bool_]

BATCH_VALUES = 100_000  # that one thread works on at a time
MOSTLY_MAPPED = 0.9  # the share of days with a map, above which days may be thinned


@dataclass(frozen=True)
class Anomalies:
    """Some cells on a run of consecutive days, in memory. The arrays are (cell, day)."""

    values: Values  # `forward_filled`, except after `as_known_on_last_day`
    forward_filled: Values
    interpolated: Values  # gaps are interpolated, so these depend on later days
    observed: Mask  # False in the gaps
    # False where the absolute value equals the two before it, as it does under ice. The anomaly
    # there only mirrors the climatology, so a model should not learn from it.
    changing: Mask
    dates: Dates
    has_map: Mask  # (day,): whether the region has any value on that day
    grid: Grid
    climatology: Climatology

    @classmethod
    def from_values(
        cls, values: Values, dates: Dates, has_map: Mask, grid: Grid, climatology: Climatology
    ) -> Self:
        """Subtract the climatology from (cell, day) values with NaN in the gaps, and fill those."""
        filled = interpolated = np.empty(values.shape, np.float32)
        observed, changing = np.ones((2, *values.shape), bool)
        terms = climatology.terms(dates)

        def subtract(cells: slice) -> None:
            own = values[cells]
            np.subtract(own, climatology.of_cells(cells).from_terms(terms), out=filled[cells])
            np.isfinite(own, out=observed[cells])
            moved = own[:, 1:] != own[:, :-1]
            np.logical_or(moved[:, 1:], moved[:, :-1], out=changing[cells, 2:])

        thread_map(subtract, batches(len(values), BATCH_VALUES // dates.size))
        if not observed.all():
            filled, interpolated = fill_gaps(filled, observed, has_map)
        return cls(
            filled, filled, interpolated, observed, changing, dates, has_map, grid, climatology
        )

    def __len__(self) -> int:
        return self.dates.size

    def __getitem__(self, days: slice) -> Self:
        part = self._selected((slice(None), days))
        return replace(part, dates=self.dates[days], has_map=self.has_map[days])

    def of_cells(self, cells: Cells) -> Self:
        """Some of the cells, on a grid of the same extent."""
        if cells.size == self.grid.size:
            return self
        climatology = self.climatology.of_cells(cells)
        return replace(self._selected(cells), grid=self.grid.only(cells), climatology=climatology)

    def _selected(self, index: Any) -> Self:
        """Index the (cell, day) arrays. Those that are one array stay so."""
        names = "values", "forward_filled", "interpolated", "observed", "changing"
        arrays = {key: getattr(self, key) for key in names}
        distinct = {id(array): array for array in arrays.values()}
        parts = {identity: array[index] for identity, array in distinct.items()}
        return replace(self, **{key: parts[id(array)] for key, array in arrays.items()})

    def as_known_on_last_day(self) -> Self:
        """Interpolate the gaps that have closed by the last day, and forward-fill the others."""
        values = self.values
        if not self.observed.all():
            values, is_open = self.interpolated.copy(), ~self.observed[:, -1]
            closed = np.logical_or.accumulate(self.observed[is_open, ::-1], axis=1)[:, ::-1]
            values[is_open] = np.where(closed, values[is_open], self.values[is_open])
        return replace(self, values=values, interpolated=values)

    def absolute(self, days: Days | slice = slice(None)) -> Values:
        """The anomalies plus the climatology on some days, as (cell, day)."""
        return np.asarray(self.values[:, days] + self.climatology.on(self.dates[days]))

    def series(self, as_anomalies: bool) -> Values:
        """The anomalies or the absolute values, for a model that can learn from either."""
        return self.values if as_anomalies else self.absolute()

    def climatology_ahead(self, issues: Days, leads: int) -> Values:
        """The climatology on the days after each issue day, as a (lead, cell, issue) view."""
        span = np.arange(issues[-1] - issues[0] + 1 + leads) * DAY
        daily = self.climatology.on(self.dates[issues[0]] + span)
        windows = sliding_window_view(daily, span.size - leads, axis=1)
        return np.asarray(windows[:, 1:, as_index(issues - issues[0])].swapaxes(0, 1))


def thinning_step(has_map: Mask, least_days: int) -> int:
    """The longest step through some days that still takes so many of them.

    It is 1 if many lack a map, since the days taken might then be just those.
    """
    return max(has_map.size // least_days, 1) if has_map.mean() > MOSTLY_MAPPED else 1
