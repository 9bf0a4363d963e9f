"""Whether the readings of a day cover enough of it to stand for its mean."""

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import Dates

MINUTES_A_DAY = 1440

# Readings this close cover the time between them, as those of a synoptic station do.
LONGEST_INTERVAL = 360  # minutes


def usual_steps(stamps: Dates, days: Dates) -> NDArray[np.intp]:
    """How many steps each day would have if it were whole, judged by the days beside it.

    Args:
        stamps: Every time in the record.
        days: Some of the days that have a step.
    """
    stored, counts = np.unique(np.unique(stamps).astype("M8[D]"), return_counts=True)
    before, after = np.append(0, counts[:-1]), np.append(counts[1:], 0)
    steady = (counts == before) | (counts == after)
    usual = np.where(steady, counts, np.max([before, counts, after], axis=0))
    return np.asarray(usual[np.searchsorted(stored, days)])


def half_covered(
    stamps: Dates, valid: NDArray[np.bool_], usual: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether each series has readings for half of each day that has a step, as (day, series).

    Args:
        stamps: Rising times, to the minute.
        valid: Which readings are present, as (time, series).
        usual: The `usual_steps` of those days.
    """
    days, starts = np.unique(stamps.astype("M8[D]"), return_index=True)
    covered = np.empty((days.size, valid.shape[1]), bool)
    for number, steps in enumerate(np.split(np.arange(stamps.size), starts[1:])):
        present = valid[steps]
        covered[number] = 2 * present.sum(axis=0) >= usual[number]
        if (doubtful := ~covered[number] & present.any(axis=0)).any():
            minutes = (stamps[steps] - days[number]).astype(float)[:, None]
            times = np.where(present[:, doubtful], minutes, np.nan)
            gaps = np.diff(np.fmax.accumulate(times, axis=0), axis=0, prepend=np.nan)
            spans = np.where(gaps <= LONGEST_INTERVAL, gaps, 0)
            spans = np.maximum(spans, MINUTES_A_DAY / usual[number]) * present[:, doubtful]
            covered[number, doubtful] = 2 * spans.sum(axis=0) >= MINUTES_A_DAY
    return covered
