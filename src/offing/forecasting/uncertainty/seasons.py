"""The difficulty: how large the errors of damped persistence are, by lead, cell and season.

Every model's intervals follow that pattern. A few validation years are too few to show it, so it is
measured on all the training days. Days under ice are left out.
"""

from functools import partial

import numpy as np

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import map_tiles
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Anomalies, Mask
from offing.preprocessing.climatology import YEAR, season_terms
from offing.preprocessing.record import Record

# The constants of this module are judgements.
MEASURED_LEADS = np.array([1, 3, 7, 15, 30, 42])  # the others are interpolated
ERROR_HARMONICS = 2
REGION_YEARS = 3  # a cell's seasons are pooled with the region's, which count as so many years
HALF_SEASONS_YEARS = 2  # on a record this long, the seasonal cycle of the errors is halved
LEAST_DAYS = 5  # a cell with fewer takes the region's difficulty
OPEN_WATER = 0.1  # °C at lead 1, on the low side of real seas: it is for a record of ice alone
CALMEST_SEASON = 0.35  # the least that a season may have, as a share of the year's mean
CALMEST_CELL = 0.02  # the least that a cell may have, as a share of the region's mean

BATCH_VALUES = 250_000  # that one thread works on at a time


def error_terms(dates: Dates) -> Values:
    """The terms of the seasonal cycle of the errors, as (term, date)."""
    return season_terms(dates, ERROR_HARMONICS)


def on_dates(coefficients: Values, terms: Values) -> Values:
    """Turn (cell, term) coefficients and their `error_terms` into sizes as (cell, date)."""
    sizes, mean = coefficients @ terms, coefficients[:, :1]
    # Few cells have a cycle that is large enough to reach the least size. The product sums the
    # sizes of all the terms, the mean among them, and is faster than a sum along so short an axis.
    low = np.abs(coefficients) @ np.ones(len(terms), np.float32) > (2 - CALMEST_SEASON) * mean[:, 0]
    if low.any():
        sizes[low] = np.maximum(sizes[low], CALMEST_SEASON * mean[low])
    return np.asarray(sizes)


def measure_difficulty(training: TrainingSet) -> Values:
    """The coefficients of `error_terms`, as (lead, cell, term). The first term's are positive."""
    record, leads = training.record, training.leads
    measured = MEASURED_LEADS[: np.searchsorted(MEASURED_LEADS, leads) + 1]
    measured = measured[measured < len(record) / 2]
    sizes, counts = map_tiles(_tile_sums, record, measured, axes=[2])[0].astype(float)
    total, days = sizes[..., :1], counts[..., :1]

    mean, is_known = total / np.maximum(days, 1), days >= LEAST_DAYS
    known_cells = is_known.sum(axis=1, keepdims=True)
    regional = (mean * is_known).sum(axis=1, keepdims=True) / np.maximum(known_cells, 1)
    default = OPEN_WATER * np.sqrt(measured)[:, None, None] * (record.variable == "sst")
    regional = np.maximum(np.where(known_cells, regional, default), 1e-6)

    # The harmonics of the sizes, less those that gaps alone would give, as shares of the mean.
    cycle, years = 2 * (sizes - mean * counts) / np.maximum(total, 1e-30), days / 365
    cycle = years * cycle + REGION_YEARS * cycle.mean(axis=1, keepdims=True)
    cycle /= years + REGION_YEARS
    cycle /= 1 + (HALF_SEASONS_YEARS * YEAR / record.has_map.sum()) ** 2
    cycle[..., 0] = 1
    coefficients = cycle * np.where(is_known, np.maximum(mean, CALMEST_CELL * regional), regional)
    weights = [np.interp(np.arange(1, leads + 1), measured, row) for row in np.eye(measured.size)]
    return np.tensordot(np.transpose(weights), coefficients, 1).astype(np.float32)


def _tile_sums(tile: Record, leads: np.ndarray) -> list[np.ndarray]:
    work = partial(_sums, tile.anomalies, tile.anomalies.changing, leads, error_terms(tile.dates))
    return [np.concatenate(thread_map(work, batches(tile.grid.size, BATCH_VALUES // len(tile))), 2)]


def _sums(
    anomalies: Anomalies, changing: Mask, leads: np.ndarray, terms: Values, cells: slice
) -> np.ndarray:
    """The absolute errors, then their counts, summed against each term as (lead, cell, term)."""
    values, observed, sums = (
        anomalies.values[cells],
        anomalies.observed[cells].astype(np.float32),
        [],
    )
    usable = observed * changing[cells]
    for lead in leads:
        today, later = values[:, :-lead], values[:, lead:]
        slope = np.vecdot(today, later) / np.maximum(np.vecdot(today, today), 1e-30)
        sizes, valid = slope[:, None] * today, usable[:, :-lead] * observed[:, lead:]
        sizes -= later
        np.abs(sizes, out=sizes)
        sizes *= valid
        sums.append([sizes @ terms[:, :-lead].T, valid @ terms[:, :-lead].T])
    return np.swapaxes(sums, 0, 1)
