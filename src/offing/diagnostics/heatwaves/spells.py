"""Runs of extreme days, in many series at once."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import ROUNDING

# From Hobday and others (2016).
MIN_DAYS = 5
MAX_GAP = 2  # two runs that are at most so many days apart are one event

Positions = NDArray[np.intp]


class Spells(NamedTuple):
    """The series of each spell, its first day, and the day after its last."""

    series: Positions
    start: Positions
    stop: Positions

    def days(self) -> tuple[Positions, Positions, Positions]:
        """The series and day of every day in a spell, and each spell's offset in those arrays."""
        lengths = self.stop - self.start
        offsets = np.cumsum(lengths) - lengths
        day = np.arange(lengths.sum()) + np.repeat(self.start - offsets, lengths)
        return np.repeat(self.series, lengths), day, offsets


def find_spells(excess: NDArray[np.floating]) -> Spells:
    """Spells in the (series, day) excess over a threshold. A missing day is not an extreme one."""
    # The series are searched end to end, with a gap between them that no spell can span.
    width = excess.shape[1] + MAX_GAP + 2
    extreme = np.zeros((len(excess), width), bool)
    np.greater(excess, ROUNDING, out=extreme[:, 1 : excess.shape[1] + 1])
    start, stop = np.flatnonzero(np.diff(extreme.ravel())).reshape(-1, 2).T
    start, stop = (ends[stop - start >= MIN_DAYS] for ends in (start, stop))
    apart = start[1:] - stop[:-1] > MAX_GAP
    start, stop = np.append(start[:1], start[1:][apart]), np.append(stop[:-1][apart], stop[-1:])
    return Spells(start // width, start % width, stop % width)


def in_spells(extreme: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which of the (day, ...) days are in a spell. For short series, it beats `find_spells`."""
    days = len(extreme) - MIN_DAYS + 1
    starts_run = reduce(np.logical_and, (extreme[k : k + days] for k in range(MIN_DAYS)))
    inside = np.zeros_like(extreme)
    for k in range(MIN_DAYS):
        inside[k : k + days] |= starts_run
    for gap in range(1, MAX_GAP + 1):
        joins = inside[: -gap - 1] & inside[gap + 1 :]
        for k in range(1, gap + 1):
            inside[k : k + len(joins)] |= joins
    return inside
