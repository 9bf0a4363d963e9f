"""Choose the weather variables to use, and put them into the arrays that models read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.grids.run_axes import LONGEST_LEAD
from offing.io.runs import LIVE_DAYS, Runs
from offing.io.sphere import Array
from offing.io.weather.blocks import MAP_DEGREES, MOST_MAP_BLOCKS, Blocks, blocks_of
from offing.io.weather.daily import COMPONENTS, FLUXES, Tables
from offing.io.weather.reader import DailyWeather, WeatherLike, read_daily_weather
from offing.io.weather.variables import Conversion
from offing.io.weather.weather import Weather
from offing.progress import notice

MOST_VARIABLES = 12  # a judgement, set above what users bring


class Sampling(NamedTuple):
    """Where and how a model reads the weather."""

    lat: Array  # the grid of the sea
    lon: Array
    sea: NDArray[np.bool_] | None  # without it, each block's point is its middle
    maps: bool = False  # whether to read finely too, for a model that takes weather maps
    stored_units: bool = False  # whether to give the values in the units of the past's files


def read_weather(inputs: WeatherLike, sampling: Sampling) -> Weather:
    """Past weather and weather forecasts, from files or Datasets, as daily means over a region."""
    lat, lon, map_blocks = sampling.lat, sampling.lon, None
    blocks = coarse = blocks_of(lat, lon, sampling.sea)
    if sampling.maps:
        fine = blocks_of(lat, lon, None, MAP_DEGREES, MOST_MAP_BLOCKS)
        map_blocks = xr.DataArray(coarse.lat.size + fine.of_cell, {"lat": lat, "lon": lon})
        blocks = Blocks(coarse.of_cell, *map(np.append, coarse[1:], fine[1:], strict=True))
    daily = read_daily_weather(inputs, blocks, coarse.lat.size)
    names = variables_in_use(daily)
    announce_left_out(daily.left_out)
    undone = [_conversion(daily, name) if sampling.stored_units else (1, 0) for name in names]
    return assemble(daily, names, blocks.lat.size, undone, map_blocks)


def variables_in_use(daily: DailyWeather) -> list[str]:
    """The variables to keep. The others are put in `daily.left_out`, with the reason."""
    forecasts = list(daily.forecasts.values())
    every = [daily.past, *forecasts]
    given = list(dict.fromkeys(name for tables in every for name in tables))
    held = [n for n in given if any(n in t and t[n].notna().any(axis=None) for t in every)]
    reasons = {name: "no day has enough readings" for name in given if name not in held}
    if "wind_direction" in held and not set(COMPONENTS) <= set(held):
        reasons["wind_direction"] = "it has no speed, and a mean of angles is no direction"
    if "pressure" in held and "surface_pressure" in held:
        reasons["surface_pressure"] = "it repeats the pressure at sea level"
    if "downward_solar_flux" in held:
        reasons["downward_solar_flux"] = "it repeats the net solar flux"
    used_up = ["wind_direction"]
    if "heat_flux" in held:  # a part stays if some source forecasts it without the others
        partial = {name for tables in forecasts if "heat_flux" not in tables for name in tables}
        used_up += [name for name in FLUXES if name not in partial]
    names = [name for name in held if name not in reasons and name not in used_up]
    if daily.past:
        reasons |= {n: "the past weather lacks it" for n in names if n not in daily.past}
    daily.left_out |= reasons
    if not names:
        found = "; ".join(f"{name}, as {why}" for name, why in daily.left_out.items())
        raise InputError(f"The weather has nothing to use. Left out: {found}.")
    if len(kept := [name for name in names if name not in reasons]) > MOST_VARIABLES:
        raise InputError(f"The weather has {len(kept)} variables. Keep {MOST_VARIABLES} or fewer.")
    return names


def announce_left_out(left_out: Mapping[str, str]) -> None:
    """Give one notice for each reason."""
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name, why in left_out.items() if why == reason]
        notice(f"Left out of the weather, since {reason}: {', '.join(names)}.")


def assemble(
    daily: DailyWeather,
    names: Sequence[str],
    blocks: int,
    undone: Sequence[Conversion],
    map_blocks: xr.DataArray | None = None,
) -> Weather:
    """The arrays of some variables, with a conversion `undone` in each."""
    factor, offset = np.array(undone, np.float32).T[..., None]
    dates = _union([daily.past[name].index for name in names if name in daily.past], "M8[D]")
    observed = np.full((blocks, len(names), dates.size), np.nan, np.float32)
    for number, name in enumerate(names):
        if (table := daily.past.get(name)) is not None:
            at = np.searchsorted(dates, table.index.to_numpy("M8[D]"))
            observed[:, number, at] = table.to_numpy().T
    forecasts, spreads = {}, {}
    for source, tables in daily.forecasts.items():
        if (runs := _runs(tables, names, blocks)) is not None:
            forecasts[source] = runs.with_values(
                (runs.values - offset[..., None]) / factor[..., None]
            )
        if (runs := _runs(daily.spreads[source], names, blocks)) is not None:
            spreads[source] = runs.with_values(runs.values / np.abs(factor[..., None]))
    observed = (observed - offset) / factor
    return Weather(
        tuple(names), dates, observed, forecasts, spreads, daily.attrs, False, map_blocks
    )


def _conversion(daily: DailyWeather, name: str) -> Conversion:
    """That of a variable in the past's files, or of the one that it was derived from."""
    past = daily.understood.get("") or next(iter(daily.understood.values()))
    kin = ("wind_speed", *COMPONENTS) if "wind" in name else ()
    return next((past[key].conversion for key in (name, *kin) if key in past), (1, 0))


def _runs(tables: Tables, names: Sequence[str], blocks: int) -> Runs | None:
    tables = {name: tables[name] for name in names if name in tables}
    for name, table in tables.items():
        lead = table.index.get_level_values(1)
        tables[name] = table[(lead >= -LIVE_DAYS) & (lead <= LONGEST_LEAD)].dropna(how="all")
    issued, leads = (
        _union([table.index.get_level_values(level) for table in tables.values()], kind)
        for level, kind in enumerate(("M8[D]", "i8"))
    )
    if not issued.size:
        return None
    values = np.full((blocks, len(names), issued.size, leads.size), np.nan, np.float32)
    for name, table in tables.items():
        run = np.searchsorted(issued, table.index.get_level_values(0).to_numpy("M8[D]"))
        step = np.searchsorted(leads, table.index.get_level_values(1))
        values[:, names.index(name), run, step] = table.to_numpy().T
    return Runs(issued, leads, values)


def _union(indexes: Sequence[pd.Index[int]], kind: str) -> np.ndarray:
    return np.unique(
        np.concatenate([np.empty(0, kind), *(index.to_numpy(kind) for index in indexes)])
    )
