"""A fitted model with its preprocessing and its calibration: all that a forecast is made from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from offing.executor.tiles import Work
from offing.forecasting.guidance.blending import Guided
from offing.forecasting.uncertainty.intervals import (
    MISS_DAYS,
    RECENT_DAYS,
    Calibration,
    IntervalPass,
    region_misses,
)
from offing.forecasting.weather.correction import WeatherCorrected
from offing.forecasting.weather.inputs import AS_IN_FILES
from offing.io.grids.file_slice import PROVENANCE
from offing.io.quantities import Values
from offing.io.weather.assembly import Sampling
from offing.models.base.history import History, map_histories, tiles_for
from offing.models.base.prediction import predict_absolute
from offing.models.base.tiled import TiledModel
from offing.models.base.wrapper import layers_of
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.floor import Floor
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import Record
from offing.version import __version__

STALE_DAYS = 14  # a cell with no value in so many days is not forecast. A judgement

ISSUED_ATTRS = {"standard_name": "forecast_reference_time", "long_name": "last day seen"}


@dataclass(frozen=True, eq=False)
class Forecaster:
    """What `train` returns. A backtest scores one, and a `CheckedModel` holds one."""

    model: TiledModel
    floor: Floor | None
    calibration: Calibration
    grid: Grid
    climatology: Climatology
    variable: str
    attrs: Mapping[str, Any]  # of the field that it was fitted on
    seed: int
    last_days: Values  # (day, cell): the last training days, to complete a short input
    widening: np.ndarray | None = None  # by lead: what a live record says its intervals need

    @property
    def leads(self) -> int:
        return len(self.calibration.scale)

    @property
    def lookback(self) -> int:
        """The days up to an issue date that can change its forecast or its interval."""
        return self.model.needs.lookback + MISS_DAYS + RECENT_DAYS + STALE_DAYS

    @property
    def correction(self) -> WeatherCorrected | None:
        """The model's wrapper that corrects it for the weather, if it has one."""
        return next((m for m in layers_of(self.model) if isinstance(m, WeatherCorrected)), None)

    @property
    def guided(self) -> Guided | None:
        """The model's wrapper that blends in another model's forecast, if it has one."""
        return self.model if isinstance(self.model, Guided) else None

    @property
    def weather_sampling(self) -> Sampling:
        """How to read the weather for it: as it was read for the fit."""
        grid, maps = self.grid, self.model.reads_weather_maps
        if self.correction and self.correction.weights.attrs.get(AS_IN_FILES):
            return Sampling(grid.lat, grid.lon, None, maps, stored_units=True)
        return Sampling(grid.lat, grid.lon, grid.sea, maps)

    def predict(self, record: Record, issues: Days) -> Values:
        """Absolute values as (issue, lead, cell), in the cells observed on each issue day."""
        return predict_absolute(self.model, record, issues, self.leads, self.floor)

    def map_forecasts(
        self, work: Work, record: Record, issues: Days, *arguments: Any, axes: Sequence[int | None]
    ) -> list[np.ndarray]:
        """As `map_tiles`, calling `work(interval_pass, issues, *arguments)` on each tile."""
        fitted, needs = (self.model, self.floor, self.calibration), self.model.needs
        misses = None  # a pass over a whole small region counts the misses itself
        if len(tiles_for(record, needs)) > 1 or record.grid.pooled.size < record.grid.size:
            misses = region_misses(*fitted, record, issues, record.grid.pooled)
        return map_histories(
            _with_intervals,
            record,
            needs,
            work,
            list(fitted),
            misses,
            issues,
            *arguments,
            axes=axes,
        )

    def with_model(self, model: TiledModel) -> Forecaster:
        """Put another fitted model in place. It has no intervals, since these are not its own."""
        unknown = replace(self.calibration, scale=np.full_like(self.calibration.scale, np.nan))
        return replace(self, model=model, calibration=unknown)

    def description(self) -> dict[str, Any]:
        """What was fitted, and on what, as NetCDF attributes."""
        description = {
            "model": self.model.name,
            "settings": json.dumps(self.model.settings),
            "seed": self.seed,
            "variable": self.variable,
            "normal": "trend and seasons",
            "training_start": str(self.climatology.start),
            "training_end": str(self.climatology.end),
            "offing_version": __version__,
        }
        if self.correction is not None:
            description["weather_variables"] = ", ".join(self.correction.weights["variable"].values)
        return description | {key: self.attrs[key] for key in PROVENANCE if key in self.attrs}


def lead_axis(leads: int) -> xr.Variable[Any, Any]:
    """The coordinate `lead`, from 1 up."""
    # The units are "day" and not "days", which xarray would read back as a timedelta.
    attrs = {"standard_name": "forecast_period", "units": "day"}
    return xr.Variable("lead", np.arange(1, leads + 1, dtype=np.int32), attrs)


def _with_intervals(
    history: History, work: Work, parts: list[Any], misses: np.ndarray | None, *arguments: Any
) -> Sequence[np.ndarray]:
    model, floor, calibration = parts
    return work(IntervalPass(history, model, floor, calibration, misses), *arguments)
