"""Carry drifters through maps of currents, by the classical Runge–Kutta method.

The currents are interpolated linearly in space and in time. Near a coast, only the corners at sea
count. A drifter stops where its next step would end in a cell with no current, or off the grid.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values
from offing.io.regions import edges
from offing.io.sphere import KM_PER_DEGREE, Array, circles_globe

STATES = np.array(["drifting", "stranded", "left the maps"])
DRIFTING, STRANDED, LEFT = range(3)

# Each day, a drifter takes so many steps for each cell that it would cross at its present speed,
# within these bounds. The error of the integration is then far under that of the interpolation.
STEPS_PER_CELL, FEWEST_STEPS, MOST_STEPS = 1.5, 3, 288

DEGREES_A_DAY = 86_400 / (1000 * KM_PER_DEGREE)  # at 1 m/s
BATCH_DRIFTERS = 512  # for one thread

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp"})


class Tracks(NamedTuple):
    """Arrays as (day, drifter). Longitudes are continuous along a track."""

    lat: Array
    lon: Array
    state: NDArray[np.int8]  # a position in `STATES`

    def at(self, index: Any) -> Tracks:
        return Tracks(self.lat[index], self.lon[index], self.state[index])

    @classmethod
    def starting_at(cls, lat: Array, lon: Array) -> Tracks:
        return cls(lat[None], lon[None], np.zeros((1, lat.size), np.int8))


def advect(u: Values, v: Values, days: np.ndarray, lat: Array, lon: Array, start: Tracks) -> Tracks:
    """Continue some tracks from their last day, which is the first of the `days`.

    `u` and `v` are (map, lat, lon) currents in m/s. `days` gives each map's day, as rising whole
    numbers. The result has every day from the first to the last.
    """
    east = u * (DEGREES_A_DAY / np.cos(np.deg2rad(lat))).astype(np.float32)[:, None]
    rates = np.stack([east + 0 * v, v * np.float32(DEGREES_A_DAY)], axis=1)
    if is_global := circles_globe(lon):
        rates, lon = np.concatenate([rates, rates[..., :1]], axis=3), np.append(lon, lon[0] + 360)
    bounds = np.array([edges(axis)[[0, -1]] for axis in (lat, lon)])
    shape = days[-1] - days[0] + 1, start.lat.shape[1]
    tracks = Tracks(*(np.broadcast_to(array[-1], shape).copy() for array in start))
    grid = rates, (days - days[0]).astype(np.int64), lat, lon, bounds, is_global

    def carry(drifters: slice) -> None:
        _carry(*grid, *tracks, drifters.start, drifters.stop)

    thread_map(carry, batches(shape[1], BATCH_DRIFTERS))
    return tracks


@compiled
def _carry(
    rates: Values,
    days: np.ndarray,
    lat: Array,
    lon: Array,
    bounds: Array,
    is_global: bool,
    north: Array,
    east: Array,
    state: NDArray[np.int8],
    first: int,
    stop: int,
) -> None:
    """Fill in the tracks of the drifters from `first` to `stop`. `rates` are in degrees a day."""
    before, height, width = 0, np.diff(lat).min(), np.diff(lon).min()
    for day in range(len(north) - 1):
        before += day >= days[before + 1]
        pair, span = rates[before : before + 2], days[before + 1] - days[before]
        for drifter in range(first, stop):
            y, x, now = north[day, drifter], east[day, drifter], state[day, drifter]
            t = (day - days[before]) / span
            u1, v1, _ = _rate(pair, lat, lon, is_global, t, y, x)
            crossed = max(abs(u1) / width, abs(v1) / height)
            steps = min(max(int(STEPS_PER_CELL * crossed) + 1, FEWEST_STEPS), MOST_STEPS)
            dt, h = 1 / steps, 1 / steps / span
            for _ in range(steps if now == DRIFTING else 0):
                u2, v2, _ = _rate(
                    pair, lat, lon, is_global, t + h / 2, y + dt / 2 * v1, x + dt / 2 * u1
                )
                u3, v3, _ = _rate(
                    pair, lat, lon, is_global, t + h / 2, y + dt / 2 * v2, x + dt / 2 * u2
                )
                u4, v4, _ = _rate(pair, lat, lon, is_global, t + h, y + dt * v3, x + dt * u3)
                to_y = y + dt / 6 * (v1 + 2 * v2 + 2 * v3 + v4)
                to_x = x + dt / 6 * (u1 + 2 * u2 + 2 * u3 + u4)
                t += h
                u1, v1, at_sea = _rate(pair, lat, lon, is_global, t, to_y, to_x)
                inside = bounds[0, 0] <= to_y <= bounds[0, 1]
                if not (inside and (is_global or bounds[1, 0] <= to_x <= bounds[1, 1])):
                    now = LEFT
                    break
                if not at_sea:
                    now = STRANDED
                    break
                y, x = to_y, to_x
            north[day + 1, drifter], east[day + 1, drifter], state[day + 1, drifter] = y, x, now


@njit(inline="always")
def _rate(
    pair: Values, lat: Array, lon: Array, is_global: bool, later: float, y: float, x: float
) -> tuple[float, float, bool]:
    """The rates east and north between two maps, and whether the nearest cell has a current."""
    row, up = _locate(lat, y)
    column, right = _locate(lon, lon[0] + (x - lon[0]) % 360 if is_global else x)
    u = v = total = 0.0
    at_sea = False
    for i in range(2):
        for j in range(2):
            u0, u1 = pair[0, 0, row + i, column + j], pair[1, 0, row + i, column + j]
            if not np.isnan(u0 + u1):
                v0, v1 = pair[0, 1, row + i, column + j], pair[1, 1, row + i, column + j]
                weight = (up if i else 1 - up) * (right if j else 1 - right)
                u += weight * (u0 + later * (u1 - u0))
                v += weight * (v0 + later * (v1 - v0))
                total += weight
                at_sea |= i == (up > 0.5) and j == (right > 0.5)
    scale = 1 / max(total, 1e-12)
    return u * scale, v * scale, at_sea


@njit(inline="always")
def _locate(axis: Array, degrees: float) -> tuple[int, float]:
    """The cell at or before a position, and the fraction of the way to the next."""
    last = len(axis) - 2
    cell = min(max(int((degrees - axis[0]) / (axis[-1] - axis[0]) * (last + 1)), 0), last)
    while cell > 0 and degrees < axis[cell]:  # the axis may be uneven
        cell -= 1
    while cell < last and degrees > axis[cell + 1]:
        cell += 1
    return cell, min(max((degrees - axis[cell]) / (axis[cell + 1] - axis[cell]), 0.0), 1.0)
