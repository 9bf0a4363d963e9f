"""The sea floor under a field, from any elevation or depth grid."""

from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.fields.assemble import as_field, grid_coords
from offing.fields.axes import find_axis, with_axes
from offing.fields.files import PathLike, open_file
from offing.fields.regions import Region, select_cells

USUAL_NAMES = ("elevation", "altitude", "z", "depth", "deptho", "bathymetry", "topo", "rose", "h")


def open_depth(path: PathLike, field: xr.DataArray) -> xr.DataArray:
    """Metres of water at the centre of each of a field's cells, as `(lat, lon)`, NaN on its land.

    The file may count heights or depths: the sign is the one that puts the field's sea under water.
    """
    field, path = as_field(field), Path(path).expanduser()
    if not path.exists():
        raise InputError(f"No such depth file: {path}")
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    sea = np.isfinite(field.to_numpy()).any(axis=0)
    with open_file(path) as dataset:
        values = np.where(sea, _sample(*_relief(with_axes(dataset)), lat, lon), np.nan)
        if np.isfinite(values).sum() < sea.sum() / 2:
            raise InputError(f"it does not cover the region {Region.around(lat, lon)}")
    depth = np.maximum(values * (-1 if np.nanmedian(values) < 0 else 1), 0).astype(np.float32)
    attrs = {"standard_name": "sea_floor_depth_below_sea_surface", "units": "m"}
    return xr.DataArray(depth, grid_coords(lat, lon), ("lat", "lon"), "depth", attrs)


def without_shallows(field: xr.DataArray, depth: xr.DataArray, least: float) -> xr.DataArray:
    """The field with NaN where the water is shallower than `least` metres, or of unknown depth."""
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


def _sample(
    relief: xr.DataArray, rows: np.ndarray, columns: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> np.ndarray:
    """Interpolate bilinearly, reading only the box around the points."""
    margin = 1.01 * max(np.median(np.abs(np.diff(axis))) for axis in (rows, columns))
    box = Region(lon[0] - margin, lon[-1] + margin, lat[0] - margin, lat[-1] + margin)
    y, x = select_cells(rows.astype(float), columns.astype(float), box)
    cut = relief[y.positions, x.positions].to_numpy().astype(np.float32)
    cut = np.array([_along(lon, x.degrees, row, margin) for row in cut])
    return np.array([_along(lat, y.degrees, column, margin) for column in cut.T]).T


def _along(points: np.ndarray, axis: np.ndarray, values: np.ndarray, margin: float) -> np.ndarray:
    inside = (points >= axis[0] - margin) & (points <= axis[-1] + margin)
    return np.where(inside, np.interp(points, axis, values), np.nan)
