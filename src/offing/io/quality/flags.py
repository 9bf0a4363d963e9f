"""Find the values that a file itself marks as bad, by quality flags or by a valid range."""

import re
from collections.abc import Callable, Hashable, Mapping
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

QUALITY_NAME = r"qual|(?<![a-z])(qc|qf|qartod)(?![a-z])|flag"
# GHRSST summarises these bits in `quality_level`, and each provider gives them its own meanings.
IGNORED_FLAG = "l2p_flags"

# Words of `flag_meanings`. "Suspect" and "low quality" values stay, since real extremes are often
# flagged so.
BAD_MEANING = (
    r"\b(bad|worst|poor|fail\w*|invalid|reject\w*|erroneous|missing|cloudy?|no data"
    r"|not ?processed|not (good|valid|usable)|unusable|do not use)\b"
)
NEGATED = r"\b(no|not|non) (bad|fail|cloud|missing|reject)|\bcloud free\b"

# The meanings of 0, 1, 2 and so on, for products whose files may leave them out.
KNOWN_MEANINGS = {
    "quality_level": "no_data bad_data worst_quality low_quality acceptable_quality best_quality",
    "qual_sst": "best good questionable bad worst",  # NASA's MODIS and VIIRS
    "qual_sst4": "best good questionable bad worst",
}

FLAG_ATTRIBUTES = ("flag_values", "flag_masks", "flag_meanings")
RANGE_ATTRIBUTES = ("valid_min", "valid_max", "valid_range", "flag_values")

# Both are judgements.
MAX_CODES = 8  # With more distinct values outside a valid range, it is the range that is stale.
CODE_DISTANCE = 0.1  # Codes lie this fraction of the range's width away from the measurements.

EVERY_BIT = -1  # the mask of a flag that has `flag_values` alone


class Flag(NamedTuple):
    """A variable of CF flags. A value is bad if, under one of the masks, it equals that code."""

    name: str
    dims: tuple[Hashable, ...]
    masks_and_codes: tuple[tuple[int, int], ...]

    def is_bad(self, flags: np.ndarray) -> NDArray[np.bool_]:
        """Mark which of this variable's values mean "bad". A missing flag does not."""
        present = np.isfinite(flags)
        integers = np.where(present, flags, 0).round().astype(np.int64)
        bad = [integers & mask == code for mask, code in self.masks_and_codes]
        return np.asarray(present & np.any(bad, axis=0))


def is_flag(variable: xr.DataArray) -> bool:
    """Tell whether a variable holds quality flags, and not measurements."""
    name = str(variable.name).lower()
    declared = "flag_meanings" in variable.attrs and re.search(QUALITY_NAME, name)
    return bool(declared or name in KNOWN_MEANINGS)


def with_flags(variable: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    """Attach the dataset's flags for a variable to it as coordinates, without reading them."""
    others = [other for name, other in dataset.data_vars.items() if name != variable.name]
    measurements = [other for other in others if not is_flag(other)]
    names = [str(measurement.name) for measurement in (variable, *measurements)]

    def applies(flag: xr.DataArray) -> bool:
        """A flag belongs to the variable that lists it, or else whose name is in its name."""
        if flag.name in _ancillary_names(variable):
            return "flag_meanings" in flag.attrs or is_flag(flag)
        within = [name for name in names if f"_{name}_".lower() in f"_{flag.name}_".lower()]
        owner = max(within, key=len, default=variable.name)
        listed_elsewhere = any(flag.name in _ancillary_names(other) for other in measurements)
        return is_flag(flag) and owner == variable.name and not listed_elsewhere

    flags = [other for other in others if set(other.dims) <= set(variable.dims) and applies(other)]
    return variable.assign_coords({flag.name: flag.variable for flag in flags})


def flags_of(variable: xr.DataArray) -> tuple[Flag, ...]:
    """Return the flags among a variable's coordinates that can mark a value as bad."""
    return tuple(
        Flag(str(name), coord.dims, bad_codes)
        for name, coord in variable.coords.items()
        if is_flag(coord) or name in _ancillary_names(variable)
        if name != IGNORED_FLAG and coord.dtype.kind in "iuf" and (bad_codes := _bad_codes(coord))
    )


def flagged(
    flags: tuple[Flag, ...],
    read: Callable[[str, tuple[Any, ...]], np.ndarray],
    index: Mapping[Hashable, Any],
) -> np.ndarray:
    """Mark the values, in one part of a variable, that any flag calls bad.

    Parameters
    ----------
    flags
        The variable's flags. They may lack some of its dimensions.
    read
        Reads a flag, given its name and an index along each of its dimensions.
    index
        The part, as an integer, a slice or an array of positions along each dimension.
    """
    sizes = {
        dim: at.stop - at.start if isinstance(at, slice) else len(at)
        for dim, at in index.items()
        if not isinstance(at, int)
    }
    bad = xr.Variable(tuple(sizes), np.zeros(tuple(sizes.values()), bool))
    for flag in flags:
        marks = flag.is_bad(read(flag.name, tuple(index[dim] for dim in flag.dims)))
        bad = bad | xr.Variable([dim for dim in flag.dims if dim in sizes], marks)
    return bad.to_numpy()


def codes_outside_range(values: np.ndarray, attrs: Mapping[Any, Any]) -> list[float]:
    """Return the values outside a variable's valid range that are codes, as for land or cloud.

    A range is often stale once files are joined or unpacked. So it is trusted only against a few
    values that are declared as flags, or that lie apart from all the others. `attrs` must include
    the variable's `scale_factor` and `add_offset`, if it has them.
    """
    limits = attrs.get("valid_range", [attrs.get("valid_min"), attrs.get("valid_max")])
    if np.size(limits) != 2 or not any(isinstance(end, int | float | np.number) for end in limits):
        return []
    low, high = (np.nan if end is None else _unpacked(end, attrs)[0] for end in limits)
    low, high = (high, low) if low > high else (low, high)
    outside = (values < low) | (values > high)
    if not outside.any() or (codes := np.unique(values[outside])).size > MAX_CODES:
        return []
    if not (inside := values[~outside & np.isfinite(values)]).size:
        return []
    lowest, highest = inside.min(), inside.max()
    width = np.nan_to_num(high, nan=highest) - np.nan_to_num(low, nan=lowest)
    apart = np.maximum(lowest - codes, codes - highest) > CODE_DISTANCE * width
    apart |= (codes < 0) & (low >= 0) & (codes == codes.round())  # as -1 for a concentration
    declared = _unpacked(attrs.get("flag_values", []), attrs)
    return list(codes if apart.all() else codes[np.isclose(codes[:, None], declared).any(axis=1)])


def _unpacked(stored: Any, attrs: Mapping[Any, Any]) -> NDArray[np.float64]:
    """Put limits or codes into the variable's units. CF packs integers as it does the values."""
    numbers = np.atleast_1d(_integers(stored) if isinstance(stored, str) else stored)
    if numbers.dtype.kind == "f":
        return numbers.astype(float)
    return np.asarray(numbers * float(attrs.get("scale_factor", 1)) + attrs.get("add_offset", 0))


def _ancillary_names(variable: xr.DataArray) -> list[str]:
    return str(variable.attrs.get("ancillary_variables", "")).replace(",", " ").split()


def _bad_codes(flag: xr.DataArray) -> tuple[tuple[int, int], ...]:
    """Return the mask and the code of each meaning that says a value is bad."""
    text = str(flag.attrs.get("flag_meanings", KNOWN_MEANINGS.get(str(flag.name).lower(), "")))
    meanings = [re.sub(r"[_-]", " ", meaning) for meaning in re.findall(r"[\w-]+", text.lower())]
    masks = _integers(flag.attrs.get("flag_masks", []))
    codes = _integers(flag.attrs.get("flag_values", [])) or masks or range(len(meanings))
    return tuple(
        (mask, code)
        for mask, code, meaning in zip(masks or repeat(EVERY_BIT), codes, meanings, strict=False)
        if re.search(BAD_MEANING, meaning) and not re.search(NEGATED, meaning)
    )


def _integers(attribute: Any) -> list[int]:
    """Read an attribute of integers, which some providers write as text such as "0b, 1b"."""
    if isinstance(attribute, str):
        return [int(number) for number in re.findall(r"-?\d+", attribute)]
    return [int(number) for number in np.atleast_1d(attribute)]
