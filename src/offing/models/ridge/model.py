"""`local`: the region's weights, and each cell's departure from them."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import ByCell
from offing.io.quantities import Values
from offing.models.base.changes import measure_changes
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import smoothed_over_leads
from offing.models.ridge.inputs import Inputs, Layout
from offing.models.ridge.moments import Moments, Sums, accumulate
from offing.models.ridge.prior import prior_weights
from offing.models.ridge.regional import SMOOTH_SCALE, regional_weights
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import YEAR

# The days' worth of the region's equations that may be added to each cell's. With the last, all
# cells have the region's weights.
REGION_ONLY = 1e9
SHARES = np.array([*10 ** np.arange(2, 5.5, 0.5), REGION_ONLY])

# A cell's own weights must gain this share of the error, over the count of independent validation
# days, before they are used, and more on a record of under a year or two. A few weeks of validation
# favour them by chance.
LEAST_GAIN = 0.3

# Each year gives the seasonal inputs and the level one sample, so they are held back far more.
SLOW_RIDGE = 0.5

CHOOSING_CELLS = 128  # evenly spaced; neighbours would add little to the choice of a share
CELLS_SOLVED_AT_ONCE = 16


class Region(NamedTuple):
    """What the cells learn from: an average cell's moments, and the weights fitted to them."""

    moments: Moments
    weights: Sums  # (input, lead)


@dataclass
class Local(TiledModel):
    """Regress each lead's change in anomaly on the recent past, cell by cell."""

    name = "local"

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
        """The pooled cells give the region's weights. Any others are then solved tile by tile."""
        record, pooled, reads = training.record, training.record.grid.pooled, Layout().needs
        changes = training.once(measure_changes)
        summing = [reads.history - 1, training.validation, len(record)], training.leads
        weighting = 1 - changes.smoothness  # in smooth maps a large change is an eddy, not noise
        arguments = *summing, ByCell(changes.variance[pooled]), weighting
        arrays = map_histories(_sums, record, reads, *arguments, axes=[0] * 10, cells=pooled)
        early, late = Moments(*arrays[:5]), Moments(*arrays[5:])
        both, prior = (early + late, early), prior_weights(record.grid, training.leads)
        expected = training.trust_in_climatology
        if record.variable != "sst":
            expected *= SMOOTH_SCALE**changes.smoothness
        regions = [
            Region(mean, regional_weights(mean, changes, prior, expected))
            for mean in (moments.averaged() for moments in both)
        ]
        if self.share is None:
            shares = self._best_shares(early, late, regions[1])
        else:
            shares = np.full(training.leads, self.share)

        if (shares == REGION_ONLY).all():
            weights = [region.weights.T.astype(np.float32) for region in regions]
        elif pooled.size == record.grid.size:
            weights = [
                self._cell_weights(*pair, shares) for pair in zip(both, regions, strict=True)
            ]
        else:
            del arrays, early, late, both
            arguments = *summing, ByCell(changes.variance), weighting
            weights = map_histories(
                self._tile_weights,
                record,
                reads,
                regions,
                shares,
                *arguments,
                axes=(0, 0),
                small=True,
            )
        final, held_out = (self.with_weights(_packed(each, shares)) for each in weights)
        return final, held_out

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        days = slice(issues[0], issues[-1] + 1)
        x, w = (
            Inputs(past, days, Layout.stored_in(self.weights)),
            self.weights["weights"].to_numpy(),
        )
        w = np.broadcast_to(w, (len(past.values), *w.shape[-2:]))
        forecasts = np.empty((leads, len(past.values), x.count), np.float32)

        def batch(cells: slice) -> None:
            change = (w[cells] @ x.of(cells)).swapaxes(0, 1)
            np.add(change, past.values[cells, days], out=forecasts[:, cells])

        thread_map(batch, x.batches())
        return forecasts if x.count == issues.size else forecasts.take(issues - issues[0], axis=2)

    def _best_shares(self, early: Moments, late: Moments, region: Region) -> Sums:
        """For each lead, the share that leaves the least squared error on the validation days."""
        sample = slice(None, None, -(-len(early.days) // CHOOSING_CELLS))
        early, late = early[sample], late[sample]

        def errors(cells: slice) -> list[Sums]:
            gram, cross = late.gram[cells].astype(float), late[cells].matched_cross()
            candidates = (self._solve(early[cells], region, share) for share in SHARES)
            # |y - Xw|² is w'(Gw - 2X'y), plus the sum of the squares of y.
            return [(w * (gram @ w - 2 * cross)).sum(axis=(0, 1)) for w in candidates]

        squared = np.sum(thread_map(errors, batches(len(early.days), CELLS_SOLVED_AT_ONCE)), axis=0)
        unexplained = late.matched(late.squares).sum(axis=0) + squared[-1]
        change = (squared - squared[-1]) / np.maximum(unexplained, 1e-30)
        pairs, days = late.pairs.mean(axis=0), max(region.moments.days[0], 1)
        independent = pairs / np.arange(1, pairs.size + 1)
        own_part = np.where(SHARES < REGION_ONLY, np.sqrt(days / (days + SHARES)), 0)
        change = np.where(independent >= 1, change, 0)
        change += (
            LEAST_GAIN * (1 + YEAR / days) ** 2 * own_part[:, None] / np.maximum(independent, 1)
        )
        return np.asarray(SHARES[smoothed_over_leads(change.T).argmin(axis=1)])

    def _tile_weights(
        self, tile: History, regions: list[Region], shares: Sums, *summing: Any
    ) -> list[Values]:
        early, late = accumulate(tile, *summing)
        pairs = zip((early + late, early), regions, strict=True)
        return [self._cell_weights(*pair, shares) for pair in pairs]

    def _cell_weights(self, moments: Moments, region: Region, shares: Sums) -> Values:
        """Each lead blends in its neighbours' shares, so that the error does not step."""
        weights, chosen = np.zeros(moments.cross.mT.shape, np.float32), np.unique(shares)
        parts = smoothed_over_leads(shares[:, None] == chosen).T

        def batch(cells: slice) -> None:
            for share, part in zip(chosen, parts, strict=True):
                weights[cells] += (self._solve(moments[cells], region, share) * part).mT

        thread_map(batch, batches(len(weights), CELLS_SOLVED_AT_ONCE))
        return weights

    def _solve(self, cells: Moments, region: Region, share: float) -> Sums:
        """Weights as (cell, input, lead), with `share` days of the region's equations added."""
        if share == REGION_ONLY:
            return np.broadcast_to(region.weights, cells.cross.shape)
        average, days = region.moments, max(region.moments.days[0], 1e-9)
        # What the prior held back in the whole region must not return through each cell.
        common = average.matched_cross() - average.gram @ region.weights
        residual = cells.matched_cross() - cells.gram @ region.weights
        residual -= cells.days[:, None, None] / days * common
        gram = cells.gram + share / days * average.gram
        diagonal = np.einsum("...ii->...i", gram)
        ridge = self.ridge + SLOW_RIDGE * Layout().are("seasonal", "level")
        # The floor keeps large weights off inputs that are only rounding, as on a flat sea.
        diagonal += ridge * diagonal + 1e-8 * diagonal.mean(axis=-1, keepdims=True) + 1e-30
        return np.asarray(region.weights + np.linalg.solve(gram, residual))


def _sums(tile: History, *summing: Any) -> list[Sums]:
    return [array for part in accumulate(tile, *summing) for array in part.arrays()]


def _packed(weights: Values, shares: Sums) -> xr.Dataset:
    dims = ("cell", "lead", "input")[-weights.ndim :]
    return xr.Dataset({"weights": (dims, weights), "share": ("lead", shares)}, attrs=Layout().attrs)
