"""Tell a downloaded map that lacks part of the sea from one that is whole.

A service can answer with missing values in place of an error, and those look just like land.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

# Whole maps of one stream differ by less than this share of their cells, from one day to the next.
TOLERANCE = 0.03

# The streams of one product have their own coasts, but each has this share of the other's cells.
LEAST_COVER = 0.9

# A service's fault is mended by then, so cells that are still missing are under ice.
CONFIRMED_AFTER = np.timedelta64(2, "D")


@dataclass(frozen=True)
class HeldMap:
    """What a store knows of one day's map."""

    final_stream: bool
    cells: int  # those with a value
    fetched: str  # the date on which it first came with so many
    confirmed: bool = False  # whether it came with as many some days later

    def after(self, earlier: "HeldMap | None") -> "HeldMap":
        """This map, with what is learned from the `earlier` one of its day that it replaces."""
        if earlier is None or (earlier.final_stream, earlier.cells) != (
            self.final_stream,
            self.cells,
        ):
            return self
        waited = np.datetime64(self.fetched) - np.datetime64(earlier.fetched)
        return replace(earlier, confirmed=bool(earlier.confirmed or waited >= CONFIRMED_AFTER))


def incomplete_days(held: Mapping[np.datetime64, HeldMap], ice_gaps: bool) -> set[np.datetime64]:
    """The days in `held` whose maps have fewer cells than the fullest.

    `ice_gaps` says that the product has no values under sea ice. Cells that go little by little, or
    that a later fetch confirms to be missing, are then no fault.
    """
    fullest = max((own.cells for own in held.values()), default=0)
    incomplete = set()
    for stream in {own.final_stream for own in held.values()}:
        days = sorted(day for day, own in held.items() if own.final_stream == stream)
        cells = np.array([held[day].cells for day in days])
        whole = max(cells.max(), LEAST_COVER * fullest)
        if ice_gaps:  # a day is as whole as the fullest that it is joined to without a jump
            jumps = np.flatnonzero(np.abs(np.diff(cells)) > TOLERANCE * whole) + 1
            cells = np.concatenate([np.full(run.size, run.max()) for run in np.split(cells, jumps)])
        incomplete |= {days[k] for k in np.flatnonzero(cells < (1 - TOLERANCE) * whole)}
    return {day for day in incomplete if not (ice_gaps and held[day].confirmed)}
