"""A convolution over a few days of a cell and its neighbours, then an LSTM."""

import jax
import jax.numpy as jnp
import numpy as np

from offing.models.neural.networks.layers import Parameters, dense, draw, sigmoid

KERNEL_DAYS = 3


def initial(hidden: int, cells: int, leads: int, random: np.random.Generator) -> Parameters:
    filters = -(-hidden // 2)
    shapes = {
        "convolution": (filters, KERNEL_DAYS * cells + 1),
        "lstm": (4 * hidden, hidden + filters + 1),
        "output": (leads, hidden + 1),
    }
    return draw(shapes, hidden, random)


def forward(weights: Parameters, inputs: jax.Array, leads: int) -> jax.Array:
    """Inputs as (day, cell, sample) give outputs as (lead, sample)."""
    padded = jnp.pad(inputs, ((KERNEL_DAYS - 1, 0), (0, 0), (0, 0)), "edge")
    patches = jnp.concatenate([padded[k : k + len(inputs)] for k in range(KERNEL_DAYS)], axis=1)

    def step(
        forward_filled: tuple[jax.Array, jax.Array], patch: jax.Array
    ) -> tuple[tuple[jax.Array, jax.Array], None]:
        state, memory = forward_filled
        features = jax.nn.relu(dense(weights["convolution"], patch))
        stacked = jnp.concatenate([state, features, jnp.ones_like(state[:1])])
        enter, keep, new, leave = jnp.split(weights["lstm"] @ stacked, 4)
        memory = sigmoid(keep) * memory + sigmoid(enter) * jnp.tanh(new)
        return (sigmoid(leave) * jnp.tanh(memory), memory), None

    empty = jnp.zeros((len(weights["lstm"]) // 4, inputs.shape[-1]))
    (state, _), _ = jax.lax.scan(step, (empty, empty), patches)
    return dense(weights["output"], state)[:leads]
