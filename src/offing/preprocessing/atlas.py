"""The world's seasonal cycle of sea surface temperature, as `scripts/make_atlas.py` derives it."""

from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from offing.preprocessing.grid import Grid

ATLAS_FILE = Path(__file__).with_name("atlas.nc")


def has_atlas(grid: Grid, variable: str) -> bool:
    """It is for temperature, and not for a table with no position, which is placed at 0°N 0°E."""
    return variable == "sst" and bool(grid.lat.any() or grid.lon.any())


def northern_cycle() -> NDArray[np.float64]:
    """The mean first harmonic of the seas at 35–45°N, as coefficients of `harmonics`."""
    cycle = _atlas().sel(lat=slice(35, 45)).mean(["lat", "lon"]).to_numpy().astype(float)
    return np.asarray(cycle * (np.arange(cycle.size) % (cycle.size // 2) == 0))


def atlas_cycles(grid: Grid, variable: str) -> NDArray[np.float64] | None:
    """Interpolate the atlas to a grid's sea cells.

    Parameters
    ----------
    grid
        The cells. One that lies inland takes the cycle of the nearest sea.
    variable
        The name of the field.

    Returns
    -------
    Coefficients of `harmonics`, as (cell, harmonic). None unless the field `has_atlas`.
    """
    if not has_atlas(grid, variable):
        return None
    atlas = _atlas()
    lat, lon = atlas["lat"].to_numpy(), atlas["lon"].to_numpy()
    rows = np.interp(grid.lat[grid.positions[0]], lat, np.arange(lat.size))
    columns = (grid.lon[grid.positions[1]] - lon[0]) % 360 / (lon[1] - lon[0])
    maps = atlas.transpose("harmonic", "lat", "lon").to_numpy()
    cycles = [map_coordinates(each, [rows, columns], order=1, mode="grid-wrap") for each in maps]
    return np.stack(cycles, axis=1, dtype=float)


@cache
def _atlas() -> xr.DataArray:
    return xr.load_dataset(ATLAS_FILE, engine="netcdf4")["cycle"]
