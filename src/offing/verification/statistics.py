"""Statistics of each forecast point, and their sums, which add up exactly over tiles and blocks.

`metrics.py` turns the sums into scores.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import even_batches, thread_map
from offing.executor.tiles import ByCell
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.forecasting.uncertainty.logistic import HALF_WIDTH, crps, crps_below
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.climatology import Array
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import as_index
from offing.verification.probabilities import Events, EventSums
from offing.verification.targets import Targets

OnDates = Callable[[Dates], Values]

FLOOR_REACH = 2 * HALF_WIDTH  # scales: a floor further down changes the CRPS by under 1e-5 of one
BATCH_POINTS = 100_000  # whose statistics are held at once, so that they stay in the cache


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


COUNT = len(Statistics._fields)

# The statistics that are summed by cell and by date, and those that are summed for single maps.
OF_ANOMALIES = slice(Statistics._fields.index("squared_map_forecast"))
OF_MAPS = [
    *(slice(k, k + 1) for k in map(Statistics._fields.index, ("weight", "error", "squared_error"))),
    slice(OF_ANOMALIES.stop, None),
]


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
    arguments = targets.issues, truth, masks, mean.on, events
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
    mean_climatology: OnDates,
    events: Events,
) -> list[np.ndarray]:
    history = intervals.history
    truth = history if second_field is None else second_field.anomalies
    targets, event_sums = Targets(history, truth, issues, *masks), events.empty_sums(issues.size)
    by_cell = np.zeros((COUNT, intervals.leads, truth.grid.size), np.float32)
    by_date, by_map = np.zeros((2, COUNT, intervals.leads, issues.size))
    for block in intervals.blocks(issues) if issues.size else ():
        scorer = _BlockScorer(targets, intervals, block, mean_climatology)
        thread_map(
            partial(scorer.add_lead, by_cell, by_date, by_map), range(1, intervals.leads + 1)
        )
        events.add(event_sums, targets, intervals, block)
    return [by_cell, by_date, by_map, *event_sums]


class _BlockScorer:
    """Compares a block of forecasts with what came. Daily arrays start on its first issue day."""

    def __init__(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block, mean: OnDates
    ) -> None:
        record, leads, self.block = targets.record, intervals.leads, block
        at, usable = block.days - targets.issues[0], record.observed[:, as_index(block.days)]
        if targets.covered is not None:
            usable = usable & targets.covered[:, at]
        self.outcomes = Outcomes(targets.truth, block.days, leads, usable)
        self.area, self.issues = record.grid.area, as_index(at)
        dates = record.dates[block.days[0]] + np.arange(self.outcomes.span + leads) * DAY
        self.climatology = record.climatology.on(dates)
        self.pattern = self.climatology - mean(dates)
        self.floor = _floor_in_reach(intervals, block, self.climatology)
        self.near_storm = None
        if targets.near_storm is not None:
            near_storm = targets.near_storm[:, at[0] : at[0] + dates.size]
            self.near_storm = np.pad(near_storm, ((0, 0), (0, leads)))

    def add_lead(self, by_cell: Values, by_date: Array, by_map: Array, lead: int) -> None:
        """Add to the sums, which are (statistic, lead, cell or issue)."""
        for cells in even_batches(self.area.size, BATCH_POINTS // self.block.days.size):
            points = self._points(lead, cells)
            each_cell, each_day = (np.ones(size, np.float32) for size in points.shape[1:])
            by_cell[OF_ANOMALIES, lead - 1, cells] += points[OF_ANOMALIES] @ each_day
            by_date[OF_ANOMALIES, lead - 1, self.issues] += self.area[cells] @ points[OF_ANOMALIES]
            for rows in OF_MAPS:
                by_map[rows, lead - 1, self.issues] += each_cell @ points[rows]

    def _points(self, lead: int, cells: slice) -> Values:
        """As (statistic, cell, issue)."""
        outcomes, at = self.outcomes, (lead - 1, cells)
        forecast, scale = self.block.forecasts[at], self.block.scales[at]
        array = np.empty((COUNT, *forecast.shape), np.float32)
        points, known = Statistics(*array), outcomes.known(lead, cells)
        offset = outcomes.at_lead(self.pattern[cells], lead)
        fill_statistics(points, forecast, scale, outcomes.values(lead, cells), offset, known)
        if self.near_storm is None:
            points.squared_error_near_storms[:] = 0
        else:
            near_storm = outcomes.at_lead(self.near_storm[cells], lead)
            np.multiply(points.squared_error, near_storm, out=points.squared_error_near_storms)
        if self.floor is not None:
            height = forecast + outcomes.at_lead(self.climatology[cells], lead) - self.floor[cells]
            _cut_at_floor(points, height, scale)
        return array


def fill_statistics(
    points: Statistics, forecast: Values, scale: Values, truth: Values, offset: Values, scored: Mask
) -> None:
    """Compute all but that of storms, in place. `offset` turns an anomaly into a map's value."""
    weight, size, width = points.weight, points.absolute_error, points.width
    weight[:] = scored
    is_complete = scored.all()

    def masked(values: Values, out: Values) -> Values:
        if not is_complete:
            np.multiply(values, weight, out=out)
        elif values is not out:
            out[:] = values
        return out

    np.subtract(masked(forecast, points.forecast), masked(truth, points.truth), out=points.error)
    np.abs(points.error, out=size)
    masked(np.multiply(scale, 2 * HALF_WIDTH, out=width), width)
    masked(np.less_equal(2 * size, width, out=points.covered), points.covered)
    points.covered[np.isnan(scale[:, :1]).any(axis=1)] = np.nan  # these cells have no interval
    masked(crps(size, scale, out=points.crps), points.crps)
    masked(np.add(points.truth, offset, out=points.map_truth), points.map_truth)
    np.square(points.error, out=points.squared_error)
    np.square(points.forecast, out=points.squared_forecast)
    np.square(points.truth, out=points.squared_truth)
    np.square(points.map_truth, out=points.squared_map_truth)
    map_forecast = np.add(points.map_truth, points.error, out=points.squared_map_forecast)
    np.square(map_forecast, out=map_forecast)


def _floor_in_reach(intervals: IntervalPass, block: Block, climatology: Values) -> Values | None:
    """The floor as (cell, issue), unless it lies far under every interval."""
    if (floor := intervals.floor) is None:
        return None
    lowest = climatology.min(axis=1) + block.forecasts.min(axis=(0, 2))
    widest = FLOOR_REACH * block.scales[-1].max(axis=1)
    return (
        floor.on(intervals.history, block.days) if (lowest - widest < floor.value).any() else None
    )


def _cut_at_floor(points: Statistics, height: Values, scale: Values) -> None:
    """Take from the width and the CRPS what lies under the floor, which is `height` below."""
    near = np.nonzero(height < FLOOR_REACH * scale)
    height, scale, weight = np.maximum(height[near], 0), scale[near], points.weight[near]
    points.width[near] -= weight * np.maximum(HALF_WIDTH * scale - height, 0)
    points.crps[near] -= weight * crps_below(height, scale)
