"""Turn weather forecasts into the innovations that are likely to come true.

A source's calibration is adjusted by how its recent runs did. That is all that is known of a source
with no archive, and it also follows a change in a provider's system.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from offing.forecasting.weather.calibration import (
    CHECKED_LEADS,
    SourceCalibration,
    slope_inputs,
    unbiased,
)
from offing.forecasting.weather.inputs import LARGEST_VALUE, WeatherInputs, expected_weather
from offing.forecasting.weather.persistence import completed, years
from offing.io.dates import DAY, Dates, month_of, with_neighbouring_months
from offing.io.quantities import Values
from offing.io.runs import Runs
from offing.io.weather.weather import EARLIER_DAYS
from offing.preprocessing.running_sums import window_sums

# All the constants here are judgements.
RECENT_DAYS = EARLIER_DAYS

# Against the recent runs, a calibration counts as so many runs, for the bias and for the slope,
# plus this share of the runs that were archived at that time of year.
BIAS_PRIOR_RUNS, SLOPE_PRIOR_RUNS, ARCHIVE_SHARE = 0.5, 5, 0.5
OTHER_SEASONS_SHARE = 0.05  # a run from another time of year counts for this much

LARGEST_FACTOR = 1.5  # by which recent skill can raise the slopes
LEAST_SLOPE = 0.1  # a calibration with less has nothing to adjust

# The mean of a run's innovations is partly an unknown bias. It counts for half after so many runs
# have been verified, and for half if it is so many standard deviations, which no real week reaches.
HALF_TRUSTED_RUNS, LARGEST_MEAN = 2, 4


class Outlook(NamedTuple):
    """One source's view of the days ahead. The arrays are (zone, variable, day ahead, issue)."""

    innovations: Values  # NaN where it has none
    weight: Values  # against other sources
    departure: Values  # the mean over the days ahead of its forecast innovations


def likely_innovations(response: xr.Dataset, inputs: WeatherInputs, dates: Dates) -> Values:
    """As (zone, variable, day ahead, issue), from all the sources. They are zero without any."""
    parts = []
    for year in years(dates):
        outlooks = source_outlooks(response, inputs, year).values()
        weights = [np.isfinite(each.innovations) * each.weight for each in outlooks]
        terms = [np.nan_to_num(each.innovations) * each.weight for each in outlooks]
        total = np.sum(weights, axis=0)
        mean = np.sum(terms, axis=0) / np.where(total > 0, total, np.nan)
        parts.append(np.clip(mean, -LARGEST_VALUE, LARGEST_VALUE).astype(np.float32))
    return completed(np.concatenate(parts, axis=-1), response["covariance"].to_numpy())


def source_outlooks(
    response: xr.Dataset, inputs: WeatherInputs, dates: Dates
) -> dict[str, Outlook]:
    """The `Outlook` of each source from some issue dates."""
    recent = np.arange(dates[0] - RECENT_DAYS * DAY, dates[-1] + DAY)
    expected = expected_weather(response["persistence"].to_numpy(), inputs.past(recent))
    at = np.searchsorted(recent, dates)
    return {
        source: _outlook(SourceCalibration.of(response, source), inputs, runs, expected, recent, at)
        for source, runs in inputs.by_block.forecasts.items()
    }


def ensemble_variance(inputs: WeatherInputs, covariance: Values, dates: Dates, days: int) -> Values:
    """As (day ahead, issue): the members' variance as a share of the innovations', or NaN."""
    sizes = np.diagonal(covariance).reshape(-1, days, 1)
    total, count = np.zeros((2, days, dates.size), np.float32)
    for runs in inputs.by_block.spreads.values():
        spreads = inputs.zone_means(runs.ahead(dates, days, older=True)[0])
        shares = (spreads / inputs.deviation[..., None, None]) ** 2 / sizes
        total += np.nansum(shares, axis=(0, 1))
        count += np.isfinite(shares).sum(axis=(0, 1))
    return np.asarray(total / np.where(count > 0, count, np.nan))


def _outlook(
    calibration: SourceCalibration,
    inputs: WeatherInputs,
    runs: Runs,
    expected: Values,
    recent: Dates,
    at: np.ndarray,
) -> Outlook:
    """`expected` is for all the `recent` dates. The issue dates are `at` some positions in them."""
    values, leads = runs.ahead(recent, expected.shape[2], older=True)
    forecast = unbiased(inputs, calibration.bias, values, leads, recent) - expected
    checked = min(CHECKED_LEADS, expected.shape[2])
    outcome = inputs.outcome(recent, checked) - expected[:, :, :checked]
    count, x, y, xx, xy = _recent_sums(forecast[:, :, :checked], outcome, at)

    by_month = calibration.archived
    in_season = with_neighbouring_months(by_month) + OTHER_SEASONS_SHARE * by_month.sum(
        axis=1, keepdims=True
    )
    archived = ARCHIVE_SHARE * in_season[:, month_of(recent[at])]

    bias = (x - y) / (count + BIAS_PRIOR_RUNS + archived)
    forecast = forecast[..., at] - bias[:, :, None]
    days = np.isfinite(forecast).sum(axis=2, keepdims=True)
    departure = np.nansum(forecast, axis=2, keepdims=True) / np.maximum(days, 1)
    evidence = (1 + count + archived)[:, :, None]
    trusted = evidence / (evidence + HALF_TRUSTED_RUNS) / (1 + (departure / LARGEST_MEAN) ** 8)
    forecast -= (1 - trusted) * departure

    usual, prior = (
        np.maximum(calibration.early_slope, LEAST_SLOPE)[:, None],
        SLOPE_PRIOR_RUNS + archived,
    )
    squares, products = ((both - x * z / np.maximum(count, 1e-6)) for both, z in ((xx, x), (xy, y)))
    squares, products = np.maximum(squares.mean(axis=0), 0), products.mean(axis=0)
    # With no archive, a standard error is taken off, so that a useless source comes out at zero.
    margin = np.sqrt(squares) * SLOPE_PRIOR_RUNS / prior
    slope = (products - margin + prior * usual) / (squares + prior)
    factor = np.clip(slope / usual, 0, LARGEST_FACTOR)[:, None]

    slopes = calibration.slopes[:, np.clip(leads[:, at], 0, calibration.slopes.shape[1] - 1)]
    innovations = factor * np.vecdot(slope_inputs(forecast, expected[..., at]), slopes)
    return Outlook(innovations, (factor * slopes[..., 0]) ** 2 + 1e-9, departure)


def _recent_sums(forecast: Values, outcome: Values, at: np.ndarray) -> np.ndarray:
    """The number of runs verified by each issue date, and their sums of x, y, x² and xy.

    x is a forecast innovation and y the true one. Each sum is (zone, variable, issue).
    """
    known = np.isfinite(forecast + outcome)
    x, y = np.where(known, forecast, 0), np.where(known, outcome, 0)
    terms, days = np.array([known, x, y, x * x, x * y]), x.shape[2]
    sums = [window_sums(terms[:, :, :, day], at - RECENT_DAYS, at - day) for day in range(days)]
    return np.asarray(np.mean(sums, axis=0))
