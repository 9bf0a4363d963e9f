"""Find time, latitude, longitude and depth among a variable's coordinates."""

import re
from collections.abc import Hashable

import numpy as np
import xarray as xr
from cf_xarray.criteria import coordinate_criteria

from offing.errors import InputError, NoSuchData

# Patterns for the names of axes, which serve where there are no CF attributes.
AXIS_NAMES = {
    "time": re.compile("(valid_|ocean_)?time|time_counter|date|day|t"),
    "latitude": re.compile("lats?|latitude|nav_lat|lat_rho"),
    "longitude": re.compile("lons?|long|longitude|nav_lon|lon_rho"),
    "vertical": re.compile("deptht?|o?level|z?lev|z|z_l|st_ocean|altitude"),
}

ROMS_MASK = "mask_rho"  # 1 at sea and 0 on land


def find_axis(variable: xr.DataArray, role: str) -> xr.DataArray | None:
    """The coordinate in a role of `AXIS_NAMES`. CF attributes and dates outweigh a name."""

    def evidence(coord: xr.DataArray) -> int:
        criteria = coordinate_criteria[role].items()
        by_cf = any(str(coord.attrs.get(key)) in values for key, values in criteria)
        has_dates = coord.dtype.kind == "M" or " since " in str(coord.attrs.get("units"))
        return 2 * by_cf + 2 * (role == "time" and has_dates) + _is_named(coord.name, role)

    found = [coord for coord in variable.coords.values() if evidence(coord)]
    return max(found, key=lambda coord: (coord.ndim > 0, evidence(coord)), default=None)


def with_axes(dataset: xr.Dataset) -> xr.Dataset:
    """Make coordinates of the data variables that are named like axes, and of ROMS's land mask."""

    def is_axis(name: Hashable) -> bool:
        if dataset[name].ndim < 2:
            return _is_named(name, *AXIS_NAMES)
        return _is_named(name, "latitude", "longitude") or str(name).lower() == ROMS_MASK

    return dataset.set_coords(list(filter(is_axis, dataset.data_vars)))


def grid_axes(variable: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """Time, latitude and longitude. The last two share dimensions if the grid is not regular."""
    time, lat, lon = (_required_axis(variable, role) for role in ("time", "latitude", "longitude"))
    irregular = (lat.ndim == 2 or is_reduced(variable)) and set(lat.dims) == set(lon.dims)
    if lat.ndim == 1 and lat.dims == lon.dims and lat.dims != time.dims and not irregular:
        raise InputError(
            "it is not a grid, but a list of points or an unstructured mesh. Keep one point, or "
            "interpolate it to regular latitudes and longitudes, as `cdo remapnn` does"
        )
    dims = [*time.dims, *lat.dims, *(() if irregular else lon.dims)]
    one_dimensional = [time] if irregular else [time, lat, lon]
    if len(set(dims)) < len(dims) or any(axis.ndim > 1 for axis in one_dimensional):
        raise InputError("it is not a grid: time, latitude and longitude are not separate axes")
    if variable.dtype.kind not in "iuf":
        raise InputError("its values are not numbers")
    return time, lat, lon


def is_gridded(variable: xr.DataArray) -> bool:
    """Whether a variable holds numbers on a grid of times and places."""
    try:
        grid_axes(variable)
    except InputError:
        return False
    return True


def is_reduced(variable: xr.DataArray) -> bool:
    """Whether it is on one of GRIB's reduced grids, whose rows have fewer points near the poles."""
    return variable.attrs.get("GRIB_gridType") in ("reduced_gg", "reduced_ll")


def top_depth(variable: xr.DataArray) -> float:
    """The depth of the level nearest the surface, or zero if none is given."""
    vertical = find_axis(variable, "vertical")
    if vertical is None or vertical.dtype.kind not in "iuf":
        return 0.0
    return float(np.abs(vertical).min())


def surface_level(variable: xr.DataArray, dim: str) -> int:
    """The index to read on an extra dimension: its only one, or that of the surface."""
    if variable.sizes[dim] == 1:
        return 0
    if dim == "s_rho":  # ROMS counts upwards, and often stores no coordinate
        return -1
    vertical = find_axis(variable, "vertical")
    if vertical is None or vertical.dims != (dim,):
        raise InputError(
            f"it has a further dimension, {dim!r}, of size {variable.sizes[dim]}; "
            "keep one of its positions"
        )
    levels = vertical.to_numpy()
    upwards = vertical.attrs.get("positive") == "up" and levels.min() >= 0
    return int(levels.argmax() if upwards else np.abs(levels).argmin())


def _is_named(name: Hashable, *roles: str) -> bool:
    return any(AXIS_NAMES[role].fullmatch(str(name).lower()) for role in roles)


def _required_axis(variable: xr.DataArray, role: str) -> xr.DataArray:
    axis = find_axis(variable, role)
    if axis is None:
        raise InputError(
            f"it is not a grid of daily maps: it has no {role} coordinate "
            f"(one named {role!r}, or marked as such by CF attributes)"
        )
    if not axis.size:
        raise (NoSuchData if role == "time" else InputError)(f"its {role} axis is empty")
    return axis
