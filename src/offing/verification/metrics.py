"""The formula of each score, from the means of the `Statistics`.

To add a score, add its line here, and any statistic that it needs to `statistics.py`: in
`Statistics`, and in `OfTruth` or `OfForecast`. It then appears in `scores.csv` and in the scores by
cell and by date.
"""

import numpy as np

from offing.verification.significance import Array
from offing.verification.statistics import Statistics

FLOAT32_ROUNDING = 1e-5  # a variance under this share of the mean square is only rounding


def metrics(sums: Statistics) -> dict[str, Array]:
    """The scores of anomalies. They are NaN where there is nothing to score."""
    mean = _means(sums)
    forecast, truth = (mean.forecast, mean.squared_forecast), (mean.truth, mean.squared_truth)
    return {
        "rmse": np.sqrt(mean.squared_error),
        "mae": mean.absolute_error,
        "bias": mean.error,
        "correlation": _correlation(forecast, truth, mean.squared_error),
        "coverage": mean.covered,
        "width": mean.width,
        "crps": mean.crps,
    }


def map_metrics(sums: Statistics) -> dict[str, Array]:
    """The Luzon paper's scores of single maps, from unweighted sums over their cells."""
    mean = _means(sums)
    forecast = mean.map_truth + mean.error, mean.squared_map_forecast
    truth = mean.map_truth, mean.squared_map_truth
    return {
        "map_correlation": _correlation(forecast, truth, mean.squared_error),
        "map_rmse": np.sqrt(mean.squared_error),
        "map_skill": 1 - mean.squared_error / _variance(*truth),
    }


def _means(sums: Statistics) -> Statistics:
    weight = np.where(sums.weight > 0, sums.weight, np.nan).astype(float)
    return Statistics(*(total / weight for total in sums))


def _variance(mean: Array, mean_square: Array) -> Array:
    variance = mean_square - mean**2
    return np.where(variance > FLOAT32_ROUNDING * mean_square, variance, np.nan)


def _correlation(
    forecast: tuple[Array, Array], truth: tuple[Array, Array], squared_error: Array
) -> Array:
    """From the mean and the mean square of each side."""
    covariance = (forecast[1] + truth[1] - squared_error) / 2 - forecast[0] * truth[0]
    return np.clip(covariance / np.sqrt(_variance(*forecast) * _variance(*truth)), -1, 1)
