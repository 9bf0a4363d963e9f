"""The first look at a record, which finds the few cells and days that cleaning must read again."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import batches
from offing.io.quality.spikes import JUMP_LIMITS, forward_fill
from offing.io.quality.zeros import zero_and_real
from offing.io.quantities import Values

Mask = NDArray[np.bool_]

# The scan takes about so many values at once, to stay in the processor's cache, but no fewer days
# than this. Both are judgements, and neither changes the result.
SCAN_VALUES, MIN_SCAN_DAYS = 200_000, 10


class Scan(NamedTuple):
    """A summary of a run of maps. Those of consecutive runs can be joined."""

    zero_days: Mask  # as from `zero_and_real`
    real_days: Mask
    low: Values  # the rest are maps
    high: Values
    earliest: Values  # each cell's first value, and its last
    latest: Values
    has_jump: Mask

    @classmethod
    def of(cls, name: str, maps: Values) -> Scan:
        """Scan (day, lat, lon) maps of the field `name`."""
        size = max(SCAN_VALUES // maps[0].size, MIN_SCAN_DAYS)
        parts = (cls._of_batch(name, maps[days]) for days in batches(len(maps), size))
        return reduce(partial(cls.followed_by, name=name), parts)

    @classmethod
    def _of_batch(cls, name: str, maps: Values) -> Scan:
        zero, real = zero_and_real(maps)
        real_maps = maps[~zero] if zero.any() else maps
        low, high = (end.reduce(real_maps, axis=0, initial=np.nan) for end in (np.fmin, np.fmax))
        filled, earliest = forward_fill(maps), maps[0].copy()
        late = np.isnan(earliest) & np.isfinite(filled[-1])
        earliest[late] = forward_fill(maps[::-1, late])[-1]
        has_jump = _is_jump(name, np.diff(filled, axis=0)).any(axis=0)
        return cls(zero, real, low, high, earliest, filled[-1].copy(), has_jump)

    def followed_by(self, later: Scan, name: str) -> Scan:
        """The scan of these days and of the next ones."""
        return Scan(
            np.append(self.zero_days, later.zero_days),
            np.append(self.real_days, later.real_days),
            np.fmin(self.low, later.low),
            np.fmax(self.high, later.high),
            np.where(np.isnan(self.earliest), later.earliest, self.earliest),
            np.where(np.isnan(later.latest), self.latest, later.latest),
            self.has_jump | later.has_jump | _is_jump(name, later.earliest - self.latest),
        )


def _is_jump(name: str, change: Values) -> Mask:
    """Only the fields in `JUMP_LIMITS` are searched for spikes."""
    return np.abs(change) > (JUMP_LIMITS[name].suspect if name in JUMP_LIMITS else np.inf)
