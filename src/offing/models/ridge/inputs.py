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

MEAN_DAYS = (30, 75)
SEASON_LAGS = (0, 1, 3)
USUAL_DAYS = 60  # over which the usual size of a day's change is measured
SIGMAS = (1, 2, 4, 8)  # cells
WINDOW = max(MEAN_DAYS)  # the days that are read one by one

# Cell-days in one batch: its inputs then stay in the processor's cache.
BATCH_SIZE = 10_000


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
    def stored_in(cls, weights: xr.Dataset) -> "Layout":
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
    """Inputs for the issue days `days` of a record.

    Days before the record repeat its first day as lags, and count as zero in means.
    """

    def __init__(self, record: History, days: slice, layout: Layout) -> None:
        self.record, self.days, self.layout = record, days, layout
        self.count = days.stop - days.start
        around, core = record.with_halo, record.cells_within_halo
        self.absent = max(WINDOW - 1 - days.start, 0)
        self.around = around.values[:, days.start + 1 - WINDOW + self.absent : days.stop]
        if self.absent:
            self.around = np.pad(self.around, ((0, 0), (self.absent, 0)), mode="edge")
        self.own = self.around if around is record else self.around[core]
        every = around.grid.neighbours
        west, east, south, north = every.T
        ways = (west, south), (west, north), (east, south), (east, north)
        self.outer = np.stack([a[b[core]] for a, b in (*ways, *((way, way) for way in every.T))], 1)
        self.neighbours = every[core]
        near = np.union1d(core, self.neighbours)
        recent = self.around[:, -(self.count + max(layout.smooth_lags)) :]
        self.smooth = _smoothed(recent, around.grid, near, layout.reach)
        self.centre = np.searchsorted(near, core)
        self.sides = np.searchsorted(near, self.neighbours)
        self.season = harmonics(record.dates[days], 1).astype(np.float32)

    def batches(self) -> list[slice]:
        return batches(len(self.own), BATCH_SIZE // (self.count + 10))

    def of(self, cells: slice) -> Values:
        """The inputs as (cell, input, issue day)."""
        own, (west, east, south, north) = self.own[cells, None], self.sides[cells].T
        smooth, layout = self.smooth[self.centre[cells]], self.layout
        *means, week = self._running_means(own, (*MEAN_DAYS, 8))
        issues = np.arange(self.days.start, self.days.stop)
        inputs = [
            *self._lagged(own, layout.cell_lags),
            *self._lagged(self.around[self.neighbours[cells]], layout.neighbour_lags),
            *self._lagged(smooth, layout.smooth_lags),
            *self._lagged(self.smooth[east] - self.smooth[west], layout.gradient_lags),
            *self._lagged(self.smooth[north] - self.smooth[south], layout.gradient_lags),
            self.around[self.outer[cells], -self.count :],
            *means,
            *(self.season * series for series in [*self._lagged(own, SEASON_LAGS), *means]),
            self._clipped(cells, smooth[:, 1::2], week),
            self.record.long_means(issues, layout.level_days, cells),
        ]
        return np.concatenate(inputs, axis=1)

    def recent_variance(self, cells: slice, days: int) -> Values:
        """The mean square of the day-to-day changes over so many days, as (cell, 1, issue day)."""
        (means,) = self._running_means(np.diff(self.own[cells, None]) ** 2, [days])
        known = np.clip(np.arange(self.days.start, self.days.stop, dtype=np.float32), 1, days)
        return np.asarray(means * (days / known))

    def _clipped(self, cells: slice, smooth: Values, week: Values) -> Values:
        """Recent changes and contrasts, softly clipped at their usual size: a jump seldom lasts."""
        own = self.own[cells, None]
        today = own[..., -self.count :]
        size = np.sqrt(self.recent_variance(cells, USUAL_DAYS)) + 1e-6
        parts = [*self._lagged(np.diff(own), (0, 1, 2)), np.diff(smooth)[..., -self.count :]]
        parts += [today - smooth[..., -self.count :], today - week]
        return np.asarray(size * np.tanh(np.concatenate(parts, axis=1) / size))

    def _lagged(self, series: Values, lags: Iterable[int]) -> list[Values]:
        end = series.shape[-1]
        return [series[..., end - self.count - lag : end - lag] for lag in lags]

    def _running_means(self, series: Values, spans: Iterable[int]) -> list[Values]:
        totals = running_totals(series)
        totals[..., : self.absent] = totals[..., self.absent, None]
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

    thread_map(smooth_days, batches(values.shape[1], max(64, 200_000 // grid.sea.size)))
    return smooth


@lru_cache(maxsize=2 * len(SIGMAS))
def _kernel(size: int, sigma: int, reach: int) -> Values:
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    weight = np.exp(-0.5 * (distance / sigma) ** 2)
    return np.where(distance <= min(4 * sigma, reach), weight, 0).astype(np.float32)
