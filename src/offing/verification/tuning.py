"""Search a model's settings on validation days: at random, then on a grid around the best."""

import dataclasses
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import Diverged, InputError
from offing.io.dates import DateLike
from offing.models.base.tiled import Model
from offing.verification.backtest import Backtest
from offing.verification.splits import split_days

Settings = dict[str, Any]

# The grid moves at most so many settings at once; all at once would take hundreds of trials.
MOST_MOVES = 2


@dataclasses.dataclass(frozen=True)
class Trial:
    stage: str  # "default", "random" or "grid"
    settings: Settings  # those searched
    skill: float | None  # the mean over leads; None if training diverged


def best_of(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: -np.inf if trial.skill is None else trial.skill)


class Search:
    """The order of trials depends only on the seed and on earlier results, so a search resumes."""

    def __init__(
        self,
        field: xr.DataArray,
        model: Model,
        fixed: Sequence[str],
        days: int,
        test_from: DateLike | None,
        seed: int,
    ) -> None:
        self.model: Any = model
        offered: Mapping[str, Sequence[Any]] = getattr(model, "choices", {})
        self.choices = {name: values for name, values in offered.items() if name not in fixed}
        # The test days are cut off, and the last 15% of the rest take their place.
        self.backtest = Backtest(
            field[: split_days(field, days, test_from).first_test_day], days, None, seed
        )
        if not self.backtest.scorecard([]).scores.checked.any():
            raise InputError("Too few days to tune on: the validation days can test no lead.")

    def pending(self, done: Sequence[Trial], random_trials: int) -> list[tuple[str, Settings]]:
        """The stage and settings of the next trials, which do not depend on one another."""
        everything = self._combine(self.choices)
        order = np.random.default_rng(self.backtest.seed).permutation(len(everything))
        default = {name: getattr(self.model, name) for name in self.choices}
        drawn = [everything[index] for index in order[:random_trials]]
        first = [("default", default), *(("random", own) for own in drawn if own != default)]
        tried = [trial.settings for trial in done]
        if left := [pair for pair in first if pair[1] not in tried]:
            return left
        centre = best_of([trial for trial in done if trial.stage != "grid"]).settings
        return [("grid", own) for own in self._around(centre) if own not in tried]

    def run(self, stage: str, settings: Settings) -> Trial:
        label = "the trial"
        try:
            self.backtest.test(
                label, self.backtest.train(dataclasses.replace(self.model, **settings))
            )
        except Diverged:
            return Trial(stage, settings, None)
        skill = float(self.backtest.scorecard([label]).by_lead["skill"][0].mean())
        return Trial(stage, settings, skill if np.isfinite(skill) else None)

    def _around(self, centre: Settings) -> list[Settings]:
        """The centre's neighbours among the choices, the nearest first."""
        near = {}
        for name, values in self.choices.items():
            at = values.index(centre[name]) if centre[name] in values else len(values) // 2
            near[name] = list(dict.fromkeys([centre[name], *values[max(at - 1, 0) : at + 2]]))

        def moves(settings: Settings) -> int:
            return sum(settings[name] != centre[name] for name in centre)

        return sorted((own for own in self._combine(near) if moves(own) <= MOST_MOVES), key=moves)

    @staticmethod
    def _combine(choices: Mapping[str, Sequence[Any]]) -> list[Settings]:
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
