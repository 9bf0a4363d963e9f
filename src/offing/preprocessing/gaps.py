"""Two ways to fill the gaps in (cell, day) anomalies: from the past alone, and from both sides."""

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values

BATCH_VALUES = 400_000  # for one thread


def fill_gaps(
    anomalies: Values, observed: NDArray[np.bool_], has_map: NDArray[np.bool_]
) -> tuple[Values, Values]:
    """Fill the gaps in both ways. The first array that is returned may be `anomalies` itself.

    In the first, nothing up to a day that has a map depends on any later day. A cell missing from a
    map keeps its last anomaly, or zero at the start. Days with no map at all are interpolated,
    since no forecast starts from one.

    In the second, each gap is interpolated linearly, which can be done only once it has closed.
    This is the better filling, since a held value followed by a jump looks like a sudden trend.
    """
    anomalies = np.ascontiguousarray(anomalies)
    interpolated = anomalies.copy()

    def fill(cells: slice) -> None:
        _fill(anomalies[cells].reshape(-1), interpolated[cells].reshape(-1), observed[cells])
        _interpolate_days(anomalies[cells], has_map)

    thread_map(fill, batches(len(anomalies), BATCH_VALUES // has_map.size))
    return anomalies, interpolated


def _fill(forward_filled: Values, interpolated: Values, observed: NDArray[np.bool_]) -> None:
    """Fill, in place, two copies of some cells' series, which are laid end to end."""
    days, missing = observed.shape[1], np.flatnonzero(~observed)
    begins, ends = np.ones((2, *observed.shape), bool)
    begins[:, 1:], ends[:, :-1] = observed[:, :-1], observed[:, 1:]
    first, last = np.flatnonzero(begins > observed), np.flatnonzero(ends > observed)
    has_before, has_after, lengths = first % days > 0, last % days < days - 1, last + 1 - first
    before = np.where(has_before, forward_filled[first - 1], 0)
    after = np.where(has_after, forward_filled.take(last + 1, mode="clip"), before)
    forward_filled[missing] = before.repeat(lengths)
    before = np.where(has_before, before, after)
    slope = ((after - before) / (lengths + 1)).astype(np.float32)
    steps = (missing - (first - 1).repeat(lengths)).astype(np.float32)
    interpolated[missing] = before.repeat(lengths) + slope.repeat(lengths) * steps


def _interpolate_days(filled: Values, has_map: NDArray[np.bool_]) -> None:
    """Interpolate, in place, the days that have no map between those that have one."""
    with_map, without_map = np.flatnonzero(has_map), np.flatnonzero(~has_map)
    if with_map.size and without_map.size:
        place = np.interp(without_map, with_map, np.arange(with_map.size))
        before, after = (filled[:, with_map[end(place).astype(int)]] for end in (np.floor, np.ceil))
        filled[:, without_map] = before + (after - before) * (place % 1)
