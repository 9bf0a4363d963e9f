"""Values that a file itself marks as bad: by a variable of quality flags, or by a valid range."""

import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

QUALITY_NAME = r"qual|(?<![a-z])(qc|qf|qartod)(?![a-z])|flag"
# GHRSST sums up these bits in `quality_level`, and each provider gives them its own meanings.
SUMMED_UP_ELSEWHERE = "l2p_flags"

# Words of `flag_meanings`. "Suspect" and "low quality" values stay: real extremes are often so.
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

MOST_CODES = 8  # distinct values outside a valid range; with more, it is the range that is stale
CODE_DISTANCE = 0.1  # of a valid range's width, by which codes lie apart from the measurements


class Flag(NamedTuple):
    """A variable of CF flags. A value is bad if, under one of the masks, it equals that code."""

    name: str
    dims: tuple[Hashable, ...]
    masks_and_codes: tuple[tuple[int, int], ...]

    def is_bad(self, flags: np.ndarray) -> NDArray[np.bool_]:
        known = np.isfinite(flags)
        whole = np.where(known, flags, 0).round().astype(np.int64)
        bad = [whole & mask == code for mask, code in self.masks_and_codes]
        return np.asarray(known & np.any(bad, axis=0))


def is_flag(variable: xr.DataArray) -> bool:
    """Whether a variable holds quality flags, and not measurements."""
    name = str(variable.name).lower()
    marked = "flag_meanings" in variable.attrs and re.search(QUALITY_NAME, name)
    return bool(marked or name in KNOWN_MEANINGS)


def with_flags(variable: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    """The variable with the dataset's flags on it as coordinates, which are not read yet."""
    others = [own for name, own in dataset.data_vars.items() if name != variable.name]
    measured = [own for own in others if not is_flag(own)]

    def applies(flag: xr.DataArray) -> bool:
        if flag.name in _ancillary(variable):
            return "flag_meanings" in flag.attrs or is_flag(flag)
        # It belongs to the variable that lists it, or else to the longest name within its own.
        names = [str(own.name) for own in (variable, *measured)]
        within = [name for name in names if f"_{name}_".lower() in f"_{flag.name}_".lower()]
        owner = max(within, key=len, default=variable.name)
        listed = any(flag.name in _ancillary(own) for own in measured)
        return is_flag(flag) and owner == variable.name and not listed

    flags = [own for own in others if set(own.dims) <= set(variable.dims) and applies(own)]
    return variable.assign_coords({own.name: own.variable for own in flags})


def flags_of(variable: xr.DataArray) -> tuple[Flag, ...]:
    """The flags among a variable's coordinates that can mark a value as bad."""
    flags = [
        Flag(str(name), own.dims, _bad_codes(own))
        for name, own in variable.coords.items()
        if (is_flag(own) or name in _ancillary(variable))
        and name != SUMMED_UP_ELSEWHERE
        and own.dtype.kind in "iuf"
    ]
    return tuple(flag for flag in flags if flag.masks_and_codes)


def flagged(
    flags: tuple[Flag, ...],
    read: Callable[[str, tuple[Any, ...]], np.ndarray],
    index: Mapping[Hashable, Any],
) -> np.ndarray:
    """Which values a flag marks as bad, at an `index` for each of the variable's dimensions."""
    sizes = {
        dim: at.stop - at.start if isinstance(at, slice) else len(at)
        for dim, at in index.items()
        if not isinstance(at, int)
    }
    bad = xr.Variable(tuple(sizes), np.zeros(tuple(sizes.values()), bool))
    for flag in flags:
        own = flag.is_bad(read(flag.name, tuple(index[dim] for dim in flag.dims)))
        bad = bad | xr.Variable([dim for dim in flag.dims if dim in sizes], own)
    return bad.to_numpy()


def codes_outside_range(values: np.ndarray, attrs: Mapping[Any, Any]) -> list[float]:
    """The values outside a variable's valid range that are codes, as for land or cloud.

    `attrs` include its packing. A range is often stale once files are joined or unpacked, so it is
    trusted only against a few values that are declared flags, or lie apart from all the others.
    """
    ends = attrs.get("valid_range", [attrs.get("valid_min"), attrs.get("valid_max")])
    if np.size(ends) != 2 or not any(isinstance(end, int | float | np.number) for end in ends):
        return []
    low, high = (np.nan if end is None else _unpacked(end, attrs)[0] for end in ends)
    low, high = (high, low) if low > high else (low, high)
    outside = (values < low) | (values > high)
    if not outside.any() or (codes := np.unique(values[outside])).size > MOST_CODES:
        return []
    if not (inside := values[~outside & np.isfinite(values)]).size:
        return []
    least, most = inside.min(), inside.max()
    width = np.nan_to_num(high, nan=most) - np.nan_to_num(low, nan=least)
    apart = np.maximum(least - codes, codes - most) > CODE_DISTANCE * width
    apart |= (codes < 0) & (low >= 0) & (codes == codes.round())  # as -1 for a concentration
    declared = np.isclose(codes[:, None], _unpacked(attrs.get("flag_values", []), attrs)).any(
        axis=1
    )
    return list(codes[declared | apart.all()])


def _unpacked(stored: Any, attrs: Mapping[Any, Any]) -> NDArray[np.float64]:
    """A limit or a code in the variable's units. CF has whole numbers packed, like the values."""
    numbers = np.atleast_1d(_whole_numbers(stored) if isinstance(stored, str) else stored)
    if numbers.dtype.kind == "f":
        return numbers.astype(float)
    return np.asarray(numbers * float(attrs.get("scale_factor", 1)) + attrs.get("add_offset", 0))


def _ancillary(variable: xr.DataArray) -> list[str]:
    return str(variable.attrs.get("ancillary_variables", "")).replace(",", " ").split()


def _bad_codes(flag: xr.DataArray) -> tuple[tuple[int, int], ...]:
    known = KNOWN_MEANINGS.get(str(flag.name).lower(), "")
    meanings = re.findall(r"[\w-]+", str(flag.attrs.get("flag_meanings", known)).lower())
    masks, codes = (
        _whole_numbers(flag.attrs.get(f"flag_{key}", [])) for key in ("masks", "values")
    )
    every_bit = [-1] * len(meanings)
    codes = codes or masks or list(range(len(meanings)))
    words = (re.sub(r"[_-]", " ", meaning) for meaning in meanings)
    return tuple(
        (mask, code)
        for mask, code, text in zip(masks or every_bit, codes, words, strict=False)
        if re.search(BAD_MEANING, text) and not re.search(NEGATED, text)
    )


def _whole_numbers(attribute: Any) -> list[int]:
    """Some providers write them as text, such as "0b, 1b"."""
    if isinstance(attribute, str):
        return [int(number) for number in re.findall(r"-?\d+", attribute)]
    return [int(number) for number in np.atleast_1d(attribute)]
