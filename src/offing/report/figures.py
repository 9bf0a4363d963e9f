"""The figures of a report, as functions that return matplotlib figures."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from offing.errors import InputError
from offing.report.blocks import Plot
from offing.report.page import stamp_of
from offing.report.plotting import UserAxes, draw
from offing.report.results import Results
from offing.report.sections import maps, probabilities, verification
from offing.report.shapes import Explorer
from offing.verification.scorecard import Scorecard

Leads = int | Sequence[int] | None


def forecast_maps(
    forecast: xr.Dataset, layer: str = "Forecast", *, leads: Leads = None, ax: UserAxes = None
) -> Figure:
    """Map a forecast at its first lead, its last, and one between them.

    Parameters
    ----------
    forecast : xarray.Dataset
        From `CheckedModel.forecast`. Its last issue date is drawn.
    layer : str, default "Forecast"
        What to map: "Forecast", "Anomaly", "Interval width", or a probability that the forecast
        holds, such as "Heatwave chance" or "Chance above 18 °C".
    leads : int or list of int, optional
        The days ahead to map, with a panel for each.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
    >>> forecast = offing.fit(field, "damped", days=2).forecast(field)
    >>> figure = offing.figures.forecast_maps(forecast, "Anomaly")
    """
    return _draw_layer(
        maps.forecast_explorer(forecast.isel(issued=-1)), layer, stamp_of(forecast), leads, ax
    )


def score_maps(
    scorecard: Scorecard, layer: str = "RMSE", *, leads: Leads = None, ax: UserAxes = None
) -> Figure:
    """Map the best model's scores at the first lead, the last, and one between them.

    Parameters
    ----------
    scorecard : Scorecard
        From `offing.backtest`, or a model's `backtest`.
    layer : str, default "RMSE"
        What to map: "RMSE", "Bias", "Coverage" or "Skill". If several models were compared, each
        has its layer of skill, such as "Skill of auto".
    leads : int or list of int, optional
        The days ahead to map, with a panel for each.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> scorecard = offing.backtest(offing.simulate_sea(days=90, shape=(4, 5)).sst, "damped", 2)
    >>> figure = offing.figures.score_maps(scorecard, "Bias")
    """
    return _draw_layer(
        maps.score_explorer(Results(scorecard)), layer, stamp_of(scorecard.by_lead), leads, ax
    )


def error_by_lead(scorecard: Scorecard, *, ax: UserAxes = None) -> Figure:
    """Chart each model's RMSE by lead, and its skill with a 95% confidence interval.

    Parameters
    ----------
    scorecard : Scorecard
        From `offing.backtest`, or a model's `backtest`.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> scorecard = offing.backtest(offing.simulate_sea(days=90, shape=(4, 5)).sst, "damped", 2)
    >>> figure = offing.figures.error_by_lead(scorecard)
    """
    return _draw_plot(verification.error_by_lead, scorecard, ax)


def error_through_time(scorecard: Scorecard, *, ax: UserAxes = None) -> Figure:
    """Chart the RMSE over the test days, and by calendar month if they span half a year.

    Parameters
    ----------
    scorecard : Scorecard
        From `offing.backtest`, or a model's `backtest`.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> scorecard = offing.backtest(offing.simulate_sea(days=90, shape=(4, 5)).sst, "damped", 2)
    >>> figure = offing.figures.error_through_time(scorecard)
    """
    return _draw_plot(verification.error_through_time, scorecard, ax)


def intervals(scorecard: Scorecard, *, ax: UserAxes = None) -> Figure:
    """Chart the coverage and the width of the 90% interval, by lead.

    Parameters
    ----------
    scorecard : Scorecard
        From `offing.backtest`, or a model's `backtest`.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> scorecard = offing.backtest(offing.simulate_sea(days=90, shape=(4, 5)).sst, "damped", 2)
    >>> figure = offing.figures.intervals(scorecard)
    """
    return _draw_plot(verification.intervals, scorecard, ax)


def best_and_worst(scorecard: Scorecard, *, ax: UserAxes = None) -> Figure:
    """Map the best model's best and worst forecast, each beside what was observed.

    Parameters
    ----------
    scorecard : Scorecard
        From `offing.backtest`, or a model's `backtest`.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> scorecard = offing.backtest(offing.simulate_sea(days=90, shape=(4, 5)).sst, "damped", 2)
    >>> figure = offing.figures.best_and_worst(scorecard)
    """
    return _draw_plot(verification.best_and_worst, scorecard, ax)


def reliability(scorecard: Scorecard, event: str = "heatwave", *, ax: UserAxes = None) -> Figure:
    """Draw the reliability diagram of an event's probabilities, and their Brier skill by lead.

    Parameters
    ----------
    scorecard : Scorecard
        From a backtest that scored probabilities.
    event : str, default "heatwave"
        One of the events in `scorecard.probability_scores`, such as "above 18".
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
    >>> scorecard = offing.backtest(field, "damped", 2, above=20)
    >>> figure = offing.figures.reliability(scorecard, "above 20")
    """
    if event not in (events := scorecard.probability_scores["event"].unique()):
        raise InputError(f"Unknown event {event!r}. The events are: {', '.join(events)}.")
    return _draw_plot(partial(probabilities.reliability, event=event), scorecard, ax)


def _draw_plot(make_plot: Callable[[Results], Plot], scorecard: Scorecard, ax: UserAxes) -> Figure:
    return draw(make_plot(Results(scorecard)).drawing, stamp_of(scorecard.by_lead), ax)


def _draw_layer(explorer: Explorer, name: str, stamp: str, leads: Leads, ax: UserAxes) -> Figure:
    layers = {layer.name: layer for layer in explorer.layers}
    if name not in layers:
        raise InputError(f"Unknown layer {name!r}. The layers are: {', '.join(layers)}.")
    chosen, last = np.ravel([] if leads is None else leads).tolist(), len(explorer.frames)
    if not all(isinstance(lead, int) and 1 <= lead <= last for lead in chosen):
        raise InputError(f"The leads must be whole numbers from 1 to {last}, not {leads}.")
    return draw(explorer.key_maps(layers[name], chosen), stamp, ax)
