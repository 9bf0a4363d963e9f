"""Named places, and the grid cells that stand for them."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from offing.errors import InputError
from offing.io.positions import PositionsLike, parse_positions
from offing.io.regions import describe_grid, edges
from offing.io.sphere import KM_PER_DEGREE, to_points
from offing.report.wording import place_name, rounded

# How far past the region's edge a site may lie, as one on its shore does. A judgement.
MAX_CELLS_OUTSIDE = 2

# A site on land is moved by at most this many cells, or this many km on a finer grid. A cell that
# is further off may be in another body of water. Both are judgements.
MAX_MOVE_CELLS, MAX_MOVE_KM = 1.5, 10

# A sensor may lie far up a bay or a fjord, since its readings correct the cell. A judgement.
MAX_SENSOR_KM = 150


class Site(NamedTuple):
    """A place as the user gave it, and the row and column of the sea cell that stands for it."""

    name: str
    lat: float
    lon: float
    row: int
    column: int
    moved_km: float = 0.0  # 0 if it lies in a sea cell
    note: str = ""  # a caution, if it was moved
    has_sensor: bool = False


def locate(
    sites: PositionsLike,
    lat: np.ndarray,
    lon: np.ndarray,
    sea: np.ndarray,
    sensors: Container[str] = (),
) -> list[Site]:
    """Find each site's grid cell, or the nearest sea cell if the site is on land.

    `lat` and `lon` are the centres of the grid's cells, and `sea` is its mask as (lat, lon).
    `sensors` names the sites that have one.
    """
    positions = parse_positions(sites).items()
    return [
        (_locate_sensor if name in sensors else _locate_site)(name, *position, lat, lon, sea)
        for name, position in positions
    ]


def site_cautions(sites: Sequence[Site], lat: np.ndarray, lon: np.ndarray) -> list[str]:
    """Say what the sites' numbers describe on the grid `lat`, `lon`, and which sites were moved."""
    if not (sites := [site for site in sites if not site.has_sensor]):
        return []
    size = f", about {rounded(_cell_km(lat), 2)} km across" if lat.size > 1 else ""
    whose = f"the forecast for {sites[0].name}" if len(sites) == 1 else "a site's forecast"
    scope = (
        f"With no sensor, {whose} and its chances describe its grid cell{size}. "
        "The water at the site itself can lie far outside that interval, above all near the shore."
    )
    if lat.size == lon.size == 1:  # the input may be the site's own logger
        scope = (
            f"A site's numbers describe the input's one series, at {place_name(lat[0], lon[0])}. "
            "Unless that was measured at the site, its water can lie far outside the interval."
        )
    return [scope, *(site.note for site in sites if site.note)]


def _locate_site(
    name: str, north: float, east: float, lat: np.ndarray, lon: np.ndarray, sea: np.ndarray
) -> Site:
    if not (lat.any() or lon.any()) and (north or east):
        raise InputError(
            f"The input gives no position, so the site {name!r} cannot be found in it. If it "
            f"was measured there, add --region={east:g},{east:g},{north:g},{north:g}."
        )
    row = _cell_index(lat, north)
    column = _cell_index(lon, east + 360 * round((lon.mean() - east) / 360))
    if row is None or column is None:
        raise InputError(
            f"The site {name!r}, at {place_name(north, east)}, is outside the data: "
            f"{describe_grid(lat, lon)}. Latitude comes first."
        )
    if 0 <= row < lat.size and 0 <= column < lon.size and sea[row, column]:
        return Site(name, north, east, row, column)

    row, column, moved = _nearest_sea(north, east, lat, lon, sea)
    if moved > (limit := max(MAX_MOVE_CELLS * _cell_km(lat), MAX_MOVE_KM)):
        raise InputError(
            f"The site {name!r} is on land or has no data. The nearest sea cell is "
            f"{moved:.0f} km away, over the limit of {limit:.0f} km, and may be other "
            f"water. Give the site's own --sensor, or put it at {lat[row]:g},{lon[column]:g}."
        )
    note = (
        f"{name} is on land or has no data, and was moved {moved:.0f} km to the nearest "
        f"sea cell, at {place_name(lat[row], lon[column])}."
    )
    if sea.size == 1:
        note = f"{name} is {moved:.0f} km from where the input was measured."
    return Site(name, north, east, row, column, moved, note)


def _locate_sensor(
    name: str, north: float, east: float, lat: np.ndarray, lon: np.ndarray, sea: np.ndarray
) -> Site:
    row, column, km = _nearest_sea(north, east, lat, lon, sea)
    if km > max(MAX_MOVE_CELLS * _cell_km(lat), MAX_SENSOR_KM):
        raise InputError(
            f"The site {name!r}, at {place_name(north, east)}, is {km:,.0f} km from the nearest "
            f"sea cell of the data: {describe_grid(lat, lon)}. Latitude comes first."
        )
    own = _cell_index(lat, north), _cell_index(lon, east + 360 * round((lon.mean() - east) / 360))
    return Site(name, north, east, row, column, 0 if own == (row, column) else km, has_sensor=True)


def _nearest_sea(
    north: float, east: float, lat: np.ndarray, lon: np.ndarray, sea: np.ndarray
) -> tuple[int, int, float]:
    """The row and column of the nearest sea cell, and its distance in km."""
    rows, columns = np.nonzero(sea)
    km = np.linalg.norm(to_points(lat[rows], lon[columns]) - to_points(north, east), axis=1)
    return int(rows[km.argmin()]), int(columns[km.argmin()]), float(km.min())


def _cell_index(centres: np.ndarray, angle: float) -> int | None:
    """The index of the cell that holds `angle`: out of range just off the grid, None far off it."""
    bounds = edges(centres)
    margins = MAX_CELLS_OUTSIDE * np.diff(bounds)[[0, -1]]
    if not bounds[0] - margins[0] <= angle <= bounds[-1] + margins[1]:
        return None
    if angle == bounds[-1]:
        return centres.size - 1
    return int(np.searchsorted(bounds, angle, side="right")) - 1


def _cell_km(lat: np.ndarray) -> float:
    """The length of a cell from south to north."""
    return float(np.diff(edges(lat)).mean() * KM_PER_DEGREE)
