"""`offing convert`: any input as one clean file."""

from pathlib import Path

import xarray as xr

from offing.errors import InputError
from offing.executor.limits import MAX_HELD
from offing.io.field import as_field
from offing.io.files.finding import PathLike, find_files
from offing.io.writing.atomic import check_file, write_dataset
from offing.progress import step
from offing.workflows.inputs import Source


def save_field(field: xr.DataArray, path: PathLike) -> Path:
    """Write a field as CF NetCDF, or as Zarr if the path ends in `.zarr`."""
    dataset = as_field(field).to_dataset().assign_attrs(Conventions="CF-1.8")
    if Path(path).suffix == ".nc" and field.size > MAX_HELD:
        raise InputError(f"NetCDF is written from memory, up to {MAX_HELD:,} values. Use .zarr.")
    return write_dataset(_checked(path), "field", dataset)


def run_convert(source: Source, out: Path) -> tuple[xr.DataArray, Path]:
    check_file(_checked(out), "field")
    assert not isinstance(source.inputs, xr.DataArray)
    if out.expanduser().resolve() in {path.resolve() for path in find_files(source.inputs)}:
        raise InputError(f"{out} is among the inputs. Choose another --out.")
    field = source.read().field
    step("Writing")
    return field, save_field(field, out)


def _checked(path: PathLike) -> PathLike:
    if Path(path).suffix not in (".nc", ".zarr"):
        raise InputError(f"The name of the output must end in .nc or .zarr, unlike {path}.")
    return path
