"""Which days train and which test."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DateLike, dates_of, mapped_days, parse_date
from offing.models.base.tiled import Days
from offing.models.base.validation import MIN_ISSUES

TEST_SHARE = 0.15


class Split(NamedTuple):
    first_test_day: int  # models learn only from the days before it
    issues: Days


def split_days(field: xr.DataArray, leads: int, test_from: DateLike | None) -> Split:
    """Issue forecasts on every test day whose last lead is still in the record.

    Where that leaves too few, issue on all of them, so that at least the first leads are checked.
    """
    dates = dates_of(field)
    if test_from is None:
        mapped = mapped_days(field)
        tested = int(TEST_SHARE * mapped.size)
        first = int(mapped[-tested]) if tested else dates.size
    elif dates[0] < (date := parse_date(test_from)) <= dates[-1]:
        first = int(np.searchsorted(dates, date))
    else:
        raise InputError(
            f"Testing from {date} leaves no {'test' if date > dates[-1] else 'training'} days: "
            f"the data runs from {dates[0]} to {dates[-1]}."
        )
    complete = np.arange(first, dates.size - leads)
    return Split(
        first, complete if complete.size >= MIN_ISSUES else np.arange(first, dates.size - 1)
    )
