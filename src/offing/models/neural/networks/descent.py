"""Train many small perceptrons side by side, by gradient descent in JAX."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from offing.io.quantities import Values
from offing.models.neural.networks import devices  # noqa: F401  (it sets up the cache)
from offing.models.neural.networks.perceptrons import Layers, forward

PAPER_RATE, PAPER_MOMENTUM = 0.001, 0.9  # from the Luzon Strait paper

ADAM_RATE, ADAM_BATCH = 0.03, 128  # the first learning rate, and a step's samples; judgements


def train_adam(
    layers: Layers, inputs: Values, targets: Values, steps: int, random: np.random.Generator
) -> Layers:
    """Adam on random batches, with a learning rate that falls to zero.

    The inputs are (network, sample, input), and the targets (network, sample).
    """
    batches = random.integers(inputs.shape[1], size=(steps, ADAM_BATCH))
    return Layers(*jax.device_get(_adam(layers, inputs, targets, batches)))


def train_momentum(layers: Layers, inputs: Values, targets: Values, steps: int) -> Layers:
    """Gradient descent with the paper's rate and momentum, on all samples at each step."""
    return Layers(*jax.device_get(_momentum(layers, inputs.mT, targets, steps)))


@jax.jit
def _adam(layers: Layers, inputs: jax.Array, targets: jax.Array, batches: jax.Array) -> Layers:
    optimiser = optax.adam(optax.cosine_decay_schedule(ADAM_RATE, len(batches)))

    def step(state: Any, rows: jax.Array) -> tuple[Any, None]:
        return _step(optimiser, state, inputs[:, rows].mT, targets[:, rows]), None

    (layers, _), _ = jax.lax.scan(step, (layers, optimiser.init(layers)), batches)
    return layers


@partial(jax.jit, static_argnames="steps")
def _momentum(layers: Layers, inputs: jax.Array, targets: jax.Array, steps: int) -> Any:
    optimiser = optax.sgd(PAPER_RATE, PAPER_MOMENTUM)

    def train_one(given: tuple[Layers, jax.Array, jax.Array]) -> Any:
        network, x, y = jax.tree.map(lambda array: array[None], given)
        state = network, optimiser.init(network)
        network, _ = jax.lax.fori_loop(0, steps, lambda _, now: _step(optimiser, now, x, y), state)
        return jax.tree.map(lambda layer: layer.squeeze(axis=0), network)

    # One network at a time, since its samples fit the processor's cache and all of theirs do not.
    return jax.lax.map(train_one, (layers, inputs, targets))


def _step(optimiser: Any, state: Any, inputs: jax.Array, targets: jax.Array) -> Any:
    """One step for every network. Their losses are added, so each gets its own gradient."""

    def loss(layers: Layers) -> jax.Array:
        return jnp.square(forward(layers, inputs) - targets).mean(axis=1).sum()

    layers, moments = state
    updates, moments = optimiser.update(jax.grad(loss)(layers), moments)
    return optax.apply_updates(layers, updates), moments
