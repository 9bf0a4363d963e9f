"""The steps of `offing convert`, which saves any input as one clean file."""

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
    """Save a field as CF NetCDF or as Zarr.

    The file is written whole or not at all. It replaces an earlier field that Offing saved, but no
    other file.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps. They pass through `as_field` first.
    path : str or path
        Where to write. The suffix, ``.nc`` or ``.zarr``, chooses the format. A field of over two
        billion values needs Zarr.

    Returns
    -------
    pathlib.Path
        The path that was written, which `open_field` can read.

    Examples
    --------
    >>> import offing
    >>> sst = offing.simulate_sea(days=30, shape=(4, 5)).sst
    >>> path = offing.save_field(sst, "sst.nc")
    >>> offing.open_field(path).equals(sst)
    True
    """
    _check_suffix(path)
    dataset = as_field(field).to_dataset().assign_attrs(Conventions="CF-1.8")
    if Path(path).suffix == ".nc" and field.size > MAX_HELD:
        raise InputError(f"NetCDF is written from memory, up to {MAX_HELD:,} values. Use .zarr.")
    return write_dataset(path, "field", dataset)


def run_convert(source: Source, out: Path) -> tuple[xr.DataArray, Path]:
    """Read the source's files and save them as one field. Return the field and its path."""
    _check_suffix(out)
    check_file(out, "field")
    assert not isinstance(source.inputs, xr.DataArray)
    if out.expanduser().resolve() in {path.resolve() for path in find_files(source.inputs)}:
        raise InputError(f"{out} is among the inputs. Choose another --out.")
    field = source.read().field
    step("Writing")
    return field, save_field(field, out)


def _check_suffix(path: PathLike) -> None:
    if Path(path).suffix not in (".nc", ".zarr"):
        raise InputError(f"The name of the output must end in .nc or .zarr, unlike {path}.")
