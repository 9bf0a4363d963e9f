"""Read a table of a point or a box, as ERDDAP serves it or a logger or a spreadsheet saves it."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.grids.tides import is_sea_level
from offing.io.tables.cells import NoTable, TextTable, table_in_text, tables_in_workbook
from offing.io.tables.column_names import column_attrs, coordinate_of
from offing.io.tables.forecast_columns import parse_forecast_columns
from offing.io.tables.measurements import parse_measurements
from offing.io.tables.positions import parse_positions
from offing.io.tables.time_columns import parse_times
from offing.progress import notice

# These four limits were chosen by judgement.
SURFACE_LAYER = 3  # Readings within so many metres of the shallowest count as the surface.
MOORING_SWING = 0.25  # A moored buoy may wander by so many degrees.
# A logger repeats an hour when the clocks go back, but two series in one table repeat far more.
MAX_REPEATED_FRACTION = 0.1  # of the times
LOGGER_READINGS_PER_DAY = 4  # With no more than these, a repeated time is not a change of clocks.

# The attribute that marks a Dataset whose table gave no position.
NO_POSITION = "offing_no_place"


class _ParsedTable(NamedTuple):
    coords: pd.DataFrame  # `time`, and any of `lat`, `lon`, `depth`, `lead` and `member`
    values: pd.DataFrame
    units: dict[str, str]
    notices: list[str]


def open_table(path: Path, label: Path, stations: bool = False) -> xr.Dataset:
    """Read a text file, with each column of measurements as a variable on `(time, lat, lon)`.

    A table of forecasts has the issue time as `time`, and first the dimensions `lead` and any
    `member`. With `stations`, its places are one dimension, `point`, and need not form a grid.
    `label` is the user's name for the file, for notices; it differs from `path` when the file was
    unpacked.
    """
    return _to_dataset(_parse(table_in_text(path)), label, stations)


def open_workbook(path: Path, label: Path, stations: bool = False) -> xr.Dataset:
    """Read an Excel workbook as `open_table` does. Sheets with the same columns are joined."""
    sheets = {}
    for name, table in tables_in_workbook(path).items():
        try:
            with suppress(NoTable):
                sheets[name] = _parse(table)
        except InputError as error:
            raise InputError(f"sheet {name!r}: {error}") from None
    if not sheets:
        raise NoTable("no sheet has a row of column names above rows of dates and numbers")
    parts = list(sheets.values())
    if len({(*part.coords, *part.values, *part.units.items()) for part in parts}) > 1:
        raise InputError(
            f"its sheets {', '.join(map(repr, sheets))} hold different tables. "
            "Save the one to use as a file of its own"
        )
    joined = parts[0]._replace(
        coords=pd.concat([part.coords for part in parts], ignore_index=True),
        values=pd.concat([part.values for part in parts], ignore_index=True),
        notices=[text for part in parts for text in part.notices],
    )
    return _to_dataset(joined, label, stations)


def _parse(table: TextTable) -> _ParsedTable:
    """Parse the rows that have a date."""
    entries = table.entries
    has_tides = any(is_sea_level(name, "") for name in entries.columns)
    if forecast := parse_forecast_columns(table):
        times: pd.Series[pd.Timestamp] | None
        times, time_columns = forecast[0]["time"].reindex(entries.index), forecast[1]
    else:
        times, time_columns = parse_times(entries, one_zone=has_tides)
    if times is None:
        raise NoTable("it has no column of dates")
    if not times.count():
        raise NoTable("no row has a date")
    dated = table._replace(entries=entries[times.notna()])
    position, position_columns = parse_positions(dated)
    others = [name for name in entries.columns if name not in time_columns + position_columns]
    values, units, notices = parse_measurements(dated, others)
    coords = pd.DataFrame({"time": times.dropna().dt.round("s")})
    for axis, degrees in position.items():
        coords[axis] = degrees.iloc[0] if degrees.nunique() == 1 else degrees
    if forecast:
        coords = coords.join(forecast[0].drop(columns="time"))
    if name := next((name for name in values.columns if coordinate_of(name) == "depth"), None):
        coords["depth"] = values.pop(name)
    if values.empty:
        raise NoTable(" ".join(["it has no column of numbers.", *notices]))
    undated = entries.loc[times.isna(), list(values)]
    if lines := [line for line, row in undated.iterrows() if row.str.match(r"-?\d").any()]:
        notices.append(f"Rows with no date were left out: {len(lines):,}, from line {lines[0]}.")
    return _ParsedTable(coords, values, {name: units[name] for name in values.columns}, notices)


def _to_dataset(table: _ParsedTable, label: Path, stations: bool) -> xr.Dataset:
    # The prefix keeps a column of measurements from clashing with a coordinate of the same name.
    rows = table.coords.join(table.values.add_prefix("="))
    time_dims = [dim for dim in ("lead", "member", "time") if dim in rows]
    dims = [*time_dims, "lat", "lon"]
    rows = rows.dropna(subset=time_dims)
    for axis in ("lat", "lon"):  # A position may be given only once, or not at all.
        rows[axis] = rows[axis].ffill().bfill() if axis in rows else 0.0
    depth = {}
    if "depth" in rows:
        rows = _at_surface(rows)
        depth["depth"] = rows.pop("depth").median()
    if not rows.duplicated(time_dims).any():  # With one row at each time, it is one station.
        rows = _at_mooring(rows)
    _check_one_series(rows, dims)
    rows["time"] = rows["time"].dt.floor("min")
    dataset = _at_stations(rows, time_dims) if stations else _on_grid(rows, time_dims)
    dataset = dataset.assign_coords(depth)
    dataset = dataset.rename({f"={name}": name for name in table.values})
    notices = [f"{label.name}: {text}" for text in dict.fromkeys(table.notices)]
    for text in notices:
        notice(text)
    for name, units in table.units.items():
        dataset[name].attrs = column_attrs(name, units)
        if notices:
            dataset[name].attrs["notices"] = "\n".join(notices)
    return dataset if "lat" in table.coords else dataset.assign_attrs({NO_POSITION: "true"})


def _on_grid(rows: pd.DataFrame, time_dims: list[str]) -> xr.Dataset:
    check_size(math.prod(rows[time_dims].nunique()), rows["lat"].nunique(), rows["lon"].nunique())
    return rows.groupby([*time_dims, "lat", "lon"]).mean().to_xarray()


def _at_stations(rows: pd.DataFrame, time_dims: list[str]) -> xr.Dataset:
    places = rows.groupby(["lat", "lon"])
    check_size(math.prod(rows[time_dims].nunique()), places.ngroups, 1, held=True)
    numbered = rows.drop(columns=["lat", "lon"]).assign(point=places.ngroup())
    dataset = numbered.groupby([*time_dims, "point"]).mean().to_xarray().drop_vars("point")
    positions = places.size().index.to_frame()
    return dataset.assign_coords({axis: ("point", positions[axis].values) for axis in positions})


def _at_surface(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the shallowest row of each time and place, if it lies in the surface layer."""
    depth = rows["depth"].abs().fillna(rows["depth"].abs().min()).fillna(0)
    shallowest = depth.groupby([rows["time"], rows["lat"], rows["lon"]]).transform("min")
    kept: pd.Series[bool] = (depth == shallowest) & (depth < depth.min() + SURFACE_LAYER)
    return rows.assign(depth=depth)[kept]


def _at_mooring(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace a buoy's wandering positions with their median."""
    places = rows[["lat", "lon"]]
    if (places.max() - places.min()).max() > MOORING_SWING:
        raise InputError("its position moves from row to row, as a ship's does. Keep one place")
    return rows.assign(lat=rows["lat"].median(), lon=rows["lon"].median())


def _check_one_series(rows: pd.DataFrame, dims: list[str]) -> None:
    """Refuse different values at one time and place, unless a logger's clock explains them."""
    repeated = rows[rows.duplicated(dims, keep=False)]
    differ = (repeated.groupby(dims).nunique() > 1).any(axis=1)
    if not differ.any():
        return
    times = rows["time"].drop_duplicates().sort_values()
    clashes = differ.index[differ].get_level_values("time").unique()
    is_logger = len(times) > LOGGER_READINGS_PER_DAY * times.dt.floor("D").nunique()
    clocks_went_back = is_logger and len(clashes) <= MAX_REPEATED_FRACTION * len(times)
    seconds_left_out = times.diff().median() == pd.Timedelta(minutes=1)
    if not (clocks_went_back or seconds_left_out):
        raise InputError(
            f"it has different values for {clashes[0]}. Keep one row of that time and place, or "
            "give each station's `lat` and `lon`"
        )
