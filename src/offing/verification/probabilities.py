"""Scores of probabilities: of passing a threshold, and of a marine heatwave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.probability import LOOK_BACK, in_heatwave, paths_in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.executor.tiles import Cells
from offing.forecasting.forecaster import lead_axis
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.forecasting.uncertainty.logistic import probability_above
from offing.forecasting.uncertainty.paths import DAYS_PAST, MOST_PATHS, continued_paths
from offing.io.dates import DAY
from offing.io.quantities import ROUNDING, Values
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.record import Record
from offing.verification.plan import Plan
from offing.verification.significance import ratio
from offing.verification.targets import Targets

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

HEATWAVE = "heatwave"
BINS = 10  # of probability, as is usual in a reliability diagram

# The reference that gives every forecast the share of the test days on which the event happened.
FREQUENCY = "frequency"

# Neighbouring days and cells share their events. Skill is judged only if the event both happened
# and did not happen in this many periods of so many test days, and in this many forecasts. These
# are judgements.
LEAST_PERIODS, PERIOD_DAYS, LEAST_OUTCOMES = 4, 30, 30

# Paths are costly, so heatwaves are scored on a random sample of issue dates and cells whose paths
# hold so many values (28 MB).
PATH_VALUES = 7_000_000


class Forecasts(NamedTuple):
    """Some forecasts of one event at one lead. The last axis of each array runs over `days`."""

    event: int
    lead: int  # counted from 0
    days: Days  # of issue
    probability: np.ndarray
    outcome: np.ndarray
    weight: np.ndarray


class EventSums(NamedTuple):
    # (sum, event, lead, bin of probability). The five sums are of the weights, the weighted
    # probabilities, outcomes and squared errors, and the forecasts.
    bins: np.ndarray
    outcomes: np.ndarray  # (event, lead, period, did not happen or happened): counts

    def add(self, forecasts: Forecasts, first_issue: int) -> None:
        event, lead, days, probability, outcome, weight = forecasts
        kept = (weight > 0) & np.isfinite(probability + outcome)
        probability, outcome, weight = probability[kept], outcome[kept], weight[kept]
        periods = np.broadcast_to((days - first_issue) // PERIOD_DAYS, kept.shape)[kept]
        counts = self.outcomes[event, lead]
        counts += np.bincount(2 * periods + (outcome > 0), None, counts.size).reshape(counts.shape)
        bins = np.minimum((probability * BINS).astype(np.intp), BINS - 1)
        squared = weight * (probability - outcome) ** 2
        terms = weight, weight * probability, weight * outcome, squared, None
        self.bins[:, event, lead] += [np.bincount(bins, term, BINS) for term in terms]


@dataclass(frozen=True, eq=False)
class HeatwaveSample:
    """The forecasts on which heatwaves are scored, and what defines a heatwave."""

    threshold: Values  # (day of the year, cell)
    ice: Values  # each cell's `ice_temperature`
    issues: Days  # of each sampled forecast, counted from the first issue day
    cells: Cells  # of each sampled forecast

    def of_cells(self, cells: Cells) -> HeatwaveSample:
        inside = np.isin(self.cells, cells)
        sample = self.issues[inside], np.searchsorted(cells, self.cells[inside])
        return HeatwaveSample(self.threshold[:, cells], self.ice[cells], *sample)


@dataclass(frozen=True, eq=False)
class Events:
    """The events whose probabilities a backtest scores."""

    leads: int
    above: np.ndarray  # thresholds
    heatwaves: HeatwaveSample | None = None

    @classmethod
    def of(cls, targets: Targets[Record], plan: Plan, thresholds: xr.Dataset | None) -> Events:
        """The plan's thresholds, and heatwaves if there are `thresholds` for them."""
        grid, issues, ahead = targets.record.grid, targets.issues, plan.days + DAYS_PAST
        usable = np.flatnonzero((issues >= LOOK_BACK) & (issues + ahead < len(targets.record)))
        if thresholds is None or not usable.size:
            return cls(plan.days, plan.products.above)
        points = usable.size * grid.size
        count = min(PATH_VALUES // (MOST_PATHS * (LOOK_BACK + ahead)), points)
        chosen = np.sort(np.random.default_rng(plan.seed).choice(points, count, replace=False))
        sample = HeatwaveSample(
            threshold=thresholds["threshold"].to_numpy()[:, grid.sea],
            ice=ice_temperature(thresholds)[grid.sea],
            issues=usable[chosen // grid.size],
            cells=chosen % grid.size,
        )
        return cls(plan.days, plan.products.above, sample)

    @property
    def names(self) -> list[str]:
        names = [f"above {threshold:g}" for threshold in self.above]
        return [*names, HEATWAVE] if self.heatwaves else names

    def of_cells(self, cells: Cells) -> Events:
        return replace(self, heatwaves=self.heatwaves and self.heatwaves.of_cells(cells))

    def empty_sums(self, issues: int) -> EventSums:
        shape, periods = (len(self.names), self.leads), issues // PERIOD_DAYS + 1
        return EventSums(np.zeros((5, *shape, BINS)), np.zeros((*shape, periods, 2)))

    def add(
        self, sums: EventSums, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> None:
        """Add a block of forecasts to the sums."""
        arguments = targets, intervals, block
        for forecasts in chain(self._of_heatwaves(*arguments), self._of_thresholds(*arguments)):
            sums.add(forecasts, targets.issues[0])

    def _of_thresholds(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> Iterator[Forecasts]:
        truth, floor = targets.truth, intervals.floor
        for lead in range(self.leads if self.above.size else 0):
            later, scored = targets.at(block.days, lead + 1)
            climatology, days = truth.climatology.on(truth.dates[later]), slice(scored.shape[1])
            weight = scored * truth.grid.area[:, None]
            for event, threshold in enumerate(self.above):
                to_pass = floor.effective_threshold(threshold)[:, None] if floor else threshold
                margin = block.forecasts[lead, :, days] + climatology - to_pass
                probability = probability_above(margin, block.scales[lead, :, days])
                # A value stored as the threshold itself must not pass it by rounding.
                outcome = truth.values[:, later] + climatology > threshold + ROUNDING
                yield Forecasts(event, lead, block.days[days], probability, outcome, weight)

    def _of_heatwaves(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> Iterator[Forecasts]:
        record, sample = targets.record, self.heatwaves
        if sample is None or not (kept := np.isin(targets.issues[sample.issues], block.days)).any():
            return
        days, cells = targets.issues[sample.issues[kept]], sample.cells[kept]
        around = days + np.arange(1 - LOOK_BACK, self.leads + DAYS_PAST + 1)[:, None]
        dates = record.dates[0] + around * DAY
        threshold, ice = sample.threshold[day_of_year(dates), cells], sample.ice[cells]
        climatology = record.climatology.at(cells, dates)
        seen, true = (
            np.where(part.observed[cells, around], part.values[cells, around] + climatology, np.nan)
            for part in (record, targets.truth)
        )
        at = slice(None), cells, np.searchsorted(block.days, days)
        paths = continued_paths(block.forecasts[at], block.scales[at], intervals.calibration, cells)
        inside = paths_in_heatwave(seen[:LOOK_BACK], paths, climatology[LOOK_BACK:], threshold, ice)
        probability = np.where(np.isnan(block.scales[at]), np.nan, inside.mean(axis=0))
        excess = true - np.maximum(threshold, ice)
        (happened,) = in_heatwave(excess[:LOOK_BACK], excess[None, LOOK_BACK:])
        outcome = np.where(np.isnan(excess[LOOK_BACK:-DAYS_PAST]), np.nan, happened)
        weight = record.grid.area[cells] * np.isfinite((seen + threshold)[LOOK_BACK - 1])
        if targets.covered is not None:
            weight *= targets.covered[cells, sample.issues[kept]]
        for lead in range(self.leads):
            yield Forecasts(self.above.size, lead, days, probability[lead], outcome[lead], weight)


def probability_scores(
    backtest: "Backtest", labels: Sequence[str], checked: Mask
) -> xr.Dataset | None:
    """Brier scores as (model, event, lead), and the reliability over all leads by bin."""
    if not backtest.events.names:
        return None
    sums = backtest.sums_with_baselines(labels)
    bins = np.stack([model.events.bins for model in sums.values()], 1) * checked[:, None]
    weight, probability, outcome, squared, count = bins.sum(axis=-1)
    brier, frequency = ratio(squared, weight), ratio(outcome, weight)
    baselines = [list(sums).index(name) for name in BASELINES]
    constant = (frequency * (1 - frequency))[baselines[0]]  # the Brier score of `FREQUENCY`
    references = np.nan_to_num([*brier[baselines], constant], nan=np.inf)
    outcomes = sums["persistence"].events.outcomes
    enough = (np.count_nonzero(outcomes, axis=2) >= LEAST_PERIODS).all(axis=-1)
    enough &= (outcomes.sum(axis=2) >= LEAST_OUTCOMES).all(axis=-1) & checked
    bin_weight, bin_probability, bin_outcome, _, bin_count = bins.sum(axis=3)
    by_lead, by_bin = ("model", "event", "lead"), ("model", "event", "bin")
    scores = {
        "brier": (by_lead, brier),
        "brier_skill": (by_lead, 1 - ratio(brier, references.min(axis=0))),
        "frequency": (by_lead, frequency),
        "n": (by_lead, count.astype(int)),
        "mean_probability": (by_lead, ratio(probability, weight)),
        "reference": (by_lead[1:], np.array([*BASELINES, FREQUENCY])[references.argmin(axis=0)]),
        "enough_events": (by_lead[1:], enough),
        "stated": (by_bin, ratio(bin_probability, bin_weight)),
        "happened": (by_bin, ratio(bin_outcome, bin_weight)),
        "forecasts": (by_bin, bin_count.astype(int)),
    }
    coords = {"model": list(sums), "event": backtest.events.names, "lead": lead_axis(checked.size)}
    return xr.Dataset(scores, coords)
