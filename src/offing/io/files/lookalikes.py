"""Read a NetCDF file that is laid out like one before it, without finding its layout again.

That, and not its values, is most of the cost of a daily file.
"""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.conventions import decode_cf_variable

from offing.errors import InputError
from offing.executor.parallel import batches, workers
from offing.io.dates import Period
from offing.io.files.file_dates import COVERAGE, file_stamps
from offing.io.files.finding import OUTPUT_MARK
from offing.io.files.formats import check_whole, format_of, naming
from offing.io.files.origins import ATTRIBUTES, with_origin
from offing.io.grids.axes import grid_axes
from offing.io.grids.file_slice import PROVENANCE, FileSlice, Recipe, Stored
from offing.io.grids.time_axis import Stamps, read_stamps
from offing.io.quality.flags import FLAG_ATTRIBUTES, RANGE_ATTRIBUTES, is_flag

# In bytes to unpack: what opening a file costs, and a load that repays starting processes.
FILE_COST, WORTH_PROCESSES = 400_000, 600_000_000

PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
MEANING = ("units", "long_name", "standard_name", "ancillary_variables", *PROVENANCE)
CLOCK = ("units", "calendar", "bounds", *PACKING)


@dataclass(frozen=True)
class Pattern:
    recipe: Recipe
    time: str | None  # None if a file's name or attributes date it
    fixed: tuple[str, ...]  # the coordinates that must be the same
    traits: Hashable = None

    @classmethod
    def of(cls, path: Path, variable: xr.DataArray, recipe: Recipe, undated: bool) -> "Pattern":
        time = grid_axes(variable)[0]
        varying = {time.name, *(flag.name for flag in recipe.flags)}
        fixed = tuple(
            str(name)
            for name, own in variable.coords.items()
            if not ({*own.dims} & {*time.dims} or name in varying or is_flag(own))
        )
        blank = cls(recipe, None if undated else str(time.name), fixed)
        with _opened(path) as file:
            return replace(blank, traits=blank._traits(file))

    def read(self, path: Path, period: Period) -> FileSlice | None:
        """None if the file is not alike."""
        with _opened(path) as file:
            if self._traits(file) != self.traits or not (stamps := self._stamps(path, file)):
                return None

            def read(name: str, at: tuple[Any, ...]) -> np.ndarray:
                return _unpacked(file.variables[name][at], _attrs(file.variables[name], PACKING))

            attrs = _attrs(file.variables[self.recipe.stored_name], PACKING + RANGE_ATTRIBUTES)
            piece = self.recipe.piece(str(path), Stored(read, attrs), stamps, period)
            return with_origin(piece, path, _attrs(file, ATTRIBUTES))

    def _stamps(self, path: Path, file: netCDF4.Dataset) -> Stamps | None:
        if self.time is None:
            return file_stamps(path, _attrs(file, COVERAGE))
        if not (time := file.variables[self.time]).size:
            return None
        clock = _attrs(time, CLOCK)
        bounds = file.variables.get(clock.get("bounds", ""))
        times = np.atleast_1d(_unpacked(time[...], _only(clock, PACKING)))
        return read_stamps(times, clock, None if bounds is None else bounds[...])

    def _traits(self, file: netCDF4.Dataset) -> Hashable:
        variables, flags = file.variables, [flag.name for flag in self.recipe.flags]
        if not {self.time, self.recipe.stored_name, *self.fixed, *flags} <= {None, *variables}:
            return None
        variable = variables[self.recipe.stored_name]
        along = variables[self.time].dimensions if self.time else ()
        return (
            frozenset(variables),
            str(_attrs(file, [OUTPUT_MARK])),
            str(_attrs(variable, MEANING)),
            str(
                [
                    (variables[own].dimensions, _attrs(variables[own], FLAG_ATTRIBUTES))
                    for own in flags
                ]
            ),
            variable.dimensions,
            along,
            tuple(len(dim) for dim in variable.get_dims() if dim.name not in along),
            tuple(np.asarray(variables[name][...]).tobytes() for name in self.fixed),
        )


def read_alike(patterns: Sequence[Pattern], path: Path, period: Period) -> FileSlice | None:
    """The file's piece, if it fits one of the patterns."""
    if not patterns or not (kind := format_of(path)).startswith("NetCDF"):
        return None
    if kind == "NetCDF-3":
        check_whole(path)
    return next(filter(None, (pattern.read(path, period) for pattern in patterns)), None)


def read_ahead(
    patterns: Sequence[Pattern], paths: Sequence[Path], period: Period
) -> Iterator[FileSlice | None]:
    """Each file's piece from other processes, or None where the caller must read it itself.

    The NetCDF library cannot be shared among threads, and processes take a second to start.
    """
    sizes = [path.stat().st_size for path in paths[:: 1 + len(paths) // 20] if path.exists()]
    if not patterns or len(paths) * (FILE_COST + np.mean(sizes or [0])) < WORTH_PROCESSES:
        return repeat(None)
    from joblib import Parallel, delayed

    jobs = (delayed(_read_all)(patterns, paths[part], period) for part in batches(len(paths), 50))
    return chain.from_iterable(Parallel(workers(), return_as="generator")(jobs))


def _read_all(
    patterns: Sequence[Pattern], paths: Sequence[Path], period: Period
) -> list[FileSlice | None]:
    pieces: list[FileSlice | None] = [None] * len(paths)
    for number, path in enumerate(paths):
        with suppress(InputError), naming(path):  # the caller will meet it again, in its turn
            pieces[number] = read_alike(patterns, path, period)
    return pieces


def _opened(path: Path) -> netCDF4.Dataset:
    file = netCDF4.Dataset(path)
    file.set_auto_maskandscale(False)  # it would also apply valid ranges, which are often stale
    return file


def _attrs(holder: Any, names: Any) -> dict[str, Any]:
    return {name: holder.getncattr(name) for name in holder.ncattrs() if name in names}


def _only(attrs: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in attrs.items() if name in names}


def _unpacked(stored: np.ndarray, packing: dict[str, Any]) -> np.ndarray:
    if all(np.all(value != value) for value in packing.values()):  # none, or a fill of NaN
        return np.asarray(stored)
    variable = xr.Variable([str(k) for k in range(np.ndim(stored))], stored, packing)
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        return decode_cf_variable("", variable, decode_times=False, decode_timedelta=False).values
