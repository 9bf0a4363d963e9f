"""Interpolate a curvilinear grid (ROMS, NEMO) or a reduced one (GRIB) to a regular grid.

SciPy is imported only where it is used, since it is slow to import and most grids are regular.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.quantities import Values
from offing.io.regions import TOLERANCE, Region, select_cells
from offing.io.sphere import KM_PER_DEGREE, Array, to_points

# A target is within the grid if a cell's centre is at most this many of that cell's spacings away.
# No point of a square grid is further than 0.71 from one.
MAX_DISTANCE = 0.75

# These two are judgements, in units of the grid's median spacing.
MAX_DISTANCE_OVERALL = 4  # caps the above, where a cell's neighbour lies across a fold or a gap
SEARCH_RADIUS = 12  # only the cells this close to a target are triangulated


@dataclass(frozen=True)
class Regridding:
    """Linear interpolation between cell centres."""

    lat: Array  # the axes of the regular grid
    lon: Array
    window: tuple[slice, slice]  # the stored rows and columns that it reads
    weights: Any  # a sparse matrix of (target, cell of the window)

    @classmethod
    def of(
        cls, lat: Array, lon: Array, y: NDArray[np.intp], x: NDArray[np.intp], weights: Array
    ) -> Regridding:
        """`y`, `x` and `weights` are (target, source): the stored cells that give each target."""
        from scipy.sparse import csr_array

        window = slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
        height, width = np.ptp(y) + 1, np.ptp(x) + 1
        sources = (y - y.min()) * width + x - x.min()
        starts = np.arange(0, sources.size + 1, sources.shape[1])
        entries = weights.ravel().astype(np.float32), sources.ravel(), starts
        return cls(lat, lon, window, csr_array(entries, (len(sources), height * width)))

    def __call__(self, maps: Values) -> Values:
        """Interpolate (time, row, column) maps. A target is sea if half of its weight is at sea."""
        cells = maps.reshape(len(maps), -1).T
        sea = np.isfinite(cells)
        at_sea = self.weights @ sea.astype(np.float32)
        values = self.weights @ np.where(sea, cells, 0) / np.where(at_sea >= 0.5, at_sea, np.nan)
        return np.asarray(values.T.reshape(len(maps), self.lat.size, self.lon.size), np.float32)


# The latest triangulation, by a digest of its grids. Making it is most of the cost of reading a
# curvilinear file, and each further variable, block of days and pass over the files needs it again.
_latest: dict[bytes, Regridding] = {}


def from_curvilinear(lat: Array, lon: Array, region: Region | None) -> Regridding:
    """Regrid from two-dimensional axes, by Delaunay triangulation.

    The new cells are as fine as the old, and are the same whatever region is cut from them.
    """
    if min(lat.shape) < 2:
        raise InputError("its grid is curvilinear and only one cell wide")
    points = to_points(lat, lon)
    spacings = np.array([_spacing(points, axis) for axis in (0, 1)])
    median = np.nanmedian(spacings[spacings > 0])
    (_, rows), (_, columns) = select_cells(*_regular_axes(lat, lon, median / KM_PER_DEGREE), region)
    check_size(1, rows.size, columns.size)
    grids = np.concatenate([lat.shape, lat, lon, rows, columns], axis=None)
    if known := _latest.get(key := hashlib.sha256(grids.data).digest()):
        return known

    from scipy.spatial import KDTree, QhullError

    targets = to_points(*np.meshgrid(rows, columns, indexing="ij")).reshape(-1, 3)
    reach = np.minimum(MAX_DISTANCE * np.fmax(*spacings), MAX_DISTANCE_OVERALL * median).ravel()
    placed, points = np.flatnonzero(np.isfinite(reach)), points.reshape(-1, 3)
    km, _ = KDTree(targets).query(points[placed], distance_upper_bound=SEARCH_RADIUS * median)
    near = placed[np.isfinite(km)]
    try:
        corners, weights = _triangulate(points[near], targets)
    except QhullError, ValueError:
        raise InputError(f"region {region} holds no cell of its curvilinear grid") from None
    corners = near[corners]
    # A triangle can span a bay that the grid itself bends around, or a block with no positions.
    distances = np.linalg.norm(points[corners] - targets[:, None], axis=-1)
    weights *= (distances <= reach[corners]).any(axis=1, keepdims=True)
    y, x = np.unravel_index(corners, lat.shape)
    _latest.clear()
    return _latest.setdefault(key, Regridding.of(rows, columns, y, x, weights))


def from_reduced(lat: Array, lon: Array, region: Region | None) -> Regridding:
    """Regrid from a list of points that lie in rows of one latitude, along each row.

    Every row gets the longitudes of the longest.
    """
    latitudes, row_of, lengths = np.unique(lat, return_inverse=True, return_counts=True)
    rows, columns = select_cells(latitudes, lon[row_of == lengths.argmax()], region)
    check_size(1, rows.degrees.size, columns.degrees.size)
    sources, weights, targets = [], [], columns.degrees % 360
    for row in rows.positions:
        points = np.flatnonzero(row_of == row)
        points = points[np.argsort(lon[points] % 360)]
        ring = lon[points] % 360
        gaps = np.diff(ring, append=ring[0] + 360)
        west = np.searchsorted(ring, targets + TOLERANCE) - 1  # -1 is the point before the seam
        offset = np.maximum((targets - ring[west] + TOLERANCE) % 360 - TOLERANCE, 0)
        # The wide gap between the two ends of a regional row is not interpolated across.
        inside = (gaps[west] < 1.5 * gaps.min()) | (offset < TOLERANCE)
        sources.append(points[np.column_stack([west, (west + 1) % points.size])])
        weights.append(np.transpose(np.array([gaps[west] - offset, offset]) * inside / gaps[west]))
    x = np.concatenate(sources)
    return Regridding.of(rows.degrees, columns.degrees, 0 * x, x, np.concatenate(weights))


def _spacing(points: Array, axis: int) -> Array:
    """Each cell's distance in km to the further of its two neighbours along an axis."""
    km = np.linalg.norm(np.diff(points, axis=axis), axis=-1)
    return np.asarray(np.fmax(*(np.insert(km, at, np.nan, axis) for at in (0, km.shape[axis]))))


def _regular_axes(lat: Array, lon: Array, spacing: float) -> tuple[Array, Array]:
    """Axes that cover a grid with roughly square cells. Their steps are rounded to two figures."""
    lat_step = float(f"{spacing:.2g}")
    cosine = max(np.cos(np.deg2rad(np.nanmedian(np.abs(lat)))), 0.1)
    lon_step = float(f"{lat_step / cosine:.2g}")
    rows = _multiples(lat_step, np.nanmin(lat), np.nanmax(lat))
    ring = np.unique(lon[np.isfinite(lon)] % 360)
    gaps = np.diff(ring, append=ring[0] + 360)
    if gaps.max() < 3 * lon_step:  # the grid circles the globe
        return rows, np.linspace(-180, 180, round(360 / lon_step), endpoint=False)
    west = (ring[(gaps.argmax() + 1) % ring.size] + 180) % 360 - 180
    return rows, _multiples(lon_step, west, west + 360 - gaps.max())


def _multiples(step: float, low: float, high: float) -> Array:
    return np.asarray(step * np.arange(np.ceil(low / step), np.floor(high / step) + 1))


def _triangulate(points: Array, targets: Array) -> tuple[NDArray[np.intp], Array]:
    """Each target's three corners and their barycentric weights, which are zero outside the grid.

    The projection is stereographic about the points' centre, so it has no seam and no pole.
    """
    from scipy.spatial import Delaunay

    centre = points.sum(axis=0)
    plane, normal = np.linalg.svd(centre[None])[2][1:], centre / np.linalg.norm(centre)

    def project(places: Array) -> Array:
        height = np.linalg.norm(places, axis=1) + places @ normal
        return np.asarray(places @ plane.T / np.maximum(height, 1e-6)[:, None])

    mesh, projected = Delaunay(project(points)), project(targets)
    triangle = mesh.find_simplex(projected)
    transform = mesh.transform[triangle]
    first_two = np.einsum("tij,tj->ti", transform[:, :2], projected - transform[:, 2])
    weights = np.column_stack([first_two, 1 - first_two.sum(axis=1)])
    return mesh.simplices[triangle].astype(np.intp), np.where(triangle[:, None] < 0, 0, weights)
