"""Divide a region into blocks, each of which takes its weather from one point at sea."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.sphere import Array, to_points

# The weather varies over hundreds of kilometres, so a few blocks are enough.
BLOCK_DEGREES, MOST_BLOCKS = 2, 5  # to a side

# A model that reads weather maps gets blocks finer than ERA5's grid, up to so many to a side.
MAP_DEGREES, MOST_MAP_BLOCKS = 0.1, 32

FURTHEST_KM = 500  # from a region to its weather. A judgement, set above what users bring


class Blocks(NamedTuple):
    """A region's blocks, and the point that stands for each."""

    of_cell: NDArray[np.intp]  # (lat, lon)
    lat: Array
    lon: Array

    def nearest(self, lat: Array, lon: Array, usable: NDArray[np.bool_]) -> NDArray[np.intp]:
        """For each block, the nearest usable one of some places. With no block, the central one."""
        places = to_points(lat, lon)
        points = to_points(self.lat, self.lon) if self.lat.size else places.mean(axis=0)[None]
        nearest, least = [], np.inf
        for point in points:
            km = np.linalg.norm(places - point, axis=1)
            nearest.append(np.where(usable & np.isfinite(km), km, np.inf).argmin())
            least = min(least, np.nanmin(km))
        if self.lat.size and least > FURTHEST_KM:
            raise InputError(f"its nearest point lies {least:,.0f} km from the region")
        return np.array(nearest)


NO_REGION = Blocks(np.zeros((0, 0), np.intp), np.empty(0), np.empty(0))


def blocks_of(
    lat: Array,
    lon: Array,
    sea: NDArray[np.bool_] | None = None,
    degrees: float = BLOCK_DEGREES,
    most: int = MOST_BLOCKS,
) -> Blocks:
    """The blocks of a grid. A block's point is the middle of its `sea`, moved off any land."""
    rows, columns = (
        np.array_split(axis, int(np.clip(round(np.ptp(axis) / degrees), 1, min(most, axis.size))))
        for axis in (lat, lon)
    )
    row, column = (
        np.repeat(np.arange(len(parts)), list(map(len, parts))) for parts in (rows, columns)
    )
    of_cell = row[:, None] * len(columns) + column
    middles = np.meshgrid(*([p.mean() for p in parts] for parts in (rows, columns)), indexing="ij")
    points = np.reshape(middles, (2, -1))
    for block in () if sea is None else np.intersect1d(of_cell[sea], of_cell[~sea]):
        y, x = np.nonzero(sea & (of_cell == block))
        central = np.hypot(lat[y] - lat[y].mean(), lon[x] - lon[x].mean()).argmin()
        points[:, block] = lat[y[central]], lon[x[central]]
    return Blocks(of_cell, *points)
