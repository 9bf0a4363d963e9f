"""Convert a variable's values to standard units, and replace fill values with NaN."""

import re
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import map_blocks
from offing.io.quantities import Quantity, Values

# Fill values that providers store without always declaring them.
COMMON_FILLS = np.array([-999, -999.9, -9999, -99999, -32767, -32768, -1e10], np.float32)
HUGE_FILL = 1e19  # and anything larger, such as 1e20 and NetCDF's default of 9.97e36

# The units are taken to be wrong if a map has more distinct impossible values than this, and more
# than this fraction of the number of its possible ones. Both are judgements.
MAX_IMPOSSIBLE, MAX_IMPOSSIBLE_FRACTION = 3, 0.01

UNITS_ADVICE = "name the true units with --units (for an array, in its units attribute)"


def read_values(
    stored: Values, name: str, quantity: Quantity | None, units: str, *, clean: bool = True
) -> tuple[Values, list[str]]:
    """Return (time, lat, lon) values in the quantity's units, and notices on what was assumed.

    Common fill values always become NaN. With `clean`, so do impossible values.
    """
    values, limits, notices = stored, _min_and_max(stored), list[str]()
    if limits[0] in COMMON_FILLS or np.abs(limits).max() >= HUGE_FILL:
        is_fill = np.isin(stored, COMMON_FILLS) | (np.abs(stored) >= HUGE_FILL)
        values = np.where(is_fill, np.nan, stored)
        limits = _min_and_max(values)
    if quantity is None:
        return _without_nines(values) if clean else values, notices
    if np.isnan(limits[0]):
        return values, notices
    if not units:
        if not (units := quantity.units_for(*limits) or ""):
            raise InputError(
                f"it gives no units, and values of {limits[0]:.4g} to {limits[1]:.4g} do not "
                f"settle them; {UNITS_ADVICE}"
            )
        notices.append(f"{name} has no units; its values can only be in {units}.")
    return _convert(values, limits, quantity, units, clean), notices


def extremes(maps: xr.DataArray | xr.Variable[Any, Any]) -> tuple[float, float]:
    """The least and greatest value of maps of any size. Both are NaN if there is no value."""
    low, high = _min_and_max(np.array(list(map_blocks(_min_and_max, maps))))
    return float(low), float(high)


def _min_and_max(values: Values) -> Values:
    return np.array([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)])


def _without_nines(values: Values) -> Values:
    """Remove a fill value such as 99.9 from a quantity whose plausible range is unknown.

    It must be the greatest or least value, and lie further from the others than twice their range.
    """
    for end in (1, 0, 1):  # a fill at one end can hide one at the other
        extreme = _min_and_max(values)[end]
        if re.fullmatch(r"-?99+(\.9+)?", f"{extreme:.7g}"):
            low, high = _min_and_max(others := np.where(values == extreme, np.nan, values))
            if max(low - extreme, extreme - high) > 2 * (high - low) > 0:
                values = others
    return values


def _convert(stored: Values, limits: Values, quantity: Quantity, units: str, clean: bool) -> Values:
    """Convert the units and remove impossible values, unless they show the units to be wrong."""
    factor, offset = _conversion(quantity, units)
    values = stored if (factor, offset) == (1, 0) else stored * factor + offset
    if quantity.admits(limits * factor + offset).all():
        return values
    low, high = limits
    fits_other_units = quantity.units_for(low, high) is not None
    if not clean and not fits_other_units:
        return values
    # A fill value is one number and spikes are rare, but wrong units give many impossible numbers.
    possible, first = quantity.admits(values), np.isfinite(values).any(axis=(1, 2)).argmax()
    impossible = np.unique(stored[first][np.isfinite(values[first]) & ~possible[first]]).size
    many = impossible > max(MAX_IMPOSSIBLE, MAX_IMPOSSIBLE_FRACTION * possible[first].sum())
    if many or (not possible.any() and (fits_other_units or low < high)):
        raise InputError(
            f"values of {low:.4g} to {high:.4g} cannot be {quantity.title} in {units}; "
            f"{UNITS_ADVICE}{'' if fits_other_units else ', or keep them with --no-clean'}"
        )
    return np.where(possible, values, np.nan) if clean else values


def _conversion(quantity: Quantity, units: str) -> tuple[float, float]:
    spelling = re.sub(r"[\s_°º]", "", units.lower())
    for pattern, factor_and_offset in quantity.conversions.items():
        if re.fullmatch(pattern, spelling):
            return factor_and_offset
    raise InputError(f"{units!r} is not a unit of {quantity.title}; {UNITS_ADVICE}")
