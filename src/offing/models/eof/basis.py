"""The leading modes (EOFs) of (cell, day) values whose mean is already removed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import ssyrk

from offing.io.quantities import Values

# Up to so many cells or days for each mode, within this range, the modes come exactly from the
# covariance matrix. Its cost grows with the cube of that number, so a larger field gets a
# randomised SVD. The limits are judgements.
EXACT_PER_MODE, EXACT_SIZES = 40, (600, 1500)

# The power iterations of an approximate SVD, and the randomised one's extra vectors. Judgements.
POWER_ITERATIONS, OVERSAMPLES = 4, 30

MIN_RELATIVE_VARIANCE = 1e-6  # a mode under this fraction of the first one's is float32 rounding
MIN_CELL_AREA = 1e-6  # a cell at a pole keeps a little weight, so that its pattern is defined
TINY = 1e-30  # keeps a divisor above zero


class Basis(NamedTuple):
    patterns: Values  # (mode, cell), orthonormal under the weights
    share: Values  # (mode,) of the weighted variance
    weight: Values  # (cell,)

    def project(self, values: Values) -> Values:
        """The principal components, as (mode, day)."""
        return (self.patterns * self.weight) @ values


def cell_weights(area: Values, weighted: bool) -> Values:
    """Weights that add up to one, in proportion to the area or all equal."""
    weight = np.maximum(area, MIN_CELL_AREA) if weighted else np.ones_like(area)
    return np.asarray(weight / weight.sum(), np.float32)


def leading_modes(values: Values, weight: Values, count: int) -> Basis:
    """Up to `count` modes of values that are in memory."""
    scaled, count = values * np.sqrt(weight)[:, None], min(count, *values.shape)
    total = np.vecdot(scaled, scaled).sum(dtype=float)
    if min(scaled.shape) > np.clip(EXACT_PER_MODE * count, *EXACT_SIZES):

        def multiply(series: Values) -> list[np.ndarray]:
            return [spanned := scaled @ series, (spanned.T @ scaled).T, total]

        random = np.random.default_rng(0).standard_normal((scaled.shape[1], count + OVERSAMPLES))
        return streamed_modes(multiply, multiply(random.astype(np.float32))[1], weight, count)
    # Use the smaller covariance matrix: between days if there are more cells than days.
    # It comes from SciPy's BLAS, since NumPy's own would leave idle threads that slow `eigh`.
    more_cells = len(scaled) > scaled.shape[1]
    covariance = ssyrk(1, scaled.T, trans=not more_cells, lower=True)
    largest = [len(covariance) - count, len(covariance) - 1]
    variances, vectors = eigh(
        covariance, subset_by_index=largest, overwrite_a=True, check_finite=False
    )
    vectors = scaled @ vectors if more_cells else vectors
    return _basis(vectors[:, ::-1], variances[::-1], total, weight)


def streamed_modes(
    multiply: Callable[[Values], Sequence[np.ndarray]], guess: Values, weight: Values, count: int
) -> Basis:
    """Up to `count` modes by subspace iteration from (day, mode) components.

    `multiply` passes once over the weighted values X, and turns Q into XQ, X'XQ and the sum of X².
    """
    for _ in range(POWER_ITERATIONS):
        spanned, guess, total = multiply(np.linalg.qr(guess).Q)
    vectors, singular, _ = np.linalg.svd(spanned, full_matrices=False)
    return _basis(vectors[:, :count], singular[:count] ** 2, float(total), weight)


def _basis(vectors: Values, variances: Values, total: float, weight: Values) -> Basis:
    """Drop the modes that are only rounding, scale the rest, and make each one's peak positive."""
    kept = max(1, int(np.count_nonzero(variances > MIN_RELATIVE_VARIANCE * variances.max())))
    lengths = np.maximum(np.linalg.norm(vectors[:, :kept], axis=0), TINY)
    patterns = vectors[:, :kept].T / lengths[:, None] / np.sqrt(weight)
    patterns *= np.sign(patterns[np.arange(kept), np.abs(patterns).argmax(axis=1)])[:, None]
    shares = (variances[:kept] / max(total, TINY)).astype(np.float32)
    return Basis(np.asarray(patterns), shares, weight)
