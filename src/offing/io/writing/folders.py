"""Write a command's results, and never over the user's files or another command's."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from filelock import FileLock

from offing.errors import InputError
from offing.io.files.finding import OUTPUT_MARK, PathLike
from offing.io.writing import atomic
from offing.io.writing.atomic import SCRATCH, Writer
from offing.io.writing.authors import MANIFEST, manifest_text, read_authors, read_manifest

Content = str | pd.DataFrame | xr.Dataset | Writer

FIGURE_SUFFIXES = (".png", ".svg", ".gif", ".tex")  # of what `--figures` writes
STAGED = f"{SCRATCH}results-"  # the prefix of a folder of unfinished results

CSV_OPTIONS: dict[str, Any] = {"index": False, "float_format": "%.7g"}

GENERATOR = '<meta name="generator" content="Offing">'  # in the head of every page
MADE_BY = "Made by Offing"  # in the metadata of every figure

# Every table of scores has the columns `model` and `lead`, whatever its scores are.
SCORE_TABLES = (
    *("scores.csv", "levels.csv"),
    *("storm_scores.csv", "eddy_scores.csv", "probability_scores.csv"),
    *("pair_scores.csv", "seed_scores.csv", "source_scores.csv", "site_scores.csv"),
    "outlook_scores.csv",
)
SCORES_HEADER = re.compile(r"\A(\w+,)*model,(\w+,)*lead,")

# What each other text output has in its first lines.
SIGNATURES = {
    "report.html": GENERATOR,
    "ranking.csv": "model,rank,relative_rmse,tied_with,",
    "trials.csv": "trial,stage,skill,",
    "eddies.csv": "speed_m_s,track,split_from,merged_into,",
    "eddies.geojson": f'"{OUTPUT_MARK}":"eddies"',
    "tracks.csv": "track,polarity,start,end,days_seen,",
    "kuroshio.csv": "index,path,looping_below,",
    "heatwaves.csv": "category,cut_at_start,cut_at_end,",
    "heatwave_years.csv": "year,events,days,intensity,days_with_data,",
    "sites.csv": "site,lat,lon,cell_lat,cell_lon,moved_km,",
    "cold_spells.csv": "category,cut_at_start,cut_at_end,",
    "cold_spell_years.csv": "year,events,days,intensity,days_with_data,",
    "tuning.json": f'"{OUTPUT_MARK}": "tuning"',
}

# The kind that each NetCDF output names in an attribute. Earlier outputs hold these very words.
KINDS = {
    "forecast.nc": "forecast",
    "scores_by_*.nc": "set of scores",
    "forecasts_*.nc": "set of backtest forecasts",
    "learned_*.nc": "summary of learning",
    "eofs.nc": "set of modes",
    "reconstruction.nc": "reconstruction",
    "currents.nc": "set of currents",
    "heatwaves.nc": "set of heatwave maps",
    "cold_spells.nc": "set of cold spell maps",
    "daily_currents.nc": "set of currents",
    "baselines.nc": "set of baselines",
    "weekly.nc": "set of weekly means",
    "heat_stress.nc": "set of heat stress maps",
    "simulated_sea.nc": "field",
}


@dataclass(frozen=True)
class Output:
    """The files that a command writes to one folder."""

    folder: PathLike
    contents: Mapping[str, Content]  # by file name
    outdated: Collection[str] = ()  # the command's earlier files to remove, unless written again


def check_folder(out: PathLike, command: str, names: Collection[str]) -> None:
    """Refuse unless `command` can write files of these `names` in the folder `out`."""
    folder = Path(out).expanduser()
    atomic.check_folder_is_writable(folder)
    for name in names:
        if os.path.lexists(folder / name) and not _is_ours(folder / name):
            raise atomic.in_the_way(folder / name, _kind(name))
    if taken := files_of_others(folder, command, names):
        others = " and ".join(f"`offing {other}`" for other in dict.fromkeys(taken.values()))
        raise InputError(
            f"{folder} holds results of {others} that `offing {command}` would replace: "
            f"{', '.join(taken)}. Choose another --out, or move those results away."
        )


def files_of_others(folder: Path, command: str, names: Iterable[str]) -> dict[str, str]:
    """Map each of the `names` in `folder` that another command wrote to that command."""
    authors = read_authors(folder)
    return {name: authors[name] for name in names if authors.get(name, command) != command}


def write_outputs(command: str, *outputs: Output | None) -> list[Path]:
    """Write all the `outputs` of `command` or none of them, and return the paths.

    A large dataset becomes a Zarr store. An output that is None is skipped.
    """
    paths: list[Path] = []
    contents: dict[Path, dict[str, Content]] = {}
    outdated: dict[Path, set[str]] = {}
    for output in filter(None, outputs):
        folder = Path(output.folder).expanduser()
        named = {_stored_name(name, item): item for name, item in output.contents.items()}
        check_folder(folder, command, named)
        paths += [folder / name for name in named]
        contents.setdefault(folder.resolve(), {}).update(named)
        outdated.setdefault(folder.resolve(), set()).update(output.outdated, output.contents)
    with ExitStack() as locks:
        for folder in sorted(contents):  # a fixed order of locks avoids deadlock
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(folder / f"{SCRATCH}lock"))
        with ExitStack() as staged:
            for folder, named in contents.items():
                check_folder(folder, command, named)  # another run may have held the lock first
                for abandoned in folder.glob(f"{STAGED}*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
                writers = _writers(folder, command, named)
                staged.enter_context(atomic.staging(folder, writers, STAGED))
        for folder, names in outdated.items():
            stores = {name.replace(".nc", ".zarr") for name in names}
            _remove(folder, command, (names | stores) - set(contents[folder]))
    return paths


def _stored_name(name: str, content: Content) -> str:
    if isinstance(content, xr.Dataset):
        return str(Path(name).with_suffix(atomic.suffix_for(content)))
    return name


def _writers(folder: Path, command: str, contents: Mapping[str, Content]) -> dict[str, Writer]:
    manifest = manifest_text(read_authors(folder) | dict.fromkeys(contents, command))
    return {name: writer_for(name, item) for name, item in {MANIFEST: manifest, **contents}.items()}


def _remove(folder: Path, command: str, names: Iterable[str]) -> None:
    authors = read_authors(folder)
    for name in names:
        path = folder / name
        if authors.get(name) == command and _is_ours(path):
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def _is_ours(path: Path) -> bool:
    name, folder = path.name, path.parent
    if name in SCORE_TABLES:
        # A user's scores could have such a header too, so the folder must confirm it. One that was
        # written before there were manifests does so by its page.
        confirmed = name in read_manifest(folder) or _is_ours(folder / "report.html")
        return confirmed and atomic.is_ours(path, name, SCORES_HEADER)
    signature = MADE_BY if name.endswith(FIGURE_SUFFIXES) else SIGNATURES.get(name)
    if signature is None and not name.endswith((".nc", ".zarr")):
        return name in read_manifest(folder)  # the text of a user's own section has no signature
    return atomic.is_ours(path, _kind(name), signature)


def table_text(table: pd.DataFrame) -> str:
    """A table as the text of its CSV file."""
    return str(_as_text(table).to_csv(**CSV_OPTIONS))


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any user's name that a spreadsheet would run as a formula."""
    table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    named = {
        key: table[key].replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
        for key in ("site", "model", "baseline", "other", "tied_with", "area", "place", "name")
        if key in table
    }
    return table.assign(**named)


def _kind(name: str) -> str:
    if name.endswith(".zarr"):  # so that a user's Zarr copy of a NetCDF result is never replaced
        return f"{_kind(name.removesuffix('.zarr') + '.nc')} in Zarr"
    return next((kind for pattern, kind in KINDS.items() if Path(name).match(pattern)), name)


def writer_for(name: str, content: Content) -> Writer:
    """What writes some content as the result of that name."""
    if isinstance(content, str):
        return lambda path: path.write_text(content, encoding="utf-8")
    if isinstance(content, pd.DataFrame):
        return lambda path: _as_text(content).to_csv(path, **CSV_OPTIONS)
    return content if callable(content) else atomic.dataset_writer(_kind(name), content)
