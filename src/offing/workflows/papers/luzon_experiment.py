"""The Luzon Strait paper's experiment: its recipe, beside the default `eof-ann` and `auto`."""

from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from offing.models.base.tiled import TiledModel
from offing.models.registry import create_model
from offing.verification.backtest import Backtest
from offing.verification.eddy_events import Panel, event_panels
from offing.verification.scorecard import Scorecard
from offing.workflows.papers.fits import Fits

MODELS = ("eof-ann", "auto")

# The paper forecasts so many days, and compares these numbers of modes.
DAYS = 30
MODE_COUNTS = (7, 10, 14, 20, 35, 40)

PAPER = "eof-ann-paper"  # the label of the model with the paper's recipe
VARIANTS = {"with remainder": 1, "no remainder": 0}  # what the remainder's slopes are multiplied by

MODE_COUNTS_COST = 4  # testing them all takes about as long as so many of the other models


@dataclass(frozen=True, eq=False)
class LuzonExperiment:
    """The results of `reproduce_luzon`, which describes them."""

    scores: pd.DataFrame
    scorecard: Scorecard
    events: list[Panel] | None


def run_luzon_experiment(backtest: Backtest, fits: Fits) -> LuzonExperiment:
    """Test the models of the backtest's plan, the paper's recipe, and each count of modes."""
    models = {model.name: model for model in backtest.plan.models}
    delay = models["eof-ann"].settings["delay"]
    models[PAPER] = create_model("eof-ann", recipe="paper", delay=delay)
    labels = ["eof-ann", PAPER, *backtest.plan.names[1:]]
    fits.time_left.add(len(labels) + MODE_COUNTS_COST)
    for label in labels:
        backtest.test(label, fits.train(backtest, models[label], cost=1)[0])
    variants = {"eof-ann": "", PAPER: "paper"}
    variants |= _test_mode_counts(backtest, models["eof-ann"], fits)
    scores = _score_variants(backtest, variants)

    scorecard, events = backtest.full_scorecard(labels), None
    scorecard = replace(scorecard, learned={"eof-ann": scorecard.learned["eof-ann"]})
    if scorecard.eddies is not None:
        field, truth = backtest.data.field, backtest.data.truth
        events = event_panels(field, field if truth is None else truth, backtest.tested["eof-ann"])
    return LuzonExperiment(scores, scorecard, events)


def _test_mode_counts(backtest: Backtest, model: TiledModel, fits: Fits) -> dict[str, str]:
    """Test the `MODE_COUNTS` in each of the `VARIANTS`, and return the variant of each label."""
    # One fit serves every count, since each mode has a separate network.
    model = model.with_settings({"modes": max(MODE_COUNTS), "remainder": True})
    (forecaster, _), variants = fits.train(backtest, model, MODE_COUNTS_COST), {}
    for count, (variant, factor) in product(MODE_COUNTS, VARIANTS.items()):
        weights = forecaster.model.weights.isel(mode=slice(count))
        if weights.sizes["mode"] == count:  # a short record has fewer modes
            fewer = forecaster.model.with_weights(weights.assign(slope=factor * weights["slope"]))
            backtest.test(label := f"{count} modes, {variant}", forecaster.with_model(fewer))
            variants[label] = variant
    return variants


def _score_variants(backtest: Backtest, variants: dict[str, str]) -> pd.DataFrame:
    """The scores of all the models. The variants are all called `eof-ann`."""
    shares = {label: backtest.tested[label].model.weights["share"] for label in variants}
    scores = backtest.scorecard([*variants, *backtest.plan.names[1:]]).scores
    return scores.assign(
        model=scores.model.mask(scores.model.isin(variants), "eof-ann"),
        variant=scores.model.map(variants).fillna(""),
        modes=scores.model.map({k: share.size for k, share in shares.items()}).astype("Int64"),
        variance_share=scores.model.map({k: float(share.sum()) for k, share in shares.items()}),
    )
