"""Everything that a run reads. It is validated and cleaned once, before it is put here."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import each_block
from offing.executor.parallel import cached
from offing.io.ancillary.weather import Weather
from offing.io.ancillary.weather_files import WeatherLike, open_weather
from offing.io.field import as_field
from offing.preprocessing.record import Record


@dataclass(frozen=True, eq=False)
class Data:
    """A field with the data that go with it. No later step validates or cleans them again."""

    field: xr.DataArray
    weather: Weather | None = None
    truth: xr.DataArray | None = None  # a second field to score against
    storms: pd.DataFrame | None = None
    depth: xr.DataArray | None = None
    # By name, as (issued, lead, lat, lon): forecasts that were made elsewhere.
    external_forecasts: Mapping[str, xr.DataArray] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls,
        field: xr.DataArray,
        truth: xr.DataArray | None = None,
        storms: pd.DataFrame | None = None,
    ) -> "Data":
        """Validate and clean what a user gave in Python."""
        if not (storms is None or isinstance(storms, pd.DataFrame)):
            raise InputError("Give storms as the table that offing.read_storms(files) returns.")
        return cls(as_field(field), None, None if truth is None else as_field(truth), storms)

    def with_weather(
        self, inputs: WeatherLike | None, *, maps: bool = False, hindsight: bool = False
    ) -> "Data":
        """Read the weather, if there is any. See `open_weather` for `maps`."""
        if inputs is None:
            if hindsight:
                raise InputError("Hindsight is knowledge of the weather. Give --weather too.")
            return self
        weather = open_weather(inputs, self.field, maps=maps)
        return replace(self, weather=replace(weather, hindsight=hindsight))

    @cached
    def fingerprint(self) -> str:
        """A digest of the field's values and of the weather up to its last day."""
        digest = hashlib.sha256()
        for maps in each_block(self.field):
            digest.update(np.nan_to_num(maps).tobytes())
        if self.weather is not None:
            weather = self.weather.until(self.record.dates[-1])
            digest.update(weather.observed.tobytes() + weather.forecasts.tobytes())
        return digest.hexdigest()

    @cached
    def record(self) -> Record:
        """The field's sea cells, which a backtest and the final fit share."""
        return Record.of(self.field, weather=self.weather)
