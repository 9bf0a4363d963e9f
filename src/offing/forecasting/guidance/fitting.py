"""Fit the bias of the guidance, and the weights with which it corrects a model.

The model's error at each lead is regressed on two differences between the guidance and the model:
at that lead, and at lead 1. The second shows how far off the guidance started.
"""

import numpy as np
import xarray as xr

from offing.io.dates import DAY, Dates, month_of, with_neighbouring_months
from offing.io.quantities import Values
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.least_squares import change_in_squared_error, with_ridge
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import YEAR, season_terms
from offing.preprocessing.outcomes import Outcomes

# All the constants here are judgements.

# The bias has a mean and two harmonics, with these ridges in runs. The harmonics' grow by up to
# the last number for an archive that spans less than a year, which cannot show the other seasons.
BIAS_HARMONICS, BIAS_RIDGES, PART_YEAR_RIDGE = 2, np.array([1e-6, 5, 10, 5, 10]), 200
LEAST_RUNS = 10  # a cell with fewer has no bias, and so gets no guidance

# The archive is cut into so many periods. Each is judged with the bias from the others, and their
# scatter gives the standard error of the gain.
PERIODS = 10

# The weights are zero up to a gain of so many standard errors, and near their full size well above.
STANDARD_ERRORS = 2.5
RIDGE = 1e-3  # as a share of the diagonal; at lead 1 the two differences are the same


def fit_guidance(model: TiledModel, training: TrainingSet) -> xr.Dataset:
    """The weights of `Guided`, from the runs that were issued on the training days."""
    record, needs = training.record, model.needs.including(Needs(guidance=True))
    assert record.guidance is not None
    issues = np.flatnonzero(np.isin(record.dates, record.guidance.issued) & record.has_map)
    issues = issues[(issues >= needs.history - 1) & (issues < len(record) - 1)]
    sums = np.zeros((PERIODS, training.leads, 3, 3))
    bias = np.full((training.leads, record.grid.size, BIAS_RIDGES.size), np.nan, np.float32)
    usual = np.full(record.grid.size, np.nan, np.float32)
    if issues.size >= LEAST_RUNS:
        arguments = model, issues, training.leads
        sums, bias, usual = map_histories(
            _tile_fit, record, needs, *arguments, axes=(None, 1, 0), small=True
        )
    both, error_factor = _supported_weights(sums, issues.size)
    alone, _ = _supported_weights(sums[..., ::2, ::2], issues.size)
    by_month = np.bincount(month_of(record.dates[issues]), minlength=12)
    return xr.Dataset(
        {
            "bias": (("lead", "cell", "bias_term"), bias),
            "usual_departure": ("cell", usual),
            "weights": (("lead", "difference"), both),
            "weight_alone": ("lead", alone[:, 0]),  # for a run that lacks lead 1
            "error_factor": ("lead", error_factor),
            "archived": ("month", with_neighbouring_months(by_month)),
            "runs": issues.size,
        }
    )


def _tile_fit(tile: History, model: TiledModel, issues: Days, leads: int) -> list[np.ndarray]:
    """The products of the two differences and the error, by period and lead, and the bias.

    Last comes how far a run's first day usually lies from the issue day's map.
    """
    assert tile.guidance is not None
    blocks = predict_blocks(model, tile, issues, leads)
    forecasts = np.concatenate([each for _, each in blocks], axis=2)
    dates, period = tile.dates[issues], np.arange(issues.size) * PERIODS // issues.size
    guidance = tile.guidance.ahead(dates, leads)[0]
    sums, root_area = np.zeros((PERIODS, leads, 3, 3)), np.sqrt(tile.grid.area)[:, None]
    bias = np.empty((leads, tile.grid.size, BIAS_RIDGES.size), np.float32)
    outcomes = Outcomes(tile, issues, leads)
    for lead, forecast in enumerate(forecasts):
        valid_dates, truth = dates + (lead + 1) * DAY, outcomes.values_or_nan(lead + 1)
        anomalies = guidance[:, lead] - tile.climatology.on(valid_dates)
        bias[lead], held_out = _fit_bias(anomalies - truth, valid_dates, period)
        difference = anomalies - held_out - forecast
        if not lead:
            first_difference = np.nan_to_num(difference)
            departures = anomalies - held_out - tile.values[:, issues]
        rows = root_area * np.stack([difference, first_difference, truth - forecast])
        rows = np.where(np.isfinite(rows).all(axis=0), rows, 0)
        for number in range(PERIODS):
            flat = rows[..., period == number].reshape(3, -1).astype(float)
            sums[number, lead] = flat @ flat.T
    count = np.isfinite(departures).sum(axis=1)
    usual = np.sqrt(np.nansum(departures**2, axis=1) / np.where(count > 0, count, np.nan))
    return [sums, bias, usual.astype(np.float32)]


def _fit_bias(errors: Values, dates: Dates, period: np.ndarray) -> tuple[Values, Values]:
    """From (cell, run) errors: the bias as (cell, term), and on each run without its own period."""
    terms, known = season_terms(dates, BIAS_HARMONICS).astype(float), np.isfinite(errors)
    products, size = (terms[:, None] * terms).reshape(-1, dates.size), len(terms)
    parts = [period == number for number in range(PERIODS)]
    gram = np.array([known[:, at] @ products[:, at].T for at in parts])
    cross = np.array([np.nan_to_num(errors[:, at]) @ terms[:, at].T for at in parts])
    unseen = max(1 - (dates[-1] - dates[0]) / DAY / YEAR, 0)
    ridge = np.diag(BIAS_RIDGES + PART_YEAR_RIDGE * unseen**2 * (np.arange(size) > 0))

    def solve(gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
        return np.linalg.solve(gram.reshape(-1, size, size) + ridge, cross[..., None])[..., 0]

    all_gram, all_cross, held_out = gram.sum(axis=0), cross.sum(axis=0), np.empty_like(errors)
    for at, own_gram, own_cross in zip(parts, gram, cross, strict=True):
        held_out[:, at] = solve(all_gram - own_gram, all_cross - own_cross) @ terms[:, at]
    enough = np.where(known.sum(axis=1, keepdims=True) >= LEAST_RUNS, 1, np.nan)
    return (enough * solve(all_gram, all_cross)).astype(np.float32), enough * held_out


def _supported_weights(sums: np.ndarray, runs: int) -> tuple[Values, Values]:
    """From products as (period, lead, term, term), of which the last term is the model's error.

    Returns the weights as (lead, term), and by lead the factor on the size of that error.
    """
    gram, cross, squares = sums[..., :-1, :-1], sums[..., :-1, -1:], sums[..., -1, -1].sum(axis=0)
    weights = np.linalg.solve(with_ridge(gram.sum(axis=0), RIDGE, 1e-30), cross.sum(axis=0))
    gain = (weights * cross).sum(axis=(0, 2, 3))
    by_period = (weights * (cross - gram @ weights)).sum(axis=(2, 3))
    # Periods that are short beside the lead share their errors, and so scatter too little.
    overlap = 1 + 2 * np.arange(1, len(weights) + 1) * PERIODS / max(runs, 1)
    variance = PERIODS * by_period.var(axis=0, ddof=1) * overlap
    support = np.maximum(1 - STANDARD_ERRORS**2 * variance / np.maximum(gain**2, 1e-60), 0)
    weights *= (support * (weights[:, 0, 0] > 0))[:, None, None]
    change = change_in_squared_error(weights, gram.sum(axis=0), cross.sum(axis=0))[:, 0]
    factor = np.sqrt(np.clip(1 + change / np.maximum(squares, 1e-30), 1e-4, 1))
    return weights[..., 0].astype(np.float32), factor.astype(np.float32)
