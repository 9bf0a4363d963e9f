"""Many small networks, 10-5-1, trained side by side. Arrays lead with the network's number."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

Values = NDArray[np.float32]
Layers = list[Any]  # matrices as (network, out, in + 1); the last column is the bias

NODES = (10, 5, 1)

ADAM_RATE, ADAM_BATCH = 0.03, 128
PAPER_RATE, PAPER_MOMENTUM = 0.001, 0.9


def initial(networks: int, inputs: int, random: np.random.Generator) -> Layers:
    sizes = zip(NODES, (inputs, *NODES), strict=False)
    return [
        random.normal(0, fan**-0.5, (networks, out, fan + 1)).astype("f4") for out, fan in sizes
    ]


def forward(layers: Layers, inputs: Any) -> Any:
    """Inputs as (network, input, sample) give (network, sample), in NumPy or in JAX."""
    for number, layer in enumerate(layers):
        if number:
            inputs = 0.5 + 0.5 * inputs.__array_namespace__().tanh(0.5 * inputs)  # the sigmoid
        inputs = layer[..., :-1] @ inputs + layer[..., -1:]
    return inputs[:, 0]


def train_adam(
    layers: Layers, inputs: Values, targets: Values, steps: int, random: np.random.Generator
) -> Layers:
    """Inputs are (network, sample, input) and targets (network, sample). The rate fades to zero."""
    batches = random.integers(inputs.shape[1], size=(steps, ADAM_BATCH))
    return list(jax.device_get(_adam(layers, inputs, targets, batches)))


def train_momentum(layers: Layers, inputs: Values, targets: Values, steps: int) -> Layers:
    """The Luzon paper's optimiser: gradient descent with momentum, on all samples at each step."""
    return list(jax.device_get(_momentum(layers, inputs.mT, targets, steps)))


@jax.jit
def _adam(layers: Layers, inputs: jax.Array, targets: jax.Array, batches: jax.Array) -> Layers:
    optimiser = optax.adam(optax.cosine_decay_schedule(ADAM_RATE, len(batches)))

    def step(state: Any, rows: jax.Array) -> tuple[Any, None]:
        return _descend(optimiser, state, inputs[:, rows].mT, targets[:, rows]), None

    return list(jax.lax.scan(step, (layers, optimiser.init(layers)), batches)[0][0])


@partial(jax.jit, static_argnames="steps")
def _momentum(layers: Layers, inputs: jax.Array, targets: jax.Array, steps: int) -> Layers:
    optimiser = optax.sgd(PAPER_RATE, PAPER_MOMENTUM)

    def train_one(given: tuple[Layers, jax.Array, jax.Array]) -> Layers:
        own, x, y = jax.tree.map(lambda array: array[None], given)
        state = own, optimiser.init(own)
        own, _ = jax.lax.fori_loop(0, steps, lambda _, now: _descend(optimiser, now, x, y), state)
        return [layer[0] for layer in own]

    # In turn, since one network's samples fit the processor's cache and all of theirs do not.
    return list(jax.lax.map(train_one, (layers, inputs, targets)))


def _descend(optimiser: Any, state: Any, inputs: jax.Array, targets: jax.Array) -> Any:
    """One step for every network. Their losses add, so each gets its own gradient."""
    layers, moments = state
    gradient = jax.grad(lambda own: jnp.square(forward(own, inputs) - targets).mean(axis=1).sum())(
        layers
    )
    moves, moments = optimiser.update(gradient, moments)
    return optax.apply_updates(layers, moves), moments
