"""Fill gaps so that no day with data is filled from a later day's."""

import numpy as np
from numpy.typing import NDArray

from offing.fields.quantities import Values


def fill_gaps(anomalies: Values, observed: NDArray[np.bool_]) -> None:
    """Fill the gaps of (cell, day) anomalies in place.

    A cell missing from a map keeps its anomaly from the map before, or zero at the start. A day
    with no map at all lies on the line between the maps around it, since a stall and a jump would
    read as a trend. That is no leak: forecasts start only from days that have a map.
    """
    mapped = np.flatnonzero(observed.any(axis=0))
    for position in np.flatnonzero(~np.asarray(observed.all(axis=0))[mapped]):
        day = mapped[position]
        missing = ~observed[:, day]
        anomalies[missing, day] = anomalies[missing, mapped[position - 1]] if position else 0

    empty = np.setdiff1d(np.arange(observed.shape[1]), mapped)
    if not mapped.size:
        anomalies[:] = 0
    elif empty.size:
        place = np.interp(empty, mapped, np.arange(mapped.size))
        before, after = (
            mapped[np.floor(place).astype(int)],
            mapped[np.ceil(place).astype(int)],
        )
        share = (place % 1).astype(np.float32)
        anomalies[:, empty] = (1 - share) * anomalies[:, before] + share * anomalies[:, after]
