"""Open a file of any format that Offing reads, as a lazy Dataset. A fault names the file."""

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

from offing.errors import InputError, NotDaily, NotThere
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
from offing.io.tables.reader import NO_PLACE, open_table, open_workbook

# Files are told apart by their first bytes: the Climate Data Store names zip files `.nc`.
SIGNATURES = {
    b"CDF": "NetCDF-3",
    b"GRIB": "GRIB",
    b"PK\x03\x04": "zip",
    b"\x1f\x8b": "gzip",
    b"BZh": "bzip2",
}

MAX_UNPACKED = 8 * 2**30


def format_of(path: Path) -> str:
    if is_zarr(path):
        return "Zarr"
    if path.suffix.lower() in WORKBOOKS | OTHER_SPREADSHEETS:  # most of which are zip files
        return "Excel"
    with path.open("rb") as file:
        start = file.read(4)
    named = (("CSV", TABLES), ("GeoTIFF", RASTERS), ("GRIB", GRIB))
    by_name = next((kind for kind, own in named if path.suffix.lower() in own), "NetCDF")
    return next((kind for mark, kind in SIGNATURES.items() if start.startswith(mark)), by_name)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn any fault in reading a file into a message about that file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"Cannot use {path}: {error}".rstrip(".") + ".") from None
    except PermissionError:
        raise InputError(f"Cannot read {path}: permission denied.") from None
    except FileNotFoundError:
        raise InputError(f"Cannot read {path}: it is gone, or is a broken link.") from None
    except (
        OSError,
        RuntimeError,
        EOFError,
        JSONDecodeError,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        kind = format_of(path).removesuffix("-3")
        raise InputError(f"Cannot read {path}: it is empty, damaged or not {kind}.") from error


@contextmanager
def open_file(path: Path) -> Iterator[xr.Dataset]:
    """Times are left as stored."""
    with naming(path), ExitStack() as stack:
        yield _open(path, stack, path)


def check_whole(path: Path) -> None:
    """netCDF4 reads the lost end of a NetCDF-3 file as zeros, with no error. SciPy does not."""
    from scipy.io import netcdf_file  # slow to import

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            if file.read(4) == b"CDF\x05":  # which SciPy cannot read
                with netCDF4.Dataset(path) as own:
                    least = sum(v.size * v.dtype.itemsize for v in own.variables.values())
                whole = path.stat().st_size > least
            else:
                file.seek(0)
                netcdf_file(file, mmap=True).close()
                whole = True
        except (ValueError, IndexError, TypeError):
            whole = False
    if not whole:
        raise InputError("it is cut short, as after an interrupted download")


def _open(path: Path, stack: ExitStack, label: Path) -> xr.Dataset:
    """`label` is the user's file, from which this one may have been unpacked."""
    kind = format_of(path)
    if kind in ("CSV", "Excel"):
        return _open_table(path, kind, label)
    if kind == "GRIB":
        return _open_grib(path)
    if kind == "GeoTIFF":
        raise NotDaily("it is a raster with no dates or units. Use the provider's NetCDF files")
    if kind in ("zip", "gzip", "bzip2"):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return _merged([_open(part, stack, label) for part in _unpack(path, kind, folder)])
    if kind == "NetCDF-3":
        check_whole(path)
    engine: dict[str, Any] = {"engine": "netcdf4"}
    if kind == "Zarr":
        engine = {"engine": "zarr", "consolidated": False}
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        plain: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
        return stack.enter_context(
            xr.open_dataset(path, create_default_indexes=False, **plain, **engine)
        )


def _open_table(path: Path, kind: str, label: Path) -> xr.Dataset:
    """Notes lie beside the data in many folders, so a file of them is left out if others serve."""
    suffix = path.suffix.lower()
    if suffix in OTHER_SPREADSHEETS:
        raise InputError(f"Offing does not read {suffix} files. Save it as .xlsx or CSV")
    try:
        return (open_table if kind == "CSV" else open_workbook)(path, label)
    except NoTable as error:
        with path.open("rb") as file:
            failed_download = file.read(1) in (b"", b"<")  # it is empty, or an error page
        if failed_download or suffix in (".csv", ".tsv"):
            raise
        raise NotThere(str(error)) from None


def _open_grib(path: Path) -> xr.Dataset:
    if not find_spec("cfgrib"):
        raise InputError("it is GRIB, which needs an extra: pip install 'offing[grib]'")
    import cfgrib
    import eccodes

    # One axis of valid times, whatever the runs and steps; no index file beside the user's.
    options = {"indexpath": "", "time_dims": ["valid_time"], "errors": "raise"}
    try:
        return _merged(cfgrib.open_datasets(str(path), options, decode_timedelta=False))
    except (eccodes.CodesInternalError, ValueError, KeyError) as error:
        raise OSError from error


def _merged(parts: list[xr.Dataset]) -> xr.Dataset:
    if not parts:
        raise InputError("it holds no NetCDF, GRIB or CSV data")
    if not parts[1:]:
        return parts[0]
    if any(NO_PLACE in part.attrs for part in parts):
        raise InputError("it holds several tables. Unpack it into a folder")
    indexed = [xr.decode_cf(part, decode_timedelta=False) for part in parts]
    indexed = [part.assign_coords({d: part[d].values for d in part.dims}) for part in indexed]
    plain = [part.reset_coords(drop=True) for part in indexed]
    if len({frozenset(part.data_vars) for part in plain}) < len(plain):
        raise InputError("it holds several files of one variable. Unpack it into a folder")
    axes = {
        (dim, part[dim].values.tobytes())
        for part in plain
        for dim in part.dims
        if part[dim].dtype.kind == "f"
    }
    if len(axes) > len(dict(axes)):
        raise InputError("it holds data on several grids. Save each as a file of its own")
    return xr.merge(plain, join="outer", compat="override", combine_attrs="override")


def _unpack(path: Path, kind: str, folder: Path) -> Iterator[Path]:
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
