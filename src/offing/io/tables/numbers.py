"""The numbers in a table, with whichever decimal and thousands marks they are written."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from offing.errors import InputError
from offing.io.tables.column_names import UNITS, plain_units

AMBIGUOUS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # its one mark may be of either kind

# By the decimal mark.
FORMS = {
    mark: re.compile(
        rf"[-+]?(?=\D?\d)([1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+|\d*)"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Numbers(NamedTuple):
    values: "pd.Series[float]"
    units: str  # that follow the numbers in their cells
    unread: "pd.Series[str]"  # the cells that hold something else


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some of the cells can only be read with."""
    possible = (_readings(_number_and_units(cell)[0]) for cell in cells)
    return {mark for readings in possible if len(readings) == 1 for mark in readings}


def numbers_in(cells: "pd.Series[str]", table_marks: set[str], separator: str) -> Numbers:
    """A column's numbers. One such as 1.013 takes the decimal mark of its column or its table.

    Args:
        cells: The column's text, by line number.
        table_marks: The `decimal_marks` of all the table's columns of values.
        separator: What separates the table's columns.
    """
    written = {cell: _number_and_units(cell) for cell in cells.dropna().unique()}
    marks = decimal_marks(written) or table_marks
    numbers = {}
    for cell, (number, _) in written.items():
        readings = _readings(number)
        if len(set(readings.values())) > 1:
            own = "," if "," in number else "."
            if not marks and own == separator:
                raise InputError(
                    f"line {cells.eq(cell).idxmax()}: the comma in {cell!r} is ambiguous. Remove it"
                )
            numbers[cell] = readings[next(iter(marks)) if len(marks) == 1 else own]
        else:
            numbers[cell] = next(iter(readings.values()), np.nan)
    units = sorted({units for _, units in written.values() if units})
    if units[1:]:
        raise InputError(f"{cells.name} is in both {units[0]} and {units[1]}. Use one of them")
    values = cells.map(numbers).astype(float)
    return Numbers(values, "".join(units), cells[values.isna() & cells.notna()])


def _number_and_units(cell: str) -> tuple[str, str]:
    text = cell.replace("−", "-").replace("–", "-").removeprefix("'")
    parts = re.fullmatch(rf"([-+\d., ]*\d) ?({UNITS})", text)
    return (parts[1], plain_units(parts[2])) if parts else (text, "")


def _readings(number: str) -> dict[str, float]:
    """What the text means with each decimal mark that it can have."""
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", number).replace(",", "."))
        for mark, form in FORMS.items()
        if form.fullmatch(number)
    }
