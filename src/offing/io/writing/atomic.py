"""Write files whole or not at all, and replace only Offing's earlier outputs."""

import os
import re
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

Signature = str | re.Pattern[str]  # text near the start of a file, which shows that Offing wrote it

SCRATCH = ".offing-"  # the prefix of scratch folders, which are hidden so that readers skip them

# These are judgements.
SIGNATURE_WITHIN = 1200  # characters from the start of a file
PROBE_BYTES = 2**20  # more than is left on a full disk
CHUNKS = (128, 64, 64)  # of (time, lat, lon), so that both maps and tiles are quick to read
LARGE_CHUNK_SIDE = 128  # rows and columns, for maps that are written by blocks of days


def check_file(path: PathLike, kind: str, signature: Signature | None = None) -> None:
    """Refuse a path that cannot be written, or that holds anything but an earlier such output."""
    path = Path(path).expanduser()
    check_folder_is_writable(path.parent)
    if os.path.lexists(path) and not is_ours(path, kind, signature):
        raise in_the_way(path, kind)


def in_the_way(path: Path, kind: str) -> InputError:
    """The error for a file that must not be replaced."""
    advice = "Move it, or choose another --out."
    return InputError(f"{path} is in the way, and is not a {kind} that Offing wrote. {advice}")


def is_ours(path: Path, kind: str, signature: Signature | None) -> bool:
    """Whether Offing wrote a file as an output of that kind.

    A text file or a figure must hold its `signature`. Without one, the file must be NetCDF or Zarr
    and name its kind in an attribute.
    """
    try:
        if signature is None:
            with open_file(path) as dataset:
                return dataset.attrs.get(OUTPUT_MARK) == kind
        with path.open(errors="replace") as file:
            start = file.read(SIGNATURE_WITHIN)
    except OSError, InputError:
        return False
    return signature in start if isinstance(signature, str) else bool(signature.search(start))


def check_folder_is_writable(path: PathLike) -> None:
    """Refuse unless `path` is a folder that can be written, or can be made as one."""
    path = Path(path).expanduser()
    folder = next(filter(os.path.lexists, (path, *path.absolute().parents)))
    if not folder.is_dir():
        raise InputError(f"Cannot write to {path}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write to {path}: {folder} is read-only.")


def write_dataset(
    path: PathLike, kind: str, root: xr.Dataset, groups: Mapping[str, xr.Dataset] = {}
) -> Path:
    """Write a dataset and any groups as an output of that kind, and return the path."""
    check_file(path := Path(path).expanduser(), kind)
    with staging(path.parent, {path.name: dataset_writer(kind, root, groups)}):
        return path


def write_text_if_changed(path: Path, text: str) -> None:
    """Replace a file whole, unless it holds that text already."""
    if not (path.exists() and path.read_bytes() == text.encode()):
        with staging(path.parent, {path.name: lambda file: file.write_bytes(text.encode())}):
            pass


@contextmanager
def staging(folder: Path, writers: Mapping[str, Writer], prefix: str = SCRATCH) -> Iterator[None]:
    """Write files beside their targets, and rename them into place if the block succeeds.

    `writers` maps each name in `folder` to its writer. `prefix` begins the scratch folder's name.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as scratch:
        for name, write in writers.items():
            try:
                write(Path(scratch, name))
            except (OSError, RuntimeError) as error:  # NetCDF raises the second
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
        write_group = _write_zarr if path.suffix == ".zarr" else _write_netcdf
        for group, dataset in parts.items():
            write_group(dataset, path, group, "w" if group == "/" else "a")

    return write


def suffix_for(dataset: xr.Dataset) -> str:
    """The suffix of a result. A large one is Zarr, which many workers can write at once."""
    return ".zarr" if _large_maps(dataset) else ".nc"


def _large_maps(dataset: xr.Dataset) -> list[Any]:
    return [k for k, maps in dataset.items() if maps.dims[:1] == ("time",) and is_large(maps.size)]


def _write_netcdf(dataset: xr.Dataset, path: Path, group: str, mode: Literal["w", "a"]) -> None:
    encoding = {name: _encoding(dataset, name, in_zarr=False) for name in dataset.variables}
    try:
        dataset.to_netcdf(path, mode, engine="netcdf4", group=group, encoding=encoding)
    except OSError, RuntimeError:
        # NetCDF calls a full disk "Permission denied" or "HDF error". A plain write names it.
        with path.open("ab") as file:
            file.write(os.urandom(PROBE_BYTES))  # zeros take no room on a disk that compresses
        raise


def _write_zarr(dataset: xr.Dataset, path: Path, group: str, mode: Literal["w", "a"]) -> None:
    small = dataset.drop_vars(large := _large_maps(dataset))
    encoding = {name: _encoding(small, name, in_zarr=True) for name in small.variables}
    small.to_zarr(path, mode=mode, group=group, encoding=encoding, zarr_format=2)
    for name in large:
        _write_in_blocks(path, str(name), dataset[name].variable)


def _write_in_blocks(store: Path, name: str, maps: xr.Variable[Any, Any]) -> None:
    """Add a variable to a store, in parallel. xarray would need Dask to do so in parts."""
    import zarr

    blocks = day_blocks(maps.shape)
    attrs = {key: np.asarray(value).tolist() for key, value in maps.attrs.items()}
    target = zarr.open_group(store.absolute(), use_consolidated=False).create_array(
        name,
        shape=maps.shape,
        dtype=maps.dtype,
        chunks=(blocks[0].stop, *(min(size, LARGE_CHUNK_SIDE) for size in maps.shape[1:])),
        fill_value=np.nan if maps.dtype.kind == "f" else None,
        attributes=attrs | {"_ARRAY_DIMENSIONS": list(map(str, maps.dims))},
    )
    list(run_jobs(lambda days: partial(_copy, maps[days], target, days), blocks))
    zarr.consolidate_metadata(store)


def _copy(maps: xr.Variable[Any, Any], target: Any, days: slice) -> None:
    target[days] = maps.to_numpy()


def _encoding(dataset: xr.Dataset, name: Any, *, in_zarr: bool) -> dict[str, object]:
    """How to store a variable. In NetCDF, numbers are either compressed or given a checksum."""
    variable, is_coordinate = dataset.variables[name], name in dataset.coords
    if is_coordinate and variable.dtype.kind == "M":
        if (variable.values != variable.values.astype("M8[D]")).any():
            return {"units": "hours since 1970-01-01", "calendar": "standard", "dtype": "float64"}
        return {"units": "days since 1970-01-01", "calendar": "standard", "dtype": "int32"}
    if is_coordinate and variable.ndim < 2:
        return {"_FillValue": None}  # CF forbids a fill value in a coordinate
    if variable.dims == ("time", "lat", "lon"):
        sizes = tuple(map(min, variable.shape, CHUNKS, strict=False))
        return {"chunks": sizes} if in_zarr else {"zlib": True, "complevel": 1, "chunksizes": sizes}
    if in_zarr or variable.dtype.kind not in "biuf" or not (variable.ndim and variable.size):
        return {}
    are_maps = variable.ndim > 2 and "lat" in variable.dims  # whose land compresses well
    return {"zlib": True, "complevel": 1} if are_maps else {"fletcher32": True}
