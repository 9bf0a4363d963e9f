"""The parts that the networks share. A layer is one matrix, whose last column is the bias."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Parameters = dict[str, Any]  # a network's matrices by name: NumPy arrays, or JAX's when compiling


def random_weights(
    shapes: Mapping[str, tuple[int, int]], hidden: int, random: np.random.Generator
) -> Parameters:
    """Matrices drawn uniformly within ±1/√hidden, the common start for a recurrent network."""
    bound = hidden**-0.5
    return {key: random.uniform(-bound, bound, shape).astype("f4") for key, shape in shapes.items()}


def dense(layer: Any, inputs: Any) -> Any:
    """Apply a (..., output, input + 1) layer to (..., input, sample) inputs."""
    return layer[..., :-1] @ inputs + layer[..., -1:]


def sigmoid(x: Any) -> Any:
    """The logistic function, in NumPy or in JAX. On a CPU, tanh is faster than exp."""
    return 0.5 + 0.5 * x.__array_namespace__().tanh(0.5 * x)
