"""What the network reads: the recent changes, the slopes of the map, and how those interact.

For sea level the slopes are the geostrophic current. Its advection of the vorticity is the
nonlinear term of the quasi-geostrophic equation.
"""

from typing import NamedTuple

import numpy as np

from offing.io.quantities import Values

LAGS = np.array([1, 2, 3, 5, 8])  # the days over which changes are read; more did not help
DERIVED = 6  # the number of channels that `derived` gives
CHANNELS = LAGS.size + DERIVED + 3
REACH = 2  # the cells on each side that the derivatives read


class Maps(NamedTuple):
    """Samples as (sample, row, column, ...) arrays, which are zero on land."""

    changes: Values  # (..., lag): the issue day's anomaly less those at the `LAGS`
    anomaly: Values
    level: Values  # the absolute value
    sea: Values
    east: Values  # (sample, 2): the direction of east along the rows and columns

    def mirrored(self) -> Maps:
        """North for south with the sign changed, which leaves eddies' dynamics as they are."""
        signed = -self.changes[:, ::-1], -self.anomaly[:, ::-1], -self.level[:, ::-1]
        return Maps(*signed, self.sea[:, ::-1], self.east)


class Scaling(NamedTuple):
    """What brings the inputs and targets to a size of about one."""

    whitening: Values  # (lag, lag): decorrelates the changes
    derived_factor: Values  # (derived,)
    error_size: Values  # (lead,): the root mean square of the errors that the network learns

    def inputs(self, maps: Maps) -> tuple[Values, Values]:
        """The network's inputs, and its mask of the sea."""
        sea = maps.sea[..., None]
        # Products have long tails, which arcsinh shortens.
        scaled = np.arcsinh(derived(maps) * self.derived_factor)
        channels = maps.changes @ self.whitening, scaled, sea, sea * maps.east[:, None, None]
        return np.concatenate(channels, axis=-1, dtype=np.float32), sea


def derived(maps: Maps) -> Values:
    """The anomaly, the two slopes, the curvature, and the advection of curvature and of change."""
    sea = maps.sea
    (north, east), curvature = _slopes(maps.level, sea), _curvature(maps.level, sea)

    def advection(of: Values) -> Values:
        of_north, of_east = _slopes(of, sea)
        return east * of_north - north * of_east

    channels = (
        maps.anomaly,
        north,
        east,
        curvature,
        advection(curvature),
        advection(maps.changes[..., 0]),
    )
    return np.stack(channels, axis=-1)


def _steps(values: Values, sea: Values, axis: int) -> tuple[Values, Values]:
    """The differences to each cell's next and from its previous one, or zero at a coast."""
    values, sea = values.swapaxes(1, axis), sea.swapaxes(1, axis)
    steps = np.zeros((len(values), values.shape[1] + 1, values.shape[2]), np.float32)
    steps[:, 1:-1] = (values[:, 1:] - values[:, :-1]) * sea[:, 1:] * sea[:, :-1]
    return steps[:, 1:].swapaxes(1, axis), steps[:, :-1].swapaxes(1, axis)


def _slopes(values: Values, sea: Values) -> list[Values]:
    return [np.add(*_steps(values, sea, axis)) for axis in (1, 2)]


def _curvature(values: Values, sea: Values) -> Values:
    return np.asarray(sum(np.subtract(*_steps(values, sea, axis)) for axis in (1, 2)))
