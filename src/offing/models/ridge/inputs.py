"""The regression's inputs, built for a batch of cells over a run of issue days."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from offing.executor.parallel import batches, thread_map
from offing.executor.tiles import Cells
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.baselines import LEVEL_DAYS
from offing.preprocessing.climatology import harmonics
from offing.preprocessing.grid import Grid
from offing.preprocessing.running_sums import running_totals

# These constants, and the defaults of `Layout`, say what the regression reads. More lags and
# harmonics were tried, and gained under 0.3% on validation days.
MEAN_DAYS = (30, 75)
SEASON_LAGS = (0, 1, 3)
CLIPPING_DAYS = 60  # over which the typical size of a day's change is measured
WEEK_DAYS = 8  # of the mean from which today's departure is an input
SIGMAS = (1, 2, 4, 8)  # of the Gaussian smoothing, in cells
WINDOW = max(MEAN_DAYS)  # the days that are read one by one

# Cell-days in one batch: its inputs then stay in the processor's cache.
BATCH_SIZE = 10_000
SMOOTHED_DAYS, SMOOTHED_VALUES = 64, 200_000  # the least that one thread smooths at once


class Input(NamedTuple):
    kind: str
    series: int  # which neighbour, smoothed map or the like
    lag: int  # days before the issue day, or the days in a mean


class Layout(NamedTuple):
    """Which days and cells the inputs read. A fitted model keeps its layout with its weights."""

    cell_lags: tuple[int, ...] = (*range(10), 12, 15, 20)
    neighbour_lags: tuple[int, ...] = (0, 1, 2, 4)
    smooth_lags: tuple[int, ...] = (0, 1, 2, 3, 5, 8)
    gradient_lags: tuple[int, ...] = (0, 1, 3)
    level_days: tuple[int, ...] = (180, LEVEL_DAYS, 730)
    reach: int = 16  # cells, past which the smoothing is cut off; more costs memory for no gain
    history: int = 7  # the fewest days that a forecast can start from

    @classmethod
    def stored_in(cls, weights: xr.Dataset) -> Layout:
        stored = json.loads(weights.attrs["layout"]).items()
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored}
        return cls(**fields)

    @property
    def attrs(self) -> dict[str, str]:
        return {"layout": json.dumps(self._asdict())}

    @property
    def needs(self) -> Needs:
        return Needs(self.history, WINDOW, max(self.level_days, default=0), halo=self.reach + 1)

    @property
    def inputs(self) -> list[Input]:
        """In the order that `Inputs.of` gives them."""
        groups = (
            ("cell", 1, self.cell_lags),
            ("neighbour", 4, self.neighbour_lags),
            ("smooth", len(SIGMAS), self.smooth_lags),
            ("eastward", len(SIGMAS), self.gradient_lags),
            ("northward", len(SIGMAS), self.gradient_lags),
            ("outer", 8, (0,)),
            ("mean", 1, MEAN_DAYS),
            ("seasonal", 2, (*SEASON_LAGS, *MEAN_DAYS)),
            ("clipped", 8, (0,)),
            ("level", 1, self.level_days),
        )
        return [
            Input(kind, series, lag)
            for kind, count, lags in groups
            for lag in lags
            for series in range(count)
        ]

    def are(self, *kinds: str) -> np.ndarray:
        """Which inputs are of these kinds."""
        return np.array([each.kind in kinds for each in self.inputs])


class Inputs:
    """Inputs for the issue days `days` of a tile.

    Days before the record repeat its first day as lags, and count as zero in means.
    """

    def __init__(self, history: History, days: slice, layout: Layout) -> None:
        self.history, self.days, self.layout = history, days, layout
        self.count = days.stop - days.start
        with_halo, inner = history.with_halo, history.cells_within_halo
        # The days of the window that come before the record.
        self.padding = max(WINDOW - 1 - days.start, 0)
        self.with_halo = with_halo.values[:, days.start + 1 - WINDOW + self.padding : days.stop]
        if self.padding:
            self.with_halo = np.pad(self.with_halo, ((0, 0), (self.padding, 0)), mode="edge")
        self.anomalies = self.with_halo if with_halo is history else self.with_halo[inner]
        # The eight outer cells are the diagonal neighbours, and those two steps away.
        neighbours = with_halo.grid.neighbours
        west, east, south, north = neighbours.T
        diagonals = (west, south), (west, north), (east, south), (east, north)
        self.outer = np.stack(
            [a[b[inner]] for a, b in (*diagonals, *((way, way) for way in neighbours.T))], 1
        )
        self.neighbours = neighbours[inner]
        near = np.union1d(inner, self.neighbours)
        recent = self.with_halo[:, -(self.count + max(layout.smooth_lags)) :]
        self.smooth = _smoothed(recent, with_halo.grid, near, layout.reach)
        self.centre = np.searchsorted(near, inner)
        self.sides = np.searchsorted(near, self.neighbours)
        self.season = harmonics(history.dates[days], 1).astype(np.float32)

    def batches(self) -> list[slice]:
        return batches(len(self.anomalies), BATCH_SIZE // (self.count + 10))

    def of(self, cells: slice) -> Values:
        """The inputs as (cell, input, issue day)."""
        anomalies, (west, east, south, north) = self.anomalies[cells, None], self.sides[cells].T
        smooth, layout = self.smooth[self.centre[cells]], self.layout
        *means, week = self._running_means(anomalies, (*MEAN_DAYS, WEEK_DAYS))
        issues = np.arange(self.days.start, self.days.stop)
        inputs = [
            *self._lagged(anomalies, layout.cell_lags),
            *self._lagged(self.with_halo[self.neighbours[cells]], layout.neighbour_lags),
            *self._lagged(smooth, layout.smooth_lags),
            *self._lagged(self.smooth[east] - self.smooth[west], layout.gradient_lags),
            *self._lagged(self.smooth[north] - self.smooth[south], layout.gradient_lags),
            self.with_halo[self.outer[cells], -self.count :],
            *means,
            *(self.season * series for series in [*self._lagged(anomalies, SEASON_LAGS), *means]),
            self._clipped(cells, smooth[:, 1::2], week),
            self.history.long_means(issues, layout.level_days, cells),
        ]
        return np.concatenate(inputs, axis=1)

    def recent_variance(self, cells: slice, days: int) -> Values:
        """The mean square of the day-to-day changes over so many days, as (cell, 1, issue day)."""
        (means,) = self._running_means(np.diff(self.anomalies[cells, None]) ** 2, [days])
        known = np.clip(np.arange(self.days.start, self.days.stop, dtype=np.float32), 1, days)
        return np.asarray(means * (days / known))

    def _clipped(self, cells: slice, smooth: Values, week: Values) -> Values:
        """Recent changes and contrasts, softly clipped, since a jump seldom lasts."""
        anomalies = self.anomalies[cells, None]
        today = anomalies[..., -self.count :]
        size = np.sqrt(self.recent_variance(cells, CLIPPING_DAYS)) + 1e-6
        parts = [*self._lagged(np.diff(anomalies), (0, 1, 2)), np.diff(smooth)[..., -self.count :]]
        parts += [today - smooth[..., -self.count :], today - week]
        return np.asarray(size * np.tanh(np.concatenate(parts, axis=1) / size))

    def _lagged(self, series: Values, lags: Iterable[int]) -> list[Values]:
        end = series.shape[-1]
        return [series[..., end - self.count - lag : end - lag] for lag in lags]

    def _running_means(self, series: Values, spans: Iterable[int]) -> list[Values]:
        totals = running_totals(series)
        totals[..., : self.padding] = totals[..., self.padding, None]
        now = totals[..., -self.count :]
        return [
            ((now - totals[..., -self.count - days : -days]) / days).astype(np.float32)
            for days in spans
        ]


def _smoothed(values: Values, grid: Grid, wanted: Cells, reach: int) -> Values:
    """Gaussian means over sea cells, at the wanted ones, as (cell, sigma, day).

    The filter runs as two matrix products, which BLAS does faster than any convolution routine.
    """
    (rows, columns), box = grid.sea.shape, grid.box(wanted, 0)
    at = tuple(axis[wanted] - span.start for axis, span in zip(grid.positions, box, strict=True))
    smooth = np.empty((wanted.size, len(SIGMAS), values.shape[1]), np.float32)
    kernels = [
        (_kernel(rows, sigma, reach)[box[0]], _kernel(columns, sigma, reach)[box[1]])
        for sigma in SIGMAS
    ]
    totals = [(across @ grid.sea @ along.T)[at][:, None] for across, along in kernels]

    def smooth_days(days: slice) -> None:
        maps = np.zeros((rows, columns, days.stop - days.start), np.float32)
        maps[grid.sea] = values[:, days]
        for index, (across, along) in enumerate(kernels):
            blurred = along @ (across @ maps.reshape(rows, -1)).reshape(-1, *maps.shape[1:])
            np.divide(blurred[at], totals[index], out=smooth[:, index, days])

    days_at_once = max(SMOOTHED_DAYS, SMOOTHED_VALUES // grid.sea.size)
    thread_map(smooth_days, batches(values.shape[1], days_at_once))
    return smooth


@lru_cache(maxsize=2 * len(SIGMAS))
def _kernel(size: int, sigma: int, reach: int) -> Values:
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    weight = np.exp(-0.5 * (distance / sigma) ** 2)
    return np.where(distance <= min(4 * sigma, reach), weight, 0).astype(np.float32)
