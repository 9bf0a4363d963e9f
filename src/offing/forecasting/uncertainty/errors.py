"""A model's errors on the validation days, relative to the difficulty of their cells and dates."""

from typing import NamedTuple

import numpy as np

from offing.executor.tiles import ByCell, Cells, map_tiles, select_cells
from offing.forecasting.uncertainty.paths import DAYS_PAST
from offing.forecasting.uncertainty.seasons import (
    MEASURED_LEADS,
    error_terms,
    measure_difficulty,
    on_dates,
)
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import forecast_errors
from offing.preprocessing.anomalies import Days
from offing.preprocessing.floor import Floor
from offing.preprocessing.record import Record

SAMPLED_CELLS = 128  # for a figure that is one number for the whole region. A judgement

NO_DAYS = np.empty(0, np.intp)


class RelativeErrors(NamedTuple):
    """Sums of the absolute errors in open water, each divided by its difficulty."""

    by_cell: np.ndarray  # (lead, cell)
    counts: np.ndarray  # (lead, cell): the terms in those sums
    by_day: np.ndarray  # (lead, issue day)
    samples: Values  # (lead of `MEASURED_LEADS`, sampled day, cell): whole errors, or zero


def relative_errors(
    model: TiledModel,
    floor: Floor | None,
    training: TrainingSet,
    record: Record,
    first: int,
    *,
    sampled: Days = NO_DAYS,
    cells: Cells | None = None,
) -> RelativeErrors:
    """Forecast from each day of a training set's `validation_record` from position `first` on.

    The `sampled` days' errors are kept whole. By default all `cells` are forecast.
    """
    difficulty = training.once(measure_difficulty)
    if cells is not None:
        (model, floor), difficulty = select_cells([model, floor], cells), difficulty[:, cells]
    arguments = model, floor, ByCell(difficulty, 1), first, sampled
    axes = (1, 1, None, 2)
    return RelativeErrors(
        *map_histories(_tile_errors, record, model.needs, *arguments, axes=axes, cells=cells)
    )


def fading_past_last_lead(training: TrainingSet) -> Values:
    """For each day past the last lead, the anomalies' autocovariance as a share of that lead's."""
    record, lags = training.record[: training.validation], training.leads + np.arange(DAYS_PAST + 1)
    cells = record.grid.sample(SAMPLED_CELLS)
    (sums,) = map_tiles(_lagged_products, record, lags, axes=[None], cells=cells)
    return np.asarray(np.clip(sums[1:] / max(sums[0], 1e-30), 0, 1), np.float32)


def _lagged_products(tile: Record, lags: Days) -> list[np.ndarray]:
    values = tile.anomalies.values
    return [np.array([np.vecdot(values[:, :-k], values[:, k:]).sum(dtype=float) for k in lags])]


def _tile_errors(
    tile: History,
    model: TiledModel,
    floor: Floor | None,
    difficulty: Values,
    first: int,
    sampled: Days,
) -> RelativeErrors:
    leads, cells, _ = difficulty.shape
    (by_cell, counts), by_day = np.zeros((2, leads, cells)), np.zeros((leads, len(tile)))
    measured = MEASURED_LEADS.tolist()
    samples = np.zeros((len(measured), sampled.size, cells), np.float32)
    for lead, days, errors in forecast_errors(model, tile, first, leads, floor):
        errors *= tile.changing[:, days]
        if lead in measured:
            samples[measured.index(lead), np.isin(sampled, days)] = errors[
                :, np.isin(days, sampled)
            ].T
        errors /= on_dates(difficulty[lead - 1], error_terms(tile.dates[days]))
        sizes = np.abs(errors, out=errors)
        by_cell[lead - 1] += sizes.sum(axis=1)
        counts[lead - 1] += np.count_nonzero(sizes, axis=1)
        by_day[lead - 1, days] = sizes.sum(axis=0)
    return RelativeErrors(by_cell, counts, by_day, samples)
