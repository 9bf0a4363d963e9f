"""Take the table in a text file or on a workbook's sheet, with every entry still as text."""

import csv
import re
import unicodedata
import warnings
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from offing.errors import InputError
from offing.io.tables.column_names import UNITS, name_and_units, plain_units
from offing.io.tables.header import Header, Row, data_layout, find_header, is_comment, names_a_date
from offing.io.tables.numbers import AMBIGUOUS_NUMBER, MISSING

# The separator that gives the most rows of data wins, and the earliest wins a tie. The comma and
# the space come last, since they also occur within numbers and dates. The space counts half (a
# judgement), since it also splits any title, and any date from its time of day.
SEPARATOR_WEIGHTS = {"\t": 1, ";": 1, "|": 1, ",": 1, " ": 0.5}
SEARCHED_ROWS = 400  # for the header, which may be under pages of settings; a judgement


class NoTable(InputError):
    """The text or the sheet holds no dated numbers."""


class TextTable(NamedTuple):
    """A table whose entries have not been parsed yet."""

    entries: pd.DataFrame  # by line number and column name; NaN where a value is missing
    units: dict[str, str]  # by column name, where the header gives them
    preamble: list[str]  # the lines above the column names
    separator: str


def table_in_text(path: Path) -> TextTable:
    """Return the table in a text file, whatever its separator."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = unicodedata.normalize("NFKC", text).splitlines()
    headers = {
        separator: header
        for separator in SEPARATOR_WEIGHTS
        if (header := find_header(_split(lines[:SEARCHED_ROWS], separator)))
    }
    if not headers:
        if any(lines) and not any(re.match(r"\W*\d", line) for line in lines):
            raise NoTable("it has no rows of dates and numbers")
        raise NoTable("no row names its columns above rows of dates and numbers, in UTF-8 text")
    separator = max(headers, key=lambda key: headers[key].data_rows * SEPARATOR_WEIGHTS[key])
    rows = _split(lines, separator)
    if separator == " ":
        _check_no_blanks(lines, rows, headers[separator])
    return _text_table(rows, headers[separator], separator)


def tables_in_workbook(path: Path) -> dict[str, TextTable]:
    """Return the table on each sheet of an Excel workbook that has one, by the sheet's name."""
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it does not know
        try:
            sheets = pd.read_excel(
                path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
        except (KeyError, ValueError, SyntaxError) as error:  # a part is absent or is not XML
            raise OSError from error
    tables = {}
    for name, sheet in sheets.items():
        rows = [[_as_text(value) for value in row] for row in sheet.to_numpy().tolist()]
        if header := find_header(rows[:SEARCHED_ROWS]):
            tables[str(name)] = _text_table(rows, header, "\t")
    return tables


def _as_text(value: object) -> str:
    """Give a number such as 1.013 a fourth decimal, so that its point is no thousands mark."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    return text + "0" if isinstance(value, float) and AMBIGUOUS_NUMBER.fullmatch(text) else text


def _split(lines: list[str], separator: str) -> list[Row]:
    """Return one row for each line, so that messages can give line numbers."""
    if separator == " ":
        return [line.split() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for row in reader:
            rows.append([entry.strip() for entry in row])
            rows += [[]] * (reader.line_num - len(rows))  # a quoted entry may span lines
    except csv.Error:
        raise InputError(f"line {len(rows) + 1} is not a row of a table") from None
    return rows


def _check_no_blanks(lines: list[str], rows: list[Row], header: Header) -> None:
    """Refuse a blank among space-separated columns, since it would move later values left.

    Such a row has too few entries, although its line is as long as a full row's.
    """
    width, body = len(rows[header.row]), range(header.first_data_row, len(rows))
    shortest = min((len(lines[k].rstrip()) for k in body if len(rows[k]) == width), default=0)
    for k in body:
        if len(rows[k]) < width and 0 < shortest <= len(lines[k].rstrip()) and data_layout(rows[k]):
            raise InputError(f"line {k + 1} has a blank among its columns. Write NaN there")


def _text_table(rows: list[Row], header: Header, separator: str) -> TextTable:
    titles = _rejoined_titles(rows[header.row], len(rows[header.first_data_row]), separator)
    units_row = next(filter(any, rows[header.row + 1 : header.first_data_row]), [])
    units_below = [plain_units(entry) for entry in _padded(units_row, len(titles))]
    units: dict[str, str] = {}
    for k, title in enumerate(titles):
        name, in_title = name_and_units(title)
        if name in units:
            raise InputError(f"it has two columns named {name!r}. Rename one of them")
        units[name or f"column_{k + 1}"] = in_title or units_below[k]
    body = _data_rows(rows, header, len(titles))
    entries = pd.DataFrame(list(body.values()), list(body), list(units), dtype=str)
    missing = list(filter(MISSING.fullmatch, set().union(*body.values())))
    return TextTable(
        entries.mask(entries.isin(missing)),
        {name: text for name, text in units.items() if text.strip("-")},
        [" ".join(row) for row in rows[: header.row]],
        separator,
    )


def _rejoined_titles(row: Row, width: int, separator: str) -> Row:
    """Return a title for each column, where the separator has cut some in two, as `Temp, °F`."""
    if len(row) <= width or separator not in ", ":
        return row
    titles: Row = []
    for entry in row[1:] if separator == " " and row[0] == "#" else row:
        continues = re.fullmatch(rf"\(.*|({UNITS})([-+][\d:]+)?( ?\(.*)?", entry)
        if titles and (continues or titles[-1].count("(") > titles[-1].count(")")):
            titles[-1] += f"{separator.strip()} {entry}"
        else:
            titles.append(entry)
    return titles


def _data_rows(rows: list[Row], header: Header, width: int) -> dict[int, Row]:
    """Return the rows under the header by line number, without comments and repeated headers."""
    header_rows, body = rows[header.row : header.first_data_row], {}
    for line, row in enumerate(rows[header.first_data_row :], header.first_data_row + 1):
        if not any(row) or row in header_rows or is_comment(row):
            continue
        if any(row[width:]) and data_layout(row) == data_layout(rows[header.first_data_row]):
            raise InputError(f"line {line} has {len(row)} values under {width} column names")
        if row[0] == rows[header.row][0] and names_a_date(row) and not data_layout(row):
            raise InputError(
                f"line {line} starts a table with other columns. Save each as a file of its own"
            )
        body[line] = _padded(row, width)
    return body


def _padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))
