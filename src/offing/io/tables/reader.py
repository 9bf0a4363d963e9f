"""Tables of a point or a box, as ERDDAP serves them or a logger or a spreadsheet saves them."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.grids.tides import is_sea_level
from offing.io.quantities import identify
from offing.io.tables import ndbc
from offing.io.tables.cells import Cells, NoTable, sheet_cells, text_cells
from offing.io.tables.column_names import (
    COUNTER_NAMES,
    column_attrs,
    is_date_name,
    plain_units,
    role_of,
)
from offing.io.tables.dates import dates_in
from offing.io.tables.numbers import decimal_marks, numbers_in
from offing.io.tables.positions import positions_in
from offing.progress import notice

TOP_LAYER = 3  # metres under the shallowest reading
SWING = 0.25  # degrees that a moored buoy may wander

# A logger repeats an hour when the clocks go back. Two series in one table repeat far more.
MOST_REPEATED = 0.1  # of the times

ALL_NINES = (99, 99.9, 99.99, 999, 999.9, 9999, 9999.9, 99999)

# The attribute of a Dataset whose table gave no position.
NO_PLACE = "offing_no_place"


class _Readings(NamedTuple):
    axes: pd.DataFrame  # `time`, and any of `lat`, `lon`, `depth` and `lead`
    values: pd.DataFrame
    units: dict[str, str]
    notices: list[str]


def open_table(path: Path, label: Path) -> xr.Dataset:
    """Each column of numbers as a variable on `(time, lat, lon)`, after `lead` if it has one.

    Args:
        path: A text file.
        label: What notices call it.
    """
    return _dataset(_readings(text_cells(path)), label)


def open_workbook(path: Path, label: Path) -> xr.Dataset:
    """As `open_table`, for an Excel workbook. Sheets with the same columns are one table."""
    sheets = {}
    for name, cells in sheet_cells(path).items():
        try:
            with suppress(NoTable):
                sheets[name] = _readings(cells)
        except InputError as error:
            raise InputError(f"sheet {name!r}: {error}") from None
    if not sheets:
        raise NoTable("no sheet has a row of column names above rows of dates and numbers")
    parts = list(sheets.values())
    if len({(*part.axes, *part.values, *part.units.items()) for part in parts}) > 1:
        raise InputError(
            f"its sheets {', '.join(map(repr, sheets))} hold different tables. "
            "Save the one to use as a file of its own"
        )
    joined = parts[0]._replace(
        axes=pd.concat([part.axes for part in parts], ignore_index=True),
        values=pd.concat([part.values for part in parts], ignore_index=True),
        notices=[text for part in parts for text in part.notices],
    )
    return _dataset(joined, label)


def _readings(cells: Cells) -> _Readings:
    """The rows that have a date, as numbers."""
    table = cells.table
    tidal = any(is_sea_level(name, "") for name in table.columns)
    time, used = dates_in(table, one_zone=tidal)
    if time is None:
        raise NoTable("it has no column of dates")
    if not time.count():
        raise NoTable("no row has a date")
    cells = replace(cells, table=table[time.notna()])
    position, placing = positions_in(cells)
    others = [name for name in table.columns if name not in used + placing]
    values, units, notices = _columns(cells, others)
    axes = pd.DataFrame({"time": time.dropna().dt.round("s")})
    for role, degrees in position.items():
        axes[role] = degrees.iloc[0] if degrees.nunique() == 1 else degrees
    for role in ("depth", "lead"):
        if name := next((name for name in values.columns if role_of(name) == role), None):
            axes[role] = values.pop(name)
    if values.empty:
        raise NoTable(" ".join(["it has no column of numbers.", *notices]))
    undated = table.loc[time.isna(), list(values)]
    if lines := [line for line, row in undated.iterrows() if row.str.match(r"-?\d").any()]:
        notices.append(f"Rows with no date were left out: {len(lines):,}, from line {lines[0]}.")
    return _Readings(axes, values, {k: units[k] for k in values.columns if units[k]}, notices)


def _columns(cells: Cells, names: list[str]) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """Those of the columns that hold measurements, their units, and notices on the rest."""
    table, columns, units, notices = cells.table, {}, {}, []
    marks = decimal_marks(cell for name in names for cell in table[name].dropna().unique())
    for name in names:
        values, suffix, unread = numbers_in(table[name], marks, cells.separator)
        garbled = unread[unread.str.contains(r"\d")]
        is_field = identify(xr.DataArray(name=name, attrs=column_attrs(name, ""))) is not None
        if len(garbled) and (is_field or values.count() > len(unread)):
            raise InputError(
                f"line {garbled.index[0]}: {name} is {garbled.iloc[0]!r}, not a number"
            )
        if _is_counter(name, values) or _is_units_column(name):
            continue
        why_not = _why_left_out(name, values, unread)
        if is_field or not why_not:
            columns[name], units[name] = values, suffix or cells.units.get(name, "")
            if len(unread):
                notices.append(
                    f"In {name}, words such as {unread.iloc[0]!r} were read as missing: "
                    f"{len(unread):,}."
                )
        elif table[name].count():
            notices.append(f"Left out {name}: {why_not}.")
    numbers = pd.DataFrame(columns, table.index)
    if ndbc.has_conventions(list(table.columns)):
        numbers = numbers.apply(lambda column: ndbc.without_nines(str(column.name), column))
    elif len(columns) > 1 and (nines := numbers.isin(ALL_NINES).all(axis=1)).any():
        numbers[nines] = float("nan")
        notices.append(f"Rows of nothing but nines were read as missing: {nines.sum():,}.")
    return numbers, {name: unit or _implied(table, name) for name, unit in units.items()}, notices


def _why_left_out(name: str, values: "pd.Series[float]", unread: "pd.Series[str]") -> str:
    """Empty for a column of measurements."""
    if re.fullmatch(r"column_\d+", name):
        return "it has no name"
    if is_date_name(name):
        return "the times come from another column"
    if len(unread) and (not values.count() or unread.str.contains(r"\d").any()):
        return f"it holds text, such as {unread.iloc[0]!r}"
    return "" if values.count() else "it is empty"


def _is_counter(name: str, values: "pd.Series[float]") -> bool:
    numbered = re.fullmatch(rf"{COUNTER_NAMES}|column_1", name.lower())
    steps = values.dropna().diff().dropna().abs()
    return bool(name == "#" or (numbered and not (values % 1).any() and steps.median() == 1))


def _is_units_column(name: str) -> bool:
    return name.lower() in ("unit", "units")


def _implied(table: pd.DataFrame, name: str) -> str:
    """The units of a column that states none: NDBC's, or those in a column of units beside it."""
    names = list(table.columns)
    if ndbc.has_layout(names):
        return ndbc.UNITS.get(name.lower(), "")
    place = names.index(name)
    beside = filter(_is_units_column, names[max(place - 1, 0) : place + 2])
    units = sorted({plain_units(cell) for own in beside for cell in table[own].dropna().unique()})
    if units[1:]:
        raise InputError(f"{name} is in both {units[0]} and {units[1]}. Use one of them")
    return "".join(units)


def _dataset(readings: _Readings, label: Path) -> xr.Dataset:
    rows = readings.axes.join(readings.values.add_prefix("="))  # no name can clash with an axis
    rows = _placed(rows.dropna(subset=[name for name in ("time", "lead") if name in rows]))
    depth = {"depth": rows.pop("depth").median()} if "depth" in rows else {}
    dims = [dim for dim in ("lead", "time", "lat", "lon") if dim in rows]
    _check_one_series(rows, dims)
    rows["time"] = rows["time"].dt.floor("min")
    check_size(*(rows[dim].nunique() for dim in dims[-3:]))
    dataset = rows.groupby(dims).mean().to_xarray().assign_coords(depth)
    dataset = dataset.rename({f"={name}": name for name in readings.values})
    notices = [f"{label.name}: {text}" for text in dict.fromkeys(readings.notices)]
    for text in notices:
        notice(text)
    for name in readings.values.columns:
        dataset[name].attrs = column_attrs(name, readings.units.get(name, ""))
        if notices:
            dataset[name].attrs["notices"] = "\n".join(notices)
    return dataset if "lat" in readings.axes else dataset.assign_attrs({NO_PLACE: "true"})


def _check_one_series(rows: pd.DataFrame, dims: list[str]) -> None:
    """Refuse different values at one time and place, unless a logger's clock explains them."""
    repeated = rows[rows.duplicated(dims, keep=False)]
    clash = (repeated.groupby(dims).nunique() > 1).any(axis=1)
    if not clash.any():
        return
    times = rows["time"].drop_duplicates().sort_values()
    clashing = clash.index[clash].get_level_values("time").unique()
    often = len(times) > 4 * times.dt.floor("D").nunique()
    seconds_left_out = times.diff().median() == pd.Timedelta(minutes=1)
    if not (seconds_left_out or (often and len(clashing) <= MOST_REPEATED * len(times))):
        raise InputError(
            f"it has different values for {clashing[0]}. Keep one row of that time and place"
        )


def _placed(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows at the surface, with a buoy's wandering positions taken as one."""
    if "lat" not in rows:
        rows = rows.assign(lat=0.0, lon=0.0)
    rows = rows.assign(lat=rows["lat"].ffill().bfill(), lon=rows["lon"].ffill().bfill())
    if "depth" in rows:
        depth = rows["depth"].abs().fillna(rows["depth"].abs().min()).fillna(0)
        top = depth.groupby([rows["time"], rows["lat"], rows["lon"]]).transform("min")
        rows = rows.assign(depth=depth)[(depth == top) & (depth < depth.min() + TOP_LAYER)]
    places = rows[["lat", "lon"]].drop_duplicates()
    if not rows.duplicated([name for name in ("time", "lead") if name in rows]).any():
        if (places.max() - places.min()).max() > SWING:
            raise InputError("its position moves from row to row, as a ship's does")
        return rows.assign(lat=rows["lat"].median(), lon=rows["lon"].median())
    return rows
