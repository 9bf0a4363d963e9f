"""Least squares from the normal equations, which `local` and the weather correction both use.

`gram` is X'X, as (..., input, input), and `cross` is X'y, as (..., input, target).
"""

import numpy as np


def with_ridge(
    gram: np.ndarray, share: np.ndarray | float, floor: np.ndarray | float
) -> np.ndarray:
    """Add a share of the diagonal to itself, and a `floor` that keeps the matrix invertible."""
    penalised = np.array(gram, float)
    diagonal = np.einsum("...ii->...i", penalised)
    diagonal += share * diagonal + floor
    return penalised


def change_in_squared_error(weights: np.ndarray, gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """For each target, |y - Xw|² less |y|². The weights are (..., input, target)."""
    return np.asarray((weights * (gram @ weights - 2 * cross)).sum(axis=-2))
