"""NOAA OISST: the region from ERDDAP, and the days that ERDDAP lacks from NCEI's global files."""

from contextlib import suppress
from functools import partial

import numpy as np
import xarray as xr

from offing.errors import ServiceError
from offing.io.dates import Dates, dates_of
from offing.io.regions import Region
from offing.progress import notice, step
from offing.sources.base import MapSource, Request
from offing.sources.erddap import COASTWATCH_WEST, GridBox, Griddap, read_reply
from offing.sources.feeds import download_days
from offing.sources.store import MapStore, Product
from offing.sources.web import NotFound, TransientError

FIRST_DAY = np.datetime64("1981-09-01")
FINAL, PRELIMINARY = "ncdcOisst21Agg_LonPM180", "ncdcOisst21NrtAgg_LonPM180"
NCEI = (
    "https://www.ncei.noaa.gov/data/sea-surface-temperature-optimum-interpolation/v2.1/access/avhrr"
)

# The most days that NCEI is asked for when ERDDAP fails. Each is a global file of 1.5 MB, so this
# allows an update but not a whole record. It is chosen by judgement.
MAX_FALLBACK_DAYS = 60

# One missing file after the newest stored day could be a gap. Two in a row end the record.
MISSING_FILES_AT_END = 2


class Oisst(MapSource):
    """Final maps up to about two weeks ago, and preliminary maps since."""

    product = Product(
        "oisst",
        "NOAA OISST v2.1",
        "NOAA NCEI OISST v2.1, doi:10.25921/RE9P-PT57; Huang et al. 2021.",
        first_day=FIRST_DAY,
    )

    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        server, box = request.server or COASTWATCH_WEST, GridBox.of(region)
        feed = partial(Griddap, request.web, server, variable="sst", box=box, level="[(0.0)]")
        incomplete_before = store.incomplete
        last_final, failure = days[-1], None  # until ERDDAP says otherwise, any day may be final
        try:
            wanted = store.lacking(days, final=True)
            last_final = download_days(feed(FINAL), store, wanted, final=True)[-1]
            if (recent := store.lacking(days[days > last_final])).size:
                download_days(feed(PRELIMINARY), store, recent, final=False)
            if store.empty_maps and not store.maps:
                return  # the region is all land
        except ServiceError as error:
            if (
                request.is_check
                or store.lacking(days[days <= last_final], final=True).size > MAX_FALLBACK_DAYS
            ):
                raise
            failure = error

        gaps = np.union1d(store.lacking(days[days <= last_final], final=True), store.lacking(days))
        # NCEI replaces maps that have arrived incomplete twice, if they are few. Others wait.
        waiting = store.incomplete
        if len(waiting) <= MAX_FALLBACK_DAYS:
            waiting = waiting - incomplete_before
        gaps = np.setdiff1d(gaps, np.array(list(waiting), "M8[D]"))
        if gaps.size > MAX_FALLBACK_DAYS:
            notice(f"ERDDAP lacks {gaps.size:,} days. They come from NCEI, at 1.5 MB each.")
        _download_from_ncei(request, store, box, gaps)
        if failure and not (store.added or store.replaced):
            raise failure
        if failure:
            notice(f"{failure} NCEI was asked instead.")


def _download_from_ncei(request: Request, store: MapStore, box: GridBox, days: Dates) -> None:
    web, server = request.web, (request.ncei or NCEI).rstrip("/")

    def read(day: np.datetime64, final: bool) -> xr.Dataset:
        date, suffix = str(day).replace("-", ""), "" if final else "_preliminary"
        reply = web.download(f"{server}/{date[:6]}/oisst-avhrr-v02r01.{date}{suffix}.nc")
        maps = read_reply(reply.path, "sst", box, cut=True)
        if list(dates_of(maps)) != [day]:
            raise TransientError(f"NCEI's file for {day} holds another day.")
        return maps.to_dataset()

    missing_in_a_row = 0
    for number, day in enumerate(days):
        step("Fetching from NCEI", number / days.size)
        has_complete_map = day in store.maps and day not in store.incomplete
        for final in [True] if has_complete_map else [True, False]:
            with suppress(NotFound):
                store.add(web.retry(partial(read, day, final)), final=final)
                break
        missing_in_a_row = missing_in_a_row + 1 if day > max(store.maps, default=days[-1]) else 0
        if missing_in_a_row == MISSING_FILES_AT_END:
            return
