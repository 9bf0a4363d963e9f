"""Run a `Model` that reads whole maps, as a user's own does. The region is then a single tile."""

import copy
import dataclasses
import inspect
import json
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.field import DIMS
from offing.io.quantities import Values
from offing.models.base.digest import digest_of
from offing.models.base.history import History, Needs
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.whole_map_checks import (
    as_maps,
    check_weather,
    weather_ranges,
)
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.record import Record

DEFAULT_HISTORY = 30  # days

AGREEMENT = 1e-4  # two forecasts agree within this, which allows for the rounding of float32


@dataclasses.dataclass
class WholeMaps(TiledModel):
    """Its `weights` hold only attributes, which describe the field and the weather of the fit."""

    model: Any
    unfitted: Any = None  # with `example`, what shows whether a fitted model can be restored
    example: tuple[xr.DataArray, int, dict[str, Any]] | None = None  # arguments of `predict`

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name = str(getattr(self.model, "name", type(self.model).__name__))
        self.weather_correction = bool(getattr(self.model, "weather_correction", True))
        self.sees_many_issues = hasattr(self.model, "predict_many")
        self.reads_weather_maps = "weather" in inspect.signature(self.model.predict).parameters

    def values_to_try(self) -> Choices:
        return self._as_json(getattr(self.model, "choices", {}))

    @property
    def settings(self) -> dict[str, Any]:
        """The attributes that `choices` names, and all that held a number or text before `fit`."""
        model = self.model if self.unfitted is None else self.unfitted
        plain = {
            key: value
            for key, value in getattr(model, "__dict__", {}).items()
            if isinstance(value, int | float | str) and not key.startswith("_") and key != "name"
        }
        return self._as_json(
            plain | {key: getattr(model, key, None) for key in self.values_to_try()}
        )

    @property
    def digest(self) -> str:
        return digest_of(self.model)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        model, current = copy.deepcopy(self.model), self.settings
        for key, value in self._as_json(settings).items():
            if value != current.get(key):
                object.__setattr__(model, key, value)  # which a frozen dataclass allows too
        return type(self)(model)

    @property
    def needs(self) -> Needs:
        history = int(getattr(self.model, "history", DEFAULT_HISTORY))
        return Needs(
            history, sample_cells=self.weights.attrs["cells"], weather=self.reads_weather_maps
        )

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        record, most = training.record, training.validation
        if not 1 <= int(getattr(self.model, "history", DEFAULT_HISTORY)) <= most:
            raise InputError(f"The history of {self.name} must be 1 to {most} days.")
        check_size(*record.maps.shape, held=True)
        final = self._fit(record, training.leads, training.seed)
        if self.sees_many_issues:
            final._check_both_ways()
        return final, self._fit(record[:most], training.leads, training.seed)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        region, history = past.region_sample, self.needs.history
        check_weather(self.name, past.weather, self.weights.attrs.get("weather", "{}"))
        field = self._as_field(region.grid.to_maps(region.absolute().T), region)
        shape = (leads, *region.grid.sea.shape)
        if self.sees_many_issues:
            weather = self._weather(self.model.predict_many, past, slice(None), issues, leads)
            maps = self.model.predict_many(field, issues.copy(), leads, **weather)
            maps = as_maps(self.name, maps, (issues.size, *shape))
        else:
            maps = np.empty((issues.size, *shape), np.float32)
            for number, issue in enumerate(issues):
                days = slice(issue + 1 - history, issue + 1)
                weather = self._weather(self.model.predict, past, days, issues[[number]], leads)
                forecast = self.model.predict(field[days].copy(), leads, **weather)
                maps[number] = as_maps(self.name, forecast, shape)
        rows = np.searchsorted(region.grid.lat, past.grid.lat[past.grid.positions[0]])
        columns = np.searchsorted(region.grid.lon, past.grid.lon[past.grid.positions[1]])
        values = maps[:, :, rows, columns].transpose(1, 2, 0)
        if (missing := np.argwhere(~np.isfinite(values))).size:
            lead, cell, issue = missing[0]
            raise InputError(
                f"{self.name} must predict a number for every sea cell, but {len(missing):,} of "
                f"{values.size:,} values are not numbers. One is for day {lead + 1} after "
                f"{past.dates[issues[issue]]}, in row {rows[cell]} and column {columns[cell]}."
            )
        return np.ascontiguousarray(values - past.climatology_ahead(issues, leads))

    def stored_weights(self) -> xr.Dataset:
        """The model's `weights` as variables, once they are shown to restore its forecasts."""
        try:
            arrays = {name: np.asarray(array) for name, array in self.model.weights.items()}
        except AttributeError, ValueError, TypeError, RuntimeError:  # no weights, or not arrays
            arrays = None
        if arrays is None or any(array.dtype.kind not in "biuf" for array in arrays.values()):
            raise InputError(
                f"{self.name} cannot be saved. Give it an attribute `weights`: a dict of numeric "
                "arrays that holds all that it learned, or an empty dict if it learns nothing."
            )
        variables = {
            f"array{number}": ([f"array{number}_axis{k}" for k in range(array.ndim)], array)
            for number, array in enumerate(arrays.values())
        }
        stored = xr.Dataset(variables, attrs=self.weights.attrs | {"names": json.dumps([*arrays])})
        if self.example is not None:
            self._check_restored(type(self)(self.unfitted).with_weights(stored))
        return stored

    def with_weights(self, weights: xr.Dataset) -> Self:
        """Restore a copy of the model from what `stored_weights` gave."""
        restored = type(self)(copy.deepcopy(self.model), self.model)
        names = json.loads(weights.attrs["names"])
        restored.model.weights = {k: weights[f"array{n}"].to_numpy() for n, k in enumerate(names)}
        restored.weights = xr.Dataset(attrs=weights.attrs)
        return restored

    def _fit(self, record: Record, leads: int, seed: int) -> Self:
        fitted, units = type(self)(copy.deepcopy(self.model), self.model), record.attrs["units"]
        fitted.weights.attrs = {"field": record.variable, "units": units, "cells": record.grid.size}
        if seed and isinstance(own_seed := getattr(self.model, "seed", None), int):
            object.__setattr__(fitted.model, "seed", own_seed + seed)
        if self.reads_weather_maps and record.weather is not None:
            fitted.weights.attrs["weather"] = weather_ranges(record.weather)
        every_day, last_day = np.arange(len(record)), np.array([len(record) - 1])
        field = fitted._as_field(record.maps.to_numpy().copy(), record)
        weather = self._weather(self.model.fit, record, slice(None), every_day, leads)
        fitted.model.fit(field, leads, **weather)
        days = slice(-fitted.needs.history, None)
        past = fitted._as_field(
            record.grid.to_maps(record[days].anomalies.absolute().T), record[days]
        )
        fitted.example = (
            past,
            leads,
            self._weather(self.model.predict, record, days, last_day, leads),
        )
        return fitted

    def _check_both_ways(self) -> None:
        """Refuse a model whose `predict_many` does not give the forecast of its `predict`."""
        assert self.example is not None
        past, leads, weather = self.example
        shape, last_day = (leads, *past.shape[1:]), np.array([len(past) - 1])
        expected = as_maps(self.name, self.model.predict(past.copy(), leads, **weather), shape)
        if "weather" not in inspect.signature(self.model.predict_many).parameters:
            weather = {}
        try:
            many = self.model.predict_many(past.copy(), last_day, leads, **weather)
        except IndexError as error:
            raise InputError(
                f"The predict_many of {self.name} reads outside `past`. A forecast may read only "
                "the `history` days that end on its issue date."
            ) from error
        (forecast,), sea = as_maps(self.name, many, (1, *shape)), np.isfinite(past.values[-1])
        if not np.allclose(forecast[:, sea], expected[:, sea], AGREEMENT, AGREEMENT, True):
            raise InputError(
                f"The predict and predict_many of {self.name} give different forecasts from the "
                "same days. Make them agree, or remove predict_many."
            )

    def _check_restored(self, restored: WholeMaps) -> None:
        assert self.example is not None
        past, leads, weather = self.example
        problem = (
            f"{self.name} cannot be saved: a fresh copy that is given its `weights` does not give "
            "the same forecast. Put all that `fit` learns into `weights`."
        )
        expected = np.asarray(self.model.predict(past.copy(), leads, **weather))
        try:
            forecast = np.asarray(restored.model.predict(past.copy(), leads, **weather))
        except Exception as error:
            raise InputError(problem) from error
        if not np.allclose(forecast, expected, rtol=1e-5, atol=1e-6, equal_nan=True):
            raise InputError(problem)

    def _as_field(self, maps: Values, source: Record | Anomalies) -> xr.DataArray:
        coords = {"time": source.dates.astype("M8[ns]"), **source.grid.coords}
        labels = self.weights.attrs
        return xr.DataArray(maps, coords, DIMS, labels["field"], {"units": labels["units"]})

    def _weather(
        self, method: Any, source: Record | History, days: slice, issues: Days, leads: int
    ) -> dict[str, xr.Dataset | None]:
        """The keyword for a method that takes the weather: on some days, and as forecast."""
        if not self.reads_weather_maps or "weather" not in inspect.signature(method).parameters:
            return {}
        if source.weather is None:
            return {"weather": None}
        return {"weather": source.weather.to_maps(source.dates[days], source.dates[issues], leads)}

    def _as_json(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Settings as a model file or a tuning journal gives them back."""
        try:
            return dict(json.loads(json.dumps(settings, default=lambda array: array.tolist())))
        except AttributeError:
            raise InputError(
                f"The settings and choices of {self.name} must be numbers, text or lists of them."
            ) from None
