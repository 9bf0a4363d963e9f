"""The sea mask: it packs maps into a list of sea cells, and unpacks them again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.executor.disk import is_in_memory
from offing.executor.parallel import batches
from offing.executor.tiles import Cells, Positions
from offing.io.field import grid_coords, sea_cells
from offing.io.quantities import Values
from offing.io.sphere import to_points

# Statistics of a whole region are pooled over all its cells up to the first count. A larger region
# uses a sample of the second count. Both are judgements: neighbouring cells add little information.
ALL_POOLED, POOLED = 2000, 512

# The fractional parts of its multiples are evenly spread, however many of them are taken.
GOLDEN_RATIO = 0.6180339887498949

BAND_VALUES = 4_000_000  # read at once from disk, where each cell's days already lie together
TRANSPOSED_DAYS = 128  # at once, since a transpose is fastest within the processor's cache


@dataclass(frozen=True)
class Grid:
    """A grid and which of its cells are sea. Cells are numbered row by row, from the south-west."""

    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    sea: NDArray[np.bool_]

    @classmethod
    def of(cls, field: xr.DataArray) -> Grid:
        """A field's grid, on which every cell with a value on any day is sea."""
        return cls(field["lat"].to_numpy(), field["lon"].to_numpy(), sea_cells(field))

    @property
    def coords(self) -> dict[str, xr.Variable[Any, Any]]:
        return grid_coords(self.lat, self.lon)

    @cached_property
    def positions(self) -> Positions:
        """Each cell's row and column."""
        return np.nonzero(self.sea)

    @property
    def size(self) -> int:
        return self.positions[0].size

    @cached_property
    def numbers(self) -> NDArray[np.intp]:
        """A map of the cells' numbers, with -1 on land."""
        return np.where(self.sea, self.sea.cumsum().reshape(self.sea.shape) - 1, -1)

    @cached_property
    def area(self) -> Values:
        """Each cell's relative area: the cosine of its latitude."""
        return np.cos(np.deg2rad(self.lat[self.positions[0]])).astype(np.float32)

    @cached_property
    def neighbours(self) -> NDArray[np.intp]:
        """Each cell's west, east, south and north neighbour, or itself at a coast or an edge."""
        (rows, columns), cells = self.positions, np.arange(self.size)
        number = np.pad(self.numbers, 1, constant_values=-1)
        beside = number[np.add.outer(rows, [1, 1, 0, 2]), np.add.outer(columns, [0, 2, 1, 1])]
        return np.where(beside < 0, cells[:, None], beside)

    @cached_property
    def pooled(self) -> Cells:
        """The cells over which the region's statistics are pooled."""
        return self.sample(self.size if self.size <= ALL_POOLED else POOLED)

    def sample(self, count: int, patch: int = 1) -> Cells:
        """Up to `count` evenly spread cells, in squares of `patch` cells to a side.

        A larger sample contains every smaller one.
        """
        rows, columns = self.positions
        _, number = np.unique(rows // patch * self.lon.size + columns // patch, return_inverse=True)
        return np.sort(np.argsort(number * GOLDEN_RATIO % 1, kind="stable")[:count])

    def nearest(self, lat: float, lon: float) -> int:
        """The sea cell that lies nearest to a place."""
        centres = to_points(self.lat[self.positions[0]], self.lon[self.positions[1]])
        return int(np.linalg.norm(centres - to_points(lat, lon), axis=1).argmin())

    def cell_at(self, row: int, column: int) -> int:
        """The number of a sea cell."""
        return int(np.count_nonzero(self.sea.ravel()[: row * self.lon.size + column]))

    def box(self, cells: Cells, halo: int) -> tuple[slice, slice]:
        """The rows and columns that hold some cells, with `halo` more on each side."""
        rows, columns = (
            slice(max(int(axis[cells].min()) - halo, 0), int(axis[cells].max()) + 1 + halo)
            for axis in self.positions
        )
        return rows, columns

    def cells_in(self, box: tuple[slice, slice]) -> Cells:
        """The sea cells within some rows and columns."""
        return np.asarray(self.numbers[box][self.sea[box]])

    def only(self, cells: Cells) -> Grid:
        """The same grid, with only those cells as sea."""
        sea = np.zeros_like(self.sea)
        sea[tuple(axis[cells] for axis in self.positions)] = True
        return replace(self, sea=sea)

    def __getitem__(self, box: tuple[slice, slice]) -> Grid:
        return Grid(self.lat[box[0]], self.lon[box[1]], self.sea[box])

    def to_cells(self, maps: xr.Variable[Any, Any]) -> Values:
        """Pack (day, lat, lon) maps into a (cell, day) array."""
        cells = np.empty((self.size, len(maps)), np.float32)
        if is_in_memory(maps):
            values, sea = maps.to_numpy(), np.flatnonzero(self.sea)
            for days in batches(len(values), TRANSPOSED_DAYS):
                cells[:, days] = values[days].reshape(-1, self.sea.size).take(sea, 1).T
            return cells
        ends = np.append(0, self.sea.sum(axis=1).cumsum())
        for rows in batches(self.lat.size, BAND_VALUES // (len(maps) * self.lon.size)):
            series = np.moveaxis(maps[:, rows].to_numpy(), 0, -1).reshape(-1, len(maps))
            own = cells[ends[rows.start] : ends[rows.stop]]
            series.take(np.flatnonzero(self.sea[rows]), 0, own, "clip")  # this mode has no buffer
        return cells

    def to_maps(self, cells: NDArray[np.number]) -> Values:
        """Unpack a (..., cell) array into (..., lat, lon) maps, with NaN on land."""
        with_land = np.full((*cells.shape[:-1], self.size + 1), np.nan, np.float32)
        with_land[..., :-1] = cells
        return with_land.take(self.numbers, axis=-1)
