"""`ged`: one GRU encoder-decoder with attention, for all cells."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from offing.fields.quantities import Values
from offing.models.anomalies import Anomalies
from offing.models.contract import Days, Fit, Task
from offing.models.networks import engine, ged
from offing.models.windowed.neural import Neural, Trained, pack, unpack
from offing.models.windowed.windows import Windows


@dataclass(frozen=True)
class Ged(Neural):
    name: ClassVar[str] = "ged"

    def fit(self, task: Task) -> Fit:
        framing = self.framing(task)
        windows = self.windows(framing, task.training, task.leads)
        network = first_level(self, "ged", windows, task)
        weights = framing.assign(pack("value", "level", [network]))
        return Fit(weights, weights)

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        windows, (network,) = self.windows(weights, past, leads), unpack(weights, "value")
        outputs = engine.run(ged.forward, network, windows, windows.points(issues))
        return self.to_anomalies(outputs, weights, past, issues)


def first_level(settings: Neural, label: str, windows: Windows, task: Task) -> Trained:
    """A GED trained from scratch on all samples: the `ged` model, and the first level of `cens`."""
    random = np.random.default_rng(task.seed)
    initial = ged.initial(settings.hidden, random)
    return settings.train(label, ged.forward, initial, windows, windows.split(task), random)
