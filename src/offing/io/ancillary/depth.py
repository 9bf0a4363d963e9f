"""The sea floor under a field, from any elevation or depth grid."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.fixed_maps import read_fixed_map
from offing.io.field import as_field, sea_cells, with_values
from offing.io.files.finding import PathLike
from offing.io.grids.file_slice import credited
from offing.progress import notice

USUAL_NAMES = ("elevation", "altitude", "z", "depth", "deptho", "bathymetry", "topo", "rose", "h")


def open_depth(path: PathLike, field: xr.DataArray) -> xr.DataArray:
    """Metres of water at the centre of each of a field's cells, as `(lat, lon)`, NaN on its land.

    The file may count heights or depths, and longitudes either way.
    """
    field = as_field(field)
    relief, sea = read_fixed_map(path, field, "depth", USUAL_NAMES), sea_cells(field)
    if unknown := int((sea & np.isnan(relief.to_numpy())).sum()):  # a depth file leaves land empty
        notice(f"{unknown:,} sea cells have no value in {path}, and are taken to be 0 m deep.")
    metres = np.nan_to_num(relief.to_numpy() * _downwards(relief, sea))
    depth = np.where(sea, np.maximum(metres, 0), np.nan).astype(np.float32)
    attrs = {"standard_name": "sea_floor_depth_below_sea_surface", "units": "m"} | credited(
        {}, relief.attrs
    )
    return xr.DataArray(depth, relief.coords, ("lat", "lon"), "depth", attrs)


def without_shallows(field: xr.DataArray, depth: xr.DataArray, least: float) -> xr.DataArray:
    """The field with NaN where the water is shallower than `least` metres."""
    deep = depth.to_numpy() >= least
    if not deep.any():
        raise InputError(
            f"No cell is {least:g} m deep: the deepest has {float(depth.max()):.0f} m."
        )
    kept = with_values(field, lambda days: np.where(deep, field.variable[days].to_numpy(), np.nan))
    return kept.assign_attrs(credited(field.attrs, depth.attrs))


def _downwards(relief: xr.DataArray, sea: np.ndarray) -> int:
    """The sign that makes the values depths: the one that puts the field's sea under water.

    A few coastal cells or a lake can lie above sea level, so there a label of height is believed.
    """
    at_sea, on_land = (pd.Series(relief.values[where]).dropna().median() for where in (sea, ~sea))
    labels = f"{relief.name} {relief.attrs.get('standard_name')} {relief.attrs.get('positive')}"
    heights = re.search(r"elevation|altitude|height|topo|\b(z|rose|up)\b", labels, re.IGNORECASE)
    plausible = at_sea < 100 or on_land > at_sea
    return -1 if at_sea < 0 or (heights and "down" not in labels and plausible) else 1
