"""The folder of results that `forecast` and `backtest` leave."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import xarray as xr

from offing.fields.files import PathLike
from offing.jobs.outputs import Writer, netcdf_writer, table_writer, text_writer, write_outputs
from offing.progress import step
from offing.report.page import render_page
from offing.verify.scorecard import Scorecard


def result_files(
    out: PathLike, learned: Iterable[str], with_storms: bool, with_forecast: bool
) -> dict[Path, str]:
    """The paths that a run writes, and the kind of output at each."""
    kinds = {"forecast.nc": "forecast"} if with_forecast else {}
    kinds |= {
        "scores.csv": "table",
        "scores_by_cell.nc": "set of scores",
        "scores_by_date.nc": "set of scores",
        "report.html": "report",
    }
    kinds |= {f"learned_{name}.nc": "summary of learning" for name in learned}
    kinds |= {"storm_scores.csv": "table of storm scores"} if with_storms else {}
    return {Path(out).expanduser() / name: kind for name, kind in kinds.items()}


def write_results(
    out: PathLike, scorecard: Scorecard, forecast: xr.Dataset | None = None
) -> list[Path]:
    """Write the scores, the report and any forecast into a folder, and return their paths."""
    step("Writing the report")
    return write_folder(
        out, scorecard, scorecard.scores, render_page(scorecard, forecast), forecast
    )


def write_folder(
    out: PathLike,
    scorecard: Scorecard,
    scores: pd.DataFrame,
    page: str,
    forecast: xr.Dataset | None,
) -> list[Path]:
    writers: list[Writer] = [] if forecast is None else [netcdf_writer("forecast", forecast)]
    writers += [
        table_writer(scores),
        netcdf_writer("set of scores", scorecard.by_cell),
        netcdf_writer("set of scores", scorecard.by_date),
        text_writer(page),
        *(netcdf_writer("summary of learning", own) for own in scorecard.learned.values()),
    ]
    with_storms = scorecard.storms is not None
    writers += [table_writer(scorecard.storm_scores)] if with_storms else []
    targets = result_files(out, scorecard.learned, with_storms, forecast is not None)
    write_outputs(targets, writers)
    return list(targets)
