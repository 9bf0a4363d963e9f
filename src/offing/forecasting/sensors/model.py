"""The model of one site's sensor: what is fitted to its readings, and the forecast from it."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.products import Threshold
from offing.forecasting.sensors import intervals
from offing.forecasting.sensors.cells import CellSeries
from offing.forecasting.sensors.offset import SHARED_ANOMALY, fit_offset, offset_on
from offing.forecasting.sensors.regression import (
    OWN_INPUTS,
    Inputs,
    fit_weights,
    passed_on,
    prior_weights,
)
from offing.forecasting.uncertainty import logistic
from offing.forecasting.uncertainty.intervals import RECENT_DAYS
from offing.forecasting.uncertainty.paths import DAYS_PAST
from offing.io.ancillary.sensors import Sensor
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.models.baselines import LEVEL_DAYS
from offing.models.decay import typical_rate
from offing.preprocessing.climatology import Array

LEAST_READINGS = 7  # days, to fit on. A judgement

# The days before an issue date whose readings can change its forecast or its interval.
LOOKBACK = LEVEL_DAYS + intervals.FOLLOWED_DAYS + RECENT_DAYS + 60

# A reading is not used if it departs from the cell by so many times the usual departure, which
# counts as at least the second number of the cell's standard deviations. Both are judgements.
FAR_OFF, LEAST_DEPARTURE = 10, 0.7

AMPLITUDE_PRIOR_DAYS = 365  # that count as much as a sensor that varies as its cell does


class SensorForecast(NamedTuple):
    """The arrays are (issue, day ahead), and run `DAYS_PAST` days after the last lead."""

    issued: Dates
    value: Array
    scale: Array  # the expected absolute error
    floor: float
    last_reading: Dates  # that each forecast used, or NaT
    departure: Array  # (issue,): the last month's mean departure from the cell, in usual ones
    sensor: Sensor  # with the readings that were known

    @property
    def valid(self) -> Dates:
        return self.issued[:, None] + np.arange(1, self.value.shape[1] + 1) * DAY

    def quantile(self, probability: float) -> Array:
        return np.asarray(
            np.maximum(self.value + logistic.quantile(probability) * self.scale, self.floor)
        )

    def paths(self) -> Values:
        """Sampled paths as (path, issue, day ahead)."""
        errors = intervals.error_paths(self.value.shape[1])[:, None]
        return np.maximum(self.value + self.scale * errors, self.floor, dtype=np.float32)

    def probability(self, threshold: Threshold) -> Values:
        """The probability of an event on each day."""
        margin = self.value - (threshold.value if threshold.value >= self.floor else -np.inf)
        return threshold.from_above(logistic.probability_above(margin, self.scale.astype("f4")))


@dataclass(frozen=True, eq=False)
class SensorModel:
    """What a sensor's readings showed, up to the last day of a fit."""

    offset: Array  # the coefficients of its climatology less its cell's
    weights: Array  # (lead, input)
    share: float  # of a lasting change in the cell that reaches the sensor
    seasons: Array  # the terms of the seasonal cycle of the errors
    sizes: Array  # (lead,): the mean absolute errors
    usual_departure: float  # of its anomaly from the part that it shares with the cell
    amplitude: float  # the size of its anomalies, relative to the cell's
    floor: float
    readings: int
    last_dates: Dates  # the last days of the fit, and their readings, to complete a short input
    last_values: Values

    @classmethod
    def fit(
        cls, sensor: Sensor, cell: CellSeries, in_hindsight: CellSeries, limits: tuple[float, float]
    ) -> SensorModel:
        """Fit it to the readings on the days of its cell's series.

        `in_hindsight` is that series with the weather that really came, and `limits` are those of
        `cell_limits`.
        """
        values, of_cell = sensor.on(cell.dates), cell.forecasts[:, 0]
        if (readings := int(np.isfinite(values).sum())) < LEAST_READINGS:
            raise InputError(
                f"it has readings on {readings} of the days of the maps, which end on "
                f"{cell.dates[-1]}, and needs {LEAST_READINGS}"
            )
        departures = values - cell.climatology.on(cell.dates)[0]
        offset = fit_offset(cell.dates, departures, of_cell)
        anomaly = (departures - offset_on(offset, cell.dates)).astype(np.float32)
        inputs = Inputs.of(anomaly, cell)
        weights, share = fit_weights(inputs, in_hindsight, cell.forecasts.shape[1] - 1 + DAYS_PAST)
        errors = _forecast_anomalies(inputs, cell, weights, share, readings)[0] - _later(
            anomaly, len(weights)
        )
        errors[np.isnan(anomaly)] = np.nan
        (cell_error, floor), cell_size = limits, max(float(of_cell.std()), limits[0])
        trust = readings / (readings + AMPLITUDE_PRIOR_DAYS)
        at_once = max(float(of_cell[np.isfinite(anomaly)].std()), cell_error)
        return cls(
            offset,
            weights,
            share,
            *intervals.fit_sizes(errors, cell.dates, cell_error),
            max(float(np.nanstd(anomaly - SHARED_ANOMALY * of_cell)), LEAST_DEPARTURE * cell_size),
            float(np.clip(np.nanstd(anomaly) / at_once, 0.25, 4) ** trust),
            min(floor, float(np.nanmin(values))),
            readings,
            cell.dates[-LOOKBACK:],
            values[-LOOKBACK:],
        )

    def forecast(self, sensor: Sensor | None, cell: CellSeries, issued: Dates) -> SensorForecast:
        """Forecast from dates of the cell's series, each with the readings up to that date."""
        sensor, cell = (
            self._with_last_readings(sensor, cell.dates[-1]),
            _from(cell, issued[0] - LOOKBACK * DAY),
        )
        dates, days = cell.dates, np.arange(1, len(self.weights) + 1)
        normal = self._climatology(cell, np.arange(dates[0], dates[-1] + (days.size + 1) * DAY))
        anomaly = (sensor.on(dates) - normal[: dates.size]).astype(np.float32)
        departure = (anomaly - SHARED_ANOMALY * cell.forecasts[:, 0]) / self.usual_departure
        anomaly[np.abs(departure) > FAR_OFF] = np.nan
        inputs = Inputs.of(anomaly, cell)
        value, age = _forecast_anomalies(inputs, cell, self.weights, self.share, self.readings)
        valid = dates[:, None] + days * DAY
        scale = intervals.expected_sizes(self.seasons, self.sizes, self.readings, valid, age + days)
        errors = value - _later(anomaly, days.size)
        scale = intervals.following_errors(scale, errors, dates > self.last_dates[-1])
        at = np.searchsorted(dates, issued)
        value = np.maximum(value[at] + normal[at[:, None] + days], self.floor)
        last = np.where(age[at, 0] <= at, issued - age[at, 0] * DAY, np.datetime64("NaT", "D"))
        month = _later(departure[::-1], 30, 0)[::-1][at]
        mean = np.nansum(month, axis=1) / np.maximum(np.isfinite(month).sum(axis=1), 1)
        return SensorForecast(issued, value, scale[at], self.floor, last, mean, sensor)

    def to_dataset(self) -> xr.Dataset:
        arrays = {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}
        arrays["last_dates"] = self.last_dates.astype("M8[ns]")
        return xr.Dataset(
            {k: ([f"{k}_axis{n}" for n in range(v.ndim)], v) for k, v in arrays.items()}
        )

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> SensorModel:
        arrays: dict[str, Any] = {f.name: stored[f.name].to_numpy()[()] for f in fields(cls)}
        model = cls(**arrays)
        return replace(model, last_dates=model.last_dates.astype("M8[D]"))

    def _climatology(self, cell: CellSeries, dates: Dates) -> Array:
        return np.asarray(cell.climatology.on(dates)[0] + offset_on(self.offset, dates))

    def _with_last_readings(self, sensor: Sensor | None, last: np.datetime64) -> Sensor:
        """Put the stored readings before the given ones."""
        stored = Sensor(self.last_dates, self.last_values)
        if sensor is None or not sensor.dates.size:
            return stored.until(last)
        dates = np.arange(min(stored.dates[0], sensor.dates[0]), last + DAY)
        values = np.where(dates < sensor.dates[0], stored.on(dates), sensor.on(dates))
        return Sensor(dates, values)


def cell_limits(forecaster: Forecaster, cell: int) -> tuple[float, float]:
    """A cell's mean absolute error at lead 1, and the lowest value that it can take."""
    error = float(np.nan_to_num(forecaster.calibration.scale[0, cell, 0]))
    return max(error, 1e-6), -np.inf if forecaster.floor is None else float(
        forecaster.floor.value[cell]
    )


def _forecast_anomalies(
    inputs: Inputs, cell: CellSeries, weights: Array, share: float, readings: int
) -> tuple[Array, np.ndarray]:
    """The (day, day ahead) forecasts from every day, and the age of each day's last reading.

    A forecast starts from the last reading, and adds a share of what the maps have shown since.
    """
    days, ahead = np.arange(cell.dates.size)[:, None], np.arange(1, len(weights) + 1)
    last = np.maximum.accumulate(np.where(np.isfinite(inputs.anomaly)[:, None], days, -1))
    age = np.where(last < 0, days + LEVEL_DAYS, days - last)
    leads, last = age + ahead, np.maximum(last, 0)
    fitted = np.minimum(leads, len(weights))
    learned = weights[fitted - 1, :OWN_INPUTS] - prior_weights(fitted, readings)
    learned *= np.exp(typical_rate(fitted) - typical_rate(leads))[..., None]
    own = np.vecdot(inputs.at(last, leads, cell), prior_weights(leads, readings) + learned)
    news = cell.ahead(days, ahead) - cell.ahead(last, leads)
    outside = np.vecdot(cell.outside_at(days, ahead), weights[:, OWN_INPUTS:])
    return inputs.level[last] + own * (age <= days) + passed_on(share, age) * news + outside, age


def _later(series: np.ndarray, count: int, first: int = 1) -> Array:
    """As (day, count): the values from `first` days after each day on, with NaN past the end."""
    padded = np.pad(series.astype(float), (0, first + count), constant_values=np.nan)
    return np.asarray(padded[np.arange(series.size)[:, None] + first + np.arange(count)])


def _from(cell: CellSeries, first: np.datetime64) -> CellSeries:
    """The series from a date on. Days before its start get no anomaly."""
    before = int((cell.dates[0] - first) // DAY)

    def shifted(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(max(before, 0), 0), *[(0, 0)] * (array.ndim - 1)])[max(-before, 0) :]

    dates = np.arange(first, cell.dates[-1] + DAY)
    return CellSeries(
        dates, cell.climatology, *map(shifted, (cell.observed, cell.forecasts, cell.outside))
    )
