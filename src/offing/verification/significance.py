"""How sure a gain in RMSE is: a paired block bootstrap over issue dates."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Array = NDArray[np.float64]

CONFIDENCE = 0.95
TIE = 0.0005  # a gain or a loss smaller than this is written as 0.0%, and counts as a tie
RESAMPLES = 1000  # which give the standard error to about 2%

# A long test is cut into no more blocks than this, so that a block also holds slow changes in how
# hard the sea is to forecast. It is a judgement.
MOST_BLOCKS = 16

LARGEST_MARGIN = 20  # on the logarithm of the ratio, so that its exponential stays finite


def ratio(dividend: ArrayLike, divisor: ArrayLike) -> Array:
    """A quotient that is NaN where the divisor is zero."""
    return np.asarray(np.divide(dividend, np.where(np.greater(divisor, 0), divisor, np.nan)))


def gain_interval(squared: Array, reference: Array, lead: int, seed: int) -> tuple[float, float]:
    """Bounds on 1 - RMSE / the reference's RMSE, from each issue date's sum of squared errors.

    Blocks are long enough to keep overlapping forecasts together. With few of them a percentile
    interval is too narrow, so this is Student's interval around the log of the ratio, with the
    bootstrap's standard error. With fewer than two, the bounds are NaN.
    """
    days = squared.size
    length = max(2 * lead, int(np.ceil(np.sqrt(days))), days // MOST_BLOCKS)
    blocks = days // length
    if blocks < 2 or not (squared.sum() > 0 and reference.sum() > 0):
        return np.nan, np.nan
    pair = np.stack([squared, reference])
    totals = np.cumsum(np.hstack([np.zeros((2, 1)), pair, pair]), axis=1)  # blocks wrap around
    block_sums = totals[:, length : days + length] - totals[:, :days]
    ours, theirs = block_sums.take(_block_starts(days, blocks, seed), axis=1).sum(axis=1)
    logs = np.log(ratio(ours, theirs)[(ours > 0) & (theirs > 0)]) / 2
    error = logs.std() * np.sqrt(blocks / (blocks - 1) * blocks * length / days)
    margin = min(stdtrit(blocks - 1, (1 + CONFIDENCE) / 2) * error, LARGEST_MARGIN)
    centre = np.sqrt(squared.sum() / reference.sum())
    return float(1 - centre * np.exp(margin)), float(1 - centre * np.exp(-margin))


@lru_cache(maxsize=64)
def _block_starts(days: int, blocks: int, seed: int) -> NDArray[np.int64]:
    """As (block, resample). Every comparison at one lead uses the same."""
    return np.random.default_rng(seed).integers(days, size=(RESAMPLES, blocks)).T.copy()
