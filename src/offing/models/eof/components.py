"""A network for each principal component: from its last few values to its next."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from offing.errors import InputError
from offing.fields.quantities import Values
from offing.models.contract import Days
from offing.models.networks import perceptrons

# Fed its own output, a component may not pass so many times its largest training value.
LIMIT = 1.5


class Networks(NamedTuple):
    layers: perceptrons.Layers  # they read plain values, the newest first
    carry: float  # 1 if they give the change to the next day, 0 if its value
    limit: Values  # (mode,)

    @property
    def delay(self) -> int:
        return int(self.layers[0].shape[-1] - 1)

    def roll(self, components: Values, issues: Days, leads: int) -> Values:
        """Forecasts as (lead, mode, issue), from (mode, day), each day's fed back for the next."""
        series = np.empty((len(components), leads + self.delay, issues.size), np.float32)
        series[:, leads:] = components[:, issues - np.arange(self.delay)[:, None]]
        limit = np.maximum(self.limit[:, None], np.abs(series[:, leads]))
        for row in reversed(range(leads)):
            recent = series[:, row + 1 : row + 1 + self.delay]
            following = self.carry * recent[:, 0] + perceptrons.forward(self.layers, recent)
            series[:, row] = np.clip(following, -limit, limit)
        return series[:, :leads][:, ::-1].swapaxes(0, 1)


class Lessons:
    """The samples of (mode, day) components, scaled for training with any delay up to `longest`.

    A smooth component's recent values are nearly equal, and what matters is how they differ. So,
    unless `plain`, inputs are made uncorrelated and the target is the change. The scaling is linear
    and is folded into the trained layers.
    """

    def __init__(
        self, components: Values, mapped: NDArray[np.bool_], longest: int, plain: bool
    ) -> None:
        runs = sliding_window_view(components, longest + 1, axis=1)[..., ::-1]
        runs = runs[:, mapped[longest:] & mapped[longest - 1 : -1]]  # (mode, sample, newest first)
        if not runs.size:
            raise InputError("Too few days to learn from: no two with data follow one another.")
        self.carry, self.limit = float(not plain), LIMIT * np.abs(components).max(axis=1)
        past, following = runs[..., 1:].astype(float), runs[..., 0] - self.carry * runs[..., 1]
        covariance = past.mT @ past / past.shape[1]
        spread = covariance[:, :1, :1] * np.eye(longest)
        covariance = spread if plain else covariance + 1e-6 * spread
        # Triangular, so the first inputs depend on the newest days alone, whatever the delay.
        self.scaling = np.linalg.inv(np.linalg.cholesky(covariance + 1e-30 * np.eye(longest)))
        self.size = np.sqrt(np.mean(following**2, axis=1))
        self.inputs = np.ascontiguousarray((past @ self.scaling.mT).swapaxes(0, 1), np.float32)
        self.targets = np.ascontiguousarray(following.T / np.maximum(self.size, 1e-30))

    def train(self, delay: int, optimiser: str, steps: int, seed: int) -> Networks:
        random, (_, modes, longest) = np.random.default_rng(seed), self.inputs.shape
        # Shorter delays hide inputs rather than drop them, so that all share one compilation.
        inputs = self.inputs * (np.arange(longest) < delay)
        layers = perceptrons.initial(modes, longest, random)
        if optimiser == "adam":
            first, middle, last = perceptrons.train_adam(
                layers, inputs, self.targets, steps, random
            )
        else:
            first, middle, last = perceptrons.train_momentum(layers, inputs, self.targets, steps)
        first = np.concatenate(
            [first[..., :delay] @ self.scaling[:, :delay, :delay], first[..., -1:]], axis=-1
        )
        return Networks(
            [first.astype(np.float32), middle, last * self.size[:, None, None]],
            self.carry,
            self.limit,
        )
