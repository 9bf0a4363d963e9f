"""The Luzon Strait paper's experiment, with `auto` and the carried remainder beside its recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from offing.models.registry import create_models
from offing.verification.backtest import Backtest
from offing.verification.eddy_events import Panel, event_panels
from offing.verification.scorecard import Scorecard

DAYS = 30
MODE_COUNTS = (7, 10, 14, 20, 35, 40)

PAPER = "eof-ann-paper"
VARIANTS = {"with remainder": 1, "no remainder": 0}  # what the remainder's slopes are multiplied by


@dataclass(frozen=True, eq=False)
class LuzonExperiment:
    scores: pd.DataFrame  # a row per model, variant, count of modes and lead
    scorecard: Scorecard  # of `eof-ann`, the paper's recipe, `auto` and the baselines
    events: list[Panel] | None  # for sea level


def run_luzon_experiment(trial: Backtest, settings: Mapping[str, Any]) -> LuzonExperiment:
    default: Any
    default, auto = create_models(["eof-ann", "auto"], settings)
    (paper,) = create_models(["eof-ann"], {"recipe": "paper", "delay": default.delay})
    models = {"eof-ann": default, PAPER: paper, "auto": auto}
    for label, model in models.items():
        trial.test(label, trial.train(model))
    variants = {"eof-ann": "", PAPER: "paper"}

    # One fit serves every count: each mode has its own network.
    widest = trial.train(replace(default, modes=max(MODE_COUNTS), remainder=True))
    for count in (count for count in MODE_COUNTS if count <= widest.weights.sizes["mode"]):
        cut = widest.weights.isel(mode=slice(count))
        for variant, factor in VARIANTS.items():
            # Its intervals were sized for all 40 modes, so these have none.
            predictor = replace(widest.predictor, weights=cut.assign(slope=factor * cut["slope"]))
            own = replace(widest, predictor=predictor).without_intervals()
            trial.test(label := f"{count} modes, {variant}", own)
            variants[label] = variant

    shares = [trial.tested[label].weights["share"] for label in variants]
    kept = pd.DataFrame(
        {
            "variant": variants,
            "modes": [share.size for share in shares],
            "variance_share": [float(share.sum()) for share in shares],
        },
        index=list(variants),
    )
    scores = trial.scorecard([*variants, "auto"]).scores.join(kept, on="model")
    scores.loc[scores.model.isin(variants), "model"] = "eof-ann"
    scores = scores.assign(variant=scores.variant.fillna(""), modes=scores.modes.astype("Int64"))
    scorecard = trial.findings(list(models))
    scorecard, events = replace(scorecard, learned={"eof-ann": scorecard.learned["eof-ann"]}), None
    if scorecard.eddies is not None:
        events = event_panels(trial.field, trial.truth, trial.tested["eof-ann"])
    return LuzonExperiment(scores, scorecard, events)
