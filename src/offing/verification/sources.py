"""What each source outside the maps added: the same fitted model, tested with and without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.forecasting.forecaster import Forecaster, lead_axis
from offing.preprocessing.anomalies import Mask
from offing.preprocessing.record import Record
from offing.progress import step
from offing.verification.significance import gain_interval, ratio
from offing.verification.sums import Sums, sum_errors
from offing.verification.targets import Targets

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

SCORES = ("rmse_without", "rmse", "reduction", "gain", "gain_low", "gain_high")


def source_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset | None:
    """As (model, source, lead). Each source is added to those before it."""
    models, no_events = {}, replace(backtest.events, thresholds=(), spells=[])
    for label in labels:
        if not (steps := list(_steps(backtest.tested[label], backtest.targets))):
            continue
        step(f"Measuring what each source adds to {label}")
        sums = [sum_errors(*without, no_events) for _, without in steps]
        pairs = pairwise([*sums, backtest.sums[label]])
        scores = np.array([_compare(*pair, checked, backtest.plan.seed) for pair in pairs])
        variables = {name: (("source", "lead"), scores[:, k]) for k, name in enumerate(SCORES)}
        coords = {"source": [name for name, _ in steps], "lead": lead_axis(checked.size)}
        models[label] = xr.Dataset(variables, coords).expand_dims(model=[label])
    if not (models and checked.any()):
        return None
    order = max((each["source"].values for each in models.values()), key=len)
    return xr.concat([each.reindex(source=order) for each in models.values()], "model")


def _steps(
    forecaster: Forecaster, targets: Targets[Record]
) -> Iterator[tuple[str, tuple[Forecaster, Targets[Record]]]]:
    """Each source that the model was given, with what to test to go without it and the rest."""
    record, correction = targets.record, forecaster.correction
    if correction and (weather := record.weather):
        past = replace(record, weather=weather.without_forecasts())
        truth = past if targets.truth is record else targets.truth
        yield "past weather", (replace(forecaster, model=correction.model), targets)
        if weather.horizons(record.dates[targets.issues], 1).any():
            without = (
                replace(forecaster, model=correction),
                replace(targets, record=past, truth=truth),
            )
            yield "hindsight" if weather.hindsight else "weather forecasts", without
    if forecaster.guided:
        yield "guidance", (replace(forecaster, model=forecaster.guided.model), targets)


def _compare(without: Sums, ours: Sums, checked: Mask, seed: int) -> np.ndarray:
    """The `SCORES` by lead."""
    before, after = (
        np.sqrt(ratio(each.by_date.squared_error.sum(1), each.by_date.weight.sum(1) * checked))
        for each in (without, ours)
    )
    bounds = np.full((2, checked.size), np.nan)
    for lead in map(int, np.flatnonzero(checked) + 1):
        errors = ours.squared_errors(lead), without.squared_errors(lead)
        bounds[:, lead - 1] = gain_interval(*errors, lead, seed)
    return np.array([before, after, before - after, 1 - ratio(after, before), *bounds])
