"""NOAA OISST: boxes from ERDDAP, and from NCEI's global files the days that ERDDAP lacks."""

from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import ServiceError
from offing.io.dates import Dates, dates_of
from offing.progress import notice, step
from offing.sources.erddap import Box, Griddap, checked_reply
from offing.sources.pulling import pull
from offing.sources.store import Product, Store
from offing.sources.web import Absent, Passing, Web

OISST = Product(
    "oisst",
    "NOAA OISST v2.1",
    "NOAA NCEI OISST v2.1, doi:10.25921/RE9P-PT57; Huang et al. 2021.",
    ("final", "preliminary"),
)
FIRST_DAY = np.datetime64("1981-09-01")
NCEI = (
    "https://www.ncei.noaa.gov/data/sea-surface-temperature-optimum-interpolation/v2.1/access/avhrr"
)

FINAL, PRELIMINARY = "ncdcOisst21Agg_LonPM180", "ncdcOisst21NrtAgg_LonPM180"

# With ERDDAP down, NCEI alone serves an update of so many days. Each is a global file of 1.5 MB.
MOST_WITHOUT_ERDDAP = 60


def fetch_oisst(
    web: Web, scratch: Path, store: Store, box: Box, days: Dates, erddap: str, ncei: str
) -> None:
    days = days[days >= FIRST_DAY]
    if not (due := store.lacking(days, final=True)).size:
        return
    feed = partial(Griddap, web, scratch, erddap, variable="sst", box=box, level="[(0.0)]")
    asked_before = set(store.incomplete)
    settled = days[-1]  # the last day that may have a final map
    try:
        settled = pull(web, feed(FINAL), store, due, final=True)[-1]
        if (recent := store.lacking(days[days > settled])).size:
            pull(web, feed(PRELIMINARY), store, recent, final=False)
    except ServiceError as error:
        if store.lacking(days[days <= settled], final=True).size > MOST_WITHOUT_ERDDAP:
            raise
        failure: ServiceError | None = error
    else:
        failure = None
        if store.empty_maps and not store.held:
            return  # the region is all land
    gaps = np.union1d(store.lacking(days[days <= settled], final=True), store.lacking(days))
    # NCEI mends a few maps that have come incomplete twice. Any others wait for ERDDAP.
    mended = asked_before if len(store.incomplete) <= MOST_WITHOUT_ERDDAP else set()
    gaps = np.setdiff1d(gaps, np.array([*(store.incomplete - mended)], "M8[D]"))
    if gaps.size > MOST_WITHOUT_ERDDAP:
        notice(f"ERDDAP lacks {gaps.size:,} days. They come from NCEI, at 1.5 MB each.")
    _fill_from_ncei(web, scratch, store, box, gaps, ncei)
    if failure and not (store.added or store.replaced):
        raise failure
    if failure:
        notice(f"{failure} NCEI was asked instead.")


def _fill_from_ncei(
    web: Web, scratch: Path, store: Store, box: Box, days: Dates, server: str
) -> None:
    def one_day(day: np.datetime64, suffix: str) -> xr.Dataset:
        stamp = str(day).replace("-", "")
        name = f"{stamp[:6]}/oisst-avhrr-v02r01.{stamp}{suffix}.nc"
        web.download(f"{server.rstrip('/')}/{name}", scratch)
        field = checked_reply(scratch, "sst", box, cut=True)
        if list(dates_of(field)) != [day]:
            raise Passing(f"NCEI's file for {day} holds another day.")
        return field.to_dataset()

    unpublished = 0
    for number, day in enumerate(days):
        step("Fetching from NCEI", number / days.size)
        has_whole_map = day in store.held and day not in store.incomplete
        for suffix in ("",) if has_whole_map else ("", "_preliminary"):
            try:
                store.add(web.persist(partial(one_day, day, suffix)), final=not suffix)
            except Absent:
                continue
            break
        unpublished = unpublished + 1 if day > max(store.held, default=days[-1]) else 0
        if unpublished == 2:  # one could be a gap; two running are the end of the record
            return
