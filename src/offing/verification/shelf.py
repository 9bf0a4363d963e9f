"""How closely a model's clusters of cells follow the continental shelf."""

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.field import same_grid

SHELF_DEPTH = 200  # metres: the conventional edge of the continental shelf


def beside_depth(learned: xr.Dataset, depth: xr.DataArray) -> xr.Dataset:
    """Add the depth, and `shelf_agreement`: the adjusted mutual information of cluster and shelf.

    That is 0 for clusters drawn by chance and 1 for ones that are the shelf and the deep sea. It
    is NaN if the sea lies all on one side of the shelf's edge.
    """
    from sklearn.metrics import adjusted_mutual_info_score  # slow to import

    if not same_grid(depth, learned):
        raise InputError("The depth is on another grid. Read it with open_depth(path, field).")
    cluster, metres = learned["cluster"].to_numpy(), depth.transpose("lat", "lon").to_numpy()
    known = np.isfinite(cluster) & np.isfinite(metres)
    shelf = metres[known] < SHELF_DEPTH
    divided = shelf.any() and not shelf.all()
    agreement = adjusted_mutual_info_score(shelf, cluster[known].astype(int)) if divided else np.nan
    return learned.assign(depth=(("lat", "lon"), metres, depth.attrs), shelf_agreement=agreement)
