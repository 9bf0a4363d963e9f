"""Remove from a whole record what cannot be real, and say what was removed or looks odd."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr

from offing.executor.disk import row_bands, with_rows_changed
from offing.executor.parallel import run_jobs
from offing.io.dates import Dates
from offing.io.quality.removals import DayValues, Removal, describe_removals, list_values, removals
from offing.io.quality.scan import Mask, Scan
from offing.io.quality.spikes import JUMP_LIMITS, Index, find_fill_runs, find_jumps
from offing.io.quality.zeros import BLANK, blank_maps, land_as_zero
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


class Cleaning:
    """Removes spikes, fill values and false zeros from one record, and says what it did.

    Parameters
    ----------
    name
        The field's name, such as `sst`.
    dates
        The record's days.
    """

    def __init__(self, name: str, dates: Dates) -> None:
        self.name, self.dates = name, dates
        self.land_cells, self.is_all_zero = 0, False
        self.removed: list[Removal] = []
        self.brief_jumps: list[DayValues] = []
        self.last_day_jumps: list[DayValues] = []

    def cleaned(self, data: Any, scan: Scan) -> Any:
        """Return the (day, lat, lon) data, cleaned. An array in memory is copied if it changes.

        The `scan` is of all its days. Only the rows that it points to are read again.
        """
        record, mapped = xr.Variable(("time", "lat", "lon"), data), scan.real_days | scan.zero_days
        blank = blank_maps(self.name, scan.zero_days, scan.real_days, lambda k: record[k].values)
        land = land_as_zero(self.name, scan.low, scan.high, int((mapped & ~blank).sum()))
        self.land_cells = int(land.sum())
        self.is_all_zero = bool(scan.zero_days.any() and not scan.real_days.any())
        suspect = (land | scan.has_jump).any(axis=1) | blank.any()
        bands = [rows for rows in row_bands(record.shape) if suspect[rows].any()]

        def search(fills: Collection[float], rows: slice) -> Callable[[], BandSearch]:
            # The band is read with one more row on each side, for its cells' neighbours.
            padded = slice(max(rows.start - 1, 0), rows.stop + 1)
            inner = slice(rows.start - padded.start, rows.stop - padded.start)
            band = BandSearch(self.name, self.dates, inner, fills)
            return partial(band.run, record[:, padded], land[padded], blank, scan.has_jump[rows])

        searches = list(run_jobs(partial(search, ()), bands))
        counts = sum((band.spike_counts for band in searches), Counter[float]())
        if len(bands) > 1 and (fills := _repeated(counts)):  # no one band may have enough of them
            searches = list(run_jobs(partial(search, fills), bands))
        changes = []
        for rows, band in zip(bands, searches, strict=True):
            self.removed += band.removed
            self.brief_jumps += band.brief_jumps
            self.last_day_jumps += [v for v in band.unconfirmed if v.day == self.dates[mapped][-1]]
            if land[rows].any() or band.removed:
                changes.append((rows, partial(_erase, land[rows], blank, band.positions)))
        return with_rows_changed(data, changes)

    def notices(self) -> list[str]:
        """Say what was removed, and what was kept although it looks odd."""
        lines = [f"{text} {HOW_TO_KEEP}" for text in describe_removals(self.removed)]
        if self.land_cells:
            lines.append(
                f"Cells that are exactly 0 on every day were read as land ({self.land_cells:,} in "
                f"all). {HOW_TO_KEEP}"
            )
        if self.is_all_zero:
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


class BandSearch:
    """The search of one band of rows, which a worker can do by itself.

    Its maps have a border, and `inner` is the band's own rows. `fills` are the fill values that
    the whole record has shown.
    """

    def __init__(self, name: str, dates: Dates, inner: slice, fills: Collection[float]) -> None:
        self.name, self.dates, self.inner, self.fills = name, dates, inner, fills
        self.spike_counts = Counter[float]()
        self.positions: list[Index] = []  # of the values to remove, within the band's own rows
        self.removed: list[Removal] = []
        self.brief_jumps: list[DayValues] = []
        self.unconfirmed: list[DayValues] = []

    def run(self, band: xr.Variable[Any, Any], land: Mask, blank: Mask, has_jump: Mask) -> Self:
        maps = np.array(band)
        maps[:, land] = np.nan
        for day in np.flatnonzero(blank):
            if size := int(np.isfinite(maps[day, self.inner]).sum()):
                self.removed.append((BLANK, DayValues(self.dates[day], size, 0, 0)))
        maps[blank] = np.nan
        row, column = np.nonzero(has_jump)
        if row.size:
            self._remove_jumps(maps, (row + self.inner.start, column))
        return self

    def _remove_jumps(self, maps: Values, cells: Index) -> None:
        """Search until nothing more is removed, since one spike can hide the next."""
        limits = JUMP_LIMITS[self.name]
        while True:
            jumps = find_jumps(maps, cells, limits)
            self.spike_counts.update(maps[jumps.spikes].tolist())
            if self._remove(maps, jumps.spikes, SPIKE):
                continue
            min_jumps = {0.0: JUMP_TO_ZERO[self.name]} if self.name in JUMP_TO_ZERO else {}
            min_jumps |= dict.fromkeys([*_repeated(self.spike_counts), *self.fills], limits.suspect)
            runs = (find_fill_runs(maps, cells, fill, jump) for fill, jump in min_jumps.items())
            if not any(self._remove(maps, run, FILL_RUN) for run in runs):
                break
        self.brief_jumps = self._by_day(maps, jumps.brief)
        self.unconfirmed = self._by_day(maps, jumps.unconfirmed)

    def _remove(self, maps: Values, at: Index, cause: str) -> bool:
        """Set the positions `at` to NaN and log them. Return whether there were any."""
        self.removed += [(cause, values) for values in self._by_day(maps, at)]
        self.positions.append((at[0], at[1] - self.inner.start, at[2]))
        maps[at] = np.nan
        return bool(at[0].size)

    def _by_day(self, maps: Values, at: Index) -> list[DayValues]:
        """Summarise the values at positions that are in the order of days."""
        days, starts = np.unique(at[0], return_index=True)
        return list(
            map(DayValues.of, self.dates[days], np.split(maps[at], starts[1:]), strict=False)
        )


def _repeated(spike_counts: Counter[float]) -> list[float]:
    return [value for value, count in spike_counts.items() if count >= FILL_VALUE_REPEATS]


def _erase(land: Mask, blank: Mask, positions: list[Index], maps: Values) -> None:
    maps[:, land] = maps[blank] = np.nan
    for at in positions:
        maps[at] = np.nan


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
