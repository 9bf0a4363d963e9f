"""Where a command's data comes from. Nothing is read until it is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import xarray as xr

from offing.diagnostics.timeline import Maps, only, timelines
from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.issuing import check_same_sea
from offing.io.ancillary.depth import read_depth
from offing.io.ancillary.storms import read_storms
from offing.io.ancillary.topography import with_mdt
from offing.io.dates import parse_date
from offing.io.files.finding import expand
from offing.io.reader import is_forecast_file, open_field, open_forecast
from offing.models.base.training_set import MAX_LEADS
from offing.preprocessing.data import Data


@dataclass(frozen=True)
class Source:
    """The files that a command was given, and how to cut them."""

    inputs: Sequence[str] | xr.DataArray
    cut: Mapping[str, Any] = field(default_factory=dict)  # keywords of `open_field`, for truth too
    depth: Path | None = None
    min_depth: float | None = None
    mdt: Path | None = None
    truth: Sequence[str] = ()
    storms: Sequence[str] = ()
    weather: Sequence[str] = ()
    guidance: Sequence[str] = ()
    sensors: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by site

    def read(self, last: int | None = None, fitted: Forecaster | None = None) -> Data:
        """Read, validate and clean everything.

        With `last`, only so many days of the field are read. The weather is read as it was for any
        model that is already `fitted`.
        """
        storms = read_storms(self.storms) if self.storms else None
        if isinstance(self.inputs, xr.DataArray):
            sea = self.inputs
        else:
            sea_floor: dict[str, Any] = {"depth": self.depth, "min_depth": self.min_depth}
            sea = open_field(self.inputs, **self.cut, **sea_floor, mdt=self.mdt, last=last)
        depth = None if self.depth is None else read_depth(self.depth, sea)
        in_own_units: dict[str, Any] = {**self.cut, "units": None}
        truth = open_field(self.truth, **in_own_units) if self.truth else None
        if fitted is not None:
            check_same_sea(fitted, sea)
        outside: Any = (each or None for each in (self.weather, self.guidance, self.sensors))
        sampling = fitted.weather_sampling if fitted else None
        data = Data(sea, None, truth, storms, depth).with_outside(
            MAX_LEADS, *outside, sampling=sampling
        )
        is_replay = bool(self.cut.get("end"))
        return data.until(parse_date(self.cut["end"], last=True)) if is_replay else data

    def beside(self, temperature: Sequence[str] | None) -> xr.DataArray | None:
        """Read maps or a forecast of temperature in the same region, if any are given."""
        if not temperature:
            return None
        other = Source(temperature, {"region": self.cut.get("region")})
        maps = only(timelines(*other.read_with_forecast()))
        if maps.attrs["units"] != "degC":
            raise InputError(f"--temperature was given {maps.attrs['long_name']}.")
        return maps

    def without_outside(self) -> Source:
        """With no weather, guidance or sensors."""
        return replace(self, weather=(), guidance=(), sensors={})

    def read_with_forecast(self) -> tuple[Maps, xr.Dataset | None]:
        """The observed maps and the one input that is a forecast; or either, first and alone.

        A folder of results stands for its forecast.
        """
        assert not isinstance(self.inputs, xr.DataArray)
        inputs = [str(path) for name in self.inputs for path in expand(name)]
        inputs = [
            str(own) if is_forecast_file(own := Path(p, "forecast.nc")) else p for p in inputs
        ]
        names = list(filter(is_forecast_file, inputs))
        if not names:
            return self.read().field, None
        if names[1:]:
            raise InputError(f"Give one forecast, not {' and '.join(names)}.")
        forecast = open_forecast(names[0], self.cut.get("region"))
        if observed := [name for name in inputs if name not in names]:
            cut = {**self.cut, "var": self.cut.get("var") or forecast.attrs["variable"]}
            return replace(self, inputs=observed, cut=cut).read().field, forecast
        if self.depth or any(
            value for key, value in self.cut.items() if key not in ("region", "clean")
        ):
            raise InputError("A forecast alone can be cut only by --region.")
        if self.mdt:
            mdt = with_mdt(timelines(forecast)[0], self.mdt)["mdt"]
            forecast = forecast.assign_coords(mdt=mdt.variable)
        return forecast, None
