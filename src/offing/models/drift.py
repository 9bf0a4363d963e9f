"""A member of `auto` that only model files of format 1 have."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.tiled import Days, Fit, Needs, TrainingSet
from offing.preprocessing.anomalies import MEMORY, Anomalies
from offing.preprocessing.climatology import TREND, YEAR


@dataclass(frozen=True)
class Drift:
    """A member of format 1's `auto`: the mean anomaly of two years, less a part of the trend."""

    name: ClassVar[str] = "drift"

    def needs(self, weights: xr.Dataset) -> Needs:
        return Needs(history=1, halo=0, memory=MEMORY)

    def fit(self, training: TrainingSet) -> Fit:
        raise NotImplementedError("The drift is only ever read from a model file.")

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        normal = past.climatology
        trend = np.outer(normal.coefficients[:, TREND], normal.terms(past.dates[issues])[TREND])
        years = (normal.end - normal.start) / DAY / YEAR
        level = 0.65 * past.long_means(issues, [MEMORY])[:, 0] - trend / (1 + (years / 8) ** 2)
        return np.broadcast_to(level.astype(np.float32), (leads, *level.shape))
