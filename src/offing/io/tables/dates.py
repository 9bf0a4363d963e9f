"""The dates in a table, however people, loggers and spreadsheets write them."""

import re
from typing import Any, Literal

import pandas as pd

from offing.errors import InputError
from offing.io.tables.column_names import is_date_name

# In lower case.
PARTS = {
    "year": "year|yr|yy|yyyy",
    "month": "month|mo|mon|mm",
    "day": "day|dd|dy",
    "hour": "hour|hh|hr",
    "minute": "minute|min|mm|mn",
    "second": "second|sec|ss",
}
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
WEEKDAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
COMPACT = r"(?:19|20)\d\d[01]\d[0-3]\d"

# How a cell that holds a date starts.
WRITTEN_DATE = (
    rf"(?i)'?(?:\d\d?:[\d:]+ ?(?:[ap]m)?,? )?(?:{WEEKDAY}\W+)?(?:\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}}"
    rf"|\d{{1,4}}\. ?\d\d?\. ?\d{{1,4}}|\d{{4}}年|\d{{1,4}}(?:st|nd|rd|th)?\W*{MONTH}[a-z]*\W*\d"
    rf"|{MONTH}[a-z]*\W+\d\d?(?:st|nd|rd|th)?\W+\d|{COMPACT}(?:[T _]?\d\d[\d:]*Z?)?$)"
)
CLOCK = (
    r"(?i)(?:T|\b)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"|(?P<bare> ?[ap]m\b))(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?:Z|UTC|GMT|[a-z]{1,3}[sd]?T)\b)?"
    r"(?: ?(?P<zone>[-+]\d\d?)(?::?(?P<zone_minutes>\d\d))?)?"
)

# Each date's parts are first separated by single spaces, and a month's name is cut to 3 letters.
FORMATS = (
    *("%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %m %Y", "%m %d %Y"),
    *("%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y", "%Y %m", "%b %Y"),
)
SHORT_YEAR_FIRST = "%y %m %d"
LAST_YEAR = 2050  # that two digits can stand for

# Counts from an epoch: their form, unit and origin. A spreadsheet's days cover 1954 to 2064.
COUNTS: tuple[tuple[str, Literal["D", "s", "ms"], str], ...] = (
    (r"[2-5]\d{4}([.,]\d+)?", "D", "1899-12-30"),
    (r"(1[0-8]|[3-9])\d{8}(\.\d+)?", "s", "unix"),
    (r"1[0-8]\d{11}", "ms", "unix"),
)

ONE_DAY = pd.Timedelta(days=1)


def dates_in(
    table: pd.DataFrame, *, one_zone: bool = False
) -> tuple["pd.Series[pd.Timestamp] | None", list[str]]:
    """Each row's time, or NaT in a row of notes, and the columns that it comes from.

    Args:
        table: Cells as text, by line number. If no column holds dates, the times are None.
        one_zone: Whether to put times with a UTC offset on the clock of the first. Otherwise
            each keeps its own clock.
    """
    parts = _parts(table)
    if {"year", "month", "day"} <= parts.keys():
        clock = None if "hour" in parts else _clock_column(table, parts)
        times = _from_parts(table, parts)
        if clock:
            hours = _times_of_day(table.loc[times.notna(), clock])
            return times.dt.floor("D") + hours, [*parts.values(), clock]
        return times, list(parts.values())
    named = [str(name) for name in table if is_date_name(str(name))]
    written = [str(name) for name in table if _mostly(table[name], WRITTEN_DATE)]
    if (chosen := _date_column(table, named, written)) is None:
        return None, []
    text = table[chosen]
    text = text[text.str.contains(r"\d", na=False) & ~_are_notes(table, chosen)]
    clock = _clock_column(table.loc[text.index].drop(columns=chosen), parts)
    times = _parsed(text, _times_of_day(table.loc[text.index, clock]) if clock else None, one_zone)
    return times.reindex(table.index), [chosen, clock] if clock else [chosen]


def _mostly(cells: "pd.Series[str]", pattern: str) -> bool:
    sample = cells.dropna()
    sample = sample.iloc[:: 1 + len(sample) // 200]
    return 2 * sum(bool(re.match(pattern, cell)) for cell in sample) >= max(len(sample), 1)


def _date_column(table: pd.DataFrame, named: list[str], written: list[str]) -> str | None:
    """One that is named for dates and holds them, or else the only one that holds them."""
    if both := [name for name in named if name in written]:
        return "issued" if "issued" in both else both[0]
    if written[1:]:
        raise InputError(
            f"both {written[0]!r} and {written[1]!r} hold dates. Name the one to use `date`"
        )
    others = [name for name in named if _mostly(table[name], r"(?!\d\d?:).*(\d[^\d.,]+\d|\d{5})")]
    return next(iter(written + others), None)


def _are_notes(table: pd.DataFrame, name: str) -> "pd.Series[bool]":
    """Rows such as `Source: station 44013`. Among the dates, only those with no other cell."""
    words: pd.Series[bool] = table[name].str.contains(r"^\W*[A-Za-z]|^\d+ [A-Za-z]{4}", na=False)
    dates = [cell for cell in table.loc[words, name].unique() if re.match(WRITTEN_DATE, cell)]
    words &= ~table[name].isin(dates)
    if words.all():
        return ~words
    last = table.index[~words & table[name].notna()].max()
    apart: pd.Series[bool] = (table.count(axis=1) == 1) | (table.index > last)
    return words & apart


def _clock_column(table: pd.DataFrame, parts: dict[str, str]) -> str | None:
    """The column of times of day: as 13:00, or as 13 or 1300 under a name such as `hour`."""
    for name in sorted(map(str, table), key=lambda name: not is_date_name(name)):
        counted = name == parts.get("hour") or name.lower() in ("time", "hhmm")
        if _mostly(table[name], r"(?i)\d\d?(:\d\d| ?[ap]m$)" + r"|\d{1,4}$" * counted):
            return name
    return None


def _times_of_day(cells: "pd.Series[str]") -> "pd.Series[pd.Timedelta]":
    text = cells.ffill().bfill()
    if text.str.fullmatch(r"\d{1,4}").all():
        hours = text.astype(int)
        minutes = hours // 100 * 60 + hours % 100 if hours.max() > 24 else 60 * hours
        return pd.to_timedelta(minutes, unit="min")
    clock = _clock(text.str.extract(CLOCK))
    if clock.isna().any():
        line: Any = clock.isna().idxmax()
        raise InputError(f"line {line}: {text.loc[line]!r} is not a time. Write it as HH:MM")
    return clock


def _clock(parts: pd.DataFrame) -> "pd.Series[pd.Timedelta]":
    """From the groups of `CLOCK`. NaT where there is no time of day, or an impossible one."""
    hour, minute, second = (
        pd.to_numeric(parts[name].str.replace(",", ".")) for name in ("hour", "minute", "second")
    )
    half = parts["half"].fillna(parts["bare"]).str.strip().str.lower()
    hour = hour.mask(half.notna() & (hour <= 12), hour % 12 + 12 * half.isin(["p", "pm"]))
    seconds = 3600 * hour + 60 * minute.fillna(0) + second.fillna(0)
    return pd.to_timedelta(seconds.mask((hour > 24) | (minute > 59)), unit="s")


def _from_parts(table: pd.DataFrame, parts: dict[str, str]) -> "pd.Series[pd.Timestamp]":
    text = {part: table[name] for part, name in parts.items()}
    numbers = pd.DataFrame({k: pd.to_numeric(own, errors="coerce") for k, own in text.items()})
    if numbers["month"].isna().all():
        months = pd.to_datetime(text["month"].str[:3], format="%b", errors="coerce")
        numbers["month"] = months.dt.month
    numbers["year"] += (numbers["year"] < 100) * (1900 + 100 * (numbers["year"] <= LAST_YEAR % 100))
    if "hour" in numbers and _mostly(text["hour"], r"\d\d?:"):
        dated = numbers["year"].notna()
        numbers["hour"] = _times_of_day(text["hour"][dated]) / pd.Timedelta(hours=1)
    elif "hour" in numbers and numbers["hour"].max() > 24:
        numbers["hour"], numbers["minute"] = divmod(numbers["hour"], 100)
    times = pd.to_datetime(numbers.fillna({"hour": 12, "minute": 0, "second": 0}), errors="coerce")
    if (unread := times.isna() & numbers["year"].notna()).any():
        raise InputError(
            f"line {unread.idxmax()}: its year, month and day are not the numbers of a date"
        )
    return times


def _parts(table: pd.DataFrame) -> dict[str, str]:
    """A buoy's columns `YY MM DD hh mm` use one name for months and minutes."""
    parts: dict[str, str] = {}
    for name in map(str, table):
        for part, pattern in PARTS.items():
            follows = {"minute": "hour", "second": "minute"}.get(part)
            possible = part not in parts and (follows is None or follows in parts)
            if possible and re.fullmatch(pattern, name.lower()):
                parts[part] = name
                break
    return parts


def _parsed(
    text: "pd.Series[str]", clock: "pd.Series[pd.Timedelta] | None", one_zone: bool
) -> "pd.Series[pd.Timestamp]":
    """`clock` is from a column of its own, and counts where the dates have no time of day."""
    for form, unit, origin in COUNTS:
        if text.str.fullmatch(form).all():
            counts: Any = pd.to_numeric(text.str.replace(",", "."))
            times: pd.Series[pd.Timestamp] = pd.to_datetime(counts, unit=unit, origin=origin)
            whole_days = unit == "D" and not (counts % 1).any()
            return times + clock if clock is not None and whole_days else times
    spaced = text.str.replace(rf"^({COMPACT})[T _]?(\d\d)$", r"\1 \2:00", regex=True)
    spaced = spaced.str.replace(rf"^({COMPACT})[T _]?(\d\d)(\d\d)(\d\d)?", r"\1 \2:\3", regex=True)
    spaced = spaced.str.replace(r"T(\d\d)(Z?)$", r"T\1:00\2", regex=True)
    parts = spaced.str.extract(CLOCK)
    own = _clock(parts).mask(parts["hour"].isna(), pd.Timedelta(0))
    if clock is None or (own > pd.Timedelta(0)).any():
        clock = own
    if one_zone and parts["zone"].notna().all():
        minutes = (parts["zone"].str[0] + parts["zone_minutes"].fillna("0")).astype(int)
        offsets = 60 * parts["zone"].astype(int) + minutes
        clock = clock - pd.to_timedelta(offsets - offsets.iloc[0], unit="min")
    days = spaced.str.replace(re.compile(CLOCK), " ", regex=True)
    days = days.map({day: _plain(day) for day in days.unique()})
    readings = [_read_as(days, form) + clock for form in (*FORMATS, SHORT_YEAR_FIRST)]
    return _only_reading(text, readings)


def _plain(day: str) -> str:
    """`Sunday, June 13th, 2021` as `jun 13 2021`."""
    bare = re.sub(rf"{WEEKDAY}|(?<=\d)(st|nd|rd|th)\b|\b(at|utc|gmt)\b", "", day.lower())
    words = re.findall(r"\d+|[a-z]+", bare)
    return " ".join(word if word.isdigit() else word[:3] for word in words)


def _read_as(days: "pd.Series[str]", form: str) -> "pd.Series[pd.Timestamp]":
    dates = pd.to_datetime(days, format=form, errors="coerce")
    if "%y" not in form:
        return dates
    return dates.mask(dates.dt.year > LAST_YEAR, dates - pd.DateOffset(years=100))


def _only_reading(
    text: "pd.Series[str]", readings: list["pd.Series[pd.Timestamp]"]
) -> "pd.Series[pd.Timestamp]":
    """The one order of day, month and year that the dates allow.

    The last reading has a two-digit year first. It is the rarest, and is taken only if it makes
    the shortest record. Hours that run on through midnight also settle the order.
    """
    whole = [reading for reading in readings[:-1] if reading.notna().all()]
    if whole and readings[-1].notna().all():
        spans = [reading.max() - reading.min() for reading in (readings[-1], *whole)]
        whole = [readings[-1]] if spans[0] < min(spans[1:]) else whole
    elif readings[-1].notna().all() and readings[-1].diff().abs().median() <= ONE_DAY:
        whole = [readings[-1]]
    if not whole:
        line: Any = max(readings, key=lambda reading: reading.count()).isna().idxmax()
        raise InputError(f"line {line}: {text.loc[line]!r} is not a date. Write it as YYYY-MM-DD")
    unbroken = [reading for reading in whole if reading.sort_values().diff().max() < ONE_DAY]
    if len(unbroken) == 1:
        return unbroken[0]
    if any(not reading.equals(whole[0]) for reading in whole):
        raise InputError(
            f"its dates, such as {text.iloc[-1]!r}, could be day or month first. "
            "Write them as YYYY-MM-DD"
        )
    return whole[0]
