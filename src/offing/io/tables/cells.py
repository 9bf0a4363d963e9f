"""Find the table in a text file or a workbook's sheet, and give its cells as text."""

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from offing.errors import InputError
from offing.io.tables.column_names import UNITS, is_date_name, name_and_units, plain_units
from offing.io.tables.dates import WRITTEN_DATE
from offing.io.tables.numbers import AMBIGUOUS

Row = list[str]

# The comma and the space come last, since they also occur within numbers and dates.
SEPARATORS = ("\t", ";", "|", ",", " ")
MISSING = r"(?i)mm|-+|#.+[!?]|#?n/?a|-?nan|null|none|missing|"
NUMBER = r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?"

SEARCHED_ROWS = 400  # for the column names, which a logger may put under pages of settings
HEADER_ROWS = 5  # the names, and the rows of units and remarks under them


class NoTable(InputError):
    """The text or the sheet holds no dated numbers."""


@dataclass(frozen=True)
class Cells:
    table: pd.DataFrame  # text by line number and column name, and NaN for no value
    units: dict[str, str]  # by column name
    titles: list[str]  # the rows above the column names
    separator: str


class _Header(NamedTuple):
    """A row that may name the columns. The greatest is the likeliest."""

    data_rows: int
    names: int
    names_dates: bool
    has_no_units: bool
    line: int
    first_data_line: int


def text_cells(path: Path) -> Cells:
    """The table in a text file, whatever its separator."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text[:100]:
        raise InputError("it is not UTF-8 text. Save it as CSV in UTF-8")
    lines = unicodedata.normalize("NFKC", text).splitlines()
    headers = {own: _header(_split(lines[:SEARCHED_ROWS], own)) for own in SEPARATORS}
    found = {own: header for own, header in headers.items() if header}
    if not found:
        raise _no_table(lines)
    # The space is a last resort, since it splits any title and any date from its time of day.
    separator = max(found, key=lambda own: found[own].data_rows / (2 if own == " " else 1))
    rows = _split(lines, separator)
    if separator == " ":
        _check_aligned(lines, rows, found[separator])
    return _cells(rows, found[separator], separator)


def sheet_cells(path: Path) -> dict[str, Cells]:
    """The table on each of an Excel workbook's sheets that has one."""
    with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
        try:
            sheets = pd.read_excel(
                path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
        except (KeyError, ValueError, SyntaxError) as error:  # a part is absent or is not XML
            raise OSError from error
    tables = {}
    for name, sheet in sheets.items():
        rows = [[_as_text(cell) for cell in row] for row in sheet.to_numpy().tolist()]
        if header := _header(rows[:SEARCHED_ROWS]):
            tables[str(name)] = _cells(rows, header, "\t")
    return tables


def _as_text(cell: object) -> str:
    """A number such as 1.013 gets a fourth decimal, so that its point is no thousands mark."""
    text = unicodedata.normalize("NFKC", str(cell)).strip()
    return text + "0" if isinstance(cell, float) and re.fullmatch(AMBIGUOUS, text) else text


def _split(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        return [line.split() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            rows += [[]] * (reader.line_num - len(rows))  # a quoted cell may span lines
    except csv.Error:
        raise InputError(f"line {len(rows) + 1} is not a row of a table") from None
    return rows


def _no_table(lines: list[str]) -> NoTable:
    if any(lines) and not any(re.match(r"\W*\d", line) for line in lines):
        return NoTable("it has no rows of dates and numbers")
    return NoTable("no row names its columns above rows of dates and numbers")


def _shape(row: Row) -> tuple[bool, int] | None:
    """Whether a row of data starts with a digit, and the column of its date. None if not data."""
    if len(row) < 2 or _is_comment(row):
        return None
    date = next((k for k, cell in enumerate(row) if re.match(WRITTEN_DATE, cell)), -1)
    filled = [cell for cell in row if not re.fullmatch(MISSING, cell)]
    numbers = sum(bool(re.fullmatch(NUMBER, cell)) for cell in filled)
    if date < 0 and (not numbers or 2 * numbers < len(filled) or _names_dates(row)):
        return None
    return row[0][:1].isdigit(), date


def _names_dates(row: Row) -> bool:
    return any(is_date_name(name_and_units(cell)[0]) for cell in row)


def _header(rows: list[Row]) -> _Header | None:
    """The row of names: just above a run of data, with the most rows like that run below it."""
    return max(_possible_headers(rows), default=None)


def _possible_headers(rows: list[Row]) -> Iterator[_Header]:
    shapes = {line: _shape(row) for line, row in enumerate(rows) if any(row)}
    above: list[int] = []
    for is_data, group in groupby(shapes, key=lambda line: shapes[line] is not None):
        run = list(group)
        if not is_data:
            above = run[-HEADER_ROWS:]
            continue
        usual = Counter(shapes[line] for line in run).most_common(1)[0][0]
        alike = sum(shape == usual for line, shape in shapes.items() if line >= run[0])
        width = max(sum(map(bool, rows[line])) for line in run)
        for line in above:
            if len(row := rows[line]) > 1:
                names = min(sum(map(bool, row)), width)
                units = any(re.fullmatch(UNITS, plain_units(cell), re.I) for cell in row)
                yield _Header(alike, names, _names_dates(row), not units, line, run[0])


def _check_aligned(lines: list[str], rows: list[Row], header: _Header) -> None:
    """Where spaces separate the columns, a blank within a row moves its later values left."""
    width, body = len(rows[header.line]), range(header.first_data_line, len(rows))
    shortest = min((len(lines[k].rstrip()) for k in body if len(rows[k]) == width), default=0)
    for k in body:
        if len(rows[k]) < width and 0 < shortest <= len(lines[k].rstrip()) and _shape(rows[k]):
            raise InputError(f"line {k + 1} has a blank among its columns. Write NaN there")


def _cells(rows: list[Row], header: _Header, separator: str) -> Cells:
    titles = _titles(rows[header.line], len(rows[header.first_data_line]), separator)
    names, own_units = map(list, zip(*map(name_and_units, titles), strict=True))
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"it has two columns named {twice[0]!r}")
    names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    units = dict(zip(names, own_units, strict=True))
    if under := [row for row in rows[header.line + 1 : header.first_data_line] if any(row)]:
        written = zip(names, map(plain_units, under[0]), strict=False)
        units |= {name: unit for name, unit in written if not units[name]}
    units = {name: unit for name, unit in units.items() if unit.strip("-")}
    body = _body(rows, header, len(names))
    table = pd.DataFrame(list(body.values()), list(body), names, dtype=str)
    table = table.mask(table.apply(lambda column: column.str.fullmatch(MISSING)))
    return Cells(table, units, [" ".join(row) for row in rows[: header.line]], separator)


def _titles(row: Row, columns: int, separator: str) -> Row:
    """A title for each column, where the separator has cut some in two, as in `Temp, °F`."""
    if len(row) <= columns or separator not in ", ":
        return row
    titles: Row = []
    for cell in row[1:] if separator == " " and row[0] == "#" else row:
        continues = re.fullmatch(rf"\(.*|({UNITS})([-+][\d:]+)?( ?\(.*)?", cell)
        if titles and (continues or titles[-1].count("(") > titles[-1].count(")")):
            titles[-1] += f"{separator.strip()} {cell}"
        else:
            titles.append(cell)
    return titles


def _body(rows: list[Row], header: _Header, width: int) -> dict[int, Row]:
    """The rows under the header by line number, without comments and repeats of the header."""
    heading, body = rows[header.line : header.first_data_line], {}
    for line, row in enumerate(rows[header.first_data_line :], header.first_data_line + 1):
        if not any(row) or row in heading or _is_comment(row):
            continue
        if any(row[width:]) and _shape(row) == _shape(rows[header.first_data_line]):
            raise InputError(
                f"its rows are not all alike (line {line} has {len(row)} cells, under "
                f"{width} column names)"
            )
        if row[0] == heading[0][0] and _names_dates(row) and not _shape(row):
            raise InputError(
                f"line {line} starts a table with other columns. Save each as a file of its own"
            )
        body[line] = row[:width] + [""] * (width - len(row))
    return body


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#") and not re.fullmatch(rf"{MISSING}|#\d+", row[0])
