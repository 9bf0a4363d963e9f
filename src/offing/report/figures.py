"""`offing.figures`: the report's figures, as functions that return matplotlib figures."""

import xarray as xr
from matplotlib.figure import Figure

from offing.errors import InputError
from offing.report import explorers, record
from offing.report import probabilities as chances
from offing.report.plotting import draw
from offing.report.shapes import Explorer
from offing.report.verdict import stamp_of
from offing.verification.scorecard import Scorecard


def forecast_maps(forecast: xr.Dataset, layer: str = "Forecast") -> Figure:
    """At a few leads. Other layers are "Anomaly", "Interval width" and "Heatwave chance"."""
    return _layer(explorers.of_forecast(forecast), layer, stamp_of(forecast))


def score_maps(scorecard: Scorecard, layer: str = "RMSE") -> Figure:
    """At a few leads. Other layers are "Skill", "Bias" and "Coverage"."""
    return _layer(explorers.of_backtest(scorecard), layer, stamp_of(scorecard.by_lead))


def error_by_lead(scorecard: Scorecard) -> Figure:
    """RMSE of every model, and skill with its confidence interval."""
    return draw(record.error_by_lead(scorecard), stamp_of(scorecard.by_lead))


def error_through_time(scorecard: Scorecard) -> Figure:
    """RMSE over the test days, and by calendar month."""
    return draw(record.error_through_time(scorecard), stamp_of(scorecard.by_lead))


def intervals(scorecard: Scorecard) -> Figure:
    """The coverage and the width of the 90% interval."""
    return draw(record.intervals(scorecard), stamp_of(scorecard.by_lead))


def best_and_worst(scorecard: Scorecard) -> Figure:
    """The first model's best and worst forecast, each beside what happened."""
    return draw(record.best_and_worst(scorecard), stamp_of(scorecard.by_lead))


def reliability(scorecard: Scorecard, event: str = "heatwave") -> Figure:
    """Of an event in `scorecard.probability_scores`."""
    return draw(chances.reliability(scorecard, event), stamp_of(scorecard.by_lead))


def _layer(explorer: Explorer, name: str, stamp: str) -> Figure:
    layers = {layer.name: layer for layer in explorer.layers}
    if name not in layers:
        raise InputError(f"Unknown layer {name!r}. The layers are: {', '.join(layers)}.")
    return draw(explorers.at_key_frames(explorer, layers[name]), stamp)
