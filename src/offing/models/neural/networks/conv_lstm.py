"""A convolution over a few days of a cell and its neighbours, then an LSTM."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from offing.models.neural.networks.layers import Parameters, dense, random_weights, sigmoid

KERNEL_DAYS = 3  # a judgement, since the paper does not describe its RC-LSTM


def initial(hidden: int, cells: int, leads: int, random: np.random.Generator) -> Parameters:
    """Random weights, with half as many convolution filters as the LSTM has hidden units."""
    filters = (hidden + 1) // 2
    shapes = {
        "convolution": (filters, KERNEL_DAYS * cells + 1),
        "lstm": (4 * hidden, hidden + filters + 1),
        "output": (leads, hidden + 1),
    }
    return random_weights(shapes, hidden, random)


def forward(weights: Parameters, inputs: jax.Array, leads: int) -> jax.Array:
    """Inputs as (day, cell, sample) give outputs as (lead, sample)."""
    padded = jnp.pad(inputs, ((KERNEL_DAYS - 1, 0), (0, 0), (0, 0)), "edge")
    patches = jnp.concatenate([padded[k : k + len(inputs)] for k in range(KERNEL_DAYS)], axis=1)

    def step(previous: Any, patch: jax.Array) -> tuple[Any, None]:
        state, memory = previous
        features = jax.nn.relu(dense(weights["convolution"], patch))
        stacked = jnp.concatenate([state, features, jnp.ones_like(state[:1])])
        input_gate, forget_gate, candidate, output_gate = jnp.split(weights["lstm"] @ stacked, 4)
        memory = sigmoid(forget_gate) * memory + sigmoid(input_gate) * jnp.tanh(candidate)
        return (sigmoid(output_gate) * jnp.tanh(memory), memory), None

    empty = jnp.zeros((len(weights["lstm"]) // 4, inputs.shape[-1]))
    (state, _), _ = jax.lax.scan(step, (empty, empty), patches)
    return jnp.asarray(dense(weights["output"], state)[:leads])
