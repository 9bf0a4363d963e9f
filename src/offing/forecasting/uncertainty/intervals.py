"""Forecasts with their scales, which follow lead, cell, season and recent errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import thread_map
from offing.forecasting.predictor import Predictor
from offing.forecasting.uncertainty.logistic import HALF_WIDTH, LEVEL, quantile
from offing.forecasting.uncertainty.seasons import on_dates, spread_terms
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.tiled import Days
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.floor import FROZEN_SCALE
from offing.preprocessing.grid import Cells
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import window_sums

# A cell's scale follows the size of its one-day errors over so many days, less so at longer leads.
RECENT_DAYS, RECENT_PRIOR, FOLLOWING = 15, 5, 0.5

# The region's scale follows the share of misses over so many issue days.
MISS_DAYS = 365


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
        predictor: Predictor,
        calibration: Calibration,
        record: Anomalies,
        misses: np.ndarray | None = None,
    ) -> None:
        self.predictor, self.calibration, self.record = predictor, calibration, record
        self.counting = misses is None
        self.leads = len(calibration.usual)
        self.unseen = int((calibration.end - record.dates[0]) // DAY) + 1  # the first such day
        # Days are shifted by `MISS_DAYS`, since the stored ones may come before the record.
        self.misses = np.zeros((2, self.leads, MISS_DAYS + len(record)))
        stored = np.arange(-calibration.misses.shape[2], 0) + self.unseen + MISS_DAYS
        # The newest one-day errors in scales, and whether they are known, by their issue day.
        self.recent, self.recent_days = np.zeros((2, len(record.values), 0), np.float32), stored[:0]
        inside = (stored >= 0) & (stored < self.misses.shape[2])
        self.misses[..., stored[inside]] = calibration.misses[..., inside]
        if misses is not None:
            self.misses = misses

    def blocks(self, issues: Days) -> Iterator[Block]:
        days = self._days_needed(issues)
        for block, forecasts in self.predictor.blocks(self.record, days, self.leads):
            scales = self._scales(block, forecasts)
            if (wanted := np.isin(block, issues)).all():
                yield Block(block, forecasts, scales)
            elif wanted.any():
                yield Block(block[wanted], forecasts[..., wanted], scales[..., wanted])

    def _days_needed(self, issues: Days) -> Days:
        starts = np.minimum(np.maximum(issues - MISS_DAYS, self.unseen), issues) - RECENT_DAYS
        starts = np.minimum(np.maximum(starts, self.predictor.history - 1), issues)
        edges = np.bincount(starts, minlength=issues[-1] + 2) - np.bincount(issues + 1)
        needed = edges.cumsum() > 0
        needed[: issues[-1] + 1] &= self.record.mapped[: issues[-1] + 1]
        return np.union1d(np.flatnonzero(needed), issues)

    def _scales(self, days: Days, forecasts: Values) -> Values:
        terms, scales = spread_terms(self.record.dates[days]), np.empty_like(forecasts)
        reach = np.minimum(np.arange(1, self.leads + 1), self.calibration.horizon)[:, None]
        covered = np.minimum(self.predictor.horizons(self.record, days), reach) / np.maximum(
            reach, 1
        )
        weather = (1 - covered * (1 - self.calibration.informed[:, None])).astype(np.float32)

        excess = self._excess(
            days, forecasts[0], on_dates(self.calibration.usual[0], terms) * weather[0]
        )

        def fill(lead: int) -> None:
            scale = scales[lead - 1]
            np.multiply(on_dates(self.calibration.usual[lead - 1], terms), weather[lead - 1], scale)
            scale *= 1 + np.float32(FOLLOWING / np.sqrt(lead)) * excess
            frozen = self._frozen(days, lead)
            if frozen is not None:
                scale *= 1 - (1 - FROZEN_SCALE) * frozen
            scale *= self._correction(days, lead, forecasts[lead - 1], scale, frozen)

        thread_map(fill, range(1, self.leads + 1))
        return scales

    def _frozen(self, days: Days, lead: int) -> Values | None:
        floor = self.predictor.floor
        icy = floor is not None and floor.ice_season.any()
        return floor.frozen(self.record, days, lead) if floor and icy else None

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
            area, fresh = self.record.grid.area / self.record.grid.area.sum(), days >= self.unseen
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
        values, seen = self.record.values, self.record.observed
        valid = np.minimum(days + lead, len(self.record) - 1)
        known = _columns(seen, days) & _columns(seen, valid) & (days + lead == valid)
        return np.abs(forecast - _columns(values, valid)) * known, known


def region_misses(
    predictor: Predictor, calibration: Calibration, record: Record, issues: Days
) -> np.ndarray:
    """The `misses` of a pass over the whole region."""
    cells = record.grid.pooled
    some = predictor.of_cells(cells), calibration.of_cells(cells)
    (sums,) = record.gather(_misses, *some, issues, axes=[None], reads=predictor.needs, cells=cells)
    return np.asarray(sums / record.grid.area[cells].sum(dtype=float))


def _misses(
    tile: Record, predictor: Predictor, calibration: Calibration, issues: Days
) -> list[np.ndarray]:
    spread = IntervalPass(predictor, calibration, tile.anomalies)
    for _ in spread.blocks(issues):
        pass
    return [spread.misses * tile.anomalies.grid.area.sum(dtype=float)]


def _columns(array: np.ndarray, days: Days) -> np.ndarray:
    if days[-1] - days[0] + 1 == days.size and np.all(np.diff(days) == 1):
        return array[:, days[0] : days[-1] + 1]
    return array.take(days, axis=1)
