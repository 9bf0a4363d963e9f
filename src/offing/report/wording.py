"""Numbers, units, leads and places as they are written in sentences, tables and labels."""

import re

import numpy as np
import pandas as pd

NO_VALUE = "–"  # stands in a table for a number that could not be computed

# Round leads, in days. A text names the last of them that lies in the first half of a forecast.
MIDDLE_LEADS = (2, 3, 7)


def rounded(value: float, digits: int = 3) -> str:
    """Write a number to `digits` significant digits, with no exponent."""
    if not np.isfinite(value):
        return NO_VALUE
    exponent = int(np.floor(np.log10(abs(value)))) if value else 0
    return formatted(value, f".{max(digits - 1 - exponent, 0)}f")


def formatted(value: float, spec: str) -> str:
    """Write a number by the format `spec`, with a true minus sign, or a dash if it is NaN."""
    return format(value, spec).replace("-", "−") if np.isfinite(value) else NO_VALUE


def percent(fraction: float) -> str:
    """Write a fraction as a percentage with one decimal."""
    return formatted(fraction, "z.1%")


def chance(probability: float) -> str:
    """Write a probability as a whole percentage, which never claims certainty."""
    if probability < 0.005:
        return "under 1%"
    return "over 99%" if probability > 0.995 else formatted(probability, ".0%")


def likelihood(probability: float) -> str:
    """Put a probability in the words of the IPCC's scale."""
    words = "very unlikely", "unlikely", "about as likely as not", "likely", "very likely"
    return words[np.searchsorted([10, 33, 67, 90], round(100 * probability), "right")]


def day_and_month(date: object) -> str:
    """Write a date as in "7 Jan"."""
    day = pd.Timestamp(str(date))
    return f"{day.day} {day.month_name()[:3]}"


def pretty_units(units: str) -> str:
    """Write CF units as a reader knows them."""
    return {"degC": "°C", "1e-3": "psu"}.get(units, units)


def with_units(value: float, units: str, digits: int = 3) -> str:
    """Write a number to `digits` significant digits, followed by its units if it has any."""
    return f"{rounded(value, digits)} {units}".strip()


def axis_label(quantity: str, units: str) -> str:
    """Label an axis or a column, as in "RMSE, °C"."""
    return f"{capitalised(quantity)}, {units}" if units else capitalised(quantity)


def capitalised(text: str) -> str:
    """Make the first letter a capital, and leave the others as they are."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 day" or "1,200 days"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def key_leads(leads: np.ndarray) -> list[int]:
    """Choose the leads to name in a text: the first, the last, and a round one between them."""
    between = [lead for lead in MIDDLE_LEADS if lead in leads and lead <= (leads[-1] + 1) / 2]
    return sorted({int(lead) for lead in (*leads[:1], *between[-1:], *leads[-1:])})


def name_days(leads: pd.Index | pd.Series[int] | np.ndarray) -> str:
    """Write ascending leads in words, as in "days 1–3, 7"."""
    runs = np.split(np.asarray(leads), np.flatnonzero(np.diff(leads) > 1) + 1)
    spans = ", ".join(f"{run[0]}–{run[-1]}" if run.size > 1 else str(run[0]) for run in runs)
    return f"day {spans}" if len(leads) == 1 else f"days {spans}"


def unchecked_mark(checked: object) -> str:
    """Return the words that follow a date or a lead if the backtest could not test it."""
    return "" if checked else " (unchecked)"


def name_frame(lead: int, date: object) -> str:
    """Title a map by its lead and date. Lead 0 is an observed map."""
    return f"Day {lead}, {date}" if lead else f"Observed, {date}"


def name_event(event: str, units: str) -> str:
    """Write an event, such as "heatwave" or "above 18", so that it can follow "the chance of"."""
    return (
        f"a {event}"
        if event in ("heatwave", "cold spell")
        else re.sub(r"^\w+ \S+", lambda start: f"being {start[0]} {units}".strip(), event)
    )


def place_name(lat: float, lon: float) -> str:
    """Write a position, as in "43.5°N 69.8°W"."""
    return f"{degrees(round(lat, 2), 'SN')} {degrees(round((lon + 180) % 360 - 180, 2), 'WE')}"


def degrees(value: float, hemispheres: str) -> str:
    """Write an angle. `hemispheres` has the letter for negative values, then that for positive."""
    value = round(value, 4)
    return f"{abs(value):g}°{hemispheres[int(value > 0)] if value % 180 else ''}"
