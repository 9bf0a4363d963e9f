"""Decode a time axis as files store it, in any CF calendar."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates

SHORTEST_MONTH, MEAN_MONTH = 28, 30.436875  # days, in the Gregorian calendar

# A mean over more days than this is not a daily one. A judgement: a satellite's day of orbits may
# begin before midnight and end after the next.
LONGEST_DAILY_MEAN = 2.5

NOT_DATES = "some of its time stamps are missing or are not real dates"


class Stamps(NamedTuple):
    """A file's time stamps."""

    times: Dates  # on the real calendar, to the nearest minute
    faults: tuple[str, ...] = ()  # why they are not a daily record; each follows the word "it"


def stamps_of(time: xr.DataArray, bounds: xr.DataArray | None = None) -> Stamps:
    """Decode a time coordinate. One with a time zone keeps its local dates."""
    if isinstance(time.dtype, pd.DatetimeTZDtype):
        values = pd.DatetimeIndex(time.to_index()).tz_localize(None).to_numpy()
    else:
        values = np.atleast_1d(time.values)
    return read_stamps(values, time.attrs, None if bounds is None else bounds.to_numpy())


def read_stamps(values: np.ndarray, attrs: Mapping[str, Any], bounds: np.ndarray | None) -> Stamps:
    """Decode stored times. A mean that is stamped at the end of its `bounds` moves to their middle.

    Bounds that do not enclose the times are stale or in other units, and are ignored.
    """
    kinds = "M" if values.dtype.kind == "M" else "iuf"
    if bounds is None or bounds.size != 2 * values.size or bounds.dtype.kind not in kinds:
        return _decode(values, attrs)
    low, high = np.sort(bounds.reshape(-1, 2)).T
    if not np.all((low <= values) & (values <= high)):
        return _decode(values, attrs)
    times, faults = _decode(np.where(values == high, low + (high - low) / 2, values), attrs)
    start, end = _decode(np.array([low[0], high[0]]), attrs).times
    days = float((end - start) / DAY)
    return Stamps(times, (not_daily(days), *faults) if days > LONGEST_DAILY_MEAN else faults)


def count_days(times: Dates) -> int:
    """The number of different days that the times fall on."""
    return np.unique(times.astype("M8[D]")).size


def not_daily(days: float) -> str:
    """The fault of a record whose step is so many days."""
    if SHORTEST_MONTH <= days <= 31:
        return "is monthly"
    return "is yearly" if 360 <= days <= 366 else f"is not daily, but every {days:.0f} days"


def _decode(values: np.ndarray, attrs: Mapping[str, Any]) -> Stamps:
    """`values` are numbers in CF units, NumPy times, cftime dates or ISO 8601 text."""
    faults: tuple[str, ...] = ()
    if values.dtype.kind in "iufm":
        values = _from_numbers(values, str(attrs.get("units")), attrs.get("calendar", "standard"))
    if values.dtype.kind != "M":
        if getattr(values[0], "calendar", "") == "360_day":
            faults = ("has a 360-day calendar, whose dates are not real ones",)
            values = np.array([date.replace(day=min(date.day, SHORTEST_MONTH)) for date in values])
        try:
            values = np.array([str(date).removesuffix("Z") for date in values.astype(str)], "M8[s]")
        except ValueError:
            raise InputError(NOT_DATES) from None
    if np.isnat(values).any():
        raise InputError(NOT_DATES)
    return Stamps(np.asarray(values + np.timedelta64(30, "s"), "M8[m]"), faults)


def _from_numbers(values: np.ndarray, units: str, calendar: str) -> np.ndarray:
    """Decode with cftime, after converting the units that it does not take."""
    if values.dtype.kind == "m" or " since " not in units:
        raise InputError(
            "its time axis holds no dates: it lacks units like 'days since 1970-01-01'"
        )
    if not np.isfinite(values).all():
        raise InputError(NOT_DATES)
    if units.startswith("nanoseconds"):
        values, units = values / 1e9, units.removeprefix("nano")
    if unit := re.match("months|years", units):
        month = 30 if calendar == "360_day" else MEAN_MONTH
        values = values * month * (12 if unit[0] == "years" else 1)
        units = "days" + units[unit.end() :]
    try:
        dates = cftime.num2date(values, units, calendar.lower(), only_use_cftime_datetimes=False)
    except ValueError, OverflowError:
        raise InputError(f"its times cannot be read in their units, {units!r}") from None
    return np.asarray(dates, object if isinstance(dates[0], cftime.datetime) else "M8[us]")
