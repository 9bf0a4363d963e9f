"""`ged`: one GRU encoder-decoder with attention, for all cells."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from offing.io.quantities import Values
from offing.models.base.training_set import TrainingSet
from offing.models.neural.networks import compiled, ged
from offing.models.neural.training import Neural, Trained, pack, unpack
from offing.models.windows import Points, Windows


@dataclass
class Ged(Neural):
    name = "ged"

    def fit_windows(self, windows: Windows, training: TrainingSet) -> xr.Dataset:
        return pack("value", "level", [train_ged(self, "ged", windows, training)])

    def predict_windows(self, windows: Windows, points: Points) -> Values:
        (network,) = unpack(self.weights, "value")
        return compiled.predict(ged.forward, network, windows, points)


def train_ged(settings: Neural, label: str, windows: Windows, training: TrainingSet) -> Trained:
    """Train a GED from random weights on all samples, for `ged` or the first level of `cens`."""
    random = np.random.default_rng(training.seed)
    initial = ged.initial(settings.hidden, random)
    return settings.train(label, ged.forward, initial, windows, windows.split(training), random)
