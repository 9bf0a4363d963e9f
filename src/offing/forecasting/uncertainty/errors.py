"""A model's errors on the validation days, relative to the difficulty of their cells and dates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.tiles import ByCell, Cells, map_tiles, select_cells
from offing.forecasting.uncertainty.paths import DAYS_PAST, SEQUENCE_UNIT, SEQUENCES
from offing.forecasting.uncertainty.seasons import error_terms, measure_difficulty, on_dates
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import forecast_errors
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.floor import Floor
from offing.preprocessing.record import Record

SAMPLED_CELLS = 128  # for a figure that is one number for the whole region. A judgement

NO_DAYS = np.empty(0, np.intp)


class RelativeErrors(NamedTuple):
    """Sums of the absolute errors in open water, each divided by its difficulty."""

    by_cell: np.ndarray  # (lead, cell)
    counts: np.ndarray  # (lead, cell): the terms in those sums
    by_day: np.ndarray  # (lead, issue day)
    sequences: NDArray[np.int8]  # (sample, day ahead, cell): the errors of the sampled days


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

    The `sampled` days' errors are kept whole, for paths. By default all `cells` are forecast.
    """
    difficulty, fading = training.once(measure_difficulty), training.once(fading_past_last_lead)
    if cells is not None:
        (model, floor), difficulty = select_cells([model, floor], cells), difficulty[:, cells]
    arguments = model, floor, ByCell(difficulty, 1), first, sampled, fading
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
    fading: Values,
) -> RelativeErrors:
    leads, cells, _ = difficulty.shape
    (by_cell, counts), by_day = np.zeros((2, leads, cells)), np.zeros((leads, len(tile)))
    sequences = np.zeros((SEQUENCES, leads + DAYS_PAST, cells), np.float32)
    for lead, days, errors in forecast_errors(model, tile, first, leads, floor):
        errors *= tile.changing[:, days]
        scale = on_dates(difficulty[lead - 1], error_terms(tile.dates[days]))
        samples = np.flatnonzero(np.isin(sampled, days))
        columns = np.searchsorted(days, sampled[samples])
        if lead == leads:
            later = _errors_past_last_lead(
                tile, errors[:, columns], sampled[samples] + leads, fading
            )
            sequences[samples, leads:] = (later / scale[:, columns]).transpose(2, 0, 1)
        errors /= scale
        sequences[samples, lead - 1] = errors[:, columns].T
        sizes = np.abs(errors, out=errors)
        by_cell[lead - 1] += sizes.sum(axis=1)
        counts[lead - 1] += np.count_nonzero(sizes, axis=1)
        by_day[lead - 1, days] = sizes.sum(axis=0)
    return RelativeErrors(by_cell, counts, by_day, _standardised(sequences))


def _errors_past_last_lead(tile: Anomalies, errors: Values, days: Days, fading: Values) -> Values:
    """Let the forecasts for some days fade on, and give their errors as (day, cell, issue)."""
    later = days + np.arange(DAYS_PAST + 1)[:, None]
    inside = np.minimum(later, len(tile) - 1)
    truth, observed = tile.values[:, inside].swapaxes(0, 1), tile.observed[:, inside].swapaxes(0, 1)
    valid = observed[1:] & (later[1:] < len(tile))[:, None] & (errors != 0)
    return np.asarray((fading[:, None, None] * (errors + truth[0]) - truth[1:]) * valid)


def _standardised(sequences: Values) -> NDArray[np.int8]:
    """Scale each lead and cell to a mean size of `SEQUENCE_UNIT`, and round to bytes.

    The days past the last lead take its scale. A day with no error repeats the one before.
    """
    for lead in range(1, sequences.shape[1]):
        np.copyto(sequences[:, lead], sequences[:, lead - 1], where=sequences[:, lead] == 0)
    size = np.maximum(np.abs(sequences).mean(axis=0), 1e-30)
    size[-DAYS_PAST:] = size[-DAYS_PAST - 1]
    return np.asarray(np.clip(np.round(SEQUENCE_UNIT * sequences / size), -127, 127), np.int8)
