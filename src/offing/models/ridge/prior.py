"""The weights that `local` starts from, as `scripts/make_prior_weights.py` learns them."""

from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr

from offing.preprocessing.climatology import Array
from offing.preprocessing.grid import Grid

WEIGHTS_FILE = Path(__file__).with_name("prior.nc")

# A sea is left out of the prior if this share of a field's cells lie within so many degrees of it.
# Both are judgements.
OVERLAP, MARGIN = 0.05, 1.0


def prior_weights(grid: Grid, leads: int) -> Array:
    """The weights learned on all the seas but the one that a grid lies in.

    A backtest is therefore never scored with a prior that has seen its days.

    Parameters
    ----------
    grid
        The cells to be forecast.
    leads
        How many days ahead.

    Returns
    -------
    The weights of the contrasts of `local`'s inputs, as (contrast, lead).
    """
    table = _table()
    lat, lon = grid.lat[grid.positions[0]], grid.lon[grid.positions[1]]
    west, east, south, north = table["box"].to_numpy().T[..., None]
    inside = (lon - west + MARGIN) % 360 <= east - west + 2 * MARGIN
    inside &= (south - MARGIN <= lat) & (lat <= north + MARGIN)
    overlap = inside.mean(axis=1)
    weights = table["weights"]
    if overlap.max() > OVERLAP:
        weights = table["weights_without"].isel(sea=overlap.argmax())
    learned = np.minimum(np.arange(leads), weights.shape[1] - 1)  # later leads take the last one's
    return np.asarray(weights.to_numpy()[:, learned], float)


@cache
def _table() -> xr.Dataset:
    return xr.load_dataset(WEIGHTS_FILE, engine="netcdf4")
