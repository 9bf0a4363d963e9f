"""Check that file slices make up one daily record, and join their attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offing.errors import InputError, NotDaily
from offing.executor.limits import MAX_DAYS
from offing.io.dates import DAY, Dates, Period
from offing.io.grids.file_slice import FileSlice
from offing.io.grids.time_axis import SHORTEST_MONTH, not_daily
from offing.io.quality.cleaning import LAST_DAY_CAUTION, Cleaning
from offing.io.regions import describe_grid, same_axis
from offing.progress import notice

# The whole years that NumPy's times in nanoseconds can hold.
POSSIBLE_DATES = Period.parse("1679", "2261")


def slices_and_dates(slices: Sequence[FileSlice], period: Period) -> tuple[list[FileSlice], Dates]:
    """The slices that have a time in the period, and every date from their first to their last.

    Slices that are not daily, or that differ in variable or grid, are refused.
    """
    stored = np.unique(np.concatenate([part.stored.times for part in slices]).astype("M8[D]"))
    _check_daily(slices, stored)
    slices = [part for part in slices if period.holds(part.stored.times).any()]
    if not slices:
        raise InputError(
            f"The range {period} holds no data. The input runs from {stored[0]} to {stored[-1]}."
        )
    for other in slices[1:]:
        _check_alike(slices[0], other)
    days = stored[period.holds(stored)]
    if (days[-1] - days[0]) / DAY >= MAX_DAYS or not POSSIBLE_DATES.holds(days).all():
        raise InputError(
            f"The dates run from {days[0]} to {days[-1]}. The limit is {MAX_DAYS:,} days, "
            f"within {POSSIBLE_DATES}."
        )
    return slices, np.arange(days[0], days[-1] + DAY)


def joined_attrs(slices: Sequence[FileSlice]) -> dict[str, Any]:
    """Each attribute from the first slice that has it, but the streams and credits of them all."""
    attrs = {key: value for part in reversed(slices) for key, value in part.attrs.items()}
    for key, separator in (("stream", " and "), ("credit", "\n")):
        items = {item for part in slices for item in part.attrs.get(key, "").split(separator)}
        if items := items - {""}:
            attrs[key] = separator.join(sorted(items))
    return attrs


def with_notices(attrs: dict[str, Any], notices: list[str], cleaning: Cleaning) -> dict[str, Any]:
    """Log this reading's notices and cautions, and add them to any that the attributes hold.

    What the cleaning of an earlier reading reported is not logged again. That reading may have
    ended on another day, so its caution about the last day is dropped.
    """
    old_notices, old_cautions = (attrs.get(key, "").splitlines() for key in ("notices", "cautions"))
    findings = [*cleaning.notices(), *cleaning.cautions()]
    for text in [*notices, *(text for text in findings if text not in old_notices + old_cautions)]:
        notice(text)
    still_true = [text for text in old_cautions if not text.startswith(LAST_DAY_CAUTION)]
    texts = {
        "notices": [*old_notices, *notices, *cleaning.notices()],
        "cautions": [*still_true, *cleaning.cautions()],
    }
    others = {key: value for key, value in attrs.items() if key not in (*texts, "cleaning")}
    return others | {key: "\n".join(dict.fromkeys(lines)) for key, lines in texts.items() if lines}


def _check_daily(slices: Sequence[FileSlice], days: Dates) -> None:
    for part in slices:  # monthly means among daily files would otherwise pass for single days
        times = part.stored.times
        if (
            slices[1:]
            and times.size > 2
            and (steps := np.diff(times) / DAY).min() >= SHORTEST_MONTH
        ):
            raise NotDaily(f"Cannot use {part.label}: it {not_daily(float(np.median(steps)))}.")
    faulty = next((part for part in slices if part.stored.faults), slices[0])
    faults, spacing = faulty.stored.faults, np.diff(days) / DAY
    if spacing.size > 1 and spacing.min() > 1:
        faults = (not_daily(float(np.median(spacing))), *faults)
    if faults:
        subject = faulty.label if faulty.stored.faults or len(slices) == 1 else "the input"
        reasons = " and ".join(dict.fromkeys(faults))
        raise NotDaily(f"Cannot use {subject}: it {reasons}. Offing needs a map for each day.")


def _check_alike(first: FileSlice, other: FileSlice) -> None:
    if (first.name, first.attrs["units"]) != (other.name, other.attrs["units"]):
        raise InputError(
            f"{first.label} holds {first.name} ({first.attrs['units']}) but {other.label} holds "
            f"{other.name} ({other.attrs['units']}). Choose one with --var."
        )
    axes = {"latitude": (first.lat, other.lat), "longitude": (first.lon, other.lon)}
    if differing := [axis for axis, (a, b) in axes.items() if a is not b and not same_axis(a, b)]:
        raise InputError(
            f"The grids differ in {' and '.join(differing)}: "
            f"{first.label} has {describe_grid(first.lat, first.lon)}; "
            f"{other.label} has {describe_grid(other.lat, other.lon)}."
        )
