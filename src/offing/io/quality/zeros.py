"""Tell zeros that stand for land or for a lost map from real ones, such as a frozen lake's.

Every limit here is a judgement, made to keep a zero wherever it could be real.
"""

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

MIN_BLANK_CELLS = 17  # Fewer cells may well be zero together.
DAYS_TO_CHANGE = 365  # Within so many days ice melts and a sea level changes.

# Land has a step at its edge, while a field that fades to zero or is rounded to it has none.
# The step is measured against the sea's median magnitude. A short record needs a larger step, and
# also a patch of zeros that rounding would not give by chance.
SHORT_RECORD_DAYS = 10
MIN_STEP, MIN_STEP_IF_SHORT = 1 / 100, 1 / 2
MIN_PATCH_VALUES = 8  # adjoining cells times days


def zero_and_real(maps: Values) -> tuple[Mask, Mask]:
    """Mark the (time, lat, lon) maps that hold only zeros, and those that hold another value."""
    highest = np.fmax.reduce(maps, axis=(1, 2))
    zero = highest == 0
    zero[zero] = np.fmin.reduce(maps[zero], axis=(1, 2)) == 0
    return zero, ~zero & ~np.isnan(highest)


def blank_maps(name: str, zero: Mask, real: Mask, map_of: Callable[[int], Values]) -> Mask:
    """Mark the maps of zeros that were never filled in, as where a download stopped.

    They lie between real maps that are far from zero, or they have zeros over those maps' land.

    Parameters
    ----------
    name
        The field's name, such as `sst`.
    zero, real
        The result of `zero_and_real`.
    map_of
        Reads the map of one time step.
    """
    blank, real_steps = np.zeros_like(zero), np.flatnonzero(real)
    if name not in FAR_FROM_ZERO or not real_steps.size:
        return blank
    next_real = np.searchsorted(real_steps, np.arange(zero.size))
    for after in np.unique(next_real[zero]):
        run = np.flatnonzero(zero & (next_real == after))
        has_value = np.isfinite(map_of(run[0]))
        if has_value.sum() < MIN_BLANK_CELLS:
            continue
        bounding_steps = real_steps[max(after - 1, 0) : after + 1]
        bounding_maps = np.array([map_of(step) for step in bounding_steps])
        land = np.isnan(bounding_maps[0])
        covers_land = land.any() and (np.isnan(bounding_maps) == land).all() and has_value.all()
        level = min(np.nanmedian(values[values != 0]) for values in bounding_maps)
        is_abrupt = np.abs(bounding_steps[:, None] - run).min() <= DAYS_AHEAD
        blank[run] = covers_land or (is_abrupt and level > FAR_FROM_ZERO[name])
    return blank


def land_as_zero(name: str, low: Values, high: Values, days: int, *, native: bool = False) -> Mask:
    """Mark the cells that are zero on every day because they are land.

    Parameters
    ----------
    name
        The field's name, such as `sst`.
    low, high
        Each cell's extremes, as (lat, lon).
    days
        How many days the extremes cover.
    native
        Whether this is an ocean model's native grid, on which land is often zero. The zeros are
        then land unless the water beside them nears zero too.
    """
    zero: Mask = (low == 0) & (high == 0)
    no_land, sea = np.zeros_like(zero), np.isfinite(low) & ~zero
    if not (zero.any() and sea.any()):
        return no_land
    shore = sea & ndimage.maximum_filter(zero, 3)
    shore = shore if shore.any() else sea
    near_zero, shore_low = NEAR_ZERO.get(name, 0), np.median(low[shore])
    zero_is_lower_bound = low[sea].min() >= -near_zero and shore_low <= near_zero  # as under ice
    if zero_is_lower_bound and not (name in QUANTITIES and days >= DAYS_TO_CHANGE):
        return no_land
    if native or shore_low > FAR_FROM_ZERO.get(name, np.inf):
        return zero
    magnitude = np.maximum(-low, high)
    step, typical = np.median(magnitude[shore]), np.median(magnitude[sea])
    if days >= SHORT_RECORD_DAYS:
        return zero if step > MIN_STEP * typical else no_land
    largest_patch = np.bincount(ndimage.label(zero)[0][zero]).max()
    is_land = step > MIN_STEP_IF_SHORT * typical and largest_patch * days >= MIN_PATCH_VALUES
    return zero if is_land else no_land
