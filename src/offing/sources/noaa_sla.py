"""NOAA's blended sea level anomaly, from ERDDAP."""

from offing.io.dates import Dates
from offing.io.files.origins import NEAR_REAL_TIME
from offing.io.regions import Region
from offing.sources.base import MapSource, Request
from offing.sources.erddap import GridBox, Griddap
from offing.sources.feeds import download_days
from offing.sources.store import MapStore, Product

COASTWATCH = "https://coastwatch.noaa.gov/erddap"
DATASET = "noaacwBLENDEDsshDaily"
DAYS_PER_REQUEST = 15  # users report that this many arrive before the server's proxy gives up


class NoaaSla(MapSource):
    """There is no delayed-time stream, so the near-real-time maps are final."""

    product = Product(
        "noaa-sla",
        "NOAA blended sea level anomaly",
        "Altimetry data are provided by the NOAA Laboratory for Satellite Altimetry, "
        "through NOAA CoastWatch.",
        final_name=NEAR_REAL_TIME,
        ice_gaps=True,
    )

    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        server, box = request.server or COASTWATCH, GridBox.of(region)
        feed = Griddap(request.web, server, DATASET, "sla", box, days_per_request=DAYS_PER_REQUEST)
        download_days(feed, store, store.lacking(days), final=True)
