"""`ged`: one GRU encoder-decoder with attention, for all cells."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from offing.io.quantities import Values
from offing.models.base.tiled import Days, Fit, TrainingSet
from offing.models.neural.networks import engine, ged
from offing.models.neural.training import Neural, Trained, pack, unpack
from offing.models.windows import Windows
from offing.preprocessing.anomalies import Anomalies


@dataclass(frozen=True)
class Ged(Neural):
    name: ClassVar[str] = "ged"

    def fit(self, training: TrainingSet) -> Fit:
        framing = self.framing(training)
        windows = self.windows(framing, training.anomalies, training.leads)
        network = first_level(self, "ged", windows, training)
        weights = framing.assign(pack("value", "level", [network]))
        return Fit(weights, weights)

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        windows, (network,) = self.windows(weights, past, leads), unpack(weights, "value")
        outputs = engine.run(ged.forward, network, windows, windows.points(issues))
        return self.to_anomalies(outputs, weights, past, issues)


def first_level(settings: Neural, label: str, windows: Windows, training: TrainingSet) -> Trained:
    """A GED trained from scratch on all samples: the `ged` model, and the first level of `cens`."""
    random = np.random.default_rng(training.seed)
    initial = ged.initial(settings.hidden, random)
    return settings.train(label, ged.forward, initial, windows, windows.split(training), random)
