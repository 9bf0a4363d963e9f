"""Find which of an archive's files hold its last days, without opening all of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from offing.io.dates import DAY, Dates

TimesIn = Callable[[list[Path]], list[Dates]]  # returns the times in each of some files

# Both of these are judgements.
LONGEST_GAP = 20 * DAY  # between files that count as consecutive
SPOT_CHECKS = 8  # the skipped files that are opened, to confirm that they are older


def recent_files(paths: Sequence[Path], days: int, times_in: TimesIn) -> list[Path]:
    """The files that are needed for the last so many `days`.

    Files whose names differ only in their digits form a series, which is assumed to be in order of
    date when sorted by name. If the times inside contradict that, the whole series is kept.
    """
    by_pattern = defaultdict(list)
    for path in sorted(paths, reverse=True):
        by_pattern[re.sub(r"\d", "0", str(path))].append(path)
    needed = {path for series in by_pattern.values() for path in _newest(series, days, times_in)}
    return [path for path in paths if path in needed]


def _newest(series: list[Path], days: int, times_in: TimesIn) -> list[Path]:
    """Open more and more of the files, newest first, until they cover so many days."""
    opened, count = list[Dates](), 2
    while count < len(series):
        opened += times_in(series[len(opened) : count])
        if len(opened) < count or not all(times.size for times in opened):
            break
        starts, ends = np.array([(times.min(), times.max()) for times in opened]).T
        if np.any(starts[:-1] <= starts[1:]) or np.any(starts[:-1] - ends[1:] > LONGEST_GAP):
            break
        if (covered := (ends[0] - starts[-1]) / DAY) > days:
            sample = series[count :: 1 + len(series) // SPOT_CHECKS] + series[-1:]
            older = [times.size and times.max() < starts[-1] for times in times_in(sample)]
            return series[:count] if older and all(older) else series
        count = int(count * (days + 1) / covered) + 1
    return series
