"""Fit and run the models of all the sensors that go with one model of the maps."""

from collections.abc import Mapping

import numpy as np

from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.sensors.cells import CellSeries, cell_series, with_hindsight
from offing.forecasting.sensors.model import SensorForecast, SensorModel, cell_limits
from offing.io.ancillary.sensors import Sensor
from offing.io.dates import DAY, Dates
from offing.io.runs import LIVE_DAYS
from offing.preprocessing.record import Record

LEAD_IN_DAYS = (
    60  # of the cell before a sensor's first reading, which show how much the cell varies
)

FOLLOWED_CELL_DAYS = 200  # before an issue date: those of the recent errors, and two months more

# A day that has already been read keeps this share of the one-day error, so that it has a scale.
READ_SHARE = 1e-3


def training_series(
    forecaster: Forecaster, record: Record, sensors: Mapping[str, Sensor]
) -> dict[str, tuple[int, CellSeries, CellSeries]]:
    """Each sensor's cell, and its series as it was forecast and with hindsight of the weather."""
    cells = [record.grid.nearest(*sensor.position or (0, 0)) for sensor in sensors.values()]
    first = (
        min(min(s.dates[:1], default=record.dates[-1]) for s in sensors.values())
        - LEAD_IN_DAYS * DAY
    )
    series = in_hindsight = cell_series(forecaster, record, cells, first)
    if forecaster.correction is not None:
        in_hindsight = cell_series(forecaster, with_hindsight(record), cells, first)
    return dict(zip(sensors, zip(cells, series, in_hindsight, strict=True), strict=True))


def fit_sensors(
    forecaster: Forecaster, record: Record, sensors: Mapping[str, Sensor]
) -> dict[str, SensorModel]:
    """A model for each sensor, from its readings on the days that the `forecaster` learned from."""
    models = {}
    for name, (cell, series, in_hindsight) in training_series(forecaster, record, sensors).items():
        try:
            models[name] = SensorModel.fit(
                sensors[name], series, in_hindsight, cell_limits(forecaster, cell)
            )
        except InputError as error:
            raise InputError(f"The sensor of {name}: {error}.") from None
    return models


def forecast_sensors(
    forecaster: Forecaster,
    record: Record,
    sites: Mapping[str, tuple[int, SensorModel, Sensor | None]],
    issued: Dates,
    *,
    is_live: bool,
) -> dict[str, SensorForecast]:
    """Forecast at some sites, each with its cell, its model and any readings.

    A live forecast also uses the readings of up to `LIVE_DAYS` after the last map. Any other
    reads none after its issue date.
    """
    cells = [cell for cell, _, _ in sites.values()]
    all_series = cell_series(forecaster, record, cells, issued[0] - FOLLOWED_CELL_DAYS * DAY)
    forecasts = {}
    for (name, (_, model, sensor)), series in zip(sites.items(), all_series, strict=True):
        sensor = sensor and sensor.until(issued[-1] + LIVE_DAYS * DAY)
        newest = max(sensor.days_with_readings, default=issued[-1]) if sensor else issued[-1]
        if is_live and (newer := int((newest - issued[-1]) // DAY)) > 0:
            later = model.forecast(sensor, series.filled_to(newest), np.append(issued, newest))
            forecasts[name] = _from_earlier_day(later, newer)
        else:
            forecasts[name] = model.forecast(sensor, series, issued)
    return forecasts


def _from_earlier_day(both: SensorForecast, days: int) -> SensorForecast:
    """Join the forecasts from the last map and from the last reading, which is so many days later.

    The days between them take their readings, where they have any.
    """
    count = both.value.shape[1]
    value = np.append(both.value[0, :days], both.value[1])[None, :count]
    scale = np.append(both.scale[0, :days], both.scale[1])[None, :count]
    readings = both.sensor.on(both.valid[:1])
    is_read = np.isfinite(readings) & (both.valid[:1] <= both.last_reading[1])
    value, scale = np.where(is_read, readings, value), np.where(is_read, READ_SHARE * scale, scale)
    last = both.last_reading[1:], both.departure[1:]
    return SensorForecast(both.issued[:1], value, scale, both.floor, *last, both.sensor)
