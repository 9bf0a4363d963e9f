"""Runs of extreme days, in many series at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import ROUNDING

LEAST_DAYS = 5
JOINED_GAP = 2  # days between two runs

Positions = NDArray[np.intp]


class Spells(NamedTuple):
    series: Positions
    start: Positions
    stop: Positions  # the day after the last

    def days(self) -> tuple[Positions, Positions, Positions]:
        """The series and day of every day in a spell, and where each spell begins among those."""
        lengths = self.stop - self.start
        begins = np.cumsum(lengths) - lengths
        day = np.arange(lengths.sum()) + np.repeat(self.start - begins, lengths)
        return np.repeat(self.series, lengths), day, begins


def find_spells(excess: NDArray[np.floating]) -> Spells:
    """Spells in (series, day) excesses over the threshold. A missing day is not an extreme one."""
    width = excess.shape[1] + JOINED_GAP + 2  # too far for one series to join the next
    extreme = np.zeros((len(excess), width), bool)
    np.greater(excess, ROUNDING, out=extreme[:, 1 : excess.shape[1] + 1])
    start, stop = np.flatnonzero(np.diff(extreme.ravel())).reshape(-1, 2).T
    start, stop = (ends[stop - start >= LEAST_DAYS] for ends in (start, stop))
    parted = start[1:] - stop[:-1] > JOINED_GAP
    start, stop = np.append(start[:1], start[1:][parted]), np.append(stop[:-1][parted], stop[-1:])
    return Spells(start // width, start % width, stop % width)
