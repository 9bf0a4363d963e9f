"""Which days train and which test."""

from typing import NamedTuple

import numpy as np

from offing.errors import InputError
from offing.io.dates import DateLike, parse_date
from offing.models.base.validation import MIN_ISSUES
from offing.preprocessing.anomalies import Days
from offing.preprocessing.record import Record

TEST_SHARE = 0.15  # of the days with data, unless the user gives the first test day
LEAST_SPLIT_RUNS = 60  # of guidance; fewer would leave too few test days. A judgement


class Split(NamedTuple):
    first_test_day: int  # models learn only from the days before it
    issues: Days


def split_days(record: Record, leads: int, test_from: DateLike | None) -> Split:
    """Issue forecasts on every test day whose last lead is still in the record.

    Where that leaves too few, issue on all of them, so that at least the first leads are checked.
    """
    dates = record.dates
    if test_from is None:
        with_data = np.flatnonzero(record.has_map)
        tested = int(TEST_SHARE * with_data.size)
        first = int(with_data[-tested]) if tested else dates.size
        # An archive of guidance is often recent, and the model must learn from some of it.
        runs = np.flatnonzero(np.isin(dates, record.guidance.issued if record.guidance else []))
        if runs.size >= LEAST_SPLIT_RUNS:
            first = max(first, int(runs[runs.size // 2]))
    elif dates[0] < (date := parse_date(test_from)) <= dates[-1]:
        first = int(np.searchsorted(dates, date))
    else:
        raise InputError(
            f"Testing from {date} leaves no {'test' if date > dates[-1] else 'training'} days: "
            f"the data runs from {dates[0]} to {dates[-1]}."
        )
    issues = np.arange(first, dates.size - leads)
    return Split(first, issues if issues.size >= MIN_ISSUES else np.arange(first, dates.size - 1))
