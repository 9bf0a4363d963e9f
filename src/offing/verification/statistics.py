"""Statistics of each forecast point, and their sums, which add up exactly over tiles and blocks.

`metrics.py` turns the sums into scores.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import ByCell
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.forecasting.uncertainty.logistic import HALF_WIDTH, crps, crps_below
from offing.io.quantities import Values
from offing.preprocessing.anomalies import Days, Mask
from offing.preprocessing.record import Record
from offing.verification.probabilities import Events, EventSums
from offing.verification.targets import Targets

BATCH_POINTS = 40_000  # whose statistics are held at once, so that they stay in the cache


class Statistics(NamedTuple):
    """An array for each statistic, of points or of sums. A point that is not scored has zeros."""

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


COUNT = len(Statistics._fields)


@dataclass(frozen=True)
class Sums:
    """One model's sums over the points at which both the issue day and the truth have a value."""

    by_cell: Statistics  # (lead, cell)
    by_date: Statistics  # (lead, issue), weighted by area
    by_map: Statistics  # (lead, issue), not weighted
    events: EventSums

    def squared_errors(self, lead: int) -> NDArray[np.float64]:
        """The summed squared error of each issue date that could be scored at a lead."""
        return np.asarray(self.by_date.squared_error[lead - 1, self.by_map.weight[lead - 1] > 0])


def sum_errors(forecaster: Forecaster, targets: Targets[Record], events: Events) -> Sums:
    """Forecast from every issue day and compare, holding one block of one tile at a time."""
    targets = targets.with_lookback(forecaster.lookback)
    record, climatology = targets.record, targets.record.climatology
    masks = [
        mask if mask is None else ByCell(mask) for mask in (targets.near_storm, targets.covered)
    ]
    truth = None if targets.truth is record else targets.truth
    mean = replace(climatology, coefficients=climatology.coefficients.mean(axis=0)[None])
    arguments = targets.issues, truth, masks, mean.on(record.dates), events
    *sums, bins, outcomes = forecaster.map_forecasts(
        _tile_sums, record, *arguments, axes=(2, None, None, None, None)
    )
    by_cell, by_date, by_map = (Statistics(*array) for array in sums)
    return Sums(by_cell, by_date, by_map, EventSums(bins, outcomes))


def _tile_sums(
    intervals: IntervalPass,
    issues: Days,
    second_field: Record | None,
    masks: list[Mask | None],
    mean_climatology: Values,
    events: Events,
) -> list[np.ndarray]:
    history, leads = intervals.history, intervals.leads
    truth = history if second_field is None else second_field.anomalies
    targets = Targets(history, truth, issues, *masks)
    weights = np.stack([history.grid.area, np.ones_like(history.grid.area)])
    by_cell = np.zeros((COUNT, leads, history.grid.size))
    by_date = np.zeros((COUNT, len(weights), leads, issues.size))

    def add_lead(block: Block, pattern: Values, floor: Values | None, lead: int) -> None:
        later, scored = targets.at(block.days, lead + 1)
        start, count = block.days[0] - issues[0], scored.shape[1]
        for cells in batches(len(scored), BATCH_POINTS // block.days.size):
            forecast, scale = (
                part[lead, cells, :count] for part in (block.forecasts, block.scales)
            )
            offset = pattern[cells, lead : lead + count]
            array = np.empty((COUNT, *forecast.shape), np.float32)
            points = Statistics(*array)
            fill_statistics(
                points, forecast, scale, truth.values[cells, later], offset, scored[cells]
            )
            near = targets.near_storm
            near_storm = False if near is None else near[cells, start + lead + 1 :][:, :count]
            np.multiply(points.squared_error, near_storm, out=points.squared_error_near_storms)
            if floor is not None:
                absolute = forecast + (offset + mean_climatology[:, later])
                _cut_at_floor(points, absolute - floor[cells, :count], scale)
            by_cell[:, lead, cells] += array @ np.ones(count, np.float32)
            by_date[:, :, lead, start : start + count] += weights[:, cells] @ array

    event_sums = events.empty_sums(issues.size)
    for block in intervals.blocks(issues) if issues.size else ():
        days = slice(block.days[0] + 1, block.days[-1] + leads + 1)
        climatology = history.climatology.on(history.dates[days])
        floor = _floor_in_reach(intervals, block, climatology)
        pattern = climatology - mean_climatology[:, days]
        thread_map(partial(add_lead, block, pattern, floor), range(leads))
        events.add(event_sums, targets, intervals, block)
    return [by_cell, by_date[:, 0], by_date[:, 1], *event_sums]


def fill_statistics(
    points: Statistics, forecast: Values, scale: Values, truth: Values, offset: Values, scored: Mask
) -> None:
    """Compute the statistics in place. `offset` turns an anomaly into a value of the map."""
    weight = points.weight
    weight[:] = scored
    np.multiply(forecast, weight, out=points.forecast)
    np.multiply(truth, weight, out=points.truth)
    np.subtract(points.forecast, points.truth, out=points.error)
    np.abs(points.error, out=points.absolute_error)
    np.multiply(2 * HALF_WIDTH * scale, weight, out=points.width)
    np.multiply(2 * points.absolute_error <= points.width, weight, out=points.covered)
    points.covered[np.isnan(scale[:, :1]).any(axis=1)] = np.nan  # these cells have no interval
    np.multiply(crps(points.absolute_error, scale), weight, out=points.crps)
    np.add(points.truth, offset * weight, out=points.map_truth)
    np.square(points.error, out=points.squared_error)
    np.square(points.forecast, out=points.squared_forecast)
    np.square(points.truth, out=points.squared_truth)
    np.square(points.map_truth + points.error, out=points.squared_map_forecast)
    np.square(points.map_truth, out=points.squared_map_truth)


def _floor_in_reach(intervals: IntervalPass, block: Block, climatology: Values) -> Values | None:
    """The floor as (cell, issue), unless it lies far under every interval."""
    if (floor := intervals.floor) is None or not climatology.size:
        return None
    lowest = climatology.min(axis=1) + block.forecasts.min(axis=(0, 2))
    widest = 2 * HALF_WIDTH * block.scales[-1].max(axis=1)
    return (
        floor.on(intervals.history, block.days) if (lowest - widest < floor.value).any() else None
    )


def _cut_at_floor(points: Statistics, height: Values, scale: Values) -> None:
    """Take from the width and the CRPS what lies under the floor, which is `height` below."""
    height = np.maximum(height, 0)
    points.width[:] -= points.weight * np.maximum(HALF_WIDTH * scale - height, 0)
    points.crps[:] -= points.weight * crps_below(height, scale)
