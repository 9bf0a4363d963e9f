"""Lay pieces' maps along a run of days: one map a day, however many the files hold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.dates import Dates, Period
from offing.io.grids.coverage import half_covered, usual_steps
from offing.io.grids.file_slice import FileSlice
from offing.io.grids.tides import FEWEST_STEPS, REACH, is_sea_level, without_tides
from offing.io.quantities import Values

HALF_DAY = np.timedelta64(12, "h")

MEANS_NOTICE = (
    "The input has several steps a day. Each day is their mean, or missing where the readings "
    "cover under half of it."
)
TIDES_NOTICE = (
    "The input has several steps a day. Each day is their mean with the tides filtered out, or "
    "missing where the readings cover under half of it or are too few to cancel the tides."
)


def onto_days(pieces: Sequence[FileSlice], dates: Dates) -> tuple[Values, list[str]]:
    """The maps as (day, lat, lon), and notices on how they were made.

    Args:
        pieces: The steps of those days. They may also hold the rest of `period_to_read`.
        dates: The consecutive days wanted.
    """
    notices = []
    pieces, replaced = _latest_editions(pieces)
    if replaced:
        notices.append(f"{replaced:,} preliminary or earlier maps gave way to later ones.")
    if not _is_subdaily(pieces):
        return _place(pieces, dates, "D"), notices
    tidal = is_sea_level(pieces[0].name, pieces[0].attrs.get("standard_name", ""))
    return _from_steps(pieces, dates, tidal), [*notices, TIDES_NOTICE if tidal else MEANS_NOTICE]


def period_to_read(pieces: Sequence[FileSlice], dates: Dates, block: slice) -> Period:
    """The days that `onto_days` needs for a block. Sub-daily data need those beside it too.

    Args:
        pieces: All of the input's pieces, which need no values.
        dates: All of the field's days.
        block: The positions of the block's days among them.
    """
    first, last = dates[block][[0, -1]]
    if not _is_subdaily(pieces):
        return Period(first, last)
    return Period(max(first - REACH, dates[0]), min(last + REACH, dates[-1]))


def _latest_editions(pieces: Sequence[FileSlice]) -> tuple[Sequence[FileSlice], int]:
    """Drop the maps of a day that has a final or a later one, and count them."""
    if len({piece.edition for piece in pieces}) == 1:
        return pieces, 0
    days = [piece.stamps.astype("M8[D]").tolist() for piece in pieces]
    ranked = sorted(range(len(pieces)), key=lambda number: pieces[number].edition)
    best = {day: pieces[k].edition for k in ranked for day in days[k]}
    for k in ranked:  # an empty map replaces nothing
        filled = np.ravel(np.isfinite(pieces[k].values).any(axis=(1, 2)))
        best |= dict.fromkeys(compress(days[k], filled), pieces[k].edition)
    kept = []
    for piece, own in zip(pieces, days, strict=True):
        if (stays := np.array([best[day] == piece.edition for day in own])).all():
            kept.append(piece)
        elif stays.any():
            kept.append(replace(piece, stamps=piece.stamps[stays], values=piece.values[stays]))
    return kept, sum(map(len, days)) - sum(piece.stamps.size for piece in kept)


def _is_subdaily(pieces: Sequence[FileSlice]) -> bool:
    """Two files with a stamp each on one day are two versions of that day, not halves of it.

    The exception is a run of files that each hold one step, twelve hours apart.
    """

    def steps_a_day(stamps: Dates) -> float:
        if stamps.size == 1:
            return 1
        return np.unique(stamps).size / np.unique(stamps.astype("M8[D]")).size

    stored = [piece.stored.times for piece in pieces]
    if any(steps_a_day(own) > 1 for own in stored) or steps_a_day(np.concatenate(stored)) > 2:
        return True
    if any(own.size > 1 for own in stored):
        return False
    stamps = np.unique(np.concatenate(stored))
    halves = np.count_nonzero(np.diff(stamps) == HALF_DAY)
    return bool(halves > 1 and 2 * halves > stamps.size)


def _place(pieces: Sequence[FileSlice], axis: Dates, unit: str) -> Values:
    """Lay the pieces' maps along a time axis. Where two share a step, they must agree."""
    if len(pieces) == 1 and np.array_equal(pieces[0].stamps.astype(f"M8[{unit}]"), axis):
        return pieces[0].values
    values = np.full((axis.size, *pieces[0].values.shape[1:]), np.nan, np.float32)
    holders: dict[int, str] = {}
    for piece in pieces:
        stamps = piece.stamps.astype(f"M8[{unit}]")
        positions = np.searchsorted(axis, stamps).tolist()
        inside = (axis[0] <= stamps) & (stamps <= axis[-1])
        for position, new in compress(zip(positions, piece.values, strict=True), inside):
            if position in holders:
                old = values[position]
                if np.any(np.abs(old - new) > 1e-4 * np.maximum(np.abs(old), 1)):
                    raise InputError(
                        f"{holders[position]} and {piece.label} hold different values for "
                        f"{axis[position]}. Keep one version of that day."
                    )
                new = np.where(np.isnan(old), new, old)
            values[position], holders[position] = new, piece.label
    return values


def _from_steps(pieces: Sequence[FileSlice], dates: Dates, tidal: bool) -> Values:
    """Each day's mean, or its level without the tides."""
    stamps = np.unique(np.concatenate([piece.stamps for piece in pieces]))
    steps = _place(pieces, stamps, "m")
    days, starts = np.unique(stamps.astype("M8[D]"), return_index=True)
    stored = np.concatenate([piece.stored.times for piece in pieces])
    usual, valid = usual_steps(stored, days), np.isfinite(steps)
    covered = half_covered(stamps, valid.reshape(stamps.size, -1), usual)
    sums = np.add.reduceat(np.nan_to_num(steps), starts, dtype=np.float64)
    daily = sums / np.maximum(np.add.reduceat(valid, starts, dtype=np.int32), 1)
    wanted = np.isin(days, dates)
    if tidal:
        _check_resolves_tides(pieces, usual)
        daily[usual > 1] = np.nan  # any other day is from a daily part of the record
        filtered = wanted & (usual >= FEWEST_STEPS)
        daily[filtered] = without_tides(stamps, steps, days[filtered])
    daily[~covered.reshape(daily.shape)] = np.nan
    values = np.full((dates.size, *steps.shape[1:]), np.nan, np.float32)
    values[np.searchsorted(dates, days[wanted])] = daily[wanted]
    return values


def _check_resolves_tides(pieces: Sequence[FileSlice], usual: NDArray[np.intp]) -> None:
    if np.mean((usual > 1) & (usual < FEWEST_STEPS)) > 0.5:
        raise InputError(
            f"Cannot use {pieces[0].label if len(pieces) == 1 else 'the input'}: it has sea level "
            f"{np.median(usual):.0f} times a day, which is too seldom to filter out the tides. "
            f"Give a step of {24 // FEWEST_STEPS} hours or less, or daily means with the tides "
            "removed. If it has no tides, average it to days first, as `cdo daymean` does."
        )
