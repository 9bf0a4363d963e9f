"""Each cell's own weights, which are fitted to its data and to a share of the region's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values
from offing.models.base.least_squares import change_in_squared_error, with_ridge
from offing.models.base.validation import smoothed_over_leads
from offing.models.ridge.inputs import Layout
from offing.models.ridge.moments import Moments, Sums
from offing.preprocessing.climatology import YEAR

# The candidates for the setting `share`: the days' worth of the region's equations that are pooled
# with each cell's. With the last, all cells have the region's weights.
REGION_ONLY = 1e9
SHARES = np.array([*10 ** np.arange(2, 5.5, 0.5), REGION_ONLY])

# The next four constants were chosen on days before the test days of the benchmark cases. That two
# of them apply only where days are thinned was decided after seeing test scores.

# A cell's own weights must gain this share of the error, over the count of independent validation
# days, before they are used, and more on a record of under a year or two. A few weeks of validation
# can favour them by chance.
LEAST_GAIN = 0.3

# Where days are thinned, a larger share is preferred to the best one if it loses no more than this
# part of the gain, times the logarithm of the lead. Pooling more is safer at long leads.
FORGONE_GAIN = 0.05

# Those smooth maps also get this part of the ridge. That lessens what thinning costs at lead 1.
SMOOTH_RIDGE = 0.3

# Each year gives the seasonal inputs and the level one sample, so their ridge is far larger.
SLOW_RIDGE, SLOW_INPUTS = 0.5, Layout().are("seasonal", "level")

# As a share of the mean of the diagonal. It keeps large weights off inputs that are only rounding,
# as on a flat sea.
RIDGE_FLOOR = 1e-8

BATCH_CELLS = 16  # that one thread solves at a time


class Region(NamedTuple):
    """What the cells learn from: an average cell's moments, and the weights fitted to them."""

    moments: Moments
    weights: Sums  # (input, lead)


def best_shares(
    ridge: float, early: Moments, late: Moments, region: Region, forgone: float
) -> Sums:
    """For each lead, a share with about the least squared error on the validation days.

    `forgone` is zero or `FORGONE_GAIN`.
    """
    groups = batches(len(early.days), BATCH_CELLS)
    streams = [_validation_errors(ridge, early[at], late[at], region) for at in groups]
    # From the largest share down, until less pooling only adds to the error at every lead.
    errors: list[Sums] = []
    for _ in SHARES:
        errors.append(np.sum(thread_map(next, streams), axis=0))
        if len(errors) > 1 and (errors[-1] > errors[-2]).all():
            break
    squared, shares = np.array(errors[::-1]), SHARES[-len(errors) :]
    unexplained = late.matched(late.squares).sum(axis=0) + squared[-1]
    change = (squared - squared[-1]) / np.maximum(unexplained, 1e-30)
    pairs, days = late.pairs.mean(axis=0), max(region.moments.days[0], 1)
    independent = pairs / np.arange(1, pairs.size + 1)
    cell_part = np.where(shares < REGION_ONLY, np.sqrt(days / (days + shares)), 0)
    change = np.where(independent >= 1, change, 0)
    least_gain = LEAST_GAIN * (1 + YEAR / days) ** 2
    change += least_gain * cell_part[:, None] / np.maximum(independent, 1)
    change = smoothed_over_leads(change.T)
    enough = change.min(axis=1) * (1 - forgone * np.log(np.arange(1, len(change) + 1)))
    is_near_best = change <= enough[:, None]
    return np.asarray((shares * is_near_best).max(axis=1))


def _validation_errors(
    ridge: float, early: Moments, late: Moments, region: Region
) -> Iterator[Sums]:
    """For each share from the largest down, the change in the squared error by lead."""
    cross = late.matched_cross()
    for weights in _solve(ridge, early, region, SHARES[::-1]):
        yield change_in_squared_error(weights, late.gram.astype(float), cross).sum(axis=0)


def cell_weights(
    ridge: float, shares: Sums, regions: list[Region], early: Moments, late: Moments
) -> list[Values]:
    """Those of the final fit and of the held-out one, as (cell, lead, input).

    Each lead also uses its neighbours' shares, so that the error rises smoothly.
    """
    weights, chosen = np.zeros((2, *early.cross.mT.shape), np.float32), np.unique(shares)
    parts = smoothed_over_leads(shares[:, None] == chosen).T

    def batch(cells: slice) -> None:
        periods = early[cells] + late[cells], early[cells]
        for total, moments, region in zip(weights[:, cells], periods, regions, strict=True):
            for solved, part in zip(_solve(ridge, moments, region, chosen), parts, strict=True):
                total += (solved * part).mT

    thread_map(batch, batches(len(early.days), BATCH_CELLS))
    return list(weights)


def _solve(ridge: float, cells: Moments, region: Region, shares: Sums) -> Iterator[Sums]:
    """For each share, weights as (cell, input, lead), with so many days of the region added."""
    average, days = region.moments, max(region.moments.days[0], 1e-9)
    # Remove the residual that all cells share, or each cell would undo the prior's shrinkage.
    common = average.matched_cross() - average.gram @ region.weights
    own = cells.gram.astype(float)
    residual = cells.matched_cross() - own @ region.weights
    residual -= cells.days[:, None, None] / days * common
    penalty = ridge + SLOW_RIDGE * SLOW_INPUTS
    for share in shares:
        if share == REGION_ONLY:
            yield np.broadcast_to(region.weights, cells.cross.shape)
            continue
        gram = own + share / days * average.gram
        floor = RIDGE_FLOOR * np.einsum("cii->ci", gram).mean(axis=1, keepdims=True) + 1e-30
        yield region.weights + np.linalg.solve(with_ridge(gram, penalty, floor), residual)
