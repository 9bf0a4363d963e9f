"""Find time, latitude, longitude and depth among a variable's coordinates."""

import numpy as np
import xarray as xr
from cf_xarray.criteria import coordinate_criteria

from offing.errors import InputError, NotThere

# For axes that carry no CF attributes.
USUAL_NAMES = {
    "time": {"time", "valid_time", "ocean_time", "time_counter", "date", "day", "t"},
    "latitude": {"lat", "latitude", "lats", "nav_lat", "lat_rho"},
    "longitude": {"lon", "longitude", "lons", "long", "nav_lon", "lon_rho"},
    "vertical": {
        "depth",
        "deptht",
        "olevel",
        "st_ocean",
        "z_l",
        "lev",
        "level",
        "zlev",
        "z",
        "altitude",
    },
}


def find_axis(variable: xr.DataArray, role: str) -> xr.DataArray | None:
    """The coordinate in that role: by CF attributes, or else by its name or its dates."""

    def evidence(coord: xr.DataArray) -> int:
        marks = coordinate_criteria[role].items()
        by_cf = any(str(coord.attrs.get(key)) in values for key, values in marks)
        dated = role == "time" and (
            coord.dtype.kind == "M" or " since " in str(coord.attrs.get("units"))
        )
        named = str(coord.name).lower() in USUAL_NAMES[role]
        return 2 * by_cf + 2 * dated + named

    found = [coord for coord in variable.coords.values() if evidence(coord)]
    return max(found, key=lambda coord: (coord.ndim > 0, evidence(coord)), default=None)


def with_axes(dataset: xr.Dataset) -> xr.Dataset:
    """Take plain variables that are named like axes as coordinates, and ROMS's land mask."""
    usual = set().union(*USUAL_NAMES.values())
    planar = {*USUAL_NAMES["latitude"], *USUAL_NAMES["longitude"], "mask_rho"}
    names = {name: str(name).lower() for name in dataset.data_vars}
    return dataset.set_coords(
        [k for k, name in names.items() if name in (usual if dataset[k].ndim < 2 else planar)]
    )


def top_depth(variable: xr.DataArray) -> float:
    vertical = find_axis(variable, "vertical")
    numeric = vertical is not None and vertical.dtype.kind in "iuf"
    return float(np.abs(vertical).min()) if vertical is not None and numeric else 0.0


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


def grid_axes(variable: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """Time, latitude and longitude. The last two share dimensions if the grid is not regular."""
    time, lat, lon = (_required_axis(variable, role) for role in ("time", "latitude", "longitude"))
    curvilinear = (lat.ndim == 2 or is_reduced(variable)) and set(lat.dims) == set(lon.dims)
    if lat.ndim == 1 and lat.dims == lon.dims and lat.dims != time.dims and not curvilinear:
        raise InputError(
            "it is not a grid, but a list of points or an unstructured mesh. Keep one point, or "
            "interpolate it to regular latitudes and longitudes, as `cdo remapnn` does"
        )
    dims = [*time.dims, *lat.dims, *(() if curvilinear else lon.dims)]
    if (
        len(set(dims)) < len(dims)
        or time.ndim > 1
        or (max(lat.ndim, lon.ndim) > 1 and not curvilinear)
    ):
        raise InputError("it is not a grid: time, latitude and longitude are not separate axes")
    if variable.dtype.kind not in "iuf":
        raise InputError("its values are not numbers")
    return time, lat, lon


def _required_axis(variable: xr.DataArray, role: str) -> xr.DataArray:
    axis = find_axis(variable, role)
    if axis is None:
        raise InputError(
            f"it is not a grid of daily maps: it has no {role} coordinate "
            f"(one named {role!r}, or marked as such by CF attributes)"
        )
    if not axis.size:
        raise (NotThere if role == "time" else InputError)(f"its {role} axis is empty")
    return axis


def surface_level(variable: xr.DataArray, dim: str) -> int:
    """The position to keep on a further dimension: its only one, or the level at the surface."""
    if variable.sizes[dim] == 1:
        return 0
    vertical = find_axis(variable, "vertical")
    if dim == "s_rho":  # ROMS counts upwards, and often stores no coordinate
        return -1
    if vertical is None or vertical.dims != (dim,):
        raise InputError(
            f"it has a further dimension, {dim!r}, of size {variable.sizes[dim]}; "
            "keep one of its positions"
        )
    levels = vertical.to_numpy()
    upwards = vertical.attrs.get("positive") == "up" and levels.min() >= 0
    return int(levels.argmax() if upwards else np.abs(levels).argmin())
