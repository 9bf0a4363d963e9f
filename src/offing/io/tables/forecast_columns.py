"""Parse the columns that make a table one of forecasts: the issue time, the lead and the member."""

import re

import pandas as pd

from offing.errors import InputError
from offing.io.grids.run_axes import ISSUED_NAMES, LEAD_NAMES, MEMBER_NAMES, durations
from offing.io.tables.cells import TextTable
from offing.io.tables.date_formats import DATE_START, parse_date_column
from offing.io.tables.messages import refuse_first
from offing.io.tables.time_columns import parse_times

VALID_NAMES = "(valid|target|forecast)(_?(time|date|day))?"
STATION_NAMES = (
    "station|site|city|name|(station|site)_?(id|name)"  # which its position makes needless
)


def parse_forecast_columns(table: TextTable) -> tuple[pd.DataFrame, list[str]] | None:
    """Return the issue `time`, the `lead` and any `member` of each row, and the columns used up.

    The result is None for a table that holds no forecasts.
    """
    entries = table.entries.dropna(axis=1, how="all")
    issued, lead, member = (_column(entries, n) for n in (ISSUED_NAMES, LEAD_NAMES, MEMBER_NAMES))
    if issued and not entries[issued].str.match(r"\d{5}|" + DATE_START.pattern[4:], False).any():
        issued = None  # a `run` may be a number
    is_named_lead = lead is not None and lead.lower().startswith("lead")
    if not (issued or is_named_lead):
        return None
    used = [name for name in (issued, lead, member) if name]
    others = entries.drop(columns=used)
    valid = _column(others, VALID_NAMES)
    times, time_columns = parse_times(others.rename(columns={valid: "date"}) if valid else others)
    if issued is None and times is None:
        raise InputError(f"it has `{lead}`, but no column `issued` with the forecasts' dates")
    if lead is None and times is None:
        return None  # `issued` is its only column of dates
    if issued:
        dated = entries[issued].dropna()
        keys = parse_date_column(dated[dated.str.match(r"\W?\d|\w{3,9}\W+\d")]).to_frame("time")
    else:
        keys = pd.DataFrame({"time": times}).dropna()
    if lead:
        keys["lead"] = _leads(entries.loc[keys.index, lead], table.units.get(lead, ""))
        if valid and not issued:
            keys["time"] -= keys["lead"]
    elif times is not None:
        keys["lead"] = times - keys["time"]
    if member:
        keys["member"] = entries[member].fillna("")
    return keys.dropna(), [
        *used,
        *filter(None, [valid, _column(others, STATION_NAMES)]),
        *time_columns,
    ]


def _column(entries: pd.DataFrame, pattern: str) -> str | None:
    return next((name for name in entries.columns if re.fullmatch(pattern, name.lower())), None)


def _leads(text: pd.Series[str], units: str) -> pd.Series[pd.Timedelta]:
    """From numbers, or from lengths of time such as `1 days 06:00:00` and `24h`."""
    text = text.dropna().str.replace("−", "-")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if numbers.notna().all():
        return pd.Series(durations(numbers.to_numpy(), str(text.name), units), text.index)
    lengths = pd.to_timedelta(text.where(numbers.isna()), errors="coerce")
    refuse_first(text[lengths.isna() & numbers.isna()], "a lead", "Write a number of days")
    refuse_first(text[lengths.isna()], "a lead with units", "Write all the leads in one way")
    return lengths
