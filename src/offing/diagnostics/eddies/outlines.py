"""The overlap and distance between the outlines of eddies, for many pairs at once.

Both are compiled, because shapely takes over 15 times as long for either.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from offing.diagnostics.eddies.contours import compiled
from offing.io.sphere import KM_PER_DEGREE, Array

Rows = NDArray[np.intp]

# How many parallels an overlap is measured along. A test holds the error under 4% of an outline.
SCAN_LINES = 12

CIRCLE_VERTICES = 24  # the polygon then has 99% of the circle's area


class Outlines(NamedTuple):
    """Anticlockwise rings end to end, in degrees. Each ring repeats its first point."""

    points: Array
    starts: Rows  # one more than there are rings
    areas: Array  # square degrees

    @classmethod
    def of(cls, eddies: pd.DataFrame) -> Outlines:
        """A table with no `outline` column, such as one read from a CSV file, gets circles."""
        shapes = eddies["outline"].to_numpy() if "outline" in eddies else _circles(eddies)
        starts = np.concatenate([[0], np.cumsum(shapely.get_num_coordinates(shapes))])
        return cls(shapely.get_coordinates(shapes), starts, shapely.area(shapes))


def _circles(eddies: pd.DataFrame) -> np.ndarray:
    lat, lon, km = (eddies[name].to_numpy(float)[:, None] for name in ("lat", "lon", "radius_km"))
    offsets = km / KM_PER_DEGREE * np.exp(2j * np.pi * np.arange(CIRCLE_VERTICES) / CIRCLE_VERTICES)
    rings = np.stack([lon + offsets.real / np.cos(np.deg2rad(lat)), lat + offsets.imag], axis=-1)
    return np.asarray(shapely.polygons(rings))


@compiled
def shared_areas(outlines: Outlines, first: Rows, second: Rows) -> Array:
    """The square degrees that each pair of outlines have in common."""
    shared, longest = np.zeros(len(first)), 2
    for row in range(len(outlines.areas)):
        longest = max(longest, outlines.starts[row + 1] - outlines.starts[row])
    ends, other_ends = np.empty((longest, 2)), np.empty((longest, 2))
    for pair in range(len(first)):
        one, other = _ring(outlines, first[pair]), _ring(outlines, second[pair])
        south = max(one[:, 1].min(), other[:, 1].min())
        spacing = (min(one[:, 1].max(), other[:, 1].max()) - south) / SCAN_LINES
        shift = 360 * np.round((other[0, 0] - one[0, 0]) / 360)
        for line in range(SCAN_LINES if spacing > 0 else 0):
            lat = south + (line + 0.5) * spacing
            other_count = _crossings(other, lat, other_ends)
            # Two sets of intervals overlap by -1/2 of the sum of the distances between their ends,
            # each multiplied by the directions in which the two rings cross there.
            for a in range(_crossings(one, lat, ends)):
                for b in range(other_count):
                    distance = abs(ends[a, 0] - other_ends[b, 0] + shift)
                    shared[pair] -= spacing * ends[a, 1] * other_ends[b, 1] * distance / 2
    return shared


@compiled
def distances_km(outlines: Outlines, first: Rows, second: Rows) -> Array:
    """Modified Hausdorff distances: the larger of the two mean distances to the other outline."""
    degrees = np.empty(len(first))
    for pair in range(len(first)):
        one, other = _ring(outlines, first[pair]), _ring(outlines, second[pair])
        degrees[pair] = max(_mean_distance(one, other), _mean_distance(other, one))
    return KM_PER_DEGREE * degrees


@compiled
def _ring(outlines: Outlines, row: int) -> Array:
    return outlines.points[outlines.starts[row] : outlines.starts[row + 1]]


@compiled
def _crossings(ring: Array, lat: float, out: Array) -> int:
    """Write the longitude and direction of each crossing of a parallel, and return their count."""
    count = 0
    for k in range(len(ring) - 1):
        if (ring[k, 1] > lat) != (ring[k + 1, 1] > lat):
            rise = ring[k + 1, 1] - ring[k, 1]
            out[count, 0] = ring[k, 0] + (lat - ring[k, 1]) / rise * (ring[k + 1, 0] - ring[k, 0])
            out[count, 1], count = np.sign(rise), count + 1
    return count


@compiled
def _mean_distance(one: Array, other: Array) -> float:
    """From the points of one ring to the nearest side of another, in degrees of latitude."""
    cos_lat, total = np.cos(np.deg2rad(one[0, 1])), 0.0
    shift = 360 * np.round((other[0, 0] - one[0, 0]) / 360)
    for a in range(len(one) - 1):
        nearest = np.inf
        for b in range(len(other) - 1):
            x, y = cos_lat * (one[a, 0] + shift - other[b, 0]), one[a, 1] - other[b, 1]
            east, north = cos_lat * (other[b + 1, 0] - other[b, 0]), other[b + 1, 1] - other[b, 1]
            along = min(max((x * east + y * north) / (east**2 + north**2 + 1e-30), 0.0), 1.0)
            nearest = min(nearest, (x - along * east) ** 2 + (y - along * north) ** 2)
        total += np.sqrt(nearest)
    return total / (len(one) - 1)
