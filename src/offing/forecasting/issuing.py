"""Which days a forecast starts from, and what it has to say about gaps before them."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from offing.errors import InputError
from offing.io.dates import DAY, DateLike, Dates, list_dates, mapped_days, parse_date
from offing.models.base.tiled import Days
from offing.preprocessing.record import Record

Issued = DateLike | Iterable[DateLike] | xr.DataArray

# A cell with no value in this many days is not forecast.
STALE_DAYS = 14


def issue_days(dates: Dates, issued: Issued | ArrayLike) -> Days:
    """The positions of the dates asked for, rising, each once."""
    wanted = np.unique([parse_date(date) for date in np.ravel(np.asarray(issued))])
    if not wanted.size:
        raise InputError("No issue date was given.")
    if (outside := wanted[(wanted < dates[0]) | (wanted > dates[-1])]).size:
        raise InputError(
            f"Cannot issue a forecast on {list_dates(outside)}: "
            f"the data runs from {dates[0]} to {dates[-1]}."
        )
    return np.searchsorted(dates, wanted)


def last_issue_day(field: xr.DataArray) -> Days:
    """The last day with data. If that is long past, the very last day, which `ages` refuses."""
    recent = mapped_days(field[-STALE_DAYS:])
    return (
        np.array([len(field) - 1])
        if not recent.size
        else recent[-1:] + max(len(field) - STALE_DAYS, 0)
    )


def check_history(dates: Dates, issues: Days, history: int) -> None:
    if issues[0] + 1 < history:
        raise InputError(
            f"Too few days: this model reads {history} days up to the issue date, and the data "
            f"has {issues[0] + 1} up to {dates[issues[0]]}."
        )


def ages(record: Record, issues: Days, history: int) -> NDArray[np.intp]:
    """Days since each cell was last seen, as (issue, cell). `STALE_DAYS` stands for too long."""
    age = np.full((issues.size, record.grid.size), STALE_DAYS)
    for back in reversed(range(STALE_DAYS)):
        days = np.maximum(issues - back, 0)
        age[record.observed[:, days].T & (issues - back + 1 >= history)[:, None]] = back
    if np.all(age == STALE_DAYS):
        mapped = np.flatnonzero(record.observed[:, : issues[-1] + 1].any(axis=0))
        first = record.dates[mapped[-1]] + DAY if mapped.size else record.dates[0]
        raise InputError(
            f"Cannot forecast from {record.dates[issues[-1]]}: the days {first} to "
            f"{record.dates[issues[-1]]} are missing. End the data before that gap."
        )
    return age


def gap_notices(record: Record, issues: Days, age: NDArray[np.intp], history: int) -> list[str]:
    """What was filled in the days before the forecasts, and which cells were left out."""
    read = np.unique(np.maximum(issues[:, None] - np.arange(max(history, STALE_DAYS)), 0))
    filled = ~record.observed[(age < STALE_DAYS).any(axis=0)][:, read]
    notices = []
    if filled.any():
        notices.append(
            f"Gaps in the history were filled: {filled.sum():,} values, on "
            f"{list_dates(record.dates[read[filled.any(axis=0)]])}."
        )
    if (stale := age == STALE_DAYS).any():
        notices.append(
            f"Not forecast: {stale.any(axis=0).sum():,} of the {age.shape[1]:,} sea cells, which "
            f"have no value in the {STALE_DAYS} days up to "
            f"{list_dates(record.dates[issues[stale.any(axis=1)]])}."
        )
    return notices
