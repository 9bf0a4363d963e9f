"""The date of a map with no time axis, from its file's name and global attributes."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY
from offing.io.grids.axes import find_axis, with_axes
from offing.io.grids.time_axis import Stamps, not_daily
from offing.io.quantities import identify

COVERAGE = ("time_coverage_start", "time_coverage_end")

# A date with any time of day, as 20210601, 2021-06-01 or 20210601T1200; or a year and its day.
DATE_IN_NAME = (
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:T?(\d\d)(?:(\d\d)(?:\d\d)?)?)?(?!\d)"
)
DAY_NUMBER_IN_NAME = r"(?<!\d)((?:19|20)\d{5})(?!\d)"

# A satellite's day of orbits begins before midnight, and ends after the next.
LONGEST_DAY = np.timedelta64(60, "h")


def stamps_for_undated(dataset: xr.Dataset, path: Path) -> Stamps | None:
    """The file's time, if it has one and none of its maps has a time axis."""
    maps = [own for own in with_axes(dataset).values() if find_axis(own, "latitude") is not None]
    has_axis = dataset.sizes.get("time", 1) > 1  # even if it lacks a coordinate
    if not maps or has_axis or any(find_axis(own, "time") is not None for own in maps):
        return None
    stamps = file_stamps(path, dataset.attrs)
    # A mean topography or a mask may say which years it was made from.
    return None if stamps and stamps.faults and not any(map(identify, maps)) else stamps


def file_stamps(path: Path, attrs: Mapping[str, Any]) -> Stamps | None:
    """The one time that a file's name and its attributes `COVERAGE` give, if any."""
    named = _named_times(path.name)
    covered = _times([str(attrs[key]) for key in COVERAGE if key in attrs], "ISO8601")
    if covered.size == 2 and (span := covered[1] - covered[0]) > LONGEST_DAY:
        return Stamps(covered[:1], (not_daily(float(span / DAY)),))
    if not covered.size:
        if np.unique(named.astype("M8[D]")).size > 1:
            raise InputError("it has no time axis, and its name holds more than one date")
        return Stamps(named[:1]) if named.size else None
    middle = covered[:1] + (covered[-1] - covered[0]) / 2
    if not named.size or named[0].astype("M8[D]") == middle[0].astype("M8[D]"):
        return Stamps(middle)
    if covered[0] - DAY < named[0] <= covered[-1] + DAY:
        return Stamps(named[:1])
    raise InputError(
        f"it has no time axis, and its name says {named[0].astype('M8[D]')} but its attributes say "
        f"{middle[0].astype('M8[D]')}. Correct one of them"
    )


def _named_times(name: str) -> np.ndarray:
    written = [
        f"{year}{month}{day}{hour or '00'}{minute or '00'}"
        for year, _, month, day, hour, minute in re.findall(DATE_IN_NAME, name)
    ]
    if written:
        return _times(written, "%Y%m%d%H%M")
    return _times(re.findall(DAY_NUMBER_IN_NAME, name), "%Y%j")


def _times(texts: list[str], layout: str) -> np.ndarray:
    """Those of the texts that are real times, in UTC."""
    times = pd.to_datetime(texts, format=layout, errors="coerce", utc=True)
    return np.asarray(times.dropna().tz_localize(None), "M8[m]")
