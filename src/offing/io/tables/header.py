"""Find the row that names a table's columns, under any titles or logger settings.

`csv.Sniffer` and `pandas.read_csv` cannot do this: they must be told on which line the table
starts. Here the rows of data are found first, and the header is sought just above them.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from statistics import mode
from typing import NamedTuple

from offing.io.tables.column_names import UNITS, is_date_name, name_and_units, plain_units
from offing.io.tables.date_formats import DATE_START
from offing.io.tables.numbers import MISSING

Row = list[str]

NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?")

MAX_HEADER_ROWS = 5  # the column names, and the rows of units and remarks under them; a judgement


class Header(NamedTuple):
    """A row that may name the columns. Candidates are ranked by these fields, in this order."""

    data_rows: int  # how many rows below it have the layout of the data
    name_count: int
    names_a_date: bool
    is_not_units: bool
    row: int
    first_data_row: int


class RowLayout(NamedTuple):
    """What the data rows of one table have in common."""

    starts_with_digit: bool
    date_column: int | None


def find_header(rows: list[Row]) -> Header | None:
    """Return the likeliest row of column names, or None if no row stands above data."""
    return max(_candidates(rows), default=None)


def data_layout(row: Row) -> RowLayout | None:
    """Return the layout of a row that holds a date or mostly numbers, and None for any other."""
    if len(row) < 2 or is_comment(row):
        return None
    date_column = next((k for k, entry in enumerate(row) if DATE_START.match(entry)), None)
    filled = [entry for entry in row if not MISSING.fullmatch(entry)]
    numbers = sum(bool(NUMBER.fullmatch(entry)) for entry in filled)
    if date_column is None and (not numbers or 2 * numbers < len(filled) or names_a_date(row)):
        return None
    return RowLayout(row[0][:1].isdigit(), date_column)


def names_a_date(row: Row) -> bool:
    """Tell whether any entry is a title such as `Date` or `Time (UTC)`."""
    return any(is_date_name(name_and_units(entry)[0]) for entry in row)


def is_comment(row: Row) -> bool:
    """Tell whether a row starts with `#`, other than as in `#N/A` or a station's `#3`."""
    first = row[0]
    return first.startswith("#") and not (MISSING.fullmatch(first) or first[1:].isdecimal())


def _candidates(rows: list[Row]) -> Iterator[Header]:
    """Yield each row that lies just above a run of data rows."""
    layouts = {k: data_layout(row) for k, row in enumerate(rows) if any(row)}
    above: list[int] = []
    for is_data, group in groupby(layouts, key=lambda k: layouts[k] is not None):
        run = list(group)
        if not is_data:
            above = [k for k in run[-MAX_HEADER_ROWS:] if len(rows[k]) > 1]
            continue
        commonest = mode(layouts[k] for k in run)
        data_rows = sum(layout == commonest for k, layout in layouts.items() if k >= run[0])
        width = max(sum(map(bool, rows[k])) for k in run)
        for k in above:
            name_count = min(sum(map(bool, rows[k])), width)
            is_units = any(re.fullmatch(UNITS, plain_units(entry), re.I) for entry in rows[k])
            yield Header(data_rows, name_count, names_a_date(rows[k]), not is_units, k, run[0])
