"""The maps of the days before each issue day, as they were known on that day.

A gap that is still open on an issue day holds its last value, however it is filled later. On an
issue day with no map at all, the result means nothing.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from offing.executor.parallel import batches
from offing.executor.tiles import Cells
from offing.io.quantities import Values
from offing.models.ridge.smoothing import smoothed
from offing.preprocessing.anomalies import Anomalies

# If no more cells than this have open gaps, correcting the smoothed maps is faster than smoothing
# each issue day's own. Both ways give the same result, apart from rounding.
FEW_GAPS = 64


class RecentMaps(NamedTuple):
    """A column is one map. Where gaps are open, each lag has columns of its own."""

    values: Values  # (cell, column)
    smooth: Values  # (wanted cell, sigma, column)
    at_lag: dict[int, slice]  # the column that each issue day reads


def recent_maps(
    cells: Anomalies, days: slice, lags: Collection[int], wanted: Cells, reach: int
) -> RecentMaps:
    """The maps so many days before the issue `days`. See `smoothed` for `wanted` and `reach`."""
    most, span, grid = max(lags), days.stop - days.start, cells.grid
    maps = with_earlier_days(cells.values, days, most)
    shared = {lag: slice(most - lag, most - lag + span, days.step) for lag in sorted(lags)}
    if not (gaps := _filled_later(cells, days)).size:
        return RecentMaps(maps, smoothed(maps, grid, wanted, reach), shared)

    def by_lag(daily: Values) -> Values:
        return np.concatenate([daily[..., columns] for columns in shared.values()], axis=-1)

    known, held = by_lag(maps), cells.forward_filled[gaps, days]
    own = dict(zip(shared, batches(known.shape[1], held.shape[1]), strict=True))
    observed, is_open = with_earlier_days(cells.observed[gaps], days, most), np.True_
    for lag in range(most + 1):
        is_open = is_open & ~observed[:, most - lag : most - lag + span : days.step]
        if lag in own:
            known[gaps, own[lag]] = np.where(is_open, held, maps[gaps, shared[lag]])
    if gaps.size > FEW_GAPS:
        return RecentMaps(known, smoothed(known, grid, wanted, reach), own)
    # Smoothing is linear, so a held value changes the result by a multiple of one smoothed impulse.
    impulses = np.arange(grid.size)[:, None] == gaps
    both = smoothed(np.hstack([maps, impulses]), grid, wanted, reach)
    responses = both[..., maps.shape[1] :].reshape(-1, gaps.size)
    smooth = by_lag(both)
    smooth += (responses @ (known[gaps] - by_lag(maps[gaps]))).reshape(smooth.shape)
    return RecentMaps(known, smooth, own)


def with_earlier_days(series: np.ndarray, days: slice, earlier: int) -> np.ndarray:
    """Some days after so many earlier ones. Those before the record repeat its first day."""
    start = days.start - earlier
    series = series[:, max(start, 0) : days.stop]
    return np.pad(series, ((0, 0), (-start, 0)), mode="edge") if start < 0 else series


def _filled_later(cells: Anomalies, days: slice) -> Cells:
    """The cells with a gap that is open on one of the days, and was interpolated since."""
    if cells.forward_filled is cells.values:
        return np.empty(0, np.intp)
    return np.flatnonzero((cells.forward_filled[:, days] != cells.values[:, days]).any(axis=1))
