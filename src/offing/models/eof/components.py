"""A network for each principal component, which predicts its next value from its last few."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from offing.errors import InputError
from offing.io.quantities import Values
from offing.models.eof.basis import TINY
from offing.models.neural.networks import levenberg_marquardt, perceptrons
from offing.preprocessing.anomalies import Days, Mask

# A forecast that is fed back can grow without bound, so a component is limited to this multiple of
# its largest training value. A judgement.
LIMIT_FACTOR = 1.5

# A network does not train on the last fraction of the samples. Beside a linear term, it is kept
# only if it lowers their squared error by so many standard errors. Both are judgements.
HELD_OUT_FRACTION, MIN_STANDARD_ERRORS = 0.15, 3

JITTER = 1e-8  # times the variance, on a covariance's diagonal, so that it has a Cholesky factor


class Networks(NamedTuple):
    """A perceptron and a linear term for each mode. Their sum is the component's next value.

    Both read the component's last `delay` values, unscaled and newest first.
    """

    layers: perceptrons.Layers
    linear: Values  # (mode, delay)
    limit: Values  # (mode,)

    @property
    def delay(self) -> int:
        return int(self.linear.shape[1])

    def only_linear(self) -> Networks:
        """The linear terms, with the perceptrons' outputs set to zero."""
        return self._replace(layers=self.layers._replace(output=0 * self.layers.output))

    def forecast(self, components: Values, issues: Days, leads: int) -> Values:
        """Forecast (mode, day) components as (lead, mode, issue), feeding each day's back in."""
        # Newest first: the forecasts from the last lead to the first, and then the observed days.
        series = np.empty((len(components), leads + self.delay, issues.size), np.float32)
        series[:, leads:] = components[:, issues - np.arange(self.delay)[:, None]]
        limit = np.maximum(self.limit[:, None], np.abs(components[:, issues]))
        for row in reversed(range(leads)):
            recent = series[:, row + 1 : row + 1 + self.delay]
            linear = (self.linear[:, None] @ recent).squeeze(axis=1)
            following = linear + perceptrons.forward(self.layers, recent)
            series[:, row] = np.clip(following, -limit, limit)
        return series[:, :leads][:, ::-1].swapaxes(0, 1)


class Samples:
    """The training samples of (mode, day) components, for any delay up to `longest`.

    A smooth component's recent values are nearly equal, and what matters is how they differ. So the
    inputs are decorrelated for training, and that step is then folded into the first layer. The
    target is the day's change or, with `raw` as in the paper, the next value.
    """

    def __init__(self, components: Values, has_map: Mask, longest: int, *, raw: bool) -> None:
        runs = sliding_window_view(components, longest + 1, axis=1)[..., ::-1]
        runs = runs[:, has_map[longest:] & has_map[longest - 1 : -1]]  # (mode, sample, day)
        if runs.shape[1] < 2:
            raise InputError("Too few days to learn from: hardly two with data follow one another.")
        following, today, past = runs[..., 0], runs[..., 1], runs[..., 1:].astype(float)
        self.raw, self.targets = raw, following if raw else following - today
        self.limit = LIMIT_FACTOR * np.abs(components).max(axis=1)
        covariance = past.mT @ past / past.shape[1]
        variance = (covariance[:, :1, :1] + TINY) * np.eye(longest)
        # The factor is triangular, so a shorter delay's inputs are the first of a longer one's.
        factor = np.linalg.cholesky(covariance + JITTER * variance)
        self.scaling = np.linalg.inv(factor)
        self.inputs = (past @ self.scaling.mT).astype(np.float32)

    def train(self, delay: int, optimiser: str, steps: int, seed: int, *, linear: bool) -> Networks:
        """Train the networks to read `delay` days.

        With `linear`, least squares predicts the linear part and a network learns what is left. A
        network alone gets that part only nearly right, and thirty steps magnify the error.
        """
        inputs, (modes, samples) = self.inputs[..., :delay], self.targets.shape
        trained = samples - int(np.ceil(HELD_OUT_FRACTION * samples))
        # The inputs are uncorrelated and of unit variance, so this is least squares.
        least_squares = self.targets[:, None] @ inputs / samples
        slopes = least_squares * linear
        targets = self.targets - (slopes @ inputs.mT).squeeze(axis=1)
        output_scale = np.maximum(np.sqrt(np.mean(targets**2, axis=1, keepdims=True)), TINY)
        targets /= output_scale

        random = np.random.default_rng(seed)
        layers = perceptrons.initial(modes, delay, random)
        if optimiser == "levenberg-marquardt":
            left = (least_squares - slopes).squeeze(axis=1) / output_scale
            layers = perceptrons.starting_linear(layers, left)
            layers = levenberg_marquardt.train(layers, inputs, targets, trained, steps)
        else:
            from offing.models.neural.networks import descent  # JAX is slow to import

            training = inputs[:, :trained], targets[:, :trained]
            if optimiser == "adam":
                layers = descent.train_adam(layers, *training, steps, random)
            else:
                layers = descent.train_momentum(layers, *training, steps)
        if linear:
            output_scale[~_clearly_helps(layers, inputs[:, trained:], targets[:, trained:])] = 0

        # Fold the scaling of the inputs and targets into the weights.
        scaling, bias = self.scaling[:, :delay, :delay], layers.first[..., -1:]
        first = np.concatenate([layers.first[..., :-1] @ scaling, bias], axis=-1, dtype="f4")
        layers = layers._replace(first=first, output=layers.output * output_scale[..., None])
        coefficients = (slopes @ scaling).squeeze(axis=1)
        if not self.raw:
            coefficients[:, 0] += 1  # the next value is today's plus the change
        return Networks(layers, coefficients.astype(np.float32), self.limit)


def _clearly_helps(layers: perceptrons.Layers, inputs: Values, targets: Values) -> Mask:
    """Whether each network predicts its held-out targets significantly better than zero does."""
    gains = targets**2 - (perceptrons.forward(layers, inputs.mT) - targets) ** 2
    return np.asarray(gains.sum(axis=1) > MIN_STANDARD_ERRORS * np.linalg.norm(gains, axis=1))
