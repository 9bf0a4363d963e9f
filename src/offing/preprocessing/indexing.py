"""Select days without copying them."""

import numpy as np


def as_index(positions: np.ndarray) -> np.ndarray | slice:
    """Evenly spaced rising positions as a slice, which selects them without a copy."""
    steps = np.diff(positions) if positions.size > 1 else np.ones(positions.size, int)
    if steps.size and steps[0] > 0 and (steps == steps[0]).all():
        return slice(positions[0], positions[-1] + 1, steps[0])
    return positions
