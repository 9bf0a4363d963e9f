"""Fit models to a field's days: the one place that cuts a `TrainingSet` and calibrates intervals."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.predictor import Predictor
from offing.forecasting.uncertainty.calibration import calibrate
from offing.forecasting.uncertainty.intervals import RECENT_DAYS
from offing.forecasting.weather.fitting import fit_response
from offing.io.ancillary.weather import Weather
from offing.io.dates import dates_of, mapped_days
from offing.models.base.tiled import Model, TrainingSet
from offing.models.registry import BASELINES
from offing.preprocessing.floor import learn_floors
from offing.preprocessing.record import Record
from offing.progress import step

MAX_LEADS = 30
MIN_TRAINING_DAYS = 35  # with data; 85% of two months, with a third of them missing

VALIDATION_SHARE = 0.15
MIN_VALIDATION_DAYS = 20  # but never over a third of the days


def check_request(days: int, seed: int) -> None:
    if not isinstance(days, Integral) or not 1 <= days <= MAX_LEADS:
        raise InputError(f"Days ahead must be a whole number from 1 to {MAX_LEADS}, not {days!r}.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")


def make_training_set(
    field: xr.DataArray, leads: int, seed: int, weather: Weather | None = None
) -> TrainingSet:
    """All of a field's days, to fit on."""
    mapped = mapped_days(field)
    dates = dates_of(field)
    if mapped.size < MIN_TRAINING_DAYS:
        raise InputError(
            f"Too few days to learn from: {mapped.size} with data in {dates[0]} to {dates[-1]}, "
            f"and {MIN_TRAINING_DAYS} are needed besides the test days. Give two months or more."
        )
    held = max(round(VALIDATION_SHARE * mapped.size), min(MIN_VALIDATION_DAYS, mapped.size // 3))
    weather = weather and weather.until(dates[mapped[-1]])
    return TrainingSet(
        Record.of(field[: mapped[-1] + 1], weather=weather),
        int(mapped[-held]),
        int(leads),
        int(seed),
    )


def train(
    model: Model, training: TrainingSet, variable: str, attrs: Mapping[str, Any]
) -> Forecaster:
    """Fit a model and size its intervals. `variable` and `attrs` are the field's."""
    record = training.record
    if model.name not in BASELINES:  # they take no time worth telling of
        step(f"Fitting {model.name} on {record.dates[0]} to {record.dates[-1]}")
    final, trial = (Predictor(model, weights) for weights in model.fit(training))
    if record.weather is not None and model.name not in BASELINES:
        step(f"Fitting {model.name}'s response to the weather")
        responses = fit_response(final, trial, training)
        final = replace(final, response=responses.final)
        trial = replace(trial, response=responses.trial)
    floors = training.once(learn_floors)
    final, trial = replace(final, floor=floors[0]), replace(trial, floor=floors[1])
    calibration = calibrate(trial, training.unseen_by(model))
    (last,) = record[-final.memory - RECENT_DAYS :].gather(_by_day, axes=[1])
    return Forecaster(
        final,
        calibration,
        record.grid,
        record.climatology,
        variable,
        dict(attrs),
        training.seed,
        last,
    )


def _by_day(tile: Record) -> list[np.ndarray]:
    return [tile.values().T]
