"""Parts that the networks share."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

Parameters = dict[str, jax.Array]  # matrices; a bias is its matrix's last column


def draw(
    shapes: Mapping[str, tuple[int, int]], hidden: int, random: np.random.Generator
) -> Parameters:
    bound = hidden**-0.5
    return {
        k: jnp.asarray(random.uniform(-bound, bound, shape), "float32")
        for k, shape in shapes.items()
    }


def dense(weights: jax.Array, inputs: jax.Array) -> jax.Array:
    return weights[:, :-1] @ inputs + weights[:, -1:]


def sigmoid(x: jax.Array) -> jax.Array:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # faster on a CPU than through exp
