"""Check what a user's model returns, and the weather that it is given."""

import json
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.quantities import Values
from offing.io.weather.weather import Weather

# A weather variable must be in other units if its mean lies further outside its training range than
# so many times that range. A judgement, which lets a model of one summer forecast a winter.
RANGE_MARGIN = 3


def as_maps(name: str, maps: Any, shape: tuple[int, ...]) -> Values:
    """What the model `name` returned, as an array of that shape on the field's own axes."""
    if maps is None:
        raise InputError(f"{name} returned nothing. It must return its forecast.")
    if isinstance(maps, xr.DataArray) and {"lat", "lon"} <= set(maps.dims):
        maps = maps.transpose(..., "lat", "lon").sortby(["lat", "lon"])
    if np.shape(maps) != shape:
        raise InputError(f"{name} must predict the shape {shape}, not {np.shape(maps)}.")
    return np.ma.filled(np.ma.asarray(maps, np.float32), np.nan)


def weather_ranges(weather: Weather) -> str:
    """The least and the greatest value of each observed variable, as JSON."""
    by_name = zip(weather.names, weather.observed.swapaxes(0, 1), strict=True)
    observed = {name: values[np.isfinite(values)] for name, values in by_name}
    return json.dumps({k: [float(v.min()), float(v.max())] for k, v in observed.items() if v.size})


def check_weather(name: str, weather: Weather | None, ranges: str) -> None:
    """Refuse weather that lacks a variable of the `weather_ranges`, or has it in other units."""
    for variable, (low, high) in json.loads(ranges).items():
        if weather is None or variable not in weather.names:
            raise InputError(f"{name} was fitted with the weather's {variable}. Give it that too.")
        margin, number = RANGE_MARGIN * (high - low), weather.names.index(variable)
        for values in (weather.observed, *(runs.values for runs in weather.forecasts.values())):
            known = values[:, number][np.isfinite(values[:, number])]
            if margin and known.size and not low - margin < known.mean() < high + margin:
                raise InputError(
                    f"The weather's {variable} averages {known.mean():.4g}, but {name} learned "
                    f"from {low:.4g} to {high:.4g}. Check its units, and look for a fill value."
                )
