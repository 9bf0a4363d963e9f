"""Train small perceptrons to convergence by the Levenberg-Marquardt method.

Each step solves the normal equations of the network's linearisation. A damping term shortens the
step until it lowers the error.
"""

from typing import NamedTuple

import numpy as np

from offing.executor.parallel import thread_map
from offing.io.quantities import Values
from offing.models.neural.networks.layers import dense, sigmoid
from offing.models.neural.networks.perceptrons import Layers, forward

# These four are judgements.
FIRST_DAMPING = 1e-3
DAMPING_FALL = 3  # the damping is divided by this after a step that lowers the error
DAMPING_RISE = 4  # and multiplied by this after one that does not
MOST_DAMPING = 1e4  # if no step has helped by this damping, training ends

# The gradient is summed over all samples, but the curvature over about so many, which differ at
# each step. That is several times as fast, and reaches the same error on the benchmark's records.
CURVATURE_SAMPLES = 1500

# A network has converged once so many steps in a row have not lowered its error on the held-out
# samples by this fraction. Both are judgements.
PATIENCE, MIN_IMPROVEMENT = 4, 1e-3


class _Pass(NamedTuple):
    """One network's layers, with what each of them read and the errors of its outputs."""

    layers: Layers
    read: tuple[Values, Values, Values]  # (input, sample)
    errors: Values

    @classmethod
    def of(cls, layers: Layers, inputs: Values, targets: Values) -> _Pass:
        first = sigmoid(dense(layers.first, inputs))
        second = sigmoid(dense(layers.second, first))
        return cls(layers, (inputs, first, second), dense(layers.output, second)[0] - targets)

    @property
    def loss(self) -> float:
        return float(self.errors @ self.errors)


def train(layers: Layers, inputs: Values, targets: Values, trained: int, steps: int) -> Layers:
    """Train each network on its first `trained` samples, for at most so many steps.

    The inputs are (network, sample, input), and the targets (network, sample). The weights that
    did best on the other samples are kept.
    """

    def train_one(number: int) -> Layers:
        network = Layers(*(layer[number] for layer in layers))
        return _train_one(network, inputs[number].T.copy(), targets[number], trained, steps)

    return Layers(*map(np.stack, zip(*thread_map(train_one, range(len(inputs))), strict=True)))


def _train_one(layers: Layers, inputs: Values, targets: Values, trained: int, steps: int) -> Layers:
    def held_out_loss(candidate: Layers) -> float:
        return float(np.square(forward(candidate, inputs[:, trained:]) - targets[trained:]).sum())

    training = inputs[:, :trained], targets[:trained]
    now, damping = _Pass.of(layers, *training), FIRST_DAMPING
    best_loss, failures = held_out_loss(layers), 0
    stride = max(trained // CURVATURE_SAMPLES, 1)
    for number in range(steps):
        gradient, curvature = _normal_equations(now, slice(number % stride, None, stride))
        while damping < MOST_DAMPING:
            change = np.linalg.solve(curvature + damping * np.eye(gradient.size), -gradient)
            if (tried := _Pass.of(_moved(now.layers, change), *training)).loss < now.loss:
                break
            damping *= DAMPING_RISE
        else:
            break
        now, damping, loss = tried, damping / DAMPING_FALL, held_out_loss(tried.layers)
        failures = 0 if loss < best_loss * (1 - MIN_IMPROVEMENT) else failures + 1
        if loss < best_loss:
            layers, best_loss = now.layers, loss
        if failures == PATIENCE:
            break
    return layers


def _normal_equations(now: _Pass, samples: slice) -> tuple[Values, Values]:
    """The means of J'e and J'J. J holds the output's derivatives by every weight, and e the errors.

    J'J is from the `samples` alone.
    """
    gradients, rows = [], []
    by_node = np.ones((1, now.errors.size), np.float32)  # the derivatives by a layer's sums
    for layer, read in zip(now.layers[::-1], now.read[::-1], strict=True):
        with_bias = np.vstack([read, np.ones_like(read[:1])])
        gradients.append(((by_node * now.errors) @ with_bias.T).ravel())
        by_weight = by_node[:, None, samples].copy() * with_bias[:, samples].copy()
        rows.append(by_weight.reshape(layer.size, -1))
        if layer is not now.layers.first:
            by_node = (layer[:, :-1].T @ by_node) * read * (1 - read)
    jacobian = np.concatenate(rows[::-1])
    gradient = np.concatenate(gradients[::-1]) / now.errors.size
    return gradient, jacobian @ jacobian.T / jacobian.shape[1]


def _moved(layers: Layers, change: np.ndarray) -> Layers:
    """Add a change, which lists every weight of one layer after another."""
    parts = np.split(change.astype(np.float32), np.cumsum([layer.size for layer in layers[:-1]]))
    return Layers(*(old + part.reshape(old.shape) for old, part in zip(layers, parts, strict=True)))
