"""Group cells whose series look alike, allowing shifts of a few days (dynamic time warping)."""

import numpy as np
from dtaidistance import dtw
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from offing.io.quantities import Values
from offing.models.windows import subsample

# These three bound the cost of the distances, and are judgements.
CLUSTERED_CELLS = 150  # are compared in pairs. Every cell then joins the nearest cluster
COMPARED_DAYS = 730  # the latest ones
MAX_SHIFT_DAYS = 7


def warping_groups(
    series: Values, candidates: NDArray[np.intp], groups: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """The group of each cell of (cell, day), from 0. Each group holds some of the `candidates`."""
    recent = np.ascontiguousarray(series[:, -COMPARED_DAYS:], float)
    clustered = recent[subsample(candidates, CLUSTERED_CELLS, random)]
    if len(clustered) < 2:
        return np.zeros(len(series), np.intp)
    options = {"window": MAX_SHIFT_DAYS + 1, "use_c": True}
    distances = dtw.distance_matrix(clustered, **options)
    tree = linkage(distances[np.triu_indices(len(clustered), 1)], "ward")
    labels, to_medoids = fcluster(tree, groups, "maxclust"), []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        medoid = clustered[members[distances[np.ix_(members, members)].sum(axis=0).argmin()]]
        to_medoids.append([dtw.distance(cell, medoid, **options) for cell in recent])
    _, group = np.unique(np.argmin(to_medoids, axis=0), return_inverse=True)
    return group
