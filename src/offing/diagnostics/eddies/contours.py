"""The outermost closed contour around each peak of a map. Compiled by numba, and cached on disk.

A region is grown from each peak, highest neighbour first, until it meets land, the edge or another
peak. Every contour above that level is closed, so only a few contours need to be traced.

A map must be padded with NaN where it ends. Columns are taken modulo the width, so a map with no
padding at its sides circles the globe. Positions are fractional (column, row) indices.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.io.sphere import Array

compiled = njit(cache=True, nogil=True, error_model="numpy")

Cells = NDArray[np.int64]

# The steps to the east, north, west and south. Each is a left turn from the one before.
STEP_X, STEP_Y = np.array([1, 0, -1, 0]), np.array([0, 1, 0, -1])

# How many inner contours are compared to find the fastest; chosen by judgement.
SPEED_CONTOURS = 12

# What is measured of each eddy. Areas are in cells, and the core is the fastest contour.
PROPERTIES = ("day", "column", "row", "core_area", "slope", "amplitude", "area", "vertices")


class Rules(NamedTuple):
    """What a closed contour must satisfy to be an eddy's outline."""

    min_amplitude: float
    min_cells: int
    max_cells: int
    min_prominence: float  # how far a second peak must rise above its saddle to count
    max_shape_error: float


class _Buffers(NamedTuple):
    """Arrays that are allocated once and reused for every peak."""

    visited: Cells  # for each cell of the map, the number of the last region that reached it
    heap_cells: Cells  # the cells that border the region, as a heap with the highest on top
    heap_heights: Array
    minima: Array  # the region's lowest height after each cell was added
    eastmost: Cells  # the row and column of its easternmost cell at that time
    ring: Array  # the x, y and slope of each vertex of the contour that was traced last


@compiled
def find_outlines(
    maps: Values, slopes: Values, aspect: Array, levels: Array, rules: Rules
) -> tuple[Array, Array]:
    """The `PROPERTIES` of the highs in (day, row, column) maps, and their vertices end to end.

    `aspect` is a cell's width over its height in each row. `levels` are in increasing order.
    """
    properties: list[float] = []
    vertices: list[float] = []
    number = 0
    capacity = 8 * rules.max_cells + 16  # a cell has eight neighbours
    buffers = _Buffers(
        np.zeros(maps.shape[1:], np.int64),
        np.empty(capacity, np.int64),
        np.empty(capacity),
        np.empty(rules.max_cells + 1),
        np.empty((rules.max_cells + 1, 2), np.int64),
        np.empty((capacity, 3)),
    )
    for day in range(len(maps)):
        surface, slope = maps[day], slopes[day]
        for row in range(1, surface.shape[0] - 1):
            for column in range(surface.shape[1]):
                if not _is_peak(surface, row, column):
                    continue
                number += 1
                size = _grow_region(surface, row, column, number, rules, buffers)
                minima = buffers.minima[: size + 1]
                level, ring = _outline(surface, slope, aspect[row], levels, minima, rules, buffers)
                if not len(ring):
                    continue
                for vertex in ring:
                    vertices.extend((vertex[0], vertex[1]))
                outline = (minima[0] - level, _centroid(ring)[2], float(len(ring)))
                core = _fastest_contour(surface, slope, level, minima, buffers)
                properties.extend((float(day), *core, *outline))
    return np.array(properties).reshape(-1, len(PROPERTIES)), np.array(vertices).reshape(-1, 2)


@compiled
def _at(surface: Values, row: int, column: int) -> float:
    return surface[row, _wrapped(column, surface.shape[1])]  # type: ignore[no-any-return]


@compiled
def _wrapped(column: int, width: int) -> int:
    return column + width if column < 0 else column - width if column >= width else column


@compiled
def _is_peak(surface: Values, row: int, column: int) -> bool:
    """Of cells that tie, the first in reading order counts as the highest."""
    here = surface[row, column]
    for y, x in ((0, 1), (1, 0), (1, 1), (1, -1)):
        if not (_at(surface, row + y, column + x) <= here > _at(surface, row - y, column - x)):
            return False
    return True


@compiled
def _grow_region(
    surface: Values, row: int, column: int, number: int, rules: Rules, buffers: _Buffers
) -> int:
    """Grow a region down from a peak, and return how many cells a closed contour can hold.

    This fills `buffers.minima` and `buffers.eastmost`. The last minimum stopped the growth.
    """
    visited, heap_cells, heap_heights, minima, eastmost, _ = buffers
    width, peak = surface.shape[1], float(surface[row, column])
    y = east_row = row
    x = west = east = column
    height = saddle = second_peak = peak
    size = size_at_saddle = heap_size = 0
    visited[row, column] = number
    while True:
        if height < saddle:
            saddle, second_peak, size_at_saddle = height, height, size
        second_peak, minima[size] = max(second_peak, height), saddle
        if x > east:
            east, east_row = x, y
        west = min(west, x)
        is_higher = height > peak or (height == peak and (y < row or (y == row and x < column)))
        # Two peaks that are each too small to be an eddy are taken together as one.
        larger_part = max(size_at_saddle, size - size_at_saddle)
        is_separate = second_peak - saddle >= rules.min_prominence
        if is_higher or (is_separate and larger_part >= rules.min_cells):
            return size
        if size == rules.max_cells or east - west + 3 >= width:
            return size
        for near_y in range(y - 1, y + 2):
            for near_x in range(x - 1, x + 2):
                wrapped = _wrapped(near_x, width)
                if np.isnan(surface[near_y, wrapped]):
                    return size
                if visited[near_y, wrapped] != number:
                    visited[near_y, wrapped] = number
                    cell = (near_y << 32) + near_x + width  # the row and column in one integer
                    _heap_push(heap_cells, heap_heights, heap_size, cell, surface[near_y, wrapped])
                    heap_size += 1
        eastmost[size, 0], eastmost[size, 1] = east_row, east
        size, heap_size = size + 1, heap_size - 1
        y, x, height = heap_cells[0] >> 32, (heap_cells[0] & 0xFFFFFFFF) - width, heap_heights[0]
        _heap_pop(heap_cells, heap_heights, heap_size)


# With `heapq` in place of the next two functions, finding eddies takes 15 to 20% longer.
@compiled
def _heap_push(cells: Cells, heights: Array, node: int, cell: int, height: float) -> None:
    while node and heights[(node - 1) // 2] < height:
        parent = (node - 1) // 2
        cells[node], heights[node], node = cells[parent], heights[parent], parent
    cells[node], heights[node] = cell, height


@compiled
def _heap_pop(cells: Cells, heights: Array, last: int) -> None:
    node = 0
    while 2 * node + 1 < last:
        child = 2 * node + 1
        child += child + 1 < last and heights[child + 1] > heights[child]
        if heights[child] <= heights[last]:
            break
        cells[node], heights[node], node = cells[child], heights[child], child
    cells[node], heights[node] = cells[last], heights[last]


@compiled
def _outline(
    surface: Values,
    slope: Values,
    aspect: float,
    levels: Array,
    minima: Array,
    rules: Rules,
    buffers: _Buffers,
) -> tuple[float, Array]:
    """The level and vertices of the lowest contour that meets the rules, or else no vertices."""
    for level in levels[np.searchsorted(levels, minima[-1]) :]:
        cells = _cells_above(minima, level)
        if cells < rules.min_cells or minima[0] - level < rules.min_amplitude:
            break
        ring, enclosed = _trace(surface, slope, level, buffers.eastmost[cells - 1], buffers.ring)
        if enclosed == cells and _shape_error(ring, aspect) <= rules.max_shape_error:
            return level, ring
    return 0.0, buffers.ring[:0]


@compiled
def _fastest_contour(
    surface: Values, slope: Values, outline_level: float, minima: Array, buffers: _Buffers
) -> tuple[float, float, float, float]:
    """The x, y, area and mean slope of the steepest contour between the outline and the peak."""
    x = y = area = steepest = -1.0
    for k in range(SPEED_CONTOURS):
        level = outline_level + (minima[0] - outline_level) * k / SPEED_CONTOURS
        start = buffers.eastmost[_cells_above(minima, level) - 1]
        ring, _ = _trace(surface, slope, level, start, buffers.ring)
        mean_slope = ring[:, 2].mean()
        if mean_slope > steepest:
            x, y, area = _centroid(ring)
            steepest = mean_slope
    return x, y, area, steepest


@compiled
def _cells_above(minima: Array, level: float) -> int:
    return len(minima) - np.searchsorted(minima[::-1], level, side="right")  # type: ignore[return-value]


@compiled
def _trace(
    surface: Values, slope: Values, level: float, start: Cells, ring: Array
) -> tuple[Array, int]:
    """Follow a contour anticlockwise from the east side of the cell `start`, writing into `ring`.

    Return its vertices and the number of cells that it encloses, which includes any hole.
    """
    y, x, side, count, enclosed = start[0], start[1], 0, 0, 0
    while count == 0 or y != start[0] or x != start[1] or side:
        out_y, out_x, left = y + STEP_Y[side], x + STEP_X[side], (side + 1) % 4
        fraction = (_at(surface, y, x) - level) / (_at(surface, y, x) - _at(surface, out_y, out_x))
        ring[count, 0], ring[count, 1] = x + fraction * STEP_X[side], y + fraction * STEP_Y[side]
        ring[count, 2] = (1 - fraction) * _at(slope, y, x) + fraction * _at(slope, out_y, out_x)
        count += 1
        enclosed += out_x if side == 0 else -x if side == 2 else 0  # east ends minus west ends
        if _at(surface, out_y + STEP_Y[left], out_x + STEP_X[left]) > level:  # turn right
            y, x, side = out_y + STEP_Y[left], out_x + STEP_X[left], (side + 3) % 4
        elif _at(surface, y + STEP_Y[left], x + STEP_X[left]) > level:  # go straight on
            y, x = y + STEP_Y[left], x + STEP_X[left]
        else:
            side = left
    return ring[:count], enclosed


@compiled
def _centroid(ring: Array) -> tuple[float, float, float]:
    """The x and y of a ring's centroid, and its area."""
    x = y = area = 0.0
    for k in range(1, len(ring) - 1):
        ax, ay = ring[k, 0] - ring[0, 0], ring[k, 1] - ring[0, 1]
        bx, by = ring[k + 1, 0] - ring[0, 0], ring[k + 1, 1] - ring[0, 1]
        triangle = (ax * by - ay * bx) / 2
        x, y, area = x + triangle * (ax + bx) / 3, y + triangle * (ay + by) / 3, area + triangle
    return ring[0, 0] + x / area, ring[0, 1] + y / area, area


@compiled
def _shape_error(ring: Array, aspect: float) -> float:
    """The area that a ring and its best-fitting circle do not share, over that circle's area."""
    x, y, squared_radius = _fit_circle(ring, aspect)
    area = shared = 0.0
    for k in range(len(ring)):
        ax, ay = aspect * ring[k - 1, 0] - x, ring[k - 1, 1] - y
        bx, by = aspect * ring[k, 0] - x, ring[k, 1] - y
        triangle, squared_distance = (ax * by - ay * bx) / 2, ((ax + bx) ** 2 + (ay + by) ** 2) / 4
        area += triangle
        shared += triangle * min(1.0, squared_radius / squared_distance)
    return 1 + (area - 2 * shared) / (np.pi * squared_radius)


@compiled
def _fit_circle(ring: Array, aspect: float) -> tuple[float, float, float]:
    """The centre and squared radius of the least-squares circle, with x scaled by `aspect`."""
    mean_x, mean_y = aspect * ring[:, 0].mean(), ring[:, 1].mean()
    xx = xy = yy = xr = yr = 0.0
    for k in range(len(ring)):
        x, y = aspect * ring[k, 0] - mean_x, ring[k, 1] - mean_y
        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        xr, yr = xr + x * (x * x + y * y), yr + y * (x * x + y * y)
    scale = 2 * (xx * yy - xy * xy)
    x, y = (xr * yy - yr * xy) / scale, (yr * xx - xr * xy) / scale
    return mean_x + x, mean_y + y, x * x + y * y + (xx + yy) / len(ring)
