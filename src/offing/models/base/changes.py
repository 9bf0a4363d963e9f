"""What a record's day-to-day changes say about how to learn from it."""

from typing import NamedTuple

import numpy as np

from offing.executor.parallel import batches
from offing.executor.tiles import map_tiles
from offing.io.quantities import Values
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.record import Record

# The autocorrelation of the changes at which a record counts as wholly noisy, and wholly smooth.
# Satellite temperature has about 0.25, and sea level over 0.9.
NOISY, SMOOTH = 0.4, 0.9

SAMPLED_CELLS, SAMPLED_DAYS = 200, 730  # on which the independent cells are counted
BATCH_CELLS = 64  # summed at once, so that they stay in the processor's cache


class Changes(NamedTuple):
    """Statistics of the anomalies' changes from one day to the next."""

    variance: Values  # of each cell's changes
    smoothness: float  # from 0 to 1
    independent_cells: float  # the spatial degrees of freedom (Bretherton and others, 1999)
    neighbour_correlation: float  # between cells that lie side by side


def measure_changes(training: TrainingSet) -> Changes:
    """Measure the changes in the anomalies before the validation days."""
    record = training.record[: training.validation]
    squares, products = map_tiles(_sums, record, axes=(0, 0))
    autocorrelation = products.sum(dtype=float) / max(squares.sum(dtype=float), 1e-30)
    sample = record.grid.sample(SAMPLED_CELLS)
    beside = record.grid.neighbours[sample]
    cells = np.union1d(sample, beside)
    changes, known = map_tiles(_changes, record[-SAMPLED_DAYS:], axes=(0, 0), cells=cells)
    own, others = np.searchsorted(cells, sample), np.searchsorted(cells, beside)
    covariance = changes[own].astype(float) @ changes[own].T
    both = known[own, None] & known[others] & (others != own[:, None])[..., None]
    one, other = changes[own, None] * both, changes[others] * both
    correlation = np.vdot(one, other) / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-30)
    independent = np.trace(covariance) ** 2 / max(np.square(covariance).sum(), 1e-300)
    smoothness = np.interp(autocorrelation, (NOISY, SMOOTH), (0, 1))
    independent = max(float(independent), 1)
    return Changes(squares / len(record), float(smoothness), independent, float(correlation))


def _changes(tile: Record) -> list[np.ndarray]:
    """The changes, and whether both of their days were observed."""
    observed = tile.anomalies.observed
    return [np.diff(tile.anomalies.values), observed[:, 1:] & observed[:, :-1]]


def _sums(tile: Record) -> list[Values]:
    """Each cell's sums of a day's change times itself, and times the next day's."""
    values, changing = tile.anomalies.values, tile.anomalies.changing
    sums = np.empty((2, len(values)), np.float32)
    for cells in batches(len(values), BATCH_CELLS):
        change = np.diff(values[cells]) * changing[cells, 1:]
        sums[:, cells] = np.vecdot(change, change), np.vecdot(change[:, 1:], change[:, :-1])
    return list(sums)
