"""Read the sensor at a site, such as a logger on a cage, as one value a day."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import xarray as xr

from offing.errors import InputError, NoSuchData
from offing.io.dates import Dates, Period, dates_of, list_dates
from offing.io.field import as_field, assemble
from offing.io.files.finding import Inputs
from offing.io.files.gathering import UNPLACED
from offing.io.grids.axes import find_axis
from offing.io.grids.file_slice import FileSlice, Recipe, read_slice
from offing.io.grids.values import UNITS_ADVICE
from offing.io.quality.sensor_faults import days_in_air, stuck_days, unconfirmed_jumps
from offing.io.quantities import QUANTITIES, SEA_LEVELS, Values, identify
from offing.io.reader import read_slices
from offing.io.runs import find
from offing.io.weather.variables import VARIABLES, standard_name

# The options --units and --var are for the maps, so a sensor gets other advice.
ADVICE = {
    UNITS_ADVICE: "state the true units in the column's name, as in Temp (°F)",
    "choose one with --var": "choose one as PATH#COLUMN",
    "Choose one with --var": "Choose one as PATH#COLUMN",
    "Cannot use the array: ": "",
}

SensorsLike = Mapping[str, Inputs | xr.DataArray]


@dataclass(frozen=True, eq=False)
class Sensor:
    """A sensor's daily means, on consecutive days. A day with no sound reading is NaN."""

    dates: Dates
    values: Values
    faults: Mapping[str, Dates] = dataclasses.field(
        default_factory=dict
    )  # the days left out, by the reason
    position: tuple[float, float] | None = None  # as its file gives it, or that of its site's cell

    def on(self, dates: Dates) -> Values:
        """The readings on dates of any shape."""
        place, held = find(self.dates, dates)
        values = np.full(dates.shape, np.nan, np.float32)
        values[held] = self.values[place[held]]
        return values

    def until(self, last: np.datetime64) -> Self:
        days = self.dates <= last
        return replace(self, dates=self.dates[days], values=self.values[days])

    @property
    def days_with_readings(self) -> Dates:
        return self.dates[np.isfinite(self.values)]

    def describe_faults(self, name: str, days: Period) -> list[str]:
        """Say which readings of a period were left out, and why."""
        within = {fault: dates[days.holds(dates)] for fault, dates in self.faults.items()}
        return [
            f"The sensor of {name} was left out on {list_dates(dates)}: {fault}."
            for fault, dates in within.items()
            if dates.size
        ]


def parse_sensors(texts: Sequence[str]) -> dict[str, list[str]]:
    """The paths by the site's name, from texts such as "Farm=logger/". A name may be repeated."""
    paths: dict[str, list[str]] = {}
    for text in texts:
        name, equals, path = text.partition("=")
        if not (equals and name.strip() and path):
            raise InputError(f"Give the sensor {text!r} as NAME=PATH, such as Farm=logger.csv.")
        paths.setdefault(name.strip(), []).append(path)
    return paths


def read_sensors(sensors: SensorsLike, field: xr.DataArray) -> dict[str, Sensor]:
    """Read each sensor, which must measure what the field holds, at one point."""
    if not isinstance(sensors, Mapping):
        raise InputError('Give the sensors by the names of their sites, as {"Farm": "logger.csv"}.')
    read = {}
    for name, inputs in sensors.items():
        try:
            read[str(name).strip()] = _read_sensor(inputs, field)
        except InputError as error:
            message = f"The sensor of {name}: {error}".rstrip(".") + "."
            for of_maps, of_sensor in ADVICE.items():
                message = message.replace(of_maps, of_sensor)
            raise InputError(message) from None
    return read


def _read_sensor(inputs: Inputs | xr.DataArray, field: xr.DataArray) -> Sensor:
    slices = [_without_map_notices(part) for part in _slices(inputs, field)]
    if any(standard_name(str(part.name), {})[0] in VARIABLES for part in slices):
        raise InputError(f"it holds {slices[0].name}, which is weather, and not the water")
    if any(part.lat.size * part.lon.size > 1 for part in slices):
        raise InputError("it holds maps. A sensor is a series at one point")
    series = assemble(slices, Period())
    is_level = series.name in SEA_LEVELS and field.name in SEA_LEVELS
    if series.name not in QUANTITIES and field.name in QUANTITIES:
        series = as_field(series.rename(field.name).assign_attrs(long_name=""))
    elif series.name != field.name and field.name in QUANTITIES and not is_level:
        raise InputError(f"it holds {series.attrs['long_name']}, not {field.attrs['long_name']}")
    dates, values = dates_of(series), series.to_numpy().ravel().copy()
    faults = {}
    if field.name == "sst":
        times = np.concatenate([part.stamps for part in slices])
        in_air = days_in_air(times, np.concatenate([part.values.ravel() for part in slices]))
        for fault, find_days in {
            "it seemed to be out of the water": lambda _: np.isin(dates, in_air),
            "it jumped, and may be out of the water": unconfirmed_jumps,
            "it seemed stuck": stuck_days,
        }.items():
            is_faulty = find_days(values)
            faults[fault], values[is_faulty] = dates[is_faulty], np.nan
    if not np.isfinite(values).any():
        raise InputError("it has no day with sound readings over half of its hours")
    position = float(series["lat"][0]), float(series["lon"][0])
    return Sensor(dates, values, faults, position if any(position) else None)


def _without_map_notices(part: FileSlice) -> FileSlice:
    """A sensor needs no position of its own."""
    kept = [text for text in part.notices if not text.startswith(UNPLACED)]
    return replace(part, notices=[text.partition("; --var")[0] for text in kept])


def _with_column(inputs: object) -> tuple[list[str], str] | None:
    """The paths and the column, if each path is written as PATH#COLUMN."""
    texts = list(map(str, inputs if isinstance(inputs, list | tuple) else [inputs]))
    parts = [text.rpartition("#") for text in texts if not Path(text).expanduser().exists()]
    if len(parts) < len(texts) or not (parts and all(path for path, _, _ in parts)):
        return None
    return [path for path, _, _ in parts], parts[0][2]


def _slices(inputs: Inputs | xr.DataArray, field: xr.DataArray) -> list[FileSlice]:
    """The readings as they are stored, before any daily mean."""
    if not isinstance(inputs, xr.DataArray):
        if named := _with_column(inputs):
            return read_slices(*named, None, Period(), None)
        try:
            return read_slices(inputs, str(field.name), None, Period(), None)
        except NoSuchData:  # a logger's one column may have any name
            return read_slices(inputs, None, None, Period(), None)
        except TypeError:
            kind = type(inputs).__name__
            raise InputError(f"give it as paths or an xarray.DataArray, not {kind}") from None
    for axis, role in (("lat", "latitude"), ("lon", "longitude")):
        if find_axis(inputs, role) is None:
            inputs = inputs.assign_coords({axis: 0.0})
    inputs = inputs if identify(inputs) else inputs.rename(field.name)
    return [read_slice(inputs, "the array", Recipe.of(inputs, None, None), Period())]
