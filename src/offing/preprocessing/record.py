"""A region's days, of any size, and the one way to work on them: a tile at a time.

Work on a tile gives arrays by cell, which are joined, and sums over cells, which are added. So the
answer does not depend on the tiles. A small region is one tile.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.executor.disk import for_workers
from offing.executor.parallel import cached, cluster_threads, run_jobs
from offing.io.ancillary.weather import Weather, blocks_of
from offing.io.dates import Dates, dates_of, has_map
from offing.io.field import sea_cells
from offing.io.quantities import Values
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.climatology_fit import Prior, Sums, solve_climatology, sum_terms
from offing.preprocessing.grid import Cells, Grid
from offing.progress import advance

# A tile holds this many cells, or more on a short record, up to this many values.
TILE_CELLS, TILE_VALUES = 2000, 7_000_000
LEAST_TILE = 100  # cells, where a region is cut finer to feed a cluster


class Needs(NamedTuple):
    """What one cell's forecast reads."""

    history: int  # days, the issue day among them
    halo: int  # cells to each side
    memory: int = 0  # days that it averages, as far as the record has them
    anchors: int = 0  # cells from all over the region: a `Grid.sample` of so many
    window: int = 0  # days that it reads one by one, as far as the record has them


OWN_CELL = Needs(history=1, halo=0)


class ByCell(NamedTuple):
    """An array of which each tile gets its own cells."""

    array: np.ndarray
    axis: int = 0

    def of_cells(self, cells: Cells) -> np.ndarray:
        return self.array.take(cells, self.axis)


@dataclass(frozen=True, eq=False)
class Record:
    maps: xr.Variable  # (day, lat, lon), perhaps on disk
    dates: Dates
    mapped: NDArray[np.bool_]  # the days with any value
    grid: Grid
    climatology: Climatology
    variable: str  # the name of the field
    weather: Weather | None = None
    # What a tile takes from its region:
    core: Cells | None = None  # its own cells, if the others are a halo
    anchors: Anomalies | None = None
    region_sums: Values | None = None

    @classmethod
    def of(
        cls,
        field: xr.DataArray,
        grid: Grid | None = None,
        normal: Climatology | None = None,
        weather: Weather | None = None,
    ) -> "Record":
        """By default on the field's own sea cells, and with the normal that it gives."""
        dates, mapped = dates_of(field), has_map(field)
        grid = grid or Grid(field["lat"].to_numpy(), field["lon"].to_numpy(), sea_cells(field))
        form = normal or Climatology.zero(grid.size, dates)
        maps = for_workers(field.variable)
        record = cls(maps, dates, mapped, grid, form, str(field.name), weather)
        return record if normal else record.with_climatology_before(len(field))

    def __len__(self) -> int:
        return self.dates.size

    def __getitem__(self, days: slice) -> "Record":
        if days.indices(len(self)) == (0, len(self), 1):
            return self
        return replace(self, maps=self.maps[days], dates=self.dates[days], mapped=self.mapped[days])

    def with_climatology_before(self, day: int, *, whole_trend: bool = False) -> "Record":
        """The same days, as departures from the normal that the days before `day` alone give."""
        form = Climatology.zero(self.grid.size, self.dates[:day])
        early = replace(self[:day], climatology=form, weather=None)
        sums = Sums(*early.gather(_normal_sums, axes=[0] * len(Sums._fields)))
        prior = Prior.of(self.grid, self.variable)
        return replace(
            self, climatology=solve_climatology(form, sums, prior, whole_trend=whole_trend)
        )

    def without_forecasts(self) -> "Record":
        """With only the weather up to each issue day."""
        return replace(self, weather=self.weather.without_forecasts()) if self.weather else self

    def values(self) -> Values:
        """As (cell, day), in memory, with NaN in the gaps."""
        return self.grid.to_cells(self.maps)

    @cached
    def observed(self) -> NDArray[np.bool_]:
        return replace(self, weather=None).gather(_observed, axes=[0])[0]

    @cached
    def anomalies(self) -> Anomalies:
        """In memory."""
        whole = Anomalies.of(self.values(), self.dates, self.mapped, self.grid, self.climatology)
        own = whole if self.core is None else whole.within_halo(self.core)
        own = replace(own, weather=self.weather, block_sums=self._block_sums)
        return own if self.anchors is None else replace(own, anchors=self.anchors)

    def of_cells(self, cells: Cells, halo: int = 0) -> "Record":
        """A tile. Nothing is read yet."""
        if cells.size == self.grid.size:
            return self
        box, own = self.grid.box(cells, halo), self.grid.only(cells)
        grid, core = own[box], None
        if halo:
            grid, core = self.grid[box], np.flatnonzero(own.sea[box][self.grid.sea[box]])
            numbers = np.cumsum(self.grid.sea).reshape(self.grid.sea.shape) - 1
            cells = numbers[box][grid.sea]
        normal, maps = self.climatology.of_cells(cells), self.maps[:, box[0], box[1]]
        return replace(
            self, maps=maps, grid=grid, climatology=normal, core=core, region_sums=self._block_sums
        )

    def tiles(self, reads: Needs = OWN_CELL, *, small: bool = False) -> list[Cells]:
        most = max(TILE_CELLS, 0 if small else TILE_VALUES // len(self))
        count = -(-self.grid.size // most)
        if threads := cluster_threads():
            count = max(count, min(max(8, 2 * threads), self.grid.size // LEAST_TILE))
        whole = reads.anchors >= self.grid.size
        return self.grid.tiles(
            np.arange(self.grid.size), 1 if whole else count + count % 2 * (count > 1)
        )

    def gather(
        self,
        work: Callable[..., Sequence[np.ndarray]],
        *arguments: Any,
        axes: Sequence[int | None],
        reads: Needs = OWN_CELL,
        cells: Cells | None = None,
        small: bool = False,
    ) -> list[np.ndarray]:
        """Call `work(tile, *arguments)` on each tile of the region, or of some of its `cells`.

        Each result is joined along its entry of `axes`, or summed where that is None. An argument
        that has `of_cells`, or a dimension `cell`, runs over those cells and is cut to the tile.
        Work that holds much for each cell, however short the record, asks for `small` tiles.
        """
        cells = np.arange(self.grid.size) if cells is None else cells
        parts = [np.flatnonzero(np.isin(cells, tile)) for tile in self.tiles(reads, small=small)]
        parts, anchors = [part for part in parts if part.size], None
        if 0 < min(reads.anchors, parts[0].size) < self.grid.size:
            anchors = self.of_cells(self.grid.sample(reads.anchors)).anomalies

        def job(part: Cells) -> Callable[[], Sequence[np.ndarray]]:
            tile = self.of_cells(cells[part], reads.halo)
            tile = tile if anchors is None else replace(tile, anchors=anchors)
            return partial(work, tile, *(cut(own, part) for own in arguments))

        if not parts[1:]:
            return list(job(parts[0])())
        joined: list[np.ndarray] = []
        for done, (part, results) in enumerate(zip(parts, run_jobs(job, parts), strict=True), 1):
            advance(done / len(parts))
            joined = joined or [
                _room(*pair, cells.size) for pair in zip(results, axes, strict=True)
            ]
            for whole, own, axis in zip(joined, results, axes, strict=True):
                if axis is None:
                    whole += own
                else:
                    np.moveaxis(whole, axis, 0)[part] = np.moveaxis(own, axis, 0)
        return joined

    @cached
    def _block_sums(self) -> Values | None:
        if self.weather is None or self.region_sums is not None:
            return self.region_sums
        blocks, *middles = blocks_of(self.grid.lat, self.grid.lon)
        members = ByCell(blocks[self.grid.sea, None] == np.arange(middles[0].size))
        return replace(self, weather=None).gather(_block_sums, members, axes=[None])[0]


def cut(argument: Any, cells: Cells) -> Any:
    """What belongs to some cells of an argument, if it runs over cells."""
    if isinstance(argument, xr.Dataset):
        whole = argument.sizes.get("cell", cells.size) == cells.size
        return argument if whole else argument.isel(cell=cells)
    if isinstance(argument, list):
        return [cut(own, cells) for own in argument]
    return argument.of_cells(cells) if hasattr(argument, "of_cells") else argument


def _room(result: np.ndarray, axis: int | None, cells: int) -> np.ndarray:
    shape = list(result.shape)
    if axis is not None:
        shape[axis] = cells
    return np.zeros(shape, result.dtype)


def _normal_sums(tile: Record) -> Sequence[np.ndarray]:
    return sum_terms(tile.climatology, tile.values(), tile.dates)


def _observed(tile: Record) -> Sequence[np.ndarray]:
    return [np.isfinite(tile.values())]


def _block_sums(tile: Record, members: NDArray[np.bool_]) -> Sequence[np.ndarray]:
    return [members.T.astype(np.float32) @ tile.anomalies.values]
