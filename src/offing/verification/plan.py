"""What to fit and how to test it. A plan is checked when it is made, and passed on whole."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import xarray as xr

from offing.diagnostics.heatwaves.thresholds import Baseline
from offing.forecasting.ensemble import Products
from offing.io.dates import DateLike
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import check_days_and_seed


@dataclass(frozen=True, eq=False)
class Plan:
    """The options of `offing.fit` and `offing.backtest` that are not data."""

    models: Sequence[TiledModel]
    days: int = 7
    seed: int = 0
    test_from: DateLike | None = None
    baseline: Baseline | xr.Dataset | None = None  # the years or the thresholds of heatwaves
    products: Products = dataclasses.field(default_factory=Products.of)

    def __post_init__(self) -> None:
        check_days_and_seed(self.days, self.seed)

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def reads_weather_maps(self) -> bool:
        return any(model.reads_weather_maps for model in self.models)
