"""Sums of the `Statistics` of a backtest's forecasts. They add up exactly over tiles and blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import even_batches, thread_map
from offing.executor.tiles import ByCell
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.climatology import Array
from offing.preprocessing.indexing import as_index
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record
from offing.verification.probabilities import Events, EventSums
from offing.verification.statistics import (
    FLOOR_REACH,
    OfForecast,
    OfTruth,
    Statistics,
    cut_at_floor,
    forecast_statistics,
    truth_statistics,
)
from offing.verification.targets import Targets

OnDates = Callable[[Dates], Values]

BATCH_POINTS = 150_000  # whose statistics are held at once

# The fields of `OfForecast` that are summed for single maps.
OF_MAPS = slice(OfForecast._fields.index("error"), None)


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
        _tile_sums, record, *arguments, axes=(2, None, None) * 2 + (None, None)
    )
    by_cell, by_date, by_map = map(Statistics.of, sums[:3], sums[3:], strict=True)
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
    of_truth, of_forecasts = (
        _Totals.zeros(len(kind._fields), intervals.leads, truth.grid.size, issues.size)
        for kind in (OfTruth, OfForecast)
    )
    for block in intervals.blocks(issues) if issues.size else ():
        scorer = _BlockScorer(targets, intervals, block, mean_climatology)
        scorer.add_truth(of_truth)
        thread_map(partial(scorer.add_forecasts, of_forecasts), range(1, intervals.leads + 1))
        events.add(event_sums, targets, intervals, block)
    return [*of_truth, *of_forecasts, *event_sums]


class _Totals(NamedTuple):
    """Some statistics' sums, as (statistic, lead, cell or issue)."""

    by_cell: Values
    by_date: Array
    by_map: Array

    @classmethod
    def zeros(cls, statistics: int, leads: int, cells: int, issues: int) -> _Totals:
        by_date, by_map = np.zeros((2, statistics, leads, issues))
        return cls(np.zeros((statistics, leads, cells), np.float32), by_date, by_map)


class _BlockScorer:
    """Compares a block of forecasts with what came. Daily arrays start on its first issue day."""

    def __init__(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block, mean: OnDates
    ) -> None:
        record, leads, self.block = targets.record, intervals.leads, block
        at = block.days - targets.issues[0]
        self.outcomes = Outcomes(targets.truth, block.days, leads, targets.usable(block.days))
        self.area, self.issues = record.grid.area, as_index(at)
        dates = record.dates[block.days[0]] + np.arange(self.outcomes.span + leads) * DAY
        self.climatology = record.climatology.on(dates)
        self.pattern = self.climatology - mean(dates)
        self.near_floor = _near_floor(intervals, block, self.climatology)
        self.floor = np.empty(0, np.float32)
        if intervals.floor is not None and self.near_floor.any():
            self.floor = intervals.floor.on(record, block.days)
        self.near_storm = None
        if targets.near_storm is not None:
            near_storm = targets.near_storm[:, at[0] : at[0] + dates.size]
            self.near_storm = np.pad(near_storm, ((0, 0), (0, leads)))

    def add_truth(self, totals: _Totals) -> None:
        """Add the statistics of the truth at every lead."""
        outcomes, leads = self.outcomes, range(1, totals.by_cell.shape[1] + 1)
        daily = truth_statistics(outcomes.days, self.pattern, outcomes.observed)
        if not outcomes.usable.all():
            usable = outcomes.usable.astype(np.float32)

            def add(lead: int) -> None:
                self._add(totals, outcomes.at_lead(daily, lead) * usable, lead, slice(None))

            thread_map(add, leads)
            return
        # Every lead then sums the same values, over days that are shifted by one more.
        by_date, by_map = self.area @ daily, daily.sum(axis=1)
        days = np.zeros((len(leads), daily.shape[2]), np.float32)
        for lead in leads:
            days[lead - 1, outcomes.at_lead(np.arange(days.shape[1]), lead)] = 1
            totals.by_date[:, lead - 1, self.issues] += outcomes.at_lead(by_date, lead)
            totals.by_map[:, lead - 1, self.issues] += outcomes.at_lead(by_map, lead)
        totals.by_cell[:] += days @ daily.mT

    def add_forecasts(self, totals: _Totals, lead: int) -> None:
        """Add the statistics of the forecasts at one lead."""
        # The first statistic is unset without storms, and the last is only for single maps.
        rows = slice(int(self.near_storm is None), -1)
        for cells in even_batches(self.area.size, BATCH_POINTS // self.block.days.size):
            self._add(totals, self._points(lead, cells), lead, cells, rows, OF_MAPS)

    def _add(
        self,
        totals: _Totals,
        points: Values,
        lead: int,
        cells: slice,
        rows: slice = slice(None),
        map_rows: slice = slice(None),
    ) -> None:
        each_cell, each_day = (np.ones(size, np.float32) for size in points.shape[1:])
        totals.by_cell[rows, lead - 1, cells] += points[rows] @ each_day
        totals.by_date[rows, lead - 1, self.issues] += self.area[cells] @ points[rows]
        totals.by_map[map_rows, lead - 1, self.issues] += each_cell @ points[map_rows]

    def _points(self, lead: int, cells: slice) -> Values:
        """As (statistic, cell, issue)."""
        outcomes, at = self.outcomes, (lead - 1, cells)
        forecast, scale = self.block.forecasts[at], self.block.scales[at]
        scored = None if outcomes.all_known else outcomes.known(lead, cells)
        offset = outcomes.at_lead(self.pattern[cells], lead)
        array = forecast_statistics(forecast, scale, outcomes.values(lead, cells), offset, scored)
        points = OfForecast(*array)
        if self.near_storm is not None:
            near_storm = outcomes.at_lead(self.near_storm[cells], lead)
            np.multiply(points.squared_error, near_storm, out=points.squared_error_near_storms)
        if (near := np.flatnonzero(self.near_floor[cells])).size:
            value = forecast[near] + outcomes.at_lead(self.climatology[cells], lead)[near]
            cut_at_floor(points, near, value - self.floor[cells][near], scale[near])
        return array


def _near_floor(intervals: IntervalPass, block: Block, climatology: Values) -> Mask:
    """The cells whose floor may not lie far under every interval."""
    if intervals.floor is None:
        return np.zeros(len(climatology), bool)
    lowest = climatology.min(axis=1) + block.forecasts.min(axis=0).min(axis=1)
    return np.asarray(lowest - FLOOR_REACH * block.scales[-1].max(axis=1) < intervals.floor.value)
