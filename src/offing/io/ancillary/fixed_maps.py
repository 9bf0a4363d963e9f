"""A map that does not change with time, such as the depth, brought to a field's cells."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.field import grid_coords, sea_cells
from offing.io.files.finding import PathLike
from offing.io.files.formats import open_file
from offing.io.grids.axes import find_axis, with_axes
from offing.io.regions import Region, select_cells


def read_fixed_map(
    path: PathLike, field: xr.DataArray, what: str, usual_names: Sequence[str]
) -> xr.DataArray:
    """A file's one map in metres, with its name and attributes, at the field's cell centres."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"No such {what} file: {path}")
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    with open_file(path) as dataset:
        relief, rows, columns = _only_map(with_axes(dataset), what, usual_names)
        values, covered = _sample(relief, rows, columns, lat, lon)
        if outside := np.count_nonzero(sea_cells(field) & ~covered):
            raise InputError(
                f"it does not cover {outside:,} sea cells of {Region.around(lat, lon)}"
            )
    values = values.astype(np.float32)
    return xr.DataArray(values, grid_coords(lat, lon), ("lat", "lon"), relief.name, relief.attrs)


def _only_map(
    dataset: xr.Dataset, what: str, usual_names: Sequence[str]
) -> tuple[xr.DataArray, np.ndarray, np.ndarray]:
    """The file's one map, as (row, column), with its latitudes and longitudes."""
    maps = {}
    for name, item in dataset.squeeze().items():
        lat, lon = find_axis(item, "latitude"), find_axis(item, "longitude")
        if item.ndim == 2 and lat is not None and lon is not None and lat.ndim == lon.ndim == 1:
            maps[str(name).lower()] = item.transpose(*lat.dims, *lon.dims), lat.values, lon.values
    names = [name for name in maps if name in usual_names] or list(maps)
    if len(names) != 1:
        raise InputError(f"it does not hold one map of {what} by latitude and longitude")
    units = str(maps[names[0]][0].attrs.get("units", "m"))
    if units.lower().rstrip("s") not in ("m", "meter", "metre"):
        raise InputError(f"its {names[0]} is in {units}, not in metres")
    return maps[names[0]]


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
