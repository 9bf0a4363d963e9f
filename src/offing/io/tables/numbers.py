"""Parse a table's numbers, whichever decimal and thousands marks they are written with.

pandas must be told the marks. Here they are inferred from the numbers that allow only one choice.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from offing.errors import InputError
from offing.io.tables.column_names import UNITS, only_units

# Entries that mean no value. They include NDBC's `MM`, errors such as `#DIV/0!`, and a blank.
MISSING = re.compile(r"(?i)mm|-+|#.+[!?]|#?n/?a|-?nan|null|none|missing|")
# A number such as 1.013 or 1,013, whose one mark may be a decimal or a thousands mark.
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
WITH_UNITS = re.compile(rf"([-+\d., ]*\d) ?({UNITS})")

# For each decimal mark, the numbers that can be written with it.
NUMBER_FORMS = {
    decimal: re.compile(
        rf"[-+]?(?=\D?\d)([1-9]\d{{0,2}}([{thousands} '\u2019]\d{{3}})+|\d*)"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}
# For each decimal mark, the translation that turns such a number into one that `float` reads.
TO_PLAIN = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}


class NumberColumn(NamedTuple):
    """A column after parsing. Both series are indexed by line number."""

    values: pd.Series[float]
    units: str  # those written after the numbers, if any
    unparsed: pd.Series[str]  # the entries that are neither numbers nor missing


class _Number(NamedTuple):
    by_mark: dict[str, float]  # its value under each decimal mark that it can have
    units: str


def parse_numbers(entries: pd.DataFrame, separator: str) -> dict[str, NumberColumn]:
    """Parse each column of text, from a file whose columns `separator` divides.

    A number such as 1.013 takes the decimal mark of its column, or else of the whole table.
    """
    entries = entries.astype("category")  # Readings repeat, so each distinct one is parsed once.
    numbers = {
        name: {text: _parse_number(text) for text in entries[name].cat.categories}
        for name in entries.columns
    }
    marks = {name: _certain_marks(column.values()) for name, column in numbers.items()}
    table_marks = set[str]().union(*marks.values())
    return {
        name: _parse_column(entries[name], column, marks[name] or table_marks, separator)
        for name, column in numbers.items()
    }


def _parse_number(text: str) -> _Number:
    text, units = text.replace("−", "-").replace("–", "-").removeprefix("'"), ""
    if parts := WITH_UNITS.fullmatch(text):
        text, units = parts.groups()
    marks = [mark for mark, form in NUMBER_FORMS.items() if form.fullmatch(text)]
    return _Number({mark: float(text.translate(TO_PLAIN[mark])) for mark in marks}, units)


def _certain_marks(numbers: Iterable[_Number]) -> set[str]:
    """Return the decimal marks of the numbers that can be read in only one way."""
    return {mark for number in numbers if len(number.by_mark) == 1 for mark in number.by_mark}


def _parse_column(
    column: pd.Series[str], numbers: dict[str, _Number], marks: set[str], separator: str
) -> NumberColumn:
    chosen = {}
    for text, (by_mark, _) in numbers.items():
        if len(set(by_mark.values())) < 2:
            chosen[text] = next(iter(by_mark.values()), np.nan)
        elif not marks and separator == "," and "," in text:
            line = column.eq(text).idxmax()
            raise InputError(f"line {line}: the comma in {text!r} is ambiguous. Remove it")
        elif len(marks) == 1:
            chosen[text] = by_mark[next(iter(marks))]
        else:  # Without clear evidence, the number's one mark is taken as a decimal mark.
            chosen[text] = by_mark["," if "," in text else "."]
    units = only_units(str(column.name), {number.units for number in numbers.values()})
    values = column.map(chosen).astype(float)
    return NumberColumn(values, units, column[values.isna() & column.notna()].astype(str))
