"""Ellipses that hold 90% of the positions which an ensemble gives for an eddy or a drifter."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from offing.forecasting.uncertainty.logistic import LEVEL
from offing.io.sphere import KM_PER_DEGREE, Array

FEWEST_PATHS = 8  # with a position, for an ellipse to be drawn. A judgement
VERTICES = 36


class Ellipses(NamedTuple):
    """Arrays of one shape, with NaN where there is no ellipse."""

    lat: Array
    lon: Array
    major_km: Array  # the two half-axes
    minor_km: Array
    bearing: Array  # of the major axis, in degrees clockwise from north, under 180

    @classmethod
    def around(cls, lat: Array, lon: Array, least_km: float | Array) -> Ellipses:
        """From (path, ...) positions with NaN where a path has none.

        Each position is taken to be uncertain by `least_km` too, which the paths do not show.
        """
        known = np.isfinite(lat)
        count = known.sum(axis=0)

        def mean(values: Array) -> Array:
            return np.asarray(
                np.nansum(values, axis=0) / np.where(count >= FEWEST_PATHS, count, np.nan)
            )

        centre = mean(lat), mean(lon)
        east, north = offsets_km(*centre, lat, lon)
        xx, yy, xy = mean(east**2) + least_km**2, mean(north**2) + least_km**2, mean(east * north)
        half_gap = np.hypot((xx - yy) / 2, xy)
        major, minor = (np.sqrt((xx + yy) / 2 + sign * half_gap) for sign in (1, -1))
        unit = cls(*centre, major, minor, np.rad2deg(np.arctan2(2 * xy, yy - xx) / 2) % 180)
        # A new position lies within the k-th nearest of n others with a probability of k / (n + 1).
        rank = np.minimum(np.ceil(LEVEL * (count + 1)).astype(int), count) - 1
        radius = np.take_along_axis(np.sort(unit.radii(lat, lon), axis=0), rank[None], axis=0)[0]
        radius = np.maximum(radius, np.sqrt(-2 * np.log(1 - LEVEL)))  # that of a normal variable
        return unit._replace(major_km=radius * unit.major_km, minor_km=radius * unit.minor_km)

    def radii(self, lat: Array, lon: Array) -> Array:
        """How far out some positions lie. It is 1 on the ellipse itself."""
        (east, north), angle = offsets_km(self.lat, self.lon, lat, lon), np.deg2rad(self.bearing)
        along = east * np.sin(angle) + north * np.cos(angle)
        across = east * np.cos(angle) - north * np.sin(angle)
        return np.asarray(np.hypot(along / self.major_km, across / self.minor_km))

    def columns(self, prefix: str) -> dict[str, Array]:
        """As the columns of a table, whose names start with the `prefix`."""
        return {f"{prefix}_{name}": values.ravel() for name, values in self._asdict().items()}

    @classmethod
    def in_table(cls, table: pd.DataFrame, prefix: str) -> Ellipses:
        return cls(*(table[f"{prefix}_{name}"].to_numpy(float) for name in cls._fields))

    def polygons(self) -> np.ndarray:
        """A shapely polygon for each ellipse of a one-dimensional set with no NaN."""
        lat, lon, major, minor, bearing = (values[:, None] for values in self)
        turn = 2 * np.pi * np.arange(VERTICES) / VERTICES
        km = (major * np.cos(turn) + 1j * minor * np.sin(turn)) * np.exp(
            1j * np.deg2rad(90 - bearing)
        )
        east = lon + km.real / KM_PER_DEGREE / np.cos(np.deg2rad(lat))
        return np.asarray(
            shapely.polygons(np.stack([east, lat + km.imag / KM_PER_DEGREE], axis=-1))
        )


def offsets_km(lat: Array, lon: Array, to_lat: Array, to_lon: Array) -> tuple[Array, Array]:
    """How far east and north some nearby positions lie from others."""
    east = ((to_lon - lon + 180) % 360 - 180) * np.cos(np.deg2rad(lat))
    return KM_PER_DEGREE * east, KM_PER_DEGREE * (to_lat - lat)
