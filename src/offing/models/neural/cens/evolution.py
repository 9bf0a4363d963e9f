"""Train the levels, one after another, until a stopping rule holds."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import xarray as xr
from msgspec import Meta
from numpy.typing import NDArray

from offing.models.base.training_set import TrainingSet
from offing.models.neural.cens.past_errors import PastErrors
from offing.models.neural.ged import train_ged
from offing.models.neural.networks import compiled, ged
from offing.models.neural.training import Neural, Trained, pack
from offing.models.windows import SMALLEST_ERROR, Points, Split

# A sample's past errors come from the forecasts of the days before it. Samples are drawn in runs
# of so many days, so that they share those forecasts. The length is a judgement.
RUN_DAYS = 500

TRAINING_PER_VALIDATION_SAMPLE = 5  # a judgement

STATISTICS = ("trained_on", "stayed", "relative_mae")  # the fields of `Level` that users see

Fraction = Annotated[float, Meta(ge=0, le=1)]


@dataclass
class CensSettings(Neural):
    """`error_target`, `stayed_target` and `threshold` default to the paper's values.

    docs/methods/cens.md describes each setting, and says why `refinement` is a quarter.
    """

    levels: Annotated[int, Meta(ge=1, le=16)] = 8  # at most
    error_target: Fraction = 0.9  # stop once the MAE is under this fraction of level 1's
    stayed_target: Fraction = 0.9  # stop once more than this fraction of the samples has stayed
    threshold: Annotated[float, Meta(gt=0, le=10)] = 1.0  # a multiple of the mean predicted error
    error_window: Annotated[int, Meta(ge=1, le=365)] | None = None  # days of past errors read
    refinement: Annotated[float, Meta(gt=0, le=100)] = 0.25  # later networks' steps, over level 1's
    # Past errors are read as means over so many days, which shortens the error network's input.
    error_pooling: Annotated[int, Meta(ge=1, le=30)] = 5

    paper_settings: ClassVar[dict[str, Any]] = Neural.paper_settings | {
        "refinement": 1,
        "error_pooling": 1,
    }


class Level(NamedTuple):
    value: Trained
    error: Trained
    trained_on: float  # the fraction of the samples that reached this level
    stayed: float  # the fraction that stayed here, which the paper calls the evolution set
    relative_mae: float  # of the levels up to this one, on validation days, over level 1's


def train_levels(settings: CensSettings, past: PastErrors, training: TrainingSet) -> xr.Dataset:
    """The networks and `STATISTICS` of each level. The attribute `stopped` says why no more."""
    windows, random = past.windows, np.random.default_rng([training.seed, 1])
    value = first = train_ged(settings, "cens, level 1", windows, training)
    steps = max(1, round(settings.refinement * first.steps))
    brief = replace(settings, steps=steps, patience=ceil(settings.refinement * settings.patience))

    early, late = windows.split(training, first_day=past.reach + windows.lags.size - 1)
    early = _draw_runs(early, steps * settings.batch, random)
    late = _draw_runs(late, steps * settings.batch // TRAINING_PER_VALIDATION_SAMPLE, random)
    points = np.concatenate([early, late])
    is_training = np.arange(points.size) < early.size
    is_scored = ~is_training if late.size else is_training

    sources = past.sources(points)
    outputs = compiled.predict(ged.forward, first.weights, windows, sources)
    scale = max(float(np.nanmean(np.abs(outputs - windows.truth(sources)))), SMALLEST_ERROR)
    initial_error = ged.initial(settings.hidden, random)

    levels: list[Level] = []
    remaining, predicted, actual, stopped = np.ones(points.size, bool), [], [], ""
    while not stopped:
        label = f"cens, level {len(levels) + 1}"
        split = Split(points[remaining & is_training], points[remaining & ~is_training])
        if levels:  # both of a later level's networks start from those of level 1
            value = brief.train(label, ged.forward, first.weights, windows, split, random)
            outputs = compiled.predict(ged.forward, value.weights, windows, sources)
            initial_error = levels[0].error.weights
        errors = past.error_windows(sources, outputs, scale)
        error = brief.train(label, ged.forward, initial_error, errors, split, random)

        # Adding 1 undoes the centring of `error_windows`.
        (expected,) = 1 + compiled.predict(ged.forward, error.weights, errors, points)
        predicted.append(expected[is_scored])
        actual.append(1 + errors.targets.take(points[is_scored]))
        mae = np.choose(np.argmin(predicted, axis=0), actual).mean()
        relative_mae = float(mae / max(float(actual[0].mean()), SMALLEST_ERROR))

        limit = settings.threshold * expected[remaining & is_training].mean()
        stays = remaining & (expected < limit)
        trained_on, stayed = remaining[is_training].mean(), stays[is_training].mean()
        levels.append(Level(value, error, trained_on, stayed, relative_mae))
        remaining &= ~stays
        stopped = _reason_to_stop(settings, levels, remaining[is_training])

    weights = pack("value", "level", [level.value for level in levels])
    weights.update(pack("error", "level", [level.error for level in levels]))
    for name in STATISTICS:
        weights[name] = "level", [getattr(level, name) for level in levels]
    return weights.assign(error_scale=scale).assign_attrs(stopped=stopped)


def _reason_to_stop(rules: CensSettings, levels: list[Level], remaining: NDArray[np.bool_]) -> str:
    """The first stopping rule that holds, in words, or an empty string."""
    if len(levels) > 1 and levels[-1].relative_mae < rules.error_target:
        return f"the MAE fell under {rules.error_target:.0%} of the first level's"
    if 1 - remaining.mean() > rules.stayed_target:
        return f"over {rules.stayed_target:.0%} of the samples had stayed at some level"
    if len(levels) == rules.levels:
        return "it had as many levels as its setting allows"
    return "less than a batch of samples was left" if remaining.sum() < rules.batch else ""


def _draw_runs(points: Points, count: int, random: np.random.Generator) -> Points:
    """About `count` of the points, in whole runs of `RUN_DAYS`."""
    run_of_point = points // RUN_DAYS
    runs = np.unique(run_of_point)
    drawn = random.permutation(runs)[: ceil(runs.size * count / max(points.size, 1))]
    return points[np.isin(run_of_point, drawn)]
