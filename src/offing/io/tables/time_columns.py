"""Find the columns that give each row's date and time of day, and join them."""

import re

import pandas as pd

from offing.errors import InputError
from offing.io.tables.clock_times import parse_clock_column
from offing.io.tables.column_names import is_date_name
from offing.io.tables.date_formats import DATE_START, LAST_SHORT_YEAR, parse_date_column

# The names, in lower case, of columns that each hold one component of the time.
COMPONENT_NAMES = {
    "year": "year|yr|yy|yyyy",
    "month": "month|mo|mon|mm",
    "day": "day|dd|dy",
    "hour": "hour|hh|hr",
    "minute": "minute|min|mm|mn",
    "second": "second|sec|ss",
}
# `mm` and `min` have other meanings, so these components count only after the larger one.
MUST_FOLLOW = {"minute": "hour", "second": "minute"}

CLOCK_START = r"(?i)\d\d?(:\d\d| ?[ap]m$)"
# Under a name such as `date`, this is enough: several numbers, or a long one, but not a clock time.
POSSIBLE_DATE = r"(?!\d\d?:).*(\d[^\d.,]+\d|\d{5})"

SAMPLE_SIZE = 200  # So many entries, evenly spaced, show what a column holds. This is a judgement.


def parse_times(
    entries: pd.DataFrame, *, one_zone: bool = False
) -> tuple[pd.Series[pd.Timestamp] | None, list[str]]:
    """Return each row's time, or NaT in a row of notes, and the columns that the times come from.

    Parameters
    ----------
    entries
        The table's text, by line number. If no column holds dates, the times are None.
    one_zone
        Whether to put times that have a UTC offset on the clock of the first, as filtering tides
        needs. Otherwise each time keeps its local clock.
    """
    components = _component_columns(entries)
    if {"year", "month", "day"} <= components.keys():
        times, used = _from_components(entries, components), list(components.values())
        if "hour" in components or not (clock_name := _clock_column(entries, None)):
            return times, used
        since_midnight = parse_clock_column(entries.loc[times.notna(), clock_name])
        return times.dt.floor("D") + since_midnight, [*used, clock_name]
    if (name := _date_column(entries)) is None:
        return None, []
    dated = entries[entries[name].str.contains(r"\d", na=False) & ~_are_notes(entries, name)]
    clock_name = _clock_column(dated.drop(columns=name), components.get("hour"))
    clock = parse_clock_column(dated[clock_name]) if clock_name else None
    times = parse_date_column(dated[name], clock, one_zone)
    return times.reindex(entries.index), [name, clock_name] if clock_name else [name]


def _mostly_match(column: pd.Series[str], pattern: str | re.Pattern[str]) -> bool:
    sample = column.dropna()
    sample = sample.iloc[:: 1 + len(sample) // SAMPLE_SIZE]
    return 2 * sum(bool(re.match(pattern, text)) for text in sample) >= max(len(sample), 1)


def _date_column(entries: pd.DataFrame) -> str | None:
    """Choose a column that is named for dates and holds them, or else the only one with dates."""
    named = list(filter(is_date_name, entries.columns))
    with_dates = [name for name in entries.columns if _mostly_match(entries[name], DATE_START)]
    if both := [name for name in named if name in with_dates]:
        return both[0]
    if len(with_dates) > 1:
        raise InputError(
            f"both {with_dates[0]!r} and {with_dates[1]!r} hold dates. Name the one to use `date`"
        )
    possible = [name for name in named if _mostly_match(entries[name], POSSIBLE_DATE)]
    return next(iter(with_dates + possible), None)


def _are_notes(entries: pd.DataFrame, name: str) -> pd.Series[bool]:
    """Mark the rows that have words, such as `Source: station 44013`, in the date column `name`.

    Above the last date, only a row with no other entry is a note. Any other has a faulty date.
    """
    column = entries[name]
    words: pd.Series[bool] = column.str.contains(r"^\W*[A-Za-z]|^\d+ [A-Za-z]{4}", na=False)
    words &= ~column.isin(list(filter(DATE_START.match, column[words].unique())))
    if words.all():  # These are dates such as `Jun 2021`.
        return ~words
    last_date = entries.index[~words & column.notna()].max()
    set_apart: pd.Series[bool] = (entries.count(axis=1) == 1) | (entries.index > last_date)
    return words & set_apart


def _clock_column(entries: pd.DataFrame, hour_name: str | None) -> str | None:
    """Find the column of times of day. Bare numbers, such as 1300, need a name such as `time`."""
    for name in sorted(entries.columns, key=lambda name: not is_date_name(name)):
        may_be_bare = name == hour_name or name.lower() in ("time", "hhmm")
        pattern = rf"{CLOCK_START}|\d{{1,4}}$" if may_be_bare else CLOCK_START
        if _mostly_match(entries[name], pattern):
            return name
    return None


def _component_columns(entries: pd.DataFrame) -> dict[str, str]:
    """Return the name of each component's column, as in a buoy's `YY MM DD hh mm`."""
    components: dict[str, str] = {}
    for name in entries.columns:
        for part, pattern in COMPONENT_NAMES.items():
            in_order = part not in MUST_FOLLOW or MUST_FOLLOW[part] in components
            if part not in components and in_order and re.fullmatch(pattern, name.lower()):
                components[part] = name
                break
    return components


def _from_components(entries: pd.DataFrame, components: dict[str, str]) -> pd.Series[pd.Timestamp]:
    """Join the components. A day with no hour is stamped at noon."""
    text = pd.DataFrame({part: entries[name] for part, name in components.items()})
    numbers: pd.DataFrame = text.apply(pd.to_numeric, errors="coerce")
    if numbers["month"].isna().all():
        months = pd.to_datetime(text["month"].str[:3], format="%b", errors="coerce")
        numbers["month"] = months.dt.month
    year = numbers["year"]
    numbers["year"] = year.mask(year < 100, LAST_SHORT_YEAR - (LAST_SHORT_YEAR - year) % 100)
    if "hour" in numbers and _mostly_match(text["hour"], r"\d\d?:"):
        numbers["hour"] = parse_clock_column(text["hour"][year.notna()]) / pd.Timedelta(hours=1)
    elif "hour" in numbers and numbers["hour"].max() > 24:  # as 1330 for 13:30
        numbers["hour"], numbers["minute"] = divmod(numbers["hour"], 100)
    times = pd.to_datetime(numbers.fillna({"hour": 12, "minute": 0, "second": 0}), errors="coerce")
    if (faulty := times.isna() & year.notna()).any():
        raise InputError(f"line {faulty.idxmax()}: its year, month and day do not make a date")
    return times
