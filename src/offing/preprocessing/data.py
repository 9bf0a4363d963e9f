"""Everything that a run reads. It is validated and cleaned once, before it is put here."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import each_block
from offing.io.ancillary.model_runs import ForecastsLike, read_runs
from offing.io.ancillary.sensors import Sensor, SensorsLike, read_sensors
from offing.io.field import as_field, sea_cells
from offing.io.runs import Runs
from offing.io.weather.assembly import Sampling, read_weather
from offing.io.weather.reader import WeatherLike
from offing.io.weather.weather import Weather
from offing.preprocessing.record import Record


@dataclass(frozen=True, eq=False)
class Data:
    """A field with the data that go with it. No later step validates or cleans them again."""

    field: xr.DataArray
    weather: Weather | None = None
    truth: xr.DataArray | None = None  # a second field to score against
    storms: pd.DataFrame | None = None
    depth: xr.DataArray | None = None
    guidance: Runs | None = None  # another model's forecasts, as (lat, lon, issued, lead)
    # The rest are by name. The forecasts that were made elsewhere are laid out as the guidance is.
    external_forecasts: Mapping[str, Runs] = dataclasses.field(default_factory=dict)
    sites: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    sensors: Mapping[str, Sensor] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls,
        field: xr.DataArray,
        truth: xr.DataArray | None = None,
        storms: pd.DataFrame | None = None,
    ) -> Data:
        """Validate and clean what a user gave in Python."""
        if not (storms is None or isinstance(storms, pd.DataFrame)):
            raise InputError("Give storms as the table that offing.read_storms(files) returns.")
        return cls(as_field(field), None, None if truth is None else as_field(truth), storms)

    def with_outside(
        self,
        days: int,
        weather: WeatherLike | None = None,
        guidance: ForecastsLike | None = None,
        sensors: SensorsLike | None = None,
        *,
        sampling: Sampling | None = None,
        maps: bool = False,
    ) -> Data:
        """Read whatever is given from outside the maps, to forecast so many days.

        A fitted model gives its own `sampling` of the weather. Otherwise that follows from the
        field, and from whether a model reads weather `maps`.
        """
        field, read = self.field, dict[str, Any]()
        if weather is not None:
            lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
            read["weather"] = read_weather(
                weather, sampling or Sampling(lat, lon, sea_cells(field), maps)
            )
        if guidance is not None:
            read["guidance"] = read_runs(guidance, field, days, any_level=True)
        if sensors is not None:
            read["sensors"] = read_sensors(sensors, field)
        return replace(self, **read)

    def with_hindsight(self, hindsight: bool) -> Data:
        """With `hindsight`, the weather that came stands for a perfect weather forecast."""
        if not hindsight:
            return self
        if self.weather is None:
            raise InputError("Hindsight is knowledge of the weather. Give --weather too.")
        return replace(self, weather=replace(self.weather, hindsight=True))

    def until(self, last: np.datetime64) -> Data:
        """Without whatever came from outside the maps after a day, to replay that day."""
        return replace(
            self,
            weather=self.weather and self.weather.until(last),
            guidance=self.guidance and self.guidance.between(None, last),
            sensors={name: sensor.until(last) for name, sensor in self.sensors.items()},
        )

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the field's values and of the weather up to its last day."""
        digest = hashlib.sha256()
        for maps in each_block(self.field):
            digest.update(np.nan_to_num(maps).tobytes())
        if self.weather is not None:
            weather = self.weather.until(self.record.dates[-1])
            for values in (weather.observed, *(runs.values for runs in weather.forecasts.values())):
                digest.update(values.tobytes())
        return digest.hexdigest()

    @cached_property
    def record(self) -> Record:
        """The field's sea cells, which a backtest and the final fit share."""
        return Record.of(self.field, weather=self.weather, guidance=self.guidance)
