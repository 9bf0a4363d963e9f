"""Parse times of day, in a column of their own or within dates."""

import re

import pandas as pd

from offing.io.tables.messages import refuse_first

# As in 13:00, 1:00:30.5 p.m., 1 pm, T13:00Z, 13:00 EDT or 13:00-05:00.
CLOCK_TIME = re.compile(
    r"(?i)(?:T|\b)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"|(?= ?[ap]m\b))(?: ?(?P<am_pm>[ap])\.?m\b\.?)?"
    r"(?: ?(?:Z|UTC|GMT|[a-z]{1,3}[sd]?T)\b)?"
    r"(?: ?(?P<zone_hours>[-+]\d\d?)(?::?(?P<zone_minutes>\d\d))?)?"
)


def parse_clock_column(column: pd.Series[str]) -> pd.Series[pd.Timedelta]:
    """Parse a column of times such as 13:00, 13 or 1300. A blank takes the time above it."""
    text = column.ffill().bfill()
    if text.str.fullmatch(r"\d{1,4}").all():
        number = text.astype(int)
        hours, minutes = divmod(number, 100) if number.max() > 24 else (number, 0)
        return pd.to_timedelta(60 * hours + minutes, unit="min")
    times = since_midnight(text.str.extract(CLOCK_TIME))
    refuse_first(text[times.isna()], "a time", "Write it as HH:MM")
    return times


def since_midnight(parts: pd.DataFrame) -> pd.Series[pd.Timedelta]:
    """Convert the groups of `CLOCK_TIME`. A missing or impossible time gives NaT."""
    hour, minute, second = (
        parts[name].str.replace(",", ".").astype(float) for name in ("hour", "minute", "second")
    )
    on_twelve_hour_clock = parts["am_pm"].notna() & (hour <= 12)
    hour = hour.mask(on_twelve_hour_clock, hour % 12)
    hour = hour.mask(on_twelve_hour_clock & parts["am_pm"].isin(["p", "P"]), hour + 12)
    seconds = 3600 * hour + 60 * minute.fillna(0) + second.fillna(0)
    return pd.to_timedelta(seconds.mask((hour > 24) | (minute > 59)), unit="s")


def utc_offsets(parts: pd.DataFrame) -> pd.Series[pd.Timedelta]:
    """Convert the groups of `CLOCK_TIME`, from times that all have an offset such as -05:00."""
    sign = parts["zone_hours"].str[0]
    minutes = (sign + parts["zone_minutes"].fillna("0")).astype(int)
    return pd.to_timedelta(60 * parts["zone_hours"].astype(int) + minutes, unit="min")
