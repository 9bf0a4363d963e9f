"""Write files whole or not at all, and never over one that is not an earlier one of ours."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import day_blocks
from offing.executor.limits import is_large
from offing.executor.parallel import run_jobs
from offing.io.files.finding import OUTPUT_MARK, PathLike
from offing.io.files.formats import open_file

Writer = Callable[[Path], object]

SCRATCH = ".offing-"  # what the name of a scratch folder begins with; readers pass over those

# More than a file system's block or a full disk's slack, so that writing it there fails.
PROBE_BYTES = 2**20


def check_file(path: PathLike, kind: str, signature: str | None = None) -> None:
    """Refuse unless a path can be written, and is free or holds an earlier output of its kind.

    A NetCDF file or Zarr store names its kind in an attribute; text begins with its `signature`.
    """
    path = Path(path).expanduser()
    check_folder_is_writable(path.parent)
    if os.path.lexists(path) and not is_ours(path, kind, signature):
        raise InputError(
            f"{path} is in the way, and is not a {kind} that Offing wrote. "
            "Move it, or choose another --out."
        )


def check_folder_is_writable(path: PathLike) -> None:
    """Refuse unless `path` is a folder that can be written, or can be made as one."""
    path = Path(path).expanduser()
    folder = next(own for own in (path, *path.absolute().parents) if os.path.lexists(own))
    if not folder.is_dir():
        raise InputError(f"Cannot write to {path}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write to {path}: {folder} is read-only.")


def write_dataset(
    path: PathLike, kind: str, root: xr.Dataset, groups: Mapping[str, xr.Dataset] = {}
) -> Path:
    check_file(path := Path(path).expanduser(), kind)
    with staging(path.parent, {path.name: dataset_writer(kind, root, groups)}):
        return path


@contextmanager
def staging(folder: Path, writers: Mapping[str, Writer], prefix: str = SCRATCH) -> Iterator[None]:
    """Write files beside their targets, and rename them into place if the block ends well.

    `writers` maps each name in `folder` to its writer. `prefix` begins the scratch folder's name.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as scratch:
        for name, write in writers.items():
            try:
                write(Path(scratch, name))
            except (OSError, RuntimeError) as error:  # the second is NetCDF's
                cause = getattr(error, "strerror", None) or error
                raise OSError(
                    f"Cannot write {folder / name} ({cause}). Nothing was replaced."
                ) from error
        yield
        for name in writers:
            if (folder / name).is_dir():  # a store cannot be renamed over
                (folder / name).replace(Path(scratch, f"{name}.old"))
            Path(scratch, name).replace(folder / name)


def dataset_writer(kind: str, root: xr.Dataset, groups: Mapping[str, xr.Dataset] = {}) -> Writer:
    """A writer of compressed NetCDF, or of Zarr by the path's suffix, marked as of that kind."""
    parts = {"/": root.assign_attrs({OUTPUT_MARK: kind}), **groups}

    def write(path: Path) -> None:
        for group, whole in parts.items():
            large = _large(whole)
            dataset = whole.drop_vars(large if path.suffix == ".zarr" else [])
            encoding = {
                name: _encoding(variable, name in dataset.coords, path.suffix == ".zarr")
                for name, variable in dataset.variables.items()
            }
            mode: Literal["w", "a"] = "w" if group == "/" else "a"
            if path.suffix == ".zarr":
                dataset.to_zarr(path, mode=mode, group=group, encoding=encoding, zarr_format=2)
                for name, maps in large.items():
                    _write_in_blocks(path, str(name), maps.variable)
            else:
                with _true_cause(path):
                    dataset.to_netcdf(path, mode, engine="netcdf4", group=group, encoding=encoding)

    return write


@contextmanager
def _true_cause(path: Path) -> Iterator[None]:
    """NetCDF calls a full disk "Permission denied" or "HDF error". A plain write names it."""
    try:
        yield
    except (OSError, RuntimeError):
        with path.open("ab") as file:
            file.write(os.urandom(PROBE_BYTES))  # zeros take no room on a disk that compresses
        raise


def suffix_for(dataset: xr.Dataset) -> str:
    """Large results are Zarr, which many workers can write at once."""
    return ".zarr" if _large(dataset) else ".nc"


def _large(dataset: xr.Dataset) -> dict[Any, xr.DataArray]:
    return {
        k: own for k, own in dataset.items() if own.dims[:1] == ("time",) and is_large(own.size)
    }


def _write_in_blocks(store: Path, name: str, maps: xr.Variable) -> None:
    import zarr

    blocks = day_blocks(maps.shape)
    attrs = {key: np.asarray(value).tolist() for key, value in maps.attrs.items()}
    target = zarr.open_group(store.absolute(), use_consolidated=False).create_array(
        name,
        shape=maps.shape,
        dtype=maps.dtype,
        chunks=(blocks[0].stop, *(min(size, 128) for size in maps.shape[1:])),
        fill_value=np.nan if maps.dtype.kind == "f" else None,
        attributes=attrs | {"_ARRAY_DIMENSIONS": list(map(str, maps.dims))},
    )
    list(run_jobs(lambda days: partial(_copy, maps[days], target, days), blocks))
    zarr.consolidate_metadata(store)


def _copy(maps: xr.Variable, target: Any, days: slice) -> None:
    target[days] = maps.to_numpy()


def _encoding(variable: xr.Variable, is_coordinate: bool, in_zarr: bool) -> dict[str, object]:
    if is_coordinate and variable.dtype.kind == "M":
        return {"units": "days since 1970-01-01", "calendar": "standard", "dtype": "int32"}
    if is_coordinate and variable.ndim < 2:
        return {"_FillValue": None}  # CF allows a coordinate none
    if variable.dims == ("time", "lat", "lon"):  # quick to read by days, and by tiles
        sizes = tuple(map(min, variable.shape, (128, 64, 64)))
        return {"chunks": sizes} if in_zarr else {"zlib": True, "complevel": 1, "chunksizes": sizes}
    if in_zarr or variable.dtype.kind not in "biuf" or not (variable.ndim and variable.size):
        return {}
    return {"zlib": True, "complevel": 1} if variable.ndim > 2 else {"fletcher32": True}  # checked


def is_ours(path: Path, kind: str, signature: str | None) -> bool:
    try:
        if signature is not None:
            with path.open(errors="replace") as file:
                return signature in file.read(1200)
        with open_file(path) as dataset:
            return dataset.attrs.get(OUTPUT_MARK) == kind
    except (OSError, InputError):
        return False
