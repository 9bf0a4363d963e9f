"""How much of the coming weather is known: from the past weather, and from weather forecasts."""

from collections.abc import Iterator

import numpy as np

from offing.executor.parallel import batches
from offing.forecasting.weather.inputs import WeatherInputs, expected_weather
from offing.forecasting.weather.regression import RIDGE_FLOOR
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.least_squares import with_ridge

PERSISTENCE_RIDGE = 0.1  # as a share of the diagonal. A judgement

# With no archive of weather forecasts, this share of a forecast innovation is taken to come true,
# times exp(-(lead / FADING_LEAD)²). An archive of so many forecasts counts as much as that rule,
# and can raise the share to the last number. All are judgements.
FIRST_SHARE, FADING_LEAD, PRIOR_FORECASTS, LARGEST_SHARE = 0.95, 8, 30, 1.2


def fit_persistence(inputs: WeatherInputs, dates: Dates, days: int) -> Values:
    """Regress the weather ahead on the past inputs. Weights are (variable, day ahead, input)."""
    gram, cross = np.zeros(()), np.zeros(())
    for year in _years(dates):
        past, outcome = inputs.past(year), np.nan_to_num(inputs.outcome(year, days))
        gram = gram + (past @ past.mT).sum(axis=0, dtype=float)
        cross = cross + (outcome @ past[:, None].mT).sum(axis=0, dtype=float)
    inverse = np.linalg.inv(with_ridge(gram, PERSISTENCE_RIDGE, RIDGE_FLOOR))
    return np.asarray(cross @ inverse, np.float32)


def calibrate_forecasts(
    inputs: WeatherInputs, persistence: Values, dates: Dates
) -> tuple[Values, Values]:
    """Compare the archived weather forecasts with what happened.

    Returns
    -------
    The share of a forecast innovation that comes true, as (variable, lead), and the forecasts' bias
    as (site, variable).
    """
    (variables, days, _), archive = persistence.shape, inputs.with_hindsight(False)
    errors, counts = np.zeros((2, *inputs.deviation.shape))
    innovations = []
    for year in (year for year in _years(dates) if archive.weather.horizons(year, days).any()):
        expected = expected_weather(persistence, inputs.past(year))
        (forecast, leads), outcome = archive.forecast(year, days), inputs.outcome(year, days)
        errors += np.nansum(forecast - outcome, axis=(2, 3))
        counts += np.isfinite(forecast - outcome).sum(axis=(2, 3))
        innovations.append((forecast - expected, outcome - expected, np.clip(leads, 0, days)))
    bias = errors / (counts + PRIOR_FORECASTS * days)

    products, squares = np.zeros((2, variables, days + 1))
    for forecast, outcome, leads in innovations:
        unbiased = np.where(np.isnan(outcome), np.nan, forecast - bias[..., None, None])
        for sums, terms in ((products, unbiased * outcome), (squares, unbiased**2)):
            means = np.nan_to_num(terms).mean(axis=0).reshape(variables, -1)
            sums += [np.bincount(leads.ravel(), row, days + 1) for row in means]
    prior = FIRST_SHARE * np.exp(-((np.arange(days + 1) / FADING_LEAD) ** 2))
    share = (products + PRIOR_FORECASTS * prior) / (squares + PRIOR_FORECASTS)
    return np.clip(share, 0, LARGEST_SHARE).astype(np.float32), bias.astype(np.float32)


def _years(dates: Dates) -> Iterator[Dates]:
    return (dates[part] for part in batches(dates.size, 366))
