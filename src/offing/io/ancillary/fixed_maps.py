"""Read a map that does not change with time, such as the depth, onto a field's cells."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.field import grid_coords, sea_cells
from offing.io.files.finding import PathLike
from offing.io.files.formats import open_file
from offing.io.grids.axes import find_axis, with_axes
from offing.io.regions import Region, Selection, select_cells

# A file covers the points up to one grid step beyond its edge. The extra 1% allows for rounding.
MARGIN_STEPS = 1.01


def read_fixed_map(
    path: PathLike, field: xr.DataArray, description: str, preferred_names: Sequence[str]
) -> xr.DataArray:
    """Interpolate a file's map in metres to the field's cell centres, with its name and attributes.

    Parameters
    ----------
    path
        A file with the map on a regular grid that covers all of the field's sea.
    field
        A field, as `open_field` or `as_field` returns it.
    description
        What messages call the map, such as "depth".
    preferred_names
        The variable names, in lower case, that choose the map in a file with several.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"No such {description} file: {path}")
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    with open_file(path) as dataset:
        source, source_lat, source_lon = _choose_map(dataset, description, preferred_names)
        steps = (np.median(np.abs(np.diff(axis))) for axis in (source_lat, source_lon))
        margin = MARGIN_STEPS * max(steps)
        box = Region(lon[0] - margin, lon[-1] + margin, lat[0] - margin, lat[-1] + margin)
        rows, columns = select_cells(source_lat.astype(float), source_lon.astype(float), box)
        covered = np.outer(_covered(lat, rows, margin), _covered(lon, columns, margin))
        if count := np.count_nonzero(sea_cells(field) & ~covered):
            raise InputError(f"it does not cover {count:,} sea cells of {Region.around(lat, lon)}")
        values = source[rows.positions, columns.positions].to_numpy().astype(np.float32)

    def bilinear(grid: np.ndarray) -> np.ndarray:
        grid = np.array([np.interp(lon, columns.degrees, row) for row in grid])
        return np.array([np.interp(lat, rows.degrees, column) for column in grid.T]).T

    # Only the corners that have a value count, so that missing land does not spread into the sea.
    weight = bilinear(np.isfinite(values))
    metres = (bilinear(np.nan_to_num(values)) / np.where(weight > 0, weight, np.nan)).astype("f4")
    return xr.DataArray(metres, grid_coords(lat, lon), ("lat", "lon"), source.name, source.attrs)


def _choose_map(
    dataset: xr.Dataset, description: str, preferred_names: Sequence[str]
) -> tuple[xr.DataArray, np.ndarray, np.ndarray]:
    """Return the file's one map, unread and as (row, column), with its latitudes and longitudes."""
    maps = {}
    for name, item in with_axes(dataset).squeeze().items():
        lat, lon = find_axis(item, "latitude"), find_axis(item, "longitude")
        if item.ndim == 2 and lat is not None and lon is not None and lat.ndim == lon.ndim == 1:
            maps[str(name).lower()] = item.transpose(*lat.dims, *lon.dims), lat.values, lon.values
    names = [name for name in maps if name in preferred_names] or list(maps)
    if len(names) != 1:
        raise InputError(f"it does not hold one map of {description} by latitude and longitude")
    source, source_lat, source_lon = maps[names[0]]
    units = str(source.attrs.get("units", "m"))
    if units.lower().rstrip("s") not in ("m", "meter", "metre"):
        raise InputError(f"its {names[0]} is in {units}, not in metres")
    return source, source_lat, source_lon


def _covered(points: np.ndarray, axis: Selection, margin: float) -> np.ndarray:
    return np.asarray((points >= axis.degrees[0] - margin) & (points <= axis.degrees[-1] + margin))
