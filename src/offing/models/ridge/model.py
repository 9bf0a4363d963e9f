"""`local`: the region's weights, and each cell's departure from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.parallel import thread_map
from offing.executor.tiles import ByCell, Cells, Work
from offing.io.quantities import Values
from offing.models.base.changes import measure_changes
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.prediction import day_step
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.ridge.cells import (
    FORGONE_GAIN,
    REGION_ONLY,
    SMOOTH_RIDGE,
    Region,
    best_shares,
    cell_weights,
)
from offing.models.ridge.inputs import Inputs, Layout
from offing.models.ridge.moments import Moments, Sums, accumulate
from offing.models.ridge.prior import prior_weights
from offing.models.ridge.regional import SMOOTH_SCALE, regional_weights
from offing.models.ridge.thinning import Thinning
from offing.preprocessing.anomalies import Days
from offing.preprocessing.record import Record

# With more cells and days than these, the region is pooled from squares of so many cells to a side.
HUGE_CELLS, HUGE_DAYS, PATCH = 30_000, 3000, 4

VALIDATED_CELLS = 128  # evenly spread, since neighbours would add little to the choice of a share


@dataclass
class Local(TiledModel):
    """Regress each lead's change in anomaly on the recent past, cell by cell."""

    name = "local"
    is_quick = True

    ridge: Annotated[float, Meta(ge=1e-7, le=1e6)] = 1e-5  # as a share of the diagonal
    share: Annotated[float, Meta(ge=1, le=1e9)] | None = None  # days; None chooses on validation

    choices: ClassVar[Choices] = {
        "ridge": (1e-6, 1e-5, 1e-4, 1e-3, 1e-2),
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

        ridge, forgone = self.ridge, 0.0
        if thinning.day_step > 1:
            ridge, forgone = SMOOTH_RIDGE * ridge, FORGONE_GAIN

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
            shares = best_shares(ridge, early[sample], late[sample], regions[1], forgone)
        else:
            shares = np.full(training.leads, self.share)

        if (shares == REGION_ONLY).all():
            weights = [region.weights.T.astype(np.float32) for region in regions]
        elif not is_sampled:
            weights = cell_weights(ridge, shares, regions, early, late)
        else:
            del arrays, early, late
            work = partial(_tile_weights, ridge, shares, regions)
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


def _tile_weights(
    ridge: float,
    shares: Sums,
    regions: list[Region],
    tile: History,
    sum_moments: Callable[..., list[Moments]],
    variance: Values,
) -> list[Values]:
    return cell_weights(ridge, shares, regions, *sum_moments(tile, variance))


def _as_dataset(weights: Values, shares: Sums) -> xr.Dataset:
    dims = ("cell", "lead", "input")[-weights.ndim :]
    return xr.Dataset({"weights": (dims, weights), "share": ("lead", shares)}, attrs=Layout().attrs)
