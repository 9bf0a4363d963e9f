"""Fit a model, check it for leaks, and size its intervals."""

import numpy as np

from offing.executor.tiles import map_tiles
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.guidance.blending import Guided
from offing.forecasting.uncertainty.calibration import calibrate
from offing.forecasting.uncertainty.intervals import RECENT_DAYS
from offing.forecasting.weather.correction import WeatherCorrected
from offing.models.base.leaks import check_for_leaks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.registry import BASELINES
from offing.preprocessing.floor import Floor, fit_floors
from offing.preprocessing.record import Record
from offing.progress import step


def train(model: TiledModel, training: TrainingSet) -> Forecaster:
    """Fit a copy of a model on a training set, corrected by any weather and guidance."""
    record = training.record
    if model.name not in BASELINES:
        step(f"Fitting {model.name} on {record.dates[0]} to {record.dates[-1]}")
    if record.weather is not None and model.weather_correction:
        model = WeatherCorrected(model)
    if record.guidance is not None and model.name not in BASELINES:
        model = Guided(model)
    final, held_out = model.fit_tiles(training)
    if model.sees_many_issues:
        check_for_leaks(final, training)
    floor, held_out_floor = training.once(_floors)
    unseen = training.after_early_stopping if held_out.stops_early else training
    (last_days,) = map_tiles(_by_day, record[-final.needs.lookback - RECENT_DAYS :], axes=[1])
    return Forecaster(
        model=final,
        floor=floor,
        calibration=calibrate(held_out, held_out_floor, unseen),
        grid=record.grid,
        climatology=record.climatology,
        variable=record.variable,
        attrs=dict(record.attrs),
        seed=training.seed,
        last_days=last_days,
    )


def _floors(training: TrainingSet) -> tuple[Floor | None, Floor | None]:
    return fit_floors(training.record, training.validation)


def _by_day(tile: Record) -> list[np.ndarray]:
    return [tile.values().T.copy()]
