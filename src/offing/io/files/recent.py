"""Which of an archive's files hold its last days, without opening all of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from offing.io.dates import DAY, Dates

LONGEST_GAP = 20 * DAY  # between files that follow one another
SPOT_CHECKS = 8  # among the files that are left out


def recent_files(
    paths: Sequence[Path], days: int, dates_in: Callable[[list[Path]], list[Dates]]
) -> list[Path]:
    """Among files named alike, those last by name, if they do run back over so many days.

    Names are only a guess at the order. Where the dates inside disagree, all the files are kept.
    """
    families = defaultdict(list)
    for path in sorted(paths, reverse=True):
        families[re.sub(r"\d", "0", str(path))].append(path)
    kept = {path for family in families.values() for path in _newest(family, days, dates_in)}
    return [path for path in paths if path in kept]


def _newest(
    family: list[Path], days: int, dates_in: Callable[[list[Path]], list[Dates]]
) -> list[Path]:
    dates, count = list[Dates](), 2
    while count < len(family):
        dates += dates_in(family[len(dates) : count])
        if len(dates) < count or not all(own.size for own in dates):
            break
        starts, ends = np.array([(own.min(), own.max()) for own in dates]).T
        if np.any(starts[:-1] <= starts[1:]) or np.any(starts[:-1] - ends[1:] > LONGEST_GAP):
            break
        if (covered := (ends[0] - starts[-1]) / DAY) > days:
            others = family[count :: 1 + len(family) // SPOT_CHECKS] + family[-1:]
            older = [own.size and own.max() < starts[-1] for own in dates_in(others)]
            return family[:count] if older and all(older) else family
        count = int(count * (days + 1) / covered) + 1
    return family
