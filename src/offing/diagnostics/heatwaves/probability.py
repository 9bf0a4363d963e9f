"""Heatwaves in sampled forecast paths. A heatwave is a run of days, so it needs whole paths."""

import numpy as np
from numpy.typing import NDArray

from offing.diagnostics.heatwaves.ice import path_thresholds
from offing.diagnostics.heatwaves.spells import MAX_GAP, MIN_DAYS, in_spells
from offing.forecasting.uncertainty.paths import DAYS_PAST
from offing.io.quantities import ROUNDING, Values

# How many observed days can affect whether a forecast day is in a heatwave.
LOOK_BACK = MIN_DAYS + MAX_GAP


def paths_in_heatwave(
    recent: Values,
    anomalies: Values,
    climatology: Values,
    threshold: Values,
    ice: Values,
    sign: int,
) -> NDArray[np.bool_]:
    """Which days of a forecast's paths are in a heatwave, as (path, lead, place).

    Parameters
    ----------
    recent
        The temperatures of the `LOOK_BACK` days up to the issue day, as (day, place).
    anomalies, climatology
        The `continued` paths, and the (day, place) climatology that they depart from.
    threshold
        The threshold on the recent days and then on the paths' days, as (day, place).
    ice
        Each place's `ice_temperature`.
    sign
        1 for heatwaves, and -1 for cold spells.
    """
    to_pass = path_thresholds(threshold[LOOK_BACK:], ice, recent[-1]) - climatology
    observed = sign * (recent - np.maximum(threshold[:LOOK_BACK], ice))
    is_past = anomalies > to_pass + ROUNDING if sign > 0 else anomalies < to_pass - ROUNDING
    return in_heatwave(observed, is_past)


def in_heatwave(observed: np.ndarray, forecast: np.ndarray) -> NDArray[np.bool_]:
    """Which days of each path are in a heatwave.

    Parameters
    ----------
    observed
        The excess over the threshold as (day, place), up to the issue day.
    forecast
        The same as (path, day, place), to `DAYS_PAST` days after the last lead, or only whether
        there is any excess.

    Returns
    -------
    numpy.ndarray
        As (path, lead, place).
    """
    before, (paths, days, places) = len(observed), forecast.shape
    extreme = np.empty((before + days, paths, places), bool)
    extreme[:before] = (observed > ROUNDING)[:, None]
    extreme[before:] = (forecast if forecast.dtype == bool else forecast > ROUNDING).swapaxes(0, 1)
    return in_spells(extreme)[before:-DAYS_PAST].swapaxes(0, 1)
