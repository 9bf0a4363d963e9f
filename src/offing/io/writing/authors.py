"""Record which command wrote each file in a folder of results."""

import fnmatch
import re
from pathlib import Path

import msgspec

from offing.errors import InputError
from offing.io.files.formats import open_file
from offing.io.writing.atomic import SCRATCH, is_ours

MANIFEST = f"{SCRATCH}authors.json"  # maps a file's name to the command that wrote it

# These patterns serve only for folders that were written before Offing kept a manifest, so a new
# output needs no entry here.
_SCORES = "report.html scores.csv scores_by_* *_scores.csv learned_*"
_SCORE_FIGURES = (
    "error_by_lead.* error_through_time.* intervals.* best_and_worst.* reliability_* storms.* "
    "map_skill*.* map_scores_by_* eddy_scores.* figure_[0-9].* figure_[0-9][0-9].*"
)
_EDDIES = "report.html eddies.* tracks.csv kuroshio.* eddies_and_currents.*"
_FORECAST = (
    f"{_SCORES} {_EDDIES} forecast.nc sites.csv heatwaves.* currents.* {_SCORE_FIGURES} "
    "forecast.gif map_forecast.* map_anomaly.* map_change.* map_interval_width.* map_heatwave.* "
    "map_heatwave_chance.* map_chance_above_* site_[0-9]*"
)

# For each command: the files that show it ran in a folder, and all that it may have written.
_WRITTEN = {
    "forecast": ("forecast.nc forecast.gif", _FORECAST),
    "demo": ("simulated_sea.nc", f"{_FORECAST} simulated_sea.nc"),
    "heatwaves": (
        "heatwaves.* heatwave_*.csv map_heatwave.* map_cold_spell.*",
        "report.html heatwaves.* heatwave_*.csv map_anomaly.* map_heatwave.* map_cold_spell.* "
        "days_by_year.* days_by_cell.* widest.* greatest_event.* map_sea_surface_temperature.*",
    ),
    "eddies": (
        "eddies.* tracks.* kuroshio.* eddies_and_currents.*",
        f"{_EDDIES} tracks.* map_sea_* map_absolute_dynamic_*",
    ),
    "currents": ("currents.*", "currents.*"),
    "eof": ("eofs.* reconstruction.*", "report.html eofs.* reconstruction.*"),
    "tune": ("tuning.json trials.csv", "tuning.json trials.csv"),
    "reproduce cens": ("levels.csv", "report.html scores.csv levels.csv learned_cens_day*"),
    "backtest": (
        "scores.csv scores_by_* map_rmse.*",
        f"{_SCORES} {_SCORE_FIGURES} map_rmse.* map_bias.* map_coverage.*",
    ),
    "reproduce luzon": ("", _SCORES),
}

# What each command's page says in its title or its command line. The first match decides.
_PAGES = {
    "demo": "<dt>Command</dt><dd><code>offing demo",
    "reproduce cens": "<title>The CENS experiment",
    "reproduce luzon": "<title>The Luzon Strait experiment",
    "eof": "<title>Modes of ",
    "eddies": "<title>Eddies</title>",
    "heatwaves": "<title>(Marine heatwave|Cold spell)s</title>",
    "backtest": " backtest</title>",
    "forecast": " forecast</title>",
}


def read_authors(folder: Path) -> dict[str, str]:
    """The command that wrote each file now in `folder`, by the file's name, where it is known."""
    names = [path.name for path in folder.glob("[!.]*")]
    recorded = read_manifest(folder)
    authors = {name: recorded[name] for name in names if name in recorded}
    return authors | _infer(folder, [name for name in names if name not in recorded])


def manifest_text(authors: dict[str, str]) -> str:
    """The contents of the manifest, for `authors` as `read_authors` returns them."""
    return msgspec.json.format(msgspec.json.encode(authors, order="sorted")).decode()


def read_manifest(folder: Path) -> dict[str, str]:
    """The command that the folder's manifest gives for each name. It is empty if there is none."""
    if not (path := folder / MANIFEST).is_file():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    except msgspec.DecodeError:
        raise InputError(f"{path} is damaged. Remove it, and run this again.") from None


def _infer(folder: Path, names: list[str]) -> dict[str, str]:
    """Infer the authors of files from their names.

    The command that wrote the page ran last, so it is credited with every file that it may write.
    """
    ran = [command for command, (signs, _) in _WRITTEN.items() if _matching(names, signs)]
    if "report.html" in names and (page := folder / "report.html").is_file():
        text = page.read_text(encoding="utf-8", errors="replace")
        ran = [command for command, words in _PAGES.items() if re.search(words, text)][:1] + ran
    authors: dict[str, str] = {}
    for command in reversed(ran):
        authors |= dict.fromkeys(_matching(names, _WRITTEN[command][1]), command)
    # A forecast writes these two in another layout than the commands of the same name do.
    if _has_dimension(folder, authors, "currents.nc", "set of currents", "time"):
        authors["currents.nc"] = "currents"
    if _has_dimension(folder, authors, "heatwaves.nc", "set of heatwave maps", "year"):
        authors |= dict.fromkeys(_matching(names, "heatwaves.*"), "heatwaves")
    return authors


def _has_dimension(folder: Path, authors: dict[str, str], name: str, kind: str, dim: str) -> bool:
    if name not in authors or not is_ours(folder / name, kind, None):
        return False
    with open_file(folder / name) as dataset:
        return dim in dataset.dims


def _matching(names: list[str], patterns: str) -> list[str]:
    return [name for pattern in patterns.split() for name in fnmatch.filter(names, pattern)]
