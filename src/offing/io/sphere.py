"""The Earth, as far as grids, currents and eddies need it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

RADIUS_KM = 6371.0
KM_PER_DEGREE = RADIUS_KM * np.pi / 180
GRAVITY = 9.81  # m/s²
ROTATION = 7.2921e-5  # rad/s

# Degrees from the equator within which the Coriolis force is too weak to balance a slope.
EQUATORIAL = 5


def speed_per_slope(lat: ArrayLike) -> Array:
    """g / f: the geostrophic current that a slope of 1 drives. NaN near the equator."""
    away = np.where(np.abs(lat) < EQUATORIAL, np.nan, lat)
    return np.asarray(GRAVITY / (2 * ROTATION * np.sin(np.deg2rad(away))))


def circles_globe(lon: Array) -> bool:
    """Whether the last column of a grid lies next to its first."""
    return bool(lon.size > 2 and lon[0] + 360 - lon[-1] < 1.5 * np.diff(lon).max())


def to_points(lat: ArrayLike, lon: ArrayLike) -> Array:
    """Places as (place, 3) in km. Over an eddy's size, a chord is as long as its arc."""
    north, east = np.deg2rad(lat), np.deg2rad(lon)
    ring = np.cos(north)
    unit: Array = np.stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)], axis=-1)
    return RADIUS_KM * unit
