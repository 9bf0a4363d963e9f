"""`cnn-lstm`: cells grouped by time-warping distance, and a convolution then an LSTM per group."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
import xarray as xr
from msgspec import Meta
from scipy.spatial import KDTree

from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.neural.networks import conv_lstm, engine
from offing.models.neural.training import Neural, pack, unpack
from offing.models.neural.warping import warping_groups
from offing.models.windows import Windows
from offing.preprocessing.anomalies import Anomalies, Days

CELLS_READ = 5  # the cell and its four neighbours


@dataclass
class CnnLstm(Neural):
    name = "cnn-lstm"

    groups: Annotated[int, Meta(ge=1, le=32)] = 3  # at most

    choices: ClassVar[Choices] = Neural.choices | {"groups": (1, 2, 3, 5)}

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        framing, random = self.framing(training), np.random.default_rng(training.seed)
        windows = self.windows(framing, training.sampled_anomalies, training.leads)
        samples, days = windows.split(training), windows.series.shape[1]
        teachers = np.unique(samples[0] // days)
        group = warping_groups(
            windows.series[:, : training.validation], teachers, self.groups, random
        )
        networks = []
        for number in range(group.max() + 1):
            early, late = (points[group[points // days] == number] for points in samples)
            initial = conv_lstm.initial(self.hidden, CELLS_READ, training.leads, random)
            label = f"cnn-lstm, group {number + 1}"
            networks.append(
                self.train(label, conv_lstm.forward, initial, windows, (early, late), random)
            )
        weights = framing.assign(
            pack("value", "group", networks)
            | {"group_of": ("cell", group[_nearest_trained(training)])}
        )
        return self.with_weights(weights), self.with_weights(weights)

    @property
    def needs(self) -> Needs:
        return super().needs._replace(halo=1)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        windows = self.windows(self.weights, past.with_halo, leads)
        points = windows.points(issues).reshape(-1, issues.size)[past.cells_within_halo].ravel()
        group = self.weights["group_of"].to_numpy().repeat(issues.size)
        outputs = np.empty((leads, points.size), np.float32)
        for number, network in enumerate(unpack(self.weights, "value")):
            own = group == number
            outputs[:, own] = engine.run(conv_lstm.forward, network, windows, points[own])
        return self.to_anomalies(outputs, self.weights, past, issues)

    def windows(self, weights: xr.Dataset, record: Anomalies, leads: int) -> Windows:
        return replace(super().windows(weights, record, leads), neighbours=record.grid.neighbours)


def _nearest_trained(training: TrainingSet) -> np.ndarray:
    places = np.column_stack(training.record.grid.positions)
    return np.asarray(KDTree(places[training.sampled_cells]).query(places)[1])
