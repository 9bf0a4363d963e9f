"""`offing reproduce`: a paper's whole experiment, on any sea."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from offing.io.dates import DateLike
from offing.io.files.finding import PathLike
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.protocol import Model
from offing.models.registry import check_name, create_models, model_list
from offing.preprocessing.data import Data
from offing.progress import step
from offing.report.page import Page
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.papers import cens_experiment, luzon_experiment
from offing.workflows.papers.cens_experiment import HORIZONS, CensExperiment, run_cens_experiment
from offing.workflows.papers.cens_page import render_cens_page
from offing.workflows.papers.fits import Fits
from offing.workflows.papers.luzon_experiment import LuzonExperiment, run_luzon_experiment
from offing.workflows.papers.luzon_page import render_luzon_page
from offing.workflows.results import Report, result_names

LEVEL_FILES = {days: f"learned_cens_day{days}.nc" for days in HORIZONS}
CENS_FILES = ("scores.csv", "levels.csv", "report.html", *LEVEL_FILES.values())


def reproduce_cens(
    field: xr.DataArray,
    out: PathLike,
    *,
    models: str | Model | Sequence[str | Model] = (),
    figures: PathLike | None = None,
    depth: xr.DataArray | None = None,
    test_from: DateLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> CensExperiment:
    """Run the CENS paper's experiment on any sea, and write its tables and its report.

    It fits the paper's five models and `auto` for forecasts of 1, 3 and 7 days. With the default
    settings that takes minutes. If it is stopped, the same call goes on from the last finished fit.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature, three months or more.
    out : str or pathlib.Path
        The folder for the results.
    models : str, Model or list of them, optional
        Further models, built in or your own. They get rows in the paper's tables.
    figures : str or pathlib.Path, optional
        A folder for the figures as PNG and SVG, and the tables as LaTeX.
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
    chosen = create_models([*cens_experiment.MODELS, *model_list(models)], settings)
    plan = Plan(chosen, seed=seed, test_from=test_from)
    return run_cens(replace(Data.from_arrays(field), depth=depth), plan, out, figures)[0]


def reproduce_luzon(
    field: xr.DataArray,
    out: PathLike,
    *,
    models: str | Model | Sequence[str | Model] = (),
    figures: PathLike | None = None,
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
    models, figures
        As for `reproduce_cens`.
    truth, storms, test_from, seed
        As for `backtest`.
    **settings
        Settings, each of which goes to the models that have it.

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
    chosen = create_models([*luzon_experiment.MODELS, *model_list(models)], settings)
    plan = Plan(chosen, luzon_experiment.DAYS, seed, test_from)
    return run_luzon(Data.from_arrays(field, truth, storms), plan, out, figures)[0]


def run_cens(
    data: Data, plan: Plan, out: PathLike, figures: PathLike | None
) -> tuple[CensExperiment, list[Path]]:
    """The steps of `reproduce_cens`. It also returns the files that it wrote."""
    _check_request("reproduce cens", plan, out, CENS_FILES, figures)
    experiment = run_cens_experiment(data, plan, fits := Fits(out))
    step("Writing the report")
    files: dict[str, Any] = {"scores.csv": experiment.scores, "levels.csv": experiment.levels}
    for days, scorecard in experiment.scorecards.items():
        files[LEVEL_FILES[days]] = scorecard.learned["cens"]
    page = render_cens_page(experiment)
    output = Output(out, files | {"report.html": page.html})
    return experiment, _write("reproduce cens", output, page, figures, fits)


def run_luzon(
    data: Data, plan: Plan, out: PathLike, figures: PathLike | None
) -> tuple[LuzonExperiment, list[Path]]:
    """The steps of `reproduce_luzon`. It also returns the files that it wrote."""
    names = result_names(str(data.field.name), ["eof-ann"], data.storms is not None, False)
    _check_request("reproduce luzon", plan, out, names, figures)
    experiment = run_luzon_experiment(Backtest.of(data, plan), fits := Fits(out))
    page = render_luzon_page(experiment)
    output = Report(experiment.scorecard).output(out, page)
    output = replace(output, contents={**output.contents, "scores.csv": experiment.scores})
    return experiment, _write("reproduce luzon", output, page, figures, fits)


def _check_request(
    command: str, plan: Plan, out: PathLike, names: Sequence[str], figures: PathLike | None
) -> None:
    for name in plan.names:
        check_name(name, [cens_experiment.LONG_GED, luzon_experiment.PAPER])
    check_folder(out, command, names)
    check_figure_folder(figures)


def _write(
    command: str, output: Output, page: Page, figures: PathLike | None, fits: Fits
) -> list[Path]:
    paths = write_outputs(command, output, figure_output(figures, command, page))
    fits.remove()
    return paths
