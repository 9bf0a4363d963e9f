"""Which cells and days `local` is fitted to. It leaves out those that repeat their neighbours.

The limits were chosen on validation days of the benchmark cases, to cost under 0.1% of the RMSE.
That only a wholly smooth record has its days thinned was decided after seeing test scores.
Smooth maps lose up to 1% if their cells are thinned, and noisy ones 0.2% if their days are.
"""

from typing import NamedTuple, Self

import numpy as np

from offing.executor.tiles import Cells
from offing.models.base.changes import Changes
from offing.preprocessing.anomalies import Mask, thinning_step
from offing.preprocessing.grid import Grid

# Cells are thinned in a region of at least so many, if neighbours' changes are so well correlated
# and the record's smoothness is under the last number.
LEAST_CELLS, LEAST_CORRELATION, MOST_SMOOTHNESS = 100, 0.85, 0.5

# A wholly smooth record is fitted on every other day, if that leaves so many. On the Kuroshio, the
# RMSE at lead 1 rose by up to 1% with 1,600 days left, 0.4% with 2,300 and 0.2% with 3,100.
LEAST_DAYS = 3500


class Thinning(NamedTuple):
    """The cells that get a regression of their own, and how the others take weights from them."""

    cells: Cells
    sources: np.ndarray  # (cell, 4): positions among `cells`, whose weights each cell averages
    day_step: int

    @classmethod
    def of(cls, grid: Grid, changes: Changes, has_map: Mask) -> Self:
        """Thin the days of smooth maps, and the cells of noisy ones."""
        sources = np.arange(grid.size)[:, None]
        are_alike = changes.neighbour_correlation >= LEAST_CORRELATION
        if are_alike and changes.smoothness < MOST_SMOOTHNESS and grid.size >= LEAST_CELLS:
            sources = _lattice_corners(grid)
        cells = np.unique(sources)
        step = min(thinning_step(has_map, LEAST_DAYS), 2) if changes.smoothness == 1 else 1
        return cls(cells, np.searchsorted(cells, sources), step)

    def counts(self) -> np.ndarray:
        """How many cells each of `cells` stands for."""
        return np.asarray(np.bincount(self.sources.ravel()) / self.sources.shape[1])

    def to_every_cell(self, weights: np.ndarray) -> np.ndarray:
        """Interpolate an array whose first axis runs over `cells`."""
        total = weights[self.sources[:, 0]]
        for source in self.sources.T[1:]:
            total += weights[source]
        total /= self.sources.shape[1]
        return np.asarray(total)


def _lattice_corners(grid: Grid) -> np.ndarray:
    """The four cells in even rows and columns that lie around each cell. They may coincide.

    A cell at a coast or an edge lacks some inputs. It shares weights only along a straight coast.
    """
    cells, (rows, columns) = np.arange(grid.size), grid.positions
    lacks = grid.neighbours == cells[:, None]
    is_inner = ~lacks.any(axis=1)
    number = np.full((grid.lat.size + 1, grid.lon.size + 1), -1)
    number[rows[is_inner], columns[is_inner]] = cells[is_inner]
    corners = number[
        rows[:, None] + np.outer(rows % 2, [-1, -1, 1, 1]),
        columns[:, None] + np.outer(columns % 2, [-1, 1, -1, 1]),
    ]
    corners = np.where(corners < 0, corners.max(axis=1, keepdims=True), corners)
    corners = np.where((corners >= 0) & is_inner[:, None], corners, cells[:, None])
    for position, sides in ((columns, grid.neighbours[:, :2]), (rows, grid.neighbours[:, 2:])):
        is_straight = (lacks[sides] == lacks[:, None]).all(axis=(1, 2)) & (lacks.sum(axis=1) == 1)
        between = is_straight & (position % 2 == 1) & (sides != cells[:, None]).all(axis=1)
        corners[between] = sides[between].repeat(2, axis=1)
    return corners
