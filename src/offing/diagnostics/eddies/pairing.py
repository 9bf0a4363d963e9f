"""Pair the eddies of one map with those of another."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from offing.diagnostics.eddies.contours import compiled
from offing.diagnostics.eddies.outlines import Rows
from offing.io.sphere import Array, to_points

NEAREST = 4

# A step of one map, or of polarity, is further than any two places are apart.
MAP_KM = 100_000.0


def places(eddies: pd.DataFrame, maps: NDArray[np.integer]) -> Array:
    """Eddies as points in km. The fourth coordinate parts their maps and their polarities."""
    apart = MAP_KM * (2 * maps + (eddies["polarity"] == "cyclonic").to_numpy())
    return np.column_stack([to_points(eddies["lat"].to_numpy(), eddies["lon"].to_numpy()), apart])


def neighbours(tree: KDTree, asked: Array, maps_on: int = 0) -> tuple[Rows, Rows, Array]:
    """Rows of `asked`, rows of the tree near them so many maps on, and the km between."""
    moved = asked + np.array([0, 0, 0, 2 * maps_on * MAP_KM])
    km, found = map(np.asarray, tree.query(moved, NEAREST, distance_upper_bound=1000, workers=-1))
    rows, ranks = np.nonzero(np.isfinite(km))
    return rows, found[rows, ranks], km[rows, ranks]


@compiled
def pair_off(first: Rows, second: Rows, onward: Rows, backward: Rows) -> None:
    """Take pairs in the order given, each where both are still free, which is marked by -1."""
    for pair in range(len(first)):
        if onward[first[pair]] < 0 and backward[second[pair]] < 0:
            onward[first[pair]], backward[second[pair]] = second[pair], first[pair]
