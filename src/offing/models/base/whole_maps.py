"""A user's own model or forecasts, in the form that every model has."""

import copy
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.dates import DAY
from offing.io.field import DIMS
from offing.io.quantities import Values
from offing.models.base.tiled import Days, Fit, Needs, TrainingSet
from offing.preprocessing.anomalies import Anomalies

HISTORY = 30


@runtime_checkable
class OwnModel(Protocol):
    """It may also have a `name`, and the days of `history` that `predict` is given."""

    def fit(self, field: xr.DataArray, days: int) -> object: ...

    def predict(self, past: xr.DataArray, days: int) -> ArrayLike: ...


@dataclass(frozen=True)
class Wrapped:
    name: str
    own: Any

    @classmethod
    def of(cls, own: object) -> "Wrapped":
        if isinstance(own, type) or not isinstance(own, OwnModel):
            raise InputError(f"A model is a name, or an object with fit and predict, not {own!r}.")
        return cls(str(getattr(own, "name", type(own).__name__)), own)

    def fit(self, training: TrainingSet) -> Fit:
        record, fits = training.record, []
        history = int(getattr(self.own, "history", HISTORY))
        if not 1 <= history <= training.validation:
            raise InputError(f"The history of {self.name} must be 1 to {training.validation} days.")
        check_size(*record.maps.shape, held=True)
        for days in (record, record[: training.validation]):
            fitted = copy.deepcopy(self.own)
            fitted.fit(_field(days.maps.to_numpy().copy(), days), training.leads)
            fits.append(
                xr.Dataset(attrs={"fitted": fitted, "history": history, "cells": record.grid.size})
            )
        return Fit(*fits)

    def needs(self, weights: xr.Dataset) -> Needs:
        return Needs(weights.attrs["history"], halo=0, anchors=weights.attrs["cells"])

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        whole, history = past.region, weights.attrs["history"]
        field, shape = (
            _field(whole.grid.to_maps(whole.series(False).T), whole),
            whole.grid.sea.shape,
        )
        rows = np.searchsorted(whole.grid.lat, past.grid.lat[past.grid.places[0]])
        columns = np.searchsorted(whole.grid.lon, past.grid.lon[past.grid.places[1]])
        values = np.empty((leads, rows.size, issues.size), np.float32)
        for number, issue in enumerate(issues):
            maps = weights.attrs["fitted"].predict(
                field[issue + 1 - history : issue + 1].copy(), leads
            )
            if isinstance(maps, xr.DataArray) and {"lat", "lon"} <= set(maps.dims):
                maps = maps.transpose(..., "lat", "lon")
            if np.shape(maps) != (leads, *shape):
                raise InputError(
                    f"{self.name} must predict the shape {(leads, *shape)}, not {np.shape(maps)}."
                )
            values[..., number] = np.asarray(maps)[:, rows, columns]
        if not np.isfinite(values).all():
            raise InputError(f"{self.name} must predict a number for every sea cell.")
        return _less_normal(values, past, issues)


@dataclass(frozen=True)
class Given:
    """Forecasts made elsewhere. Its weights are their `values`, as (lead, cell, issued)."""

    name: str

    def fit(self, training: TrainingSet) -> Fit:
        raise InputError(f"{self.name} is a set of forecasts, and cannot be fitted.")

    def needs(self, weights: xr.Dataset) -> Needs:
        return Needs(history=1, halo=0)

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        values = weights["values"].reindex(issued=past.dates[issues].astype("M8[ns]")).to_numpy()
        return np.nan_to_num(_less_normal(values, past, issues))  # what it lacks is not scored


def _less_normal(values: Values, past: Anomalies, issues: Days) -> Values:
    normal = [
        past.climatology.on(past.dates[issues] + lead * DAY) for lead in range(1, len(values) + 1)
    ]
    return np.asarray(values - np.stack(normal), np.float32)


def _field(maps: Values, days: Any) -> xr.DataArray:
    return xr.DataArray(maps, {"time": days.dates.astype("M8[ns]"), **days.grid.coords}, DIMS)
