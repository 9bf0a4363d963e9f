"""Forecasts with the scales of their errors, which follow the calibration and recent errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from offing.executor.parallel import thread_map
from offing.executor.tiles import Cells, select_cells
from offing.forecasting.uncertainty.logistic import HALF_WIDTH, LEVEL, quantile
from offing.forecasting.uncertainty.pattern import Pattern
from offing.forecasting.uncertainty.seasons import error_terms, on_dates
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.preprocessing.anomalies import Days
from offing.preprocessing.floor import Floor
from offing.preprocessing.indexing import as_index
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import trailing_sums, window_sums

# The constants of this module are judgements. The benchmarks measure the coverage that they give.

# A cell's scale follows its one-day errors over so many days, with so many days of a prior that
# they were as expected. It takes this share of their excess at lead 1, and less at longer leads.
RECENT_DAYS, RECENT_PRIOR_DAYS, RECENT_SHARE = 15, 5, 0.5
LARGEST_ERROR = 20  # in scales: one error counts for no more

# The region's scale follows the share of values outside the interval over so many issue days. The
# prior that it was 10% counts as so many days, and so many more for each day of lead, since the
# errors of longer leads overlap more.
MISS_DAYS, MISS_PRIOR_DAYS, MISS_PRIOR_PER_LEAD = 365, 15, 3

FROZEN_SCALE = 0.1  # the share of its scale that a cell keeps while ice holds it


@dataclass(frozen=True, eq=False)
class Calibration:
    """What the validation days showed about a model's errors."""

    scale: Values  # (lead, cell, term): the coefficients of `error_terms`, or NaN if unknown
    weather_factor: Values  # (lead,): the scale is multiplied by this given a weather forecast
    horizon: int  # the days that such forecasts covered
    misses: Values  # (missed or counted, lead, day): shares of the region, on the days up to `end`
    end: np.datetime64  # after this day, a model's errors are on days that it never saw
    pattern: Pattern  # how the errors go together in space and time
    fading: Values  # the share of the last lead's anomaly that a path keeps on each day past it

    def of_cells(self, cells: Cells) -> Calibration:
        return replace(self, scale=self.scale[:, cells])


class Block(NamedTuple):
    """The forecasts from some issue days. The arrays are (lead, cell, issue)."""

    days: Days
    forecasts: Values  # anomalies
    scales: Values  # their expected absolute errors


class IntervalPass:
    """One pass through a tile, in order of days, that keeps count of the errors on the way.

    The tile's misses stand for the region's, unless it is given those from `region_misses`.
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
        self.leads, self.counts_misses = len(calibration.scale), misses is None
        self.first_unseen = int((calibration.end - history.dates[0]) // DAY) + 1
        self.misses = self._stored_misses() if misses is None else misses
        # The last days of `_recent_excess`, and the position of the day after them.
        self.recent = np.zeros((2, history.grid.size, RECENT_DAYS), np.float32)
        self.recent_end = 0

    def blocks(self, issues: Days) -> Iterator[Block]:
        """The forecasts from the issue days, in order."""
        needed = self._days_needed(issues)
        blocks = predict_blocks(self.model, self.history, needed, self.leads, self.floor)
        for days, forecasts in blocks:
            scales = self._scales(days, forecasts)
            if (positions := np.flatnonzero(np.isin(days, issues))).size:
                wanted = as_index(positions)
                yield Block(days[wanted], forecasts[..., wanted], scales[..., wanted])

    def _stored_misses(self) -> np.ndarray:
        """On the history's days, shifted by `MISS_DAYS`, since some may come before its start."""
        misses, stored = (
            np.zeros((2, self.leads, MISS_DAYS + len(self.history))),
            self.calibration.misses,
        )
        days = np.arange(-stored.shape[2], 0) + self.first_unseen + MISS_DAYS
        inside = (days >= 0) & (days < misses.shape[2])
        misses[..., days[inside]] = stored[..., inside]
        return misses

    def _days_needed(self, issues: Days) -> Days:
        """The issue days, and the earlier days whose errors change their scales."""
        starts = np.minimum(np.maximum(issues - MISS_DAYS, self.first_unseen), issues) - RECENT_DAYS
        starts = np.minimum(np.maximum(starts, self.model.needs.history - 1), issues)
        edges = np.bincount(starts, minlength=issues[-1] + 2) - np.bincount(issues + 1)
        needed = (edges.cumsum() > 0)[:-1] & self.history.has_map[: issues[-1] + 1]
        return np.union1d(np.flatnonzero(needed), issues)

    def _scales(self, days: Days, forecasts: Values) -> Values:
        terms, scales = error_terms(self.history.dates[days]), np.empty_like(forecasts)
        calibrated, factors = self.calibration.scale, self._weather_factors(days)[:, None]
        if (of_model := self.model.error_factors(self.history, days, self.leads)) is not None:
            factors = factors * of_model
        outcomes, has_factors = Outcomes(self.history, days, self.leads), (factors != 1).any()
        first = on_dates(calibrated[0], terms) * factors[0]
        excess = self._recent_excess(days, outcomes, forecasts[0], first)
        ice = self.floor and self.floor.stays_frozen(self.history, days, self.leads)

        def fill(lead: int) -> None:
            scale, frozen = on_dates(calibrated[lead - 1], terms), ice[lead - 1] if ice else None
            recent = np.float32(RECENT_SHARE / np.sqrt(lead)) * excess
            recent += 1
            scale *= recent
            if has_factors:
                scale *= factors[lead - 1]
            if frozen is not None:
                scale *= 1 - (1 - FROZEN_SCALE) * frozen
            if self.counts_misses and days[-1] >= self.first_unseen:
                self._count_misses(days, lead, outcomes, forecasts[lead - 1], scale, frozen)
            np.multiply(scale, self._coverage_factor(days, lead), out=scales[lead - 1])

        thread_map(fill, range(1, self.leads + 1))
        return scales

    def _weather_factors(self, days: Days) -> Values:
        """As (lead, issue). A short weather forecast earns only its part of the factor."""
        wanted = np.minimum(np.arange(1, self.leads + 1), self.calibration.horizon)[:, None]
        horizons = weather_horizons(self.model, self.history, days, self.leads)
        covered = np.minimum(horizons, wanted) / np.maximum(wanted, 1)
        return np.asarray(1 - covered * (1 - self.calibration.weather_factor[:, None]), np.float32)

    def _recent_excess(
        self, days: Days, outcomes: Outcomes, forecast: Values, scale: Values
    ) -> Values:
        """By what share each cell's one-day errors before each day exceeded their scale."""
        size, known = np.abs(outcomes.errors(forecast, 1)), outcomes.known(1)
        # Each day has a column, with the excess and then whether it is known.
        span, at = days[-1] + 1 - days[0], days - days[0]
        daily = np.zeros((2, len(size), RECENT_DAYS + span), np.float32)
        if (carried := self.recent_end + RECENT_DAYS - days[0]) > 0:
            daily[..., :carried] = self.recent[..., -carried:]
        newest = (np.fmin(size / scale, LARGEST_ERROR) - 1) * known, known
        for row, values in zip(daily, newest, strict=True):
            row[:, as_index(at + RECENT_DAYS)] = values
        self.recent, self.recent_end = daily[..., -RECENT_DAYS:].copy(), days[-1] + 1
        excess, count = trailing_sums(daily[..., :-1], [RECENT_DAYS], span)[0][..., as_index(at)]
        return np.asarray(excess / (count + RECENT_PRIOR_DAYS))

    def _count_misses(
        self,
        days: Days,
        lead: int,
        outcomes: Outcomes,
        forecast: Values,
        scale: Values,
        frozen: Values | None,
    ) -> None:
        size, known = outcomes.errors(forecast, lead), outcomes.known(lead)
        np.abs(size, out=size)
        if frozen is not None:  # months of certain ice would narrow the summer's intervals
            size, known = size * (frozen == 0), known & (frozen == 0)
        area, unseen = self.history.grid.area, days >= self.first_unseen
        size /= HALF_WIDTH
        missed = area @ np.greater(size, scale, out=size)
        counted = np.full_like(missed, area.sum()) if known.all() else area @ known.astype("f4")
        shares = np.array([missed, counted]) / area.sum()
        self.misses[:, lead - 1, days[unseen] + MISS_DAYS] = shares[:, unseen]

    def _coverage_factor(self, days: Days, lead: int) -> Values:
        """For each day, the factor that would have given 90% coverage on the days known by then."""
        window, starts = self.misses[:, lead - 1, days[0] : days[-1] + MISS_DAYS], days - days[0]
        missed, counted = window_sums(window, starts, starts + MISS_DAYS + 1 - lead)
        return coverage_factor(missed, counted, lead)


def coverage_factor(missed: np.ndarray, counted: np.ndarray, lead: int | np.ndarray) -> Values:
    """The factor on the intervals that would have held 90%, from sums over days of their shares."""
    prior = MISS_PRIOR_DAYS + MISS_PRIOR_PER_LEAD * lead
    coverage = 1 - (missed + prior * (1 - LEVEL)) / (counted + prior)
    return np.asarray(HALF_WIDTH / quantile((1 + coverage) / 2), np.float32)


def weather_horizons(model: TiledModel, days: Record | History, issues: Days, leads: int) -> Days:
    """For each issue day, the days ahead for which a model has a weather forecast."""
    if not model.needs.weather or days.weather is None:
        return np.zeros_like(issues)
    return days.weather.horizons(days.dates[issues], leads + 1)


def region_misses(
    model: TiledModel,
    floor: Floor | None,
    calibration: Calibration,
    record: Record,
    issues: Days,
    cells: Cells,
) -> np.ndarray:
    """The `misses` of a pass over some cells, which stand for the whole region."""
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
