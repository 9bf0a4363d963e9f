"""Find the files that an input names."""

import glob
import os
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from pathlib import Path

import xarray as xr

from offing.errors import InputError
from offing.progress import notice

PathLike = str | os.PathLike[str]
Inputs = PathLike | Sequence[PathLike]

NETCDF = {".nc", ".nc3", ".nc4", ".cdf", ".netcdf"}
GRIB = {".grib", ".grb", ".grib1", ".grb1", ".grib2", ".grb2"}
TABLES = {".csv", ".tsv", ".txt", ".dat"}
WORKBOOKS = {".xlsx", ".xlsm"}
OTHER_SPREADSHEETS = {".xls", ".xlsb", ".ods"}  # these are refused, with advice
RASTERS = {".tif", ".tiff"}
COMPRESSED = {".gz", ".bz2", ".zip"}
SIDECARS = {".md5", ".sha256", ".xml", ".json", ".idx"}  # files that providers put beside the data
ZARR_METADATA = ("zarr.json", ".zgroup")

MAX_FILES = 200_000  # a judgement, which allows twenty years of hourly files

# The global attribute that says which of Offing's outputs a NetCDF file is.
OUTPUT_MARK = "offing_output"


def input_names(inputs: Inputs) -> list[str]:
    """One path or several, as a list of strings."""
    if isinstance(inputs, xr.DataArray | xr.Dataset):
        raise InputError("open_field reads files. Give an array to as_field, fit or backtest.")
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return [os.fspath(path) for path in paths]


def find_files(inputs: Inputs) -> list[Path]:
    """The files and Zarr stores that paths, folders and globs name, each once."""
    found: dict[str, Path] = {}
    for name in input_names(inputs):
        for file in _named_by(name):
            found.setdefault(os.path.normpath(file.absolute()), file)
            if len(found) > MAX_FILES:
                raise InputError(f"{name} holds over {MAX_FILES:,} files, which is the limit.")
    if not found:
        raise InputError("No input was given.")
    return list(found.values())


def expand(name: str) -> list[Path]:
    """The path of that name, or else those that it matches as a glob."""
    path = Path(name).expanduser()
    matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not (name and matches):
        raise InputError(f"No such file or folder: {name}")
    return list(map(Path, sorted(matches)))


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr store, of format 2 or 3."""
    return path.is_dir() and any((path / mark).exists() for mark in ZARR_METADATA)


def _named_by(name: str) -> Iterator[Path]:
    """The files of one input. A folder's tables may be notes, so they count only without maps."""
    for match in (matches := expand(name)):
        if match.is_dir() and not is_zarr(match):
            files = list(_within(match, {match.resolve()}, NETCDF | GRIB))
            if all(map(_among_results, files)):
                files += _tables_within(match)
            if not files and len(matches) == 1:
                raise InputError(f"{name} holds no NetCDF, GRIB, Zarr, CSV or Excel data.")
            yield from files
        elif len(matches) == 1 or match.suffix not in SIDECARS:
            yield match


def _tables_within(folder: Path) -> list[Path]:
    """A spreadsheet that cannot be read is left out if the folder has other tables."""
    found = _within(folder, {folder.resolve()}, TABLES | WORKBOOKS | OTHER_SPREADSHEETS)
    tables = list(filterfalse(_among_results, found))
    unread = [path for path in tables if path.suffix.lower() in OTHER_SPREADSHEETS]
    if len(unread) == len(tables):
        return tables
    for path in unread:
        notice(f"Left out {path}: save it as .xlsx or CSV.")
    return [path for path in tables if path not in unread]


def _among_results(path: Path) -> bool:
    return (path.parent / "report.html").exists()


def _within(folder: Path, visited: set[Path], wanted: set[str]) -> Iterator[Path]:
    """The Zarr stores, and the files with a `wanted` suffix, at any depth in a folder."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        suffixes = [suffix.lower() for suffix in path.suffixes]
        is_compressed = COMPRESSED.intersection(suffixes[-1:])
        if entry.name.startswith((".", "~$")):  # hidden, or the lock on an open workbook
            continue
        if entry.is_dir():
            if is_zarr(path):
                yield path
            elif path.resolve() not in visited:  # a symbolic link can form a loop
                visited.add(path.resolve())
                yield from _within(path, visited, wanted)
        elif wanted.intersection(suffixes[-2:] if is_compressed else suffixes[-1:]):
            yield path
        elif suffixes[-1:] == [".zip"]:
            notice(f"Left out {path}: name it on its own, or unpack it.")
        elif wanted.intersection(suffixes) and suffixes[-1] not in SIDECARS:
            notice(f"Left out {path}: it looks like an unfinished download.")
