"""Random errors that are correlated in space and time as a `Pattern` says, made a band at a time.

Each length of the pattern has shocks on a coarse grid of knots. A row of knots has its own seed, so
a cell's errors are the same whichever other cells are asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import Cells
from offing.forecasting.uncertainty.paths import in_scales, lasting_weights
from offing.forecasting.uncertainty.pattern import Pattern, cell_km
from offing.forecasting.uncertainty.variograms import tents
from offing.io.quantities import Values
from offing.preprocessing.grid import Grid

BAND_VALUES = 8_000_000  # of the paths that are held at once (32 MB). A judgement
KNOT_REACH = 2.5  # in lengths: a knot further off has under 0.2% of the nearest one's weight

# An area's mean hangs on the few fields that span this share of the region or more. Their sampling
# noise does not average out, and so is reduced. A judgement.
BROAD_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class ErrorFields:
    """The errors of so many `paths`, an even number, on so many `days` ahead."""

    pattern: Pattern
    grid: Grid
    days: int
    paths: int
    seed: int

    def bands(self, cells: Cells) -> Iterator[tuple[slice, Values]]:
        """Yield parts of the `cells`, each with its errors in scales as (path, day, cell)."""
        rows, columns = (axis[cells] for axis in self.grid.positions)
        used, starts = np.unique(rows, return_index=True)
        bounds, width = np.append(starts, cells.size), np.unique(columns).size
        for band in batches(used.size, BAND_VALUES // (self.paths * self.days * max(width, 1))):
            part = slice(bounds[band.start], bounds[band.stop])
            yield part, in_scales(self._normal(rows[part], columns[part]))

    def _normal(self, rows: Cells, columns: Cells) -> Values:
        """Half of the paths, as normal errors."""
        grid, pattern = self.grid, self.pattern
        (used_rows, row), (used_columns, column) = map(np.unique_inverse, (rows, columns))
        in_grid_range = pattern.lon + 360 * np.round((grid.lon.mean() - pattern.lon.mean()) / 360)
        north, east = (
            tents(pattern.lat, grid.lat[used_rows]),
            tents(in_grid_range, grid.lon[used_columns]),
        )
        shares = np.moveaxis(north.T @ pattern.shares_on(self.days) @ east, 1, -1)
        amplitudes, spacing = np.sqrt(shares, dtype=np.float32), cell_km(grid.lat, grid.lon)
        lasting, lengths = lasting_weights(pattern.sizes, self.days), [*pattern.lengths_km, np.inf]

        def field(number: int) -> Values:
            """As (row, column, day, path)."""
            (knot_rows, by_row), (knot_columns, by_column) = (
                _knots(used, lengths[number] / max(km, 1e-9))
                for used, km in zip((used_rows, used_columns), spacing, strict=True)
            )
            shape = self.days, self.paths // 2
            is_broad = lengths[number] >= BROAD_SHARE * max(np.multiply(spacing, grid.sea.shape))
            errors = np.empty((knot_rows.size, used_columns.size, *shape), np.float32)
            for out, knot in zip(errors, knot_rows, strict=True):
                random = np.random.default_rng([self.seed, number, knot])
                drawn = random.standard_normal((knot_columns[-1] + 1, *shape), np.float32)
                lasted = lasting @ (
                    _uncorrelated(drawn[knot_columns]) if is_broad else drawn[knot_columns]
                )
                out[:] = lasted if by_column is None else np.tensordot(by_column, lasted, 1)
            errors = errors if by_row is None else np.tensordot(by_row, errors, 1)
            errors *= amplitudes[number][..., None]
            return errors

        total = reduce(
            iadd, thread_map(field, np.flatnonzero(amplitudes.any(axis=(1, 2, 3))).tolist())
        )
        return np.ascontiguousarray(total[row, column].T)


def _uncorrelated(shocks: Values) -> Values:
    """Make each knot's (day, path) shocks exactly uncorrelated between days, over the paths."""
    basis, triangle = np.linalg.qr(shocks.mT)
    signs = np.sign(np.diagonal(triangle, axis1=1, axis2=2))
    return np.asarray(basis.mT * signs[..., None] * np.float32(shocks.shape[2] ** 0.5))


def _knots(cells: Cells, length: float) -> tuple[Cells, Values | None]:
    """The knots that reach some cells of an axis, and the (cell, knot) weights of their shocks.

    The `length` is in cells. If that is far under one, each cell is its own knot.
    """
    if length < 0.5:
        return cells, None
    if length > 1e6:
        return np.zeros(1, np.intp), np.ones((cells.size, 1), np.float32)
    position = cells / length + KNOT_REACH
    distances = position[:, None] - np.arange(int(position[-1] + KNOT_REACH) + 1)
    weights = np.where(np.abs(distances) <= KNOT_REACH, np.exp(-(distances**2)), 0)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    knots = np.flatnonzero(weights.any(axis=0))
    return knots, weights[:, knots].astype(np.float32)
