"""Find when a forecast was issued, and how far ahead its values lie, among its coordinates."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.grids.axes import find_axis
from offing.io.grids.time_axis import stamps_of

# Patterns for the names of coordinates and columns, in lower case.
ISSUED_NAMES = (
    "issued(_at)?|(issued?|init|initiali[sz]ation|run|base|ref|(forecast_)?reference)_?(time|date)"
    "|init|run"
)
LEAD_NAMES = "lead(_?time)?(_?(days?|h|hours?))?|step|forecast_(period|hours?|days?)|fhr|horizon"
MEMBER_NAMES = "(ensemble_?)?member|number|reali[sz]ation|ens"

HOURS_PER_UNIT = {
    "d|days?": 24,
    "h|hrs?|hours?": 1,
    "min|minutes?": 1 / 60,
    "s|seconds?": 1 / 3600,
    "ns|nanoseconds?": 1 / 3.6e12,
}

# No forecast of daily weather or of the sea reaches further, in days. A judgement.
LONGEST_LEAD = 60
LONGEST_WEATHER_RUN = 16  # days; leads up to this are not hours, which would not fill one day


def named(variable: xr.DataArray, pattern: str, standard_name: str) -> xr.DataArray | None:
    """A coordinate whose name fits a pattern, or else one with a CF standard name."""
    coords = list(variable.coords.values())
    found = [coord for coord in coords if re.fullmatch(pattern, str(coord.name).lower())]
    found += [coord for coord in coords if coord.attrs.get("standard_name") == standard_name]
    return found[0].reset_coords(drop=True) if found else None


def run_axes(variable: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray] | None:
    """The time at which each value was issued, and its lead. None if it is no forecast."""
    issued = named(variable, ISSUED_NAMES, "forecast_reference_time")
    lead = named(variable, LEAD_NAMES, "forecast_period")
    others = variable.drop_vars([axis.name for axis in (issued, lead) if axis is not None])
    time = find_axis(others, "time")
    if lead is None:
        if issued is None:
            return None
        if time is None:
            raise InputError("a forecast needs `lead`, or `time`, beside `issued`")
        return times_of(issued), times_of(time) - times_of(issued)
    ahead = _bare(lead, durations(lead.to_numpy(), str(lead.name), lead.attrs.get("units", "")))
    if issued is not None:
        return times_of(issued), ahead
    if "time" in others.coords:  # cfgrib's name for the start of a run
        time = others["time"]
    if time is None:
        raise InputError("a forecast needs `issued`, the day on which it was made, beside `lead`")
    is_valid_time = "valid" in str(time.name) or (
        lead.ndim > 0 and set(lead.dims) <= set(time.dims)
    )
    return times_of(time) - ahead if is_valid_time else times_of(time), ahead


def times_of(time: xr.DataArray) -> xr.DataArray:
    """A time coordinate of any shape, decoded, and with no coordinates of its own."""
    flat = time if time.ndim < 2 else xr.DataArray(time.to_numpy().ravel(), attrs=time.attrs)
    stamps = stamps_of(flat)
    if stamps.faults:
        raise InputError(f"it {stamps.faults[0]}")
    return _bare(time, stamps.times.astype("M8[s]"))


def flattened(axis: xr.DataArray, sizes: Mapping[Hashable, int]) -> np.ndarray:
    """An axis repeated along the dimensions of `sizes` that it lacks, as one row in their order."""
    lacking = {dim: size for dim, size in sizes.items() if dim not in axis.dims}
    return (
        axis.drop_vars(list(axis.coords)).expand_dims(lacking).transpose(*sizes).to_numpy().ravel()
    )


def durations(leads: np.ndarray, name: str, units: str) -> np.ndarray:
    """Leads as lengths of time. Their units are the stated ones, or the only possible ones."""
    if leads.dtype.kind == "m":
        return leads.astype("m8[s]")
    if leads.dtype.kind not in "iuf" or not np.isfinite(leads).all():
        raise InputError(f"some of its leads, in `{name}`, are missing or are not numbers")
    units = units.lower().split(" since ")[0] or _implied_units(leads, name.lower())
    for pattern, hours in HOURS_PER_UNIT.items():
        if re.fullmatch(pattern, units):
            return np.asarray(60 * np.round(60.0 * hours * leads)).astype("m8[s]")
    raise InputError(f"its leads are in {units!r}. Give them in days or hours")


def _implied_units(leads: np.ndarray, name: str) -> str:
    if "day" in name:
        return "days"
    longest = np.abs(leads).max(initial=0)
    in_steps_of_three = longest > LONGEST_WEATHER_RUN and not (leads % 3).any()
    if re.search("hour|_h$|fhr", name) or longest > LONGEST_LEAD or in_steps_of_three:
        return "hours"
    if name == "lead" or longest <= LONGEST_WEATHER_RUN:
        return "days"
    raise InputError(
        f"its `{name}` runs to {longest:g}, which could be days or hours. State its units, or name "
        "it `lead_days` or `lead_hours`"
    )


def _bare(coord: xr.DataArray, values: np.ndarray) -> xr.DataArray:
    return xr.DataArray(np.reshape(values, coord.shape), dims=coord.dims)
