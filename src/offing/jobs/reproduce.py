"""`offing reproduce`: a paper's whole experiment, on any sea."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from offing.fields.assemble import as_field
from offing.fields.dates import DateLike
from offing.fields.files import PathLike
from offing.jobs.outputs import (
    check_targets,
    netcdf_writer,
    table_writer,
    text_writer,
    write_outputs,
)
from offing.jobs.results import result_files, write_folder
from offing.progress import step
from offing.report.cens_page import render_cens_page
from offing.report.luzon_page import render_luzon_page
from offing.verify.backtest import Backtest
from offing.verify.cens_experiment import HORIZONS, CensExperiment, run_cens_experiment
from offing.verify.luzon_experiment import DAYS, LuzonExperiment, run_luzon_experiment


def cens_files(out: PathLike) -> dict[Path, str]:
    kinds = {"scores.csv": "table", "levels.csv": "table", "report.html": "report"}
    kinds |= {f"learned_cens_day{days}.nc": "summary of learning" for days in HORIZONS}
    return {Path(out).expanduser() / name: kind for name, kind in kinds.items()}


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
    targets = cens_files(out)
    check_targets(targets)
    experiment = run_cens_experiment(as_field(field), test_from, seed, settings)
    scorecards = {days: card.with_depth(depth) for days, card in experiment.scorecards.items()}
    experiment = replace(experiment, scorecards=scorecards)
    step("Writing the report")
    writers = [
        table_writer(experiment.scores),
        table_writer(experiment.levels),
        text_writer(render_cens_page(experiment)),
        *(
            netcdf_writer("summary of learning", card.learned["cens"])
            for card in scorecards.values()
        ),
    ]
    write_outputs(targets, writers)
    return experiment


def luzon_files(out: PathLike, with_storms: bool) -> dict[Path, str]:
    return result_files(out, ["eof-ann"], with_storms, with_forecast=False)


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
    check_targets(luzon_files(out, storms is not None))
    trial = Backtest(as_field(field), DAYS, test_from, seed, truth, storms)
    experiment = run_luzon_experiment(trial, settings)
    step("Writing the report")
    write_folder(out, experiment.scorecard, experiment.scores, render_luzon_page(experiment), None)
    return experiment
