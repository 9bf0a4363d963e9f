"""Download days from a service into a store, in requests whose size adapts to the service.

A request doubles after a quick reply, and is halved after a timeout or a refusal of its size.
"""

import time
from functools import partial
from typing import Protocol

import numpy as np
import xarray as xr

from offing.io.dates import Dates, dates_of, list_dates
from offing.progress import notice, step
from offing.sources.store import MapStore
from offing.sources.web import DatasetUpdating, NotFound, RequestTooLarge, Web

# Seconds, chosen by judgement. A request twice as large should still take under 10 seconds, after
# which NOAA's proxy is reported to give up.
QUICK_REPLY = 3.0

# The largest request, which bounds the memory used (100 MB a variable). Chosen by judgement.
MAX_DAYS, MAX_VALUES = 480, 25_000_000


class Feed(Protocol):
    """One dataset of daily maps on a service, for one region."""

    web: Web
    days_per_request: int  # in the first request

    def available_days(self) -> Dates:
        """The days that the service has, in order."""
        ...

    def read(self, days: Dates) -> xr.Dataset:
        """Make one attempt to read a run of those days. The reply may hold fewer, or others."""
        ...


def download_days(feed: Feed, store: MapStore, wanted: Dates, *, final: bool) -> Dates:
    """Add to `store` those of the `wanted` days that `feed` has, and return every day that it has.

    `final` says whether the feed is the product's final stream.
    """
    available = _download(feed, store, wanted, feed.available_days(), final)
    if store.land_is_unconfirmed():  # a second reply tells land from a fault
        _download(feed, store, np.array([max(store.maps)]), available, final)
    return available


def _download(feed: Feed, store: MapStore, wanted: Dates, available: Dates, final: bool) -> Dates:
    size, max_size = feed.days_per_request, MAX_DAYS
    remaining, just_relisted = np.intersect1d(wanted, available), False
    total, stream = remaining.size, store.product.stream_name(final)
    while remaining.size:
        year = remaining[0].astype("M8[Y]")
        step(f"Fetching {stream} maps of {year}", 1 - remaining.size / total)
        # A request is for a range, so it must end before any day that is not wanted.
        positions = np.searchsorted(available, remaining[:size])
        days = remaining[: np.count_nonzero(positions - positions[0] == np.arange(positions.size))]
        started = time.monotonic()
        try:
            maps = feed.web.retry(partial(feed.read, days), splittable=days.size > 1)
        except RequestTooLarge as error:
            if days.size > 1:
                size = max_size = days.size // 2
                continue
            if not (isinstance(error, DatasetUpdating) and store.maps):
                raise
            notice(f"{error} The days from {days[0]} on are left for a later fetch.")
            return available
        except NotFound:  # the service's time axis has changed since it was listed
            if just_relisted:
                raise
            available, just_relisted = feed.available_days(), True
            remaining = np.intersect1d(remaining, available)
            continue
        if time.monotonic() - started < QUICK_REPLY + feed.web.pause:
            size *= 2
        store.add(maps.isel(time=np.isin(dates_of(maps["time"]), days)), final=final)
        remaining, just_relisted = remaining[days.size :], False
        max_size = min(max_size, max(1, MAX_VALUES // (maps.sizes["lat"] * maps.sizes["lon"])))
        size = min(size, max_size)
    lacking = store.lacking(np.intersect1d(wanted, available), final=final)
    unusable = np.setdiff1d(lacking, np.array(list(store.incomplete), "M8[D]"))
    if unusable.size and store.maps:
        notice(f"The replies had no usable {stream} map of {list_dates(unusable)}.")
    return available
