"""The CENS paper's experiment, with the controls that it lacks: baselines, and a longer GED."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DateLike
from offing.io.field import sea_cells
from offing.models.base.tiled import Model
from offing.models.base.validation import MIN_ISSUES
from offing.models.registry import create_models
from offing.verification.backtest import Backtest
from offing.verification.scorecard import Scorecard
from offing.verification.splits import split_days

HORIZONS = (1, 3, 7)  # each has its own models, with the paper's window for it
MODELS = ("svr", "gbdt", "cnn-lstm", "ged", "cens", "auto")
PATCHES = (16, 100)  # cells

LONG_GED = "ged-long"
LONG_GED_VARIANT = "as many steps as cens"


@dataclass(frozen=True, eq=False)
class CensExperiment:
    scores: pd.DataFrame  # a row per model and horizon
    levels: pd.DataFrame  # a row per patch, horizon and number of levels
    scorecards: dict[int, Scorecard]  # by horizon


def run_cens_experiment(
    field: xr.DataArray, test_from: DateLike | None, seed: int, settings: Mapping[str, Any]
) -> CensExperiment:
    models = {model.name: model for model in create_models(MODELS, settings)}
    first = split_days(field, max(HORIZONS), test_from).first_test_day
    if len(field) - first < max(HORIZONS) + MIN_ISSUES:
        raise InputError(
            f"Too few test days for the experiment: {len(field) - first}, not 12 or more. "
            "Give three months of data, or an earlier --test-from."
        )
    test_from, sea = field["time"].values[first], sea_cells(field[:first])
    scores, levels, scorecards = [], [], {}
    for days in HORIZONS:
        trial = Backtest(field, days, test_from, seed)
        scorecards[days], table = _compare(trial, models)
        scores.append(table)
        levels.append(_by_levels(trial))
        for cells in (size for size in PATCHES if size < sea.sum()):
            trial = Backtest(_patch(field, sea, cells), days, test_from, seed)
            trial.test("cens", trial.train(models["cens"]))
            levels.append(_by_levels(trial))
    return CensExperiment(
        pd.concat(scores, ignore_index=True), pd.concat(levels, ignore_index=True), scorecards
    )


def _compare(trial: Backtest, models: Mapping[str, Any]) -> tuple[Scorecard, pd.DataFrame]:
    extra: dict[str, dict[str, float]] = {}

    def enter(label: str, model: Model) -> None:
        started = time.perf_counter()
        forecaster = trial.train(model)
        trained = time.perf_counter()
        trial.test(label, forecaster)
        extra[label] = {
            "train_seconds": trained - started,
            "test_seconds": time.perf_counter() - trained,
        }
        steps = [
            int(count.sum()) for name, count in forecaster.weights.items() if "_steps" in str(name)
        ]
        extra[label]["steps"] = sum(steps) or np.nan

    for label, model in models.items():
        enter(label, model)
    enter(LONG_GED, replace(models["ged"], steps=int(extra["cens"]["steps"]), patience=0))

    labels = list(models)
    labels.insert(labels.index("cens"), LONG_GED)
    scorecard = trial.findings(labels)
    table = _last_lead(scorecard).join(pd.DataFrame(extra).T, on="model")
    for rival, name in (("ged", "gain_over_ged"), (LONG_GED, "gain_over_long_ged")):
        gains = [trial.gain(label, rival, trial.days) for label in table.model]
        table[[name, f"{name}_low", f"{name}_high"]] = gains
    table["variant"] = np.where(table.model == LONG_GED, LONG_GED_VARIANT, "")
    return scorecard, table.replace({"model": {LONG_GED: "ged"}})


def _by_levels(trial: Backtest) -> pd.DataFrame:
    """Score the tested CENS with only its first level, its first two, and so on."""
    whole = trial.tested["cens"]
    labels = [f"cens to level {count}" for count in range(1, whole.weights.sizes["level"])]
    for count, label in enumerate(labels, 1):
        fewer = replace(whole.predictor, weights=whole.weights.isel(level=slice(count)))
        trial.test(label, replace(whole, predictor=fewer))
    table = _last_lead(trial.scorecard([*labels, "cens"])).head(len(labels) + 1)
    return table.assign(model="cens", cells=whole.grid.area.size, levels=np.arange(len(table)) + 1)


def _last_lead(scorecard: Scorecard) -> pd.DataFrame:
    """Each model's scores on the horizon's last day, and over all days up to it."""
    scores = scorecard.scores
    means = scores.assign(squared=scores.rmse**2).groupby("model")[["mae", "squared"]].mean()
    to_lead = pd.DataFrame({"mae_to_lead": means.mae, "rmse_to_lead": np.sqrt(means.squared)})
    return scores.query("lead == lead.max()").join(to_lead, on="model")


def _patch(field: xr.DataArray, sea: np.ndarray, cells: int) -> xr.DataArray:
    """The field in only so many sea cells: those nearest the middle of the sea."""
    places = np.argwhere(sea)
    rows, columns = places[
        np.argsort(np.hypot(*(places - places.mean(axis=0)).T), kind="stable")[:cells]
    ].T
    kept = np.zeros_like(sea)
    kept[rows, columns] = True
    box = {"lat": slice(rows.min(), rows.max() + 1), "lon": slice(columns.min(), columns.max() + 1)}
    return field[box].where(xr.DataArray(kept, dims=("lat", "lon"))[box])
