"""A network for each principal component: from its last few values to its next."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.quantities import Values
from offing.models.neural.networks import perceptrons
from offing.preprocessing.anomalies import Days

# Fed its own output, a component may not pass so many times its largest training value.
LIMIT = 1.5

# Beside a linear term, a network is kept only if it gains so many standard errors on this share
# of the samples, the last, which it does not train on.
LEAST_GAIN, HELD_SHARE = 3, 0.15


class Networks(NamedTuple):
    """Both parts read plain values, the newest first. Their sum is the next value."""

    layers: perceptrons.Layers
    linear: Values  # (mode, delay)
    limit: Values  # (mode,)

    @property
    def delay(self) -> int:
        return int(self.linear.shape[1])

    def roll(self, components: Values, issues: Days, leads: int) -> Values:
        """Forecasts as (lead, mode, issue), from (mode, day), each day's fed back for the next."""
        series = np.empty((len(components), leads + self.delay, issues.size), np.float32)
        series[:, leads:] = components[:, issues - np.arange(self.delay)[:, None]]
        limit = np.maximum(self.limit[:, None], np.abs(series[:, leads]))
        for row in reversed(range(leads)):
            recent = series[:, row + 1 : row + 1 + self.delay]
            following = (self.linear[:, None] @ recent)[:, 0] + perceptrons.forward(
                self.layers, recent
            )
            series[:, row] = np.clip(following, -limit, limit)
        return series[:, :leads][:, ::-1].swapaxes(0, 1)


class Samples:
    """The samples of (mode, day) components, ready for training with any delay up to `longest`.

    A smooth component's recent values are nearly equal, and what matters is how they differ. So,
    unless `plain`, the inputs are made uncorrelated and the target is the change.

    With `linear`, least squares takes the linear part of each day's change and the network learns
    what is left. A network alone gets that part nearly right, and thirty steps magnify the rest.
    """

    def __init__(
        self, components: Values, mapped: NDArray[np.bool_], longest: int, linear: bool, plain: bool
    ) -> None:
        runs = sliding_window_view(components, longest + 1, axis=1)[..., ::-1]
        runs = runs[:, mapped[longest:] & mapped[longest - 1 : -1]]  # (mode, sample, newest first)
        if runs.shape[1] < 2:
            raise InputError("Too few days to learn from: hardly two with data follow one another.")
        self.carry = not plain
        self.with_linear, self.limit = linear, LIMIT * np.abs(components).max(axis=1)
        past, self.following = runs[..., 1:].astype(float), runs[..., 0] - self.carry * runs[..., 1]
        covariance = past.mT @ past / past.shape[1]
        spread = (covariance[:, :1, :1] + 1e-30) * np.eye(longest)
        # Triangular, so the first inputs depend on the newest days alone, whatever the delay.
        self.scaling = np.linalg.inv(
            np.linalg.cholesky(spread if plain else covariance + 1e-8 * spread)
        )
        self.inputs = (past @ self.scaling.mT).astype(np.float32)

    def train(self, delay: int, optimiser: str, steps: int, seed: int) -> Networks:
        random, (modes, samples, longest) = np.random.default_rng(seed), self.inputs.shape
        # Shorter delays hide inputs rather than drop them, so that all share one compilation.
        inputs = self.inputs * (np.arange(longest) < delay)
        # The inputs being uncorrelated, this is least squares.
        slopes = self.with_linear * self.following[:, None] @ inputs / samples
        targets = self.following - (slopes @ inputs.mT)[:, 0]
        size = np.sqrt(np.mean(targets**2, axis=1, keepdims=True))
        targets /= np.maximum(size, 1e-30)

        held = int(np.ceil(HELD_SHARE * samples)) * self.with_linear
        taught = inputs[:, : samples - held], targets[:, : samples - held]
        layers = perceptrons.initial(modes, longest, random)
        if optimiser == "adam":
            layers = perceptrons.train_adam(layers, *taught, steps, random)
        else:
            layers = perceptrons.train_momentum(layers, *taught, steps)
        if held:
            errors = perceptrons.forward(layers, inputs[:, -held:].mT) - targets[:, -held:]
            gain = targets[:, -held:] ** 2 - errors**2
            size *= (gain.sum(axis=1) > LEAST_GAIN * np.linalg.norm(gain, axis=1))[:, None]

        (first, middle, last), scaling = layers, self.scaling[:, :delay, :delay]
        first = np.concatenate([first[..., :delay] @ scaling, first[..., -1:]], axis=-1, dtype="f4")
        linear = (slopes[..., :delay] @ scaling)[:, 0] + self.carry * (np.arange(delay) == 0)
        return Networks(
            [first, middle, last * size[..., None]], linear.astype(np.float32), self.limit
        )
