"""Train the levels, one after another, until a stopping rule holds."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from offing.models.base.training_set import TrainingSet
from offing.models.neural.cens.past_errors import PastErrors
from offing.models.neural.ged import first_level
from offing.models.neural.networks import engine, ged
from offing.models.neural.training import Neural, Trained
from offing.models.windows import Points

# A sample's past errors come from the forecasts before it, so samples are drawn in runs of days.
RUN_DAYS = 500

Share = Annotated[float, Meta(ge=0, le=1)]


@dataclass
class Rules(Neural):
    levels: Annotated[int, Meta(ge=1, le=16)] = 8  # at most
    error_target: Share = 0.9  # stop once the MAE is under this share of level 1's
    stayed_target: Share = 0.9  # stop once over this share of the samples has stayed somewhere
    threshold: Annotated[float, Meta(gt=0, le=10)] = 1.0  # samples stay under it × the mean error
    error_window: Annotated[int, Meta(ge=1, le=365)] | None = None  # None: the window, 30 or more
    refinement: Annotated[float, Meta(gt=0, le=100)] = 0.25  # of level 1's work, for each later net


class Level(NamedTuple):
    value: Trained
    error: Trained
    trained_on: float  # the share of samples that reached it
    stayed: float  # the share that stayed: its evolution set
    relative_mae: float  # of the levels up to this one on validation days, against level 1's


class Evolution(NamedTuple):
    levels: list[Level]
    error_scale: float
    stopped: str


def evolve(rules: Rules, past: PastErrors, training: TrainingSet) -> Evolution:
    values, random = past.values, np.random.default_rng([training.seed, 1])
    value = first = first_level(rules, "cens, level 1", values, training)
    steps = max(1, round(rules.refinement * first.steps))
    warm = replace(rules, steps=steps, patience=int(np.ceil(rules.refinement * rules.patience)))

    early, late = values.split(training, first=past.reach - values.lags[0])
    early = _some_runs(early, steps * rules.batch, random)
    late = _some_runs(late, steps * rules.batch // 5, random)
    pool = np.concatenate([early, late])
    sources, learning = past.sources(pool), np.arange(pool.size) < early.size
    judged = ~learning if late.size else learning

    levels: list[Level] = []
    left, scale, expected, actual = np.ones(pool.size, bool), 0.0, [], []
    while True:
        label, samples = (
            f"cens, level {len(levels) + 1}",
            (pool[left & learning], pool[left & ~learning]),
        )
        if levels:
            value = warm.train(label, ged.forward, first.weights, values, samples, random)
        outputs = engine.run(ged.forward, value.weights, values, sources)
        scale = scale or max(float(np.nanmean(np.abs(outputs - values.truth(sources)))), 1e-6)
        errors = past.windows(sources, outputs, scale)
        initial = levels[0].error.weights if levels else ged.initial(rules.hidden, random)
        error = warm.train(label, ged.forward, initial, errors, samples, random)

        expected.append(1 + engine.run(ged.forward, error.weights, errors, pool)[0])
        actual.append(1 + errors.targets.take(pool[judged]))
        routed = np.choose(np.argmin(expected, axis=0)[judged], actual).mean()
        stays = left & (expected[-1] < rules.threshold * expected[-1][left & learning].mean())
        shares = float(left[learning].mean()), float(stays[learning].mean())
        levels.append(Level(value, error, *shares, float(routed / max(actual[0].mean(), 1e-6))))
        left &= ~stays
        if stopped := _reason_to_stop(rules, levels, left[learning]):
            return Evolution(levels, scale, stopped)


def _reason_to_stop(rules: Rules, levels: list[Level], left: NDArray[np.bool_]) -> str:
    if levels[1:] and levels[-1].relative_mae < rules.error_target:
        return f"the MAE fell under {rules.error_target:.0%} of the first level's"
    if 1 - left.mean() > rules.stayed_target:
        return f"over {rules.stayed_target:.0%} of the samples had stayed at some level"
    if len(levels) == rules.levels:
        return "it had as many levels as its setting allows"
    return "less than a batch of samples was left" if left.sum() < rules.batch else ""


def _some_runs(points: Points, count: int, random: np.random.Generator) -> Points:
    """About `count` of the points, in whole runs."""
    runs = points // RUN_DAYS
    names = np.unique(runs)
    kept = random.permutation(names)[: -(-names.size * count // max(points.size, 1))]
    return points[np.isin(runs, kept)]
