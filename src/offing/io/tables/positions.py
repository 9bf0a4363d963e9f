"""Parse a table's latitudes and longitudes, in decimal degrees or degrees, minutes and seconds."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from offing.errors import InputError
from offing.io.tables.cells import TextTable
from offing.io.tables.column_names import coordinate_of
from offing.io.tables.messages import refuse_first

type TextByAxis = "dict[str, pd.Series[str]]"  # by `lat` and `lon`, then by line number


class _Axis(NamedTuple):
    name: str
    positive: str  # the letters of its two hemispheres
    negative: str
    max_degrees: int
    label: str  # the pattern of its name in a line above the table


AXES = {
    "lat": _Axis("latitude", "N", "S", 90, "lat(?:itude)?"),
    "lon": _Axis("longitude", "E", "W", 360, "lon(?:g|gitude)?"),
}
FILL_VALUES = (-999, -9999, 999, 9999)  # These stand for a position that was not recorded.

DECIMAL = r"\d+(?:[.,]\d+)?"
SYMBOLS = r"(?:[\s:°o*'\"\u2032\u2019\u201d\ufffd]|deg(?:rees)?)"  # of degrees, minutes and seconds
# As in -70.25, 70°15'W or W 70 15.0.
ANGLE = (
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-+−])?(?P<degrees>{DECIMAL}(?:e[-+]?\d+)?)"
    rf"(?:(?:{SYMBOLS}|-)+(?P<minutes>{DECIMAL})(?:(?:{SYMBOLS}|-)+(?P<seconds>{DECIMAL}))?)?"
    rf"{SYMBOLS}*(?P<after>north|south|east|west|[NSEW])?"
)
# As in "43.5N 70.25W" or "(43.5, -70.25)".
LAT_AND_LON = (
    r"^\(?(?P<lat>.*?\d.*?(?:[NS]\b,?|,(?=\s|-?\d+\.)|[;/])|[-+]?\d+\.\d+\s)\s*(?P<lon>.*\d.*?)\)?$"
)
# What follows the label in a line such as "Latitude (deg): 43.5 N".
AFTER_LABEL = rf"\b\.?(?: ?\([^)]*\))?[\s:=]*([NSEW]?[-+−]?\d(?:[\d.,]|{SYMBOLS}|[NSEW]\b)*)"


def parse_positions(table: TextTable) -> tuple[dict[str, pd.Series[float]], list[str]]:
    """Return `lat` and `lon` by line number, and the names of the columns that they used up.

    They come from a column each, from one column of both, or from the lines above the table.
    A table with no position gives neither.
    """
    entries = table.entries.dropna(axis=1, how="all")
    first_column = {coordinate_of(name): entries[name] for name in reversed(entries.columns)}
    texts = (
        {key: first_column[key] for key in AXES if key in first_column}
        or _ending_in_hemispheres(entries)
        or _split_pairs(first_column.get("position"))
        or _in_preamble(table.preamble)
    )
    if len(texts) == 1:
        given, absent = ("lat", "lon") if "lat" in texts else ("lon", "lat")
        raise InputError(
            f"it has a {AXES[given].name} but no {AXES[absent].name}. Add a column named `{absent}`"
        )
    degrees, used = {}, [name for name in table.entries.columns if coordinate_of(name) in AXES]
    next_column = {name: table.entries[after] for name, after in pairwise(table.entries.columns)}
    for key, text in texts.items():
        name, axis = str(text.name), AXES[key]
        used.append(name)
        letters = next_column.get(name)  # A GPS receiver writes the hemisphere there.
        if letters is not None and {*letters.dropna()} in ({axis.positive}, {axis.negative}):
            text = text + letters.fillna("")
            used.append(str(letters.name))
        degrees[key] = _parse_degrees(text, axis)
        if re.search(r"(^|[\W_])([ws]|west|south)$", table.units.get(name, name).lower()):
            degrees[key] = -degrees[key].abs()
    return degrees, used


def _ending_in_hemispheres(entries: pd.DataFrame) -> TextByAxis:
    """Find two columns of any names whose angles end in a hemisphere, as 43.5N and 70.25W do."""
    texts = {
        key: column
        for key, axis in AXES.items()
        for _, column in entries.items()
        if re.fullmatch(rf"\d[^NSEW]*[{axis.positive}{axis.negative}]", column.dropna().iloc[0])
    }
    return texts if len(texts) == len(AXES) else {}


def _split_pairs(column: pd.Series[str] | None) -> TextByAxis:
    """Split a column that holds both angles. One that holds place names gives no position."""
    if column is None or not column.str.contains(r"\d[.,°]\d.*\d|\d ?[NS]\b.*\d", na=False).any():
        return {}
    pairs = column.str.extract(LAT_AND_LON)
    faulty = column[pairs["lat"].isna()].dropna()
    refuse_first(faulty, "a position", "Give columns `lat` and `lon` in decimal degrees")
    return {key: pairs[key].str.strip(" ,;/").rename(str(column.name)) for key in AXES}


def _in_preamble(preamble: list[str]) -> TextByAxis:
    texts = {
        key: pd.Series(match[1].strip(" ,.:"), [line], name=key)
        for key, axis in AXES.items()
        for line, text in enumerate(preamble, 1)
        if (match := re.search(rf"\b{axis.label}{AFTER_LABEL}", text, re.I))
    }
    return texts if len(texts) == len(AXES) else {}


def _parse_degrees(text: pd.Series[str], axis: _Axis) -> pd.Series[float]:
    """Return the degrees of the rows that give a position. At least one row must."""
    text = text.dropna()
    degrees = text.map({angle: _parse_angle(angle, axis) for angle in text.unique()}).astype(float)
    recorded = ~degrees.isin(FILL_VALUES)
    faulty = text[recorded & ~(degrees.abs() <= axis.max_degrees)] if recorded.any() else text
    refuse_first(faulty, f"a {axis.name}", "Write it in decimal degrees")
    return degrees[recorded]


def _parse_angle(text: str, axis: _Axis) -> float:
    """Return NaN if the text is not an angle along that axis."""
    if not (parts := re.fullmatch(ANGLE, text, re.I)):
        return np.nan
    degrees, minutes, seconds = (
        float((parts[name] or "0").replace(",", ".")) for name in ("degrees", "minutes", "seconds")
    )
    letter = (parts["before"] or parts["after"] or "")[:1].upper()
    has_minus = parts["sign"] in ("-", "−")
    contradictory = (has_minus and letter == axis.positive) or (minutes and degrees % 1)
    wrong_axis = letter not in ("", axis.positive, axis.negative)
    if contradictory or wrong_axis or max(minutes, seconds) >= 60:
        return np.nan
    sign = -1 if has_minus or letter == axis.negative else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)
