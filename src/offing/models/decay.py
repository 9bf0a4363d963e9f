"""How fast an anomaly fades: the textbook's curve, and the bias in a short record's estimate."""

import numpy as np

from offing.preprocessing.climatology import Array

# The textbook forecast keeps exp(-(lead / 45) ** 0.6) of a temperature anomaly.
TEXTBOOK_DAYS, TEXTBOOK_POWER = 45, 0.6

SLOPE_RANGE = (0.01, 0.9999)  # in which a slope has a finite and positive rate of decay

# A slope this many standard errors from a prior's is half believed for that reason alone.
DECISIVE_ERRORS = 7


def textbook_rate(leads: np.ndarray) -> Array:
    """Minus the logarithm of the share of an anomaly that the textbook forecast keeps."""
    return np.asarray((leads / TEXTBOOK_DAYS) ** TEXTBOOK_POWER)


def odds_against_prior(difference: np.ndarray, noise: np.ndarray, samples: np.ndarray) -> Array:
    """The odds that a prior does not apply to a slope: near zero within a few standard errors.

    Parameters
    ----------
    difference
        The fitted slope less the prior's.
    noise
        The regression's unexplained variance over its input's variance.
    samples
        The independent samples. With few, the slope's bias is in doubt too.
    """
    variance = noise / samples + (4 / samples) ** 2
    return np.asarray((difference**2 / variance / DECISIVE_ERRORS**2) ** 2)


def slope_bias(slope: np.ndarray, leads: np.ndarray, days: np.ndarray | float) -> Array:
    """How far a regression on so many days underestimates the share of an anomaly that lasts.

    Anomalies are taken from the record's own mean, so they seem to return to it too quickly. This
    is the bias of a first-order autoregression's autocorrelation (Marriott and Pope, 1954).
    """
    slope = np.clip(slope, *SLOPE_RANGE)
    bias = 2 * leads / np.maximum(days, 1) * ((1 - slope) / -np.log(slope) + slope)
    return np.asarray(np.minimum(bias, 1 - slope))
