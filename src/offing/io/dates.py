"""Parse dates and periods, and find which days of a field have data."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.disk import map_blocks

Dates = NDArray[np.datetime64]
DateLike = str | datetime.date | np.datetime64

DAY = np.timedelta64(1, "D")

# A year, with an optional month and day. Any time of day is ignored.
DATE_PATTERN = r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[T ].*)?)?)?"


def parse_date(date: DateLike, *, last: bool = False) -> np.datetime64:
    """Read a date. A year or a month stands for its first day, or for its last if `last` is set."""
    refusal = InputError(f"{str(date)!r} is not a date. Write it as YYYY-MM-DD.")
    if not (match := re.fullmatch(DATE_PATTERN, str(date).strip())):
        raise refusal
    try:
        span = np.datetime64("-".join(part.zfill(2) for part in match.groups() if part))
    except ValueError:
        raise refusal from None
    day: np.datetime64 = span.astype("M8[D]")
    if last:
        one_span = np.ones((), span.dtype.name.replace("datetime", "timedelta"))
        day = (span + one_span).astype("M8[D]") - DAY
    return day


class Period(NamedTuple):
    """A range of days that includes both ends. None leaves an end open."""

    start: np.datetime64 | None = None
    end: np.datetime64 | None = None

    def __str__(self) -> str:
        if self.start is None:
            return "all days" if self.end is None else f"up to {self.end}"
        return f"from {self.start}" if self.end is None else f"{self.start} to {self.end}"

    @classmethod
    def parse(cls, start: DateLike | None, end: DateLike | None) -> Period:
        """Read a period as the user gave it. A year or a month is included whole."""
        first = None if start is None else parse_date(start)
        last = None if end is None else parse_date(end, last=True)
        if first is not None and last is not None and first > last:
            raise InputError(f"The start, {first}, is after the end, {last}.")
        return cls(first, last)

    @classmethod
    def nothing(cls) -> Period:
        """A period with no days. Reading it gives a file's grid and times without its values."""
        return cls(np.datetime64("9999-01-01"), np.datetime64("0001-01-01"))

    def last(self, days: int, times: Dates) -> Period:
        """Shorten the period to so many days, counted back from the last of the `times` in it."""
        if not (inside := times[self.holds(times)].astype("M8[D]")).size:
            return self
        return Period(max(inside.min(), inside.max() - (days - 1) * DAY), self.end)

    def holds(self, times: Dates) -> NDArray[np.bool_]:
        """Which of the times fall on a day of the period."""
        inside = np.ones(times.shape, bool)
        if self.start is not None:
            inside &= times >= self.start
        if self.end is not None:
            inside &= times < self.end + DAY
        return inside


def dates_of(field: xr.DataArray) -> Dates:
    """A field's time axis, in whole days."""
    return field["time"].to_numpy().astype("M8[D]")


def month_of(dates: Dates) -> NDArray[np.intp]:
    """The month of each date, from 0 for January."""
    return dates.astype("M8[M]").astype(np.intp) % 12


def with_neighbouring_months(counts: np.ndarray) -> np.ndarray:
    """Add to each month's count, along the last axis, those of the months on either side."""
    return np.asarray(counts + np.roll(counts, 1, axis=-1) + np.roll(counts, -1, axis=-1))


def date_of(single_map: xr.DataArray) -> str:
    """The date of one map, as YYYY-MM-DD."""
    return str(dates_of(single_map))


def has_map(field: xr.DataArray) -> NDArray[np.bool_]:
    """Which days have a value in any cell."""
    maxima = list(map_blocks(lambda maps: np.fmax.reduce(maps, axis=(1, 2)), field))
    return np.asarray(np.isfinite(np.concatenate(maxima)))


def mapped_days(field: xr.DataArray) -> NDArray[np.intp]:
    """The indices of the days that have a value in any cell."""
    return np.flatnonzero(has_map(field))


def runs(dates: Dates) -> list[str]:
    """Describe sorted dates as ranges of consecutive days, such as "2020-01-03 to 2020-01-05"."""
    ranges = np.split(dates, np.flatnonzero(np.diff(dates) > DAY) + 1) if dates.size else []
    return [f"{days[0]} to {days[-1]}" if days.size > 1 else str(days[0]) for days in ranges]


def list_dates(dates: Dates, most: int = 4) -> str:
    """Describe the sorted dates of gaps for a message, naming at `most` so many ranges."""
    ranges = runs(dates)
    rest = f" and {len(ranges) - most} more gaps" if len(ranges) > most else ""
    return ", ".join(ranges[:most]) + rest
