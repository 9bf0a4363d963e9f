"""`cnn-lstm`: cells grouped by time-warping distance, and a convolution then an LSTM per group."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr
from msgspec import Meta
from scipy.spatial import KDTree

from offing.io.quantities import Values
from offing.models.base.history import Needs
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.neural.networks import compiled, conv_lstm
from offing.models.neural.training import Neural, pack, unpack
from offing.models.neural.warping import warping_groups
from offing.models.windows import Points, Split, Windows
from offing.preprocessing.anomalies import Anomalies

CELLS_READ = 5  # the cell and its four neighbours


@dataclass
class CnnLstm(Neural):
    name = "cnn-lstm"

    groups: Annotated[int, Meta(ge=1, le=32)] = 3  # at most. The default is a judgement

    choices: ClassVar[Choices] = Neural.choices | {"groups": (1, 2, 3, 5)}

    def fit_windows(self, windows: Windows, training: TrainingSet) -> xr.Dataset:
        random, split = np.random.default_rng(training.seed), windows.split(training)
        series, days = windows.series[:, : training.validation], windows.series.shape[1]
        group = warping_groups(series, np.unique(split.training // days), self.groups, random)
        networks = []
        for number in range(group.max() + 1):
            part = Split(*(points[group[points // days] == number] for points in split))
            initial = conv_lstm.initial(self.hidden, CELLS_READ, training.leads, random)
            label = f"cnn-lstm, group {number + 1}"
            networks.append(self.train(label, conv_lstm.forward, initial, windows, part, random))
        # On a large region only some cells are sampled. The others join the nearest one's group.
        positions = np.column_stack(training.record.grid.positions)
        _, nearest = KDTree(positions[training.sampled_cells]).query(positions)
        return pack("value", "group", networks).assign(group_of=("cell", group[nearest]))

    @property
    def needs(self) -> Needs:
        return super().needs._replace(halo=1)

    def predict_windows(self, windows: Windows, points: Points) -> Values:
        group = self.weights["group_of"].to_numpy()
        group = group.repeat(points.size // group.size)  # the points run cell by cell
        outputs = np.empty((windows.leads.size, points.size), np.float32)
        for number, network in enumerate(unpack(self.weights, "value")):
            members = points[group == number]
            outputs[:, group == number] = compiled.predict(
                conv_lstm.forward, network, windows, members
            )
        return outputs

    def windows(self, record: Anomalies, leads: int) -> Windows:
        return replace(super().windows(record, leads), neighbours=record.grid.neighbours)
