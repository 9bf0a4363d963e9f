"""Fit on the early days, forecast the late ones, and score beside the free baselines."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.heatwaves.thresholds import Baseline, ShortRecord, heatwave_thresholds
from offing.errors import InputError
from offing.executor.parallel import cluster_threads, run_jobs
from offing.forecasting.distribution import Numbers, as_numbers
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.predictor import Predictor
from offing.forecasting.training import check_request, make_training_set, train
from offing.io.ancillary.external_forecasts import ExternalForecasts, read_external_forecasts
from offing.io.ancillary.weather import Weather
from offing.io.ancillary.weather_files import WeatherLike, open_weather
from offing.io.dates import DateLike, dates_of
from offing.io.field import as_field
from offing.io.grids.file_slice import credited, provenance
from offing.io.quantities import SEA_LEVELS
from offing.models.base.tiled import Explaining, Model
from offing.models.base.validation import MIN_ISSUES
from offing.models.base.whole_maps import Given, OwnModel, Wrapped
from offing.models.registry import BASELINES, MODELS, create_models, settings_of
from offing.preprocessing.record import TILE_CELLS, Record
from offing.progress import step
from offing.verification.examples import best_and_worst
from offing.verification.observations import Observations, aligned_truth
from offing.verification.probabilities import EventProbabilities
from offing.verification.scorecard import Scorecard, make_scorecard
from offing.verification.significance import gain_interval, ratio
from offing.verification.splits import split_days
from offing.verification.statistics import Sums, sum_errors
from offing.verification.storms import passages, storm_scores

HINDSIGHT = (
    "These scores are an UPPER BOUND. With hindsight, each forecast knew the weather that "
    "followed, "
    "as no live one can."
)


def backtest(
    field: xr.DataArray,
    models: str | OwnModel | Sequence[str | OwnModel] = "auto",
    days: int = 7,
    test_from: DateLike | None = None,
    seed: int = 0,
    *,
    truth: xr.DataArray | None = None,
    storms: pd.DataFrame | None = None,
    weather: WeatherLike | None = None,
    hindsight: bool = False,
    above: Numbers = None,
    against: ExternalForecasts = (),
    baseline: Baseline | xr.Dataset | None = None,
    **settings: Any,
) -> Scorecard:
    """Score models on the days from `test_from` on (by default the last 15%), which they never saw.

    The baselines are always included. `truth` is a second field to score against, and `storms`
    comes from `read_storms`. `weather` is paths or a Dataset; with `hindsight`, what it really did
    stands for a perfect forecast. The probability of passing each value `above` is scored too.
    A model may be an object of your own, and `against` gives forecasts that were made elsewhere.
    Heatwaves are scored by the `baseline` years, or by thresholds from `heatwave_thresholds`.
    Each further keyword is a setting of the models that have it.
    """
    if isinstance(models, str):
        models = [name.strip() for name in models.split(",")]
    asked = list(models) if isinstance(models, Iterable) else [models]
    candidates = create_models([own for own in asked if isinstance(own, str)], settings)
    candidates += [Wrapped.of(own) for own in asked if not isinstance(own, str)]
    check_request(days, seed)
    field, limits = as_field(field), as_numbers(above, "thresholds")
    if hindsight and weather is None:
        raise InputError("Hindsight is of the weather. Give --weather too.")
    known = None if weather is None else replace(open_weather(weather, field), hindsight=hindsight)
    rivals = read_external_forecasts(against, field, days)
    labels = [*(model.name for model in candidates), *rivals]
    own = [*(model.name for model in candidates if isinstance(model, Wrapped)), *rivals]
    if taken := [name for name in own if name in MODELS or labels.count(name) > 1 or "," in name]:
        raise InputError(f"The name {taken[0]!r} is taken, or has a comma. Give it another.")
    if not labels:
        raise InputError("No model was given.")
    if rivals and test_from is None:
        test_from = max(maps["issued"].to_numpy()[0] for maps in rivals.values())
    thresholds = baseline if isinstance(baseline, xr.Dataset) else _thresholds(field, baseline)
    trial = Backtest(field, days, test_from, seed, truth, storms, known, limits, rivals, thresholds)
    trial.test_all([model for model in candidates if model.name not in BASELINES])
    return trial.findings(labels)


class Backtest:
    """One split of a field, and the models tested on it so far, the baselines first."""

    def __init__(
        self,
        field: xr.DataArray,
        days: int,
        test_from: DateLike | None,
        seed: int,
        truth: xr.DataArray | None = None,
        storms: pd.DataFrame | None = None,
        weather: Weather | None = None,
        above: np.ndarray | None = None,
        rivals: Mapping[str, xr.DataArray] = {},
        thresholds: xr.Dataset | None = None,
    ) -> None:
        """The probabilities of passing `above`, and of a heatwave by `thresholds`, are scored."""
        check_request(days, seed)
        self.field, self.dates, self.days, self.seed = field, dates_of(field), days, seed
        self.first, self.issues = split_days(field, days, test_from)
        self.training = make_training_set(field[: self.first], days, seed, weather)
        grid, normal = self.training.record.grid, self.training.record.climatology
        self.record = later = Record.of(field, grid, normal, weather)
        self.attrs, self.truth = dict(field.attrs), field
        self.attrs |= _gaps(self.record)
        if truth is not None:
            self.truth = aligned_truth(truth, field, self.first)
            later = Record.of(self.truth, grid, normal)
            self.attrs["truth"] = truth.attrs.get("inputs", "a second field")
        stormy, self.tracks = None, None
        if storms is not None:
            if not isinstance(storms, pd.DataFrame):
                raise InputError("Give storms as the table that offing.read_storms(files) returns.")
            self.attrs |= credited(self.attrs, storms.attrs)
            stormy, self.tracks = passages(storms, grid, self.dates[self.first :])
        given = {name: self._on_test_days(maps) for name, maps in rivals.items()}
        complete = [np.isfinite(own["values"].to_numpy()).all(axis=0) for own in given.values()]
        counted = np.all(complete, axis=0) if given else None
        if counted is not None and counted.any(axis=0).sum() < MIN_ISSUES:
            raise InputError(
                f"The forecasts must share {MIN_ISSUES} issue dates or more among the test days, "
                f"{self.dates[self.first]} to {self.dates[-1]}."
            )
        self.answers = Observations(self.record, later, self.issues, stormy, counted)
        self.climatology = FixedClimatology(normal, grid, thresholds)
        self.chances = EventProbabilities.of(
            self.answers, days, np.empty(0) if above is None else above, thresholds, seed
        )
        if weather is not None:
            self.attrs |= (
                weather.attrs | credited(self.attrs, weather.attrs) | self._use_of(weather)
            )
        self.tested: dict[str, Forecaster] = {}
        self.sums: dict[str, Sums] = {}
        for number, baseline in enumerate(create_models(BASELINES, {})):
            step("Testing the free baselines", number / len(BASELINES))
            self.test(baseline.name, self.train(baseline))
        for name, weights in given.items():
            own = replace(self.tested["persistence"], predictor=Predictor(Given(name), weights))
            self.test(name, own.without_intervals())

    def _on_test_days(self, forecasts: xr.DataArray) -> xr.Dataset:
        issued = self.dates[self.issues].astype("M8[ns]")
        values = forecasts.reindex(issued=issued).to_numpy()[..., self.record.grid.sea]
        return xr.Dataset(
            {"values": (("issued", "lead", "cell"), values)}, {"issued": issued}
        ).transpose("lead", "cell", "issued")

    def _use_of(self, weather: Weather) -> dict[str, str]:
        if weather.hindsight:
            return {"hindsight": HINDSIGHT}
        issued = self.dates[self.issues]
        informed = np.count_nonzero(weather.horizons(issued, 1))
        past = int(np.isfinite(weather.observed_on(issued)).any(axis=(0, 1)).sum())
        use = f"Of {issued.size:,} test forecasts, {past:,} had that day's weather"
        use += f" and {informed:,} an archived weather forecast."
        return {
            "weather_use": use + " This is the record with past weather alone." * (not informed)
        }

    def train(self, model: Model) -> Forecaster:
        return train(model, self.training, str(self.field.name), self.field.attrs)

    def test(self, label: str, forecaster: Forecaster) -> None:
        if label not in BASELINES:
            step(f"Testing {label} on {self.dates[self.first]} to {self.dates[-1]}")
        self.sums[label] = sum_errors(forecaster, self.answers, self.chances)
        self.tested[label] = forecaster

    def test_all(self, models: Sequence[Model]) -> None:
        """On a cluster each model goes to a worker, unless the region is large enough for tiles."""
        apart = cluster_threads() and self.record.grid.size <= TILE_CELLS
        results = (
            run_jobs(lambda model: partial(self._alone, model), models)
            if apart
            else map(self._alone, models)
        )
        for model, result in zip(models, results, strict=True):
            self.tested[model.name], self.sums[model.name] = result

    def _alone(self, model: Model) -> tuple[Forecaster, Sums]:
        self.test(model.name, forecaster := self.train(model))
        return forecaster, self.sums[model.name]

    def gain(self, label: str, rival: str, lead: int) -> tuple[float, float, float]:
        """1 - one tested model's RMSE / another's at a lead, and the bounds on that."""
        ours, theirs = (self.sums[name].squared_by_date(lead) for name in (label, rival))
        gain = 1 - np.sqrt(ratio(ours.sum(), theirs.sum()))
        return float(gain), *gain_interval(ours, theirs, lead, self.seed)

    def scorecard(self, labels: Sequence[str]) -> Scorecard:
        """The scores of those models, and then of the baselines."""
        shown = {label: self.tested[label] for label in (*labels, *BASELINES)}
        attrs = self.attrs | self.tested["persistence"].description()
        attrs |= {
            "model": ",".join(labels),
            "settings": json.dumps({k: settings_of(shown[k].model) for k in labels}),
            "test_start": str(self.dates[self.first]),
            "test_end": str(self.dates[-1]),
        }
        sums = {label: self.sums[label] for label in shown}
        return make_scorecard(sums, self.record.grid, self.dates[self.issues], attrs)

    def findings(self, labels: Sequence[str]) -> Scorecard:
        """Their scorecard, with what they learned and how they did on eddies and near storms."""
        scorecard = replace(self.scorecard(labels), learned=self.learned(labels))
        checked = scorecard.by_lead["checked"].to_numpy()[0]
        compared = list(dict.fromkeys([*labels, *BASELINES]))
        tallies = {label: self.sums[label].chances for label in compared}
        outcomes = self.sums["persistence"].outcomes
        scorecard = replace(
            scorecard, probabilities=self.chances.scores(tallies, outcomes, checked)
        )
        if checked.any():
            best = scorecard.best_model
            errors = scorecard.by_date.sel(model=best, lead=checked)
            shown = best_and_worst(self.tested[best], self.answers, errors, self.climatology)
            scorecard = replace(scorecard, examples=shown)
        if self.field.name in SEA_LEVELS:
            from offing.verification.eddies import eddy_scores  # numba is slow to import

            step("Scoring the eddies")
            mapped = {label: self.tested[label] for label in (*labels, "persistence")}
            scorecard = replace(scorecard, eddies=eddy_scores(mapped, self.answers, checked))
        if self.tracks is None:
            return scorecard
        sums = {label: self.sums[label] for label in compared}
        return replace(scorecard, storms=storm_scores(sums, self.answers, self.tracks, checked))

    def learned(self, labels: Sequence[str]) -> dict[str, xr.Dataset]:
        """What each of those models that can say so has learned, as seen on the test days."""
        labelled = provenance(self.field) | {
            k: v for k, v in self.attrs.items() if k == "hindsight"
        }
        learned = {}
        for label in labels:
            if isinstance((own := self.tested[label]).model, Explaining):
                recent = self.answers.after(own.memory)
                found = own.model.explain(own.weights, recent.record, recent.issues, self.days)
                learned[label] = found.assign_attrs(labelled)
        return learned


def _thresholds(field: xr.DataArray, baseline: Baseline | None) -> xr.Dataset | None:
    """Those of a forecast from the whole field, so that the same event is verified."""
    if baseline is not None:
        return heatwave_thresholds(field, baseline)
    with suppress(ShortRecord):
        return heatwave_thresholds(field) if field.name == "sst" else None
    return None


def _gaps(record: Record) -> dict[str, Any]:
    (seen,) = replace(record, weather=None).gather(_count_seen, axes=[None])
    share = round(1 - int(seen) / (len(record) * record.grid.size), 4)
    return {"missing_days": int((~record.mapped).sum()), "missing_share": share}


def _count_seen(tile: Record) -> list[np.ndarray]:
    return [np.array(np.count_nonzero(np.isfinite(tile.values())))]
