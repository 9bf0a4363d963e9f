"""The distribution of an error: logistic, whose tails suit the sea's better than a Gaussian's.

Its `scale` is everywhere the mean absolute error that is expected.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from offing.io.quantities import Values

LEVEL = 0.9  # of `lower` and `upper`
BOUNDS = (1 - LEVEL) / 2, (1 + LEVEL) / 2
MEAN_SIZE = float(2 * np.log(2))  # the mean absolute value of a standard logistic variable


def quantile(probability: ArrayLike) -> np.ndarray:
    """How many scales above the forecast a quantile lies."""
    return np.asarray(logit(np.asarray(probability)) / MEAN_SIZE)


HALF_WIDTH = float(quantile((1 + LEVEL) / 2))


DEVIATION = float(np.pi / np.sqrt(3) / MEAN_SIZE)  # the standard deviation, in scales


def from_normal(normal: Values, out: Values) -> Values:
    """Turn standard normal values into errors in scales that have the same probabilities.

    This cubic is that of Bowling and others (2009). Its probabilities are within 0.0002.
    """
    np.multiply(normal, normal, out=out)
    out *= np.float32(0.07056 / MEAN_SIZE)
    out += np.float32(1.5976 / MEAN_SIZE)
    out *= normal
    return out


def probability_above(margin: np.ndarray, scale: Values) -> Values:
    """The probability that the truth passes a threshold, given the forecast's margin over it."""
    return np.asarray(expit(MEAN_SIZE * margin / scale), np.float32)


def crps_below(height: Values, scale: Values) -> Values:
    """The part of the CRPS that a floor removes, given the forecast's height above that floor."""
    unit = scale / np.float32(MEAN_SIZE)
    share = expit(-height / unit)
    return np.asarray(unit * (-np.log1p(-share) - share))


def crps(size: Values, scale: Values, out: Values) -> Values:
    """The continuous ranked probability score, from the absolute error.

    It is size + unit × (2 log(1 + exp(−size / unit)) − 1), where unit is scale / `MEAN_SIZE`.
    """
    minus_unit = scale * np.float32(-1 / MEAN_SIZE)
    np.divide(size, minus_unit, out=out)
    np.exp(out, out=out)
    out += 1
    np.log(out, out=out)  # log1p is several times slower
    out *= -2
    out += 1
    out *= minus_unit
    out += size
    return out
