"""To regular latitudes and longitudes, from a curvilinear grid (ROMS, NEMO) or a reduced one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import Delaunay, KDTree, QhullError

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.quantities import Values
from offing.io.regions import TOLERANCE, Region, select_cells
from offing.io.sphere import KM_PER_DEGREE, Array, to_points

# No place within a grid is further from a cell's centre than 0.71 of the spacing.
REACH = 0.75


@dataclass(frozen=True)
class Regridding:
    """Linear interpolation between cell centres."""

    lat: Array
    lon: Array
    window: tuple[slice, slice]  # the rows and columns that it reads
    weights: csr_array

    def __call__(self, maps: Values) -> Values:
        """A new cell is sea if most of its weight is."""
        cells = maps.reshape(len(maps), -1).T
        sea = np.isfinite(cells)
        share = self.weights @ sea.astype(np.float32)
        values = self.weights @ np.where(sea, cells, 0) / np.where(share >= 0.5, share, np.nan)
        return np.asarray(values.T.reshape(len(maps), self.lat.size, self.lon.size), np.float32)


def from_curvilinear(lat: Array, lon: Array, region: Region | None) -> Regridding:
    """The new cells are as fine as the old, and the same whatever region is cut from them."""
    if min(lat.shape) < 2:
        raise InputError("its grid is curvilinear and only one cell wide")
    points = to_points(lat, lon)
    steps = np.array([_spacing(points, axis) for axis in (0, 1)])
    usual = np.nanmedian(steps[steps > 0])
    rows, columns = select_cells(*_axes(lat, lon, usual / KM_PER_DEGREE), region)
    check_size(1, rows.degrees.size, columns.degrees.size)
    targets = to_points(*np.meshgrid(rows.degrees, columns.degrees, indexing="ij")).reshape(-1, 3)

    reach = np.minimum(REACH * np.fmax.reduce(steps, axis=0), 4 * usual).ravel()
    placed, points = np.flatnonzero(np.isfinite(reach)), points.reshape(-1, 3)
    km = np.asarray(KDTree(targets).query(points[placed], distance_upper_bound=12 * usual)[0])
    near = placed[np.isfinite(km)]
    try:
        corners, weights = _triangles(points[near], targets)
    except (QhullError, ValueError):
        raise InputError(f"region {region} holds no cell of its curvilinear grid") from None
    corners = near[corners]
    # A triangle can span a bay that the grid itself bends around, or a block with no positions.
    apart = np.linalg.norm(points[corners] - targets[:, None], axis=-1)
    weights *= (apart <= reach[corners]).any(axis=1, keepdims=True)

    y, x = np.unravel_index(corners, lat.shape)
    window = slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
    shape = lat[window].shape
    sources = np.ravel_multi_index((y - y.min(), x - x.min()), shape).ravel()
    matrix = csr_array(
        (weights.ravel().astype(np.float32), sources, np.arange(0, sources.size + 1, 3)),
        (len(targets), shape[0] * shape[1]),
    )
    return Regridding(rows.degrees, columns.degrees, window, matrix)


def from_reduced(lat: Array, lon: Array, region: Region | None) -> Regridding:
    """From a list of points in rows of one latitude. Each row gets the longest row's longitudes."""
    latitudes, row_of, lengths = np.unique(lat, return_inverse=True, return_counts=True)
    rows, columns = select_cells(latitudes, lon[row_of == lengths.argmax()], region)
    check_size(1, rows.degrees.size, columns.degrees.size)
    shape = (rows.degrees.size, columns.degrees.size, 2)
    sources, weights = np.zeros(shape, np.intp), np.zeros(shape, np.float32)
    for number, row in enumerate(rows.positions):
        points = np.flatnonzero(row_of == row)
        points = points[np.argsort(lon[points] % 360)]
        ring, targets = lon[points] % 360, columns.degrees % 360
        gaps = np.diff(ring, append=ring[0] + 360)
        west = np.searchsorted(ring, targets + TOLERANCE) - 1  # -1 is the point before the seam
        past = np.maximum((targets - ring[west] + TOLERANCE) % 360 - TOLERANCE, 0)
        inside = (gaps[west] < 1.5 * gaps.min()) | (past < TOLERANCE)  # a cut row has two ends
        sources[number] = points[np.column_stack([west, (west + 1) % points.size])]
        weights[number] = (
            np.column_stack([gaps[west] - past, past]) * (inside / gaps[west])[:, None]
        )
    first, stop = sources.min(), sources.max() + 1
    matrix = csr_array(
        (weights.ravel(), sources.ravel() - first, np.arange(0, sources.size + 1, 2)),
        (sources.size // 2, stop - first),
    )
    return Regridding(rows.degrees, columns.degrees, (slice(0, 1), slice(first, stop)), matrix)


def _spacing(points: Array, axis: int) -> Array:
    """Each cell's distance to the further of its neighbours along an axis that have a position."""
    km = np.linalg.norm(np.diff(points, axis=axis), axis=-1)
    return np.asarray(np.fmax(*(np.insert(km, at, np.nan, axis) for at in (0, km.shape[axis]))))


def _axes(lat: Array, lon: Array, step: float) -> tuple[Array, Array]:
    south, north = np.nanmin(lat), np.nanmax(lat)
    ring = np.unique(lon[np.isfinite(lon)] % 360)
    gaps = np.diff(ring, append=ring[0] + 360)
    west = (ring[(gaps.argmax() + 1) % ring.size] + 180) % 360 - 180
    step = float(f"{step:.2g}")
    wide = float(f"{step / max(np.cos(np.deg2rad(np.nanmedian(np.abs(lat)))), 0.1):.2g}")
    rows = step * np.arange(np.ceil(south / step), np.floor(north / step) + 1)
    if gaps.max() < 3 * wide:
        return rows, np.linspace(-180, 180, round(360 / wide), endpoint=False)
    east = west + 360 - gaps.max()
    return rows, wide * np.arange(np.ceil(west / wide), np.floor(east / wide) + 1)


def _triangles(points: Array, targets: Array) -> tuple[NDArray[np.intp], Array]:
    """Each target's three corners and their weights, which are zero outside the grid.

    The plane is a stereographic one about the points' middle, so it has no seam and no pole.
    """
    middle = points.sum(axis=0)
    across = np.linalg.svd(middle[None])[2][1:]
    up = middle / np.linalg.norm(middle)

    def flat(places: Array) -> Array:
        height = np.linalg.norm(places, axis=1) + places @ up
        return np.asarray(places @ across.T / np.maximum(height, 1e-6)[:, None])

    mesh, spots = Delaunay(flat(points)), flat(targets)
    within = mesh.find_simplex(spots)
    frames = mesh.transform[within]
    first = np.einsum("tij,tj->ti", frames[:, :2], spots - frames[:, 2])
    weights = np.column_stack([first, 1 - first.sum(axis=1)])
    return mesh.simplices[within].astype(np.intp), np.where(within[:, None] < 0, 0, weights)
