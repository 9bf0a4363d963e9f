"""Make one map for each day from file slices, which may overlap or have several steps a day."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from offing.errors import InputError
from offing.io.dates import Dates, Period
from offing.io.grids.coverage import expected_steps, half_covered
from offing.io.grids.file_slice import Edition, FileSlice
from offing.io.grids.tides import FILTER_MARGIN, MIN_STEPS_PER_DAY, is_sea_level, without_tides
from offing.io.grids.time_axis import count_days
from offing.io.quantities import Values

HALF_DAY = np.timedelta64(12, "h")

# Two files agree on a value if they differ by less than this, relative to the value or to 1 if that
# is larger. A judgement, well above the rounding of float32.
AGREEMENT = 1e-4

MEANS_NOTICE = (
    "The input has several steps a day. Each day is their mean, or missing where the readings "
    "cover under half of it."
)
TIDES_NOTICE = (
    "The input has several steps a day. Each day is their mean with the tides filtered out, or "
    "missing where the readings cover under half of it or are too few to cancel the tides."
)


def onto_days(slices: Sequence[FileSlice], dates: Dates) -> tuple[Values, list[str]]:
    """Return the daily maps as (day, lat, lon), and notices on how they were made.

    Parameters
    ----------
    slices
        The time steps of those days, and of the rest of `periods_to_read`.
    dates
        The consecutive days wanted.
    """
    slices, dropped = _latest_editions(slices)
    notices = [f"{dropped:,} preliminary or earlier maps were superseded."] if dropped else []
    if not _is_subdaily(slices):
        return _stack(slices, dates), notices
    tidal = is_sea_level(slices[0].name, slices[0].attrs.get("standard_name", ""))
    return _daily_means(slices, dates, tidal), [*notices, TIDES_NOTICE if tidal else MEANS_NOTICE]


def periods_to_read(
    slices: Sequence[FileSlice], dates: Dates, blocks: Sequence[slice]
) -> list[Period]:
    """The days that `onto_days` needs for each block of the dates. The `slices` need no values.

    Sub-daily data also need the days on either side, for the tidal filter.
    """
    margin = FILTER_MARGIN * _is_subdaily(slices)
    ends = (dates[block][[0, -1]] for block in blocks)
    return [Period(max(a - margin, dates[0]), min(b + margin, dates[-1])) for a, b in ends]


def _latest_editions(slices: Sequence[FileSlice]) -> tuple[Sequence[FileSlice], int]:
    """Drop each map whose day also has a final or a later one, and count those dropped."""
    if len({part.edition for part in slices}) == 1:
        return slices, 0
    best: dict[
        object, tuple[bool, Edition]
    ] = {}  # for each day; a map with data outranks any empty one
    for part in slices:
        has_data = np.ravel(np.isfinite(part.values).any(axis=(1, 2))).tolist()
        for day, filled in zip(part.stamps.astype("M8[D]").tolist(), has_data, strict=True):
            best[day] = max((filled, part.edition), best.get(day, (False, part.edition)))
    kept = []
    for part in slices:
        days = part.stamps.astype("M8[D]").tolist()
        if (latest := np.array([best[day][1] == part.edition for day in days])).all():
            kept.append(part)
        elif latest.any():
            kept.append(replace(part, stamps=part.stamps[latest], values=part.values[latest]))
    return kept, sum(part.stamps.size for part in slices) - sum(part.stamps.size for part in kept)


def _is_subdaily(slices: Sequence[FileSlice]) -> bool:
    """Whether the record has several steps a day.

    Two files with one time each on the same day are taken as two versions of that day, unless
    most of the files follow one another at twelve hours.
    """
    by_file = [part.stored.times for part in slices]
    with_several = [np.unique(times) for times in by_file if times.size > 1]
    if any(times.size > count_days(times) for times in with_several):
        return True
    joined = np.unique(np.concatenate(by_file))
    half_days = 0 if with_several else np.count_nonzero(np.diff(joined) == HALF_DAY)
    return bool(joined.size > 2 * count_days(joined) or half_days > max(1, joined.size / 2))


def _stack(slices: Sequence[FileSlice], axis: Dates) -> Values:
    """Put the maps on a time axis, in its unit. Files that share a step must agree on it."""
    if len(slices) == 1 and np.array_equal(slices[0].stamps.astype(axis.dtype), axis):
        return slices[0].values
    values = np.full((axis.size, *slices[0].values.shape[1:]), np.nan, np.float32)
    labels: dict[int, str] = {}  # of the file that gave each step
    for part in slices:
        stamps = part.stamps.astype(axis.dtype)
        positions = np.searchsorted(axis, stamps).tolist()
        inside = (axis[0] <= stamps) & (stamps <= axis[-1])
        for position, new in compress(zip(positions, part.values, strict=True), inside):
            if position in labels:
                old = values[position]
                if np.any(np.abs(old - new) > AGREEMENT * np.maximum(np.abs(old), 1)):
                    raise InputError(
                        f"{labels[position]} and {part.label} hold different values for "
                        f"{axis[position]}. Keep one version of that day."
                    )
                new = np.where(np.isnan(old), new, old)
            values[position], labels[position] = new, part.label
    return values


def _daily_means(slices: Sequence[FileSlice], dates: Dates, tidal: bool) -> Values:
    """Average each day's steps. If they are `tidal`, filter out the tides."""
    stamps = np.unique(np.concatenate([part.stamps for part in slices]))
    steps = _stack(slices, stamps)
    days, starts = np.unique(stamps.astype("M8[D]"), return_index=True)
    expected = expected_steps(np.concatenate([part.stored.times for part in slices]), days)
    valid, wanted = np.isfinite(steps), np.isin(days, dates)
    sums = np.add.reduceat(np.nan_to_num(steps), starts, dtype=np.float64)
    means = sums / np.maximum(np.add.reduceat(valid, starts, dtype=np.int32), 1)
    if tidal:
        if np.mean((expected > 1) & (expected < MIN_STEPS_PER_DAY)) > 0.5:
            raise InputError(
                f"Cannot use {slices[0].label if len(slices) == 1 else 'the input'}: it has sea "
                f"level {np.median(expected):.0f} times a day, which is too seldom to filter out "
                f"the tides. Give a step of {24 // MIN_STEPS_PER_DAY} hours or less, or daily "
                "means with the tides removed. If it has no tides, average it to days first, as "
                "`cdo daymean` does."
            )
        means[expected > 1] = np.nan  # the other days are in a daily part of the record
        filtered = wanted & (expected >= MIN_STEPS_PER_DAY)
        means[filtered] = without_tides(stamps, steps, days[filtered])
    covered = half_covered(stamps, valid.reshape(stamps.size, -1), expected)
    means[~covered.reshape(means.shape)] = np.nan
    values = np.full((dates.size, *steps.shape[1:]), np.nan, np.float32)
    values[np.searchsorted(dates, days[wanted])] = means[wanted]
    return values
