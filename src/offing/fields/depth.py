"""The sea floor under a field, from any elevation or depth grid."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.fields.assemble import as_field, grid_coords, sea_cells
from offing.fields.axes import find_axis, with_axes
from offing.fields.files import PathLike, open_file
from offing.fields.regions import Region, select_cells

USUAL_NAMES = ("elevation", "altitude", "z", "depth", "deptho", "bathymetry", "topo", "rose", "h")


def open_depth(path: PathLike, field: xr.DataArray) -> xr.DataArray:
    """Metres of water at the centre of each of a field's cells, as `(lat, lon)`, NaN on its land.

    The file may count heights or depths, and longitudes either way.
    """
    field, path = as_field(field), Path(path).expanduser()
    if not path.exists():
        raise InputError(f"No such depth file: {path}")
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    sea = sea_cells(field)
    with open_file(path) as dataset:
        relief, rows, columns = _relief(with_axes(dataset))
        values, covered = _sample(relief, rows, columns, lat, lon)
        if outside := np.count_nonzero(sea & ~covered):
            raise InputError(
                f"it does not cover {outside:,} sea cells of {Region.around(lat, lon)}"
            )
    # A depth file leaves land empty.
    metres = np.nan_to_num(values * _downwards(relief, values, sea))
    depth = np.where(sea, np.maximum(metres, 0), np.nan).astype(np.float32)
    attrs = {"standard_name": "sea_floor_depth_below_sea_surface", "units": "m"}
    return xr.DataArray(depth, grid_coords(lat, lon), ("lat", "lon"), "depth", attrs)


def without_shallows(field: xr.DataArray, depth: xr.DataArray, least: float) -> xr.DataArray:
    """The field with NaN where the water is shallower than `least` metres."""
    deep = depth.to_numpy() >= least
    if not deep.any():
        raise InputError(
            f"No cell is {least:g} m deep: the deepest has {float(depth.max()):.0f} m."
        )
    return field.copy(data=np.where(deep, field.to_numpy(), np.nan))


def _relief(dataset: xr.Dataset) -> tuple[xr.DataArray, np.ndarray, np.ndarray]:
    """The file's one map, as (row, column), with its latitudes and longitudes."""
    maps = {}
    for name, item in dataset.squeeze().items():
        lat, lon = find_axis(item, "latitude"), find_axis(item, "longitude")
        if item.ndim == 2 and lat is not None and lon is not None and lat.ndim == lon.ndim == 1:
            maps[str(name).lower()] = item.transpose(*lat.dims, *lon.dims), lat.values, lon.values
    names = [name for name in maps if name in USUAL_NAMES] or list(maps)
    if len(names) != 1:
        raise InputError("it does not hold one map of depth or elevation by latitude and longitude")
    units = str(maps[names[0]][0].attrs.get("units", "m"))
    if units.lower().rstrip("s") not in ("m", "meter", "metre"):
        raise InputError(f"its {names[0]} is in {units}, not in metres")
    return maps[names[0]]


def _downwards(relief: xr.DataArray, values: np.ndarray, sea: np.ndarray) -> int:
    """The sign that makes the values depths: the one that puts the field's sea under water.

    A few coastal cells or a lake can lie above sea level, so there a label of height is believed.
    """
    at_sea, on_land = (pd.Series(values[where]).dropna().median() for where in (sea, ~sea))
    labels = f"{relief.name} {relief.attrs.get('standard_name')} {relief.attrs.get('positive')}"
    heights = re.search(r"elevation|altitude|height|topo|\b(z|rose|up)\b", labels, re.IGNORECASE)
    plausible = at_sea < 100 or on_land > at_sea
    return -1 if at_sea < 0 or (heights and "down" not in labels and plausible) else 1


def _sample(
    relief: xr.DataArray, rows: np.ndarray, columns: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bilinear values from the corners that have one, and which points the file covers.

    Only the box around the points is read.
    """
    margin = 1.01 * max(np.median(np.abs(np.diff(axis))) for axis in (rows, columns))
    box = Region(lon[0] - margin, lon[-1] + margin, lat[0] - margin, lat[-1] + margin)
    y, x = select_cells(rows.astype(float), columns.astype(float), box)
    cut = relief[y.positions, x.positions].to_numpy().astype(np.float32)

    def interpolate(grid: np.ndarray) -> np.ndarray:
        grid = np.array([np.interp(lon, x.degrees, row) for row in grid])
        return np.array([np.interp(lat, y.degrees, column) for column in grid.T]).T

    known = interpolate(np.isfinite(cut))
    by_lat, by_lon = (
        (points >= axis.degrees[0] - margin) & (points <= axis.degrees[-1] + margin)
        for points, axis in ((lat, y), (lon, x))
    )
    return interpolate(np.nan_to_num(cut)) / np.where(known > 0, known, np.nan), np.outer(
        by_lat, by_lon
    )
