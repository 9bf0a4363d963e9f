"""A model with its weights, whatever the weather adds to it, and its floor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from offing.forecasting.weather.response import add_response
from offing.io.quantities import Values
from offing.models.base.tiled import Days, Model, Needs, predict_blocks
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.floor import Floor
from offing.preprocessing.grid import Cells
from offing.preprocessing.record import Record, cut


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Model
    weights: xr.Dataset
    response: xr.Dataset | None = None  # to the weather
    floor: Floor | None = None

    @property
    def needs(self) -> Needs:
        return self.model.needs(self.weights)

    @property
    def history(self) -> int:
        return self.needs.history

    @property
    def memory(self) -> int:
        """The days up to an issue date that can change its forecast."""
        return max(self.needs.history, self.needs.window, self.needs.memory)

    def of_cells(self, cells: Cells) -> "Predictor":
        parts = (cut(part, cells) for part in (self.weights, self.response, self.floor))
        return Predictor(self.model, *parts)

    def blocks(self, record: Anomalies, issues: Days, leads: int) -> Iterator[tuple[Days, Values]]:
        """Anomalies as (lead, cell, issue), a block of issue days at a time."""
        for days, forecasts in predict_blocks(self.model, self.weights, record, issues, leads):
            if self.response is not None and record.weather is not None:
                add_response(forecasts, self.response, record, days)
            if self.floor is not None:
                self.floor.hold(forecasts, record, days)
            yield days, forecasts

    def horizons(self, record: Anomalies | Record, issues: Days) -> Days:
        """How many days of weather each issue day knows ahead."""
        if self.response is None or record.weather is None:
            return np.zeros_like(issues)
        return record.weather.horizons(record.dates[issues], self.response.sizes["ahead"])
