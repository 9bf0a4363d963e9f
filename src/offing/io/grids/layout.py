"""Where a region's surface lies in a stored variable, and how to put it in a field's order."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.executor.parallel import batches
from offing.io.grids.axes import grid_axes, surface_level
from offing.io.quantities import Values
from offing.io.regions import TOLERANCE, Region, select_cells
from offing.io.sphere import Array

Reader = Callable[[tuple[Any, ...]], np.ndarray]  # from an index for each stored dimension
Arrange = Callable[[Values], Values]

BATCH_VALUES = 16_000_000  # read at once, so that decoding them needs little memory

VERSION = "expver"  # ERA5's dimension: each value is under 1 if final, or under 5 if preliminary


@dataclass(frozen=True)
class Layout:
    dims: tuple[Hashable, ...]  # as stored
    axes: tuple[Hashable, Hashable, Hashable]  # those of time, rows and columns; None if absent
    window: dict[Hashable, int | slice]  # what is read of all but time
    arrange: Arrange
    regrid: Arrange | None  # for a grid that is not regular, once its fill values are gone
    land: NDArray[np.bool_] | None  # by a model's mask, or where it has no positions
    lat: Array
    lon: Array
    versions: tuple[int, ...]  # positions along `VERSION`, the most final first

    @classmethod
    def of(cls, variable: xr.DataArray, region: Region | None) -> "Layout":
        """Reads coordinates, and no values."""
        time, lat, lon = grid_axes(variable)
        if lat.ndim == 2:
            lon = lon.transpose(*lat.dims)
        y, x = lat.dims if lat.ndim == 2 else (_only_dim(lat), _only_dim(lon))
        places, regrid = _positions(lat, lon), None
        arrange: Arrange = np.asarray
        reduced = lat.ndim == 1 and y == x
        if reduced or _is_bent(*places):
            from offing.io.grids import regridding  # SciPy's parts are slow to import

            method = regridding.from_reduced if reduced else regridding.from_curvilinear
            regrid, y = method(*places, region), None if reduced else y
            spans, rows, columns = regrid.window, regrid.lat, regrid.lon
        else:
            spans, arrange, rows, columns = _straight(*places, region)
        check_size(1, rows.size, columns.size)
        axes, versions = (_only_dim(time), y, x), _versions(variable)
        window: dict[Hashable, int | slice] = {
            dim: versions[0] if versions and dim == VERSION else surface_level(variable, str(dim))
            for dim in variable.dims
            if dim not in axes
        }
        land = np.isnan(places[0] + places[1])[spans] if lat.ndim == 2 else np.zeros((1, 1), bool)
        if "mask_rho" in variable.coords and {y, x} == set(variable["mask_rho"].dims):
            land = land | (variable["mask_rho"].transpose(y, x)[spans].to_numpy() < 0.5)
        window |= {y: spans[0], x: spans[1]}
        masked = land if land.any() else None
        return cls(variable.dims, axes, window, arrange, regrid, masked, rows, columns, versions)

    def read(self, stored: Reader, steps: NDArray[np.intp], chunk: int | None = 1) -> Values:
        """Those steps as (step, lat, lon), by whole chunks of time, or at once if None."""
        check_size(steps.size, self.lat.size, self.lon.size, held=True)
        if steps.size == 1 or chunk is None or self.regrid:
            return self._maps(stored, steps)
        spans = [span for span in map(self.window.get, self.axes[1:]) if isinstance(span, slice)]
        cells = np.prod([span.stop - span.start for span in spans])
        values = np.empty((steps.size, self.lat.size, self.lon.size), np.float32)
        for part in batches(steps.size, chunk * max(1, int(BATCH_VALUES // (cells * chunk)))):
            values[part] = self._maps(stored, steps[part])
        return values

    def fixed_map(self, array: xr.DataArray) -> Values:
        """A coordinate of the variable that lies on its rows and columns."""
        own = array.transpose(*self.axes[1:]).isel({dim: self.window[dim] for dim in self.axes[1:]})
        ordered = self.arrange(own.to_numpy().astype(np.float32)[None])
        return np.asarray((self.regrid(ordered) if self.regrid else ordered)[0])

    def _maps(self, stored: Reader, steps: NDArray[np.intp]) -> Values:
        index = {**self.window, self.axes[0]: _compact(steps)}
        values = stored(tuple(index[dim] for dim in self.dims)).astype(np.float32, copy=False)
        for version in self.versions[1:]:
            other = stored(tuple(version if dim == VERSION else index[dim] for dim in self.dims))
            values = np.where(np.isnan(values), other.astype(np.float32), values)
        kept = [dim for dim in self.dims if dim in self.axes]
        values = values.transpose([kept.index(dim) for dim in self.axes if dim is not None])
        values = values[tuple(None if dim is None else slice(None) for dim in self.axes)]
        return self.arrange(values if self.land is None else np.where(self.land, np.nan, values))


def _only_dim(axis: xr.DataArray) -> Hashable:
    return axis.dims[0] if axis.ndim else None


def _versions(variable: xr.DataArray) -> tuple[int, ...]:
    if variable.sizes.get(VERSION, 1) == 1:
        return ()
    return tuple(np.argsort(variable[VERSION].to_numpy()).tolist())


def _positions(lat: xr.DataArray, lon: xr.DataArray) -> tuple[Array, Array]:
    """In degrees, and NaN for cells of a two-dimensional grid that have no position.

    NEMO does not compute blocks that are all land, and leaves one number, -1 or 0, in both axes.
    """
    north, east = _degrees(lat, 90), _degrees(lon, 720)
    if north.ndim == 2:
        numbers, cells = np.unique(north[north == east], return_counts=True)
        unset = (north == east) & np.isin(north, numbers[cells > 2])  # a seam repeats a cell once
        north[unset] = east[unset] = np.nan
    return north, east


def _degrees(axis: xr.DataArray, most: float) -> Array:
    degrees = np.atleast_1d(axis.to_numpy()).astype(float)
    possible = np.abs(degrees) <= most + 0.001
    if not (possible.mean() > 0.5 if degrees.ndim == 2 else possible.all()):
        raise InputError("its latitudes or longitudes are missing or are not in degrees")
    return np.where(possible, degrees, np.nan)


def _is_bent(lat: Array, lon: Array) -> bool:
    if lat.ndim < 2:
        return False
    spreads = [np.fmax.reduce(own, axis=1) - np.fmin.reduce(own, axis=1) for own in (lat, lon.T)]
    return not np.concatenate(spreads).max() < TOLERANCE


def _straight(
    lat: Array, lon: Array, region: Region | None
) -> tuple[tuple[slice, slice], Arrange, Array, Array]:
    if lat.ndim == 2:
        lat, lon = np.fmax.reduce(lat, axis=1), np.fmax.reduce(lon, axis=0)
    if np.unique(lat).size < lat.size:
        raise InputError("its latitudes repeat")
    (y, rows), (x, columns) = select_cells(lat, lon, region)
    spans = slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
    return spans, partial(_ordered, _compact(y - y.min()), _compact(x - x.min())), rows, columns


def _ordered(rows: Any, columns: Any, maps: Values) -> Values:
    return np.asarray(maps[:, rows][:, :, columns])


def _compact(index: NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """A slice where one will do: it reads faster from a file, and copies nothing from memory."""
    return slice(index[0], index[-1] + 1) if np.all(np.diff(index) == 1) else index
