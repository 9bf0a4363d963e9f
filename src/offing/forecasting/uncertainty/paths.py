"""How the errors of a sampled path last from one day to the next, and how they are distributed."""

import numpy as np

from offing.forecasting.uncertainty.logistic import from_normal
from offing.io.quantities import Values
from offing.models.decay import typical_rate

MEMBERS = 100  # the fewest paths that are counted, so a probability comes in steps of 1%

# Paths run this many days past the last lead. Whether a day is in a heatwave can depend on the six
# after it: the rest of a two-day break, and then a run of five.
DAYS_PAST = 6

# Each day adds at least this share of the first day's error variance. A judgement: the measured
# sizes are noisy, and may not grow at all between two leads.
LEAST_GROWTH = 0.01


def lasting_weights(sizes: np.ndarray, days: int) -> Values:
    """The (day, earlier day) weights that turn independent shocks into errors of unit variance.

    The error of a good forecast is the sum of what remains of each day's shock since the issue
    date. What remains after k days has the variance that the error gains from lead k to k + 1. So
    the errors' `sizes` by lead also give their correlation in time.
    """
    sizes = np.append(sizes, sizes[-1] * _growth_past(sizes.size))[:days]
    variance = np.maximum.accumulate(np.nan_to_num(sizes, nan=1) ** 2) + 1e-30
    gained = np.maximum(np.diff(variance, prepend=0), LEAST_GROWTH * variance[0])
    remaining = np.sqrt(gained)
    age = np.subtract.outer(np.arange(days), np.arange(days))
    weights = np.where(age >= 0, remaining[np.abs(age)], 0)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True), np.float32)


def in_scales(normal: Values) -> Values:
    """Turn (path, ...) normal errors into twice as many logistic ones, in units of the scale.

    They get exactly unit variance over the paths, and each is used with both signs. The paths then
    have the centre and the spread of the forecast's own distribution. Path 2k + 1 mirrors path 2k.
    """
    normal = normal / np.sqrt(np.einsum("p...,p...->...", normal, normal) / len(normal))
    errors = np.empty((len(normal), 2, *normal.shape[1:]), np.float32)
    np.negative(from_normal(normal, out=errors[:, 0]), out=errors[:, 1])
    return errors.reshape(-1, *normal.shape[1:])


def independent_errors(sizes: np.ndarray, days: int, places: int, paths: int = MEMBERS) -> Values:
    """Errors in scales as (path, day, place), for places whose paths are looked at one by one."""
    shocks = np.random.default_rng(0).standard_normal((paths // 2, days, places), np.float32)
    return in_scales(lasting_weights(sizes, days) @ shocks)


def continued(anomaly: Values, scale: Values, fading: Values) -> tuple[Values, Values]:
    """Let (lead, place) anomalies and their scales go on for `DAYS_PAST` days."""
    anomaly = np.vstack([anomaly, np.outer(fading, anomaly[-1])])
    return anomaly, np.vstack([scale, np.outer(_growth_past(len(scale)), scale[-1])])


def _growth_past(leads: int) -> Values:
    """How the errors typically grow on each day after the last lead, relative to that lead's."""
    sizes = np.sqrt(1 - np.exp(-2 * typical_rate(leads + np.arange(DAYS_PAST + 1))))
    return np.asarray(sizes[1:] / sizes[0], np.float32)
