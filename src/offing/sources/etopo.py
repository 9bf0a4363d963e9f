"""The depth of the sea floor under a region: ETOPO1, which is built into every ERDDAP server."""

from functools import partial

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.field import grid_coords
from offing.io.files.formats import open_file
from offing.io.regions import Region
from offing.progress import step
from offing.sources.base import Fetched, Request, StoredFile, width_in_degrees
from offing.sources.erddap import COASTWATCH_WEST, GridBox, griddap_url
from offing.sources.web import RequestTooLarge, TransientError, Web

TITLE, CREDIT = "ETOPO1 relief", "ETOPO1: NOAA NGDC; Amante and Eakins 2009."

STRIDES = (1, 2, 3, 4, 5, 6, 10, 12, 15)  # arc minutes; each divides a degree

# These three are chosen by judgement.
MARGIN = 0.5  # degrees around the region, so that the cells on its bounds can be interpolated
MAX_POINTS_ACROSS = 1500  # a wider region is read with a longer stride
MIN_ROWS = 20  # of a request; a server that cannot send so few is taken to be down


class Etopo:
    """Writes `depth.nc`. The sea floor does not change, so it is downloaded only once."""

    def update(self, request: Request) -> Fetched:
        file = StoredFile(request, "depth.nc", "map of depth")
        if file.dataset is not None:
            return Fetched(str(file.path), CREDIT, request.web.requests)
        step("Fetching the depth")
        box, stride = _points(file.region)
        download = partial(_download, request.web, request.server or COASTWATCH_WEST, stride)
        altitude = np.hstack([download(part) for part in box.split_at_dateline()])
        attrs = {"units": "m", "positive": "up", "credit": CREDIT}
        variables = {"altitude": (("lat", "lon"), altitude, attrs)}
        file.write(xr.Dataset(variables, grid_coords(box.lat, box.lon), {"title": TITLE}))
        return Fetched(str(file.path), CREDIT, request.web.requests, added=1)


def _points(region: Region) -> tuple[GridBox, int]:
    """The points to request, and the arc minutes between them."""
    width = width_in_degrees(region)
    minutes = 60 * (max(width, region.north - region.south) + 2 * MARGIN)
    stride = next((n for n in STRIDES if minutes / n <= MAX_POINTS_ACROSS), STRIDES[-1])

    def axis(low: float, high: float) -> np.ndarray:
        first, last = np.floor(60 * low / stride), np.ceil(60 * high / stride)
        return np.asarray(stride * np.arange(first, last + 1) / 60)

    lat = axis(max(region.south - MARGIN, -90), min(region.north + MARGIN, 90))
    lon = axis(region.west - MARGIN, region.west + width + MARGIN)
    return GridBox(lat, lon[: 360 * 60 // stride]), stride  # at most once round the globe


def _download(web: Web, server: str, stride: int, box: GridBox) -> np.ndarray:
    """The altitude in a box. A request that is too large is split into a south and a north half."""

    def read() -> np.ndarray:
        reply = web.download(griddap_url(server, "etopo180", ".nc", f"altitude{box.query(stride)}"))
        try:
            with open_file(reply.path) as dataset:
                altitude = dataset["altitude"].rename(latitude="lat", longitude="lon").load()
        except InputError, KeyError, ValueError:
            raise TransientError("A reply was cut off, or was not a map of altitude.") from None
        box.check_grid(altitude)
        return altitude.to_numpy().astype(np.float32)

    splittable = box.lat.size >= 2 * MIN_ROWS
    try:
        return web.retry(read, splittable=splittable)
    except RequestTooLarge:
        if not splittable:
            raise
    halves = [GridBox(lat, box.lon) for lat in np.array_split(box.lat, 2)]
    return np.vstack([_download(web, server, stride, half) for half in halves])
