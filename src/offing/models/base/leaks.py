"""Check that a model which forecasts many issue dates at once does not read ahead."""

from dataclasses import replace

import numpy as np

from offing.errors import InputError
from offing.executor.tiles import select_cells
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Anomalies, Days

# The check issues forecasts on so many of the last training days, and alters the last three
# quarters of them. That covers a model that reads ahead by up to a month and a half.
CHECKED_DAYS = 60

CHECKED_PATCH = 4  # cells to a side, for a model that does not read whole maps

# A forecast counts as changed if it moves by this share of the noise that was added. That is well
# over the rounding of float32.
TOLERANCE = 1e-3


def check_for_leaks(model: TiledModel, training: TrainingSet) -> None:
    """Add noise to all the inputs after a day, and refuse a model if that day notices."""
    needs, grid = model.needs, training.record.grid
    record = training.record[-(needs.lookback + CHECKED_DAYS) :]
    issues = np.arange(max(len(record) - CHECKED_DAYS, needs.history - 1), len(record))
    issues = issues[record.has_map[issues]]  # no forecast from any other day is ever used
    cells = grid.sample(max(CHECKED_PATCH**2, needs.sample_cells), CHECKED_PATCH)
    arguments = select_cells(model, cells), issues, training.leads
    map_histories(_check_tile, record, needs, *arguments, axes=[], cells=cells)


def _check_tile(history: History, model: TiledModel, issues: Days, leads: int) -> list[Values]:
    if history.weather is not None:  # hindsight reads ahead on purpose, and is labelled as such
        history = replace(history, weather=replace(history.weather, hindsight=False))
    past, issues = history.cut_for(issues, model.needs)
    compared = issues.size // 4 + 1
    noise = max(past.values.std(), 0.01 * np.abs(past.absolute(issues)).max(), 1e-6)
    expected = model.predict_tile(past, issues, leads)[..., :compared]

    def changes_with(other: History) -> bool:
        forecasts = model.predict_tile(other, issues, leads)[..., :compared]
        return bool((np.abs(forecasts - expected) > TOLERANCE * noise).any())

    if not changes_with(_altered_after(past, int(issues[compared - 1]), float(noise))):
        return []
    if changes_with(past):
        raise InputError(
            f"The model {model.name} gives different forecasts from the same days, so it cannot be "
            "checked for leaks. Fix its random seed, or remove its predict_many."
        )
    raise InputError(
        f"The model {model.name} reads days after the issue date: its forecasts changed when only "
        "later days were altered. Correct it, or remove its predict_many, so that Offing cuts the "
        "history of each forecast."
    )


def _altered_after(past: History, day: int, noise: float) -> History:
    random = np.random.default_rng(0)

    def with_noise(values: Values) -> Values:
        altered = values.copy()
        altered[:, day + 1 :] += random.normal(noise, noise, altered[:, day + 1 :].shape)
        return altered

    def alter(anomalies: Anomalies) -> Anomalies:
        values = with_noise(anomalies.values)
        forward_filled = (
            values
            if anomalies.forward_filled is anomalies.values
            else with_noise(anomalies.forward_filled)
        )
        return replace(anomalies, values=values, forward_filled=forward_filled, interpolated=values)

    if (guidance := past.guidance) is not None:
        is_later = (guidance.issued > past.dates[day])[:, None]
        guidance = guidance.with_values(guidance.values + np.float32(noise) * is_later)
    return replace(
        past.transformed(alter),
        guidance=guidance,
        weather=past.weather and past.weather.with_noise_after(past.dates[day], random),
        block_sums=None if past.block_sums is None else with_noise(past.block_sums),
    )
