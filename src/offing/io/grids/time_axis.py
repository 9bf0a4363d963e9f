"""A time axis as files store it."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates


class Stamps(NamedTuple):
    times: Dates  # on the real calendar, to the nearest minute
    faults: tuple[str, ...] = ()  # why they cannot be a record of days


def stamps_of(time: xr.DataArray, bounds: xr.DataArray | None = None) -> Stamps:
    if isinstance(time.dtype, pd.DatetimeTZDtype):  # keep the dates of that time zone
        values = pd.DatetimeIndex(time.to_index()).tz_localize(None).to_numpy()
    else:
        values = np.atleast_1d(time.values)
    return read_stamps(values, time.attrs, None if bounds is None else bounds.to_numpy())


def read_stamps(values: np.ndarray, attrs: Mapping[str, Any], bounds: np.ndarray | None) -> Stamps:
    """A mean that is stamped at the end of its `bounds` belongs to their middle."""
    if bounds is None or bounds.size != 2 * values.size or bounds.dtype.kind not in "iufM":
        return _decoded(values, attrs)
    low, high = np.sort(bounds.reshape(-1, 2)).T
    if (low.dtype.kind == "M") != (values.dtype.kind == "M") or not np.all(
        (low <= values) & (values <= high)
    ):
        return _decoded(values, attrs)  # they are stale, or in other units
    times, faults = _decoded(np.where(values == high, low + (high - low) / 2, values), attrs)
    days = float((np.diff(_decoded(np.array([low[0], high[0]]), attrs).times) / DAY)[0])
    return Stamps(times, (not_daily(days), *faults) if days > 2.5 else faults)


def not_daily(days: float) -> str:
    kind = "monthly" if 28 <= days <= 31 else "yearly" if 360 <= days <= 366 else "not daily"
    return f"is {kind}" if kind != "not daily" else f"is not daily, but every {days:.0f} days"


def _decoded(values: np.ndarray, attrs: Mapping[str, Any]) -> Stamps:
    faults: tuple[str, ...] = ()
    if values.dtype.kind in "iufm":
        values = _from_numbers(values, str(attrs.get("units")), attrs.get("calendar", "standard"))
    if values.dtype.kind != "M":
        if getattr(values[0], "calendar", "") == "360_day":
            faults = ("has a 360-day calendar, whose dates are not real ones",)
            values = np.array([one.replace(day=min(one.day, 28)) for one in values])
        try:
            values = np.array([str(one).removesuffix("Z") for one in values.astype(str)], "M8[s]")
        except ValueError:
            values = np.array(["NaT"], "M8[s]")
    if np.isnat(values).any():
        raise InputError("some of its time stamps are missing or are not real dates")
    return Stamps(np.asarray(values + np.timedelta64(30, "s"), "M8[m]"), faults)


def _from_numbers(values: np.ndarray, units: str, calendar: str) -> np.ndarray:
    if values.dtype.kind == "m" or " since " not in units:
        raise InputError(
            "its time axis holds no dates: it lacks units like 'days since 1970-01-01'"
        )
    if not np.isfinite(values).all():
        return np.array(["NaT"], "M8[s]")
    if units.startswith("nanoseconds"):
        values, units = values / 1e9, units.removeprefix("nano")
    if monthly := re.match("months|years", units):
        month = 30 if calendar == "360_day" else 30.436875
        values = values * month * (12 if monthly[0] == "years" else 1)
        units = "days" + units[monthly.end() :]
    try:
        dates = cftime.num2date(values, units, calendar.lower(), only_use_cftime_datetimes=False)
    except (ValueError, OverflowError):
        raise InputError(f"its times cannot be read in their units, {units!r}") from None
    real = not isinstance(dates[0], cftime.datetime)
    return np.asarray(dates, "M8[us]" if real else object)
