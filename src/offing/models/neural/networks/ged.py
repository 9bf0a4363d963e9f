"""GED: a GRU encoder, and a GRU decoder that attends to its states.

States are laid out (hidden, sample), so that each gate is a contiguous block of rows.
"""

import jax
import jax.numpy as jnp
import numpy as np

from offing.models.neural.networks.layers import Parameters, dense, random_weights, sigmoid


def initial(hidden: int, random: np.random.Generator) -> Parameters:
    """Random weights. A GRU's rows are its reset gate, its update gate and its candidate state."""
    shapes = {
        "encoder_input": (3 * hidden, 2),
        "encoder_state": (3 * hidden, hidden + 1),
        "query": (hidden, hidden),
        "mix": (hidden, hidden + 2),
        "decoder_input": (3 * hidden, hidden + 1),
        "decoder_state": (3 * hidden, hidden + 1),
        "output": (1, hidden + 1),
    }
    return random_weights(shapes, hidden, random)


def forward(weights: Parameters, inputs: jax.Array, leads: int) -> jax.Array:
    """Inputs as (day, 1, sample) give outputs as (lead, sample)."""
    states = _encode(weights, inputs)
    encoded = states.transpose(2, 0, 1)  # (sample, day, hidden)

    def decode(state: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        scores = jnp.einsum("sdh,sh->sd", encoded, (weights["query"] @ state).T)
        context = jnp.einsum("sdh,sd->sh", encoded, jax.nn.softmax(scores)).T
        previous = dense(weights["output"], state)
        mixed = jnp.tanh(dense(weights["mix"], jnp.concatenate([context, previous])))
        gates = _gates(weights["decoder_input"], weights["decoder_state"])
        state = _gru(gates, state, mixed)
        return state, dense(weights["output"], state).squeeze(axis=0)

    _, outputs = jax.lax.scan(decode, states[-1], length=leads)
    return outputs


def _encode(weights: Parameters, inputs: jax.Array) -> jax.Array:
    """The encoder's state after each day, as (day, hidden, sample)."""
    gates = _gates(weights["encoder_input"], weights["encoder_state"])

    def step(state: jax.Array, day: jax.Array) -> tuple[jax.Array, jax.Array]:
        state = _gru(gates, state, day)
        return state, state

    _, states = jax.lax.scan(step, jnp.zeros((len(weights["query"]), inputs.shape[-1])), inputs)
    return states


def _gates(on_input: jax.Array, on_state: jax.Array) -> jax.Array:
    """A GRU's weights as one matrix on (state, input, 1), so that a step is a single product.

    Its rows give the reset gate (r), the update gate (z), and the two terms of the candidate state
    (n): that from the old state (h) and that from the input (x).
    """
    (xr, xz, xn), (hr, hz, hn) = jnp.split(on_input, 3), jnp.split(on_state, 3)
    pairs = [(hr, xr), (hz, xz), (hn, jnp.zeros_like(xn)), (jnp.zeros_like(hn), xn)]
    return jnp.block([[h[:, :-1], x[:, :-1], h[:, -1:] + x[:, -1:]] for h, x in pairs])


def _gru(gates: jax.Array, state: jax.Array, inputs: jax.Array) -> jax.Array:
    stacked = jnp.concatenate([state, inputs, jnp.ones_like(inputs[:1])])
    reset, update, from_state, from_input = jnp.split(gates @ stacked, 4)
    candidate = jnp.tanh(from_input + sigmoid(reset) * from_state)
    return jnp.asarray(candidate + sigmoid(update) * (state - candidate))
