"""Tell a downloaded map that lacks part of the sea from one that is complete.

A service can answer with missing values in place of an error, and those look just like land. So
each map's count of cells with a value is compared with the counts of the other maps.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

# Complete maps of one stream differ from day to day by less than this fraction of their cells.
# It is chosen by judgement, as are the next two.
TOLERANCE = 0.03

# A product's final and provisional streams can have different coastlines, but each is expected to
# have at least this fraction of the other's cells.
MIN_COVERAGE = 0.9

# A service should have fixed a fault after this long, so cells that are still missing are ice.
CONFIRMED_AFTER = np.timedelta64(2, "D")


@dataclass(frozen=True)
class MapInfo:
    """What is known of one day's stored map. Downloads keep these fields under these names."""

    final_stream: bool
    cells: int  # how many have a value
    fetched: str  # the date on which it first arrived with that many
    confirmed: bool = False  # whether it arrived with as many again, `CONFIRMED_AFTER` later

    def replacing(self, earlier: MapInfo | None) -> MapInfo:
        """What is known once this map replaces the `earlier` one of the same day."""
        if not earlier or earlier.final_stream != self.final_stream or earlier.cells != self.cells:
            return self
        elapsed = np.datetime64(self.fetched) - np.datetime64(earlier.fetched)
        return replace(earlier, confirmed=bool(earlier.confirmed or elapsed >= CONFIRMED_AFTER))


def incomplete_days(maps: Mapping[np.datetime64, MapInfo], ice_gaps: bool) -> set[np.datetime64]:
    """The days whose maps have clearly fewer cells than the fullest map.

    `ice_gaps` says that the product has no values under sea ice. Cells that disappear gradually,
    or that a later fetch confirms to be missing, are then taken for ice and not for a fault.
    """
    fullest = max((info.cells for info in maps.values()), default=0)
    incomplete = set()
    for stream in {info.final_stream for info in maps.values()}:
        days = sorted(day for day, info in maps.items() if info.final_stream == stream)
        cells = np.array([maps[day].cells for day in days])
        expected = max(cells.max(), MIN_COVERAGE * fullest)
        if ice_gaps:  # between two sudden changes, every day counts as the fullest of them
            jumps = np.flatnonzero(np.abs(np.diff(cells)) > TOLERANCE * expected) + 1
            cells = np.concatenate([np.full(run.size, run.max()) for run in np.split(cells, jumps)])
        incomplete |= {days[k] for k in np.flatnonzero(cells < (1 - TOLERANCE) * expected)}
    return {day for day in incomplete if not (ice_gaps and maps[day].confirmed)}
