"""Take a dataset's weather at the points of a region's blocks, as the file stores it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.files.finding import OUTPUT_MARK
from offing.io.grids.axes import find_axis, with_axes
from offing.io.grids.layout import VERSION
from offing.io.grids.run_axes import MEMBER_NAMES, flattened, named, run_axes, times_of
from offing.io.grids.values import read_values
from offing.io.quantities import Values, identify
from offing.io.sphere import Array
from offing.io.tables.reader import NO_POSITION
from offing.io.weather.blocks import Blocks
from offing.io.weather.variables import (
    PLAIN_TEMPERATURE,
    UNITS_IN_NAME,
    VARIABLES,
    standard_name,
)

# The marks of the files that `offing fetch weather` writes, and of what `open_weather` returns.
DOWNLOAD, SUMMARY = "set of weather", "summary of the weather"

# Columns of a station's table that are left out: the water's temperature and level, a buoy's
# pressure tendency, and any direction but the wind's, since a mean of angles is no direction.
WATER_NAMES = "sst|water|sea|wtmp|otmp"
UNUSED_NAMES = r"tide|ptdy|mwd|gdr|(.*_)?dir(ection)?(_.*)?"

# The global attributes that tell one forecasting system from another on the same grid.
MODEL_ATTRS = ("model", "dataset_id", "GRIB_centre")

SAMPLED_STEPS = 4  # along each axis of a grid, to see which of its points have values


@dataclass(frozen=True, eq=False)
class Readings:
    """One variable of one file, with a row for each time step and a column for each block.

    Attributes
    ----------
    name, stored_name, attrs
        Offing's name for the variable, and the file's name and attributes.
    model, points
        What made the values, if the file says, and each block's latitude and longitude in the file.
    keys
        Each row's `issued` time, `step` and `member`. An observation has its time as `issued`, and
        a step of zero. A sum or a mean from GRIB also has the step that it is `since`.
    is_run
        Whether the file has an axis of leads.
    """

    name: str
    stored_name: str
    attrs: dict[Any, Any]
    model: str
    points: Array | None
    keys: pd.DataFrame
    values: Values
    is_run: bool


def readings_in(dataset: xr.Dataset, blocks: Blocks, left_out: dict[str, str]) -> list[Readings]:
    """The weather variables of a dataset. The others are put in `left_out`, with the reason."""
    if dataset.attrs.get(OUTPUT_MARK) == SUMMARY:
        return [r for part in _parts_of(dataset) for r in readings_in(part, blocks, left_out)]
    dataset = with_axes(dataset)
    model = " ".join(str(dataset.attrs[key]) for key in MODEL_ATTRS if key in dataset.attrs)
    readings = []
    for name, variable in _weather_variables(dataset, left_out):
        picked, points = _at_blocks(variable, blocks, NO_POSITION in dataset.attrs)
        keys, values, is_run = _as_rows(picked)
        attrs = {"GRIB_centre": dataset.attrs.get("GRIB_centre"), **variable.attrs}
        stored = str(variable.name)
        readings.append(Readings(name, stored, attrs, model, points, keys, values, is_run))
    return readings


def _parts_of(summary: xr.Dataset) -> Iterator[xr.Dataset]:
    """The past and each source in a result of `open_weather`. A spread becomes two members."""
    past = [name for name, variable in summary.items() if "time" in variable.dims]
    if past:
        yield summary[past].drop_vars("source", errors="ignore").drop_attrs(deep=False)
    for source in np.atleast_1d(summary.coords.get("source", [])):
        own = summary.sel(source=source) if "source" in summary.dims else summary
        names = [
            str(key).removesuffix("_forecast") for key in own if str(key).endswith("_forecast")
        ]
        runs = xr.Dataset({name: own[f"{name}_forecast"] for name in names})
        for name in (name for name in names if f"{name}_spread" in own):
            sides = xr.DataArray([-(0.5**0.5), 0.5**0.5], dims="member")
            members = runs[name] + sides * own[f"{name}_spread"].fillna(0)
            runs[name] = members.assign_attrs(runs[name].attrs)
        yield runs.assign_attrs(model=source)


def _weather_variables(
    dataset: xr.Dataset, left_out: dict[str, str]
) -> Iterator[tuple[str, xr.DataArray]]:
    """Of a grid, the variables that Offing knows, if it has any. Of a table, every column."""
    dated = {str(key): each for key, each in dataset.items() if _has_dated_numbers(each)}
    if not dated:
        raise InputError("it has no variable with dates: a `time`, or `issued` and `lead`")
    names = {key: standard_name(key, variable.attrs) for key, variable in dated.items()}
    if dataset.attrs.get(OUTPUT_MARK) == DOWNLOAD:
        names.pop("final", None)
        names["solar_flux"] = "downward_solar_flux", ""  # which is what Open-Meteo gives
    known = [key for key, (name, _) in names.items() if name in VARIABLES]
    is_grid = any(_is_map(dated[key]) for key in known)
    taken = dict[str, str]()
    for key in sorted(names, key=lambda key: key not in known):
        (name, units), lower = names[key], key.lower()
        with_units = re.fullmatch(UNITS_IN_NAME, lower)
        stem, suffix = with_units.groups() if with_units else (lower, "")
        if re.fullmatch(PLAIN_TEMPERATURE, stem) and not is_grid and "air_temperature" not in taken:
            name, units = "air_temperature", suffix
        if identify(dated[key]) and re.search(WATER_NAMES, lower):
            left_out[key] = "it is of the water"
        elif name not in VARIABLES and is_grid:
            left_out[key] = "Offing does not know it as weather"
        elif name not in VARIABLES and re.fullmatch(UNUSED_NAMES, name):
            left_out[key] = "no mean of it is used"
        elif taken.setdefault(name, key) != key:
            left_out[key] = f"it repeats {taken[name]}"
        else:
            yield name, dated[key].assign_attrs(units=dated[key].attrs.get("units") or units)


def _has_dated_numbers(variable: xr.DataArray) -> bool:
    if variable.dtype.kind not in "iuf" or re.search("_(bnds|bounds)$", str(variable.name)):
        return False
    return find_axis(variable, "time") is not None or run_axes(variable) is not None


def _is_map(variable: xr.DataArray) -> bool:
    axes = find_axis(variable, "latitude"), find_axis(variable, "longitude")
    sizes = {dim: size for axis in axes if axis is not None for dim, size in axis.sizes.items()}
    return len(sizes) > 1 and max(sizes.values()) > 1


def _at_blocks(
    variable: xr.DataArray, blocks: Blocks, has_no_position: bool
) -> tuple[xr.DataArray, Array | None]:
    """The nearest point to each block that has values. With no position, the one series."""
    north, east = find_axis(variable, "latitude"), find_axis(variable, "longitude")
    if north is None or east is None or has_no_position:
        return variable.expand_dims(block=max(blocks.lat.size, 1)), None
    north, east = xr.broadcast(north.reset_coords(drop=True), east.reset_coords(drop=True))
    others = [dim for dim in variable.dims if dim not in north.dims]
    every = {dim: slice(None, None, 1 + variable.sizes[dim] // SAMPLED_STEPS) for dim in others}
    sample = variable.isel(every) if _is_map(variable) else variable
    usable = sample.notnull().any(others).transpose(*north.dims).to_numpy().ravel()
    lat, lon = north.to_numpy().ravel(), east.to_numpy().ravel()
    nearest = blocks.nearest(lat, lon, usable if usable.any() else ~usable)
    chosen, block = np.unique(nearest, return_inverse=True)
    places = np.unravel_index(chosen, north.shape or (1,))
    index = {dim: xr.Variable("block", at) for dim, at in zip(north.dims, places, strict=False)}
    picked = variable.isel(index).compute() if index else variable.expand_dims("block")
    return picked.isel(block=block), np.array([lat[nearest], lon[nearest]], float)


def _as_rows(variable: xr.DataArray) -> tuple[pd.DataFrame, Values, bool]:
    if VERSION in variable.dims:  # a final value comes before a preliminary one
        versions = variable.sortby(VERSION).drop_vars(VERSION).transpose(VERSION, ...)
        variable = reduce(xr.DataArray.fillna, versions).rename(variable.name)
    if axes := run_axes(variable):
        issued, step = axes
    else:
        time = find_axis(variable, "time")
        assert time is not None
        issued, step = times_of(time), xr.DataArray(np.timedelta64(0, "s"))
    keys = {"issued": issued, "step": step, "member": _members(variable)}
    dims = [dim for dim in variable.dims if any(dim in key.dims for key in keys.values())]
    extra = [dim for dim in variable.dims if dim not in (*dims, "block")]
    if several := [dim for dim in extra if variable.sizes[dim] > 1]:
        raise InputError(f"its {variable.name} has a further dimension, {several[0]!r}. Keep one")
    stored = variable.squeeze(extra).transpose(*dims, "block").to_numpy().astype(np.float32)
    sizes = {dim: variable.sizes[dim] for dim in dims}
    rows = pd.DataFrame({k: flattened(v, sizes) for k, v in keys.items()})
    values, _ = read_values(stored.reshape(len(rows), 1, -1), str(variable.name), None, "")
    return rows, values[:, 0], axes is not None


def _members(variable: xr.DataArray) -> xr.DataArray:
    """The name of each value's member in an ensemble, as text."""
    if (member := named(variable, MEMBER_NAMES, "realization")) is not None:
        return xr.DataArray(member.to_numpy().astype(str), dims=member.dims)
    dims = [dim for dim in variable.dims if re.fullmatch(MEMBER_NAMES, str(dim).lower())]
    if dims:
        return xr.DataArray(np.arange(variable.sizes[dims[0]]).astype(str), dims=dims[:1])
    return xr.DataArray("0")
