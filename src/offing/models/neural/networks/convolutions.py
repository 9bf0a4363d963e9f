"""A residual network of gated, dilated convolutions, and the steps that train it.

Maps are (sample, row, column, channel). A convolution is stored as a matrix with a row for each
place in its 3 × 3 square and each input channel. Land and the space beyond a map hold zero.
"""

from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from offing.models.neural.networks.devices import nth_device
from offing.models.neural.networks.layers import Parameters

DILATIONS = (1, 2, 4, 8)  # of the blocks, in cells
REACH = 1 + sum(DILATIONS)  # the cells on each side that can affect an output

# These were chosen on the validation days of the benchmark's sea level. Muon gained about one
# percentage point over Adam in the same number of steps.
LEARNING_RATE, WARM_UP_SHARE, WEIGHT_DECAY, BLOCK_SCALE = 0.006, 0.05, 0.05, 0.5

UPDATE_SIZE = 0.2  # Muon's updates get the root mean square that is typical of Adam's


def initial(inputs: int, channels: int, outputs: int, random: np.random.Generator) -> Parameters:
    """Random weights for a network whose output starts at zero."""

    def drawn(channels_in: int, channels_out: int) -> np.ndarray:
        return random.normal(0, (9 * channels_in) ** -0.5, (9 * channels_in, channels_out))

    weights = {"input": drawn(inputs, channels)}
    for block in range(len(DILATIONS)):
        weights[f"block{block}"] = drawn(channels, 2 * channels)
        weights[f"bias{block}"] = np.zeros((1, 2 * channels))
    weights |= {"output": np.zeros((channels, outputs)), "direct": np.zeros((9 * inputs, outputs))}
    return {name: matrix.astype(np.float32) for name, matrix in weights.items()}


@jax.jit
def forward(weights: Parameters, inputs: jax.Array, sea: jax.Array) -> jax.Array:
    """The outputs at every cell. `sea` has one channel, which is 1 at sea and 0 elsewhere."""
    state = _convolve(inputs, weights["input"]) * sea
    for block, dilation in enumerate(DILATIONS):
        both = _convolve(state, weights[f"block{block}"], dilation) + weights[f"bias{block}"]
        value, gate = jnp.split(both, 2, axis=-1)
        state += BLOCK_SCALE * value * jnp.tanh(gate) * sea
    return jnp.asarray(state @ weights["output"] + _convolve(inputs, weights["direct"]))


class Training:
    """One network in training. A step returns at once, so networks on two devices run together."""

    def __init__(self, weights: Parameters, steps: int, device: int) -> None:
        self.state = jax.device_put((weights, _optimiser().init(weights)), nth_device(device))
        rising, falling = (
            np.arange(1, steps + 1) / (WARM_UP_SHARE * steps),
            np.arange(steps) / steps,
        )
        self.rates = iter(LEARNING_RATE * np.minimum(rising, (1 + np.cos(np.pi * falling)) / 2))

    def step(self, inputs: np.ndarray, sea: np.ndarray, targets: np.ndarray) -> None:
        """Lower the squared error on one batch. A target that is not known is NaN."""
        self.state = _step(self.state, np.float32(next(self.rates)), inputs, sea, targets)

    @property
    def weights(self) -> Parameters:
        return dict(jax.device_get(self.state[0]))


@cache
def _optimiser() -> Any:
    """Muon for the hidden convolutions, and Adam for the other weights."""

    def layouts(weights: Parameters) -> dict[str, Any]:
        matrix = optax.contrib.MuonDimensionNumbers()
        return {name: matrix if name.startswith(("input", "block")) else None for name in weights}

    muon = optax.contrib.muon(
        learning_rate=1,  # `_step` applies the rate
        weight_decay=WEIGHT_DECAY,
        adam_weight_decay=WEIGHT_DECAY,
        muon_weight_dimension_numbers=layouts,
        consistent_rms=UPDATE_SIZE,
    )
    return optax.chain(optax.clip_by_global_norm(1), muon)


@jax.jit
def _step(
    state: Any, rate: jax.Array, inputs: jax.Array, sea: jax.Array, targets: jax.Array
) -> Any:
    def loss(weights: Parameters) -> jax.Array:
        errors = forward(weights, inputs, sea) - jnp.nan_to_num(targets)
        return jnp.mean(jnp.where(jnp.isnan(targets), 0, errors**2))

    weights, moments = state
    updates, moments = _optimiser().update(jax.grad(loss)(weights), moments, weights)
    return jax.tree.map(lambda old, update: old + rate * update, weights, updates), moments


def _convolve(maps: jax.Array, matrix: jax.Array, dilation: int = 1) -> jax.Array:
    return jax.lax.conv_general_dilated(
        maps,
        matrix.reshape(3, 3, maps.shape[-1], -1),
        window_strides=(1, 1),
        padding="SAME",
        rhs_dilation=(dilation, dilation),
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )
