"""Heatwaves at a sensor, whose own record is seldom long enough to define them."""

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.probability import LOOK_BACK, in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year, sign_of
from offing.forecasting.sensors.model import SensorForecast, SensorModel
from offing.forecasting.sensors.offset import offset_on
from offing.io.dates import DAY, Dates
from offing.preprocessing.climatology import Array


def sensor_threshold(model: SensorModel, of_cell: xr.Dataset, dates: Dates) -> Array:
    """The cell's threshold, moved by the sensor's offset and scaled to its anomalies."""
    normal, threshold = (
        of_cell[key].to_numpy()[day_of_year(dates)] for key in ("climatology", "threshold")
    )
    moved = normal + offset_on(model.offset, dates, tides=False)
    raised = moved + model.amplitude * (threshold - normal)
    return np.asarray(np.maximum(raised, ice_temperature(of_cell)))


def sensor_heatwaves(
    model: SensorModel, of_cell: xr.Dataset, forecast: SensorForecast, paths: np.ndarray
) -> np.ndarray:
    """Which days of (path, issue, day ahead) temperatures are in a spell, to the last lead."""
    before = forecast.issued[:, None] + np.arange(1 - LOOK_BACK, 1) * DAY
    observed = forecast.sensor.on(before) - sensor_threshold(model, of_cell, before)
    excess = paths - sensor_threshold(model, of_cell, forecast.valid)
    sign = sign_of(of_cell)
    return in_heatwave(sign * observed.T, sign * excess.swapaxes(1, 2)).swapaxes(1, 2)
