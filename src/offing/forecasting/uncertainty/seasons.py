"""How the difficulty of a forecast varies by cell and season, whatever the model.

A few validation years are too few to show that, so it is taken from all the training days, as the
size of the errors of a damped anomaly. Days under ice are left out.
"""

from functools import partial

import numpy as np

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import map_tiles
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.climatology import YEAR, season_terms
from offing.preprocessing.record import Record

MEASURED_LEADS = np.array([1, 3, 7, 15, 30])  # the others lie between
REGION_YEARS = 3  # a cell's seasons lean on the region's as if those had so many years
SPREAD_HARMONICS = 2
HALF_SEASONS_YEARS = 2  # on a record this long, the seasons of the errors are half believed
LEAST_DAYS = 5  # under which a cell takes the region's size
OPEN_WATER = 0.1  # °C at lead 1, on the low side of real seas: the size for a record of ice alone
CALMEST = 0.35  # the least that a season may be, as a share of the year's mean


def spread_terms(dates: Dates) -> Values:
    return season_terms(dates, SPREAD_HARMONICS)


def on_dates(coefficients: Values, terms: Values) -> Values:
    """From (cell, term) to (cell, date)."""
    return np.asarray(np.maximum(coefficients @ terms, CALMEST * coefficients[:, :1]))


def difficulty(training: TrainingSet) -> Values:
    """Coefficients of `spread_terms`, as (lead, cell, term). They are positive on average."""
    record, leads = training.record, training.leads
    measured = MEASURED_LEADS[: np.searchsorted(MEASURED_LEADS, leads) + 1]
    measured = measured[measured < len(record) / 2]
    (sums,) = map_tiles(_tile_sums, record, measured, axes=[2])
    sizes, counts = sums[0].astype(float), sums[1].astype(float)

    mean = sizes[..., :1] / np.maximum(counts[..., :1], 1)
    known_cells = counts[..., :1] >= LEAST_DAYS
    region = (mean * known_cells).sum(axis=1, keepdims=True) / np.maximum(
        known_cells.sum(axis=1, keepdims=True), 1
    )
    unknown = OPEN_WATER * np.sqrt(measured)[:, None, None] * (record.variable == "sst")
    region = np.maximum(np.where(known_cells.any(axis=1, keepdims=True), region, unknown), 1e-6)
    # Harmonics of the sizes, less those that gaps alone would give.
    shape = 2 * (sizes - mean * counts) / np.maximum(sizes[..., :1], 1e-30)
    years = counts[..., :1] / 365
    shape = (years * shape + REGION_YEARS * shape.mean(axis=1, keepdims=True)) / (
        years + REGION_YEARS
    )
    shape /= 1 + (HALF_SEASONS_YEARS * YEAR / record.has_map.sum()) ** 2
    shape[..., 0] = 1
    known = shape * np.where(known_cells, np.maximum(mean, 0.02 * region), region)
    between = [np.interp(np.arange(1, leads + 1), measured, row) for row in np.eye(measured.size)]
    return np.tensordot(np.transpose(between), known, 1).astype(np.float32)


def _tile_sums(tile: Record, leads: np.ndarray) -> list[np.ndarray]:
    work = partial(_sums, tile.anomalies, tile.anomalies.changing, leads, spread_terms(tile.dates))
    return [np.concatenate(thread_map(work, batches(tile.grid.size, 250_000 // len(tile))), 2)]


def _sums(
    record: Anomalies, changing: np.ndarray, leads: np.ndarray, terms: Values, cells: slice
) -> np.ndarray:
    """Error sizes and counts against each term, as (which, lead, cell, term)."""
    values, seen, sums = record.values[cells], record.observed[cells], []
    starts = seen & changing[cells]
    for lead in leads:
        today, later, known = (
            values[:, :-lead],
            values[:, lead:],
            starts[:, :-lead] & seen[:, lead:],
        )
        slope = np.vecdot(today, later) / np.maximum(np.vecdot(today, today), 1e-30)
        sizes = np.abs(later - slope[:, None] * today) * known
        sums.append([sizes @ terms[:, :-lead].T, known.astype(np.float32) @ terms[:, :-lead].T])
    return np.swapaxes(sums, 0, 1)
