"""What the past weather tells of the coming weather, and how the rest of it hangs together."""

from collections.abc import Iterator

import numpy as np

from offing.executor.parallel import batches
from offing.forecasting.weather.inputs import WeatherInputs, expected_weather
from offing.forecasting.weather.regression import RIDGE_FLOOR
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.least_squares import with_ridge

# The ridges of the two regressions here, as shares of the diagonal. Both are judgements.
PERSISTENCE_RIDGE, COMPLETION_RIDGE = 0.1, 0.05


def fit_persistence(inputs: WeatherInputs, dates: Dates, days: int) -> Values:
    """Regress the weather ahead on the past inputs. Weights are (variable, day ahead, input)."""
    gram, cross = np.zeros(()), np.zeros(())
    for year in years(dates):
        past, outcome = inputs.past(year), np.nan_to_num(inputs.outcome(year, days))
        gram = gram + (past @ past.mT).sum(axis=0, dtype=float)
        cross = cross + (outcome @ past[:, None].mT).sum(axis=0, dtype=float)
    inverse = np.linalg.inv(with_ridge(gram, PERSISTENCE_RIDGE, RIDGE_FLOOR))
    return np.asarray(cross @ inverse, np.float32)


def fit_covariance(inputs: WeatherInputs, persistence: Values, dates: Dates) -> Values:
    """The covariance of the innovations, between each two pairs of a variable and a day ahead."""
    variables, days, _ = persistence.shape
    products, count = np.zeros((variables * days,) * 2), 0
    for year in years(dates):
        innovations = inputs.outcome(year, days) - expected_weather(persistence, inputs.past(year))
        count += int(np.isfinite(innovations).any(axis=(1, 2)).sum())
        flat = np.nan_to_num(innovations).reshape(-1, variables * days, year.size)
        products += (flat @ flat.mT).sum(axis=0)
    ridge = COMPLETION_RIDGE + len(products) * len(flat) / max(count, 1)
    return with_ridge(products / max(count, 1), ridge, RIDGE_FLOOR).astype(np.float32)


def completed(innovations: Values, covariance: Values) -> Values:
    """Estimate the (zone, variable, day ahead, issue) innovations that no forecast gave.

    A forecast of cold air alone also means a loss of heat, and a cold last day a cool day after it.
    """
    flat = np.nan_to_num(innovations).reshape(len(innovations), len(covariance), -1)
    given = np.isfinite(innovations).any(axis=0).reshape(len(covariance), -1)
    _, firsts, pattern = np.unique(np.packbits(given, 0), True, True, axis=1)
    for number, known in enumerate(given[:, firsts].T):
        if known.any() and not known.all():
            weights = np.linalg.solve(covariance[known][:, known], covariance[known][:, ~known])
            issues = np.flatnonzero(pattern == number)
            flat[:, np.flatnonzero(~known)[:, None], issues] = (
                weights.T @ flat[..., issues][:, known]
            )
    return flat.reshape(innovations.shape)


def years(dates: Dates) -> Iterator[Dates]:
    """Batches of dates, which bound the memory that is used."""
    return (dates[part] for part in batches(dates.size, 366))
