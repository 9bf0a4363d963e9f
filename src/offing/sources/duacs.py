"""DUACS sea level, through Copernicus Marine's toolbox."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError, ServiceError
from offing.io.dates import DAY, Dates, dates_of
from offing.io.field import as_field, cut_to
from offing.io.files.origins import DELAYED_TIME, NEAR_REAL_TIME
from offing.io.regions import Region
from offing.sources.base import MapSource, Request
from offing.sources.feeds import download_days
from offing.sources.store import MapStore, Product
from offing.sources.web import COSTLY_ATTEMPTS, DatasetUpdating, NotFound, TransientError, Web

DATASETS = (  # delayed time, then near real time
    "cmems_obs-sl_glo_phy-ssh_my_allsat-l4-duacs-0.125deg_P1D",
    "cmems_obs-sl_glo_phy-ssh_nrt_allsat-l4-duacs-0.125deg_P1D",
)
VARIABLES = ["sla", "adt"]

# A near-real-time map is said to be reprocessed 3 and 6 days later, with newer satellite passes.
REPROCESSED_DAYS = 7

NO_ACCOUNT = "Copernicus Marine needs a free account. Run `copernicusmarine login` once."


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
        feed = partial(_CopernicusFeed, request.web, _import_toolbox(), region)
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
class _CopernicusFeed:
    """A `Feed` of one dataset, from the day `first` to the day `last`."""

    web: Web
    toolbox: Any
    region: Region
    dataset: str
    first: np.datetime64
    last: np.datetime64
    days_per_request: int = 120  # chosen by judgement

    def available_days(self) -> Dates:
        try:
            return dates_of(self.web.retry(partial(self._open, self.first, self.last))["time"])
        except NotFound:
            return np.array([], "M8[D]")

    def read(self, days: Dates) -> xr.Dataset:
        # The toolbox chooses its store and its chunks by the dates, so each run is opened anew.
        lazy = self._open(days[0], days[-1], raise_if_updating=True)
        with self._translated_errors():
            loaded = lazy.isel(time=np.isin(dates_of(lazy["time"]), days)).load()
        try:
            fields = {name: as_field(loaded[name], clean=False) for name in VARIABLES}
        except InputError as error:
            raise TransientError(f"A reply could not be used. {error}") from None
        return cut_to(xr.Dataset(fields), self.region)

    def _open(
        self, first: np.datetime64, last: np.datetime64, raise_if_updating: bool = False
    ) -> xr.Dataset:
        self.web.requests += 1
        west, east, south, north = self.region
        with self._translated_errors():
            opened: xr.Dataset | None = self.toolbox.open_dataset(
                dataset_id=self.dataset,
                variables=list(VARIABLES),
                minimum_longitude=west,
                maximum_longitude=east if east >= west else east + 360,
                minimum_latitude=south,
                maximum_latitude=north,
                start_datetime=f"{first}T00:00:00",
                end_datetime=f"{last}T23:59:59",
                raise_if_updating=raise_if_updating,
            )
        if opened is None:  # it prompted for a password, and there was nobody to answer
            raise InputError(NO_ACCOUNT)
        return opened

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        """Raise Offing's errors in place of the toolbox's, whose text can hold credentials."""
        toolbox = self.toolbox
        try:
            yield
        except toolbox.InvalidUsernameOrPassword:
            failure: Exception = InputError(f"The user name or password was refused. {NO_ACCOUNT}")
        except toolbox.CouldNotConnectToAuthenticationSystem:
            failure = ServiceError("Cannot reach Copernicus Marine. Check the network connection.")
        except (
            toolbox.DatasetNotFound,
            toolbox.DatasetVersionNotFound,
            toolbox.VariableDoesNotExistInTheDataset,
        ):
            failure = ServiceError(
                f"Copernicus Marine has no sla and adt in {self.dataset}. See --datasets."
            )
        except toolbox.CoordinatesOutOfDatasetBounds:
            failure = NotFound(f"Those days, or region {self.region}, lie outside {self.dataset}.")
        except toolbox.DatasetUpdating:
            message = f"Copernicus Marine is reprocessing the newest days of {self.dataset}."
            failure = DatasetUpdating(message, attempts=1)
        except Exception as error:  # its errors share no base class, and come from many libraries
            # botocore's errors come from the data store, which it has retried for four minutes.
            attempts = 1 if type(error).__module__.startswith("botocore") else COSTLY_ATTEMPTS
            message = f"Copernicus Marine's toolbox failed with {type(error).__name__}."
            failure = TransientError(message, attempts)
        else:
            return
        raise failure from None  # outside the handlers, so that the original is not attached


def _import_toolbox() -> Any:
    # It reads this as it is imported. Its default five retries take half a minute with no network.
    os.environ.setdefault("COPERNICUSMARINE_HTTPS_RETRIES", "1")
    try:
        import copernicusmarine
    except ImportError:
        raise InputError("Fetching duacs needs an extra: pip install 'offing[duacs]'") from None
    if not _has_credentials():
        raise InputError(NO_ACCOUNT)
    return copernicusmarine


def _has_credentials() -> bool:
    """Whether any exist where the toolbox looks before it prompts. Offing reads no password."""
    in_environment = all(
        os.environ.get(f"COPERNICUSMARINE_SERVICE_{part}")
        or os.environ.get(f"COPERNICUS_MARINE_SERVICE_{part}")  # its older name
        for part in ("USERNAME", "PASSWORD")
    )
    home = Path(os.environ.get("COPERNICUSMARINE_CREDENTIALS_DIRECTORY") or Path.home())
    others = (".netrc", "_netrc", "motuclient/motuclient-python.ini")
    files = [home / ".copernicusmarine/.copernicusmarine-credentials"]
    files += [Path.home() / name for name in others]
    return in_environment or any(file.exists() for file in files)
