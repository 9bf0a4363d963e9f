"""The regression's inputs, built for a batch of cells over a run of issue days."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from offing.executor.parallel import batches
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.baselines import LEVEL_DAYS
from offing.models.ridge.recent_maps import recent_maps, with_earlier_days
from offing.models.ridge.smoothing import SIGMAS
from offing.preprocessing.climatology import harmonics
from offing.preprocessing.running_sums import trailing_sums

# These constants, and the defaults of `Layout`, say what the regression reads. More lags and
# harmonics were tried, and gained under 0.3% on validation days.
MEAN_DAYS = (30, 75)
SEASON_LAGS = (0, 1, 3)
CLIPPING_DAYS = 60  # over which the typical size of a day's change is measured
WEEK_DAYS = 8  # of the mean from which today's departure is an input
WINDOW = max(MEAN_DAYS)  # the days that are read one by one

BATCH_SIZE = 40_000  # the cell-days whose inputs one thread builds at a time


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
        averaged = max(self.level_days, default=0)
        return Needs(self.history, WINDOW, averaged, halo=self.reach + 1, fills_open_gaps=True)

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
    """Inputs for the issue days `days` of a tile, which may have a step.

    Days before the record repeat its first day as lags, and count as zero in means. The inputs of
    a cell that is missing on an issue day mean nothing.
    """

    def __init__(self, history: History, days: slice, layout: Layout) -> None:
        self.history, self.layout = history, layout
        self.issues = np.arange(days.start, days.stop, days.step)
        self.days = slice(days.start, self.issues[-1] + 1, days.step)
        self.span = self.days.stop - days.start
        with_halo, inner = history.with_halo, history.cells_within_halo
        self.anomalies = with_earlier_days(history.values, self.days, WINDOW - 1)
        # The eight outer cells are the diagonal neighbours, and those two steps away.
        neighbours = with_halo.grid.neighbours
        west, east, south, north = neighbours.T
        diagonals = (west, south), (west, north), (east, south), (east, north)
        self.outer = np.stack(
            [a[b[inner]] for a, b in (*diagonals, *((way, way) for way in neighbours.T))], 1
        )
        self.neighbours = neighbours[inner]
        near = np.union1d(inner, self.neighbours)
        lags = {0, 1, *layout.neighbour_lags, *layout.smooth_lags, *layout.gradient_lags}
        self.maps, self.smooth, self.at_lag = recent_maps(
            with_halo, self.days, lags, near, layout.reach
        )
        self.centre = np.searchsorted(near, inner)
        self.sides = np.searchsorted(near, self.neighbours)
        self.season = harmonics(history.dates[self.days], 1).astype(np.float32)

    def batches(self) -> list[slice]:
        return batches(len(self.anomalies), BATCH_SIZE // (self.issues.size + 10))

    def of(self, cells: slice) -> Values:
        """The inputs as (cell, input, issue day)."""
        anomalies, (west, east, south, north) = self.anomalies[cells, None], self.sides[cells].T
        smooth, layout = self.smooth[self.centre[cells]], self.layout
        *means, week = self._running_means(anomalies, (*MEAN_DAYS, WEEK_DAYS))
        seasonal = np.stack([*self._lagged(anomalies, SEASON_LAGS), *means], axis=1) * self.season
        # The gradients read only the shortest lags, so the later columns are not subtracted.
        columns = max(self.at_lag[lag].stop for lag in (0, *layout.gradient_lags))
        recent = self.smooth[..., :columns]

        def at(maps: Values, lags: Iterable[int]) -> list[Values]:
            return [maps[..., self.at_lag[lag]] for lag in lags]

        inputs = [
            *self._lagged(anomalies, layout.cell_lags),
            *at(self.maps[self.neighbours[cells]], layout.neighbour_lags),
            *at(smooth, layout.smooth_lags),
            *at(recent[east] - recent[west], layout.gradient_lags),
            *at(recent[north] - recent[south], layout.gradient_lags),
            self.maps[self.outer[cells], self.at_lag[0]],
            *means,
            seasonal.reshape(len(seasonal), -1, self.issues.size),
            self._clipped(cells, at(smooth[:, 1::2], (0, 1)), week),
            self.history.long_means(self.issues, layout.level_days, cells),
        ]
        return np.concatenate(inputs, axis=1)

    def recent_variance(self, cells: slice, days: int) -> Values:
        """The mean square of the day-to-day changes over so many days, as (cell, 1, issue day)."""
        (means,) = self._running_means(np.diff(self.anomalies[cells, None]) ** 2, [days])
        return np.asarray(means * (days / np.clip(self.issues, 1, days).astype(np.float32)))

    def _clipped(self, cells: slice, two_days: list[Values], week: Values) -> Values:
        """Recent changes and contrasts, softly clipped, since a jump seldom lasts."""
        anomalies = self.anomalies[cells, None]
        (today,), (smooth, day_before) = self._lagged(anomalies, [0]), two_days
        size = np.sqrt(self.recent_variance(cells, CLIPPING_DAYS)) + 1e-6
        parts = [*self._lagged(np.diff(anomalies), (0, 1, 2)), smooth - day_before]
        clipped = np.concatenate([*parts, today - smooth, today - week], axis=1)
        clipped /= size
        np.tanh(clipped, out=clipped)
        clipped *= size
        return clipped

    def _lagged(self, series: Values, lags: Iterable[int]) -> list[Values]:
        end = series.shape[-1]
        return [series[..., end - self.span - lag : end - lag : self.days.step] for lag in lags]

    def _running_means(self, series: Values, spans: Sequence[int]) -> list[Values]:
        if (before_record := series.shape[-1] - self.days.stop) > 0:
            series = series.copy()
            series[..., :before_record] = 0
        sums = trailing_sums(series, spans, self.span)
        return [each[..., :: self.days.step] / days for each, days in zip(sums, spans, strict=True)]
