"""Regress a sensor's later anomaly on its recent readings and on its cell, starting from a prior.

The prior and the ridges were chosen on 2018 and 2019 at two shore stations, and on 2014 to 2019 at
two buoys. A lead here counts from the last reading.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which imports its slow `signal` only when that is used

from offing.forecasting.sensors.cells import CellSeries
from offing.forecasting.sensors.offset import SHARED_ANOMALY
from offing.io.quantities import Values
from offing.models.base.least_squares import change_in_squared_error
from offing.models.baselines import LEVEL_DAYS, LEVEL_SHARE
from offing.models.decay import typical_rate
from offing.preprocessing.climatology import Array
from offing.preprocessing.running_sums import window_sums

RECENT_DAYS = 4  # the time in which a reading's weight in the recent mean falls by a factor of e
LEVEL_PRIOR_DAYS = 30  # of zero anomaly, which are added to the readings that give the level

# The inputs, with the ridge of each in days of data for each day of lead. The two recent means have
# stiff ones, since on the days that gave the offset they return to it more than they will later.
RIDGES = {
    "the reading less its recent mean": 50,
    "the reading's last change": 50,
    "the change before that": 50,
    "the cell less its recent mean": 50,
    "the change that is forecast for the cell": 50,
    "the sensor's recent mean": 1000,
    "the cell's recent mean": 5000,
}
OWN_INPUTS, OUTSIDE_RIDGE = len(RIDGES), 30

# The weights of a sensor that is only its cell plus noise.
LIKE_THE_CELL = np.array([0, 0, 0, 1, 1, 0, 1])

# The ridges are halved if the data reject the prior with this chi-square. A judgement.
DECISIVE_CHI_SQUARE = 50

# An anomaly fades at half the typical rate on a record of so many days. On a short record, much of
# it is an error in the offset, which lasts.
HALF_RATE_DAYS = 90

SHARE_PRIOR_FORECASTS = 30  # that count as much as the usual share of the cell's news


class Inputs(NamedTuple):
    """What is known on each day of a `CellSeries`."""

    anomaly: Values  # of the sensor, with NaN where it has no reading
    level: Array  # to which that anomaly fades
    own: Array  # (day, input), but with the cell's anomaly in place of its forecast change

    @classmethod
    def of(cls, anomaly: Values, cell: CellSeries) -> Inputs:
        known, days, of_cell = np.isfinite(anomaly), np.arange(anomaly.size), cell.forecasts[:, 0]
        year = window_sums(
            np.array([np.nan_to_num(anomaly), known]),
            np.maximum(days + 1 - LEVEL_DAYS, 0),
            days + 1,
        )
        level = LEVEL_SHARE * year[0] / (year[1] + LEVEL_PRIOR_DAYS)
        change = np.nan_to_num(np.diff(anomaly, prepend=np.nan))
        mean, cell_mean = _recent_mean(anomaly), _recent_mean(of_cell)
        fast = anomaly - mean, change, np.append(0, change[:-1]), of_cell - cell_mean
        return cls(
            anomaly, level, np.column_stack([*fast, of_cell, mean - level, cell_mean - level])
        )

    def at(self, days: np.ndarray, leads: np.ndarray | int, cell: CellSeries) -> Array:
        """The inputs of the sensor's own weights on some days, for some leads."""
        days, leads = np.broadcast_arrays(days, leads)
        inputs = self.own[days]
        inputs[..., 4] = cell.ahead(days, leads) - inputs[..., 4]
        return np.asarray(np.nan_to_num(inputs))


def prior_weights(leads: np.ndarray, readings: int) -> Array:
    """As (..., input), for a sensor with so many readings."""
    slow = np.exp(-typical_rate(leads) * readings / (readings + HALF_RATE_DAYS))
    fading = np.exp(-((leads / 8) ** 2))
    fast = (
        1 / (1 + leads / 3),
        0.26 * leads**-0.6,
        -0.11 * fading,
        0.16 * leads * np.exp(-leads / 3),
    )
    return np.stack([*fast, 0.35 * fading, slow, np.zeros(leads.shape)], axis=-1)


def passed_on(share: float, leads: np.ndarray | int) -> Array:
    """The share of a change in the cell that has reached the sensor after so many days."""
    return np.asarray(share * leads / (leads + 1))


def fit_weights(inputs: Inputs, cell: CellSeries, leads: int) -> tuple[Array, float]:
    """The weights as (lead, input), with the outside inputs last, and the share of `passed_on`."""
    readings, first_chi_square, weights = int(np.isfinite(inputs.anomaly).sum()), 0.0, []
    for lead in range(1, leads + 1):
        days = np.flatnonzero(np.isfinite(inputs.anomaly[:-lead] + inputs.anomaly[lead:]))
        x = np.hstack(
            [inputs.at(days, lead, cell), cell.outside_at(days, np.full_like(days, lead))]
        )
        y = inputs.anomaly[days + lead] - inputs.level[days]
        prior = np.zeros(x.shape[1])
        prior[:OWN_INPUTS], prior[OWN_INPUTS] = (
            prior_weights(np.array(lead), readings),
            passed_on(SHARED_ANOMALY, lead),
        )
        prior[:OWN_INPUTS] += _likeness_to_cell(x, y, prior, lead) * (
            LIKE_THE_CELL - prior[:OWN_INPUTS]
        )
        change, chi_square = _departure(x, y - x @ prior, lead, first_chi_square)
        first_chi_square = first_chi_square or chi_square
        weights.append(prior + change)
    errors = y - x[:, :OWN_INPUTS] @ weights[-1][:OWN_INPUTS]
    news = cell.forecasts[days + leads, 0] - cell.ahead(days, np.full_like(days, leads))
    trust = days.size / (days.size + SHARE_PRIOR_FORECASTS * leads / 2)
    share = trust * (errors @ news) / (news @ news + 1e-30) + (1 - trust) * SHARED_ANOMALY
    return np.array(weights), float(np.clip(share, 0, 1.2))


def _likeness_to_cell(x: Array, y: Array, prior: Array, lead: int) -> float:
    """How far, from 0 to 1, the readings clearly move the prior towards `LIKE_THE_CELL`."""
    towards, errors = x[:, :OWN_INPUTS] @ (LIKE_THE_CELL - prior[:OWN_INPUTS]), y - x @ prior
    share = (towards @ errors) / (towards @ towards + 1e-30)
    variance = np.sum((errors - share * towards) ** 2) / (towards @ towards + 1e-30)
    variance *= lead / max(y.size - 2 * lead, 1e-9)
    return float(np.clip(share, 0, 1) * share**4 / (share**4 + (6 * variance) ** 2 + 1e-30))


def _departure(x: Array, errors: Array, lead: int, least_chi_square: float) -> tuple[Array, float]:
    """The change from the prior's weights, and the chi-square with which the data ask for one."""
    gram, cross, count = x.T @ x, x.T @ errors[:, None], max(errors.size, 1)
    sizes = np.diagonal(gram) / count + 1e-12
    ridges = lead * sizes * [*RIDGES.values(), *[OUTSIDE_RIDGE] * (sizes.size - OWN_INPUTS)]
    own = np.s_[:OWN_INPUTS]
    outside = np.linalg.solve(gram + np.diag(ridges), cross)[OWN_INPUTS:, 0]
    rest = errors - x[:, OWN_INPUTS:] @ outside
    own_cross = x[:, own].T @ rest[:, None]
    free = np.linalg.solve(gram[own, own] + np.diag(sizes[own]), own_cross)
    gain = -change_in_squared_error(free, gram[own, own], own_cross).item()
    chi_square = gain / (rest @ rest - gain + 1e-30) * max(count - 2 * OWN_INPUTS, 0) / lead
    ridges[own] /= 1 + min(max(chi_square, least_chi_square / 2) / DECISIVE_CHI_SQUARE, 4) ** 4
    return np.asarray(np.linalg.solve(gram + np.diag(ridges), cross)[:, 0], float), chi_square


def _recent_mean(series: Values) -> Array:
    memory, known = np.exp(-1 / RECENT_DAYS), np.isfinite(series)
    total, weight = scipy.signal.lfilter([1], [1, -memory], [np.nan_to_num(series), known])
    return np.asarray(total / np.maximum(weight, 1e-300))
