"""A record of the values that were read as missing, and the notices that name them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import Dates
from offing.io.quantities import Values

MOST_DAYS_NAMED = 10  # in one notice, so that it stays readable


class DayValues(NamedTuple):
    """How many values of one day are meant, and their range."""

    day: np.datetime64
    size: int
    low: float
    high: float


Removal = tuple[str, DayValues]  # its cause completes "values that ..."


def by_day(stamps: Dates, values: Values) -> list[DayValues]:
    """Summarise values that each have a time stamp."""
    order = np.argsort(stamps)
    days, starts = np.unique(stamps[order].astype("M8[D]"), return_index=True)
    parts = np.split(values[order], starts[1:]) if days.size else []
    return [_summary(day, part) for day, part in zip(days, parts, strict=True)]


def removals(cause: str, stamps: Dates, maps: Values, lost: NDArray[np.bool_]) -> list[Removal]:
    """The record of removing the `lost` values from (time, lat, lon) maps."""
    steps = np.flatnonzero(lost.any(axis=(1, 2)))
    return [(cause, _summary(stamps[step], maps[step][lost[step]])) for step in steps]


def describe_removals(removed: Iterable[Removal]) -> list[str]:
    """One notice for each cause."""
    causes = defaultdict(list)
    for cause, values in removed:
        causes[cause].append(values)
    return [
        f"Values that {cause} were read as missing ({sum(own.size for own in days):,} in all): "
        f"{list_values(days)}."
        for cause, days in causes.items()
    ]


def list_values(days: Iterable[DayValues]) -> str:
    """The values and dates in words. Of many days, the latest are named."""
    ends = defaultdict[np.datetime64, list[float]](list)
    for own in sorted(days):
        ends[own.day] += [own.low, own.high]
    named = [f"{_span(ends[day])} on {day}" for day in list(ends)[-MOST_DAYS_NAMED:]]
    if earlier := list(ends)[:-MOST_DAYS_NAMED]:
        span = _span([end for day in earlier for end in ends[day]])
        named.insert(0, f"{span} on {len(earlier):,} of the days {earlier[0]} to {earlier[-1]}")
    return ", ".join(named)


def _summary(stamp: np.datetime64, values: Values) -> DayValues:
    return DayValues(stamp.astype("M8[D]"), values.size, float(values.min()), float(values.max()))


def _span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.5g}" for end in (min(values), max(values))))
