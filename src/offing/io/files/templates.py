"""Read a NetCDF file quickly, using an earlier file with the same layout as a template.

Opening a daily file with xarray and finding its axes takes longer than reading its values. A file
that matches a template skips those steps, and is read with netCDF4 alone.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.parallel import batches, one_at_a_time, process_map, run_jobs, workers_can_read
from offing.io.dates import Period
from offing.io.files.file_dates import COVERAGE, file_stamps
from offing.io.files.finding import OUTPUT_MARK
from offing.io.files.formats import check_complete, errors_naming, format_of
from offing.io.files.origins import ORIGIN_ATTRIBUTES, with_origin
from offing.io.grids.axes import grid_axes
from offing.io.grids.file_slice import PROVENANCE, FileSlice, Recipe, StoredVariable
from offing.io.grids.time_axis import Stamps, read_stamps
from offing.io.quality.flags import FLAG_ATTRIBUTES, RANGE_ATTRIBUTES, is_flag

# Work is counted in bytes to decompress. These are rough judgements.
OPENING_COST = 400_000  # opening one file takes about as long as this many bytes do
WORTH_PROCESSES = 600_000_000  # the least work that repays starting other processes
SAMPLED_FILES = 20  # the files whose sizes stand for all
FILES_PER_JOB = 50

# Files that match a template may differ in their packing, but not in these other attributes.
PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
MEANING = ("units", "long_name", "standard_name", "ancillary_variables", *PROVENANCE)


@dataclass(frozen=True)
class Template:
    """How one NetCDF file was read, and what another must share with it to be read the same way."""

    recipe: Recipe
    time: str | None  # the time variable; None if a file is dated by its name or attributes
    fixed_coords: tuple[str, ...]  # the coordinates whose values must be the same
    fingerprint: Hashable = None

    @classmethod
    def of(
        cls, path: Path, variable: xr.DataArray, recipe: Recipe, *, has_time_axis: bool
    ) -> Template:
        """The template of the file at `path`, whose `variable` is read with `recipe`."""
        time = grid_axes(variable)[0]
        varying = {time.name, *(flag.name for flag in recipe.flags)}
        fixed_coords = tuple(
            str(name)
            for name, coord in variable.coords.items()
            if not ({*coord.dims} & {*time.dims} or name in varying or is_flag(coord))
        )
        template = cls(recipe, str(time.name) if has_time_axis else None, fixed_coords)
        with _open_raw(path) as file:
            return replace(template, fingerprint=template._fingerprint_of(file))

    def read(self, path: Path, period: Period) -> FileSlice | None:
        """Read a period from a file, or return None if the file does not match."""
        with _open_raw(path) as file:
            matches = self._fingerprint_of(file) == self.fingerprint
            if not (matches and (stamps := self._stamps(path, file))):
                return None
            attrs = _attrs(file.variables[self.recipe.stored_name], PACKING + RANGE_ATTRIBUTES)
            stored = StoredVariable(lambda name, at: _unpacked(file.variables[name], at), attrs)
            part = self.recipe.read(str(path), stored, stamps, period)
            return with_origin(part, path, _attrs(file, ORIGIN_ATTRIBUTES))

    def _stamps(self, path: Path, file: netCDF4.Dataset) -> Stamps | None:
        if self.time is None:
            return file_stamps(path, _attrs(file, COVERAGE))
        if not (time := file.variables[self.time]).size:
            return None
        attrs = _attrs(time, ("units", "calendar", "bounds"))
        bounds = file.variables.get(attrs.get("bounds", ""))
        times = np.atleast_1d(_unpacked(time, ...))
        return read_stamps(times, attrs, None if bounds is None else bounds[...])

    def _fingerprint_of(self, file: netCDF4.Dataset) -> Hashable:
        """Everything about a file that the recipe depends on."""
        variables, flags = file.variables, [flag.name for flag in self.recipe.flags]
        needed = {self.time, self.recipe.stored_name, *self.fixed_coords, *flags}
        if not needed <= {None, *variables}:
            return None
        variable = variables[self.recipe.stored_name]
        time_dims = variables[self.time].dimensions if self.time else ()
        return (
            frozenset(variables),
            str(_attrs(file, [OUTPUT_MARK])),
            str(_attrs(variable, MEANING)),
            str([(variables[k].dimensions, _attrs(variables[k], FLAG_ATTRIBUTES)) for k in flags]),
            variable.dimensions,
            time_dims,
            tuple(len(dim) for dim in variable.get_dims() if dim.name not in time_dims),
            tuple(np.asarray(variables[name][...]).tobytes() for name in self.fixed_coords),
        )


def read_with_templates(
    templates: Sequence[Template], path: Path, period: Period
) -> FileSlice | None:
    """Read a file with the first template that it matches, or return None if it matches none."""
    if not templates or not (kind := format_of(path)).startswith("NetCDF"):
        return None
    if kind == "NetCDF-3":
        check_complete(path)
    return next(filter(None, (template.read(path, period) for template in templates)), None)


def read_ahead(
    templates: Sequence[Template], paths: Sequence[Path], period: Period
) -> Iterator[FileSlice | None]:
    """Read many files in other processes, since the NetCDF library is not thread-safe.

    The result has an item for each path. It is None wherever the caller must read the file itself,
    which is for all of them if there is too little work to share.
    """
    sample = paths[:: 1 + len(paths) // SAMPLED_FILES]
    mean_size = np.mean([path.stat().st_size for path in sample if path.exists()] or [0])
    if not templates or len(paths) * (OPENING_COST + mean_size) < WORTH_PROCESSES:
        return repeat(None)
    jobs = [paths[batch] for batch in batches(len(paths), FILES_PER_JOB)]
    read = partial(_read_all, templates, period, Path.cwd())
    if workers_can_read(paths[0]):
        return chain.from_iterable(run_jobs(lambda job: partial(one_at_a_time, read, job), jobs))
    return chain.from_iterable(process_map(read, jobs))


def _read_all(
    templates: Sequence[Template], period: Period, folder: Path, paths: Sequence[Path]
) -> list[FileSlice | None]:
    slices: list[FileSlice | None] = [None] * len(paths)
    for number, path in enumerate(paths):
        with suppress(InputError), errors_naming(path):  # the caller will retry it, and report it
            part = read_with_templates(templates, folder / path, period)
            slices[number] = part and replace(part, label=str(path))
    return slices


def _open_raw(path: Path) -> netCDF4.Dataset:
    file = netCDF4.Dataset(path)
    file.set_auto_maskandscale(False)  # it would also apply valid ranges, which are often stale
    return file


def _attrs(file_or_variable: Any, names: Collection[str]) -> dict[str, Any]:
    return {
        key: file_or_variable.getncattr(key) for key in file_or_variable.ncattrs() if key in names
    }


def _unpacked(variable: Any, index: Any) -> np.ndarray:
    """Read part of a variable, and undo its CF packing.

    `xarray.decode_cf` gives the same values, but takes 0.4 ms longer for each variable, which adds
    up over thousands of small files.
    """
    values, packing = np.asarray(variable[index]), _attrs(variable, PACKING)
    fills = [
        fill for key in ("_FillValue", "missing_value") for fill in np.ravel(packing.get(key, []))
    ]
    missing = np.isin(values, fills)
    if values.dtype.kind in "iu" and (unsigned := packing.get("_Unsigned")) in ("true", "false"):
        values = values.astype(f"{'u' if unsigned == 'true' else 'i'}{values.itemsize}")
        missing |= np.isin(values, fills)
    if "scale_factor" in packing or "add_offset" in packing:
        values = values.astype(np.result_type(values, np.float32), copy=False)
        values = values * packing.get("scale_factor", 1) + packing.get("add_offset", 0)
    return np.where(missing, np.nan, values) if missing.any() else values
