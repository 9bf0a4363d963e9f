"""Locate a region's surface in a stored variable, and read it in the order (time, lat, lon)."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.executor.parallel import batches
from offing.io.grids.axes import ROMS_MASK, grid_axes, surface_level
from offing.io.grids.regridding import Regridding, from_curvilinear, from_reduced
from offing.io.quantities import Values
from offing.io.regions import TOLERANCE, Region, select_cells
from offing.io.sphere import Array

Reader = Callable[[tuple[Any, ...]], np.ndarray]  # takes an index for each stored dimension
Index = slice | NDArray[np.intp]

WHOLE_WINDOW: tuple[Index, Index] = slice(None), slice(None)

# The values read at once, so that unpacking them needs little memory. A judgement.
BATCH_VALUES = 16_000_000

# ERA5's dimension for its versions. A value is stored under 1 if final, and under 5 if preliminary.
VERSION = "expver"


@dataclass(frozen=True)
class Layout:
    """Which part of a stored variable to read, and how to put it on the field's grid.

    Attributes
    ----------
    dims
        The variable's dimensions, as stored.
    axes
        Those of time, rows and columns. Each is None if the variable has no such dimension.
    window
        The index to read on each dimension but time.
    order
        The window's rows from south to north, and its columns from west to east.
    land
        The window's cells that a model masks or gives no position, if there are any.
    regrid
        For an irregular grid, the interpolation to apply once the values have been cleaned.
    lat, lon
        The field's axes.
    versions
        The indices along `VERSION`, the most final first. It is empty if there is only one.
    """

    dims: tuple[Hashable, ...]
    axes: tuple[Hashable, Hashable, Hashable]
    window: dict[Hashable, Any]
    order: tuple[Index, Index]
    land: NDArray[np.bool_] | None
    regrid: Regridding | None
    lat: Array
    lon: Array
    versions: tuple[int, ...]

    @classmethod
    def of(cls, variable: xr.DataArray, region: Region | None) -> Layout:
        """Work out a variable's layout from its coordinates. No values are read."""
        time, lat, lon = grid_axes(variable)
        if lat.ndim == 2:
            lon = lon.transpose(*lat.dims)
        y, x = lat.dims if lat.ndim == 2 else (_only_dim(lat), _only_dim(lon))
        north, east = _positions(lat, lon)
        regrid = None
        if lat.ndim == 1 and y == x:
            regrid, y = from_reduced(north, east, region), None
        elif lat.ndim == 2 and _is_curvilinear(north, east):
            regrid = from_curvilinear(north, east, region)
        if regrid:
            spans, order, rows, columns = regrid.window, WHOLE_WINDOW, regrid.lat, regrid.lon
        else:
            spans, order, rows, columns = _rectilinear(north, east, region)
        check_size(1, rows.size, columns.size)

        axes, versions = (_only_dim(time), y, x), _versions(variable)
        window: dict[Hashable, Any] = {y: spans[0], x: spans[1]}
        for dim in (dim for dim in variable.dims if dim not in axes):
            is_version = versions and dim == VERSION
            window[dim] = versions[0] if is_version else surface_level(variable, str(dim))
        land = np.isnan(north + east)[spans] if lat.ndim == 2 else np.zeros((1, 1), bool)
        if ROMS_MASK in variable.coords and {y, x} == set(variable[ROMS_MASK].dims):
            land = land | (variable[ROMS_MASK].transpose(y, x)[spans].to_numpy() < 0.5)
        mask = land if land.any() else None
        return cls(variable.dims, axes, window, order, mask, regrid, rows, columns, versions)

    def read(self, stored: Reader, steps: NDArray[np.intp], chunk: int | None = 1) -> Values:
        """Read those time steps as (step, row, column), but do not regrid them.

        `chunk` is the number of steps that the file stores together, which are best read together.
        None reads them all at once, which copies nothing from an array in memory.
        """
        check_size(steps.size, self.lat.size, self.lon.size, held=True)
        if steps.size == 1 or chunk is None or self.regrid:
            return self._read_steps(stored, steps)
        cells = np.prod([self.window[dim].stop - self.window[dim].start for dim in self.axes[1:]])
        values = np.empty((steps.size, self.lat.size, self.lon.size), np.float32)
        for batch in batches(steps.size, chunk * max(1, int(BATCH_VALUES // (cells * chunk)))):
            values[batch] = self._read_steps(stored, steps[batch])
        return values

    def fixed_map(self, coord: xr.DataArray) -> Values:
        """Put a two-dimensional coordinate of the variable on the field's grid."""
        cut = coord.transpose(*self.axes[1:]).isel({dim: self.window[dim] for dim in self.axes[1:]})
        ordered = self._ordered(cut.to_numpy().astype(np.float32)[None])
        return np.asarray((self.regrid(ordered) if self.regrid else ordered)[0])

    def _read_steps(self, stored: Reader, steps: NDArray[np.intp]) -> Values:
        index = {**self.window, self.axes[0]: _as_slice(steps)}
        values = stored(tuple(index[dim] for dim in self.dims)).astype(np.float32, copy=False)
        for version in self.versions[1:]:
            other = stored(tuple(version if dim == VERSION else index[dim] for dim in self.dims))
            values = np.where(np.isnan(values), other.astype(np.float32), values)
        remaining = [dim for dim in self.dims if dim in self.axes]
        values = values.transpose([remaining.index(dim) for dim in self.axes if dim is not None])
        values = values[tuple(np.newaxis if dim is None else slice(None) for dim in self.axes)]
        return self._ordered(values if self.land is None else np.where(self.land, np.nan, values))

    def _ordered(self, maps: Values) -> Values:
        return np.asarray(maps[:, self.order[0]][:, :, self.order[1]])


def _only_dim(axis: xr.DataArray) -> Hashable:
    return axis.dims[0] if axis.ndim else None


def _versions(variable: xr.DataArray) -> tuple[int, ...]:
    if variable.sizes.get(VERSION, 1) == 1:
        return ()
    return tuple(np.argsort(variable[VERSION].to_numpy()).tolist())


def _positions(lat: xr.DataArray, lon: xr.DataArray) -> tuple[Array, Array]:
    """Latitudes and longitudes in degrees, with NaN for the cells that have no position.

    NEMO does not compute blocks that are all land, and leaves one number, -1 or 0, in both axes.
    """
    north, east = _degrees(lat, 90), _degrees(lon, 720)
    if north.ndim == 2:
        numbers, cells = np.unique(north[north == east], return_counts=True)
        unset = (north == east) & np.isin(north, numbers[cells > 2])  # a seam repeats a cell once
        north[unset] = east[unset] = np.nan
    return north, east


def _degrees(axis: xr.DataArray, limit: float) -> Array:
    """A two-dimensional axis may have fill values in under half of its cells."""
    degrees = np.atleast_1d(axis.to_numpy()).astype(float)
    possible = np.abs(degrees) <= limit + 10 * TOLERANCE
    if not (possible.mean() > 0.5 if degrees.ndim == 2 else possible.all()):
        raise InputError("its latitudes or longitudes are missing or are not in degrees")
    return np.where(possible, degrees, np.nan)


def _is_curvilinear(lat: Array, lon: Array) -> bool:
    """Whether latitude varies along any row, or longitude along any column."""
    ranges = [np.fmax.reduce(axis, axis=1) - np.fmin.reduce(axis, axis=1) for axis in (lat, lon.T)]
    return not np.concatenate(ranges).max() < TOLERANCE


def _rectilinear(
    lat: Array, lon: Array, region: Region | None
) -> tuple[tuple[slice, slice], tuple[Index, Index], Array, Array]:
    """The rows and columns that span a region, their order, and its latitudes and longitudes."""
    if lat.ndim == 2:
        lat, lon = np.fmax.reduce(lat, axis=1), np.fmax.reduce(lon, axis=0)
    if np.unique(lat).size < lat.size:
        raise InputError("its latitudes repeat")
    (y, rows), (x, columns) = select_cells(lat, lon, region)
    spans = slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
    return spans, (_as_slice(y - y.min()), _as_slice(x - x.min())), rows, columns


def _as_slice(index: NDArray[np.intp]) -> Index:
    """A slice, if the indices are consecutive. It reads faster, and copies nothing in memory."""
    return slice(index[0], index[-1] + 1) if np.all(np.diff(index) == 1) else index
