"""A model that adds a correction to the forecasts of another."""

from dataclasses import dataclass, replace
from typing import Any, Self

import xarray as xr

from offing.executor.tiles import Cells, select_cells
from offing.models.base.tiled import TiledModel
from offing.preprocessing.anomalies import Days
from offing.preprocessing.record import Record


@dataclass
class Wrapper(TiledModel):
    """It goes by the name and the settings of its `model`. Its weights are the correction's."""

    model: TiledModel

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name, self.stops_early = self.model.name, self.model.stops_early
        self.reads_weather_maps = self.model.reads_weather_maps

    @property
    def settings(self) -> dict[str, Any]:
        return self.model.settings

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset | None:
        return self.model.explain(record, issues, leads)

    def of_cells(self, cells: Cells) -> Self:
        return self.around(self.model.of_cells(cells), select_cells(self.weights, cells))

    def around(self, model: TiledModel, weights: xr.Dataset) -> Self:
        """A fitted copy that corrects another model."""
        return replace(self, model=model).with_weights(weights)


def layers_of(model: TiledModel) -> list[TiledModel]:
    """A model and all those within it, from the outermost to the one that wraps no other."""
    return [model, *layers_of(model.model)] if isinstance(model, Wrapper) else [model]
