"""DUACS sea level and OSTIA temperature, through Copernicus Marine's toolbox."""

from collections.abc import Sequence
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


class CopernicusMaps(MapSource):
    """Reprocessed maps, and near-real-time maps for the months since those end."""

    datasets: tuple[str, str]  # of those two streams
    variables: Sequence[str]
    reprocessed_days = 0  # of the newest near-real-time maps, which are made again

    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        delayed_time, *near_real_time = request.datasets or self.datasets
        toolbox = import_toolbox()

        def feed(dataset: str, first: np.datetime64, last: np.datetime64) -> _CopernicusFeed:
            return _CopernicusFeed(
                request.web, toolbox, region, dataset, self.variables, first, last
            )

        wanted, newest = store.lacking(days, final=True), max(store.maps, default=days[0])
        # The toolbox logs an error if all the dates lie past a dataset, so include a final day.
        first = min(max(filter(store.is_final, store.maps), default=wanted[0]), wanted[0])
        available = download_days(feed(delayed_time, first, wanted[-1]), store, wanted, final=True)

        last_final = max(available, default=wanted[0] - DAY)
        recent = store.lacking(days[days > last_final], final=True)
        reprocessed = recent[recent > newest - self.reprocessed_days * DAY]
        wanted = np.union1d(store.lacking(recent), reprocessed)
        if wanted.size and near_real_time:
            download_days(feed(near_real_time[0], *wanted[[0, -1]]), store, wanted, final=False)


class Duacs(CopernicusMaps):
    """A near-real-time map is said to be made again 3 and 6 days later, with newer passes."""

    product = Product(
        "duacs",
        "DUACS all-satellite sea level",
        "Generated using E.U. Copernicus Marine Service Information; "
        "doi:10.48670/moi-00148, doi:10.48670/moi-00149.",
        final_name=DELAYED_TIME,
        provisional_name=NEAR_REAL_TIME,
        ice_gaps=True,
        step=0.125,
    )
    datasets = (
        "cmems_obs-sl_glo_phy-ssh_my_allsat-l4-duacs-0.125deg_P1D",
        "cmems_obs-sl_glo_phy-ssh_nrt_allsat-l4-duacs-0.125deg_P1D",
    )
    variables, reprocessed_days = ("sla", "adt"), 7


class Ostia(CopernicusMaps):
    """The Met Office's foundation temperature, at 5 km."""

    product = Product(
        "ostia",
        "Met Office OSTIA",
        "Generated using E.U. Copernicus Marine Service Information; OSTIA, Good et al. 2020.",
        final_name="reprocessed",
        provisional_name=NEAR_REAL_TIME,
        first_day=np.datetime64("1981-10-01"),
        step=0.05,
    )
    datasets = "METOFFICE-GLO-SST-L4-REP-OBS-SST", "METOFFICE-GLO-SST-L4-NRT-OBS-SST-V2"
    variables = ("analysed_sst",)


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
            fields = [as_field(loaded[name], clean=False) for name in self.variables]
        except InputError as error:
            raise TransientError(f"A reply could not be used. {error}") from None
        return cut_to(xr.Dataset({field.name: field for field in fields}), self.region)
