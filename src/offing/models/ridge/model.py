"""`local`: the region's weights, and each cell's departure from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import ByCell, Cells, Work
from offing.io.quantities import Values
from offing.models.base.changes import measure_changes
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.least_squares import change_in_squared_error, with_ridge
from offing.models.base.prediction import day_step
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import smoothed_over_leads
from offing.models.ridge.inputs import Inputs, Layout
from offing.models.ridge.moments import Moments, Sums, accumulate
from offing.models.ridge.prior import prior_weights
from offing.models.ridge.regional import SMOOTH_SCALE, regional_weights
from offing.models.ridge.thinning import Thinning
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import YEAR
from offing.preprocessing.record import Record

# The candidates for the setting `share`: the days' worth of the region's equations that are pooled
# with each cell's. With the last, all cells have the region's weights.
REGION_ONLY = 1e9
SHARES = np.array([*10 ** np.arange(2, 5.5, 0.5), REGION_ONLY])

# The next three constants were chosen on days before the test days of the benchmark cases.

# A cell's own weights must gain this share of the error, over the count of independent validation
# days, before they are used, and more on a record of under a year or two. A few weeks of validation
# can favour them by chance.
LEAST_GAIN = 0.3

# Where days are thinned, a larger share is preferred to the best one if it loses no more than this
# part of the gain, times the logarithm of the lead. Pooling more is safer at long leads.
FORGONE_GAIN = 0.05

# Each year gives the seasonal inputs and the level one sample, so their ridge is far larger.
SLOW_RIDGE, SLOW_INPUTS = 0.5, Layout().are("seasonal", "level")

# As a share of the mean of the diagonal. It keeps large weights off inputs that are only rounding,
# as on a flat sea.
RIDGE_FLOOR = 1e-8

# With more cells and days than these, the region is pooled from squares of so many cells to a side.
HUGE_CELLS, HUGE_DAYS, PATCH = 30_000, 3000, 4

VALIDATED_CELLS = 128  # evenly spread, since neighbours would add little to the choice of a share
BATCH_CELLS = 8  # solved at once, so that their matrices stay in the processor's cache


class Region(NamedTuple):
    """What the cells learn from: an average cell's moments, and the weights fitted to them."""

    moments: Moments
    weights: Sums  # (input, lead)


@dataclass
class Local(TiledModel):
    """Regress each lead's change in anomaly on the recent past, cell by cell."""

    name = "local"
    is_quick = True

    ridge: Annotated[float, Meta(ge=1e-7, le=1e6)] = 3e-6  # as a share of the diagonal
    share: Annotated[float, Meta(ge=1, le=1e9)] | None = None  # days; None chooses on validation

    choices: ClassVar[Choices] = {
        "ridge": (3e-6, 3e-5, 1e-4, 1e-3, 1e-2),
        "share": (None, 300.0, 3000.0, 30_000.0, REGION_ONLY),
    }

    @property
    def needs(self) -> Needs:
        return Layout.stored_in(self.weights).needs

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        """A sample gives the region's weights. Any other cells are then solved tile by tile."""
        record, needs, changes = training.record, Layout().needs, training.once(measure_changes)
        thinning = Thinning.of(record.grid, changes, record.has_map[: training.validation])
        sum_moments = partial(
            accumulate,
            edges=[needs.history - 1, training.validation, len(record)],
            leads=training.leads,
            weighting=1 - changes.smoothness,  # in smooth maps a large change is an eddy, not noise
            step=thinning.day_step,
        )

        def on_tiles(work: Work, cells: Cells, **options: Any) -> list[np.ndarray]:
            arguments = sum_moments, ByCell(changes.variance[cells])
            return map_histories(work, record, needs, *arguments, cells=cells, **options)

        is_sampled = record.grid.pooled.size < record.grid.size
        pooled = _pooled_cells(record) if is_sampled else thinning.cells
        counts = np.ones(pooled.size) if is_sampled else thinning.counts()
        arrays = on_tiles(_tile_arrays, pooled, axes=[0] * 10)
        early, late = Moments(*arrays[:5]), Moments(*arrays[5:])
        average = early.averaged(counts)
        regions = [
            _fit_region(each, training) for each in (average + late.averaged(counts), average)
        ]
        if self.share is None:
            evenly = (np.arange(VALIDATED_CELLS) + 0.5) * counts.sum() / VALIDATED_CELLS
            sample = np.unique(np.searchsorted(counts.cumsum(), evenly))
            forgone = FORGONE_GAIN * (thinning.day_step > 1)
            shares = self._best_shares(early[sample], late[sample], regions[1], forgone)
        else:
            shares = np.full(training.leads, self.share)

        if (shares == REGION_ONLY).all():
            weights = [region.weights.T.astype(np.float32) for region in regions]
        elif not is_sampled:
            weights = self._cell_weights(shares, regions, early, late)
        else:
            del arrays, early, late
            work = partial(self._tile_weights, shares, regions)
            weights = on_tiles(work, thinning.cells, axes=(0, 0), small=True)
        weights = [thinning.to_every_cell(each) if each.ndim == 3 else each for each in weights]
        final, held_out = (self.with_weights(_as_dataset(array, shares)) for array in weights)
        return final, held_out

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        step = day_step(issues)
        days, weights = slice(issues[0], issues[-1] + 1, step), self.weights["weights"].to_numpy()
        inputs = Inputs(past, days, Layout.stored_in(self.weights))
        weights = np.broadcast_to(weights, (past.grid.size, *weights.shape[-2:]))
        forecasts = np.empty((leads, past.grid.size, inputs.issues.size), np.float32)

        def batch(cells: slice) -> None:
            change = (weights[cells] @ inputs.of(cells)).swapaxes(0, 1)
            np.add(change, past.values[cells, days], out=forecasts[:, cells])

        thread_map(batch, inputs.batches())
        if inputs.issues.size == issues.size:
            return forecasts
        return np.asarray(forecasts.take((issues - issues[0]) // step, 2))

    def _best_shares(self, early: Moments, late: Moments, region: Region, forgone: float) -> Sums:
        """For each lead, a share with about the least squared error on the validation days."""

        groups = batches(len(early.days), BATCH_CELLS)
        streams = [self._validation_errors(early[at], late[at], region) for at in groups]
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

    def _validation_errors(self, early: Moments, late: Moments, region: Region) -> Iterator[Sums]:
        """For each share from the largest down, the change in the squared error by lead."""
        cross = late.matched_cross()
        for weights in self._solve(early, region, SHARES[::-1]):
            yield change_in_squared_error(weights, late.gram.astype(float), cross).sum(axis=0)

    def _tile_weights(
        self,
        shares: Sums,
        regions: list[Region],
        tile: History,
        sum_moments: Callable[..., list[Moments]],
        variance: Values,
    ) -> list[Values]:
        return self._cell_weights(shares, regions, *sum_moments(tile, variance))

    def _cell_weights(
        self, shares: Sums, regions: list[Region], early: Moments, late: Moments
    ) -> list[Values]:
        """Those of the final fit and of the held-out one, as (cell, lead, input).

        Each lead also uses its neighbours' shares, so that the error rises smoothly.
        """
        weights, chosen = np.zeros((2, *early.cross.mT.shape), np.float32), np.unique(shares)
        parts = smoothed_over_leads(shares[:, None] == chosen).T

        def batch(cells: slice) -> None:
            periods = early[cells] + late[cells], early[cells]
            for total, moments, region in zip(weights[:, cells], periods, regions, strict=True):
                for solved, part in zip(self._solve(moments, region, chosen), parts, strict=True):
                    total += (solved * part).mT

        thread_map(batch, batches(len(early.days), BATCH_CELLS))
        return list(weights)

    def _solve(self, cells: Moments, region: Region, shares: Sums) -> Iterator[Sums]:
        """For each share, weights as (cell, input, lead), with so many days of the region added."""
        average, days = region.moments, max(region.moments.days[0], 1e-9)
        # Remove the residual that all cells share, or each cell would undo the prior's shrinkage.
        common = average.matched_cross() - average.gram @ region.weights
        own = cells.gram.astype(float)
        residual = cells.matched_cross() - own @ region.weights
        residual -= cells.days[:, None, None] / days * common
        ridge = self.ridge + SLOW_RIDGE * SLOW_INPUTS
        for share in shares:
            if share == REGION_ONLY:
                yield np.broadcast_to(region.weights, cells.cross.shape)
                continue
            gram = own + share / days * average.gram
            floor = RIDGE_FLOOR * np.einsum("cii->ci", gram).mean(axis=1, keepdims=True) + 1e-30
            yield region.weights + np.linalg.solve(with_ridge(gram, ridge, floor), residual)


def fit_default(training: TrainingSet) -> tuple[Local, Local]:
    """Fit `local` with its default settings. Through `training.once`, models share this fit."""
    return Local().fit_tiles(training)


def _pooled_cells(record: Record) -> Cells:
    """A very large record is sampled in patches, since each sampled place needs a wide halo."""
    grid = record.grid
    is_huge = grid.size > HUGE_CELLS and len(record) > HUGE_DAYS
    return grid.sample(grid.pooled.size, PATCH if is_huge else 1)


def _fit_region(average: Moments, training: TrainingSet) -> Region:
    changes = training.once(measure_changes)
    expected = training.trust_in_climatology
    if training.record.variable != "sst":
        expected *= SMOOTH_SCALE**changes.smoothness
    prior = prior_weights(training.record.grid, training.leads)
    return Region(average, regional_weights(average, changes, prior, expected))


def _tile_arrays(
    tile: History, sum_moments: Callable[..., list[Moments]], variance: Values
) -> list[Sums]:
    return [array for period in sum_moments(tile, variance) for array in period.arrays()]


def _as_dataset(weights: Values, shares: Sums) -> xr.Dataset:
    dims = ("cell", "lead", "input")[-weights.ndim :]
    return xr.Dataset({"weights": (dims, weights), "share": ("lead", shares)}, attrs=Layout().attrs)
