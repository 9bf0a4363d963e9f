"""Date a map that has no time axis, from its file's name and global attributes."""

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
from offing.io.grids.time_axis import LONGEST_DAILY_MEAN, Stamps, count_days, not_daily
from offing.io.quantities import identify

COVERAGE = ("time_coverage_start", "time_coverage_end")

# The first matches 20210601, 2021-06-01 or 20210601T1200. The second matches a year and a day of
# the year, such as 2021152.
DATE_IN_NAME = (
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:T?(\d\d)(?:(\d\d)(?:\d\d)?)?)?(?!\d)"
)
DAY_NUMBER_IN_NAME = r"(?<!\d)((?:19|20)\d{5})(?!\d)"


def stamps_for_undated(dataset: xr.Dataset, path: Path) -> Stamps | None:
    """The time of a file whose maps have no time axis. It is None for any other file."""
    maps = [item for item in with_axes(dataset).values() if find_axis(item, "latitude") is not None]
    has_axis = dataset.sizes.get("time", 1) > 1  # even if it lacks a coordinate
    if not maps or has_axis or any(find_axis(item, "time") is not None for item in maps):
        return None
    stamps = file_stamps(path, dataset.attrs)
    # A mean topography or a mask may give the years that it was made from. It has no date.
    return None if stamps and stamps.faults and not any(map(identify, maps)) else stamps


def file_stamps(path: Path, attrs: Mapping[str, Any]) -> Stamps | None:
    """The one time that a file's name and its attributes `COVERAGE` give, if any."""
    named = _named_times(path.name)
    covered = _times([str(attrs[key]) for key in COVERAGE if key in attrs], "ISO8601")
    if covered.size == 2 and (days := float((covered[1] - covered[0]) / DAY)) > LONGEST_DAILY_MEAN:
        return Stamps(covered[:1], (not_daily(days),))
    if not covered.size:
        if count_days(named) > 1:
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
    """Parse the texts as times in UTC, and drop those that are not real dates."""
    times = pd.to_datetime(texts, format=layout, errors="coerce", utc=True)
    return np.asarray(times.dropna().tz_localize(None), "M8[m]")
