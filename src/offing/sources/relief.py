"""The sea floor under a region: ETOPO1, which every ERDDAP server holds."""

from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.field import grid_coords, same_grid
from offing.io.files.formats import open_file
from offing.io.regions import Region
from offing.progress import step
from offing.sources.erddap import Box, address
from offing.sources.web import Passing, TooMuch, Web

TITLE, CREDIT = "ETOPO1 relief", "ETOPO1: NOAA NGDC; Amante and Eakins 2009."

MARGIN = 0.5  # degrees, so that cells on the region's bounds can be interpolated
MOST_ACROSS = 1500  # points
LEAST_ROWS = 20  # of a request; a server that cannot send so few is down
STRIDES = (1, 2, 3, 4, 5, 6, 10, 12, 15)  # minutes; each divides a degree


def fetch_relief(web: Web, scratch: Path, region: Region, erddap: str) -> xr.Dataset:
    width = region.east - region.west + 360 * (region.east < region.west)
    span = max(width, region.north - region.south) + 2 * MARGIN
    stride = next((own for own in STRIDES if 60 * span / own <= MOST_ACROSS), STRIDES[-1])

    def minutes(low: float, high: float) -> np.ndarray:
        return stride * np.arange(np.floor(60 * low / stride), np.ceil(60 * high / stride) + 1)

    lat = minutes(max(region.south - MARGIN, -90), min(region.north + MARGIN, 90)) / 60
    lon = minutes(region.west - MARGIN, region.west + width + MARGIN)[: 21600 // stride] / 60

    def heights(side: Box) -> np.ndarray:
        web.download(address(erddap, "etopo180", "nc", f"altitude{side.brackets(stride)}"), scratch)
        try:
            with open_file(scratch) as reply:
                relief = reply["altitude"].rename(latitude="lat", longitude="lon").load()
        except (InputError, KeyError, ValueError):
            raise Passing("A reply was cut off, or was not a map of altitude.") from None
        if not same_grid(relief, xr.Dataset(coords=side._asdict())):
            raise Passing("A reply was not on the grid that was asked for.")
        return relief.to_numpy().astype(np.float32)

    def in_parts(side: Box) -> np.ndarray:
        splittable = side.lat.size >= 2 * LEAST_ROWS
        try:
            return web.persist(partial(heights, side), splittable=splittable)
        except TooMuch:
            if not splittable:
                raise
        return np.vstack([in_parts(Box(half, side.lon)) for half in np.array_split(side.lat, 2)])

    step("Fetching the depth")
    altitude = np.hstack([in_parts(side) for side in Box(lat, lon).sides()])
    variable = (("lat", "lon"), altitude, {"units": "m", "positive": "up", "credit": CREDIT})
    return xr.Dataset({"altitude": variable}, grid_coords(lat, lon), {"title": TITLE})
