"""Scores of probabilities: of passing a threshold, and of a marine heatwave."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature, path_thresholds
from offing.diagnostics.heatwaves.probability import LOOK_BACK, in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.forecasting.forecaster import LEAD_ATTRS
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.forecasting.uncertainty.logistic import probability_above
from offing.forecasting.uncertainty.paths import DAYS_PAST, MOST_PATHS, continued_paths
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.tiled import Days
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.grid import Cells
from offing.preprocessing.record import Record
from offing.verification.observations import Observations
from offing.verification.significance import ratio

# An event and a lead, with the issue days, probabilities, outcomes and weights of some forecasts.
Points = Iterator[tuple[int, int, Days, np.ndarray, np.ndarray, np.ndarray]]

HEATWAVE = "heatwave"
BINS = 10  # of probability, in a reliability diagram
TALLIES = ("weight", "chance", "outcome", "squared", "count")

# The reference that gives every forecast the share of the test days on which the event happened.
FREQUENCY = "frequency"

# Neighbouring days and cells share their events. Skill is judged only if the event both happened
# and did not happen in this many periods of so many test days, and in this many forecasts.
LEAST_PERIODS, PERIOD_DAYS, LEAST_OUTCOMES = 4, 30, 30

# Paths are costly, so heatwaves are scored on a random sample of issue dates and cells.
PATH_VALUES = 7_000_000


@dataclass(frozen=True, eq=False)
class EventProbabilities:
    """The events to score. Their sums are (tally, event, lead, bin)."""

    leads: int
    above: np.ndarray
    threshold: Values | None  # of a heatwave, as (day of the year, cell)
    ice: Values  # each cell's `ice_temperature`
    days: Days  # of the sample, counted from the first issue day
    cells: Cells

    @classmethod
    def of(
        cls,
        answers: Observations[Record],
        leads: int,
        above: np.ndarray,
        thresholds: xr.Dataset | None,
        seed: int,
    ) -> "EventProbabilities":
        record, issues = answers.record, answers.issues
        days = np.flatnonzero((issues >= LOOK_BACK) & (issues + leads + DAYS_PAST < len(record)))
        if thresholds is None or not days.size:
            return cls(leads, above, None, np.empty(0, np.float32), days[:0], days[:0])
        points, cells = days.size * record.grid.size, record.grid.size
        count = min(PATH_VALUES // (MOST_PATHS * (LOOK_BACK + leads + DAYS_PAST)), points)
        chosen = np.sort(np.random.default_rng(seed).choice(points, count, replace=False))
        threshold = thresholds["threshold"].to_numpy()[:, record.grid.sea]
        ice = ice_temperature(thresholds)[record.grid.sea]
        return cls(leads, above, threshold, ice, days[chosen // cells], chosen % cells)

    @property
    def events(self) -> list[str]:
        return [f"above {limit:g}" for limit in self.above] + [HEATWAVE] * (
            self.threshold is not None
        )

    def of_cells(self, cells: Cells) -> "EventProbabilities":
        if self.threshold is None:
            return self
        inside = np.isin(self.cells, cells)
        sample = self.days[inside], np.searchsorted(cells, self.cells[inside])
        return EventProbabilities(
            self.leads, self.above, self.threshold[:, cells], self.ice[cells], *sample
        )

    def blank(self, issues: int) -> tuple[np.ndarray, np.ndarray]:
        """Empty sums, and empty counts of outcomes as (event, lead, period, no or yes)."""
        shape = len(self.events), self.leads
        periods = issues // PERIOD_DAYS + 1
        return np.zeros((len(TALLIES), *shape, BINS)), np.zeros((*shape, periods, 2))

    def add(
        self,
        sums: np.ndarray,
        outcomes: np.ndarray,
        answers: Observations[Anomalies],
        spread: IntervalPass,
        block: Block,
    ) -> None:
        found = chain(
            self._heatwaves(answers, spread, block), self._thresholds(answers, spread, block)
        )
        for event, lead, days, *points in found:
            periods = (days - answers.issues[0]) // PERIOD_DAYS
            _tally(sums[:, event, lead], outcomes[event, lead], periods, *points)

    def _thresholds(
        self, answers: Observations[Anomalies], spread: IntervalPass, block: Block
    ) -> Points:
        truth = answers.truth
        for lead in range(self.leads if self.above.size else 0):
            valid, known = answers.at(block.days, lead + 1)
            normal, days = truth.climatology.on(truth.dates[valid]), slice(known.shape[1])
            for event, limit in enumerate(self.above):
                floor = spread.predictor.floor
                passed = limit if floor is None else floor.to_pass(limit)[:, None]
                margin = block.forecasts[lead, :, days] + normal - passed
                chance = probability_above(margin, block.scales[lead, :, days])
                # A value stored as the threshold itself must not pass it by rounding.
                outcome = truth.values[:, valid] + normal > limit + 1e-4
                weight = known * truth.grid.area[:, None]
                yield event, lead, block.days[days], chance, outcome, weight

    def _heatwaves(
        self, answers: Observations[Anomalies], spread: IntervalPass, block: Block
    ) -> Points:
        record, truth, days = answers.record, answers.truth, answers.issues[self.days]
        if self.threshold is None or not (inside := np.isin(days, block.days)).any():
            return
        days, cells = days[inside], self.cells[inside]
        around = days + np.arange(1 - LOOK_BACK, self.leads + DAYS_PAST + 1)[:, None]
        dates = record.dates[0] + around * DAY
        threshold, ice = self.threshold[day_of_year(dates), cells], self.ice[cells]
        normal = record.climatology.at(cells, dates)
        seen, real = (
            np.where(
                days_of.observed[cells, around], days_of.values[cells, around] + normal, np.nan
            )
            for days_of in (record, truth)
        )
        limit = (
            path_thresholds(threshold[LOOK_BACK:], ice, seen[LOOK_BACK - 1]) - normal[LOOK_BACK:]
        )
        seen, real = (values - np.maximum(threshold, ice) for values in (seen, real))
        at = slice(None), cells, np.searchsorted(block.days, days)
        sequences = spread.calibration.sequences[..., cells]
        paths = continued_paths(
            block.forecasts[at], block.scales[at], sequences, spread.calibration.fading
        )
        chance = np.where(
            np.isnan(block.scales[at]), np.nan, in_heatwave(seen[:LOOK_BACK], paths - limit).mean(0)
        )
        outcome = np.where(
            np.isnan(real[LOOK_BACK:-DAYS_PAST]),
            np.nan,
            in_heatwave(real[:LOOK_BACK], real[None, LOOK_BACK:])[0],
        )
        weight = record.grid.area[cells] * np.isfinite(seen[LOOK_BACK - 1])
        weight *= True if answers.counted is None else answers.counted[cells, self.days[inside]]
        for lead in range(self.leads):
            yield len(self.events) - 1, lead, days, chance[lead], outcome[lead], weight

    def scores(
        self, sums: Mapping[str, np.ndarray], outcomes: np.ndarray, checked: np.ndarray
    ) -> xr.Dataset | None:
        """Brier scores as (model, event, lead), and reliability over all leads by bin."""
        if not self.events:
            return None
        labels = list(sums)
        weight, chance, outcome, squared, count = (
            np.stack(list(sums.values()), 1) * checked[:, None]
        )
        brier = ratio(squared.sum(axis=-1), weight.sum(axis=-1))
        frequency = ratio(outcome.sum(axis=-1), weight.sum(axis=-1))
        baselines = [labels.index(name) for name in BASELINES]
        constant = frequency * (1 - frequency)  # the Brier score of the test days' own frequency
        references = np.nan_to_num([*brier[baselines], constant[baselines[0]]], nan=np.inf)
        enough = (np.count_nonzero(outcomes, axis=2) >= LEAST_PERIODS).all(axis=-1)
        enough &= (outcomes.sum(axis=2) >= LEAST_OUTCOMES).all(axis=-1) & checked
        by_lead = {
            "brier": brier,
            "brier_skill": 1 - ratio(brier, references.min(axis=0)),
            "frequency": frequency,
            "n": count.sum(axis=-1).astype(int),
            "mean_probability": ratio(chance.sum(axis=-1), weight.sum(axis=-1)),
        }
        by_event = {
            "reference": np.array([*BASELINES, FREQUENCY])[references.argmin(axis=0)],
            "enough_events": enough,
        }
        by_bin = {
            "stated": ratio(chance.sum(axis=2), weight.sum(axis=2)),
            "happened": ratio(outcome.sum(axis=2), weight.sum(axis=2)),
            "forecasts": count.sum(axis=2).astype(int),
        }
        leads = ("lead", np.arange(1, self.leads + 1, dtype=np.int32), LEAD_ATTRS)
        return xr.Dataset(
            {name: (("model", "event", "lead"), own) for name, own in by_lead.items()}
            | {name: (("event", "lead"), own) for name, own in by_event.items()}
            | {name: (("model", "event", "bin"), own) for name, own in by_bin.items()},
            {"model": list(labels), "event": self.events, "lead": leads},
        )


def _tally(
    sums: np.ndarray,
    outcomes: np.ndarray,
    periods: Days,
    chance: np.ndarray,
    outcome: np.ndarray,
    weight: np.ndarray,
) -> None:
    counted = (weight > 0) & np.isfinite(chance + outcome)
    chance, outcome, weight = chance[counted], outcome[counted], weight[counted]
    slots = 2 * np.broadcast_to(periods, counted.shape)[counted] + (outcome > 0)
    outcomes += np.bincount(slots, minlength=outcomes.size).reshape(outcomes.shape)
    bins = np.minimum((chance * BINS).astype(np.intp), BINS - 1)
    tallies = weight, weight * chance, weight * outcome, weight * (chance - outcome) ** 2, None
    sums += [np.bincount(bins, own, BINS) for own in tallies]
