"""Move maps from one regular grid to another: by area if they are finer, or else linearly."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.grids.axes import find_axis
from offing.io.quantities import Values
from offing.io.regions import TOLERANCE, Region, describe_grid
from offing.io.sphere import Array

# A new cell has a value if this share of its weight is at sea, so that a coarse model's nearest
# sea cell reaches the coast. A judgement.
LEAST_SEA = 0.01

FINER = 1.5  # cells are averaged by area if they are this many times finer
ASSUMED_STEP = 1.0  # degrees, for the margin to read from a grid that is not regular


class Resampling(NamedTuple):
    """The weights of the old rows and columns in the new ones."""

    rows: Values  # (new, old)
    columns: Values

    @classmethod
    def between(cls, old_lat: Array, old_lon: Array, lat: Array, lon: Array) -> Resampling:
        """All the axes ascend. New cells outside the old grid get no value."""
        turns = np.round((old_lon.mean() - lon.mean()) / 360)
        resampling = cls(_weights(old_lat, lat), _weights(old_lon, lon + 360 * turns))
        if not (resampling.rows.any() and resampling.columns.any()):
            raise InputError(
                f"The forecasts have {describe_grid(old_lat, old_lon)}, and do not reach the "
                f"input's {describe_grid(lat, lon)}"
            )
        return resampling

    def __call__(self, maps: Values) -> Values:
        """Resample (time, lat, lon) maps, with NaN on land."""
        sea = np.isfinite(maps)
        totals, shares = (
            self.rows @ each @ self.columns.T
            for each in (np.where(sea, maps, 0), sea.astype(np.float32))
        )
        return np.asarray(totals / np.where(shares >= LEAST_SEA, shares, np.nan), np.float32)


def region_to_read(maps: xr.DataArray, lat: Array, lon: Array) -> Region:
    """The box of a grid, with a margin of a cell of either grid."""
    axes = [find_axis(maps, role) for role in ("latitude", "longitude")]
    steps = [
        _step(np.unique(axis)) if axis is not None and axis.ndim < 2 else ASSUMED_STEP
        for axis in axes
    ]
    margin = max(*steps, _step(lat), _step(lon)) + TOLERANCE
    if lon[-1] - lon[0] + 2 * margin >= 360:
        return Region(float(lon[0]), float(lon[0]) + 360 - 10 * TOLERANCE, -90, 90)
    south, north = max(lat[0] - margin, -90), min(lat[-1] + margin, 90)
    return Region(*map(float, (lon[0] - margin, lon[-1] + margin, south, north)))


def _weights(old: Array, new: Array) -> Values:
    old_step, new_step = _step(old), _step(new)
    distance = np.abs(new[:, None] - old)
    if old_step and new_step >= FINER * old_step:
        overlap = np.clip((new_step + old_step) / 2 - distance, 0, old_step)
        return np.asarray(overlap / new_step, np.float32)
    linear = np.array([np.interp(new, old, unit) for unit in np.eye(old.size)]).T
    linear[linear < 10 * TOLERANCE] = 0  # the same positions, but for rounding
    inside = distance.min(axis=1, keepdims=True) <= (old_step or new_step) / 2 + 10 * TOLERANCE
    between = ((new >= old[0]) & (new <= old[-1]))[:, None]
    return np.asarray(linear * (inside | between), np.float32)


def _step(axis: Array) -> float:
    return float(np.median(np.diff(axis))) if axis.size > 1 else 0
