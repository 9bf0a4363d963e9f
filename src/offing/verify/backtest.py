"""Fit on the early days, forecast the late ones, and score beside the free baselines."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from offing.fields.assemble import as_field
from offing.fields.dates import DateLike, dates_of
from offing.fields.piece import PROVENANCE
from offing.models.anomalies import Anomalies
from offing.models.contract import Explaining, Model
from offing.models.forecaster import Forecaster
from offing.models.registry import BASELINES, create_models, settings_of
from offing.models.training import check_request, make_task, train
from offing.progress import step
from offing.verify.scorecard import Scorecard, make_scorecard
from offing.verify.significance import gain_interval
from offing.verify.splits import split_days
from offing.verify.statistics import Sums, ratio, sum_errors


def backtest(
    field: xr.DataArray,
    models: str | Sequence[str] = "auto",
    days: int = 7,
    test_from: DateLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> Scorecard:
    """Score models on the days from `test_from` on (by default the last 15%), which they never saw.

    The baselines are always included. Each further keyword is a setting of the models that have it.
    """
    names = [name.strip() for name in models.split(",")] if isinstance(models, str) else models
    candidates = create_models(names, settings)
    trial = Backtest(as_field(field), days, test_from, seed)
    for model in candidates:
        if model.name not in BASELINES:
            trial.test(model.name, trial.train(model))
    labels = [model.name for model in candidates]
    return replace(trial.scorecard(labels), learned=trial.learned(labels))


class Backtest:
    """One split of a field, and the models tested on it so far, the baselines first."""

    def __init__(
        self, field: xr.DataArray, days: int, test_from: DateLike | None, seed: int
    ) -> None:
        check_request(days, seed)
        self.field, self.dates, self.days, self.seed = field, dates_of(field), days, seed
        self.first, self.issues = split_days(field, days, test_from)
        self.task = make_task(field[: self.first], days, seed)
        self.record = Anomalies.of(field, self.task.training.grid, self.task.training.normal)
        self.tested: dict[str, Forecaster] = {}
        self.sums: dict[str, Sums] = {}
        for baseline in create_models(BASELINES, {}):
            self.test(baseline.name, self.train(baseline))

    def train(self, model: Model) -> Forecaster:
        return train(model, self.task, str(self.field.name), self.field.attrs)

    def test(self, label: str, forecaster: Forecaster) -> None:
        if label not in BASELINES:
            step(f"Testing {label} on {self.dates[self.first]} to {self.dates[-1]}")
        self.sums[label] = sum_errors(forecaster, self.record, self.issues)
        self.tested[label] = forecaster

    def gain(self, label: str, rival: str, lead: int) -> tuple[float, float, float]:
        """1 - one tested model's RMSE / another's at a lead, and the bounds on that."""
        ours, theirs = (self.sums[name].squared_by_date(lead) for name in (label, rival))
        gain = 1 - np.sqrt(ratio(ours.sum(), theirs.sum()))
        return float(gain), *gain_interval(ours, theirs, lead, self.seed)

    def scorecard(self, labels: Sequence[str]) -> Scorecard:
        """The scores of those models, and then of the baselines."""
        shown = {label: self.tested[label] for label in (*labels, *BASELINES)}
        attrs = self.field.attrs | self.tested["persistence"].description()
        attrs |= {
            "model": ",".join(labels),
            "settings": json.dumps({k: settings_of(shown[k].model) for k in labels}),
            "test_start": str(self.dates[self.first]),
            "test_end": str(self.dates[-1]),
        }
        sums = {label: self.sums[label] for label in shown}
        return make_scorecard(sums, self.record.grid, self.dates[self.issues], attrs)

    def learned(self, labels: Sequence[str]) -> dict[str, xr.Dataset]:
        """What each of those models that can say so has learned, as seen on the test days."""
        labelled = {key: self.field.attrs[key] for key in PROVENANCE if key in self.field.attrs}
        return {
            label: own.model.explain(own.weights, self.record, self.issues, self.days).assign_attrs(
                labelled
            )
            for label in labels
            if isinstance((own := self.tested[label]).model, Explaining)
        }
