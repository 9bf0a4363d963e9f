"""Pair the eddies of one map with those of another.

One k-d tree holds the eddies of every map. A fourth coordinate separates maps and polarities.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from offing.diagnostics.eddies.contours import compiled
from offing.diagnostics.eddies.outlines import Rows
from offing.io.sphere import Array, to_points

# An eddy's candidates are so many of the nearest, within this distance; chosen by judgement.
CANDIDATES, MAX_KM = 4, 1000

SEPARATION_KM = 100_000.0  # in the fourth coordinate; further than any two places are apart


def places(eddies: pd.DataFrame, maps: NDArray[np.integer]) -> Array:
    """The eddies as points with four coordinates, in km. `maps` numbers the map of each."""
    layer = SEPARATION_KM * (2 * maps + (eddies["polarity"] == "cyclonic").to_numpy())
    return np.column_stack([to_points(eddies["lat"].to_numpy(), eddies["lon"].to_numpy()), layer])


def neighbours(tree: KDTree, points: Array, maps_later: int = 0) -> tuple[Rows, Rows, Array]:
    """Candidate pairs, as a row of `points`, a row of the tree `maps_later`, and the km between."""
    moved = points + np.array([0, 0, 0, 2 * maps_later * SEPARATION_KM])
    nearest = tree.query(moved, CANDIDATES, distance_upper_bound=MAX_KM, workers=-1)
    km, found = map(np.asarray, nearest)
    rows, ranks = np.nonzero(np.isfinite(km))
    return rows, found[rows, ranks], km[rows, ranks]


@compiled
def pair_off(first: Rows, second: Rows, partner_of_first: Rows, partner_of_second: Rows) -> None:
    """Accept each pair in turn if neither eddy has a partner yet, which is marked by -1."""
    for pair in range(len(first)):
        one, other = first[pair], second[pair]
        if partner_of_first[one] < 0 and partner_of_second[other] < 0:
            partner_of_first[one], partner_of_second[other] = other, one
