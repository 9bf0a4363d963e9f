"""The sums that a least-squares fit needs. They add up over days, and over cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from operator import add

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values
from offing.models.base.history import History
from offing.models.ridge.inputs import Inputs, Layout

Sums = NDArray[np.floating]

# The cell-days whose smoothed maps are held at once (48 MB).
BLOCK_SIZE = 3_000_000

# How far each day is weighted by the inverse of the variance of the changes over so many days
# before it, so that one stormy spell does not outweigh many calm ones. Chosen on validation days.
INVERSE_VARIANCE, VARIANCE_DAYS = 0.65, 15


@dataclass(frozen=True)
class Moments:
    """Each cell's normal equations for all leads."""

    gram: Sums  # (cell, input, input), over the issue days that were observed
    cross: Sums  # (cell, input, lead): input × change, where the day forecast was observed too
    days: Sums  # (cell,): the terms in `gram`
    pairs: Sums  # (cell, lead): the terms in `cross`
    squares: Sums  # (cell, lead): of the changes in `cross`

    def __add__(self, other: Moments) -> Moments:
        return Moments(*(a + b for a, b in zip(self.arrays(), other.arrays(), strict=True)))

    def __getitem__(self, cells: slice | np.ndarray) -> Moments:
        return Moments(*(array[cells] for array in self.arrays()))

    @classmethod
    def join(cls, parts: list[Moments]) -> Moments:
        return cls(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))

    def averaged(self, counts: np.ndarray | None = None) -> Moments:
        """The mean over the cells, as one cell. Each may stand for its count of cells."""
        shares = np.ones(len(self.days)) if counts is None else counts.astype(float)
        shares /= shares.sum()
        return Moments(*(np.einsum("c,c...->...", shares, each)[None] for each in self.arrays()))

    def matched(self, sums: Sums) -> Sums:
        """Scale (..., cell, lead) sums up to as many terms as `gram` has."""
        return np.asarray(sums * (self.days[:, None] / np.maximum(self.pairs, 1e-9)))

    def matched_cross(self) -> Sums:
        """`cross`, `matched` so that all leads can share one matrix."""
        return self.matched(self.cross.swapaxes(0, 1)).swapaxes(0, 1)

    def arrays(self) -> tuple[Sums, ...]:
        return self.gram, self.cross, self.days, self.pairs, self.squares


def accumulate(
    tile: History,
    variance: Values,
    edges: Sequence[int],
    leads: int,
    weighting: float,
    step: int = 1,
) -> list[Moments]:
    """Sum each cell's moments over the issue days between each two edges.

    Parameters
    ----------
    tile
        The cells and days.
    variance
        The variance of each cell's day-to-day changes, over all days.
    edges
        Rising positions along the days.
    leads
        How many days ahead the targets run.
    weighting
        From 0, at which all days count alike, to 1 for the full `INVERSE_VARIANCE`.
    step
        Only one issue day in so many is read, and it counts for them all.
    """
    size = BLOCK_SIZE // tile.with_halo.grid.size // step * step
    block = partial(_block, tile, leads, variance, weighting * INVERSE_VARIANCE, step)
    return [reduce(add, map(block, batches(stop, size, start))) for start, stop in pairwise(edges)]


def _block(
    tile: History, leads: int, variance: Values, share: float, step: int, days: slice
) -> Moments:
    inputs, changing = Inputs(tile, slice(days.start, days.stop, step), Layout()), tile.changing

    def batch(cells: slice) -> Moments:
        values = _ahead(tile.values[cells], days, leads, step)
        observed = _ahead(tile.observed[cells], days, leads, step)
        weight = usable = observed[:, :1] * changing[cells, None, inputs.days]
        if share:
            overall = np.maximum(variance[cells, None, None], 1e-12)
            recent = inputs.recent_variance(cells, VARIANCE_DAYS)
            weight = usable / np.sqrt(1 - share + share * recent / overall)
        x, change = inputs.of(cells), values[:, 1:] - values[:, :1]
        if share or not usable.all():
            x *= weight
            change *= weight
        if days.stop + leads > len(tile) or not tile.observed[cells].all():
            change *= observed[:, 1:]
        counts, squares = np.vecdot(observed, usable), np.vecdot(change, change)
        return Moments(x @ x.mT, x @ change.mT, counts[:, 0], counts[:, 1:], squares)

    moments = Moments.join(thread_map(batch, inputs.batches()))
    for array in moments.arrays():
        array *= step
    return moments


def _ahead(series: Values | NDArray[np.bool_], days: slice, leads: int, step: int) -> Values:
    """A view as (cell, 0 to `leads` days later, issue day), with zeros past the record's end."""
    padded = np.zeros((len(series), days.stop - days.start + leads), np.float32)
    known = series[:, days.start : days.stop + leads]
    padded[:, : known.shape[1]] = known
    return sliding_window_view(padded, days.stop - days.start, axis=1)[..., ::step]
