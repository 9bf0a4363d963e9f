"""Dates as users write them and as files store them."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.disk import each_block

Dates = NDArray[np.datetime64]
DateLike = str | datetime.date | np.datetime64

DAY = np.timedelta64(1, "D")


def parse_date(date: DateLike, *, last: bool = False) -> np.datetime64:
    """Read a date. A year or a month stands for its first day, or for its `last`."""
    match = re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[T ].*)?)?)?", str(date).strip())
    try:
        period = np.datetime64("-".join(p.zfill(2) for p in match.groups() if p) if match else "?")
    except ValueError:
        raise InputError(f"{str(date)!r} is not a date. Write it as YYYY-MM-DD.") from None
    day: np.datetime64 = (period + 1).astype("M8[D]") - DAY if last else period.astype("M8[D]")
    return day


class Period(NamedTuple):
    """A run of days with both ends included. None leaves an end open."""

    start: np.datetime64 | None = None
    end: np.datetime64 | None = None

    def __str__(self) -> str:
        if self.start is None:
            return "all days" if self.end is None else f"up to {self.end}"
        return f"from {self.start}" if self.end is None else f"{self.start} to {self.end}"

    @classmethod
    def parse(cls, start: DateLike | None, end: DateLike | None) -> "Period":
        period = cls(
            None if start is None else parse_date(start),
            None if end is None else parse_date(end, last=True),
        )
        if period.start is not None and period.end is not None and period.start > period.end:
            raise InputError(f"The start, {period.start}, is after the end, {period.end}.")
        return period

    @classmethod
    def nothing(cls) -> "Period":
        return cls(np.datetime64("9999-01-01"), np.datetime64("0001-01-01"))

    def last(self, days: int, stamps: Dates) -> "Period":
        """Cut to so many days, up to the last of the stamps that it holds."""
        if not (inside := stamps[self.holds(stamps)].astype("M8[D]")).size:
            return self
        return self._replace(start=max(inside.min(), inside.max() - (days - 1) * DAY))

    def holds(self, stamps: Dates) -> NDArray[np.bool_]:
        inside = np.ones(stamps.shape, bool)
        if self.start is not None:
            inside &= stamps >= self.start
        if self.end is not None:
            inside &= stamps < self.end + DAY
        return inside


def dates_of(field: xr.DataArray) -> Dates:
    return field["time"].to_numpy().astype("M8[D]")


def date_of(one: xr.DataArray) -> str:
    """Of a single map."""
    return str(one["time"].to_numpy().astype("M8[D]"))


def has_map(field: xr.DataArray) -> NDArray[np.bool_]:
    """Which days have any value."""
    highest = [np.fmax.reduce(maps, axis=(1, 2)) for maps in each_block(field)]
    return np.asarray(np.isfinite(np.concatenate(highest)))


def mapped_days(field: xr.DataArray) -> NDArray[np.intp]:
    """The positions of the days that have any value."""
    return np.flatnonzero(has_map(field))


def runs(dates: Dates) -> list[str]:
    """Rising dates as runs of consecutive days, in words."""
    parts = np.split(dates, np.flatnonzero(np.diff(dates) > DAY) + 1) if dates.size else []
    return [f"{part[0]} to {part[-1]}" if part.size > 1 else str(part[0]) for part in parts]


def list_dates(dates: Dates, most: int = 4) -> str:
    named = runs(dates)
    rest = f" and {len(named) - most} more gaps" if len(named) > most else ""
    return ", ".join(named[:most]) + rest
