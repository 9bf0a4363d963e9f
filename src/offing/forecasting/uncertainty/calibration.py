"""Size a model's intervals on the validation days, which its held-out fit never saw."""

from dataclasses import replace

import numpy as np

from offing.forecasting.uncertainty.errors import (
    NO_DAYS,
    SAMPLED_CELLS,
    RelativeErrors,
    days_per_issue,
    fading_past_last_lead,
    relative_errors,
    validation_issues,
)
from offing.forecasting.uncertainty.intervals import (
    MISS_DAYS,
    RECENT_DAYS,
    Calibration,
    region_misses,
    weather_horizons,
)
from offing.forecasting.uncertainty.pattern import Pattern
from offing.forecasting.uncertainty.seasons import measure_difficulty
from offing.forecasting.uncertainty.variograms import Variograms, sampled_days, variograms_of_damped
from offing.io.quantities import Values
from offing.models.base.changes import measure_changes
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import MIN_ISSUES
from offing.models.baselines import Damped
from offing.models.registry import BASELINES
from offing.preprocessing.floor import Floor
from offing.preprocessing.record import Record

# On new days, the errors of `damped` exceed the difficulty by EXCESS × (lead / days) ** the power.
# The second EXCESS is for a smooth record, or one whose climatology is not yet trusted. All three
# were measured on records of 45 to 2,200 days, before the test days of the benchmark cases.
EXCESS, EXCESS_POWER = (1.6, 2.9), 0.7

# A scale that is itself uncertain must be wider to hold as many values. This share, times the root
# of the lead, brought the first two months after a fit to 90% on those days.
ALLOWANCE = 0.015

# The rest are judgements.
PRIOR_FORECASTS = 12  # the independent validation forecasts that count as much as the rule above
POOLED_ERRORS = 30  # the independent errors at which a cell's count as much as the region's
CALMEST_CELL = 0.03  # the least relative error of a cell, as a share of the region's
EXACT = 1e-4  # a relative error under this is only rounding
LEAST_WEATHER_FORECASTS = 180  # with fewer on the validation days, they narrow no interval
# Past the last lead that was validated, a model's relative error grows by these powers of the lead:
# against the difficulty, and against that of `damped` if it was the larger.
GROWTH_POWER, LOSS_POWER = 0.25, 0.1


def calibrate(model: TiledModel, floor: Floor | None, training: TrainingSet) -> Calibration:
    """The calibration of a model that was fitted without the training set's validation days."""
    record, first = training.validation_record(model.needs.lookback + RECENT_DAYS)
    leads, tested = training.leads, _testable_leads(record[first:], training.leads)
    past_weather = replace(record, weather=record.weather and record.weather.without_forecasts())
    issues = validation_issues(record, first)
    sampled = NO_DAYS if model.name in BASELINES else sampled_days(record, issues)
    errors = relative_errors(model, floor, training, past_weather, first, sampled=sampled)
    pattern = _pattern(errors, training) if sampled.size else training.once(_pattern_of_damped)
    allowance = _allowance(np.arange(1, leads + 1))

    difficulty = training.once(measure_difficulty)
    scale = validation_scale = np.full_like(difficulty, np.nan)
    if tested:
        ratios = _pooled_ratios(errors.by_cell[:tested], errors.counts[:tested])
        at_every_lead = extended(ratios, np.arange(1, leads + 1), GROWTH_POWER)
        validation_scale = difficulty * at_every_lead[..., None]
        scale = difficulty * _on_typical_days(ratios, errors.counts[:tested], training)[..., None]

    weather_factor, horizon = np.ones(leads, np.float32), 0
    horizons = weather_horizons(model, record, issues, leads)
    days = issues[horizons > 0]
    if days.size * days_per_issue(record, first) >= LEAST_WEATHER_FORECASTS:
        informed = relative_errors(model, floor, training, record, first).by_day[:, days]
        uninformed = np.maximum(errors.by_day[:, days].sum(axis=1), 1e-30)
        weather_factor[:] = informed.sum(axis=1) / uninformed
        horizon = int(np.median(horizons[horizons > 0]))

    # The last year's misses are kept, so that the first forecasts after a fit already use them.
    start = max(first, len(record) - MISS_DAYS)
    calibration = Calibration(
        scale=validation_scale,
        weather_factor=weather_factor,
        horizon=horizon,
        misses=np.zeros((2, leads, 0), np.float32),
        end=record.dates[start - 1],
        pattern=pattern.sized(scale[..., 0], difficulty[..., 0] * allowance[:, None]),
        fading=training.once(fading_past_last_lead),
    )
    last_year, cells = np.arange(start, len(record)), record.grid.sample(SAMPLED_CELLS)
    misses = region_misses(model, floor, calibration, record, last_year, cells)
    misses = misses[..., start + MISS_DAYS :].astype(np.float32)
    return replace(calibration, scale=scale, misses=misses, end=record.dates[-1])


def extended(by_lead: np.ndarray, leads: np.ndarray, power: float) -> Values:
    """(lead, ...) sizes at the given leads. Past the last known, they grow by a power of it."""
    known = np.minimum(leads, len(by_lead))
    growth = ((leads / known) ** power).reshape(-1, *[1] * (by_lead.ndim - 1))
    return np.asarray(by_lead[known - 1] * growth, np.float32)


def _testable_leads(validation: Record, leads: int) -> int:
    """How many of the first leads have enough validation forecasts in some cell."""
    observed = validation.observed
    if len(validation) >= leads + MIN_ISSUES and observed.all(axis=1).any():
        return leads
    for lead in range(1, leads + 1):
        if (observed[:, :-lead] & observed[:, lead:]).sum(axis=1).max() < MIN_ISSUES:
            return lead - 1
    return leads


def _pooled_ratios(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean relative error as (lead, cell), shrunk towards the region's."""
    total, count = totals.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    regional = np.where(count > 0, np.maximum(total / np.maximum(count, 1), EXACT), 1)
    by_cell = np.maximum(totals / np.maximum(counts, 1), CALMEST_CELL * regional)
    independent = counts / np.arange(1, len(counts) + 1)[:, None]
    weight = independent / (independent + POOLED_ERRORS)
    # The mean is geometric, since an arithmetic one would make calm cells far too uncertain.
    return np.asarray(by_cell**weight * regional ** (1 - weight))


def _on_typical_days(ratios: np.ndarray, counts: np.ndarray, training: TrainingSet) -> Values:
    """Correct (lead, cell) relative errors for validation days that were unusually calm or rough.

    A few weeks tell how a model compares with `damped`, but not how large the errors of either
    usually are. The leads that were too long to validate are added.
    """
    leads, tested = np.arange(1, training.leads + 1), len(counts)
    last_tested = np.minimum(leads, tested) - 1
    measured = training.once(_ratios_of_damped)[:tested]
    lasting = max(training.once(measure_changes).smoothness, 1 - training.trust_in_climatology)
    excess = np.interp(lasting, (0, 1), EXCESS)
    expected = 1 + excess * (leads / training.record.has_map.sum()) ** EXCESS_POWER
    independent = np.where(leads <= tested, counts.max(axis=1)[last_tested] / leads, 0)
    weight = independent / (independent + PRIOR_FORECASTS)
    of_damped = measured[last_tested] ** weight * expected ** (1 - weight)
    of_damped *= _allowance(leads)
    relative = (ratios / measured[:, None])[last_tested]
    # Past the last lead tested, an advantage over `damped` fades and a disadvantage grows.
    further = (leads / (last_tested + 1))[:, None]
    relative = np.where(relative < 1, relative ** (1 / further), relative * further**LOSS_POWER)
    return np.asarray(of_damped[:, None] * relative, np.float32)


def _pattern(errors: RelativeErrors, training: TrainingSet) -> Pattern:
    usual, days = training.once(variograms_of_damped), len(training.record) - training.validation
    own = Variograms.of(list(errors.samples[: usual.leads.size]), usual.leads, usual.grid, days)
    return Pattern.of(usual.corrected_by(own))


def _pattern_of_damped(training: TrainingSet) -> Pattern:
    return Pattern.of(training.once(variograms_of_damped))


def _allowance(leads: np.ndarray) -> np.ndarray:
    return np.asarray(1 + ALLOWANCE * np.sqrt(leads))


def _ratios_of_damped(training: TrainingSet) -> np.ndarray:
    """By lead, the mean relative error of `damped` on the validation days."""
    (_, damped), cells = Damped().fit_tiles(training), training.record.grid.sample(SAMPLED_CELLS)
    record, first = training.validation_record(damped.needs.lookback)
    errors = relative_errors(damped, None, training, record, first, cells=cells)
    ratios = errors.by_cell.sum(axis=1) / np.maximum(errors.counts.sum(axis=1), 1)
    return np.where(ratios > EXACT, ratios, 1)
