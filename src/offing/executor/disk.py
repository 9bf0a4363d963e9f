"""Keep maps that are too large for memory in a temporary folder, and read them a part at a time.

Providers store whole maps, but models read each cell's whole time series. So a large input is read
once and stored in a layout that suits both: there is a file for each block of days, in the order
(lat, lon, day). Uncompressed Zarr, with four shapes of chunk, took over twice as long per tile.
"""

import errno
import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing  # as in xarray's guide "How to add a new backend"

from offing.executor.limits import is_large
from offing.executor.parallel import batches, cluster, run_jobs

# The values in one block of days or one band of rows, which is 128 MB as float32. A judgement.
BLOCK_VALUES = 32_000_000

Maps = xr.DataArray | xr.Variable[Any, Any]  # (day, lat, lon)
Change = Callable[[np.ndarray], None]  # alters maps in place


class DiskMaps(BackendArray):
    """A (day, lat, lon) array in a temporary folder.

    The folder is deleted with the last variable that reads it. A pickled copy, such as a worker's,
    uses the same folder and does not delete it.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.blocks = day_blocks(shape)
        needed = math.prod(shape) * self.dtype.itemsize
        if needed > shutil.disk_usage(parent := tempfile.gettempdir()).free:
            raise OSError(
                errno.ENOSPC,
                f"This input needs {needed / 1e9:.1f} GB in {parent}. "
                "Set TMPDIR to a folder with more free space",
            )
        self.folder = Path(tempfile.mkdtemp(prefix="offing-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        for block in self.blocks:
            self._file(block).touch()

    def __deepcopy__(self, memo: object) -> DiskMaps:
        """Copies of a variable share the folder, which must last as long as any of them."""
        return self

    def lazy(self) -> Any:
        """The data for an xarray variable that reads only the part that is indexed."""
        return indexing.LazilyIndexedArray(self)

    def write(self, values: np.ndarray, day: int = 0, row: int = 0) -> None:
        """Store `values` from that day and row on. They must span whole rows and whole blocks."""
        for block in self.blocks:
            if day <= block.start < day + len(values):
                maps = values[block.start - day : block.stop - day]
                with self._file(block).open("r+b") as file:
                    file.seek(row * self.shape[2] * len(maps) * self.dtype.itemsize)
                    for one_row in maps.swapaxes(0, 1):
                        file.write(np.ascontiguousarray(one_row.T, self.dtype).data)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self.read
        )

    def read(self, key: tuple[Any, ...]) -> np.ndarray:
        """`key` holds an integer or a slice for each dimension. xarray makes slices ascend."""
        time, *cells = key
        days = np.atleast_1d(np.arange(self.shape[0])[time])
        cells_shape = np.broadcast_to(0, self.shape[1:])[*cells].shape
        series = np.empty((*cells_shape, days.size), self.dtype)
        for block in self.blocks:
            first, stop = np.searchsorted(days, (block.start, block.stop))
            if first < stop:
                shape = (*self.shape[1:], block.stop - block.start)
                stored = np.memmap(self._file(block), self.dtype, "r", shape=shape)
                start, last = days[[first, stop - 1]] - block.start
                within_block = slice(start, last + 1, getattr(time, "step", 1))
                series[..., first:stop] = stored[*cells, within_block]
        return np.moveaxis(series, -1, 0) if isinstance(time, slice) else series[..., 0]

    def _file(self, block: slice) -> Path:
        if not self.folder.is_dir():
            raise OSError(
                f"Cannot find {self.folder}. On a cluster, set TMPDIR to a shared folder."
            )
        return self.folder / str(block.start)


def is_in_memory(variable: xr.Variable[Any, Any]) -> bool:
    """Whether the values are in a NumPy array, and not in a file or a Dask graph.

    xarray has no public test for this. Two reads of one element share their memory only if both
    are views of an array that is already loaded.
    """
    if variable.chunks is not None:
        return False
    corner = (slice(1),) * variable.ndim
    return np.shares_memory(variable[corner].to_numpy(), variable[corner].to_numpy())


def day_blocks(shape: tuple[int, ...]) -> list[slice]:
    """Split the days of (day, lat, lon) maps into blocks that each fit in memory."""
    return batches(shape[0], BLOCK_VALUES // math.prod(shape[1:]))


def row_bands(shape: tuple[int, ...], least: int = 1) -> list[slice]:
    """Split the rows into bands that each fit in memory, for work on whole time series.

    `least` asks for about so many bands even if fewer would fit, to have work for each worker.
    """
    days, rows, columns = shape
    rows_that_fit = BLOCK_VALUES // (days * columns) if is_large(math.prod(shape)) else rows
    return batches(rows, min(rows_that_fit, math.ceil(rows / max(least, 1))))


def each_block(maps: Maps) -> Iterator[np.ndarray]:
    """Yield the values by blocks of days. Maps with no days yield one empty block."""
    variable = maps.variable if isinstance(maps, xr.DataArray) else maps
    return (variable[days].to_numpy() for days in day_blocks(maps.shape) or [slice(0)])


def map_blocks[Result](work: Callable[[np.ndarray], Result], maps: Maps) -> Iterator[Result]:
    """Apply `work` to `each_block`. Large maps on disk are read by several jobs at once."""
    variable = maps.variable if isinstance(maps, xr.DataArray) else maps
    if not is_large(variable.size) or variable.chunks is not None or is_in_memory(variable):
        return map(work, each_block(maps))
    return run_jobs(lambda days: partial(_on_values, work, variable[days]), day_blocks(maps.shape))


def _on_values[Result](work: Callable[[np.ndarray], Result], maps: Maps) -> Result:
    return work(maps.to_numpy())


def build_maps(make: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> Any:
    """The data for a float32 variable: an array if it is small, and otherwise maps on disk.

    `make` returns the maps of any slice of the days.
    """
    if not is_large(math.prod(shape)):
        return make(slice(0, shape[0]))
    store = DiskMaps(shape, np.float32)
    for days in store.blocks:
        store.write(make(days), days.start)
    return store.lazy()


def with_rows_changed(data: Any, changes: Sequence[tuple[slice, Change]]) -> Any:
    """Apply each change to the maps of its rows, and return the changed `data`.

    An array in memory is left as it was, but maps on disk change in place.
    """
    if not isinstance(data, np.ndarray):
        list(run_jobs(lambda each: partial(_change_rows, data.array, *each), changes))
    elif changes:
        data = data.copy()
        for rows, change in changes:
            change(data[:, rows])
    return data


def _change_rows(store: DiskMaps, rows: slice, change: Change) -> None:
    change(maps := store.read((slice(None), rows, slice(None))))
    store.write(maps, row=rows.start)


def for_workers(maps: xr.Variable[Any, Any]) -> xr.Variable[Any, Any]:
    """Move maps to disk if a cluster's workers can read them there.

    That is much faster than sending the tiles over the network on every pass.
    """
    if not (client := cluster()) or not is_in_memory(maps):
        return maps
    store = DiskMaps(maps.shape, maps.dtype)
    if not all(client.run(store.folder.is_dir, on_error="ignore").values()):
        return maps
    store.write(maps.to_numpy())
    return xr.Variable(maps.dims, store.lazy())
