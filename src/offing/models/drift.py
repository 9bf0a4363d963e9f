"""A member of `auto` that only model files of format 1 have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.history import LONGEST_MEAN, History, Needs
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import TREND, YEAR

# These are the values of release 0.1.0, which its model files rely on.
MEAN_SHARE, HALF_TREND_YEARS = 0.65, 8


@dataclass
class Drift(TiledModel):
    """A member of format 1's `auto`: the mean anomaly of two years, less a part of the trend."""

    name = "drift"

    @property
    def needs(self) -> Needs:
        return Needs(averaged_days=LONGEST_MEAN)

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        raise NotImplementedError("The drift is only ever read from a model file.")

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        climatology = past.climatology
        terms = climatology.terms(past.dates[issues])
        trend = np.outer(climatology.coefficients[:, TREND], terms[TREND])
        years = (climatology.end - climatology.start) / DAY / YEAR
        level = MEAN_SHARE * past.long_means(issues, [LONGEST_MEAN])[:, 0]
        level = level - trend / (1 + (years / HALF_TREND_YEARS) ** 2)
        return np.broadcast_to(level.astype(np.float32), (leads, *level.shape))
