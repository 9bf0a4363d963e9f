"""Read any number of weather files, and join them into the weather over a region."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError, NoSuchData
from offing.io.files.finding import OUTPUT_MARK, Inputs, expand, find_files, input_names
from offing.io.files.formats import errors_naming, format_of, open_unpacked, unpacked
from offing.io.grids.file_slice import joined_credit
from offing.io.weather.blocks import Blocks
from offing.io.weather.daily import (
    DAY,
    Tables,
    as_table,
    forecast_days,
    overlaid,
    past_days,
    with_heat_flux,
    with_wind,
)
from offing.io.weather.grib import readings_in_grib
from offing.io.weather.readings import DOWNLOAD, SUMMARY, Readings, readings_in
from offing.io.weather.units import Converted, in_standard_units
from offing.io.weather.variables import VARIABLES, implied_units
from offing.progress import notice

WeatherLike = Inputs | xr.Dataset | Sequence[xr.Dataset]


class Group(NamedTuple):
    """What the readings have in common that are taken together, from however many files."""

    source: str
    is_run: bool
    is_hourly_past: bool


@dataclass
class DailyWeather:
    """All that the inputs hold, as tables of daily means, and how it was understood."""

    past: Tables = field(default_factory=dict)
    forecasts: dict[str, Tables] = field(default_factory=dict)  # by source, as are the spreads
    spreads: dict[str, Tables] = field(default_factory=dict)
    # By source, with an empty one for the past, and then by variable.
    understood: dict[str, dict[str, Converted]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by the file's name for it
    attrs: dict[str, str] = field(default_factory=dict)


def read_daily_weather(inputs: WeatherLike, blocks: Blocks, coarse: int) -> DailyWeather:
    """Read the inputs at the blocks' points. A later input replaces an earlier one's values.

    A source of forecasts is known by its points, of which the first `coarse` ones count.
    """
    daily, groups = DailyWeather(), defaultdict[Group, list[Readings]](list)
    for readings in _all_readings(inputs, blocks, daily):
        groups[_group_of(readings, coarse)].append(readings)
    for group, pieces in groups.items():
        converted = in_standard_units(_joined(pieces), daily.left_out)
        # A reanalysis is a series of runs that each last under a day.
        is_past = not group.is_run or all(each.keys["step"].max() < DAY for each in pieces)
        tables = defaultdict[str, list[pd.DataFrame]](list)
        for each in converted:
            tables[each.readings.name].append(as_table(each.readings, is_past=is_past))
            source = "" if is_past else group.source
            daily.understood.setdefault(source, {})[each.readings.name] = each
        steps = with_wind({name: overlaid(*each) for name, each in tables.items()})
        if is_past:
            for name, table in steps.items():
                earlier = [daily.past[name]] if name in daily.past else []
                daily.past[name] = overlaid(*earlier, past_days(table))
        elif steps:
            days = {name: forecast_days(table) for name, table in steps.items()}
            daily.forecasts[group.source] = with_heat_flux({k: v[0] for k, v in days.items()})
            daily.spreads[group.source] = {k: v[1] for k, v in days.items() if v[1] is not None}
    daily.past = with_heat_flux(daily.past)
    return daily


def _all_readings(inputs: WeatherLike, blocks: Blocks, daily: DailyWeather) -> Iterator[Readings]:
    items: Sequence[Any] = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not items:
        raise InputError("No weather was given.")
    if strange := [item for item in items if not isinstance(item, str | Path | xr.Dataset)]:
        kind = type(strange[0]).__name__
        raise InputError(f"Give the weather as paths or an xarray.Dataset, not {kind}.")
    names = input_names([item for item in items if not isinstance(item, xr.Dataset)])
    daily.attrs["weather"] = ", ".join(names) or "a Dataset"
    for item in items:
        if not isinstance(item, xr.Dataset):
            yield from _in_files(str(item), blocks, daily)
            continue
        try:
            yield from _in_dataset(item, blocks, daily)
        except InputError as error:
            raise InputError(f"Cannot use the weather: {error}".rstrip(".") + ".") from None


def _in_files(name: str, blocks: Blocks, daily: DailyWeather) -> Iterator[Readings]:
    fetched = [file for match in expand(name) for file in sorted(match.glob("weather*.nc"))]
    paths, lacking = fetched or find_files(name), []
    for path in paths:
        try:
            with errors_naming(path), ExitStack() as stack:
                for part in unpacked(path, stack):
                    if format_of(part) == "GRIB":
                        yield from readings_in_grib(part, blocks, daily.left_out)
                        continue
                    dataset = open_unpacked(part, stack, path, stations=True)
                    if dataset.attrs.get(OUTPUT_MARK, DOWNLOAD) in (DOWNLOAD, SUMMARY):
                        yield from _in_dataset(dataset, blocks, daily)
        except NoSuchData as error:
            lacking.append(error)
    if lacking and len(lacking) == len(paths):
        raise lacking[0]
    for lack in lacking:
        notice(f"Left out. {lack}")


def _in_dataset(dataset: xr.Dataset, blocks: Blocks, daily: DailyWeather) -> list[Readings]:
    daily.attrs |= joined_credit(daily.attrs, dataset.attrs)
    if "simulated" in str(dataset.attrs.get("title")).lower():
        daily.attrs["simulated_weather"] = "true"
    return readings_in(dataset, blocks, daily.left_out)


def _group_of(readings: Readings, coarse: int) -> Group:
    places = "no stated place"
    if readings.points is not None:
        lat, lon = readings.points[:, : max(coarse, 1)]
        pairs = zip(lat, (lon + 180) % 360 - 180, strict=True)
        places = " ".join(dict.fromkeys(f"{north:.2f},{east:.2f}" for north, east in pairs))
    issued = readings.keys["issued"].drop_duplicates()
    is_hourly = not issued.dt.floor("D").is_unique and readings.keys["step"].max() < DAY
    return Group(f"{readings.model or 'forecasts'} at {places}", readings.is_run, is_hourly)


def _joined(pieces: Iterable[Readings]) -> list[Readings]:
    """Join the files' parts of each variable that are stored alike."""
    alike = defaultdict[tuple[str, ...], list[Readings]](list)
    for piece in pieces:
        alike[piece.stored_name, *_storage(piece.attrs, piece.values)].append(piece)
    joined = []
    for parts in (group for same in alike.values() for group in _by_implied_units(same)):
        keys = pd.concat([part.keys for part in parts], ignore_index=True)
        values = np.concatenate([part.values for part in parts])
        if len(parts) > 1 and (repeated := keys.duplicated(keep=False)).any():
            by_key = pd.DataFrame(values[repeated]).groupby(
                [keys[k][repeated].values for k in keys]
            )
            values[repeated] = by_key.transform("last").to_numpy()
            kept = ~keys.duplicated()
            keys, values = keys[kept].reset_index(drop=True), values[kept]
        joined.append(replace(parts[0], keys=keys, values=values))
    return joined


def _by_implied_units(parts: list[Readings]) -> list[list[Readings]]:
    """With no units, a part that can only be in °F is kept apart from others that are in °C."""
    if parts[0].attrs.get("units") or (variable := VARIABLES.get(parts[0].name)) is None:
        return [parts]
    if implied_units(variable, np.concatenate([part.values for part in parts])) != "degC":
        return [parts]
    groups = defaultdict[bool, list[Readings]](list)
    for part in parts:
        groups[implied_units(variable, part.values) == "degF"].append(part)
    return list(groups.values())


def _storage(attrs: Mapping[Any, Any], values: np.ndarray) -> tuple[str, ...]:
    """How values are stored. With no units, a file of large values is kept apart, as of kelvin."""
    is_large = not attrs.get("units") and np.fmin.reduce(values, axis=None, initial=np.inf) > 150
    return str(attrs.get("units")), str(attrs.get("GRIB_stepType")), str(is_large)
