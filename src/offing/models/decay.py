"""How fast an anomaly fades: the typical curve, and the bias in a short record's estimate."""

import numpy as np

from offing.preprocessing.climatology import Array

# A temperature anomaly typically keeps exp(-(lead / 45) ** 0.6) of its size. This is the curve of
# the textbook forecast that the benchmarks compare with.
TYPICAL_DAYS, TYPICAL_POWER = 45, 0.6

SLOPE_RANGE = (0.01, 0.9999)  # in which a slope has a finite and positive rate of decay

# The odds are even for a slope that lies so many standard errors from the prior's. The slope's bias
# is uncertain by the second number over the count of samples. Both are judgements.
DECISIVE_ERRORS, BIAS_UNCERTAINTY = 7, 4


def typical_rate(leads: np.ndarray) -> Array:
    """Minus the logarithm of the share of a temperature anomaly that typically lasts."""
    return np.asarray((leads / TYPICAL_DAYS) ** TYPICAL_POWER)


def odds_against_prior(difference: np.ndarray, noise: np.ndarray, samples: np.ndarray) -> Array:
    """The odds that a prior does not apply to a slope: near zero within a few standard errors.

    Parameters
    ----------
    difference
        The fitted slope less the prior's.
    noise
        The regression's unexplained variance over its input's variance.
    samples
        The independent samples. With few, the slope's bias is uncertain too.
    """
    variance = noise / samples + (BIAS_UNCERTAINTY / samples) ** 2
    return np.asarray((difference**2 / variance / DECISIVE_ERRORS**2) ** 2)


def slope_bias(slope: np.ndarray, leads: np.ndarray, days: np.ndarray | float) -> Array:
    """How far a regression on so many days underestimates the share of an anomaly that lasts.

    Anomalies are taken from the record's own mean, so they seem to return to it too quickly. This
    is the bias of a first-order autoregression's autocorrelation (Marriott and Pope, 1954).
    """
    slope = np.clip(slope, *SLOPE_RANGE)
    bias = 2 * leads / np.maximum(days, 1) * ((1 - slope) / -np.log(slope) + slope)
    return np.asarray(np.minimum(bias, 1 - slope))
