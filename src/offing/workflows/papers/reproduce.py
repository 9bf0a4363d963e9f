"""`offing reproduce`: a paper's whole experiment, on any sea."""

from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from offing.io.dates import DateLike
from offing.io.files.finding import PathLike
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.registry import create_models
from offing.preprocessing.data import Data
from offing.progress import step
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan
from offing.workflows.papers import cens_experiment, luzon_experiment
from offing.workflows.papers.cens_experiment import HORIZONS, CensExperiment, run_cens_experiment
from offing.workflows.papers.cens_page import render_cens_page
from offing.workflows.papers.luzon_experiment import LuzonExperiment, run_luzon_experiment
from offing.workflows.papers.luzon_page import render_luzon_page
from offing.workflows.results import Report, result_names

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
    """Run the CENS paper's experiment on any sea, and write its tables and its report.

    It fits the paper's five models and `auto` for forecasts of 1, 3 and 7 days. With the default
    settings that takes minutes.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature, three months or more.
    out : str or pathlib.Path
        The folder for the results.
    depth : xarray.DataArray, optional
        The sea floor from `open_depth`, with which the clusters of cells are compared.
    test_from : str or date, optional
        The first test day. By default the last 15% of the days are tested.
    seed : int, default 0
        The seed of every random choice.
    **settings
        Settings, each of which goes to the models that have it.

    Returns
    -------
    CensExperiment
        Its `scores` have a row for each model and horizon. Its `levels` score CENS with only its
        first level, its first two and so on, on the whole sea and on patches of 16 and 100 cells.
        Its `scorecards` are a dict from the horizon in days to a `Scorecard`.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(3, 4)).sst
    >>> experiment = offing.reproduce_cens(field, "cens", steps=5)  # doctest: +SKIP
    """
    plan = Plan(create_models(cens_experiment.MODELS, settings), seed=seed, test_from=test_from)
    return run_cens(replace(Data.from_arrays(field), depth=depth), plan, out)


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
    """Run the Luzon Strait paper's experiment on any sea, and write its tables and its report.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of sea level.
    out : str or pathlib.Path
        The folder for the results.
    truth, storms, test_from, seed
        As for `backtest`.
    **settings
        Settings of the model `eof-ann`.

    Returns
    -------
    LuzonExperiment
        Its `scores` have a row for each model, variant, number of modes and lead. Its `scorecard`
        is of `eof-ann`, the paper's recipe, `auto` and the baselines. Its `events` hold the
        observed and forecast maps of some eddies, and are None unless the field is sea level.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=400, shape=(12, 14)).sla
    >>> experiment = offing.reproduce_luzon(field, "luzon")  # doctest: +SKIP
    """
    models = create_models(luzon_experiment.MODELS, settings)
    plan = Plan(models, luzon_experiment.DAYS, seed, test_from)
    return run_luzon(Data.from_arrays(field, truth, storms), plan, out)


def run_cens(data: Data, plan: Plan, out: PathLike) -> CensExperiment:
    """The steps of `reproduce_cens`."""
    check_folder(out, "reproduce cens", CENS_FILES)
    experiment = run_cens_experiment(data, plan)
    step("Writing the report")
    files: dict[str, Any] = {"scores.csv": experiment.scores, "levels.csv": experiment.levels}
    for days, scorecard in experiment.scorecards.items():
        files[LEVEL_FILES[days]] = scorecard.learned["cens"]
    files["report.html"] = render_cens_page(experiment).html
    write_outputs("reproduce cens", Output(out, files))
    return experiment


def run_luzon(data: Data, plan: Plan, out: PathLike) -> LuzonExperiment:
    """The steps of `reproduce_luzon`."""
    check_folder(out, "reproduce luzon", luzon_files(data))
    experiment = run_luzon_experiment(Backtest.of(data, plan))
    output = Report(experiment.scorecard).output(out, render_luzon_page(experiment))
    files = {**output.contents, "scores.csv": experiment.scores}
    write_outputs("reproduce luzon", Output(out, files, output.outdated))
    return experiment


def luzon_files(data: Data) -> list[str]:
    """The names of the files that `run_luzon` writes."""
    return result_names(str(data.field.name), ["eof-ann"], data.storms is not None, False)
