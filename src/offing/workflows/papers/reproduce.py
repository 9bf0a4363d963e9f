"""`offing reproduce`: a paper's whole experiment, on any sea."""

from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from offing.io.dates import DateLike
from offing.io.field import as_field
from offing.io.files.finding import PathLike
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.verification.backtest import Backtest
from offing.workflows.papers.cens_experiment import HORIZONS, CensExperiment, run_cens_experiment
from offing.workflows.papers.cens_page import render_cens_page
from offing.workflows.papers.luzon_experiment import DAYS, LuzonExperiment, run_luzon_experiment
from offing.workflows.papers.luzon_page import render_luzon_page
from offing.workflows.results import OPTIONAL_SCORE_FILES, result_names, score_files

LEVEL_FILES = {days: f"learned_cens_day{days}.nc" for days in HORIZONS}
CENS_FILES = ("scores.csv", "levels.csv", "report.html", *LEVEL_FILES.values())


def reproduce_cens(
    field: xr.DataArray,
    out: PathLike,
    *,
    depth: xr.DataArray | None = None,
    test_from: DateLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> CensExperiment:
    """Run the CENS paper's experiment and write its tables and report into a folder.

    `depth` comes from `open_depth`. Each further keyword is a setting of the models that have it.
    """
    check_folder(out, "reproduce cens", CENS_FILES)
    experiment = run_cens_experiment(as_field(field), test_from, seed, settings)
    scorecards = {days: card.with_depth(depth) for days, card in experiment.scorecards.items()}
    experiment = replace(experiment, scorecards=scorecards)
    step("Writing the report")
    files: dict[str, Any] = {"scores.csv": experiment.scores, "levels.csv": experiment.levels}
    files |= {LEVEL_FILES[days]: card.learned["cens"] for days, card in scorecards.items()}
    files["report.html"] = render_cens_page(experiment).html
    write_outputs("reproduce cens", Output(out, files))
    return experiment


def reproduce_luzon(
    field: xr.DataArray,
    out: PathLike,
    *,
    truth: xr.DataArray | None = None,
    storms: pd.DataFrame | None = None,
    test_from: DateLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> LuzonExperiment:
    """Run the Luzon Strait paper's experiment and write its tables and report into a folder.

    `truth` and `storms` are as for `backtest`. Further keywords are settings of `eof-ann`.
    """
    field = as_field(field)
    names = result_names(str(field.name), ["eof-ann"], storms is not None, False)
    check_folder(out, "reproduce luzon", names)
    trial = Backtest(field, DAYS, test_from, seed, truth, storms)
    experiment = run_luzon_experiment(trial, settings)
    step("Writing the report")
    own: dict[str, Any] = {
        "scores.csv": experiment.scores,
        "report.html": render_luzon_page(experiment).html,
    }
    output = Output(out, score_files(experiment.scorecard) | own, OPTIONAL_SCORE_FILES)
    write_outputs("reproduce luzon", output)
    return experiment
