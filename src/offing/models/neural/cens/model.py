"""The model: fitting through `evolve`, routing each forecast to a level, and what it learned."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.prediction import issue_blocks
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.neural.cens.evolution import Rules, evolve
from offing.models.neural.cens.past_errors import PastErrors
from offing.models.neural.networks import engine, ged
from offing.models.neural.training import Neural, pack, unpack
from offing.models.windows import longest_window
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.record import Record

TABLE = ("trained_on", "stayed", "relative_mae")

# Clusters are counted over at most so many of the last issue days.
CLUSTER_DAYS = 365


@dataclass
class Cens(Rules):
    name = "cens"

    choices: ClassVar[Choices] = Neural.choices | {
        "stayed_target": (0.7, 0.9, 0.97),
        "threshold": (0.8, 1.0, 1.25),
    }

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        framing = self.framing(training)
        values = self.windows(framing, training.sampled_anomalies, training.leads)
        days = min(self.error_window or max(values.lags.size, 30), longest_window(training))
        past = PastErrors(values, days)
        levels, scale, stopped = evolve(self, past, training)
        weights = framing.assign(
            pack("value", "level", [level.value for level in levels])
            | pack("error", "level", [level.error for level in levels])
            | {name: ("level", [getattr(level, name) for level in levels]) for name in TABLE}
            | {"error_window": days, "error_scale": scale, "error_reach": past.reach}
        ).assign_attrs(stopped=stopped)
        return self.with_weights(weights), self.with_weights(weights)

    @property
    def needs(self) -> Needs:
        return Needs(history=int(self.weights["window"]) + int(self.weights["error_reach"]))

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        outputs, _ = self._route(self.weights, past, issues, leads)
        return self.to_anomalies(outputs, self.weights, past, issues)

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset:
        """The table of levels, each cell's use of each, and its most used one: its cluster."""
        numbers = np.arange(1, self.weights.sizes["level"] + 1, dtype=np.int32)
        (uses,) = map_histories(
            self._uses, record, self.needs, issues[-CLUSTER_DAYS:], leads, axes=[1]
        )
        total = np.where(uses.any(axis=0), uses.sum(axis=0), np.nan)
        cluster = np.where(np.isnan(total), np.nan, numbers[uses.argmax(axis=0)])
        learned = self.weights[[*TABLE, "value_steps", "value_kept", "error_steps"]].assign(
            routed=("level", uses.sum(axis=1) / max(uses.sum(), 1)),
            use=(("level", "lat", "lon"), record.grid.to_maps(uses / total)),
            cluster=(("lat", "lon"), record.grid.to_maps(cluster)),
        )
        return learned.assign_coords({"level": numbers, **record.grid.coords})

    def _uses(self, tile: History, issues: Days, leads: int) -> list[np.ndarray]:
        record, uses = tile, np.zeros((self.weights.sizes["level"], tile.grid.size))
        for days in issue_blocks(record, issues, leads):
            _, level = self._route(self.weights, *record.cut_for(days, self.needs), leads)
            used = level.reshape(-1, days.size) == np.arange(len(uses))[:, None, None]
            uses += (used & record.observed[:, days]).sum(axis=-1)
        return [uses]

    def _route(
        self, weights: xr.Dataset, record: Anomalies, issues: Days, leads: int
    ) -> tuple[Values, NDArray[np.intp]]:
        """The outputs at every cell and issue day, and the level that gave each."""
        values = self.windows(weights, record, leads)
        past, points = PastErrors(values, int(weights["error_window"])), values.points(issues)
        sources = past.sources(points)
        own, least = np.searchsorted(sources, points), np.full(points.size, np.inf)
        chosen, level = np.full((leads, points.size), np.nan, np.float32), np.zeros_like(points)
        networks = zip(unpack(weights, "value"), unpack(weights, "error"), strict=True)
        for number, (value, error) in enumerate(networks):
            outputs = engine.run(ged.forward, value, values, sources)
            errors = past.windows(sources, outputs, float(weights["error_scale"]))
            (expected,) = engine.run(ged.forward, error, errors, points)
            better = expected < least
            least[better], level[better] = expected[better], number
            chosen[:, better] = outputs[:, own[better]]
        return chosen, level
