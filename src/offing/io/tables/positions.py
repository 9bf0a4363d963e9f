"""A table's latitudes and longitudes, in decimal degrees or in degrees, minutes and seconds."""

import re
from typing import Any

import numpy as np
import pandas as pd

from offing.errors import InputError
from offing.io.tables.cells import Cells
from offing.io.tables.column_names import role_of

# The name, the hemispheres with the negative one last, and the largest magnitude.
AXES = {"lat": ("latitude", "NS", 90), "lon": ("longitude", "EW", 360)}
UNKNOWN = (-999, -9999, 999, 9999)  # what stands for a position that was not recorded

PART = r"\d+(?:[.,]\d+)?"
MARKS = r"(?:[\s:°o*'\"\u2032\u2019\u201d\ufffd]|deg(?:rees)?)"
ANGLE = (
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-+−])?(?P<degrees>{PART}(?:e[-+]?\d+)?)"
    rf"(?:(?:{MARKS}|-)+(?P<minutes>{PART})(?:(?:{MARKS}|-)+(?P<seconds>{PART}))?)?"
    rf"{MARKS}*(?P<after>north|south|east|west|[NSEW])?"
)
PAIR = r"^\(?(.*?\d.*?(?:[NS]\b,?|,(?=\s|-?\d+\.)|[;/])|[-+]?\d+\.\d+\s)\s*(.*\d.*?)\)?$"
IN_TITLE = r"\b{}\b\.?(?: ?\([^)]*\))?[\s:=]*([NSEW]?[-+−]?\d(?:[\d.,]|{}|[NSEW]\b)*)"


def positions_in(cells: Cells) -> tuple[dict[str, "pd.Series[float]"], list[str]]:
    """Each row's `lat` and `lon`, or neither if the table gives none, and the columns used.

    They come from a column each, from one column of both, or from the rows above the table.
    """
    table = cells.table
    columns = {role_of(name): name for name in reversed(table.columns) if table[name].count()}
    written = {role: table[columns[role]] for role in AXES if role in columns}
    written = written or _with_hemispheres(table)
    if not written and "position" in columns:
        written = _pairs(table[columns["position"]])
    written = written or _in_titles(cells)
    if len(written) == 1:
        held, lacking = AXES if "lat" in written else reversed(AXES)
        raise InputError(
            f"it has a {AXES[held][0]} but no {AXES[lacking][0]}. Add a column named `{lacking}`"
        )
    degrees, used = {}, [name for name in table.columns if role_of(name) in AXES]
    for role, text in written.items():
        name = str(text.name)
        used.append(name)
        if letters := _hemisphere_column(table, name, AXES[role][1]):
            text = text + table[letters].fillna("")
            used.append(letters)
        degrees[role] = _degrees(text, role)
        if re.search(r"(^|[\W_])([ws]|west|south)$", cells.units.get(name, name).lower()):
            degrees[role] = -degrees[role].abs()
    return degrees, used


def _with_hemispheres(table: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    """Two columns of any names whose angles end in their hemispheres, as 43.5N and 70.25W do."""
    firsts = {name: table[name].dropna().iloc[0] for name in table.columns if table[name].count()}
    found = {
        role: table[name]
        for role, (_, letters, _) in AXES.items()
        for name, cell in firsts.items()
        if re.fullmatch(rf"\d[^NSEW]*[{letters}]", cell)
    }
    return found if len(found) == len(AXES) else {}


def _pairs(text: "pd.Series[str]") -> dict[str, "pd.Series[str]"]:
    """A column of both. One that holds the names of places gives no position."""
    if not text.str.contains(r"\d[.,°]\d.*\d|\d ?[NS]\b.*\d", na=False).any():
        return {}
    pairs = text.str.extract(PAIR)
    if (unread := pairs[0].isna() & text.notna()).any():
        raise InputError(
            f"line {unread.idxmax()}: {text[unread].iloc[0]!r} is not a position. "
            "Give columns `lat` and `lon` in decimal degrees"
        )
    return {role: pairs[k].str.strip(" ,;/").rename(str(text.name)) for k, role in enumerate(AXES)}


def _hemisphere_column(table: pd.DataFrame, name: str, letters: str) -> str | None:
    """The next column, if it holds only the hemisphere's letters, as a GPS receiver writes."""
    names = list(table.columns)
    following = names[names.index(name) + 1 :][:1] if name in names else []
    return next((own for own in following if {*table[own].dropna()} in map(set, letters)), None)


def _in_titles(cells: Cells) -> dict[str, "pd.Series[str]"]:
    found = {}
    for role, names in (("lat", "lat(?:itude)?"), ("lon", "lon(?:g|gitude)?")):
        for line, title in enumerate(cells.titles, 1):
            if match := re.search(IN_TITLE.format(names, MARKS), title, re.I):
                found[role] = pd.Series(match[1].strip(" ,.:"), [line], name=role)
    return found if len(found) == len(AXES) else {}


def _degrees(text: "pd.Series[str]", role: str) -> "pd.Series[float]":
    name, hemispheres, most = AXES[role]
    angles = {cell: _angle(cell, hemispheres) for cell in text.dropna().unique()}
    degrees = text.map(angles).astype(float)
    known = text.notna() & ~degrees.isin(UNKNOWN)
    if (unread := known & ~(degrees.abs() <= most)).any() or not known.any():
        line: Any = (unread if unread.any() else text.notna()).idxmax()
        raise InputError(
            f"line {line}: {text[line]!r} is not a {name}. Write it in decimal degrees"
        )
    return degrees[known]


def _angle(cell: str, hemispheres: str) -> float:
    """NaN if the text is no angle in those hemispheres."""
    if not (parts := re.fullmatch(ANGLE, cell, re.I)):
        return np.nan
    degrees, minutes, seconds = (
        float((parts[name] or "0").replace(",", ".")) for name in ("degrees", "minutes", "seconds")
    )
    letter = (parts["before"] or parts["after"] or "")[:1].upper()
    negative = parts["sign"] in ("-", "−")
    contradictory = (negative and letter == hemispheres[0]) or (minutes and degrees % 1)
    if letter not in hemispheres or contradictory or max(minutes, seconds) >= 60:
        return np.nan
    sign = -1 if negative or letter == hemispheres[1] else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)
