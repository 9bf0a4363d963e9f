"""Regions of the globe, and the selection of a grid's cells in one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.region_names import REGION_TITLES

# Positions within this many degrees are the same. Rounding to float32 moves one by up to 2e-5.
TOLERANCE = 1e-4

SAME_REGION = 0.6  # the share of each of two boxes that lies in the other. A judgement

LONE_CELL_DEGREES = 0.25  # the size of the cells of a grid with one row or column: OISST's


class Region(NamedTuple):
    """A box in degrees, bounds included. It crosses the dateline if west is greater than east."""

    west: float
    east: float
    south: float
    north: float

    def __str__(self) -> str:
        return ",".join(f"{bound:.7g}" for bound in self)

    @classmethod
    def around(cls, lat: NDArray[np.float64], lon: NDArray[np.float64]) -> Region:
        """The box through the outermost cell centres of ascending axes."""
        return cls(float(lon[0]), float(lon[-1]), float(lat[0]), float(lat[-1]))


RegionLike = str | Path | Sequence[float]

# The first three hold exactly the quarter-degree cells of the papers' boxes.
NAMED_REGIONS = {
    "bohai": Region(119.25, 122, 37, 41),
    "south-china-sea": Region(106.25, 130.5, 6.25, 30.75),
    "luzon": Region(115, 125, 15, 25),
    "california-current": Region(-130, -117, 30, 49.25),
    "east-china-sea": Region(120, 130, 24, 34),
    "gulf-of-maine": Region(-71, -66, 41, 44.5),
    "tasman-sea": Region(147, 175, -46, -30),
}


def parse_region(region: RegionLike) -> Region:
    """Read a name, `"west,east,south,north"`, those four numbers, or a GeoJSON file's box."""
    if is_polygon_file(region):
        from offing.io.polygons import box_around, read_polygon  # shapely is slow to import

        return box_around(read_polygon(region))
    if isinstance(region, str) and (name := region.strip().lower()) in NAMED_REGIONS:
        return NAMED_REGIONS[name]
    try:
        parts = str(region).split(",") if isinstance(region, str | Path) else region
        box = Region(*map(float, parts))
    except TypeError, ValueError:
        raise InputError(
            f"Unknown region {region!r}. Give west,east,south,north in degrees, "
            f"a GeoJSON file, or one of: {', '.join(NAMED_REGIONS)}."
        ) from None
    if not (-90 <= box.south <= box.north <= 90 and abs(box.west) <= 540 and abs(box.east) <= 540):
        raise InputError(
            f"Region {box} is not west,east,south,north with south at most north, both within ±90."
        )
    return box


def is_polygon_file(region: object) -> bool:
    """Whether a region is given as the name of a GeoJSON file."""
    return isinstance(region, str | Path) and Path(region).suffix.lower() in (".geojson", ".json")


class Selection(NamedTuple):
    """Indices along a stored axis, and their coordinates, which ascend."""

    positions: NDArray[np.intp]
    degrees: NDArray[np.float64]


def select_cells(
    lat: NDArray[np.float64], lon: NDArray[np.float64], region: Region | None
) -> tuple[Selection, Selection]:
    """Order a grid south to north and west to east, and cut it to the region.

    Longitudes count on from the region's western bound, so they ascend even across the dateline.
    """
    rows, columns = Selection(np.argsort(lat), np.sort(lat)), _eastward(lon, _western_edge(lon))
    if region is None:
        return rows, columns
    extent = Region.around(rows.degrees, columns.degrees)
    width = region.east - region.west
    east = region.west + (width if width >= 0 else width % 360)
    rows = _between(rows, region.south, region.north)
    columns = _between(_eastward(lon, region.west), region.west, east)
    if not (rows.positions.size and columns.positions.size):
        raise InputError(
            f"Region {region} holds no cell of the data, which covers {extent} "
            "(west,east,south,north)."
        )
    return rows, columns


def same_axis(first: NDArray[np.float64], second: NDArray[np.float64]) -> bool:
    """Whether two axes hold the same positions, whichever way longitude is counted."""
    return first.shape == second.shape and bool(
        np.all(np.abs((first - second + 180) % 360 - 180) < 10 * TOLERANCE)
    )


def describe_grid(lat: NDArray[np.float64], lon: NDArray[np.float64]) -> str:
    """A grid's size and extent, for a message."""
    extent = f"lat {lat[0]:g} to {lat[-1]:g}, lon {lon[0]:g} to {lon[-1]:g}"
    return f"{lat.size}×{lon.size} cells, {extent}"


def _western_edge(lon: NDArray[np.float64]) -> float:
    """The least longitude, unless the grid is stored in two parts, either side of 0° or 180°."""
    ascending = np.sort(lon)
    gaps = np.diff(ascending, prepend=ascending[-1] - 360)
    split = gaps.max() > 1.5 * max(gaps[0], np.median(gaps))
    return float(ascending[gaps.argmax() if split else 0])


def _eastward(lon: NDArray[np.float64], west: float) -> Selection:
    """Order the columns eastward from `west`, and keep only one of 0° and 360°."""
    shifted = lon - 360 * np.floor((lon - west + TOLERANCE) / 360)
    index = np.argsort(shifted, kind="stable")
    index = index[np.diff(shifted[index], prepend=-np.inf) > TOLERANCE]
    return Selection(index, shifted[index])


def _between(axis: Selection, low: float, high: float) -> Selection:
    inside = (axis.degrees >= low - TOLERANCE) & (axis.degrees <= high + TOLERANCE)
    return Selection(axis.positions[inside], axis.degrees[inside])


def edges(centres: np.ndarray) -> np.ndarray:
    """Return the bounds of the cells that have these centres along one axis."""
    if centres.size == 1:
        return np.asarray(centres[0] + np.array([-0.5, 0.5]) * LONE_CELL_DEGREES)
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def name_of_grid(lat: NDArray[np.float64], lon: NDArray[np.float64]) -> str:
    """The title of a named region that is nearly the same box as a grid, or an empty string."""
    west, east, south, north = Region.around(edges(lat), edges(lon))
    for name, box in NAMED_REGIONS.items():
        shift = 360 * round((west - box.west) / 360)
        across = max(min(east, box.east + shift) - max(west, box.west + shift), 0)
        shared = across * max(min(north, box.north) - max(south, box.south), 0)
        areas = (east - west) * (north - south), (box.east - box.west) * (box.north - box.south)
        if shared > SAME_REGION * max(areas):
            return REGION_TITLES[name]
    return ""
