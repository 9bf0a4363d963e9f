"""`ged`: one GRU encoder-decoder with attention, for all cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from offing.io.quantities import Values
from offing.models.base.history import History
from offing.models.base.training_set import TrainingSet
from offing.models.neural.networks import engine, ged
from offing.models.neural.training import Neural, Trained, pack, unpack
from offing.models.windows import Windows
from offing.preprocessing.anomalies import Days


@dataclass
class Ged(Neural):
    name = "ged"

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        framing = self.framing(training)
        windows = self.windows(framing, training.sampled_anomalies, training.leads)
        network = first_level(self, "ged", windows, training)
        weights = framing.assign(pack("value", "level", [network]))
        return self.with_weights(weights), self.with_weights(weights)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        windows, (network,) = self.windows(self.weights, past, leads), unpack(self.weights, "value")
        outputs = engine.run(ged.forward, network, windows, windows.points(issues))
        return self.to_anomalies(outputs, self.weights, past, issues)


def first_level(settings: Neural, label: str, windows: Windows, training: TrainingSet) -> Trained:
    """A GED trained from scratch on all samples: the `ged` model, and the first level of `cens`."""
    random = np.random.default_rng(training.seed)
    initial = ged.initial(settings.hidden, random)
    return settings.train(label, ged.forward, initial, windows, windows.split(training), random)
