"""DUACS sea level, through Copernicus Marine's toolbox."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates, dates_of
from offing.io.field import as_field, cut_to
from offing.io.files.origins import DELAYED_TIME, NEAR_REAL_TIME
from offing.io.regions import Region
from offing.sources.base import MapSource, Request
from offing.sources.copernicus import Dataset, import_toolbox
from offing.sources.feeds import download_days
from offing.sources.store import MapStore, Product
from offing.sources.web import NotFound, TransientError

DATASETS = (  # delayed time, then near real time
    "cmems_obs-sl_glo_phy-ssh_my_allsat-l4-duacs-0.125deg_P1D",
    "cmems_obs-sl_glo_phy-ssh_nrt_allsat-l4-duacs-0.125deg_P1D",
)
VARIABLES = ["sla", "adt"]

# A near-real-time map is said to be reprocessed 3 and 6 days later, with newer satellite passes.
REPROCESSED_DAYS = 7


class Duacs(MapSource):
    """Delayed-time maps, and near-real-time maps for the months since those end."""

    product = Product(
        "duacs",
        "DUACS all-satellite sea level",
        "Generated using E.U. Copernicus Marine Service Information; "
        "doi:10.48670/moi-00148, doi:10.48670/moi-00149.",
        final_name=DELAYED_TIME,
        provisional_name=NEAR_REAL_TIME,
        ice_gaps=True,
    )

    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        delayed_time, *near_real_time = request.datasets or DATASETS
        toolbox = import_toolbox()

        def feed(dataset: str, first: np.datetime64, last: np.datetime64) -> _CopernicusFeed:
            return _CopernicusFeed(request.web, toolbox, region, dataset, VARIABLES, first, last)

        wanted, newest = store.lacking(days, final=True), max(store.maps, default=days[0])
        # The toolbox logs an error if all the dates lie past a dataset, so include a final day.
        first = min(max(filter(store.is_final, store.maps), default=wanted[0]), wanted[0])
        available = download_days(feed(delayed_time, first, wanted[-1]), store, wanted, final=True)

        last_final = max(available, default=wanted[0] - DAY)
        recent = store.lacking(days[days > last_final], final=True)
        reprocessed = recent[recent > newest - REPROCESSED_DAYS * DAY]
        wanted = np.union1d(store.lacking(recent), reprocessed)
        if wanted.size and near_real_time:
            download_days(feed(near_real_time[0], *wanted[[0, -1]]), store, wanted, final=False)


@dataclass
class _CopernicusFeed(Dataset):
    """A `Feed` of one dataset, from the day `first` to the day `last`."""

    first: np.datetime64
    last: np.datetime64
    days_per_request: int = 120  # chosen by judgement

    def available_days(self) -> Dates:
        try:
            return dates_of(self.web.retry(partial(self.open, self.first, self.last))["time"])
        except NotFound:
            return np.array([], "M8[D]")

    def read(self, days: Dates) -> xr.Dataset:
        # The toolbox chooses its store and its chunks by the dates, so each run is opened anew.
        lazy = self.open(days[0], days[-1], raise_if_updating=True)
        loaded = self.load(lazy.isel(time=np.isin(dates_of(lazy["time"]), days)))
        try:
            fields = {name: as_field(loaded[name], clean=False) for name in VARIABLES}
        except InputError as error:
            raise TransientError(f"A reply could not be used. {error}") from None
        return cut_to(xr.Dataset(fields), self.region)
