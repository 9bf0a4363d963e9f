"""Coral Reef Watch and MUR: temperature on fine grids, from NOAA's ERDDAP server."""

import numpy as np

from offing.io.dates import DAY, Dates
from offing.io.regions import Region
from offing.sources.base import MapSource, Request
from offing.sources.erddap import COASTWATCH_WEST, GridBox, Griddap
from offing.sources.feeds import download_days
from offing.sources.store import MapStore, Product

# MUR's newest maps are made again after about four days, within the same dataset.
MUR_REVISED_DAYS = 6

FIRST_REQUEST_DAYS = 5  # since each map has many cells; a judgement


class CoralReefWatch(MapSource):
    """CoralTemp, the temperature of the night at 5 km. It is published once, as final."""

    product = Product(
        "crw",
        "NOAA Coral Reef Watch v3.1",
        "NOAA Coral Reef Watch daily global 5 km products, version 3.1; Skirving et al. 2020.",
        first_day=np.datetime64("1985-04-01"),
        step=0.05,
    )

    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        server, box = request.server or COASTWATCH_WEST, GridBox.of(region, self.product.step)
        feed = Griddap(
            request.web, server, "NOAA_DHW", "CRW_SST", box, "", FIRST_REQUEST_DAYS, True
        )
        download_days(feed, store, store.lacking(days), final=True)


class Mur(MapSource):
    """The foundation temperature at 1 km. Its newest days are preliminary."""

    product = Product(
        "mur",
        "JPL MUR v4.1",
        "JPL MUR MEaSUREs Project, MUR SST v4.1, doi:10.5067/GHGMR-4FJ04; Chin et al. 2017.",
        first_day=np.datetime64("2002-06-01"),
        step=0.01,
    )

    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        box = GridBox.of(region, self.product.step, centred=True)
        server, settled = request.server or COASTWATCH_WEST, request.today - MUR_REVISED_DAYS * DAY
        feed = Griddap(
            request.web, server, "jplMURSST41", "analysed_sst", box, "", FIRST_REQUEST_DAYS
        )
        for is_final, own in ((True, days[days <= settled]), (False, days[days > settled])):
            if (wanted := store.lacking(own, final=is_final)).size:
                download_days(feed, store, wanted, final=is_final)
