"""Heatwaves in sampled forecast paths. A heatwave is a run of days, so it needs whole paths."""

import numpy as np
from numpy.typing import NDArray

from offing.diagnostics.heatwaves.ice import path_thresholds
from offing.diagnostics.heatwaves.spells import MAX_GAP, MIN_DAYS, find_spells
from offing.forecasting.uncertainty.paths import DAYS_PAST
from offing.io.quantities import Values

# How many observed days can affect whether a forecast day is in a heatwave.
LOOK_BACK = MIN_DAYS + MAX_GAP


def paths_in_heatwave(
    recent: Values, anomalies: Values, climatology: Values, threshold: Values, ice: Values
) -> NDArray[np.bool_]:
    """Which days of a forecast's paths are in a heatwave, as (path, lead, place).

    Parameters
    ----------
    recent
        The temperatures of the `LOOK_BACK` days up to the issue day, as (day, place).
    anomalies, climatology
        The `continued_paths`, and the (day, place) climatology that they depart from.
    threshold
        The heatwave threshold on the recent days and then on the paths' days, as (day, place).
    ice
        Each place's `ice_temperature`.
    """
    to_pass = path_thresholds(threshold[LOOK_BACK:], ice, recent[-1]) - climatology
    return in_heatwave(recent - np.maximum(threshold[:LOOK_BACK], ice), anomalies - to_pass)


def in_heatwave(observed: np.ndarray, forecast: np.ndarray) -> NDArray[np.bool_]:
    """Which days of each path are in a heatwave.

    Parameters
    ----------
    observed
        The excess over the threshold as (day, place), up to the issue day.
    forecast
        The same as (path, day, place), to `DAYS_PAST` days after the last lead.

    Returns
    -------
    numpy.ndarray
        As (path, lead, place).
    """
    paths, days, places = forecast.shape
    series = np.empty((paths, places, len(observed) + days), np.float32)
    series[..., : len(observed)] = observed.T
    series[..., len(observed) :] = forecast.swapaxes(1, 2)
    rows, day, _ = find_spells(series.reshape(paths * places, -1)).days()
    inside = np.zeros(series.shape, bool)
    inside.reshape(paths * places, -1)[rows, day] = True
    return inside[..., len(observed) : -DAYS_PAST].swapaxes(1, 2)
