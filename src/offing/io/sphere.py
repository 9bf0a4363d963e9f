"""The Earth's constants and geometry, for grids, currents and eddies."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

RADIUS_KM = 6371.0
KM_PER_DEGREE = RADIUS_KM * np.pi / 180
GRAVITY = 9.81  # m/s²
ROTATION = 7.2921e-5  # rad/s

# Geostrophic balance fails near the equator. This is the conventional half-width of that band, in
# degrees.
EQUATORIAL = 5


def speed_per_slope(lat: ArrayLike) -> Array:
    """g / f, the geostrophic speed in m/s per unit of sea surface slope. NaN near the equator."""
    latitude = np.where(np.abs(lat) < EQUATORIAL, np.nan, lat)
    return np.asarray(GRAVITY / (2 * ROTATION * np.sin(np.deg2rad(latitude))))


def circles_globe(lon: Array) -> bool:
    """Whether the last column of a grid lies next to its first."""
    return bool(lon.size > 2 and lon[0] + 360 - lon[-1] < 1.5 * np.diff(lon).max())


def to_points(lat: ArrayLike, lon: ArrayLike) -> Array:
    """Cartesian positions in km, as (place, 3). For nearby places, the chord equals the arc."""
    north, east = np.deg2rad(lat), np.deg2rad(lon)
    x, y, z = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return np.asarray(RADIUS_KM * np.stack([x, y, z], axis=-1))
