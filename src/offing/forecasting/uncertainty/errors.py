"""A model's errors on the validation days, relative to the difficulty of their cells and dates."""

from functools import partial
from typing import NamedTuple

import numpy as np

from offing.executor.parallel import thread_map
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
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Days, thinning_step
from offing.preprocessing.floor import Floor
from offing.preprocessing.indexing import as_index
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record

SAMPLED_CELLS = 128  # for a figure that is one number for the whole region. A judgement

# Long validation periods are thinned to so many issue days or more, since the errors of
# neighbouring days are much alike. A judgement.
LEAST_ISSUES = 400

NO_DAYS = np.empty(0, np.intp)


class RelativeErrors(NamedTuple):
    """Sums of the absolute errors in open water, each divided by its difficulty."""

    by_cell: np.ndarray  # (lead, cell)
    counts: np.ndarray  # (lead, cell): the days that those sums stand for
    by_day: np.ndarray  # (lead, issue day)
    samples: Values  # (lead of `MEASURED_LEADS`, sampled day, cell): whole errors, or zero


def validation_issues(days: Record | History, first: int) -> Days:
    """The days from position `first` on from which a model forecasts, to measure its errors."""
    return np.arange(first, len(days), thinning_step(days.has_map[first:], LEAST_ISSUES))


def days_per_issue(record: Record, first: int) -> float:
    """How many validation days each of the `validation_issues` stands for."""
    return (len(record) - first) / validation_issues(record, first).size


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
    """Forecast from the `validation_issues` of a training set's `validation_record`.

    The `sampled` days' errors are kept whole. By default all `cells` are forecast.
    """
    difficulty = training.once(measure_difficulty)
    if cells is not None:
        (model, floor), difficulty = select_cells([model, floor], cells), difficulty[:, cells]
    arguments = model, floor, ByCell(difficulty, 1), first, sampled
    axes = (1, 1, None, 2)
    by_cell, counts, by_day, samples = map_histories(
        _tile_errors, record, model.needs, *arguments, axes=axes, cells=cells
    )
    days_each = days_per_issue(record, first)
    return RelativeErrors(days_each * by_cell, days_each * counts, by_day, samples)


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
    measured, issues = MEASURED_LEADS.tolist(), validation_issues(tile, first)
    samples = np.zeros((len(measured), sampled.size, cells), np.float32)

    def add(days: Days, forecasts: Values, outcomes: Outcomes, terms: Values, lead: int) -> None:
        errors = outcomes.errors(forecasts[lead - 1], lead)
        if lead in measured:
            at, own = np.isin(sampled, days), np.isin(days, sampled)
            samples[measured.index(lead), at] = errors[:, own].T
        errors /= on_dates(difficulty[lead - 1], terms)
        sizes, ones = np.abs(errors, out=errors), np.ones(days.size, np.float32)
        by_cell[lead - 1] += sizes @ ones
        by_day[lead - 1, days] = np.ones(cells, np.float32) @ sizes
        counts[lead - 1] += np.greater(sizes, 0, out=sizes) @ ones

    for days, forecasts in predict_blocks(model, tile, issues, leads, floor):
        block = as_index(days)
        outcomes = Outcomes(tile, days, leads, tile.observed[:, block] & tile.changing[:, block])
        work = partial(add, days, forecasts, outcomes, error_terms(tile.dates[days]))
        thread_map(work, range(1, leads + 1))
    return RelativeErrors(by_cell, counts, by_day, samples)
