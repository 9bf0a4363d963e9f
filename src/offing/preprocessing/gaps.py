"""Two ways to fill the gaps in (cell, day) anomalies: from the past alone, and from both sides."""

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import Values


def interpolated(anomalies: Values, observed: NDArray[np.bool_]) -> Values:
    """Interpolate each gap linearly, which can be done only once the gap has closed.

    This is the better filling, since a held value followed by a jump looks like a sudden trend.
    """
    filled, days = np.nan_to_num(anomalies), np.arange(observed.shape[1])
    for cell in np.flatnonzero(observed.any(axis=1) & ~observed.all(axis=1)):
        seen = observed[cell]
        filled[cell, ~seen] = np.interp(days[~seen], days[seen], anomalies[cell, seen])
    return filled


def forward_filled(
    filled: Values, observed: NDArray[np.bool_], has_map: NDArray[np.bool_]
) -> Values:
    """Fill in place, so that nothing up to a day that has a map depends on any later day.

    A cell missing from a map keeps its anomaly from the map before, or zero at the start. Days
    with no map at all are interpolated, since no forecast starts from one.
    """
    with_map = np.flatnonzero(has_map)
    for position in np.flatnonzero(~np.asarray(observed.all(axis=0))[with_map]):
        missing = ~observed[:, with_map[position]]
        filled[missing, with_map[position]] = (
            filled[missing, with_map[position - 1]] if position else 0
        )
    if (without_map := np.flatnonzero(~has_map)).size:
        place = (
            np.interp(without_map, with_map, np.arange(with_map.size))
            if with_map.size
            else without_map[:0]
        )
        before, after = (filled[:, with_map[end(place).astype(int)]] for end in (np.floor, np.ceil))
        filled[:, without_map] = before + (after - before) * (place % 1) if with_map.size else 0
    return filled
