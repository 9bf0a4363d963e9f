"""How two eddies' outlines compare, for many pairs at once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from offing.diagnostics.eddies.contours import compiled
from offing.io.sphere import KM_PER_DEGREE, Array

Rows = NDArray[np.intp]

# Parallels along which an overlap is measured. The area is then right to about 1%.
SCAN_LINES = 12


class Outlines(NamedTuple):
    """Anticlockwise rings end to end, in degrees. Each repeats its first point."""

    points: Array
    starts: Rows  # one more than there are rings
    areas: Array  # square degrees

    @classmethod
    def of(cls, eddies: pd.DataFrame) -> "Outlines":
        """A table that has lost its outlines, as in a CSV file, gets circles."""
        shapes = eddies["outline"].to_numpy() if "outline" in eddies else _circles(eddies)
        starts = np.concatenate([[0], np.cumsum(shapely.get_num_coordinates(shapes))])
        return cls(shapely.get_coordinates(shapes), starts, shapely.area(shapes))


def _circles(eddies: pd.DataFrame) -> np.ndarray:
    lat, lon, km = (eddies[name].to_numpy(float)[:, None] for name in ("lat", "lon", "radius_km"))
    turn = km / KM_PER_DEGREE * np.exp(2j * np.pi * np.arange(24) / 24)
    rings = np.stack([lon + turn.real / np.cos(np.deg2rad(lat)), lat + turn.imag], axis=-1)
    return np.asarray(shapely.polygons(rings))


@compiled
def shared_areas(outlines: Outlines, first: Rows, second: Rows) -> Array:
    """The square degrees that each pair of outlines have in common."""
    shared, room = np.zeros(len(first)), 2
    for row in range(len(outlines.areas)):
        room = max(room, outlines.starts[row + 1] - outlines.starts[row])
    ours, theirs = np.empty((room, 2)), np.empty((room, 2))
    for pair in range(len(first)):
        one, other = _ring(outlines, first[pair]), _ring(outlines, second[pair])
        south = max(one[:, 1].min(), other[:, 1].min())
        step = (min(one[:, 1].max(), other[:, 1].max()) - south) / SCAN_LINES
        turn = 360 * np.round((other[0, 0] - one[0, 0]) / 360)
        for line in range(SCAN_LINES if step > 0 else 0):
            lat = south + (line + 0.5) * step
            count = _crossings(other, lat, theirs)
            # Two sets of intervals overlap by -1/2 of the signed distances between their ends.
            for a in range(_crossings(one, lat, ours)):
                for b in range(count):
                    apart = abs(ours[a, 0] - theirs[b, 0] + turn)
                    shared[pair] -= step * ours[a, 1] * theirs[b, 1] * apart / 2
    return shared


@compiled
def distances_km(outlines: Outlines, first: Rows, second: Rows) -> Array:
    """Modified Hausdorff distances: the larger of the two mean distances to the other outline."""
    apart = np.empty(len(first))
    for pair in range(len(first)):
        one, other = _ring(outlines, first[pair]), _ring(outlines, second[pair])
        apart[pair] = KM_PER_DEGREE * max(_mean_distance(one, other), _mean_distance(other, one))
    return apart


@compiled
def _ring(outlines: Outlines, row: int) -> Array:
    return outlines.points[outlines.starts[row] : outlines.starts[row + 1]]


@compiled
def _crossings(ring: Array, lat: float, found: Array) -> int:
    """Note where a ring crosses a parallel, and which way. Return how often."""
    count = 0
    for k in range(len(ring) - 1):
        if (ring[k, 1] > lat) != (ring[k + 1, 1] > lat):
            rise = ring[k + 1, 1] - ring[k, 1]
            found[count, 0] = ring[k, 0] + (lat - ring[k, 1]) / rise * (ring[k + 1, 0] - ring[k, 0])
            found[count, 1], count = np.sign(rise), count + 1
    return count


@compiled
def _mean_distance(one: Array, other: Array) -> float:
    """From the points of one ring to the nearest side of another, in degrees of latitude."""
    shrinking, total = np.cos(np.deg2rad(one[0, 1])), 0.0
    turn = 360 * np.round((other[0, 0] - one[0, 0]) / 360)
    for a in range(len(one) - 1):
        nearest = np.inf
        for b in range(len(other) - 1):
            x, y = shrinking * (one[a, 0] + turn - other[b, 0]), one[a, 1] - other[b, 1]
            east, north = shrinking * (other[b + 1, 0] - other[b, 0]), other[b + 1, 1] - other[b, 1]
            along = min(max((x * east + y * north) / (east**2 + north**2 + 1e-30), 0.0), 1.0)
            nearest = min(nearest, (x - along * east) ** 2 + (y - along * north) ** 2)
        total += np.sqrt(nearest)
    return total / (len(one) - 1)
