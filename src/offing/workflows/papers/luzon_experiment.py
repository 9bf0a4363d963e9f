"""The Luzon Strait paper's experiment, with `auto` and the carried remainder beside its recipe."""

from dataclasses import dataclass, replace

import pandas as pd

from offing.forecasting.training import train
from offing.models.registry import create_model
from offing.verification.backtest import Backtest
from offing.verification.eddy_events import Panel, event_panels
from offing.verification.scorecard import Scorecard

MODELS = ("eof-ann", "auto")

# The paper forecasts so many days, and compares these numbers of modes.
DAYS = 30
MODE_COUNTS = (7, 10, 14, 20, 35, 40)

PAPER = "eof-ann-paper"
VARIANTS = {"with remainder": 1, "no remainder": 0}  # what the remainder's slopes are multiplied by


@dataclass(frozen=True, eq=False)
class LuzonExperiment:
    scores: pd.DataFrame  # a row per model, variant, count of modes and lead
    scorecard: Scorecard  # of `eof-ann`, the paper's recipe, `auto` and the baselines
    events: list[Panel] | None  # for sea level


def run_luzon_experiment(backtest: Backtest) -> LuzonExperiment:
    """Test the `MODELS` of the backtest's plan, the paper's recipe, and each count of modes."""
    default, auto = backtest.plan.models
    paper = create_model("eof-ann", recipe="paper", delay=default.settings["delay"])
    models = {"eof-ann": default, PAPER: paper, "auto": auto}
    for label, model in models.items():
        backtest.train_and_test(model, label)
    variants = {"eof-ann": "", PAPER: "paper"}

    # One fit serves every count, since each mode has its own network.
    most_modes = default.with_settings({"modes": max(MODE_COUNTS), "remainder": True})
    widest = train(most_modes, backtest.training)
    for count in (count for count in MODE_COUNTS if count <= widest.model.weights.sizes["mode"]):
        weights = widest.model.weights.isel(mode=slice(count))
        for variant, factor in VARIANTS.items():
            fewer = widest.model.with_weights(weights.assign(slope=factor * weights["slope"]))
            backtest.test(label := f"{count} modes, {variant}", widest.with_model(fewer))
            variants[label] = variant

    shares = [backtest.tested[label].model.weights["share"] for label in variants]
    kept = pd.DataFrame(
        {
            "variant": variants,
            "modes": [share.size for share in shares],
            "variance_share": [float(share.sum()) for share in shares],
        },
        index=list(variants),
    )
    scores = backtest.scorecard([*variants, "auto"]).scores.join(kept, on="model")
    scores.loc[scores.model.isin(variants), "model"] = "eof-ann"
    scores = scores.assign(variant=scores.variant.fillna(""), modes=scores.modes.astype("Int64"))
    scorecard = backtest.full_scorecard(list(models))
    scorecard, events = replace(scorecard, learned={"eof-ann": scorecard.learned["eof-ann"]}), None
    if scorecard.eddies is not None:
        field, truth = backtest.data.field, backtest.data.truth
        events = event_panels(field, field if truth is None else truth, backtest.tested["eof-ann"])
    return LuzonExperiment(scores, scorecard, events)
