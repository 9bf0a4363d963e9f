"""Group cells whose series look alike, allowing shifts of a few days (dynamic time warping)."""

import numpy as np
from dtaidistance import dtw
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from offing.io.quantities import Values
from offing.models.windows import at_most

COMPARED_CELLS = 150  # pairwise; the rest join the nearest group, so the cost stays linear
COMPARED_DAYS = 730
MOST_SHIFT = 7  # days


def warping_groups(
    series: Values, candidates: NDArray[np.intp], groups: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """Number each row of (cell, day) from 0. Every group holds one of the `candidates` or more."""
    recent = np.ascontiguousarray(series[:, -COMPARED_DAYS:], float)
    compared = at_most(COMPARED_CELLS, candidates, random)
    if compared.size < 2:
        return np.zeros(len(series), np.intp)
    options = {"window": MOST_SHIFT + 1, "use_c": True}
    distances = dtw.distance_matrix(recent[compared], **options)
    labels = fcluster(
        linkage(distances[np.triu_indices(compared.size, 1)], "ward"), groups, "maxclust"
    )
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    medoids = [compared[own[distances[np.ix_(own, own)].sum(axis=0).argmin()]] for own in members]
    nearest = np.argmin(
        [[dtw.distance(row, recent[m], **options) for m in medoids] for row in recent], axis=1
    )
    return np.unique(nearest, return_inverse=True)[1]
