"""The CENS paper's experiment, with the controls that it lacks: baselines, and a longer GED."""

import time
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.field import sea_cells
from offing.models.base.tiled import TiledModel
from offing.models.base.validation import MIN_ISSUES
from offing.preprocessing.data import Data
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan
from offing.verification.scorecard import Scorecard
from offing.verification.splits import split_days
from offing.workflows.papers.fits import Fits

MODELS = ("svr", "gbdt", "cnn-lstm", "ged", "cens", "auto")

# As in the paper, the models are fitted anew for each of these numbers of days ahead, and the
# levels of CENS are also scored on patches of so many cells.
HORIZONS = (1, 3, 7)
PATCH_CELLS = (16, 100)

# CENS trains for several times as long as GED, so a GED that is trained as long is tested too.
LONG_GED = "ged-long"
LONG_GED_VARIANT = "as many steps as cens"

# For the estimate of the time left: about how long a fit takes beside the others, as measured on
# the Gulf of Maine. It also grows with the window, and so with the horizon.
COSTS, HORIZON_COSTS = {"cens": 3, LONG_GED: 3}, {1: 1, 3: 2, 7: 3}


@dataclass(frozen=True, eq=False)
class CensExperiment:
    """The results of `reproduce_cens`, which describes them."""

    scores: pd.DataFrame
    levels: pd.DataFrame
    scorecards: dict[int, Scorecard]


def run_cens_experiment(data: Data, plan: Plan, fits: Fits) -> CensExperiment:
    """Test the models of a plan at each horizon, and CENS on smaller patches of the sea too."""
    field, models = data.field, {model.name: model for model in plan.models}
    first = split_days(data.record, max(HORIZONS), plan.test_from).first_test_day
    if len(field) - first < (least := max(HORIZONS) + MIN_ISSUES):
        raise InputError(
            f"Too few test days for the experiment: {len(field) - first}, not {least} or more. "
            "Give three months of data, or an earlier --test-from."
        )
    sea = sea_cells(field[:first])
    patches = [Data(_patch(field, sea, cells)) for cells in PATCH_CELLS if cells < sea.sum()]
    scores, levels, scorecards = [], [], {}
    for days, label in product(HORIZONS, [*models, LONG_GED, *["cens"] * len(patches)]):
        fits.time_left.add(_cost(label, days))
    for days in HORIZONS:
        horizon = replace(plan, days=days, test_from=data.record.dates[first])
        backtest = Backtest.of(data, horizon)
        scorecards[days], table = _compare_models(backtest, models, fits)
        scores.append(table)
        levels.append(_score_levels(backtest))
        for patch in patches:
            backtest = Backtest.of(patch, horizon)
            _timed_test(backtest, "cens", models["cens"], fits)
            levels.append(_score_levels(backtest))
    return CensExperiment(
        pd.concat(scores, ignore_index=True), pd.concat(levels, ignore_index=True), scorecards
    )


def _compare_models(
    backtest: Backtest, models: dict[str, TiledModel], fits: Fits
) -> tuple[Scorecard, pd.DataFrame]:
    """Test each model and the long GED. The table adds their costs, and their gains over GED."""
    costs = {label: _timed_test(backtest, label, model, fits) for label, model in models.items()}
    long_ged = models["ged"].with_settings({"steps": costs["cens"]["steps"], "patience": 0})
    costs[LONG_GED] = _timed_test(backtest, LONG_GED, long_ged, fits)

    labels = list(models)
    labels.insert(labels.index("cens"), LONG_GED)
    scorecard = backtest.full_scorecard(labels)
    table = _last_lead(scorecard).join(pd.DataFrame(costs).T, on="model")
    for other, name in (("ged", "gain_over_ged"), (LONG_GED, "gain_over_long_ged")):
        gains = [backtest.gain(label, other, backtest.plan.days) for label in table.model]
        table[[name, f"{name}_low", f"{name}_high"]] = gains
    table["variant"] = np.where(table.model == LONG_GED, LONG_GED_VARIANT, "")
    return scorecard, table.replace({"model": {LONG_GED: "ged"}})


def _timed_test(backtest: Backtest, label: str, model: TiledModel, fits: Fits) -> dict[str, float]:
    """Train and test a model. Return the time of each, and the steps of all its networks."""
    forecaster, seconds = fits.train(backtest, model, _cost(label, backtest.plan.days))
    trained = time.perf_counter()
    backtest.test(label, forecaster)
    weights = forecaster.model.weights
    steps = [int(weights[name].sum()) for name in ("value_steps", "error_steps") if name in weights]
    return {
        "train_seconds": seconds,
        "test_seconds": time.perf_counter() - trained,
        "steps": sum(steps) if steps else np.nan,
    }


def _cost(label: str, days: int) -> float:
    return COSTS.get(label, 1) * HORIZON_COSTS[days]


def _score_levels(backtest: Backtest) -> pd.DataFrame:
    """Score the tested CENS with only its first level, its first two, and so on."""
    whole = backtest.tested["cens"]
    labels = [f"cens to level {count}" for count in range(1, whole.model.weights.sizes["level"])]
    for count, label in enumerate(labels, 1):
        fewer = whole.model.with_weights(whole.model.weights.isel(level=slice(count)))
        backtest.test(label, replace(whole, model=fewer))
    labels.append("cens")
    table = _last_lead(backtest.scorecard(labels))
    table = table[table.model.isin(labels)]
    return table.assign(model="cens", cells=whole.grid.size, levels=np.arange(len(table)) + 1)


def _last_lead(scorecard: Scorecard) -> pd.DataFrame:
    """Each model's scores on the horizon's last day, and over all days up to it."""
    scores = scorecard.scores
    means = scores.assign(squared=scores.rmse**2).groupby("model")[["mae", "squared"]].mean()
    to_lead = pd.DataFrame({"mae_to_lead": means.mae, "rmse_to_lead": np.sqrt(means.squared)})
    return scores.query("lead == lead.max()").join(to_lead, on="model")


def _patch(field: xr.DataArray, sea: np.ndarray, cells: int) -> xr.DataArray:
    """The field in only so many sea cells, which are those nearest the middle of the sea."""
    positions = np.argwhere(sea)
    distances = np.hypot(*(positions - positions.mean(axis=0)).T)
    rows, columns = positions[np.argsort(distances, kind="stable")[:cells]].T
    kept = np.zeros_like(sea)
    kept[rows, columns] = True
    box = {"lat": slice(rows.min(), rows.max() + 1), "lon": slice(columns.min(), columns.max() + 1)}
    return field[box].where(xr.DataArray(kept, dims=("lat", "lon"))[box])
