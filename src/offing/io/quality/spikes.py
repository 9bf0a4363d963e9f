"""Tell a spike, which cannot be real, from the sudden change of a storm, a front or an upwelling.

A jump is data if it lasts or if a neighbouring cell shares it. Only the size of a jump that no sea
has shown overrules that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from offing.io.quantities import Values

Index = tuple[NDArray[np.intp], ...]  # positions along each axis


class JumpLimits(NamedTuple):
    """Sizes of the change from one day to the next, in a field's units."""

    least: float  # a smaller jump is never questioned
    no_neighbour: float  # the least for a spike where no other cell can confirm it, as at a logger
    impossible: float  # beyond what storms, surges and floods do to a daily mean


SEA_LEVEL_LIMITS = JumpLimits(0.75, 3, 3)
JUMP_LIMITS = {
    "sst": JumpLimits(6, 9, 15),
    "sla": SEA_LEVEL_LIMITS,
    "adt": SEA_LEVEL_LIMITS,
    "sss": JumpLimits(8, 20, 25),
}

DAYS_BEHIND = 10  # that show how much a cell usually changes
DAYS_AHEAD = 3  # within which a value must come back; a real event can pass in a longer gap
TIMES_USUAL = 4  # a jump is sudden at this many times the greatest change in the days behind
TRACE = 1 / 3  # a jump lasts, or is shared, if this part of it is on the next day or in a neighbour

NEIGHBOURS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]


class Jumps(NamedTuple):
    """Sudden jumps, as (day, row, column)."""

    spikes: Index
    brief: Index  # these came back at once, but may be real
    unconfirmed: Index  # these have no later value to judge them by


def find_jumps(maps: Values, cells: Index, limits: JumpLimits) -> Jumps:
    """Judge the jumps of some cells, given as rows and columns of (day, lat, lon) maps."""
    series = maps[:, cells[0], cells[1]]
    day, cell = np.nonzero(np.abs(series[1:] - carried(series)[:-1]) > limits.least)
    at = (day + 1, cells[0][cell], cells[1][cell])
    value, past = maps[at], _past(maps, at)
    change = value - past[-1]
    size, changes = np.abs(change), np.abs(np.diff(past, axis=0))
    huge = size > limits.impossible
    sudden = size > TIMES_USUAL * np.fmax.reduce(changes, axis=0, initial=0)
    sudden &= huge | (np.isfinite(changes).sum(axis=0) > 1)

    following = carried(_window(maps, at, np.arange(DAYS_AHEAD, 0, -1)))[-1]
    returns, last = np.abs(following - past[-1]) < TRACE * size, np.isnan(following)
    shared, has_neighbour = np.zeros((2, value.size), bool)
    for y, x in NEIGHBOURS:
        beside = (at[0], at[1] + y, at[2] + x)
        today = _window(maps, beside, np.array([0]))[0]
        has_neighbour |= np.isfinite(today)
        shared |= (today - _past(maps, beside)[-1]) / change > TRACE
        shared |= np.abs(today - value) < np.minimum(size / 2, limits.least)  # a front has moved
    alone = has_neighbour & ~shared

    unwitnessed = ~has_neighbour & (size > limits.no_neighbour)
    spike = (returns & (alone | unwitnessed | huge)) | (last & alone & huge)
    kinds = (spike, returns & ~spike, last & ~spike)
    return Jumps(*(tuple(axis[sudden & kind] for axis in at) for kind in kinds))


def find_fill_runs(maps: Values, cells: Index, fill: float, least: float) -> Index:
    """Where cells jump by over `least` to exactly `fill`, and stay there until they jump back.

    Water that reaches the value or leaves it gradually, as a lake does at zero, is not found.
    Nor is a run with a long gap on each side.
    """
    series = maps[:, cells[0], cells[1]]
    filled = series == fill
    distance = np.where(filled, np.float32("nan"), np.abs(series - fill))
    distance[minimum_filter1d(np.isnan(series), DAYS_AHEAD, axis=0)] = np.inf  # no evidence
    nearer = np.fmin(carried(distance)[filled], carried(distance[::-1])[::-1][filled])
    day, cell = (axis[np.isfinite(nearer) & (nearer > least)] for axis in np.nonzero(filled))
    return day, cells[0][cell], cells[1][cell]


def carried(values: Values) -> Values:
    """With each gap along the first axis holding the last value before it."""
    missing = np.isnan(values)
    if (missing == missing[0]).all():
        return values
    steps = np.arange(len(values), dtype=np.int32).reshape(-1, *[1] * (values.ndim - 1))
    return np.take_along_axis(values, np.maximum.accumulate(np.where(missing, 0, steps)), axis=0)


def _past(maps: Values, at: Index) -> Values:
    return carried(_window(maps, at, np.arange(-DAYS_BEHIND, 0)))


def _window(maps: Values, at: Index, offsets: NDArray[np.intp]) -> Values:
    """The values so many days from each position, as (offset, position). NaN outside the maps."""
    index = np.array(np.broadcast_arrays(at[0] + offsets[:, None], *at[1:]))
    clipped = index.clip(0, np.reshape(maps.shape, (3, 1, 1)) - 1)
    return np.where((index == clipped).all(axis=0), maps[*clipped], np.float32("nan"))
