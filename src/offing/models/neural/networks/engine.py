"""The compiled steps: a round of Adam, and a run of forecasts.

Their shapes do not depend on the record, so one compilation serves every fit and every level.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray

from offing.models.neural.networks.devices import AXIS, compile_in_parts, parts
from offing.models.neural.networks.layers import Parameters

Values = NDArray[np.float32]
Points = NDArray[np.intp]
Forward = Callable[[Parameters, jax.Array, int], jax.Array]

# A call of the forecasting step takes so many batches of so many samples.
FORECAST_SHAPE = (8, 256)

_adam = optax.scale_by_adam()


class Samples(Protocol):
    @property
    def leads(self) -> NDArray[np.intp]: ...

    def inputs(self, points: Points) -> Values: ...

    def truth(self, points: Points) -> Values: ...

    def offset(self, points: Points) -> Values:
        """What to take off a sample before a network sees it, and to add back to its outputs."""
        ...


class State(NamedTuple):
    weights: Parameters
    average: Parameters  # a running mean of the weights, free of the last batches' noise
    adam: Any


def start(weights: Parameters) -> State:
    # As host arrays, new and warm starts look alike to the compiler's cache.
    state: State = jax.device_get(State(weights, weights, _adam.init(weights)))
    return state


def descend(
    forward: Forward,
    state: State,
    samples: Samples,
    points: Points,
    loss_weights: Values,
    rate: float,
    memory: float,
) -> State:
    """Take a step of Adam on the squared error for each row of `points`.

    `loss_weights` weighs the leads. `memory` is the share of the running mean that a step keeps.
    """
    points = points.reshape(len(points), parts(), -1)
    offset = samples.offset(points)
    data = samples.inputs(points) - offset[..., None, :], samples.truth(points) - offset
    after: State = jax.device_get(_descent(forward)((state, loss_weights, rate, memory), data))
    return after


def run(forward: Forward, weights: Parameters, samples: Samples, points: Points) -> Values:
    """A network's outputs as (lead, point)."""
    leads, size = samples.leads.size, int(np.prod(FORECAST_SHAPE))
    step, weights = _forecast(forward, leads), jax.device_get(weights)
    outputs = np.empty((leads, -(-points.size // size), size), np.float32)
    for index, first in enumerate(range(0, points.size, size)):
        chunk = np.resize(points[first : first + size], size).reshape(
            FORECAST_SHAPE[0], parts(), -1
        )
        offset = samples.offset(chunk)
        inputs = samples.inputs(chunk) - offset[..., None, :]
        result = np.asarray(step(weights, inputs)) + offset  # (batch, part, lead, sample)
        outputs[:, index] = np.moveaxis(result, 2, 0).reshape(leads, size)
    return outputs.reshape(leads, -1)[:, : points.size]


@cache
def _forecast(forward: Forward, leads: int) -> Callable[..., Any]:
    def forecast(weights: Parameters, inputs: jax.Array) -> jax.Array:
        flat = inputs.reshape(-1, *inputs.shape[2:])
        outputs: jax.Array = jax.lax.map(lambda batch: forward(weights, batch, leads), flat)
        return outputs.reshape(*inputs.shape[:2], *outputs.shape[1:])

    return compile_in_parts(forecast, shared_result=False)


@cache
def _descent(forward: Forward) -> Callable[..., Any]:
    def descent(given: tuple[State, jax.Array, float, float], data: Any) -> State:
        first, loss_weights, rate, memory = given

        def loss(weights: Parameters, inputs: jax.Array, truth: jax.Array) -> jax.Array:
            error = forward(weights, inputs, len(truth)) - jnp.nan_to_num(truth)
            return jnp.mean(jnp.where(jnp.isnan(truth), 0, loss_weights[:, None] * error**2))

        def step(state: State, batch: Any) -> tuple[State, None]:
            # As one vector, the gradient crosses between devices once.
            each = jax.lax.map(
                lambda part: ravel_pytree(jax.grad(loss)(state.weights, *part))[0], batch
            )
            gradient = ravel_pytree(state.weights)[1](jax.lax.psum(each.sum(axis=0), AXIS))
            moves, adam = _adam.update(gradient, state.adam)
            weights = jax.tree.map(lambda old, move: old - rate * move, state.weights, moves)
            kept = jnp.minimum(memory, adam.count / (adam.count + 10))
            return State(
                weights, optax.incremental_update(weights, state.average, 1 - kept), adam
            ), None

        return jax.lax.scan(step, first, data)[0]

    return compile_in_parts(descent, shared_result=True)
