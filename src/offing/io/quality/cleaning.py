"""Remove from a whole record what cannot be real, and say what was removed or is in doubt."""

from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from offing.executor.disk import row_bands, with_rows
from offing.executor.parallel import batches
from offing.io.dates import Dates
from offing.io.quality.removals import (
    DayValues,
    Removal,
    by_day,
    describe_removals,
    list_values,
    removals,
)
from offing.io.quality.spikes import JUMP_LIMITS, Index, carried, find_fill_runs, find_jumps
from offing.io.quality.zeros import BLANK, Mask, blank_maps, land_as_zero, zero_and_real
from offing.io.quantities import Values

LAST_DAY_CAUTION = "The last day is in doubt"  # how that line of the attribute `cautions` begins
WAY_OUT = " --no-clean keeps them."

SPIKE = "jump far from both their own past and their surroundings (spikes)"
FILL_RUN = "are a fill value, reached and left only by a jump,"
FAULTY = "are spikes or false zeros among a day's readings"

LEAST_REPEATS = 5  # spikes of one number, after which it is taken for a fill value
# Zero is a fill value from the start, after a jump of this size. Floods can make an estuary fresh.
JUMP_TO_ZERO = {"sst": JUMP_LIMITS["sst"].least, "sss": JUMP_LIMITS["sss"].no_neighbour}
SCAN_VALUES = 200_000  # looked through at once, so that they stay in the processor's cache


class Cleaning:
    """Give `scan` a record's maps in order as they are read, then `cleaned` the whole record.

    The scan finds the few cells and days that need a closer look, so most records are read once.
    """

    def __init__(self, name: str, dates: Dates, cells: tuple[int, ...]) -> None:
        self.name, self.dates, self.limits = name, dates, JUMP_LIMITS.get(name)
        self.low, self.high, self.latest = np.full((3, *cells), np.nan, np.float32)
        self.jumping = np.zeros(cells, bool)
        self.zero, self.real = np.zeros((2, dates.size), bool)
        self.land_cells, self.spike_values = 0, Counter[float]()
        self.removed: list[Removal] = []
        self.brief: list[DayValues] = []
        self.doubtful: list[DayValues] = []

    def scan(self, days: slice, maps: Values) -> None:
        """Take in the maps of the next days."""
        self.zero[days], self.real[days] = zero, _ = zero_and_real(maps)
        for run in batches(len(maps), max(SCAN_VALUES // maps[0].size, 10)):
            others = maps[run][~zero[run]] if zero[run].any() else maps[run]
            self.low = np.fmin(self.low, np.fmin.reduce(others, axis=0, initial=np.nan))
            self.high = np.fmax(self.high, np.fmax.reduce(others, axis=0, initial=np.nan))
            if self.limits:
                values = carried(np.concatenate([self.latest[None], maps[run]]))
                self.jumping |= (np.abs(np.diff(values, axis=0)) > self.limits.least).any(axis=0)
                self.latest = values[-1]

    def cleaned(self, data: Any) -> Any:
        """The data of the (day, lat, lon) record. An array in memory is copied if it changes."""
        record = xr.Variable(("time", "lat", "lon"), data)
        blank = blank_maps(self.name, self.zero, self.real, lambda day: record[day].to_numpy())
        land = land_as_zero(
            self.name, self.low, self.high, int((self.real | self.zero & ~blank).sum())
        )
        self.land_cells = int(land.sum())
        for rows in row_bands(record.shape):
            if not (blank.any() or land[rows].any() or self.jumping[rows].any()):
                continue
            wider = slice(max(rows.start - 1, 0), rows.stop + 1)  # with the neighbours
            own = slice(rows.start - wider.start, rows.stop - wider.start)
            maps, before = np.array(record[:, wider]), len(self.removed)
            maps[:, land[wider]] = np.nan
            self._remove_blank(maps, blank, own)
            row, column = np.nonzero(self.jumping[rows])
            if row.size:
                self._remove_jumps(maps, (row + own.start, column))
            if land[rows].any() or self.removed[before:]:
                data = with_rows(data, rows, maps[:, own])
        return data

    def notices(self) -> list[str]:
        """What was removed, and what was kept although it looks odd."""
        told = [text + WAY_OUT for text in describe_removals(self.removed)]
        if self.land_cells:
            told.append(
                f"Cells that are exactly 0 on every day were read as land ({self.land_cells:,} in "
                f"all).{WAY_OUT}"
            )
        if self.zero.any() and not self.real.any():
            told.append("Every value is exactly 0. They were kept, but may stand for land or gaps.")
        if self.brief:
            told.append(
                "Values that jump for one day were kept, since a storm or a front can do that: "
                f"{list_values(self.brief)}."
            )
        return told

    def cautions(self) -> list[str]:
        """What a forecast from the last day depends on."""
        if not self.doubtful:
            return []
        cells = sum(own.size for own in self.doubtful)
        where = "1 cell jumps" if cells == 1 else f"{cells:,} cells jump"
        return [
            f"{LAST_DAY_CAUTION}: {where} suddenly, to {list_values(self.doubtful)}, and no later "
            "day shows yet whether that is real. The values were kept. If they are faulty, so is "
            "a forecast from that day: end the input a day earlier with --end."
        ]

    def _remove_blank(self, maps: Values, blank: Mask, rows: slice) -> None:
        for day in np.flatnonzero(blank):
            if size := int(np.isfinite(maps[day, rows]).sum()):
                self.removed.append((BLANK, DayValues(self.dates[day], size, 0, 0)))
        maps[blank] = np.nan

    def _remove_jumps(self, maps: Values, cells: Index) -> None:
        """Repeat until nothing is found, since one spike can hide the next."""
        assert self.limits
        while True:
            jumps = find_jumps(maps, cells, self.limits)
            self.spike_values.update(maps[jumps.spikes].tolist())
            if self._remove(maps, jumps.spikes, SPIKE):
                continue
            repeated = [value for value, n in self.spike_values.items() if n >= LEAST_REPEATS]
            fills = {0.0: JUMP_TO_ZERO[self.name]} if self.name in JUMP_TO_ZERO else {}
            fills |= dict.fromkeys(repeated, self.limits.least)
            runs = (find_fill_runs(maps, cells, *fill) for fill in fills.items())
            if not any(self._remove(maps, run, FILL_RUN) for run in runs):
                break
        self.brief += self._values(maps, jumps.brief)
        last = self.dates[self.real | self.zero][-1]
        self.doubtful += [own for own in self._values(maps, jumps.unconfirmed) if own.day == last]

    def _remove(self, maps: Values, at: Index, cause: str) -> bool:
        self.removed += [(cause, own) for own in self._values(maps, at)]
        maps[at] = np.nan
        return bool(at[0].size)

    def _values(self, maps: Values, at: Index) -> list[DayValues]:
        return by_day(self.dates[at[0]], maps[at])


def without_faulty_readings(
    name: str, times: Dates, readings: Values
) -> tuple[Values, list[Removal]]:
    """A logger's readings without spikes and false zeros, which a daily mean would hide."""
    if name not in JUMP_TO_ZERO:  # tides make sea level jump between readings
        return readings, []
    kept, cell = readings.copy(), (np.zeros(1, np.intp),) * 2
    kept[find_jumps(kept, cell, JUMP_LIMITS[name]).spikes] = np.nan
    kept[find_fill_runs(kept, cell, 0, JUMP_TO_ZERO[name])] = np.nan
    return kept, removals(FAULTY, times, readings, np.isnan(kept) & ~np.isnan(readings))
