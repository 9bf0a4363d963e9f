"""The leading modes of (cell, day) values whose mean is already removed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import ssyrk

from offing.io.quantities import Values

# Up to so many cells or days, the covariance matrix is the fastest way, and it is exact.
COVARIANCE_LIMIT = 1500

PASSES = 4


class Basis(NamedTuple):
    patterns: Values  # (mode, cell), orthonormal under the weights
    share: Values  # (mode,) of the weighted variance
    weight: Values  # (cell,)

    def project(self, values: Values) -> Values:
        """The principal components, as (mode, day)."""
        return (self.patterns * self.weight) @ values


def cell_weights(area: Values, weighted: bool) -> Values:
    """Weights that add up to one. A pole keeps a little, so that its pattern is defined."""
    weight = np.maximum(area, 1e-6) if weighted else np.ones_like(area)
    return np.asarray(weight / weight.sum(), np.float32)


def leading_modes(values: Values, weight: Values, count: int) -> Basis:
    """Up to `count` modes that hold more than rounding. Each one's largest value is positive."""
    root = np.sqrt(weight)
    scaled, count = values * root[:, None], min(count, *values.shape)
    if min(scaled.shape) > COVARIANCE_LIMIT:
        from sklearn.utils.extmath import randomized_svd  # slow to import

        vectors, singular, _ = randomized_svd(
            scaled, count, n_oversamples=30, n_iter=PASSES, random_state=0
        )
        variances = singular**2
    else:
        tall = len(scaled) > scaled.shape[1]
        # SciPy's BLAS, as for `eigh`: NumPy has its own, whose idle threads would slow that call.
        covariance = ssyrk(1, scaled.T, trans=not tall, lower=True)
        last = [len(covariance) - count, len(covariance) - 1]
        variances, vectors = eigh(
            covariance, subset_by_index=last, overwrite_a=True, check_finite=False
        )
        variances, vectors = variances[::-1], (scaled @ vectors if tall else vectors)[:, ::-1]
    return _basis(vectors, variances, np.vecdot(scaled, scaled).sum(dtype=float), weight)


def streamed_modes(
    multiply: Callable[[Values], Sequence[np.ndarray]], guess: Values, weight: Values, count: int
) -> Basis:
    """As `leading_modes`, by refining a guess at the (day, mode) components.

    `multiply` passes over the weighted values X, and turns Q into XQ, X'XQ and the sum of X².
    """
    for _ in range(PASSES):
        spanned, guess, total = multiply(np.linalg.qr(guess)[0])
    vectors, singular, _ = np.linalg.svd(spanned, full_matrices=False)
    return _basis(vectors[:, :count], singular[:count] ** 2, float(total), weight)


def _basis(vectors: Values, variances: Values, total: float, weight: Values) -> Basis:
    kept = max(1, int(np.count_nonzero(variances > 1e-6 * variances[0])))
    vectors = (
        vectors[:, :kept].T / np.maximum(np.linalg.norm(vectors[:, :kept], axis=0), 1e-30)[:, None]
    )
    patterns = vectors / np.sqrt(weight)
    patterns *= np.sign(patterns[np.arange(kept), np.abs(patterns).argmax(axis=1)])[:, None]
    return Basis(patterns, (variances[:kept] / max(total, 1e-30)).astype(np.float32), weight)
