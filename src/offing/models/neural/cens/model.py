"""The `cens` model: its fit, the choice of a level for each forecast, and what it learned."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.prediction import issue_blocks
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.neural.cens.evolution import STATISTICS, CensSettings, train_levels
from offing.models.neural.cens.past_errors import PastErrors
from offing.models.neural.networks import compiled, ged
from offing.models.neural.training import Neural, unpack
from offing.models.windows import Points, Windows, longest_window
from offing.preprocessing.anomalies import Days
from offing.preprocessing.record import Record

# By default an error network reads as many days as the window, and at least so many. A judgement.
MIN_ERROR_WINDOW = 30

CLUSTER_DAYS = 365  # a cell's cluster is the level that it used most in the last year of issue days


@dataclass
class Cens(CensSettings):
    name = "cens"

    choices: ClassVar[Choices] = Neural.choices | {
        "stayed_target": (0.7, 0.9, 0.97),
        "threshold": (0.8, 1.0, 1.25),
    }

    def fit_windows(self, windows: Windows, training: TrainingSet) -> xr.Dataset:
        wanted = self.error_window or max(windows.lags.size, MIN_ERROR_WINDOW)
        past = PastErrors(windows, min(wanted, longest_window(training)), self.error_pooling)
        weights = train_levels(self, past, training)
        return weights.assign(error_window=past.days, error_reach=past.reach)

    @property
    def needs(self) -> Needs:
        return Needs(history=int(self.weights["window"]) + int(self.weights["error_reach"]))

    def predict_windows(self, windows: Windows, points: Points) -> Values:
        forecasts, _ = self._choose_levels(windows, points)
        return forecasts

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset:
        """The statistics of each level, how often each cell used it, and each cell's cluster."""
        numbers = np.arange(1, self.weights.sizes["level"] + 1, dtype=np.int32)
        recent = issues[-CLUSTER_DAYS:]
        (uses,) = map_histories(self._count_uses, record, self.needs, recent, leads, axes=[1])
        total = np.where(uses.any(axis=0), uses.sum(axis=0), np.nan)
        cluster = np.where(np.isnan(total), np.nan, numbers[uses.argmax(axis=0)])
        learned = self.weights[[*STATISTICS, "value_steps", "value_kept", "error_steps"]].assign(
            routed=("level", uses.sum(axis=1) / max(uses.sum(), 1)),
            use=(("level", "lat", "lon"), record.grid.to_maps(uses / total)),
            cluster=(("lat", "lon"), record.grid.to_maps(cluster)),
        )
        return learned.assign_coords({"level": numbers, **record.grid.coords})

    def _count_uses(self, tile: History, issues: Days, leads: int) -> list[np.ndarray]:
        """On how many observed issue days each (level, cell) gave the forecast."""
        uses = np.zeros((self.weights.sizes["level"], tile.grid.size))
        for block in issue_blocks(tile, issues, leads):
            past, days = tile.cut_for(block, self.needs)
            windows = self.windows(past, leads)
            _, level = self._choose_levels(windows, windows.points(np.arange(tile.grid.size), days))
            used = level.reshape(-1, block.size) == np.arange(len(uses))[:, None, None]
            uses += (used & tile.observed[:, block]).sum(axis=-1)
        return [uses]

    def _choose_levels(self, windows: Windows, points: Points) -> tuple[Values, NDArray[np.intp]]:
        """The (lead, point) forecasts with the smallest predicted error, and the level of each."""
        past = PastErrors(windows, int(self.weights["error_window"]), self.error_pooling)
        sources, scale = past.sources(points), float(self.weights["error_scale"])
        among_sources = np.searchsorted(sources, points)
        forecasts = np.full((windows.leads.size, points.size), np.nan, np.float32)
        smallest, level = np.full(points.size, np.inf), np.zeros_like(points)
        networks = zip(unpack(self.weights, "value"), unpack(self.weights, "error"), strict=True)
        for number, (value, error) in enumerate(networks):
            outputs = compiled.predict(ged.forward, value, windows, sources)
            errors = past.error_windows(sources, outputs, scale)
            (expected,) = compiled.predict(ged.forward, error, errors, points)
            better = expected < smallest
            smallest[better], level[better] = expected[better], number
            forecasts[:, better] = outputs[:, among_sources[better]]
        return forecasts, level
