"""Forecasts that were made elsewhere, in the form of a fitted model, so that they can be scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.io.runs import Runs
from offing.models.base.history import History
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Days, Mask
from offing.preprocessing.grid import Grid


@dataclass
class ExternalModel(TiledModel):
    """Its weights are the forecasts themselves: `values`, as (lead, cell, issued)."""

    name: str = "external"

    @classmethod
    def of(cls, name: str, runs: Runs, grid: Grid, issued: Dates) -> Self:
        """From runs of maps, of which only some issue dates are kept."""
        dates, at_sea = issued.astype("M8[ns]"), runs.with_values(runs.values[grid.sea])
        values = at_sea.ahead(issued, runs.leads.size)[0].swapaxes(0, 1)
        weights = xr.Dataset({"values": (("lead", "cell", "issued"), values)}, {"issued": dates})
        return cls(name).with_weights(weights)

    @property
    def is_complete(self) -> Mask:
        """Which (cell, issue) have a forecast at every lead."""
        return np.asarray(np.isfinite(self.weights["values"].to_numpy()).all(axis=0))

    @property
    def settings(self) -> dict[str, object]:
        return {}

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        raise InputError(f"{self.name} is a set of forecasts, and cannot be fitted.")

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        values = self.weights["values"].reindex(issued=past.dates[issues].astype("M8[ns]"))
        anomalies = values.to_numpy() - past.climatology_ahead(issues, leads)
        return np.asarray(np.nan_to_num(anomalies), np.float32)  # missing forecasts are not scored
