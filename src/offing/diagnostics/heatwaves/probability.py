"""The probability of a heatwave, which is a run of days and so takes whole paths."""

import numpy as np
from numpy.typing import NDArray

from offing.diagnostics.heatwaves.ice import path_thresholds
from offing.diagnostics.heatwaves.spells import JOINED_GAP, LEAST_DAYS, find_spells
from offing.forecasting.uncertainty.paths import DAYS_PAST
from offing.io.quantities import Values

# No earlier day can change whether a later one is in a heatwave.
LOOK_BACK = LEAST_DAYS + JOINED_GAP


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


def in_heatwave(behind: np.ndarray, ahead: np.ndarray) -> NDArray[np.bool_]:
    """Which days of each path are in a heatwave.

    Parameters
    ----------
    behind
        The excess over the threshold as (day, place), up to the issue day.
    ahead
        The same as (path, day, place), to `DAYS_PAST` days after the last lead.

    Returns
    -------
    As (path, lead, place).
    """
    paths, days, places = ahead.shape
    series = np.empty((paths, places, len(behind) + days), np.float32)
    series[..., : len(behind)], series[..., len(behind) :] = behind.T, ahead.swapaxes(1, 2)
    rows, day, _ = find_spells(series.reshape(paths * places, -1)).days()
    inside = np.zeros(series.shape, bool)
    inside.reshape(paths * places, -1)[rows, day] = True
    return inside[..., len(behind) : -DAYS_PAST].swapaxes(1, 2)
