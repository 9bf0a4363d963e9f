"""Work on a region one tile at a time, so that memory does not grow with the region.

A tile is a compact group of sea cells. Work on a tile returns arrays. Those that run over cells are
joined and the others are summed, so the result does not depend on the tiles.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.executor.parallel import cluster_threads, run_jobs, workers
from offing.progress import advance

Cells = NDArray[np.intp]  # numbers of sea cells, in rising order
Positions = tuple[NDArray[np.intp], ...]  # the row and the column of each sea cell
Work = Callable[..., Sequence[np.ndarray]]

# A tile holds this many cells. On a short record it holds more, up to this many values. Both were
# chosen so that the work on one tile needs about 1 GB.
TILE_CELLS, TILE_VALUES = 2000, 7_000_000

# For a cluster, a region is cut into at least so many tiles, unless they would be smaller than so
# many cells. Both are judgements: smaller tiles spend most of their time on their halos.
CLUSTER_TILES, SMALLEST_TILE = 8, 100


class Region(Protocol):
    """Data on a region's sea cells that can be cut into tiles. Its length is its number of days."""

    @property
    def positions(self) -> Positions: ...

    def __len__(self) -> int: ...

    def of_cells(self, cells: Cells) -> object:
        """The data of some cells. It may be sent to a worker, so it should not be read yet."""


class ByCell(NamedTuple):
    """An argument of `map_tiles` that runs over cells along `axis`."""

    array: np.ndarray
    axis: int = 0

    def of_cells(self, cells: Cells) -> np.ndarray:
        return self.array.take(cells, self.axis)


def select_cells(argument: Any, cells: Cells) -> Any:
    """The part of an argument that belongs to some cells.

    An argument runs over cells if it has a method `of_cells` or a dimension `cell`, or is a list
    of such things. Any other is returned as it is.
    """
    if isinstance(argument, xr.Dataset):
        is_whole = argument.sizes.get("cell", cells.size) == cells.size
        return argument if is_whole else argument.isel(cell=cells)
    if isinstance(argument, list):
        return [select_cells(item, cells) for item in argument]
    return argument.of_cells(cells) if hasattr(argument, "of_cells") else argument


def fits_one_tile(region: Region) -> bool:
    """Whether a region is worked on in this process, and is small enough to be held whole."""
    return _tile_count(region, small=False) == 1


def split_region(region: Region, *, small: bool = False) -> list[Cells]:
    """Cut a region into tiles of equal size. A region of few cells is one tile.

    Work that holds much for each cell, however short the record is, asks for `small` tiles.
    """
    size, count = region.positions[0].size, _tile_count(region, small=small)
    if count > 1 or (size > TILE_CELLS and workers() > 1):
        count += count % 2  # tiles run two at a time
    return _bisect(region.positions, np.arange(size), count)


def _tile_count(region: Region, *, small: bool) -> int:
    size = region.positions[0].size
    count = -(-size // (TILE_CELLS if small else max(TILE_CELLS, TILE_VALUES // len(region))))
    if threads := cluster_threads():
        return max(count, min(max(CLUSTER_TILES, 2 * threads), size // SMALLEST_TILE))
    return count


def map_tiles(
    work: Work,
    region: Region,
    *arguments: Any,
    axes: Sequence[int | None],
    cells: Cells | None = None,
    tiles: Sequence[Cells] | None = None,
) -> list[np.ndarray]:
    """Call `work(tile, *arguments)` on each tile of a region, and combine the results.

    Parameters
    ----------
    work
        A function that returns a sequence of arrays.
    region
        The data, of which `work` gets one tile's part.
    *arguments
        Further arguments. Those that run over cells are cut to each tile by `select_cells`.
    axes
        For each array that `work` returns, the axis that runs over cells, or None to sum it.
    cells
        The cells to work on, by default all. The arguments and the results run over these.
    tiles
        The tiles, by default those of `split_region`.
    """
    cells = np.arange(region.positions[0].size) if cells is None else cells
    parts = [np.flatnonzero(np.isin(cells, tile)) for tile in tiles or split_region(region)]
    parts = [part for part in parts if part.size]

    def job(part: Cells) -> Callable[[], Sequence[np.ndarray]]:
        return partial(work, region.of_cells(cells[part]), *select_cells(list(arguments), part))

    if len(parts) == 1:
        return list(job(parts[0])())
    combined: list[np.ndarray] = []
    for done, (part, results) in enumerate(zip(parts, run_jobs(job, parts), strict=True), 1):
        advance(done / len(parts))
        if not combined:
            combined = [_zeros_for(*pair, cells.size) for pair in zip(results, axes, strict=True)]
        for whole, result, axis in zip(combined, results, axes, strict=True):
            if axis is None:
                whole += result
            else:
                np.moveaxis(whole, axis, 0)[part] = np.moveaxis(result, axis, 0)
    return combined


def _bisect(positions: Positions, cells: Cells, count: int) -> list[Cells]:
    """Cut cells across their longer side, again and again, until there are `count` groups."""
    if count < 2 or cells.size < 2:
        return [np.sort(cells)]
    longer_side = max((axis[cells] for axis in positions), key=np.ptp)
    ordered, half = cells[np.argsort(longer_side, kind="stable")], count // 2
    first, second = np.split(ordered, [max(cells.size * half // count, 1)])
    return _bisect(positions, first, half) + _bisect(positions, second, count - half)


def _zeros_for(result: np.ndarray, axis: int | None, cells: int) -> np.ndarray:
    shape = list(result.shape)
    if axis is not None:
        shape[axis] = cells
    return np.zeros(shape, result.dtype)
