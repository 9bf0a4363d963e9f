"""The outermost closed contour around each peak of a map. Compiled, and cached on disk.

From each peak, cells are flooded highest first until the water meets land, the edge or another
peak. Every contour above that level is closed, so only the few that matter are ever traced.

A map comes fenced by NaN where it ends. Columns are taken modulo the width, so a map with no fence
at its sides circles the globe. Positions are fractional (column, row) indices.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.io.sphere import Array

compiled = njit(cache=True, nogil=True, error_model="numpy")

Cells = NDArray[np.int64]

# East, north, west, south: each is a left turn from the one before.
EAST, NORTH = np.array([1, 0, -1, 0]), np.array([0, 1, 0, -1])

# Inner contours tried in looking for the fastest.
SPEED_CONTOURS = 12

# What is found of each eddy. Areas are in cells.
FACTS = ("day", "column", "row", "amplitude", "area", "core_area", "slope", "vertices")


class Rules(NamedTuple):
    least_amplitude: float
    least_cells: int
    most_cells: int
    second_peak: float  # how far one must rise above its saddle to count
    shape_error: float


@compiled
def find_peaks(
    maps: Values, slopes: Values, aspect: Array, levels: Array, rules: Rules
) -> tuple[Array, Array]:
    """The `FACTS` of the eddies in (day, row, column) maps, and their outlines end to end.

    `aspect` is a cell's width over its height in each row, and `levels` rise.
    """
    facts, outlines = np.empty((256, len(FACTS))), np.empty((4096, 2))
    found = vertices = flood = 0
    marks = np.zeros(maps.shape[1:], np.int64)
    room = 8 * rules.most_cells + 16
    shore, heights = np.empty(room, np.int64), np.empty(room)
    floors, eastmost = np.empty(rules.most_cells + 1), np.empty((rules.most_cells + 1, 2), np.int64)
    ring = np.empty((room, 3))
    for day in range(len(maps)):
        level, slope = maps[day], slopes[day]
        for row in range(1, level.shape[0] - 1):
            for column in range(level.shape[1]):
                if not _is_peak(level, row, column):
                    continue
                flood += 1
                size = _flood(
                    level, row, column, rules, marks, flood, shore, heights, floors, eastmost
                )
                peak, floor = level[row, column], floors[: size + 1]
                edge, count = _outline(
                    level, slope, peak, aspect[row], levels, floor, eastmost, rules, ring
                )
                if not count:
                    continue
                facts, outlines = _grown(facts, found + 1), _grown(outlines, vertices + count)
                for k in range(count):
                    outlines[vertices + k, 0], outlines[vertices + k, 1] = ring[k, 0], ring[k, 1]
                area = _centroid(ring, count)[2]
                x, y, core, steepest = _core(level, slope, peak, edge, floor, eastmost, ring)
                own = (float(day), x, y, peak - edge, area, core, steepest, float(count))
                for k in range(len(own)):
                    facts[found, k] = own[k]
                found, vertices = found + 1, vertices + count
    return facts[:found], outlines[:vertices]


@compiled
def _grown(table: Array, rows: int) -> Array:
    if rows <= len(table):
        return table
    larger = np.empty((2 * rows, table.shape[1]))
    for row in range(len(table)):
        for column in range(table.shape[1]):
            larger[row, column] = table[row, column]
    return larger


@compiled
def _at(level: Values, row: int, column: int) -> float:
    return level[row, _wrapped(column, level.shape[1])]  # type: ignore[no-any-return]


@compiled
def _wrapped(column: int, width: int) -> int:
    return column + width if column < 0 else column - width if column >= width else column


@compiled
def _is_peak(level: Values, row: int, column: int) -> bool:
    """Of cells that tie, the first in reading order counts as the highest."""
    here = level[row, column]
    for y, x in ((0, 1), (1, 0), (1, 1), (1, -1)):
        if not (here >= _at(level, row + y, column + x) and here > _at(level, row - y, column - x)):
            return False
    return True


@compiled
def _flood(
    level: Values,
    row: int,
    column: int,
    rules: Rules,
    marks: Cells,
    flood: int,
    shore: Cells,
    heights: Array,
    floors: Array,
    eastmost: Cells,
) -> int:
    """Flood down from a peak, and return how many cells a closed contour can hold.

    After cell k, `floors` has the lowest level so far and `eastmost` a cell on the outer rim. The
    last floor is the level that stopped the flood. `shore` and `heights` are a heap.
    """
    width, peak = level.shape[1], level[row, column]
    y, x, west, east, height, floor = row, column, column, column, float(peak), float(peak)
    marks[row, column], rim, waiting, size, saddle, top = flood, row, 0, 0, 0, floor
    while True:
        if height < floor:
            floor, top, saddle = height, height, size
        top = max(top, height)
        floors[size] = floor
        if x > east:
            east, rim = x, y
        west = min(west, x)
        higher = height > peak or (height == peak and (y < row or (y == row and x < column)))
        # Twin peaks that are each too small for an eddy make one between them.
        parted = (
            top - floor >= rules.second_peak and max(saddle, size - saddle) >= rules.least_cells
        )
        if higher or parted:
            return size
        if size == rules.most_cells or east - west + 3 >= width:
            return size
        for near_y in range(y - 1, y + 2):
            for near_x in range(x - 1, x + 2):
                wrapped = _wrapped(near_x, width)
                if np.isnan(level[near_y, wrapped]):
                    return size
                if marks[near_y, wrapped] != flood:
                    marks[near_y, wrapped] = flood
                    cell = (near_y << 32) + near_x + width
                    _push(shore, heights, waiting, cell, level[near_y, wrapped])
                    waiting += 1
        eastmost[size, 0], eastmost[size, 1] = rim, east
        size, waiting = size + 1, waiting - 1
        y, x, height = shore[0] >> 32, (shore[0] & 0xFFFFFFFF) - width, heights[0]
        _drop_top(shore, heights, waiting)


@compiled
def _push(cells: Cells, heights: Array, at: int, cell: int, height: float) -> None:
    while at and heights[(at - 1) // 2] < height:
        above = (at - 1) // 2
        cells[at], heights[at], at = cells[above], heights[above], above
    cells[at], heights[at] = cell, height


@compiled
def _drop_top(cells: Cells, heights: Array, last: int) -> None:
    at = 0
    while 2 * at + 1 < last:
        below = 2 * at + 1
        below += below + 1 < last and heights[below + 1] > heights[below]
        if heights[below] <= heights[last]:
            break
        cells[at], heights[at], at = cells[below], heights[below], below
    cells[at], heights[at] = cells[last], heights[last]


@compiled
def _outline(
    level: Values,
    slope: Values,
    peak: float,
    aspect: float,
    levels: Array,
    floors: Array,
    eastmost: Cells,
    rules: Rules,
    ring: Array,
) -> tuple[float, int]:
    """Leave in `ring` the lowest contour that keeps the rules. Return its level and length."""
    for edge in levels[np.searchsorted(levels, floors[-1]) :]:
        cells = _cells_above(floors, edge)
        if cells < rules.least_cells or peak - edge < rules.least_amplitude:
            break
        count, enclosed = _trace(level, slope, edge, eastmost[cells - 1], ring)
        if enclosed == cells and _shape_error(ring, count, aspect) <= rules.shape_error:
            return edge, count
    return 0.0, 0


@compiled
def _core(
    level: Values,
    slope: Values,
    peak: float,
    edge: float,
    floors: Array,
    eastmost: Cells,
    ring: Array,
) -> tuple[float, float, float, float]:
    """The centre, area and mean slope of the steepest contour, where the eddy turns fastest."""
    x = y = area = steepest = -1.0
    for k in range(SPEED_CONTOURS):
        inner = edge + (peak - edge) * k / SPEED_CONTOURS
        count, _ = _trace(level, slope, inner, eastmost[_cells_above(floors, inner) - 1], ring)
        mean = 0.0
        for vertex in range(count):
            mean += ring[vertex, 2] / count
        if mean > steepest:
            (x, y, area), steepest = _centroid(ring, count), mean
    return x, y, area, steepest


@compiled
def _cells_above(floors: Array, edge: float) -> int:
    return len(floors) - np.searchsorted(floors[::-1], edge, side="right")  # type: ignore[return-value]


@compiled
def _trace(level: Values, slope: Values, edge: float, start: Cells, ring: Array) -> tuple[int, int]:
    """Walk a contour anticlockwise from east of a cell, noting x, y and slope at each crossing.

    Return the crossings, and the cells enclosed: more than were flooded if there is a hole.
    """
    y, x, out, count, enclosed = start[0], start[1], 0, 0, 0
    while count == 0 or y != start[0] or x != start[1] or out:
        out_y, out_x, left = y + NORTH[out], x + EAST[out], (out + 1) % 4
        share = (_at(level, y, x) - edge) / (_at(level, y, x) - _at(level, out_y, out_x))
        ring[count, 0], ring[count, 1] = x + share * EAST[out], y + share * NORTH[out]
        ring[count, 2] = (1 - share) * _at(slope, y, x) + share * _at(slope, out_y, out_x)
        count, enclosed = count + 1, enclosed + (out_x if out == 0 else -x if out == 2 else 0)
        if _at(level, out_y + NORTH[left], out_x + EAST[left]) > edge:
            y, x, out = out_y + NORTH[left], out_x + EAST[left], (out + 3) % 4
        elif _at(level, y + NORTH[left], x + EAST[left]) > edge:
            y, x = y + NORTH[left], x + EAST[left]
        else:
            out = left
    return count, enclosed


@compiled
def _centroid(ring: Array, count: int) -> tuple[float, float, float]:
    """A ring's x, y and area."""
    x = y = area = 0.0
    for k in range(1, count - 1):
        ax, ay = ring[k, 0] - ring[0, 0], ring[k, 1] - ring[0, 1]
        bx, by = ring[k + 1, 0] - ring[0, 0], ring[k + 1, 1] - ring[0, 1]
        triangle = (ax * by - ay * bx) / 2
        x, y, area = x + triangle * (ax + bx) / 3, y + triangle * (ay + by) / 3, area + triangle
    return ring[0, 0] + x / area, ring[0, 1] + y / area, area


@compiled
def _shape_error(ring: Array, count: int, aspect: float) -> float:
    """The area that a ring and its best-fitting circle do not share, over that circle's."""
    x, y, squared_radius = _circle(ring, count, aspect)
    area = shared = 0.0
    for k in range(count):
        before = k - 1 if k else count - 1
        ax, ay = aspect * ring[before, 0] - x, ring[before, 1] - y
        bx, by = aspect * ring[k, 0] - x, ring[k, 1] - y
        triangle, reach = (ax * by - ay * bx) / 2, ((ax + bx) ** 2 + (ay + by) ** 2) / 4
        area, shared = area + triangle, shared + triangle * min(1.0, squared_radius / reach)
    return 1 + (area - 2 * shared) / (np.pi * squared_radius)


@compiled
def _circle(ring: Array, count: int, aspect: float) -> tuple[float, float, float]:
    """The centre and squared radius of the least-squares circle, with x scaled by `aspect`."""
    mean_x = mean_y = xx = xy = yy = xr = yr = 0.0
    for k in range(count):
        mean_x, mean_y = mean_x + aspect * ring[k, 0] / count, mean_y + ring[k, 1] / count
    for k in range(count):
        x, y = aspect * ring[k, 0] - mean_x, ring[k, 1] - mean_y
        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        xr, yr = xr + x * (x * x + y * y), yr + y * (x * x + y * y)
    scale = 2 * (xx * yy - xy * xy)
    x, y = (xr * yy - yr * xy) / scale, (yr * xx - xr * xy) / scale
    return mean_x + x, mean_y + y, x * x + y * y + (xx + yy) / count
