"""Move days from a service into a store, in chunks that grow while it copes and shrink if not."""

import time
from functools import partial
from typing import Protocol

import numpy as np
import xarray as xr

from offing.io.dates import Dates, list_dates
from offing.progress import notice, step
from offing.sources.store import Store
from offing.sources.web import Absent, TooMuch, Updating, Web

QUICK = 3.0  # seconds; after a reply this fast, ask for twice as much
MOST_DAYS, MOST_VALUES = 480, 25_000_000


class Feed(Protocol):
    days_at_once: int

    def days(self) -> Dates:
        """The days that the service has, rising."""
        ...

    def maps(self, days: Dates) -> xr.Dataset:
        """One attempt at a run of those days. It may hold fewer, or others."""
        ...


def pull(web: Web, feed: Feed, store: Store, wanted: Dates, final: bool) -> Dates:
    """Fetch into `store` those of the `wanted` days that `feed` has. Return all that it has.

    `final` says whether the feed is the product's final stream.
    """
    offered = _transfer(web, feed, store, wanted, feed.days(), final)
    if store.land_is_in_doubt():
        _transfer(web, feed, store, np.array([max(store.held)]), offered, final)
    return offered


def _transfer(
    web: Web, feed: Feed, store: Store, wanted: Dates, offered: Dates, final: bool
) -> Dates:
    size, most = feed.days_at_once, MOST_DAYS
    left, reread = np.intersect1d(wanted, offered), False
    total, stream = left.size, store.product.streams[not final]
    while left.size:
        step(f"Fetching {stream} maps of {str(left[0])[:4]}", 1 - left.size / total)
        place = np.searchsorted(offered, left[:size])
        days = left[: np.count_nonzero(place - place[0] == np.arange(place.size))]
        started = time.monotonic()
        try:
            maps = web.persist(partial(feed.maps, days), splittable=days.size > 1)
        except TooMuch as error:
            if days.size > 1:
                size = most = days.size // 2
                continue
            if not (isinstance(error, Updating) and store.held):
                raise
            notice(f"{error} The days from {days[0]} on are left for a later fetch.")
            return offered
        except Absent:  # the time axis has changed since it was read
            if reread:
                raise
            offered, reread = feed.days(), True
            left = np.intersect1d(left, offered)
            continue
        quick = time.monotonic() - started < QUICK + web.pause
        store.add(maps.isel(time=np.isin(maps["time"].to_numpy().astype("M8[D]"), days)), final)
        left, reread = left[days.size :], False
        most = min(most, max(1, MOST_VALUES // (maps.sizes["lat"] * maps.sizes["lon"])))
        size = min(size * (1 + quick), most)
    lacking = store.lacking(np.intersect1d(wanted, offered), final)
    if (
        lacking := np.setdiff1d(lacking, np.array([*store.incomplete], "M8[D]"))
    ).size and store.held:
        notice(f"The replies had no good {stream} map of {list_dates(lacking)}.")
    return offered
