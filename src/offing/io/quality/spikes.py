"""Tell a spike, which cannot be real, from the sudden change of a storm, a front or an upwelling.

A jump is kept if it lasts or if a neighbouring cell shares it, unless it is impossibly large.
Every limit here is a judgement, made to keep real events at the cost of missing small spikes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from offing.io.quantities import Values

Index = tuple[NDArray[np.intp], ...]  # positions along each axis, as `np.nonzero` gives them


class JumpLimits(NamedTuple):
    """Sizes of the change from one day to the next, in a field's units."""

    suspect: float  # A smaller jump is never questioned.
    no_neighbour: float  # the smallest spike where no other cell can confirm it, as at a logger
    impossible: float  # beyond what storms, surges and floods do to a daily mean


JUMP_LIMITS = {
    "sst": JumpLimits(suspect=6, no_neighbour=9, impossible=15),
    "sla": JumpLimits(suspect=0.75, no_neighbour=3, impossible=3),
    "adt": JumpLimits(suspect=0.75, no_neighbour=3, impossible=3),
    "sss": JumpLimits(suspect=8, no_neighbour=20, impossible=25),
}

DAYS_BEHIND = 10  # These show how much a cell changes from day to day.
DAYS_AHEAD = 3  # A spike comes back within these. A real event could pass in a longer gap.
SUDDEN_FACTOR = 4  # A jump is sudden at this multiple of the largest change in the days behind.
# A jump lasts, or is shared, if this fraction of it shows on the next day or in a neighbour.
CONFIRMING_FRACTION = 1 / 3

NEIGHBOURS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]


class Jumps(NamedTuple):
    """Sudden jumps of three kinds, each as (day, row, column) in the order of days."""

    spikes: Index
    brief: Index  # These came back at once, but may be real.
    unconfirmed: Index  # These have no later value to judge them by.


def find_jumps(maps: Values, cells: Index, limits: JumpLimits) -> Jumps:
    """Classify the jumps in some `cells`, given as rows and columns of (day, lat, lon) maps."""
    series = maps[:, cells[0], cells[1]]
    day, cell = np.nonzero(np.abs(series[1:] - forward_fill(series)[:-1]) > limits.suspect)
    at = (day + 1, cells[0][cell], cells[1][cell])
    value, past = maps[at], _past(maps, at)
    change = value - past[-1]
    size, past_changes = np.abs(change), np.abs(np.diff(past, axis=0))
    impossible = size > limits.impossible
    sudden = size > SUDDEN_FACTOR * np.fmax.reduce(past_changes, axis=0, initial=0)
    sudden &= impossible | (np.isfinite(past_changes).sum(axis=0) > 1)  # It needs some history.

    next_value = forward_fill(_window(maps, at, np.arange(DAYS_AHEAD, 0, -1)))[-1]
    returns = np.abs(next_value - past[-1]) < CONFIRMING_FRACTION * size
    is_last = np.isnan(next_value)
    shared, has_neighbour = np.zeros((2, value.size), bool)
    for y, x in NEIGHBOURS:
        beside = (at[0], at[1] + y, at[2] + x)
        neighbour = _window(maps, beside, np.array([0]))[0]
        has_neighbour |= np.isfinite(neighbour)
        shared |= (neighbour - _past(maps, beside)[-1]) / change > CONFIRMING_FRACTION
        # A cell that jumps to near its neighbour's value has been crossed by a front.
        shared |= np.abs(neighbour - value) < np.minimum(size / 2, limits.suspect)
    isolated = has_neighbour & ~shared

    large_at_a_point = ~has_neighbour & (size > limits.no_neighbour)
    spike = returns & (isolated | large_at_a_point | impossible)
    spike |= is_last & isolated & impossible
    kinds = (spike, returns & ~spike, is_last & ~spike)
    return Jumps(*(tuple(axis[sudden & kind] for axis in at) for kind in kinds))


def find_fill_runs(maps: Values, cells: Index, fill: float, min_jump: float) -> Index:
    """Find where `cells` jump by over `min_jump` to exactly `fill`, and stay until they jump back.

    Water that reaches the value or leaves it gradually, as a lake does at zero, is not found.
    Nor is a run with a long gap on each side.
    """
    series = maps[:, cells[0], cells[1]]
    filled = series == fill
    distance = np.where(filled, np.float32("nan"), np.abs(series - fill))
    distance[minimum_filter1d(np.isnan(series), DAYS_AHEAD, axis=0)] = np.inf  # in a long gap
    jump = np.fmin(forward_fill(distance)[filled], forward_fill(distance[::-1])[::-1][filled])
    day, cell = (axis[np.isfinite(jump) & (jump > min_jump)] for axis in np.nonzero(filled))
    return day, cells[0][cell], cells[1][cell]


def forward_fill(values: Values) -> Values:
    """Fill each gap along the first axis with the last value before it."""
    missing = np.isnan(values)
    if (missing == missing[0]).all():  # Only land is missing.
        return values
    steps = np.arange(len(values), dtype=np.int32).reshape(-1, *[1] * (values.ndim - 1))
    return np.take_along_axis(values, np.maximum.accumulate(np.where(missing, 0, steps)), axis=0)


def _past(maps: Values, at: Index) -> Values:
    return forward_fill(_window(maps, at, np.arange(-DAYS_BEHIND, 0)))


def _window(maps: Values, at: Index, offsets: NDArray[np.intp]) -> Values:
    """Return the values so many days from each position, as (offset, position), or NaN outside."""
    index = np.array(np.broadcast_arrays(at[0] + offsets[:, None], *at[1:]))
    clipped = index.clip(0, np.reshape(maps.shape, (3, 1, 1)) - 1)
    return np.where((index == clipped).all(axis=0), maps[*clipped], np.float32("nan"))
