"""A variable's numbers: in standard units, with whatever cannot be a measurement made NaN."""

import re

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import each_block
from offing.io.quantities import Quantity, Values

# Numbers that providers store for "no value" without always declaring it.
FILL_MARKERS = np.array([-999, -999.9, -9999, -99999, -32767, -32768, -1e10], np.float32)
HUGE_FILL = 1e19  # and anything larger, such as 1e20 and NetCDF's default of 9.97e36

HOW_TO_NAME_UNITS = "name the true units with --units (for an array, in its units attribute)"


def read_values(
    stored: Values, name: str, quantity: Quantity | None, units: str, *, clean: bool = True
) -> tuple[Values, list[str]]:
    """A variable's (time, lat, lon) values, and notices on what was assumed.

    Without `clean`, only the usual fill values are made NaN.
    """
    values, extremes, notices = stored, extremes_of(stored), []
    if extremes[0] in FILL_MARKERS or np.abs(extremes).max() >= HUGE_FILL:
        fill = np.isin(stored, FILL_MARKERS) | (np.abs(stored) >= HUGE_FILL)
        values = np.where(fill, np.nan, stored)
        extremes = extremes_of(values)
    if quantity is None and clean:
        values = _without_outlying_marker(values)
    if quantity and np.isfinite(extremes[0]):
        if not units:
            units = _only_possible_units(quantity, *extremes)
            notices.append(f"{name} has no units; its values can only be in {units}.")
        values = _converted(values, extremes, quantity, units, clean)
    return values, notices


def _without_outlying_marker(values: Values) -> Values:
    """With no known range, a fill value is a row of nines that lies far from all other values."""
    for end in (1, 0, 1):
        marker = extremes_of(values)[end]
        if re.fullmatch(r"-?99+(\.9+)?", f"{marker:.7g}"):
            low, high = extremes_of(rest := np.where(values == marker, np.nan, values))
            if max(low - marker, marker - high) > 2 * (high - low) > 0:
                values = rest
    return values


def extremes_of(values: Values) -> Values:
    return np.array([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)])


def _converted(
    stored: Values, extremes: Values, quantity: Quantity, units: str, clean: bool
) -> Values:
    """Convert, and drop impossible values, unless they show that the units are wrong."""
    factor, offset = _conversion(quantity, units)
    values = stored if (factor, offset) == (1, 0) else stored * factor + offset
    if quantity.admits(extremes * factor + offset).all():
        return values
    possible = quantity.admits(values)
    # A fill marker is one number and spikes are rare; wrong units spoil a map with many numbers.
    first = np.isfinite(values).any(axis=(1, 2)).argmax()
    spoiled = np.unique(stored[first][np.isfinite(values[first]) & ~possible[first]]).size
    low, high = extremes
    in_other_units = any(a <= low and high <= b for a, b in quantity.unlabelled.values())
    if not clean and not in_other_units:
        return values
    if spoiled > max(3, possible[first].sum() / 100) or (
        not possible.any() and (in_other_units or low < high)
    ):
        raise InputError(
            f"values of {low:.4g} to {high:.4g} cannot be {quantity.title} in {units}; "
            + HOW_TO_NAME_UNITS
            + ("" if in_other_units else ", or keep them with --no-clean")
        )
    return np.where(possible, values, np.nan) if clean else values


def _only_possible_units(quantity: Quantity, low: float, high: float) -> str:
    for units, (least, most) in quantity.unlabelled.items():
        if least <= low and high <= most:
            return units
    raise InputError(
        f"it gives no units, and values of {low:.4g} to {high:.4g} do not settle them; "
        + HOW_TO_NAME_UNITS
    )


def _conversion(quantity: Quantity, units: str) -> tuple[float, float]:
    spelling = re.sub(r"[\s_°º]", "", units.lower())
    for pattern, conversion in quantity.conversions.items():
        if re.fullmatch(pattern, spelling):
            return conversion
    raise InputError(f"{units!r} is not a unit of {quantity.title}; {HOW_TO_NAME_UNITS}")


def extremes(maps: xr.DataArray | xr.Variable) -> tuple[float, float]:
    """NaN if there is no value."""
    low, high = extremes_of(np.array([extremes_of(own) for own in each_block(maps)]))
    return float(low), float(high)
