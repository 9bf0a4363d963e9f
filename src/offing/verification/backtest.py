"""Fit on the early days, forecast the late ones, and score beside the free baselines."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.errors import InputError
from offing.executor.parallel import cluster_threads, in_background, run_jobs, workers
from offing.executor.tiles import TILE_CELLS, map_tiles, split_region
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.guidance.fitting import LEAST_RUNS
from offing.forecasting.training import train
from offing.io.dates import Dates
from offing.io.field import sea_cells
from offing.io.grids.file_slice import joined_credit, provenance
from offing.io.runs import Runs
from offing.io.weather.weather import Weather
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import MIN_ISSUES
from offing.models.external import ExternalModel
from offing.models.registry import BASELINES, create_models
from offing.preprocessing.anomalies import Mask
from offing.preprocessing.data import Data
from offing.preprocessing.record import Record
from offing.progress import step
from offing.verification.examples import best_and_worst
from offing.verification.kept_forecasts import all_forecasts, check_room
from offing.verification.plan import Plan
from offing.verification.probabilities import Events
from offing.verification.scorecard import Scorecard
from offing.verification.scoring import score_sums
from offing.verification.significance import gain_interval, ratio
from offing.verification.splits import split_days
from offing.verification.storms import passages
from offing.verification.sums import Sums, sum_errors
from offing.verification.tables import compute_tables
from offing.verification.targets import Targets, aligned_truth

HINDSIGHT = (
    "These scores are an UPPER BOUND. With hindsight, each forecast knew the weather that "
    "followed, as no live one can."
)


@dataclass(eq=False)
class Backtest:
    """One split of the data into training and test days, and the models tested on it so far."""

    data: Data  # with any truth on the field's days
    plan: Plan
    training: TrainingSet
    targets: Targets[Record]
    events: Events  # whose probabilities are scored
    thresholds: Mapping[str, xr.Dataset]  # those that a model keeps, such as of "heatwaves"
    storm_tracks: pd.DataFrame | None  # of the storms that came near
    external: Sequence[ExternalModel]
    attrs: dict[str, Any]  # of the data and the split
    tested: dict[str, Forecaster] = dataclasses.field(default_factory=dict)
    sums: dict[str, Sums] = dataclasses.field(default_factory=dict)
    repeats: dict[str, list[Sums]] = dataclasses.field(default_factory=dict)  # with further seeds

    @classmethod
    def of(cls, data: Data, plan: Plan, kept: Mapping[str, xr.Dataset] | None = None) -> Backtest:
        """Split the data. No model is fitted yet. The `kept` thresholds say what to score."""
        thresholds = kept or {}
        first, issues = split_days(data.record, plan.days, plan.test_from)
        record = data.record.within(sea_cells(data.field[:first]))
        training = TrainingSet.of(record[:first], plan.days, plan.seed)
        record = truth = record.with_climatology(training.record.climatology)
        if data.truth is not None:
            aligned = aligned_truth(data.truth, data.field, first)
            truth = Record.of(aligned, record.grid).with_climatology(record.climatology)
            data = replace(data, truth=aligned)
        near_storm, tracks = None, None
        if data.storms is not None:
            near_storm, tracks = passages(data.storms, record.grid, record.dates[first:])
        external = [
            ExternalModel.of(name, forecasts, record.grid, record.dates[issues])
            for name, forecasts in data.external_forecasts.items()
        ]
        covered = _covered_by(external, record.dates[first:])
        targets = Targets(record, truth, issues, near_storm, covered)
        events = Events.of(targets, plan, thresholds)
        attrs = _describe_data(data, record) | _describe_weather(data.weather, record.dates[issues])
        attrs |= _describe_guidance(data.guidance, training.record.dates, record.dates[issues])
        attrs |= {"test_start": str(record.dates[first]), "test_end": str(record.dates[-1])}
        return cls(data, plan, training, targets, events, thresholds, tracks, external, attrs)

    def run(self) -> Scorecard:
        """Test the plan's models and the external forecasts, and give their `full_scorecard`."""
        if self.plan.keep_forecasts:
            check_room(self.targets, self.plan.days, len(self.plan.models))
        models = [model for model in self.plan.models if model.name not in BASELINES]
        with self._baselines_alongside():
            # On a cluster each model goes to a worker, unless the region is large enough for tiles.
            if cluster_threads() and self.training.record.grid.size <= TILE_CELLS:
                results = run_jobs(lambda model: partial(self.train_and_test, model), models)
            else:
                results = map(self.train_and_test, models)
            for model, result in zip(models, results, strict=True):
                self.tested[model.name], self.sums[model.name] = result
        for given in self.external:
            forecaster = self.tested["persistence"].with_model(given)
            self.test(given.name, replace(forecaster, floor=None))
        for offset, model in product(range(1, self.plan.seeds), models):
            self.repeats.setdefault(model.name, []).append(self._repeat(model, offset))
        scorecard = self.full_scorecard([*self.plan.names, *self.data.external_forecasts])
        if not self.plan.keep_forecasts:
            return scorecard
        step("Gathering the forecasts")
        kept = {
            name: all_forecasts(self.tested[name], self.targets, self._labels)
            for name in self.plan.names
        }
        return replace(scorecard, forecasts=kept)

    def test_baselines(self) -> None:
        """Train and test the baselines, unless that is done. Every scorecard holds them."""
        for number, baseline in enumerate(create_models(BASELINES, {})):
            if baseline.name not in self.tested:
                step("Testing the free baselines", number / len(BASELINES))
                self.train_and_test(baseline)

    def _baselines_alongside(self) -> AbstractContextManager[object]:
        """Test the baselines during a block or, if that needs every core, before it."""
        is_one_tile = not cluster_threads() and len(split_region(self.targets.record)) == 1
        if not (is_one_tile and self.plan.is_quick and workers() > 1):
            self.test_baselines()
            return nullcontext()
        step("Testing the free baselines")
        return in_background(self.test_baselines)

    def train_and_test(self, model: TiledModel, label: str = "") -> tuple[Forecaster, Sums]:
        """Fit a model on the training days, and `test` it under a label, by default its name."""
        label = label or model.name
        self.test(label, train(model, self.training))
        return self.tested[label], self.sums[label]

    def test(self, label: str, forecaster: Forecaster) -> None:
        """Forecast from every test day, and keep the sums of the errors under a label."""
        if label not in BASELINES:
            step(f"Testing {label} on {self.attrs['test_start']} to {self.attrs['test_end']}")
        self.sums[label] = sum_errors(forecaster, self.targets, self.events)
        self.tested[label] = forecaster

    def scorecard(self, labels: Sequence[str]) -> Scorecard:
        """The scores by lead, cell and date of some tested models, and then of the baselines."""
        self.test_baselines()
        settings = {label: self.tested[label].model.settings for label in labels}
        attrs = self.attrs | self.tested["persistence"].description()
        attrs |= {"model": ",".join(labels), "settings": json.dumps(settings)}
        record = self.targets.record
        issued = record.dates[self.targets.issues]
        return score_sums(self.sums_with_baselines(labels), record.grid, issued, attrs)

    def full_scorecard(self, labels: Sequence[str]) -> Scorecard:
        """The `scorecard`, with the further tables, example maps and what the models learned."""
        scorecard, examples = self.scorecard(labels), None
        checked = scorecard.by_lead["checked"].to_numpy()[0]
        if checked.any():
            best, record = scorecard.best_model, self.targets.record
            climatology = FixedClimatology(
                record.climatology, record.grid, self.thresholds.get("heatwaves")
            )
            errors = scorecard.by_date.sel(model=best, lead=checked)
            examples = best_and_worst(self.tested[best], self.targets, errors, climatology)
        further = compute_tables(self, labels, checked)
        scorecard = replace(scorecard, further=further, examples=examples)
        return replace(scorecard, learned=self.learned(labels)).with_depth(self.data.depth)

    def sums_with_baselines(self, labels: Sequence[str]) -> dict[str, Sums]:
        return {label: self.sums[label] for label in (*labels, *BASELINES)}

    def gain(self, label: str, other: str, lead: int) -> tuple[float, float, float]:
        """The gain in RMSE of one tested model over another at a lead, and its bounds."""
        ours, theirs = (self.sums[name].squared_errors(lead) for name in (label, other))
        gain = 1 - np.sqrt(ratio(ours.sum(), theirs.sum()))
        return float(gain), *gain_interval(ours, theirs, lead, self.plan.seed)

    def learned(self, labels: Sequence[str]) -> dict[str, xr.Dataset]:
        """What each of those models learned, as seen on the test days, if it can say."""
        learned = {}
        for label in labels:
            forecaster = self.tested[label]
            recent = self.targets.with_lookback(forecaster.lookback)
            explained = forecaster.model.explain(recent.record, recent.issues, self.plan.days)
            if explained is not None:
                learned[label] = explained.assign_attrs(self._labels)
        return learned

    @property
    def _labels(self) -> dict[str, Any]:
        """The attributes that every result must carry."""
        hindsight = {"hindsight": HINDSIGHT} if "hindsight" in self.attrs else {}
        return provenance(self.data.field) | hindsight

    def _repeat(self, model: TiledModel, offset: int) -> Sums:
        """Fit and test a model again, with its seed raised by `offset`."""
        step(f"Repeating {model.name} with seed {self.plan.seed + offset}")
        training = replace(self.training, seed=self.plan.seed + offset)
        return sum_errors(train(model, training), self.targets, self.events)


def _covered_by(external: Sequence[ExternalModel], test_dates: Dates) -> Mask | None:
    """The (cell, issue) at which all the external forecasts have every lead."""
    if not external:
        return None
    covered: Mask = np.logical_and.reduce([model.is_complete for model in external])
    if covered.any(axis=0).sum() < MIN_ISSUES:
        raise InputError(
            f"The forecasts must share {MIN_ISSUES} issue dates or more among the test days, "
            f"{test_dates[0]} to {test_dates[-1]}."
        )
    return covered


def _describe_data(data: Data, record: Record) -> dict[str, Any]:
    (observed,) = map_tiles(_count_observed, record, axes=[None])
    attrs = dict(data.field.attrs)
    attrs["missing_days"] = int((~record.has_map).sum())
    attrs["missing_share"] = round(1 - int(observed) / (len(record) * record.grid.size), 4)
    if data.truth is not None:
        attrs["truth"] = data.truth.attrs.get("inputs", "a second field")
    if data.storms is not None:
        attrs |= joined_credit(attrs, data.storms.attrs)
    for source in (data.weather, data.guidance):
        if source is not None:
            attrs |= source.attrs | joined_credit(attrs, source.attrs)
    return attrs


def _describe_weather(weather: Weather | None, issued: Dates) -> dict[str, str]:
    """How much of the weather the test forecasts had."""
    if weather is None:
        return {}
    if weather.hindsight:
        return {"hindsight": HINDSIGHT}
    with_forecast = np.count_nonzero(weather.horizons(issued, 1))
    with_past = np.isfinite(weather.observed_on(issued)).any(axis=(0, 1)).sum()
    use = (
        f"Of {issued.size:,} test forecasts, {with_past:,} had that day's weather and "
        f"{with_forecast:,} an archived weather forecast."
    )
    return {"weather_use": use if with_forecast else f"{use} These scores use past weather alone."}


def _describe_guidance(guidance: Runs | None, training: Dates, issued: Dates) -> dict[str, str]:
    """How many of its runs the training days and the test forecasts had."""
    if guidance is None:
        return {}
    learned, tested = (int(np.isin(dates, guidance.issued).sum()) for dates in (training, issued))
    use = (
        f"The guidance had {learned:,} runs on the training days, and {tested:,} on the test days."
    )
    if min(learned, tested) >= LEAST_RUNS:
        return {"guidance_use": use}
    return {"guidance_untested": f"The backtest could not test the guidance. {use}"}


def _count_observed(tile: Record) -> list[np.ndarray]:
    return [np.array(np.count_nonzero(np.isfinite(tile.values())))]
