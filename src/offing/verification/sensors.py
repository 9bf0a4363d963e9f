"""Score each sensor's forecast against its readings, beside its own baselines and the bare cell."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.forecast import SPELLS
from offing.diagnostics.heatwaves.sensors import sensor_heatwaves
from offing.forecasting.forecaster import Forecaster, lead_axis
from offing.forecasting.sensors.cells import CellSeries
from offing.forecasting.sensors.model import LEAST_READINGS, SensorModel, cell_limits
from offing.forecasting.sensors.sites import training_series
from offing.forecasting.uncertainty.logistic import HALF_WIDTH
from offing.io.ancillary.sensors import Sensor
from offing.io.dates import DAY, Dates
from offing.models.base.validation import MIN_ISSUES
from offing.models.decay import typical_rate
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Mask
from offing.preprocessing.climatology import Array, Climatology
from offing.preprocessing.climatology_fit import Prior, solve_climatology, sum_terms
from offing.progress import step
from offing.verification.significance import gain_interval, ratio

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

SENSOR, CELL = "sensor", "cell"  # the forecast for the sensor, and that for its cell as it is
ROWS = (SENSOR, CELL, *BASELINES)

SETTLED_READINGS = 600  # two years, with some days missing

# (issue, lead) arrays: each of the `ROWS`, the `scale`, and each event's probability and outcome.
Forecasts = dict[str, Array]


def site_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset | None:
    """As (model, site, lead), with the best of the tested models as the model of the maps."""
    sensors, fitted = backtest.data.sensors, [x for x in labels if x in backtest.plan.names]
    if not (sensors and fitted):
        return None
    step("Testing the forecasts for the sensors")
    label = backtest.scorecard(fitted).best_model if fitted[1:] else fitted[0]
    forecaster, record, leads = backtest.tested[label], backtest.targets.record, checked.size
    first, sites = np.datetime64(backtest.attrs["test_start"]), []
    for name, (cell, *series) in training_series(forecaster, record, sensors).items():
        sensor = sensors[name].until(record.dates[-1])
        periods = list(_periods(sensor, max(first, series[0].dates[0]), series[0].dates))
        parts = [_forecasts(backtest, forecaster, sensor, cell, series, *each) for each in periods]
        if parts:
            issued = np.concatenate([dates for _, dates in periods])
            forecasts = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
            truth = sensor.on(issued[:, None] + np.arange(1, leads + 1) * DAY)
            scores = _scores(forecasts, truth, backtest.plan.seed)
            span = {"test_start": str(issued[0]), "test_end": str(issued[-1])}
            sites.append(scores.assign(span).expand_dims(site=[name]))
    return xr.concat(sites, "site").assign_attrs(maps_model=label) if sites else None


def _periods(
    sensor: Sensor, first: np.datetime64, days: Dates
) -> Iterator[tuple[np.datetime64, Dates]]:
    """The last day of each fit, and the days with a reading that it is tested from.

    A sensor may have few readings before the test days, or none. So it is fitted again whenever its
    readings have doubled, until it has two years of them.
    """
    read = np.intersect1d(sensor.days_with_readings, days)
    counts = [max(int(np.searchsorted(read, first)), LEAST_READINGS)]
    while counts[-1] < min(read.size, SETTLED_READINGS):
        counts.append(2 * counts[-1])
    for start, stop in pairwise([*counts, read.size]):
        if start < read.size:
            yield read[start] - DAY, read[start:stop]


def _forecasts(
    backtest: "Backtest",
    forecaster: Forecaster,
    sensor: Sensor,
    cell: int,
    series: Sequence[CellSeries],
    last: np.datetime64,
    issued: Dates,
) -> Forecasts:
    """Fit on the days up to `last`, and forecast from the `issued` dates."""
    leads, grid = np.arange(1, forecaster.leads + 1), forecaster.grid.only(np.array([cell]))
    known, in_hindsight = (each.filled_to(last) for each in series)
    model = SensorModel.fit(sensor, known, in_hindsight, cell_limits(forecaster, cell))
    forecast, whole = model.forecast(sensor, series[0], issued), series[0]
    valid, days = forecast.valid[:, : leads.size], np.searchsorted(whole.dates, issued)[:, None]
    of_cell = whole.ahead(days, leads) + whole.outside_at(days, leads)[..., 0]

    own = sensor.until(last)
    zero = Climatology.zero(1, own.dates)
    sums, prior = sum_terms(zero, own.values[None], own.dates), Prior.of(grid, forecaster.variable)
    climatology, today = solve_climatology(zero, sums, prior), sensor.on(issued)[:, None]
    normal = _on(climatology, valid)
    rows = {
        SENSOR: forecast.value[:, : leads.size],
        "scale": forecast.scale[:, : leads.size],
        CELL: of_cell + _on(whole.climatology, valid),
        "persistence": np.repeat(today, leads.size, axis=1),
        "climatology": normal,
        "damped": normal
        + np.exp(-typical_rate(leads)) * (today - _on(climatology, issued[:, None])),
    }
    truth = sensor.on(forecast.valid)
    for threshold in backtest.plan.products.thresholds:
        pair = forecast.probability(threshold), threshold.from_above(truth > threshold.value)
        rows[str(threshold).replace(" ", "_")] = np.stack(pair, -1)[:, : leads.size]
    for kind in (name for name in SPELLS if name in backtest.thresholds):
        thresholds = backtest.thresholds[kind].isel(
            lat=grid.positions[0][0], lon=grid.positions[1][0]
        )
        chance = sensor_heatwaves(model, thresholds, forecast, forecast.paths()).mean(axis=0)
        outcome = sensor_heatwaves(model, thresholds, forecast, truth[None])[0]
        rows[SPELLS[kind].prefix] = np.stack([chance, outcome], axis=-1)
    return rows


def _scores(forecasts: Forecasts, truth: np.ndarray, seed: int) -> xr.Dataset:
    known = np.isfinite(truth)
    known &= known.sum(axis=0) >= MIN_ISSUES
    count = known.sum(axis=0)

    def mean(values: Array) -> Array:
        return ratio(np.where(known, values, 0).sum(axis=-2), count)

    errors = np.array([forecasts[name] - truth for name in ROWS])
    rmse, leads = np.sqrt(mean(errors**2)), np.arange(count.size)
    best = 2 + np.nan_to_num(rmse[2:]).argmin(axis=0)
    bounds = np.empty((2, *rmse.shape))
    for row, lead in np.ndindex(rmse.shape):
        ours, theirs = errors[[row, best[lead]], :, lead][:, known[:, lead]] ** 2
        bounds[:, row, lead] = gain_interval(ours, theirs, lead + 1, seed)
    half_width = HALF_WIDTH * forecasts["scale"]
    of_sensor = {"coverage": mean(np.abs(errors[0]) <= half_width), "width": mean(2 * half_width)}
    for event in (key for key, array in forecasts.items() if array.ndim == 3):
        probability, outcome = np.moveaxis(forecasts[event], -1, 0)
        brier, frequency = mean((probability - outcome) ** 2), mean(outcome)
        of_sensor[f"brier_{event}"], of_sensor[f"frequency_{event}"] = brier, frequency
        of_sensor[f"brier_skill_{event}"] = 1 - ratio(brier, frequency * (1 - frequency))
    only_first = np.where(np.arange(len(ROWS)), np.nan, 1)[:, None]
    scores = {
        "rmse": rmse,
        "mae": mean(np.abs(errors)),
        "bias": mean(errors),
        "n": count,
        "baseline": np.where(count > 0, np.array(ROWS)[best], ""),
        "gain": 1 - ratio(rmse, rmse[best, leads]),
        "gain_low": bounds[0],
        "gain_high": bounds[1],
        **{name: only_first * values for name, values in of_sensor.items()},
    }
    variables = {k: (("model", "lead"), np.broadcast_to(v, rmse.shape)) for k, v in scores.items()}
    return xr.Dataset(variables, {"model": list(ROWS), "lead": lead_axis(count.size)})


def _on(climatology: Climatology, dates: Dates) -> Array:
    return np.asarray(climatology.on(dates.ravel()), float).reshape(dates.shape)
