"""Write results whole or not at all, and never over a file that is not an earlier one of ours."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal

import netCDF4
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.fields.files import OUTPUT_MARK
from offing.report.page import GENERATOR
from offing.verify.scorecard import COLUMNS

Writer = Callable[[Path], object]

# What each kind of text output begins with. NetCDF outputs name their kind in an attribute.
SIGNATURES = {
    "report": GENERATOR,
    "table": ",".join(COLUMNS[:11]),
    "table of trials": "trial,stage,skill,",
    "table of storm scores": "model,lead,rmse_near,",
    "tuning journal": f'"{OUTPUT_MARK}": "tuning"',
}


def check_targets(targets: Mapping[Path, str]) -> None:
    """Refuse unless each path can be written and is free, or holds an output of the given kind."""
    for path, kind in targets.items():
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: {folder} is not a folder.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: {folder} is read-only.")
        if os.path.lexists(path) and not _is_ours(path, kind):
            raise InputError(
                f"{path} is in the way, and is not a {kind} that Offing wrote. "
                "Move it, or choose another --out."
            )


def write_outputs(targets: Mapping[Path, str], writers: Iterable[Writer]) -> None:
    """Write a folder's files beside their targets, then rename them all into place."""
    check_targets(targets)
    (folder,) = {path.parent for path in targets}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".offing-", dir=folder) as scratch:
        for path, write in zip(targets, writers, strict=True):
            write(Path(scratch, path.name))
        for path in targets:
            Path(scratch, path.name).replace(path)


def text_writer(text: str) -> Writer:
    return lambda path: path.write_text(text, encoding="utf-8")


def table_writer(table: pd.DataFrame) -> Writer:
    return lambda path: table.to_csv(path, index=False, float_format="%.7g")


def netcdf_writer(kind: str, root: xr.Dataset, groups: Mapping[str, xr.Dataset] = {}) -> Writer:
    """A writer of a compressed NetCDF file that is marked as an output of that kind."""
    parts = {"/": root.assign_attrs({OUTPUT_MARK: kind}), **groups}

    def write(path: Path) -> None:
        for group, dataset in parts.items():
            encoding = {
                name: _encoding(variable, is_coordinate=name in dataset.coords)
                for name, variable in dataset.variables.items()
            }
            mode: Literal["w", "a"] = "w" if group == "/" else "a"
            dataset.to_netcdf(path, mode, engine="netcdf4", group=group, encoding=encoding)

    return write


def _encoding(variable: xr.Variable, *, is_coordinate: bool) -> dict[str, object]:
    if is_coordinate and variable.dtype.kind == "M":
        return {"units": "days since 1970-01-01", "calendar": "standard", "dtype": "int32"}
    if is_coordinate:
        return {"_FillValue": None}  # CF allows a coordinate none
    return {"zlib": True, "complevel": 1} if variable.ndim > 2 else {}


def _is_ours(path: Path, kind: str) -> bool:
    try:
        if kind in SIGNATURES:
            with path.open(errors="replace") as file:
                return SIGNATURES[kind] in file.read(400)
        with netCDF4.Dataset(path) as dataset:
            return getattr(dataset, OUTPUT_MARK, None) == kind
    except OSError:
        return False
