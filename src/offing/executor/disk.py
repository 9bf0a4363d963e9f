"""Maps too large for memory: kept in a temporary folder, and read a part at a time.

Providers store whole maps, and models read whole series. So a large input is read once and laid out
to suit both: a file for each block of days, in which each cell's days lie together.
"""

import errno
import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from offing.executor.limits import is_large
from offing.executor.parallel import batches, cluster

BLOCK_VALUES = 32_000_000

Maps = xr.DataArray | xr.Variable  # (day, lat, lon)


class DiskMaps(BackendArray):
    """The folder goes when the last array that reads it does. A pickled copy only borrows it."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.blocks = day_blocks(shape)
        needed = math.prod(shape) * self.dtype.itemsize
        if needed > shutil.disk_usage(parent := tempfile.gettempdir()).free:
            raise OSError(
                errno.ENOSPC,
                f"This input takes {needed / 1e9:.1f} GB in {parent}. Set TMPDIR to a roomier one",
            )
        self.folder = Path(tempfile.mkdtemp(prefix="offing-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        for block in self.blocks:
            (self.folder / str(block.start)).touch()

    def __deepcopy__(self, memo: object) -> "DiskMaps":
        return self

    def lazy(self) -> Any:
        """The data of a variable that reads only what it is indexed for."""
        return indexing.LazilyIndexedArray(self)

    def write(self, values: np.ndarray, day: int = 0, row: int = 0) -> None:
        """Whole rows of whole blocks, from that day and row on."""
        for block in self.blocks:
            if day <= block.start < day + len(values):
                part = values[block.start - day : block.stop - day]
                with self._file(block).open("r+b") as file:
                    file.seek(row * self.shape[2] * len(part) * self.dtype.itemsize)
                    for one in part.swapaxes(0, 1):
                        file.write(np.ascontiguousarray(one.T, self.dtype).data)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        days, place = np.atleast_1d(np.arange(self.shape[0])[key[0]]), key[1:]
        series = np.empty((*np.empty(self.shape[1:], "V0")[place].shape, days.size), self.dtype)
        for block in self.blocks:  # xarray asks for rising days only
            first, stop = np.searchsorted(days, (block.start, block.stop))
            if first < stop:
                shape = (*self.shape[1:], block.stop - block.start)
                stored = np.memmap(self._file(block), self.dtype, "r", shape=shape)
                start, last = days[[first, stop - 1]] - block.start
                series[..., first:stop] = stored[
                    (*place, slice(start, last + 1, getattr(key[0], "step", 1)))
                ]
        return np.moveaxis(series, -1, 0) if isinstance(key[0], slice) else series[..., 0]

    def _file(self, block: slice) -> Path:
        if not self.folder.is_dir():
            raise OSError(
                f"{self.folder} is not here. On a cluster, set TMPDIR to a shared folder."
            )
        return self.folder / str(block.start)


def day_blocks(shape: tuple[int, ...]) -> list[slice]:
    return batches(shape[0], BLOCK_VALUES // math.prod(shape[1:]))


def row_bands(shape: tuple[int, ...], least: int = 1) -> list[slice]:
    """For work that takes each cell's whole series. Maps in memory make the `least` bands."""
    rows = BLOCK_VALUES // (shape[0] * shape[2]) if is_large(math.prod(shape)) else shape[1]
    return batches(shape[1], min(rows, -(-shape[1] // max(least, 1))))


def each_block(maps: Maps) -> Iterator[np.ndarray]:
    plain = maps.variable if isinstance(maps, xr.DataArray) else maps
    return (plain[days].to_numpy() for days in day_blocks(maps.shape) or [slice(0)])


def built(make: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> Any:
    """The data of a variable, from a function that gives any run of its days."""
    if not is_large(math.prod(shape)):
        return make(slice(0, shape[0]))
    maps = DiskMaps(shape, np.float32)
    for days in maps.blocks:
        maps.write(make(days), days.start)
    return maps.lazy()


def with_rows(data: Any, rows: slice, values: np.ndarray) -> Any:
    """What `built` gave, with one of its `row_bands` replaced. Maps on disk change in place."""
    if values.shape == data.shape and isinstance(data, np.ndarray):
        return values
    if isinstance(data, np.ndarray):
        return np.concatenate([data[:, : rows.start], values, data[:, rows.stop :]], axis=1)
    data.array.write(values, row=rows.start)
    return data


def for_workers(maps: xr.Variable) -> xr.Variable:
    """On disk if a cluster can read it there: sending tiles at each pass is far slower."""
    if not (client := cluster()) or not maps._in_memory:
        return maps
    store = DiskMaps(maps.shape, maps.dtype)
    if not all(client.run(store.folder.is_dir, on_error="ignore").values()):
        return maps
    store.write(maps.to_numpy())
    return xr.Variable(maps.dims, store.lazy())
