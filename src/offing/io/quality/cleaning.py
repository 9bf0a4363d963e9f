"""Remove from a whole record what cannot be real, and say what was removed or looks odd."""

from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from offing.executor.disk import row_bands, with_rows
from offing.executor.parallel import batches
from offing.io.dates import Dates
from offing.io.quality.removals import DayValues, Removal, describe_removals, list_values, removals
from offing.io.quality.spikes import JUMP_LIMITS, Index, find_fill_runs, find_jumps, forward_fill
from offing.io.quality.zeros import BLANK, blank_maps, land_as_zero, zero_and_real
from offing.io.quantities import Values

LAST_DAY_CAUTION = "The last day may be faulty"  # how that line of the attribute `cautions` begins
HOW_TO_KEEP = "--no-clean keeps them."

# The causes of removals.
SPIKE = "jump far from both their own past and their surroundings (spikes)"
FILL_RUN = "are a fill value, reached and left only by a jump,"
FAULTY_READING = "are spikes or false zeros among a day's readings"

FILL_VALUE_REPEATS = 5  # A number that is a spike so often is taken for a fill value; a judgement.
# Zero counts as a fill value from the start, if a jump of this size leads to it. Salinity needs the
# larger limit, since a flood can make an estuary fresh.
JUMP_TO_ZERO = {"sst": JUMP_LIMITS["sst"].suspect, "sss": JUMP_LIMITS["sss"].no_neighbour}

# The scan takes about so many values at once, to stay in the processor's cache, but no fewer days
# than this. Both are judgements, and neither changes the result.
SCAN_VALUES, MIN_SCAN_DAYS = 200_000, 10


class Cleaning:
    """Removes spikes, fill values and false zeros from one record.

    Give `scan` the maps in order as they are read, and then give `cleaned` the whole record. The
    scan finds the few cells and days that need a closer look, so most records are read only once.

    Parameters
    ----------
    name
        The field's name, such as `sst`. Only the fields in `JUMP_LIMITS` are searched for spikes.
    dates
        The record's days.
    map_shape
        The numbers of rows and columns.
    """

    def __init__(self, name: str, dates: Dates, map_shape: tuple[int, ...]) -> None:
        self.name, self.dates, self.limits = name, dates, JUMP_LIMITS.get(name)
        self.low, self.high, self.latest = np.full((3, *map_shape), np.nan, np.float32)
        self.has_jump = np.zeros(map_shape, bool)
        self.zero_days, self.real_days = np.zeros((2, dates.size), bool)
        self.land_cells, self.spike_counts = 0, Counter[float]()
        self.removed: list[Removal] = []
        self.brief_jumps: list[DayValues] = []
        self.last_day_jumps: list[DayValues] = []

    def scan(self, days: slice, maps: Values) -> None:
        """Take in the maps of the next days."""
        self.zero_days[days], self.real_days[days] = zero_and_real(maps)
        for batch in batches(len(maps), max(SCAN_VALUES // maps[0].size, MIN_SCAN_DAYS)):
            zero = self.zero_days[days][batch]
            real_maps = maps[batch][~zero] if zero.any() else maps[batch]
            self.low = np.fmin(self.low, np.fmin.reduce(real_maps, axis=0, initial=np.nan))
            self.high = np.fmax(self.high, np.fmax.reduce(real_maps, axis=0, initial=np.nan))
            if self.limits:
                filled = forward_fill(np.concatenate([self.latest[None], maps[batch]]))
                self.has_jump |= (np.abs(np.diff(filled, axis=0)) > self.limits.suspect).any(axis=0)
                self.latest = filled[-1]

    def cleaned(self, data: Any) -> Any:
        """Return the (day, lat, lon) data, cleaned. An array in memory is copied if it changes."""
        record = xr.Variable(("time", "lat", "lon"), data)
        blank = blank_maps(self.name, self.zero_days, self.real_days, lambda k: record[k].values)
        mapped_days = int(((self.real_days | self.zero_days) & ~blank).sum())
        land = land_as_zero(self.name, self.low, self.high, mapped_days)
        self.land_cells = int(land.sum())
        for rows in row_bands(record.shape):
            if not (blank.any() or land[rows].any() or self.has_jump[rows].any()):
                continue
            # The band is read with one more row on each side, for its cells' neighbours.
            padded = slice(max(rows.start - 1, 0), rows.stop + 1)
            inner = slice(rows.start - padded.start, rows.stop - padded.start)
            maps, logged = np.array(record[:, padded]), len(self.removed)
            maps[:, land[padded]] = np.nan
            for day in np.flatnonzero(blank):
                if size := int(np.isfinite(maps[day, inner]).sum()):
                    self.removed.append((BLANK, DayValues(self.dates[day], size, 0, 0)))
            maps[blank] = np.nan
            row, column = np.nonzero(self.has_jump[rows])
            if row.size:
                self._remove_jumps(maps, (row + inner.start, column))
            if land[rows].any() or len(self.removed) > logged:
                data = with_rows(data, rows, maps[:, inner])
        return data

    def notices(self) -> list[str]:
        """Say what was removed, and what was kept although it looks odd."""
        lines = [f"{text} {HOW_TO_KEEP}" for text in describe_removals(self.removed)]
        if self.land_cells:
            lines.append(
                f"Cells that are exactly 0 on every day were read as land ({self.land_cells:,} in "
                f"all). {HOW_TO_KEEP}"
            )
        if self.zero_days.any() and not self.real_days.any():
            lines.append(
                "Every value is exactly 0. They were kept, but may stand for land or gaps."
            )
        if self.brief_jumps:
            lines.append(
                "Values that jump for one day were kept, since a storm or a front can do that: "
                f"{list_values(self.brief_jumps)}."
            )
        return lines

    def cautions(self) -> list[str]:
        """Warn of any jump on the last day, since a forecast from that day depends on it."""
        if not (cells := sum(day.size for day in self.last_day_jumps)):
            return []
        subject = "1 cell jumps" if cells == 1 else f"{cells:,} cells jump"
        return [
            f"{LAST_DAY_CAUTION}: {subject} suddenly, to {list_values(self.last_day_jumps)}, and "
            "no later day shows yet whether that is real. The values were kept. If they are "
            "faulty, so is a forecast from that day: end the input a day earlier with --end."
        ]

    def _remove_jumps(self, maps: Values, cells: Index) -> None:
        """Search until nothing more is removed, since one spike can hide the next."""
        assert self.limits
        while True:
            jumps = find_jumps(maps, cells, self.limits)
            self.spike_counts.update(maps[jumps.spikes].tolist())
            if self._remove(maps, jumps.spikes, SPIKE):
                continue
            repeated = [value for value, n in self.spike_counts.items() if n >= FILL_VALUE_REPEATS]
            min_jumps = {0.0: JUMP_TO_ZERO[self.name]} if self.name in JUMP_TO_ZERO else {}
            min_jumps |= dict.fromkeys(repeated, self.limits.suspect)
            runs = (find_fill_runs(maps, cells, fill, jump) for fill, jump in min_jumps.items())
            if not any(self._remove(maps, run, FILL_RUN) for run in runs):
                break
        self.brief_jumps += self._by_day(maps, jumps.brief)
        last_day = self.dates[self.real_days | self.zero_days][-1]
        unconfirmed = self._by_day(maps, jumps.unconfirmed)
        self.last_day_jumps += [values for values in unconfirmed if values.day == last_day]

    def _remove(self, maps: Values, at: Index, cause: str) -> bool:
        """Set the positions `at` to NaN and log them. Return whether there were any."""
        self.removed += [(cause, values) for values in self._by_day(maps, at)]
        maps[at] = np.nan
        return bool(at[0].size)

    def _by_day(self, maps: Values, at: Index) -> list[DayValues]:
        """Summarise the values at positions that are in the order of days."""
        days, starts = np.unique(at[0], return_index=True)
        return list(
            map(DayValues.of, self.dates[days], np.split(maps[at], starts[1:]), strict=False)
        )


def without_faulty_readings(
    name: str, times: Dates, readings: Values
) -> tuple[Values, list[Removal]]:
    """Remove a logger's spikes and false zeros, which a daily mean would hide.

    `readings` are (time, 1, 1) values of the field `name`. Sea level is left as it is, since tides
    make it jump between readings.
    """
    if name not in JUMP_TO_ZERO:
        return readings, []
    kept, only_cell = readings.copy(), (np.array([0]), np.array([0]))
    kept[find_jumps(kept, only_cell, JUMP_LIMITS[name]).spikes] = np.nan
    kept[find_fill_runs(kept, only_cell, 0, JUMP_TO_ZERO[name])] = np.nan
    return kept, removals(FAULTY_READING, times, readings, np.isnan(kept) & ~np.isnan(readings))
