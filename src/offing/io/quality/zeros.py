"""Tell zeros that stand for land or for a lost map from real ones, such as a frozen lake's."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from offing.io.quality.spikes import DAYS_AHEAD
from offing.io.quantities import QUANTITIES, Values

Mask = NDArray[np.bool_]

BLANK = "make up a map of nothing but zeros among real maps"  # the cause of such a removal

# Water with values under this may be about to freeze, or to turn fresh.
NEAR_ZERO = {"sst": 1.0, "sss": 1.0}
# A whole map cannot fall to zero in a day from above this.
FAR_FROM_ZERO = {"sst": 3.0, "sss": 8.0}

LEAST_MAP = 17  # cells; fewer may well be zero together
YEAR = 365  # days, in which ice melts and a level changes
MANY_DAYS = 10  # on which no measured value is exactly zero by chance
LEAST_PATCH = 8  # zeros side by side, in fewer days than that, which are no accident of rounding


def zero_and_real(maps: Values) -> tuple[Mask, Mask]:
    """Which of (time, lat, lon) maps hold zeros and no other value, and which hold another."""
    highest = np.fmax.reduce(maps, axis=(1, 2))
    zero = highest == 0
    zero[zero] = np.fmin.reduce(maps[zero], axis=(1, 2)) == 0
    return zero, ~zero & ~np.isnan(highest)


def blank_maps(name: str, zero: Mask, real: Mask, map_of: Callable[[int], Values]) -> Mask:
    """Which of the `zero` maps were never filled in, as where a download stopped.

    They lie between `real` maps that are far from zero, or they cover those maps' land.
    """
    blank, steps = np.zeros_like(zero), np.flatnonzero(real)
    if name not in FAR_FROM_ZERO or not steps.size:
        return blank
    following = np.searchsorted(steps, np.arange(zero.size))
    for after in np.unique(following[zero]):
        run = zero & (following == after)
        beside = steps[max(after - 1, 0) : after + 1]
        sides = np.array([map_of(step) for step in beside])
        close = np.abs(beside[:, None] - np.flatnonzero(run)).min(axis=1) <= DAYS_AHEAD
        first = map_of(int(run.argmax()))
        if np.isfinite(first).sum() < LEAST_MAP:
            continue
        land = np.isnan(sides[0])
        has_land = land.any() and (np.isnan(sides) == land).all()
        levels = [np.nanmedian(side[side != 0]) for side in sides]
        far = close.any() and min(levels) > FAR_FROM_ZERO[name]
        blank[run] = far or (has_land and np.isfinite(first).all())
    return blank


def land_as_zero(name: str, low: Values, high: Values, days: int, *, usual: bool = False) -> Mask:
    """The cells that are zero on every day because they are land.

    `low` and `high` are each cell's extremes over so many `days`. With `usual`, the grid is of a
    kind on which land is often zero, so the zeros are land unless the water beside them nears zero.
    """
    zero = (low == 0) & (high == 0)
    none, sea = np.zeros(low.shape, bool), np.isfinite(low) & ~zero
    if not zero.any():
        return none
    shore = sea & ndimage.maximum_filter(zero, 3)
    shore = shore if shore.any() else sea
    if not shore.any():
        return none
    near, lowest = NEAR_ZERO.get(name, 0), np.median(low[shore])
    may_be_floor = low[sea].min() >= -near and lowest <= near
    if may_be_floor and not (name in QUANTITIES and days >= YEAR):
        return none
    if usual or lowest > FAR_FROM_ZERO.get(name, np.inf):
        return np.asarray(zero)
    # A field that fades to zero, or is rounded to it, has no step at the edge of its zeros.
    size = np.maximum(-low, high)
    step, typical = np.median(size[shore]), np.median(size[sea])
    if days >= MANY_DAYS:
        return np.asarray(zero & (step > typical / 100))
    patch = np.bincount(ndimage.label(zero)[0][zero]).max()
    return np.asarray(zero & (step > typical / 2) & (patch * days >= LEAST_PATCH))
