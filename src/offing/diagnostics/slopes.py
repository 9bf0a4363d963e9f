"""Derivatives of maps on the sphere: a 9-point stencil that narrows at coasts and edges."""

import numba
import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.io.sphere import KM_PER_DEGREE, Array, circles_globe

# Centred differences that reach 1 to 4 cells to each side.
STENCILS = np.array(
    [
        [1 / 2, 0, 0, 0],
        [2 / 3, -1 / 12, 0, 0],
        [3 / 4, -3 / 20, 1 / 60, 0],
        [4 / 5, -1 / 5, 4 / 105, -1 / 280],
    ],
    np.float32,
)
REACH = len(STENCILS)


def eastward(maps: Values, lat: Array, lon: Array) -> Values:
    """The change per metre towards the east, of maps as (day, lat, lon)."""
    margin = ((0, 0), (0, 0), (REACH, REACH))
    padded = np.pad(maps, margin, "wrap") if circles_globe(lon) else _fenced(maps, margin)
    change = _differences(padded.ravel(), 1).reshape(padded.shape)[..., REACH:-REACH]
    shrinking = np.where(np.abs(lat) < 89.999, np.cos(np.deg2rad(lat)), np.nan)
    return np.divide(change, np.outer(shrinking, _metres(lon)), dtype=np.float32)


def northward(maps: Values, lat: Array) -> Values:
    padded = _fenced(maps, ((0, 0), (REACH, REACH), (0, 0)))
    change = _differences(padded.ravel(), maps.shape[2]).reshape(padded.shape)[:, REACH:-REACH]
    return np.divide(change, _metres(lat)[:, None], dtype=np.float32)


def _fenced(maps: Values, margin: tuple[tuple[int, int], ...]) -> Values:
    return np.pad(maps, margin, constant_values=np.nan)


def _metres(degrees: Array) -> Array:
    return 1000 * KM_PER_DEGREE * (np.gradient(degrees) if degrees.size > 1 else degrees * np.nan)


@numba.njit(cache=True, nogil=True)
def _differences(values: NDArray[np.float32], stride: int) -> NDArray[np.float32]:
    """The change per cell, by the widest stencil that meets no NaN; one-sided at a coast."""
    change = np.empty_like(values)
    for at in range(REACH * stride, values.size - REACH * stride):
        here, reach = values[at], 0
        while reach < REACH and not np.isnan(
            here + values[at + (reach + 1) * stride] + values[at - (reach + 1) * stride]
        ):
            reach += 1
        if reach:
            total = np.float32(0)
            for k in range(1, reach + 1):
                total += STENCILS[reach - 1, k - 1] * (
                    values[at + k * stride] - values[at - k * stride]
                )
            change[at] = total
        else:
            ahead = values[at + stride] - here
            change[at] = here - values[at - stride] if np.isnan(ahead) else ahead
    return change
