"""Forecasts with their scales, which follow lead, cell, season and recent errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import thread_map
from offing.executor.tiles import Cells, select_cells
from offing.forecasting.uncertainty.logistic import HALF_WIDTH, LEVEL, quantile
from offing.forecasting.uncertainty.seasons import on_dates, spread_terms
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.preprocessing.anomalies import Days
from offing.preprocessing.floor import Floor
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import window_sums

# A cell's scale follows the size of its one-day errors over so many days, less so at longer leads.
RECENT_DAYS, RECENT_PRIOR, FOLLOWING = 15, 5, 0.5

# The region's scale follows the share of misses over so many issue days.
MISS_DAYS = 365

FROZEN_SCALE = 0.1  # the share of its usual scale that a cell held by ice keeps


@dataclass(frozen=True, eq=False)
class Calibration:
    usual: Values  # (lead, cell, term): the scale through the seasons. NaN if it is unknown
    informed: Values  # (lead,): what the scale is multiplied by given a weather forecast
    horizon: int  # the days that such forecasts covered
    misses: Values  # (missed or counted, lead, day), for the last issue days before `end`
    end: np.datetime64  # after this day, a model's errors are on days that it never saw
    sequences: NDArray[np.int8]  # (sample, day, cell): the past errors that paths are made from
    fading: Values  # the share of the last lead's anomaly that a path keeps on each day past it

    def of_cells(self, cells: Cells) -> "Calibration":
        return replace(self, usual=self.usual[:, cells], sequences=self.sequences[..., cells])


class Block(NamedTuple):
    days: Days
    forecasts: Values  # (lead, cell, issue)
    scales: Values


class IntervalPass:
    """One pass through a tile, in order of days, that keeps count of the errors on the way.

    Its own misses stand for the region's, unless it is given those from `region_misses`.
    """

    def __init__(
        self,
        history: History,
        model: TiledModel,
        floor: Floor | None,
        calibration: Calibration,
        misses: np.ndarray | None = None,
    ) -> None:
        self.history, self.model, self.floor, self.calibration = history, model, floor, calibration
        self.counting = misses is None
        self.leads = len(calibration.usual)
        self.unseen = int((calibration.end - history.dates[0]) // DAY) + 1  # the first such day
        # Days are shifted by `MISS_DAYS`, since the stored ones may come before the record.
        self.misses = np.zeros((2, self.leads, MISS_DAYS + len(history)))
        stored = np.arange(-calibration.misses.shape[2], 0) + self.unseen + MISS_DAYS
        # The newest one-day errors in scales, and whether they are known, by their issue day.
        self.recent, self.recent_days = (
            np.zeros((2, len(history.values), 0), np.float32),
            stored[:0],
        )
        inside = (stored >= 0) & (stored < self.misses.shape[2])
        self.misses[..., stored[inside]] = calibration.misses[..., inside]
        if misses is not None:
            self.misses = misses

    def blocks(self, issues: Days) -> Iterator[Block]:
        days = self._days_needed(issues)
        for block, forecasts in predict_blocks(
            self.model, self.history, days, self.leads, self.floor
        ):
            scales = self._scales(block, forecasts)
            if (wanted := np.isin(block, issues)).all():
                yield Block(block, forecasts, scales)
            elif wanted.any():
                yield Block(block[wanted], forecasts[..., wanted], scales[..., wanted])

    def _days_needed(self, issues: Days) -> Days:
        starts = np.minimum(np.maximum(issues - MISS_DAYS, self.unseen), issues) - RECENT_DAYS
        starts = np.minimum(np.maximum(starts, self.model.needs.history - 1), issues)
        edges = np.bincount(starts, minlength=issues[-1] + 2) - np.bincount(issues + 1)
        needed = edges.cumsum() > 0
        needed[: issues[-1] + 1] &= self.history.has_map[: issues[-1] + 1]
        return np.union1d(np.flatnonzero(needed), issues)

    def _scales(self, days: Days, forecasts: Values) -> Values:
        terms, scales = spread_terms(self.history.dates[days]), np.empty_like(forecasts)
        reach = np.minimum(np.arange(1, self.leads + 1), self.calibration.horizon)[:, None]
        covered = np.minimum(
            weather_horizons(self.model, self.history, days, self.leads), reach
        ) / np.maximum(reach, 1)
        weather = (1 - covered * (1 - self.calibration.informed[:, None])).astype(np.float32)

        excess = self._excess(
            days, forecasts[0], on_dates(self.calibration.usual[0], terms) * weather[0]
        )

        ice = self.floor and self.floor.stays_frozen(self.history, days, self.leads)

        def fill(lead: int) -> None:
            scale = scales[lead - 1]
            np.multiply(on_dates(self.calibration.usual[lead - 1], terms), weather[lead - 1], scale)
            scale *= 1 + np.float32(FOLLOWING / np.sqrt(lead)) * excess
            frozen = ice[lead - 1] if ice else None
            if frozen is not None:
                scale *= 1 - (1 - FROZEN_SCALE) * frozen
            scale *= self._correction(days, lead, forecasts[lead - 1], scale, frozen)

        thread_map(fill, range(1, self.leads + 1))
        return scales

    def _excess(self, days: Days, forecast: Values, scale: Values) -> Values:
        """How far each cell's one-day errors before each day ran over their scale, as a share."""
        size, known = self._errors(days, forecast, 1)
        recent = np.concatenate([self.recent, [np.fmin(size / scale, 20) * known, known]], axis=2)
        issued = np.append(self.recent_days, days)
        self.recent, self.recent_days = recent[..., -RECENT_DAYS:], issued[-RECENT_DAYS:]
        starts, stops = (np.searchsorted(issued, own) for own in (days - RECENT_DAYS, days))
        sums, counts = window_sums(recent, starts, stops)
        return np.asarray((sums - counts) / (counts + RECENT_PRIOR), np.float32)

    def _correction(
        self, days: Days, lead: int, forecast: Values, scale: Values, frozen: Values | None
    ) -> Values:
        """Count these days' misses. Return what would have set right those known by each day."""
        if self.counting:
            size, known = self._errors(days, forecast, lead)
            if frozen is not None:  # months of sure ice would narrow the summer's intervals
                size, known = size * (frozen == 0), known & (frozen == 0)
            area, fresh = self.history.grid.area / self.history.grid.area.sum(), days >= self.unseen
            shares = np.array([area @ (size > HALF_WIDTH * scale), area @ known])
            self.misses[:, lead - 1, days[fresh] + MISS_DAYS] = shares[:, fresh]
        window = self.misses[:, lead - 1, days[0] : days[-1] + MISS_DAYS]
        starts = days - days[0]
        missed, counted = window_sums(window, starts, starts + MISS_DAYS + 1 - lead)
        prior = 15 + 3 * lead  # days; the errors of longer leads overlap more
        held = 1 - (missed + prior * (1 - LEVEL)) / (counted + prior)
        return np.asarray(HALF_WIDTH / quantile((1 + held) / 2), np.float32)

    def _errors(self, days: Days, forecast: Values, lead: int) -> tuple[Values, NDArray[np.bool_]]:
        """Absolute errors as (cell, issue), and where they are known; elsewhere they are zero."""
        targets, valid = self.history.targets(days, lead)
        size, known = np.zeros(forecast.shape, np.float32), np.zeros(forecast.shape, bool)
        inside = np.s_[:, : targets.shape[1]]
        known[inside] = valid
        np.multiply(np.abs(forecast[inside] - targets), valid, out=size[inside])
        return size, known


def weather_horizons(model: TiledModel, days: Record | History, issues: Days, leads: int) -> Days:
    """For each issue day, the days ahead for which a model has a weather forecast."""
    if not model.needs.weather or days.weather is None:
        return np.zeros_like(issues)
    return days.weather.horizons(days.dates[issues], leads + 1)


def region_misses(
    model: TiledModel, floor: Floor | None, calibration: Calibration, record: Record, issues: Days
) -> np.ndarray:
    """The `misses` of a pass over the whole region."""
    cells = record.grid.pooled
    fitted = select_cells([model, floor, calibration], cells)
    (sums,) = map_histories(_misses, record, model.needs, *fitted, issues, axes=[None], cells=cells)
    return np.asarray(sums / record.grid.area[cells].sum(dtype=float))


def _misses(
    history: History, model: TiledModel, floor: Floor | None, calibration: Calibration, issues: Days
) -> list[np.ndarray]:
    intervals = IntervalPass(history, model, floor, calibration)
    for _ in intervals.blocks(issues):
        pass
    return [intervals.misses * history.grid.area.sum(dtype=float)]
