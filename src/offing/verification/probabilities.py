"""Scores of probabilities: of passing a threshold, and of a marine heatwave or a cold spell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.forecast import SPELLS
from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.probability import LOOK_BACK, in_heatwave, paths_in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year, sign_of
from offing.executor.parallel import batches
from offing.executor.tiles import Cells, select_cells
from offing.forecasting.forecaster import lead_axis
from offing.forecasting.products import Threshold, any_day_so_far
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.forecasting.uncertainty.logistic import probability_above
from offing.forecasting.uncertainty.paths import DAYS_PAST, MEMBERS, continued, independent_errors
from offing.io.dates import Dates
from offing.io.quantities import ROUNDING, Values
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record
from offing.verification.plan import Plan
from offing.verification.significance import ratio
from offing.verification.targets import Targets

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

ON_ANY_DAY = " on any day"  # ends the name of an event that may happen at any lead so far
BINS = 10  # of probability, as is usual in a reliability diagram

# The reference that gives every forecast the share of the test days on which the event happened.
FREQUENCY = "frequency"

# Neighbouring days and cells share their events. Skill is judged only if the event both happened
# and did not happen in this many periods of so many test days, and in this many forecasts. These
# are judgements.
LEAST_PERIODS, PERIOD_DAYS, LEAST_OUTCOMES = 4, 30, 30

# Paths are costly, so events that need them are scored on a random sample of issue dates and cells,
# whose paths hold about so many values. The sampled forecasts share so many sets of errors, and so
# many are held at once. These are judgements.
SPELL_VALUES, ANY_DAY_VALUES = 7_000_000, 240_000_000
DISTINCT_ENSEMBLES, BATCH_FORECASTS = 32, 500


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
class Sample:
    """Some forecasts, on which an event that needs whole paths is scored."""

    issues: Days  # counted from the first issue day
    cells: Cells
    numbers: Cells  # which choose each one's paths, whatever tile it is in

    @classmethod
    def of(cls, targets: Targets[Record], ahead: int, values: int, seed: int) -> Sample:
        """Forecasts with so many days `ahead` in the record, whose paths hold so many `values`."""
        cells, issues = targets.record.grid.size, targets.issues
        usable = np.flatnonzero((issues >= LOOK_BACK) & (issues + ahead < len(targets.record)))
        count = min(values // (MEMBERS * (LOOK_BACK + ahead)), usable.size * cells)
        chosen = np.sort(np.random.default_rng(seed).choice(usable.size * cells, count, False))
        return cls(usable[chosen // cells], chosen % cells, np.arange(count))

    def of_cells(self, cells: Cells) -> Sample:
        inside = np.isin(self.cells, cells)
        own = np.searchsorted(cells, self.cells[inside])
        return Sample(self.issues[inside], own, self.numbers[inside])

    def in_block(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> Iterator[Sampled]:
        """Its forecasts from the days of a block, a batch at a time."""
        calibration, record = intervals.calibration, targets.record
        kept, days = (
            np.flatnonzero(np.isin(targets.issues[self.issues], block.days)),
            intervals.leads + DAYS_PAST,
        )
        errors = independent_errors(calibration.pattern.sizes, days, DISTINCT_ENSEMBLES)
        for batch in batches(kept.size, BATCH_FORECASTS):
            issues, cells, numbers = (each[kept[batch]] for each in astuple(self))
            issued = targets.issues[issues]
            around = np.minimum(
                issued + np.arange(1 - LOOK_BACK, days + 1)[:, None], len(record) - 1
            )
            climatology = record.climatology.at(cells, record.dates[around])
            seen, true = (
                np.where(
                    each.observed[cells, around], each.values[cells, around] + climatology, np.nan
                )
                for each in (record, targets.truth)
            )
            at = slice(None), cells, np.searchsorted(block.days, issued)
            anomaly, scale = continued(block.forecasts[at], block.scales[at], calibration.fading)
            paths = errors.take(numbers % DISTINCT_ENSEMBLES, axis=2)
            paths *= scale
            paths += anomaly
            weight = record.grid.area[cells] * np.isfinite(seen[LOOK_BACK - 1] + scale[0])
            if targets.covered is not None:
                weight *= targets.covered[cells, issues]
            dates, ahead = record.dates[around], climatology[LOOK_BACK:]
            yield Sampled(issued, cells, dates, seen[:LOOK_BACK], true, paths, ahead, weight)


class Sampled(NamedTuple):
    """Some forecasts of a `Sample`, which run along the last axis of each array."""

    days: Days  # of issue
    cells: Cells
    dates: Dates  # (day, forecast): from `LOOK_BACK` days before lead 1 to the end of the paths
    recent: Values  # what the model saw, up to the issue day
    true: Values  # on all the `dates`
    paths: Values  # (path, day ahead, forecast), as anomalies
    climatology: Values  # (day ahead, forecast)
    weight: Values


@dataclass(frozen=True, eq=False)
class SpellRule:
    """What defines a heatwave or a cold spell in each cell."""

    name: str
    threshold: Values  # (day of the year, cell)
    ice: Values  # each cell's `ice_temperature`
    sign: int

    def of_cells(self, cells: Cells) -> SpellRule:
        return replace(self, threshold=self.threshold[:, cells], ice=self.ice[cells])


@dataclass(frozen=True, eq=False)
class Events:
    """The events whose probabilities a backtest scores."""

    leads: int
    thresholds: Sequence[Threshold]
    spells: list[SpellRule]
    any_day_sample: Sample
    spell_sample: Sample

    @classmethod
    def of(cls, targets: Targets[Record], plan: Plan, kept: Mapping[str, xr.Dataset]) -> Events:
        """The plan's thresholds, and each kind of spell that the `kept` thresholds define."""
        sea, thresholds = targets.record.grid.sea, plan.products.thresholds
        spells = [
            SpellRule(
                SPELLS[kind].prefix.replace("_", " "),
                own["threshold"].to_numpy()[:, sea],
                ice_temperature(own)[sea],
                sign_of(own),
            )
            for kind, own in kept.items()
            if kind in SPELLS
        ]
        of_days = Sample.of(targets, 1, ANY_DAY_VALUES * bool(thresholds) // plan.days, plan.seed)
        of_spells = Sample.of(
            targets, plan.days + DAYS_PAST, SPELL_VALUES * bool(spells), plan.seed
        )
        return cls(
            plan.days, thresholds, spells if of_spells.cells.size else [], of_days, of_spells
        )

    @property
    def names(self) -> list[str]:
        names = list(map(str, self.thresholds))
        return [
            *names,
            *(rule.name for rule in self.spells),
            *(name + ON_ANY_DAY for name in names),
        ]

    def of_cells(self, cells: Cells) -> Events:
        parts = select_cells([self.spells, self.any_day_sample, self.spell_sample], cells)
        return Events(self.leads, self.thresholds, *parts)

    def empty_sums(self, issues: int) -> EventSums:
        shape, periods = (len(self.names), self.leads), issues // PERIOD_DAYS + 1
        return EventSums(np.zeros((5, *shape, BINS)), np.zeros((*shape, periods, 2)))

    def add(
        self, sums: EventSums, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> None:
        """Add a block of forecasts to the sums."""
        for kind in (self._of_days, self._of_spells, self._of_any_day):
            for forecasts in kind(targets, intervals, block):
                sums.add(forecasts, targets.issues[0])

    def _of_days(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> Iterator[Forecasts]:
        if not self.thresholds:
            return
        truth, floor = targets.truth, intervals.floor
        outcomes = Outcomes(truth, block.days, self.leads, targets.usable(block.days))
        for lead, climatology in enumerate(truth.climatology_ahead(block.days, self.leads)):
            weight = outcomes.known(lead + 1) * truth.grid.area[:, None]
            for event, each in enumerate(self.thresholds):
                to_pass = floor.effective_threshold(each.value)[:, None] if floor else each.value
                margin = block.forecasts[lead] + climatology - to_pass
                probability = each.from_above(probability_above(margin, block.scales[lead]))
                outcome = _happened(each, outcomes.values(lead + 1) + climatology)
                yield Forecasts(event, lead, block.days, probability, outcome, weight)

    def _of_any_day(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> Iterator[Forecasts]:
        floor, leads = intervals.floor, np.ones(self.leads, bool)
        for own in (
            self.any_day_sample.in_block(targets, intervals, block) if self.thresholds else ()
        ):
            true = own.true[LOOK_BACK:-DAYS_PAST]
            in_record = own.days + np.arange(1, self.leads + 1)[:, None] < len(targets.record)
            weight = own.weight * in_record * np.logical_and.accumulate(np.isfinite(true))
            for event, each in enumerate(self.thresholds, len(self.thresholds) + len(self.spells)):
                to_pass = floor.effective_threshold(each.value)[own.cells] if floor else each.value
                happens = each.from_above(own.paths > to_pass - own.climatology)
                probability = any_day_so_far(happens[:, : self.leads], leads)
                outcome = np.logical_or.accumulate(_happened(each, true))
                for lead in range(self.leads):
                    yield Forecasts(
                        event, lead, own.days, probability[lead], outcome[lead], weight[lead]
                    )

    def _of_spells(
        self, targets: Targets[Anomalies], intervals: IntervalPass, block: Block
    ) -> Iterator[Forecasts]:
        for own in self.spell_sample.in_block(targets, intervals, block) if self.spells else ():
            for event, rule in enumerate(self.spells, len(self.thresholds)):
                threshold, ice = (
                    rule.threshold[day_of_year(own.dates), own.cells],
                    rule.ice[own.cells],
                )
                paths = own.paths
                if rule.sign < 0 and intervals.floor:
                    paths = np.maximum(paths, intervals.floor.value[own.cells] - own.climatology)
                inside = paths_in_heatwave(
                    own.recent, paths, own.climatology, threshold, ice, rule.sign
                )
                probability = inside.mean(axis=0, dtype=np.float32)
                excess = rule.sign * (own.true - np.maximum(threshold, ice))
                (happened,) = in_heatwave(excess[:LOOK_BACK], excess[None, LOOK_BACK:])
                outcome = np.where(np.isnan(excess[LOOK_BACK:-DAYS_PAST]), np.nan, happened)
                weight = own.weight * np.isfinite(threshold[LOOK_BACK - 1])
                for lead in range(self.leads):
                    yield Forecasts(event, lead, own.days, probability[lead], outcome[lead], weight)


def _happened(threshold: Threshold, true: Values) -> np.ndarray:
    """A value that is stored as the threshold itself must not pass it by rounding."""
    if threshold.side == "above":
        return true > threshold.value + ROUNDING
    return true < threshold.value - ROUNDING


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
