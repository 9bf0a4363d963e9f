"""What to fit and how to test it. A plan is checked when it is made, and passed on whole."""

import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Integral

import xarray as xr

from offing.diagnostics.heatwaves.thresholds import Baseline
from offing.diagnostics.outlooks.request import Outlooks
from offing.errors import InputError
from offing.executor.parallel import one_blas_thread
from offing.forecasting.products import Products
from offing.io.dates import DateLike
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import check_days_and_seed

MOST_SEEDS = 100  # a judgement, far above the handful that a study uses


@dataclass(frozen=True, eq=False)
class Plan:
    """The options of `offing.fit` and `offing.backtest` that are not data."""

    models: Sequence[TiledModel]
    days: int = 7
    seed: int = 0
    test_from: DateLike | None = None
    baseline: Baseline | xr.Dataset | None = None  # the years or the thresholds of heatwaves
    products: Products = dataclasses.field(default_factory=Products.of)
    seeds: int = 1  # how many times each model is fitted
    keep_forecasts: bool = False
    outlooks: Outlooks = dataclasses.field(default_factory=Outlooks)

    def __post_init__(self) -> None:
        check_days_and_seed(self.days, self.seed)
        if not isinstance(self.seeds, Integral) or not 1 <= self.seeds <= MOST_SEEDS:
            raise InputError(f"Give 1 to {MOST_SEEDS} seeds, not {self.seeds!r}.")
        check_days_and_seed(self.days, self.seed + self.seeds - 1)

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def reads_weather_maps(self) -> bool:
        return any(model.reads_weather_maps for model in self.models)

    @property
    def is_quick(self) -> bool:
        return all(model.is_quick for model in self.models)

    def blas_threads(self) -> AbstractContextManager[object]:
        """A context in which BLAS has one thread, unless a model may gain from more."""
        return one_blas_thread() if self.is_quick else nullcontext()
