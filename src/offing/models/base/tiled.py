"""The capability that the built-in models add to `Model`: fitting and forecasting in tiles."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.tiles import Cells, select_cells
from offing.io.field import as_field
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.prediction import predict_absolute
from offing.models.base.training_set import TrainingSet, check_days_and_seed
from offing.preprocessing.anomalies import Days
from offing.preprocessing.record import Record

Choices = dict[str, Sequence[Any]]


@dataclasses.dataclass
class TiledModel(ABC):
    """A `Model` that works on anomalies a tile at a time, so that it runs on a region of any size.

    A subclass is a dataclass whose fields are its settings. It implements `fit_tiles` and
    `predict_tile`, and inherits the protocol's `fit` and `predict`.
    """

    name = "tiled"
    stops_early = False  # whether it uses the first half of the validation days to stop training
    weather_correction = True  # whether its forecasts are corrected for any weather given
    reads_weather_maps = False
    sees_many_issues = True  # whether it is given several issue days at once, and so could leak
    choices: ClassVar[Choices] = {}  # for each setting that `tune` searches, the values to try

    def __post_init__(self) -> None:
        # All that was learned. An array with a dimension `cell` is cut to each tile.
        self.weights = xr.Dataset()

    @abstractmethod
    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        """Two fitted copies: the final one, and one that did not learn the validation days."""

    @abstractmethod
    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        """Anomalies as (lead, cell, issue). No forecast may read a day after its issue day."""

    @property
    def needs(self) -> Needs:
        """What the fitted model reads. By default that is its own cell on the issue day."""
        return Needs()

    @property
    def is_quick(self) -> bool:
        """Whether it only does small sums in NumPy. Any other model gets every core to itself."""
        return False

    def error_factors(self, past: History, issues: Days, leads: int) -> Values | None:
        """As (lead, cell, issue): any factors on the calibrated size of the errors."""
        return None

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset | None:
        """What the model learned, as seen on some issue days, for a backtest to keep."""
        return None

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, so that a saved model keeps its meaning if a default changes."""
        return dataclasses.asdict(self)

    @property
    def digest(self) -> str | None:
        """For a user's model, a digest of its code and attributes. A resumed run checks it."""
        return None

    def values_to_try(self) -> Choices:
        """The `choices` of the model."""
        return self.choices

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """An unfitted copy with other settings, which may be given as values or as text."""
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
        try:
            return msgspec.convert(self.settings | plain, type(self), strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"Bad setting: {str(error).replace('$.', '')}.") from None

    def with_weights(self, weights: xr.Dataset) -> Self:
        """A fitted copy."""
        fitted = dataclasses.replace(self)
        fitted.weights = weights
        return fitted

    def stored_weights(self) -> xr.Dataset:
        """The weights for a model file, from which `with_weights` restores the model."""
        return self.weights

    def of_cells(self, cells: Cells) -> Self:
        """The fitted model of one tile."""
        weights = select_cells(self.weights, cells)
        return self if weights is self.weights else self.with_weights(weights)

    def fit(self, field: xr.DataArray, days: int) -> None:
        """Learn from whole maps, in place. See `Model.fit`."""
        check_days_and_seed(days, 0)
        training = TrainingSet.of(Record.of(as_field(field)), days, seed=0)
        self._fitted = self.fit_tiles(training)[0], training.record.grid
        self._climatology, self._leads = training.record.climatology, days

    def predict(self, past: xr.DataArray, days: int) -> Values:
        """Forecast whole maps from the last day of `past`. See `Model.predict`."""
        if days > getattr(self, "_leads", 0):
            raise InputError(f"Fit {self.name} for {days} days ahead before it predicts them.")
        model, grid = self._fitted
        record = Record.of(past, grid).with_climatology(self._climatology)
        (values,) = predict_absolute(model, record, np.array([len(past) - 1]), self._leads)
        return grid.to_maps(values[:days])
