"""A ridge regression of each cell's errors on its zone's weather, pooled over the zone's cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from offing.io.quantities import Values
from offing.models.base.least_squares import change_in_squared_error, with_ridge
from offing.preprocessing.anomalies import Mask

CELL_SHARE = 0.8  # of a cell's weights; the rest are its zone's mean. A judgement

# A cell counts as observed on at least this share of the days, so that a few days are not scaled
# up without limit. A judgement.
LEAST_OBSERVED_SHARE = 0.25

RIDGE_FLOOR = 1e-6  # for an input that is always zero

TRAINING, BOTH = slice(1), slice(None)  # the periods from which weights can be solved


class Ridges(NamedTuple):
    """The penalties among which the validation days choose."""

    shares: tuple[float, ...]  # of the diagonal, at lead 1
    lead_power: float  # they grow by this power of the lead


@dataclass
class Regression:
    """Its sums. Their first axis is the period: before the validation days, and on them."""

    zone: np.ndarray  # of each cell
    gram: np.ndarray  # (period, lead, zone, input, input)
    cross: np.ndarray  # (period, lead, cell, input)
    days: np.ndarray  # the terms in `gram`
    pairs: np.ndarray  # the terms in `cross`
    squares: np.ndarray  # (period, lead): of the errors

    @classmethod
    def empty(cls, zone: np.ndarray, leads: int, zones: int, inputs: int) -> Regression:
        shapes = (zones, inputs, inputs), (zone.size, inputs), (1, 1), (zone.size, 1), ()
        return cls(zone, *(np.zeros((2, leads, *shape), np.float32) for shape in shapes))

    def add(
        self, lead: int, inputs: Values, errors: Values, valid: Mask, has_map: Mask, split: int
    ) -> None:
        """Add a block of issue days, in which the validation days start at position `split`."""
        for period, days in enumerate((slice(split), slice(split, None))):
            x = inputs[..., days]
            self.gram[period, lead - 1] += (x * has_map[days]) @ x.mT
            self.days[period, lead - 1] += has_map[days].sum()
            self.squares[period, lead - 1] += np.vecdot(errors[:, days], errors[:, days]).sum()
            self.pairs[period, lead - 1, :, 0] += valid[:, days].sum(axis=1)
            for zone, cells in enumerate(self._cells_by_zone):
                self.cross[period, lead - 1, cells] += errors[cells, days] @ x[zone].T

    def solve(self, periods: slice, ridges: np.ndarray) -> Values:
        """The weights as (lead, cell, input), with a ridge for each lead."""
        gram = with_ridge(self.gram[periods].sum(axis=0), ridges[:, None, None], RIDGE_FLOOR)
        cross = self._scaled_cross[periods].sum(axis=0)
        weights = np.empty(cross.shape, np.float32)
        for zone, cells in enumerate(self._cells_by_zone):
            alone = np.linalg.solve(gram[:, zone], cross[:, cells].mT).mT
            mean = alone.mean(axis=1, keepdims=True)
            weights[:, cells] = CELL_SHARE * alone + (1 - CELL_SHARE) * mean
        return weights

    def explained_share(self, weights: Values) -> Values:
        """By lead, about what share of the squared error those weights remove."""
        removed = (weights * self.cross.sum(axis=0)).sum(axis=(1, 2))
        return np.asarray(np.clip(removed / (self.squares.sum(axis=0) + 1e-30), 0, 1), np.float32)

    def best_ridges(self, ridges: Ridges) -> np.ndarray:
        """By lead. One share serves all, since a year or two cannot tell the leads apart."""
        (training, validation), cross = self.gram, self._scaled_cross[1]
        leads = np.arange(1, len(training) + 1)

        def error(share: float) -> float:
            w = self.solve(TRAINING, share * leads**ridges.lead_power)
            by_lead = sum(
                change_in_squared_error(w[:, cells].mT, gram, cross[:, cells].mT).sum(axis=1)
                for gram, cells in zip(validation.swapaxes(0, 1), self._cells_by_zone, strict=True)
            )
            return float(by_lead @ (1 / leads**2))

        middle = ridges.shares[len(ridges.shares) // 2]
        best = min(ridges.shares, key=error) if validation.any() and training.any() else middle
        return np.asarray(best * leads**ridges.lead_power)

    @cached_property
    def _cells_by_zone(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.zone == zone) for zone in range(self.gram.shape[2])]

    @cached_property
    def _scaled_cross(self) -> Values:
        """`cross`, scaled up to as many terms as `gram` has."""
        terms = np.maximum(self.pairs, np.maximum(LEAST_OBSERVED_SHARE * self.days, 1))
        return np.asarray(self.cross * (self.days / terms))
