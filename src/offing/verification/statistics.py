"""Statistics of each forecast point. `sums.py` adds them up, and `metrics.py` makes the scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.forecasting.uncertainty.logistic import HALF_WIDTH, crps, crps_below
from offing.io.quantities import Values
from offing.preprocessing.anomalies import Mask

FLOOR_REACH = 2 * HALF_WIDTH  # scales: a floor further down changes the CRPS by under 1e-5 of one


class Statistics(NamedTuple):
    """An array for each statistic, of points or of sums. A point that is not scored has zeros.

    A service's live record stores them in this order.
    """

    weight: NDArray[Any]  # 1 for a point that is scored
    covered: NDArray[Any]  # 1 if the 90% interval held the truth
    width: NDArray[Any]  # of that interval
    crps: NDArray[Any]
    error: NDArray[Any]  # the forecast less the truth
    absolute_error: NDArray[Any]
    squared_error: NDArray[Any]
    squared_error_near_storms: NDArray[Any]
    forecast: NDArray[Any]  # these four are of anomalies
    squared_forecast: NDArray[Any]
    truth: NDArray[Any]
    squared_truth: NDArray[Any]
    # These three are of absolute values, less the region's mean climatology on that day. That keeps
    # their squares small enough for float32.
    squared_map_forecast: NDArray[Any]
    map_truth: NDArray[Any]
    squared_map_truth: NDArray[Any]

    @classmethod
    def of(cls, of_truth: NDArray[Any], of_forecast: NDArray[Any]) -> Statistics:
        """Join the two kinds, from arrays whose first axes run over their fields."""
        truth, forecast = OfTruth(*of_truth), OfForecast(*of_forecast)
        return cls(**truth._asdict(), **forecast._asdict(), forecast=truth.truth + forecast.error)


COUNT = len(Statistics._fields)


class OfTruth(NamedTuple):
    """The statistics that depend on the truth alone, so that all leads can share them."""

    weight: Values
    truth: Values
    squared_truth: Values
    map_truth: Values
    squared_map_truth: Values


class OfForecast(NamedTuple):
    """The statistics that depend on the forecast. `sums.py` slices them, so their order matters."""

    squared_error_near_storms: Values
    covered: Values
    width: Values
    crps: Values
    absolute_error: Values
    squared_forecast: Values
    error: Values  # the scores of single maps need only those from here on
    squared_error: Values
    squared_map_forecast: Values  # nothing else needs this


def truth_statistics(truth: Values, offset: Values, known: Mask) -> Values:
    """The fields of `OfTruth` along a first axis. `offset` turns an anomaly into a map's value."""
    weight = known.astype(np.float32)
    anomaly, value = truth * weight, (truth + offset) * weight
    return np.stack(OfTruth(weight, anomaly, anomaly**2, value, value**2))


def forecast_statistics(
    forecast: Values, scale: Values, truth: Values, offset: Values, scored: Mask | None
) -> Values:
    """The fields of `OfForecast` along a first axis, of which that of storms is left unset.

    The arguments are (cell, issue). `scored` is None if every point is.
    """
    array = np.empty((len(OfForecast._fields), *forecast.shape), np.float32)
    points = OfForecast(*array)
    size = np.abs(np.subtract(forecast, truth, out=points.error), out=points.absolute_error)
    np.multiply(scale, 2 * HALF_WIDTH, out=points.width)
    np.less_equal(np.multiply(size, 2, out=points.covered), points.width, out=points.covered)
    points.covered[np.isnan(scale[:, 0])] = np.nan  # these cells have no interval
    crps(size, scale, out=points.crps)
    np.square(points.error, out=points.squared_error)
    np.square(forecast, out=points.squared_forecast)
    value = np.add(forecast, offset, out=points.squared_map_forecast)
    np.square(value, out=value)
    if scored is not None:
        array[1:] *= scored.astype(np.float32)
    return array


def cut_at_floor(points: OfForecast, cells: np.ndarray, height: Values, scale: Values) -> None:
    """Take from the width and the CRPS what lies under the floor, in some of the cells.

    In those, the floor is `height` below the forecast, whose errors have the `scale`.
    """
    near = np.flatnonzero(height < FLOOR_REACH * scale)
    rows, issues = np.divmod(near, height.shape[1])
    at, height, scale = (cells[rows], issues), np.maximum(height.take(near), 0), scale.take(near)
    is_scored = points.width[at] > 0
    points.width[at] -= is_scored * np.maximum(HALF_WIDTH * scale - height, 0)
    points.crps[at] -= is_scored * crps_below(height, scale)
