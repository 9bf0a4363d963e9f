"""Train a network and forecast with it, in steps that JAX compiles.

The shapes of those steps do not depend on the record, so one compilation serves every fit.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from offing.executor.parallel import batches
from offing.io.quantities import Values
from offing.models.neural.networks.devices import AXIS, compile_in_parts, parts
from offing.models.neural.networks.layers import Parameters
from offing.models.windows import Points, Windows

# A network: weights, (day, cell, sample) inputs and a number of leads give (lead, sample) outputs.
Forward = Callable[[Parameters, jax.Array, int], jax.Array]

# One compiled forecast takes so many batches of so many samples. Both affect only the speed.
FORECAST_BATCHES, FORECAST_BATCH = 8, 256

# The moving average's decay is at most n / (n + this) at step n, so that the average soon forgets
# the random initial weights. A judgement.
AVERAGING_WARM_UP = 10

_adam = optax.scale_by_adam()


class State(NamedTuple):
    weights: Parameters
    average: Parameters  # a moving average of the weights, with less of the last batches' noise
    adam: Any


def start(weights: Parameters) -> State:
    """The state before training. It is in NumPy, as after a step, so that JAX compiles once."""
    return State(weights, weights, jax.device_get(_adam.init(weights)))


def train(
    forward: Forward,
    state: State,
    windows: Windows,
    points: Points,
    loss_weights: Values,
    rate: float,
    decay: float,
) -> State:
    """Take a step of Adam on the squared error for each row of (step, sample) points.

    `loss_weights` weighs the leads, `rate` is the learning rate and `decay` the moving average's.
    """
    points = points.reshape(len(points), parts(), -1)
    excess = windows.excess(points)
    data = windows.inputs(points) - excess[..., None, :], windows.truth(points) - excess
    return State(*jax.device_get(_training(forward)((state, loss_weights, rate, decay), data)))


def predict(forward: Forward, weights: Parameters, windows: Windows, points: Points) -> Values:
    """A network's outputs as (lead, point)."""
    leads, size = windows.leads.size, FORECAST_BATCHES * FORECAST_BATCH
    forecast, outputs = _forecasting(forward, leads), np.empty((leads, points.size), np.float32)
    for span in batches(points.size, size):
        # The last span is filled up with repeats, so that every call has the same shape.
        chunk = np.resize(points[span], (FORECAST_BATCHES, parts(), FORECAST_BATCH // parts()))
        excess = windows.excess(chunk)
        inputs = windows.inputs(chunk) - excess[..., None, :]
        result = np.asarray(forecast(weights, inputs)) + excess  # (batch, part, lead, sample)
        outputs[:, span] = np.moveaxis(result, 2, 0).reshape(leads, size)[:, : points[span].size]
    return outputs


@cache
def _forecasting(forward: Forward, leads: int) -> Callable[..., Any]:
    def forecast(weights: Parameters, inputs: jax.Array) -> jax.Array:
        flat = inputs.reshape(-1, *inputs.shape[2:])
        outputs: jax.Array = jax.lax.map(lambda batch: forward(weights, batch, leads), flat)
        return outputs.reshape(*inputs.shape[:2], *outputs.shape[1:])

    return compile_in_parts(forecast, shared_result=False)


@cache
def _training(forward: Forward) -> Callable[..., Any]:
    def take_steps(given: tuple[State, jax.Array, float, float], data: Any) -> State:
        state, loss_weights, rate, decay = given

        def loss(weights: Parameters, inputs: jax.Array, truth: jax.Array) -> jax.Array:
            error = forward(weights, inputs, len(truth)) - jnp.nan_to_num(truth)
            return jnp.mean(jnp.where(jnp.isnan(truth), 0, loss_weights[:, None] * error**2))

        def flat_gradient(weights: Parameters, inputs: jax.Array, truth: jax.Array) -> Any:
            vector, _ = ravel_pytree(jax.grad(loss)(weights, inputs, truth))
            return vector

        def step(state: State, batch: Any) -> tuple[State, None]:
            # The gradient is flattened into one vector, so that the devices exchange it only once.
            _, unflatten = ravel_pytree(state.weights)
            flat = jax.lax.map(lambda part: flat_gradient(state.weights, *part), batch)
            gradient = unflatten(jax.lax.psum(flat.sum(axis=0), AXIS))
            updates, adam = _adam.update(gradient, state.adam)
            weights = jax.tree.map(lambda old, update: old - rate * update, state.weights, updates)
            kept = jnp.minimum(decay, adam.count / (adam.count + AVERAGING_WARM_UP))
            average = optax.incremental_update(weights, state.average, 1 - kept)
            return State(weights, average, adam), None

        state, _ = jax.lax.scan(step, state, data)
        return state

    return compile_in_parts(take_steps, shared_result=True)
