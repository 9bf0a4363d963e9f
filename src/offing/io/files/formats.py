"""Open a file of any format that Offing reads, as a lazy Dataset."""

import bz2
import gzip
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from json import JSONDecodeError
from pathlib import Path
from typing import IO, Any

import netCDF4
import xarray as xr

from offing.errors import InputError, NoSuchData, NotDaily
from offing.io.files.finding import (
    GRIB,
    NETCDF,
    OTHER_SPREADSHEETS,
    RASTERS,
    TABLES,
    WORKBOOKS,
    is_zarr,
)
from offing.io.tables.cells import NoTable
from offing.io.tables.reader import NO_POSITION, open_table, open_workbook

# A file's first bytes outweigh its suffix, because the Climate Data Store names zip files `.nc`.
MAGIC_NUMBERS = {
    b"CDF": "NetCDF-3",
    b"GRIB": "GRIB",
    b"PK\x03\x04": "zip",
    b"\x1f\x8b": "gzip",
    b"BZh": "bzip2",
}

SUFFIXES = {"CSV": TABLES, "GeoTIFF": RASTERS, "GRIB": GRIB}  # any other suffix is tried as NetCDF

MAX_UNPACKED = 8 * 2**30  # bytes from one compressed file; a judgement

ZARR_ENGINE = {"engine": "zarr", "consolidated": False}  # not every store is consolidated

# What the libraries raise for a damaged file.
DAMAGED = (OSError, RuntimeError, EOFError, JSONDecodeError, zlib.error, zipfile.BadZipFile)


def format_of(path: Path) -> str:
    """The name of a file's format: "Zarr", "Excel", "NetCDF" or one of those above."""
    if is_zarr(path):
        return "Zarr"
    if path.suffix.lower() in WORKBOOKS | OTHER_SPREADSHEETS:  # most of which are zip files
        return "Excel"
    with path.open("rb") as file:
        start = file.read(4)
    by_content = [kind for magic, kind in MAGIC_NUMBERS.items() if start.startswith(magic)]
    by_name = [kind for kind, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes]
    return (by_content or by_name or ["NetCDF"])[0]


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn any error in reading a file into an `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"Cannot use {path}: {error}".rstrip(".") + ".") from None
    except PermissionError:
        raise InputError(f"Cannot read {path}: permission denied.") from None
    except FileNotFoundError:
        raise InputError(f"Cannot read {path}: it is gone, or is a broken link.") from None
    except DAMAGED as error:
        kind = format_of(path).removesuffix("-3")
        raise InputError(f"Cannot read {path}: it is empty, damaged or not {kind}.") from error


@contextmanager
def open_file(path: Path, *, runs: bool = False) -> Iterator[xr.Dataset]:
    """Open a file without decoding its times. Any error within the block names the file.

    With `runs`, a GRIB file keeps its runs and its steps as two axes.
    """
    with errors_naming(path), ExitStack() as stack:
        parts = unpacked(path, stack)
        yield _merged([open_unpacked(part, stack, path, runs=runs) for part in parts])


def unpacked(path: Path, stack: ExitStack) -> list[Path]:
    """A file itself, or the data files in it if it is compressed. They last as long as `stack`."""
    if (kind := format_of(path)) not in ("zip", "gzip", "bzip2"):
        return [path]
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    return [file for part in _unpack(path, kind, folder) for file in unpacked(part, stack)]


def require_grib() -> None:
    """Refuse a GRIB file if the libraries that read it are not installed."""
    if not find_spec("cfgrib"):
        raise InputError("it is GRIB, which needs an extra: pip install 'offing[grib]'")


def check_complete(path: Path) -> None:
    """Refuse a truncated NetCDF-3 file. netCDF4 would read its lost end as zeros; SciPy fails."""
    from scipy.io import netcdf_file  # slow to import

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            if file.read(4) == b"CDF\x05":  # which SciPy cannot read
                with netCDF4.Dataset(path) as dataset:
                    data_bytes = sum(v.size * v.dtype.itemsize for v in dataset.variables.values())
                complete = path.stat().st_size > data_bytes
            else:
                file.seek(0)
                netcdf_file(file, mmap=True).close()
                complete = True
        except ValueError, IndexError, TypeError:
            complete = False
    if not complete:
        raise InputError("it is cut short, as after an interrupted download")


def open_unpacked(
    path: Path, stack: ExitStack, label: Path, *, runs: bool = False, stations: bool = False
) -> xr.Dataset:
    """Open a file that is not compressed. See `open_file` and `open_table` for the options.

    `label` is the user's file, from which this one may have been unpacked.
    """
    kind = format_of(path)
    if kind in ("CSV", "Excel"):
        return _open_table(path, kind, label, stations)
    if kind == "GRIB":
        return _open_grib(path, runs)
    if kind == "GeoTIFF":
        raise NotDaily("it is a raster with no dates or units. Use the provider's NetCDF files")
    if kind == "NetCDF-3":
        check_complete(path)
    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
    options |= ZARR_ENGINE if kind == "Zarr" else {"engine": "netcdf4"}
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        return stack.enter_context(xr.open_dataset(path, create_default_indexes=False, **options))


def _open_table(path: Path, kind: str, label: Path, stations: bool) -> xr.Dataset:
    """A text file with no table may be notes. `NoSuchData` lets a folder be read without it."""
    suffix = path.suffix.lower()
    if suffix in OTHER_SPREADSHEETS:
        raise InputError(f"Offing does not read {suffix} files. Save it as .xlsx or CSV")
    try:
        return (open_table if kind == "CSV" else open_workbook)(path, label, stations)
    except NoTable as error:
        with path.open("rb") as file:
            failed_download = file.read(1) in (b"", b"<")  # it is empty, or an error page
        if failed_download or suffix in (".csv", ".tsv"):
            raise
        raise NoSuchData(str(error)) from None


def _open_grib(path: Path, runs: bool) -> xr.Dataset:
    require_grib()
    import cfgrib
    import eccodes

    # No index is written beside the user's file.
    time_dims = ["time", "step"] if runs else ["valid_time"]
    options = {"indexpath": "", "time_dims": time_dims, "errors": "raise"}
    try:
        return _merged(cfgrib.open_datasets(str(path), options, decode_timedelta=False))
    except (eccodes.CodesInternalError, ValueError, KeyError) as error:
        raise OSError from error


def _merged(parts: list[xr.Dataset]) -> xr.Dataset:
    """Merge the datasets in one archive or GRIB file, which must be variables on one grid."""
    if not parts:
        raise InputError("it holds no NetCDF, GRIB or CSV data")
    if not parts[1:]:
        return parts[0]
    if any(NO_POSITION in part.attrs for part in parts):
        raise InputError("it holds several tables. Unpack it into a folder")
    indexed = [xr.decode_cf(part, decode_timedelta=False) for part in parts]
    indexed = [part.assign_coords({d: part[d].values for d in part.dims}) for part in indexed]
    plain = [part.reset_coords(drop=True) for part in indexed]
    if len({frozenset(part.data_vars) for part in plain}) < len(plain):
        raise InputError("it holds several files of one variable. Unpack it into a folder")
    axes = [part[dim] for part in plain for dim in part.dims if part[dim].dtype.kind == "f"]
    if len({(axis.name, axis.values.tobytes()) for axis in axes}) > len({a.name for a in axes}):
        raise InputError("it holds data on several grids. Save each as a file of its own")
    return xr.merge(plain, join="outer", compat="override", combine_attrs="override")


def _unpack(path: Path, kind: str, folder: Path) -> Iterator[Path]:
    """Decompress the data files into `folder`. They get new names, so none can land outside it."""
    if kind != "zip":
        with gzip.open(path) if kind == "gzip" else bz2.open(path) as stream:
            yield _copy(stream, folder / f"part{Path(path.stem).suffix}")  # type: ignore[arg-type]
        return
    with zipfile.ZipFile(path) as archive:
        names = list(map(Path, archive.namelist()))
        suffixes = {name.suffix for name in names}
        wanted = suffixes & (NETCDF | GRIB) or suffixes & {".csv"} or TABLES
        for number, name in enumerate(names):
            if name.suffix in wanted and not name.name.startswith("."):
                with archive.open(archive.filelist[number]) as stream:
                    yield _copy(stream, folder / f"{number}{name.suffix}")


def _copy(stream: IO[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        while block := stream.read(2**20):
            if file.write(block) + file.tell() > MAX_UNPACKED:
                raise InputError(f"it unpacks to over {MAX_UNPACKED >> 30} GB. Unpack it first")
    return target
