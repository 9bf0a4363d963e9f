"""Parse a column of dates, in whichever format it is written.

pandas reads ISO 8601 directly. Left to guess any other format, it reads 01/02/2021 as 2 January
without a warning. So it is given each format in turn, and the column is refused if two formats fit
it and disagree.
"""

import re
from contextlib import suppress
from typing import Any, Literal

import pandas as pd

from offing.errors import InputError
from offing.io.tables.clock_times import CLOCK_TIME, since_midnight, utc_offsets
from offing.io.tables.messages import refuse_first

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
WEEKDAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
ISO_8601 = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+Z?)?"  # with no UTC offset
YYYYMMDD = r"(?:19|20)\d\d[01]\d[0-3]\d"

# How an entry that holds a date starts: with any time of day and weekday, and then the date.
DATE_START = re.compile(
    rf"(?i)'?(?:\d\d?:[\d:]+ ?(?:[ap]m)?,? )?(?:{WEEKDAY}\W+)?(?:\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}}"
    rf"|\d{{1,4}}\. ?\d\d?\. ?\d{{1,4}}|\d{{4}}年|\d{{1,4}}(?:st|nd|rd|th)?\W*{MONTH}[a-z]*\W*\d"
    rf"|{MONTH}[a-z]*\W+\d\d?(?:st|nd|rd|th)?\W+\d|{YYYYMMDD}(?:[T _]?\d\d[\d:]*Z?)?$)"
)

# The formats of dates that have been through `_normalise`.
FORMATS = (
    *("%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %m %Y", "%m %d %Y"),
    *("%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y", "%Y %m", "%b %Y"),
)
SHORT_YEAR_FIRST = "%y %m %d"  # the rarest format, which needs evidence in its favour
LAST_SHORT_YEAR = 2050  # Two digits stand for 1951 to 2050. This is a judgement.

# Counts from an epoch, as their pattern, unit and origin. A spreadsheet's days cover 1954 to 2064.
EPOCH_COUNTS: tuple[tuple[str, Literal["D", "s", "ms"], str], ...] = (
    (r"[2-5]\d{4}([.,]\d+)?", "D", "1899-12-30"),
    (r"(1[0-8]|[3-9])\d{8}(\.\d+)?", "s", "unix"),
    (r"1[0-8]\d{11}", "ms", "unix"),
)

ONE_DAY, MIDNIGHT = pd.Timedelta(days=1), pd.Timedelta(0)


def parse_date_column(
    text: pd.Series[str], clock: pd.Series[pd.Timedelta] | None = None, one_zone: bool = False
) -> pd.Series[pd.Timestamp]:
    """Parse dates, with or without times of day.

    Parameters
    ----------
    text
        The entries, by line number. None is missing.
    clock
        Times of day from another column. They are used if the dates have none themselves.
    one_zone
        Whether to put times that have a UTC offset on the clock of the first.
    """
    if clock is None and text.str.fullmatch(ISO_8601).all():
        with suppress(ValueError):  # The general case reads 24:00, and names a faulty line.
            return pd.to_datetime(text, format="ISO8601", utc=True).dt.tz_localize(None)
    for pattern, unit, origin in EPOCH_COUNTS:
        if text.str.fullmatch(pattern).all():
            counts: Any = pd.to_numeric(text.str.replace(",", "."))
            times: pd.Series[pd.Timestamp] = pd.to_datetime(counts, unit=unit, origin=origin)
            whole_days = unit == "D" and not (counts % 1).any()
            return times + clock if clock is not None and whole_days else times
    # Give a colon to times that have none: 2021061313, 202106131300 and 2021-06-13T13Z.
    stamps = text.str.replace(rf"^({YYYYMMDD})[T _]?(\d\d)$", r"\1 \2:00", regex=True)
    stamps = stamps.str.replace(rf"^({YYYYMMDD})[T _]?(\d\d)(\d\d)(\d\d)?", r"\1 \2:\3", regex=True)
    stamps = stamps.str.replace(r"T(\d\d)(Z?)$", r"T\1:00\2", regex=True)
    parts = stamps.str.extract(CLOCK_TIME)
    clock_in_dates = since_midnight(parts).mask(parts["hour"].isna(), MIDNIGHT)
    if clock is None or (clock_in_dates > MIDNIGHT).any():
        clock = clock_in_dates
    if one_zone and parts["zone_hours"].notna().all():
        offsets = utc_offsets(parts)
        clock = clock - (offsets - offsets.iloc[0])
    days = stamps.str.replace(CLOCK_TIME, " ", regex=True)
    days = days.map({day: _normalise(day) for day in days.unique()})
    candidates = [_parse_as(days, form) + clock for form in FORMATS]
    return _choose_format(text, candidates, _parse_as(days, SHORT_YEAR_FIRST) + clock)


def _normalise(day: str) -> str:
    """Rewrite a date such as `Sunday, June 13th, 2021` as `jun 13 2021`."""
    bare = re.sub(rf"{WEEKDAY}|(?<=\d)(st|nd|rd|th)\b|\b(at|utc|gmt)\b", "", day.lower())
    words = re.findall(r"\d+|[a-z]+", bare)
    return " ".join(word if word.isdigit() else word[:3] for word in words)


def _parse_as(days: pd.Series[str], form: str) -> pd.Series[pd.Timestamp]:
    dates = pd.to_datetime(days, format=form, errors="coerce")
    if "%y" not in form:
        return dates
    return dates.mask(dates.dt.year > LAST_SHORT_YEAR, dates - pd.DateOffset(years=100))


def _choose_format(
    text: pd.Series[str],
    candidates: list[pd.Series[pd.Timestamp]],
    short_year_first: pd.Series[pd.Timestamp],
) -> pd.Series[pd.Timestamp]:
    """Return the times in the one format that the column allows."""
    complete = [times for times in candidates if times.notna().all()]
    if short_year_first.notna().all():
        # It must give a shorter record than any other format, or else steps of a day or less.
        if complete and _span(short_year_first) < min(map(_span, complete)):
            return short_year_first
        if not complete and short_year_first.diff().abs().median() <= ONE_DAY:
            return short_year_first
    if not complete:
        closest = max([*candidates, short_year_first], key=lambda times: times.count())
        faulty = text[closest.isna()] if closest.hasnans else text
        refuse_first(faulty, "a date", "Write it as YYYY-MM-DD")
    # Hours that run on through midnight settle the order of day and month.
    unbroken = [times for times in complete if times.sort_values().diff().max() < ONE_DAY]
    if len(unbroken) == 1:
        return unbroken[0]
    if any(not times.equals(complete[0]) for times in complete):
        raise InputError(
            f"its dates, such as {text.iloc[-1]!r}, could be day or month first. "
            "Write them as YYYY-MM-DD"
        )
    return complete[0]


def _span(times: pd.Series[pd.Timestamp]) -> pd.Timedelta:
    return times.max() - times.min()
