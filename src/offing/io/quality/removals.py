"""Keep a log of the values that were read as missing, and word the notices that name them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import Dates
from offing.io.quantities import Values

MAX_DAYS_NAMED = 10  # in one notice, so that it stays readable; a judgement


class DayValues(NamedTuple):
    """The number and the range of some of one day's values."""

    day: np.datetime64
    size: int
    low: float
    high: float

    @classmethod
    def of(cls, time: np.datetime64, values: Values) -> DayValues:
        """Summarise values from one time step."""
        return cls(time.astype("M8[D]"), values.size, float(values.min()), float(values.max()))


# A cause and what it removed. The cause completes "Values that ... were read as missing".
Removal = tuple[str, DayValues]


def removals(cause: str, times: Dates, maps: Values, removed: NDArray[np.bool_]) -> list[Removal]:
    """Return the log entries for the values of (time, lat, lon) maps that `removed` marks."""
    steps = np.flatnonzero(removed.any(axis=(1, 2)))
    return [(cause, DayValues.of(times[step], maps[step][removed[step]])) for step in steps]


def describe_removals(log: Iterable[Removal]) -> list[str]:
    """Return one notice for each cause."""
    by_cause = defaultdict(list)
    for cause, values in log:
        by_cause[cause].append(values)
    return [
        f"Values that {cause} were read as missing ({sum(day.size for day in days):,} in all): "
        f"{list_values(days)}."
        for cause, days in by_cause.items()
    ]


def list_values(days: Iterable[DayValues]) -> str:
    """Put values and their dates into words. Of many days, only the latest are named one by one."""
    extremes = defaultdict[np.datetime64, list[float]](list)
    for values in sorted(days):
        extremes[values.day] += [values.low, values.high]
    named = [f"{_range_text(extremes[day])} on {day}" for day in list(extremes)[-MAX_DAYS_NAMED:]]
    if earlier := list(extremes)[:-MAX_DAYS_NAMED]:
        text = _range_text([value for day in earlier for value in extremes[day]])
        named.insert(0, f"{text} on {len(earlier):,} of the days {earlier[0]} to {earlier[-1]}")
    return ", ".join(named)


def _range_text(values: list[float]) -> str:
    low, high = f"{min(values):.5g}", f"{max(values):.5g}"
    return low if low == high else f"{low} to {high}"
