"""Decide whether a day's readings cover enough of it to give its mean."""

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import Dates

MINUTES_PER_DAY = 1440

# Readings at most this many minutes apart cover the time between them. It is the interval of the
# main synoptic observations.
LONGEST_INTERVAL = 360


def expected_steps(stamps: Dates, days: Dates) -> NDArray[np.intp]:
    """The number of time steps that each day would have if it were complete.

    A day with as many steps as the day before or after is complete. Any other is expected to have
    the most of the three, so the sampling rate may change within a record.

    Parameters
    ----------
    stamps
        Every time in the record.
    days
        Any of the days that have a time step.
    """
    all_days, counts = np.unique(np.unique(stamps).astype("M8[D]"), return_counts=True)
    before, after = np.append(0, counts[:-1]), np.append(counts[1:], 0)
    complete = (counts == before) | (counts == after)
    expected = np.where(complete, counts, np.max([before, counts, after], axis=0))
    return np.asarray(expected[np.searchsorted(all_days, days)])


def half_covered(
    stamps: Dates, valid: NDArray[np.bool_], expected: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether each series covers half of each day that has a time step, as (day, series).

    It does if it has half of the expected readings, or if fewer are spread over half of the day.

    Parameters
    ----------
    stamps
        Ascending times, to the minute.
    valid
        Which readings are present, as (time, series).
    expected
        The number of steps in each of those days if it were complete.
    """
    days, starts = np.unique(stamps.astype("M8[D]"), return_index=True)
    covered = np.empty((days.size, valid.shape[1]), bool)
    for day, steps in enumerate(np.split(np.arange(stamps.size), starts[1:])):
        present = valid[steps]
        covered[day] = 2 * present.sum(axis=0) >= expected[day]
        if (sparse := ~covered[day] & present.any(axis=0)).any():
            minutes = (stamps[steps] - days[day]).astype(float)[:, None]
            times = np.where(present[:, sparse], minutes, np.nan)
            gaps = np.diff(np.fmax.accumulate(times, axis=0), axis=0, prepend=np.nan)
            spans = np.where(gaps <= LONGEST_INTERVAL, gaps, 0)
            spans = np.maximum(spans, MINUTES_PER_DAY / expected[day]) * present[:, sparse]
            covered[day, sparse] = 2 * spans.sum(axis=0) >= MINUTES_PER_DAY
    return covered
