"""Choose the points at sea for which a region's weather is downloaded."""

from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.field import sea_cells
from offing.io.reader import open_field
from offing.io.regions import Region, select_cells
from offing.io.sphere import Array
from offing.io.weather.blocks import blocks_of
from offing.sources.base import width_in_degrees
from offing.sources.store import MONTH_FILES

SEA_MASK_FILE = Path(__file__).with_name("sea_mask.nc")  # from `scripts/make_sea_mask.py`


def weather_points(folder: Path, region: Region) -> tuple[Array, Array]:
    """The latitude and longitude of one point in each of the region's blocks that has any sea."""
    lat, lon, sea = _sea_mask(folder, region)
    blocks = blocks_of(lat, lon, sea)
    at_sea = np.unique(blocks.of_cell[sea])
    return blocks.lat[at_sea], blocks.lon[at_sea]


def on_land(lat: Array, lon: Array) -> NDArray[np.bool_]:
    """Which points lie on land in the world's coarse mask."""
    places = {"lat": xr.DataArray(lat), "lon": xr.DataArray((lon + 180) % 360 - 180)}
    return np.asarray(xr.load_dataarray(SEA_MASK_FILE).sel(places, method="nearest") == 0)


def _sea_mask(folder: Path, region: Region) -> tuple[Array, Array, NDArray[np.bool_]]:
    """That of the folder's maps, or else the world's. A lake or a tiny box is one cell."""
    if months := sorted(folder.glob(MONTH_FILES)):
        maps = open_field(months[-1], clean=False)
        return maps["lat"].to_numpy(), maps["lon"].to_numpy(), sea_cells(maps)
    world = xr.load_dataarray(SEA_MASK_FILE)
    try:
        rows, columns = select_cells(world["lat"].to_numpy(), world["lon"].to_numpy(), region)
        if (sea := world.to_numpy()[np.ix_(rows.positions, columns.positions)] == 1).any():
            return rows.degrees, columns.degrees, sea
    except InputError:
        pass
    middle = (region.south + region.north) / 2, region.west + width_in_degrees(region) / 2
    return np.array(middle[:1]), np.array(middle[1:]), np.ones((1, 1), bool)
