"""Search a model's settings on validation days: at random, then on a grid around the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np

from offing.errors import Diverged, InputError
from offing.models.base.tiled import Choices, TiledModel
from offing.preprocessing.data import Data
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan
from offing.verification.splits import split_days

Settings = dict[str, Any]

# The grid changes at most so many settings at once, since all at once takes hundreds of trials.
MOST_CHANGES = 2

MOST_COMBINATIONS = 10_000_000  # of the choices, which are shuffled in memory


@dataclass(frozen=True)
class Trial:
    stage: str  # "default", "random" or "grid"
    settings: Settings  # those searched
    skill: float | None  # the mean over leads, or None if training diverged


def best_of(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: -np.inf if trial.skill is None else trial.skill)


@dataclass(frozen=True)
class Search:
    """The order of trials depends only on the seed and on earlier results, so a search resumes."""

    model: TiledModel
    choices: Choices
    backtest: Backtest  # on the days before the test days

    @classmethod
    def of(cls, data: Data, plan: Plan, fixed: Sequence[str]) -> Search:
        """Prepare to search the settings of the plan's model that are not `fixed`."""
        (model,) = plan.models
        choices = {name: v for name, v in model.values_to_try().items() if name not in fixed}
        if not 0 < math.prod(map(len, choices.values())) <= MOST_COMBINATIONS:
            raise InputError(f"The choices must make 1 to {MOST_COMBINATIONS:,} combinations.")
        # The test days are cut off, and the last 15% of the rest take their place.
        earlier = data.field[: split_days(data.record, plan.days, plan.test_from).first_test_day]
        backtest = Backtest.of(Data(earlier, data.weather), replace(plan, test_from=None))
        if not backtest.scorecard([]).scores.checked.any():
            raise InputError("Too few days to tune on: the validation days can test no lead.")
        return cls(model, choices, backtest)

    def pending(self, done: Sequence[Trial], random_trials: int) -> list[tuple[str, Settings]]:
        """The stage and settings of the next trials, which do not depend on one another."""
        default = {name: self.model.settings[name] for name in self.choices}
        drawn = [settings for settings in self._draw(random_trials) if settings != default]
        first = [("default", default), *(("random", settings) for settings in drawn)]
        tried = [trial.settings for trial in done]
        if left := [(stage, settings) for stage, settings in first if settings not in tried]:
            return left
        centre = best_of([trial for trial in done if trial.stage != "grid"]).settings
        return [("grid", settings) for settings in self._around(centre) if settings not in tried]

    def count_left(self, done: Sequence[Trial], random_trials: int) -> int:
        """About how many trials are still to come."""
        pending = self.pending(done, random_trials)
        if pending and pending[0][0] != "grid":
            return len(pending) + len(self._around(best_of(done).settings))
        return len(pending)

    def run(self, stage: str, settings: Settings) -> Trial:
        """Fit and score the model with some settings."""
        label = "the trial"
        try:
            with self.backtest.plan.blas_threads():
                self.backtest.train_and_test(self.model.with_settings(settings), label)
        except Diverged:
            return Trial(stage, settings, None)
        skill = float(self.backtest.scorecard([label]).by_lead["skill"][0].mean())
        return Trial(stage, settings, skill if np.isfinite(skill) else None)

    def _draw(self, count: int) -> list[Settings]:
        """Different combinations of the choices, at random."""
        shape = tuple(map(len, self.choices.values()))
        numbers = np.random.default_rng(self.backtest.plan.seed).permutation(math.prod(shape))
        return [
            {name: self.choices[name][at] for name, at in zip(self.choices, position, strict=True)}
            for position in (np.unravel_index(number, shape) for number in numbers[:count])
        ]

    def _around(self, centre: Settings) -> list[Settings]:
        """The centre's neighbours among the choices. Those with the fewest changes come first."""
        nearby = {}
        for name, values in self.choices.items():
            at = values.index(centre[name]) if centre[name] in values else len(values) // 2
            nearby[name] = [v for v in values[max(at - 1, 0) : at + 2] if v != centre[name]]
        return [
            centre | dict(zip(names, values, strict=True))
            for count in range(1, MOST_CHANGES + 1)
            for names in reversed(list(combinations(nearby, count)))
            for values in product(*(nearby[name] for name in names))
        ]
