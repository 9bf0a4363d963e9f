"""Size a model's errors on the validation days, which its trial weights never saw."""

from dataclasses import replace

import numpy as np

from offing.executor.tiles import ByCell, map_tiles
from offing.forecasting.uncertainty.intervals import (
    MISS_DAYS,
    RECENT_DAYS,
    Calibration,
    region_misses,
    weather_horizons,
)
from offing.forecasting.uncertainty.paths import DAYS_PAST, SEQUENCE_UNIT, SEQUENCES
from offing.forecasting.uncertainty.seasons import difficulty, on_dates, spread_terms
from offing.io.quantities import Values
from offing.models.base.changes import measure_changes
from offing.models.base.history import History, map_histories
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import MIN_ISSUES, forecast_errors
from offing.models.baselines import Damped
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.floor import Floor
from offing.preprocessing.record import Record

# Where there is room, sequences start at least this many days before the record ends. They then
# start on the same days whatever the leads, and so give the same probabilities.
SEQUENCE_ROOM = 36

# The independent errors at which a cell's own count as much as the region's.
POOLED_ERRORS = 30

# The errors of `damped` on new days exceed the difficulty by EXCESS × (lead / days) ** EXCESS_POWER
# of it. The second EXCESS is for a smooth record, or one whose normal is not yet trusted. Both were
# measured on records of 45 to 2,200 days from before the benchmarks' days.
EXCESS, EXCESS_POWER = (1.6, 2.9), 0.7

# The independent validation forecasts that count as much as that rule.
PRIOR_FORECASTS = 12

# A scale that is itself uncertain must be wider to hold as many values. This share, times the root
# of the lead, brought the first two months after a fit to 90% on those days.
ALLOWANCE = 0.015

REFERENCE_CELLS = 128

# Validation days with a weather forecast, under which intervals take no credit for having one.
LEAST_INFORMED = 180


def calibrate(model: TiledModel, floor: Floor | None, training: TrainingSet) -> Calibration:
    record, first = training.validation_record(model.needs.lookback + RECENT_DAYS)
    leads, counts = (
        np.arange(1, training.leads + 1),
        _validation_counts(record[first:], training.leads),
    )
    fading, usual_size = training.once(_fading_past), training.once(difficulty)

    def sizes(record: Record, sampled: Days) -> list[np.ndarray]:
        arguments = model, floor, ByCell(usual_size, 1), first, sampled, fading
        return map_histories(_sizes, record, model.needs, *arguments, axes=(2, None, 2))

    without_forecasts = replace(
        record, weather=record.weather and record.weather.without_forecasts()
    )
    sampled = _sampled_days(record, first, len(counts))
    totals, by_day, sequences = sizes(without_forecasts, sampled)
    usual = measured = np.full_like(usual_size, np.nan)
    if counts.size:
        ratios = _ratios(*totals[:, : len(counts)])
        measured = usual_size * extended(ratios, leads, 0.25)[..., None]
        usual = (
            usual_size * _for_usual_weather(ratios, totals[1, : len(counts)], training)[..., None]
        )

    informed, horizon = np.ones(training.leads, np.float32), 0
    horizons = weather_horizons(model, record, np.arange(first, len(record)), training.leads)
    if (days := first + np.flatnonzero(horizons)).size >= LEAST_INFORMED:
        worth = sizes(record, days[:0])[1][:, days].sum(axis=1)
        informed[:] = worth / np.maximum(by_day[:, days].sum(axis=1), 1e-30)
        horizon = int(np.median(horizons[horizons > 0]))

    # The last year's misses are kept, so that the first forecasts after a fit already heed them.
    start, blank = max(first, len(record) - MISS_DAYS), np.zeros((2, training.leads, 0), np.float32)
    early = Calibration(
        measured, informed, horizon, blank, record.dates[start - 1], sequences, fading
    )
    misses = region_misses(model, floor, early, record, np.arange(start, len(record)))
    misses = misses[..., start + MISS_DAYS :].astype(np.float32)
    return replace(early, usual=usual, misses=misses, end=record.dates[-1])


def extended(by_lead: np.ndarray, leads: np.ndarray, power: float) -> Values:
    """(lead, ...) sizes at the given leads. Past the last known, they grow by a power."""
    known = np.minimum(leads, len(by_lead))
    growth = ((leads / known) ** power).reshape(-1, *[1] * (by_lead.ndim - 1))
    return np.asarray(by_lead[known - 1] * growth, np.float32)


def _validation_counts(validation: Record, leads: int) -> np.ndarray:
    """The number of validation forecasts as (lead, cell), for the leads that have enough."""
    seen = validation.observed
    counts = np.array(
        [np.count_nonzero(seen[:, :-k] & seen[:, k:], axis=1) for k in range(1, leads + 1)]
    )
    return counts[np.logical_and.accumulate(counts.max(axis=1) >= MIN_ISSUES)]


def _for_usual_weather(ratios: np.ndarray, counts: np.ndarray, training: TrainingSet) -> Values:
    """Correct (lead, cell) ratios for validation days that happened to be calm or stormy.

    A few weeks tell how a model compares with `damped`, but not how large the errors of either
    usually are. Leads that were too long to validate are added.
    """
    leads, tested = np.arange(1, training.leads + 1), len(counts)
    last_tested = np.minimum(leads, tested) - 1
    measured = training.once(_reference_ratios)[:tested]
    lasting = max(training.once(measure_changes).smoothness, 1 - training.trust_in_climatology)
    excess = np.interp(lasting, (0, 1), EXCESS)
    expected = 1 + excess * (leads / training.record.has_map.sum()) ** EXCESS_POWER
    independent = np.where(leads <= tested, counts.max(axis=1)[last_tested] / leads, 0)
    trust = independent / (independent + PRIOR_FORECASTS)
    reference = measured[last_tested] ** trust * expected ** (1 - trust)
    reference *= 1 + ALLOWANCE * np.sqrt(leads)
    relative = (ratios / measured[:, None])[last_tested]
    # Past the last lead tested, an advantage over `damped` fades and a disadvantage grows.
    further = (leads / (last_tested + 1))[:, None]
    relative = np.where(relative < 1, relative ** (1 / further), relative * further**0.1)
    return np.asarray(reference[:, None] * relative, np.float32)


def _reference_ratios(training: TrainingSet) -> np.ndarray:
    """By lead, the validation errors of `damped` over the difficulty, on a sample of cells."""
    cells = training.record.grid.sample(REFERENCE_CELLS)
    damped = Damped().fit_tiles(training)[1].of_cells(cells)
    record, first = training.validation_record(damped.needs.lookback)
    usual_size = ByCell(training.once(difficulty)[:, cells], 1)
    arguments = damped, None, usual_size, first, cells[:0], training.once(_fading_past)
    by_cell, *_ = map_histories(
        _sizes, record, damped.needs, *arguments, axes=(2, None, 2), cells=cells
    )
    totals, counts = by_cell.sum(axis=2)
    ratios = totals / np.maximum(counts, 1)
    return np.where(ratios > 1e-4, ratios, 1)


def _fading_past(training: TrainingSet) -> Values:
    """For each day past the last lead, the anomalies' autocovariance as a share of that lead's."""
    lags, cells = (
        training.leads + np.arange(DAYS_PAST + 1),
        training.record.grid.sample(REFERENCE_CELLS),
    )
    (sums,) = map_tiles(
        _lagged_products, training.record[: training.validation], lags, axes=[None], cells=cells
    )
    return np.asarray(np.clip(sums[1:] / max(sums[0], 1e-30), 0, 1), np.float32)


def _lagged_products(tile: Record, lags: Days) -> list[np.ndarray]:
    values = tile.anomalies.values
    return [
        np.array([np.vecdot(values[:, :-lag], values[:, lag:]).sum(dtype=float) for lag in lags])
    ]


def _sampled_days(record: Record, first: int, leads: int) -> Days:
    """Evenly spaced validation days whose truth is in the record at every lead that is tested."""
    room = max(leads, min(SEQUENCE_ROOM, (len(record) - first) // 4))
    days = first + np.flatnonzero(record.has_map[first : len(record) - room])
    return days[np.linspace(0, days.size - 1, SEQUENCES).astype(int)] if days.size else days


def _sizes(
    tile: History,
    model: TiledModel,
    floor: Floor | None,
    difficulty: Values,
    first: int,
    sampled: Days,
    fading: Values,
) -> list[np.ndarray]:
    """Errors over the difficulty, in open water.

    They are the sum and count of their sizes by (lead, cell), the sum by (lead, day), and
    the sequences.
    """
    by_cell, by_day = np.zeros((2, *difficulty.shape[:2])), np.zeros((len(difficulty), len(tile)))
    leads = len(difficulty)
    sequences = np.zeros((SEQUENCES, leads + DAYS_PAST, difficulty.shape[1]), np.float32)
    for lead, days, errors in forecast_errors(model, tile, first, leads, floor):
        errors *= tile.changing[:, days]
        usual = on_dates(difficulty[lead - 1], spread_terms(tile.dates[days]))
        kept = np.flatnonzero(np.isin(sampled, days))
        columns = np.searchsorted(days, sampled[kept])
        if lead == leads:
            past = _errors_past(tile, errors[:, columns], sampled[kept], leads, fading)
            sequences[kept, leads:] = (past / usual[:, columns]).transpose(2, 0, 1)
        errors /= usual
        sequences[kept, lead - 1] = errors[:, columns].T
        sizes = np.abs(errors, out=errors)
        by_cell[:, lead - 1] += sizes.sum(axis=1), np.count_nonzero(sizes, axis=1)
        by_day[lead - 1, days] = sizes.sum(axis=0)
    return [by_cell, by_day, _standardised(sequences)]


def _errors_past(
    record: Anomalies, errors: Values, days: Days, leads: int, fading: Values
) -> Values:
    """From the last lead's (cell, issue) errors, those of its fading, as (day, cell, issue)."""
    later = days + leads + np.arange(DAYS_PAST + 1)[:, None]
    inside = np.minimum(later, len(record) - 1)
    truth, seen = record.values[:, inside].swapaxes(0, 1), record.observed[:, inside].swapaxes(0, 1)
    known = seen[1:] & (later[1:] < len(record))[:, None] & (errors != 0)
    return np.asarray((fading[:, None, None] * (errors + truth[0]) - truth[1:]) * known)


def _ratios(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A model's error over the difficulty, as (lead, cell)."""
    total, count = totals.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    pooled = np.where(count > 0, np.maximum(total / np.maximum(count, 1), 1e-4), 1)
    own = np.maximum(totals / np.maximum(counts, 1), 0.03 * pooled)
    independent = counts / np.arange(1, len(counts) + 1)[:, None]
    trust = independent / (independent + POOLED_ERRORS)
    return np.asarray(own**trust * pooled ** (1 - trust))  # a mean would swamp calm cells


def _standardised(sequences: Values) -> np.ndarray:
    """Each lead and cell to a mean size of one. The days past the last lead take its unit.

    A day with no errors repeats the one before.
    """
    for lead in range(1, sequences.shape[1]):
        sequences[:, lead] = np.where(
            sequences[:, lead] == 0, sequences[:, lead - 1], sequences[:, lead]
        )
    size = np.maximum(np.abs(sequences).mean(axis=0), 1e-30)
    size[-DAYS_PAST:] = size[-DAYS_PAST - 1]
    return np.asarray(np.clip(np.round(SEQUENCE_UNIT * sequences / size), -127, 127), np.int8)
