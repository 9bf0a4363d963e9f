"""Choose the columns of a table that hold measurements, and find their units."""

import re

import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.quantities import identify
from offing.io.tables import ndbc
from offing.io.tables.cells import TextTable
from offing.io.tables.column_names import ROW_NUMBER_NAMES, column_attrs, is_date_name, only_units
from offing.io.tables.numbers import NumberColumn, parse_numbers

# Outside NDBC's files, these mean "missing" only in a row that holds nothing else.
NINES = (99, 99.9, 99.99, 999, 999.9, 9999, 9999.9, 99999)
UNITS_COLUMNS = ("unit", "units")


def parse_measurements(
    table: TextTable, names: list[str]
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """Return the measurements among the columns `names`, their units, and notices for the user.

    A column of something that Offing forecasts, such as the temperature, is never left out.
    """
    columns, units, notices = {}, {}, []
    for name, column in parse_numbers(table.entries[names], table.separator).items():
        values, unparsed = column.values, column.unparsed
        mistyped = unparsed[unparsed.str.contains(r"\d")]
        is_field = identify(xr.DataArray(name=name, attrs=column_attrs(name, ""))) is not None
        if len(mistyped) and (is_field or values.count() > len(unparsed)):
            line, text = next(iter(mistyped.items()))
            raise InputError(f"line {line}: {name} is {text!r}, not a number. Correct or clear it")
        if _numbers_the_rows(name, values) or name.lower() in UNITS_COLUMNS:
            continue
        if not is_field and (reason := _reason_to_leave_out(name, column)):
            if table.entries[name].count():
                notices.append(f"Left out {name}: {reason}.")
            continue
        columns[name] = values
        units[name] = column.units or table.units.get(name) or _implied_units(table.entries, name)
        if len(unparsed):
            example, count = unparsed.iloc[0], len(unparsed)
            notices.append(f"In {name}, words such as {example!r} were read as missing: {count:,}.")
    numbers = pd.DataFrame(columns, table.entries.index)
    if ndbc.has_conventions(list(table.entries.columns)):
        numbers = numbers.apply(ndbc.mask_fill_values)
    elif len(columns) > 1 and (nines := numbers.isin(NINES).all(axis=1)).any():
        numbers[nines] = float("nan")
        notices.append(f"Rows of nothing but nines were read as missing: {nines.sum():,}.")
    return numbers, units, notices


def _reason_to_leave_out(name: str, column: NumberColumn) -> str | None:
    if re.fullmatch(r"column_\d+", name):
        return "it has no name"
    if is_date_name(name):
        return "the times come from another column"
    has_numbers, unparsed = column.values.count() > 0, column.unparsed
    if len(unparsed) and (not has_numbers or unparsed.str.contains(r"\d").any()):
        return f"it holds text, such as {unparsed.iloc[0]!r}"
    return None if has_numbers else "it is empty"


def _numbers_the_rows(name: str, values: pd.Series[float]) -> bool:
    if not re.fullmatch(rf"{ROW_NUMBER_NAMES}|column_1", name.lower()):
        return False
    return name == "#" or (not (values % 1).any() and values.dropna().diff().abs().median() == 1)


def _implied_units(entries: pd.DataFrame, name: str) -> str:
    """Return the units of a column that states none: NDBC's, or those in a column beside it."""
    names = list(entries.columns)
    if ndbc.has_layout(names):
        return ndbc.UNITS.get(name.lower(), "")
    place = names.index(name)
    beside = [key for key in names[max(place - 1, 0) : place + 2] if key.lower() in UNITS_COLUMNS]
    return only_units(name, (text for key in beside for text in entries[key].dropna().unique()))
