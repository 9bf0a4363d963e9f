"""Put file slices on a record's days: all at once, or by blocks of days that workers can read."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from offing.executor.disk import DiskMaps
from offing.executor.limits import is_large
from offing.executor.parallel import run_jobs
from offing.io.dates import Dates, Period
from offing.io.grids.days import onto_days, periods_to_read
from offing.io.grids.file_slice import FileSlice
from offing.io.quality.removals import Removal
from offing.io.quality.scan import Scan
from offing.io.quantities import Values
from offing.progress import step

ReadingJob = Callable[[], Sequence[FileSlice]]


class Findings(NamedTuple):
    """What the slices of some days gave besides their values."""

    notices: list[str]
    removed: list[Removal]
    mdt: Values | None
    scan: Scan

    def followed_by(self, later: Findings, name: str) -> Findings:
        mdt, scan = _first_known([self.mdt, later.mdt]), self.scan.followed_by(later.scan, name)
        return Findings(self.notices + later.notices, self.removed + later.removed, mdt, scan)


def read_days(
    slices: Sequence[FileSlice], dates: Dates, read: Callable[[Period], ReadingJob] | None
) -> tuple[Any, Findings]:
    """The data of a (day, lat, lon) variable, and the findings. See `assemble` for `read`."""
    name, map_shape = slices[0].name, (slices[0].lat.size, slices[0].lon.size)
    if read is None:
        return _daily_maps(slices, name, dates, map_shape)
    if not is_large(dates.size * prod(map_shape)):
        (period,) = periods_to_read(slices, dates, [slice(None)])
        return _daily_maps(read(period)(), name, dates, map_shape)
    store = DiskMaps((dates.size, *map_shape), np.float32)

    def job(block: tuple[slice, Period]) -> Callable[[], Findings]:
        days, period = block
        if days.start:
            step("Reading", days.start / dates.size)
        return partial(_store, read(period), name, dates[days], store, days.start)

    blocks = zip(store.blocks, periods_to_read(slices, dates, store.blocks), strict=True)
    return store.lazy(), reduce(partial(Findings.followed_by, name=name), run_jobs(job, blocks))


def _store(read: ReadingJob, name: str, dates: Dates, store: DiskMaps, first: int) -> Findings:
    values, found = _daily_maps(read(), name, dates, store.shape[1:])
    store.write(values, first)
    return found


def _daily_maps(
    slices: Sequence[FileSlice], name: str, dates: Dates, map_shape: tuple[int, ...]
) -> tuple[Values, Findings]:
    if parts := [part for part in slices if part.stamps.size]:
        values, daily_notices = onto_days(parts, dates)
    else:
        values, daily_notices = np.full((dates.size, *map_shape), np.nan, np.float32), []
    notices = [*(text for part in parts for text in part.notices), *daily_notices]
    removed = [removal for part in parts for removal in part.removed]
    mdt = _first_known(part.mdt for part in parts)
    return values, Findings(list(dict.fromkeys(notices)), removed, mdt, Scan.of(name, values))


def _first_known(maps: Iterable[Values | None]) -> Values | None:
    """Each cell's value in the first map that has one."""
    known = None
    for more in maps:
        if more is not None:
            known = more if known is None else np.where(np.isnan(known), more, known)
    return known
