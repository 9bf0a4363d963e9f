"""Read the depth of the sea under a field, from any grid of elevation or depth."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.fixed_maps import read_fixed_map
from offing.io.field import as_field, sea_cells, with_values
from offing.io.files.finding import PathLike
from offing.io.grids.file_slice import joined_credit
from offing.progress import notice

DEPTH_NAMES = ("elevation", "altitude", "z", "depth", "deptho", "bathymetry", "topo", "rose", "h")
HEIGHT_LABELS = r"(?i)elevation|altitude|height|topo|\b(z|rose|up)\b"
MAX_SHORE_HEIGHT = 100  # metres above sea level at which coastal cells may lie; a judgement


def open_depth(path: PathLike, field: xr.DataArray) -> xr.DataArray:
    """Read the depth of the water at each of a field's cells.

    Parameters
    ----------
    path : path
        A NetCDF grid of depth or elevation in metres, such as ETOPO or GEBCO. Either sign and
        either convention for longitudes will do. It must cover every sea cell.
    field : xarray.DataArray
        Daily maps, which give the grid and show which cells are sea.

    Returns
    -------
    xarray.DataArray
        Metres of water at each cell's centre, as `(lat, lon)`. The field's land is NaN. A sea cell
        for which the file has no value is 0 m deep, with a notice.

    Examples
    --------
    >>> import offing
    >>> import xarray as xr
    >>> field = offing.simulate_sea(days=30, shape=(6, 8)).sst
    >>> grid = {"lat": field.lat, "lon": field.lon}
    >>> xr.DataArray(-250.0, grid, ["lat", "lon"], name="elevation").to_netcdf("floor.nc")
    >>> float(offing.open_depth("floor.nc", field).max())
    250.0
    """
    # A user's array may store land as zero, which only cleaning reveals.
    return read_depth(path, as_field(field))


def read_depth(path: PathLike, field: xr.DataArray) -> xr.DataArray:
    """Do what `open_depth` does, for a field that has already been validated and cleaned."""
    relief, sea = read_fixed_map(path, field, "depth", DEPTH_NAMES), sea_cells(field)
    if missing := int((sea & np.isnan(relief.to_numpy())).sum()):  # A depth file leaves land empty.
        notice(f"{missing:,} sea cells have no value in {path}, and are taken to be 0 m deep.")
    metres = -relief.to_numpy() if _is_elevation(relief, sea) else relief.to_numpy()
    depth = np.where(sea, np.maximum(np.nan_to_num(metres), 0), np.nan).astype(np.float32)
    attrs = {"standard_name": "sea_floor_depth_below_sea_surface", "units": "m"}
    attrs |= joined_credit({}, relief.attrs)
    return xr.DataArray(depth, relief.coords, ("lat", "lon"), "depth", attrs)


def without_shallows(field: xr.DataArray, depth: xr.DataArray, min_depth: float) -> xr.DataArray:
    """Return the field with NaN where the water is shallower than `min_depth` metres."""
    if not (deep := depth.to_numpy() >= min_depth).any():
        raise InputError(f"No cell is {min_depth:g} m deep: the deepest is {depth.max():.0f} m.")
    kept = with_values(field, lambda days: np.where(deep, field.variable[days].to_numpy(), np.nan))
    return kept.assign_attrs(joined_credit(field.attrs, depth.attrs))


def _is_elevation(relief: xr.DataArray, sea: np.ndarray) -> bool:
    """Tell whether a map is positive upwards, which it is if the field's sea is negative in it.

    A few coastal cells or a lake can lie above sea level, so there a label of height is believed.
    """
    at_sea, on_land = (pd.Series(relief.values[cells]).dropna().median() for cells in (sea, ~sea))
    labels = f"{relief.name} {relief.attrs.get('standard_name')} {relief.attrs.get('positive')}"
    labelled_as_height = re.search(HEIGHT_LABELS, labels) and "down" not in labels
    plausible = at_sea < MAX_SHORE_HEIGHT or on_land > at_sea
    return bool(at_sea < 0 or (labelled_as_height and plausible))
