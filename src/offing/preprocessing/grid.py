"""A region's sea cells: their numbers, neighbours, samples and tiles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.executor.disk import day_blocks
from offing.executor.parallel import batches
from offing.io.field import grid_coords
from offing.io.quantities import Values

Cells = NDArray[np.intp]  # rising numbers of sea cells

# What is pooled over a region is taken from all its cells up to the first count, and from the
# second where it has more: neighbours add little.
ALL_POOLED, POOLED = 2000, 512


@dataclass(frozen=True)
class Grid:
    """A grid and which of its cells are sea. Cells are numbered row by row, from the south-west."""

    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    sea: NDArray[np.bool_]

    @property
    def coords(self) -> dict[str, xr.Variable]:
        return grid_coords(self.lat, self.lon)

    @cached_property
    def places(self) -> tuple[NDArray[np.intp], ...]:
        """Each cell's row and column."""
        return np.nonzero(self.sea)

    @property
    def size(self) -> int:
        return self.places[0].size

    @cached_property
    def area(self) -> Values:
        """Each cell's weight: the cosine of its latitude."""
        return np.cos(np.deg2rad(self.lat[self.places[0]])).astype(np.float32)

    @cached_property
    def neighbours(self) -> NDArray[np.intp]:
        """Each cell's west, east, south and north neighbour; itself for land or the edge."""
        (rows, columns), cells = self.places, np.arange(self.size)
        number = np.full((self.lat.size + 2, self.lon.size + 2), -1)
        number[rows + 1, columns + 1] = cells
        beside = number[np.add.outer(rows, [1, 1, 0, 2]), np.add.outer(columns, [0, 2, 1, 1])]
        return np.where(beside < 0, cells[:, None], beside)

    @cached_property
    def pooled(self) -> Cells:
        """The cells that stand for the region."""
        return self.sample(self.size if self.size <= ALL_POOLED else POOLED)

    def sample(self, count: int, patch: int = 1) -> Cells:
        """Cells spread evenly, in square patches of that side. A larger sample holds a smaller."""
        rows, columns = self.places
        _, number = np.unique(rows // patch * self.lon.size + columns // patch, return_inverse=True)
        return np.sort(np.argsort(number * 0.6180339887498949 % 1, kind="stable")[:count])

    def tiles(self, cells: Cells, count: int) -> list[Cells]:
        """Cut some cells into so many compact groups of one size."""
        if count < 2 or cells.size < 2:
            return [np.sort(cells)]
        along = max((axis[cells] for axis in self.places), key=np.ptp)
        halves = np.split(
            cells[np.argsort(along, kind="stable")], [max(cells.size * (count // 2) // count, 1)]
        )
        return self.tiles(halves[0], count // 2) + self.tiles(halves[1], count - count // 2)

    def box(self, cells: Cells, halo: int) -> tuple[slice, slice]:
        rows, columns = (
            slice(max(int(axis[cells].min()) - halo, 0), int(axis[cells].max()) + 1 + halo)
            for axis in self.places
        )
        return rows, columns

    def only(self, cells: Cells) -> "Grid":
        sea = np.zeros_like(self.sea)
        sea[tuple(axis[cells] for axis in self.places)] = True
        return replace(self, sea=sea)

    def __getitem__(self, box: tuple[slice, slice]) -> "Grid":
        return Grid(self.lat[box[0]], self.lon[box[1]], self.sea[box])

    def to_cells(self, maps: xr.Variable) -> Values:
        """(day, lat, lon) to (cell, day)."""
        cells, sea = np.empty((self.size, len(maps)), np.float32), np.flatnonzero(self.sea)
        for block in day_blocks((len(maps), 8 * self.sea.size)):
            values = maps[block].to_numpy()
            if values.strides[0] == values.itemsize:  # each cell's days already lie together
                cells[:, block] = np.moveaxis(values, 0, -1)[self.sea]
                continue
            for days in batches(len(values), 128):  # a transpose runs faster within the cache
                cells[:, block][:, days] = values[days].reshape(-1, self.sea.size).take(sea, 1).T
        return cells

    def to_maps(self, cells: NDArray[np.number]) -> Values:
        """(..., cell) to (..., lat, lon), with NaN on land."""
        maps = np.full((*cells.shape[:-1], *self.sea.shape), np.nan, np.float32)
        maps[..., self.sea] = cells
        return maps
