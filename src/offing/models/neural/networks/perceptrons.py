"""Many small multilayer perceptrons, side by side. An array's first axis is the network."""

from typing import Any, NamedTuple

import numpy as np

from offing.io.quantities import Values
from offing.models.neural.networks.layers import dense, sigmoid

NODES = (10, 5, 1)  # in each layer, as in the Luzon Strait paper

# A sigmoid is nearly straight within a few times this of zero. On the validation days of the
# benchmark's sea level, 0.02 did better than 0.1. Much less would be lost to float32's rounding.
LINEAR_RANGE = 0.02


class Layers(NamedTuple):
    """Matrices as (network, output, input + 1). The last column is the bias."""

    first: Any
    second: Any
    output: Any


def initial(networks: int, inputs: int, random: np.random.Generator) -> Layers:
    """Normal random weights, with a variance of one over the number of a layer's inputs."""
    sizes = zip(NODES, (inputs, *NODES), strict=False)
    layers = (random.normal(0, n_in**-0.5, (networks, n_out, n_in + 1)) for n_out, n_in in sizes)
    return Layers(*(layer.astype(np.float32) for layer in layers))


def starting_linear(layers: Layers, slopes: Values) -> Layers:
    """Change random networks so that they start as linear maps, with (network, input) slopes.

    The first node of each layer carries that map in the straight part of its sigmoid. The other
    nodes keep their random inputs, and start with no effect on the output.
    """
    first, second, output = (layer.copy() for layer in layers)
    first[:, 0] = second[:, 0] = output[:, 0] = 0
    first[:, 0, :-1] = LINEAR_RANGE * slopes
    second[:, 0, [0, -1]] = 4, -2  # near zero, sigmoid(x) is 1/2 + x/4, and these undo that
    output[:, 0, [0, -1]] = 4 / LINEAR_RANGE, -2 / LINEAR_RANGE
    return Layers(first, second, output)


def forward(layers: Layers, inputs: Any) -> Any:
    """Inputs as (network, input, sample) give (network, sample), in NumPy or in JAX."""
    hidden = sigmoid(dense(layers.second, sigmoid(dense(layers.first, inputs))))
    return dense(layers.output, hidden).squeeze(axis=-2)
