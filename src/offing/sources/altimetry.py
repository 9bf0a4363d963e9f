"""Sea level: DUACS through Copernicus Marine's own toolbox, and NOAA's blend from ERDDAP."""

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
from offing.io.dates import DAY, Dates
from offing.io.field import as_field, cut_to
from offing.io.files.origins import DELAYED_TIME, NEAR_REAL_TIME
from offing.io.regions import Region
from offing.sources.erddap import Box, Griddap
from offing.sources.pulling import pull
from offing.sources.store import Product, Store
from offing.sources.web import COSTLY_ATTEMPTS, Absent, Passing, Unreachable, Updating, Web

NOAA_SLA = Product(
    "noaa-sla",
    "NOAA blended sea level anomaly",
    "Altimetry data are provided by the NOAA Laboratory for Satellite Altimetry, "
    "through NOAA CoastWatch.",
    (NEAR_REAL_TIME, NEAR_REAL_TIME),
    ice_gaps=True,
)
COASTWATCH = "https://coastwatch.noaa.gov/erddap"

DUACS = Product(
    "duacs",
    "DUACS all-satellite sea level",
    "Generated using E.U. Copernicus Marine Service Information; "
    "doi:10.48670/moi-00148, doi:10.48670/moi-00149.",
    (DELAYED_TIME, NEAR_REAL_TIME),
    ice_gaps=True,
)
DUACS_DATASETS = (
    "cmems_obs-sl_glo_phy-ssh_my_allsat-l4-duacs-0.125deg_P1D",
    "cmems_obs-sl_glo_phy-ssh_nrt_allsat-l4-duacs-0.125deg_P1D",
)
REDONE_DAYS = 7  # a near-real-time map is made again as later passes come in

NO_ACCOUNT = "Copernicus Marine needs a free account. Run `copernicusmarine login` once."


def fetch_noaa_sla(
    web: Web, scratch: Path, store: Store, box: Box, days: Dates, erddap: str
) -> None:
    if (due := store.lacking(days)).size:
        feed = Griddap(web, scratch, erddap, "noaacwBLENDEDsshDaily", "sla", box, days_at_once=15)
        pull(web, feed, store, due, final=True)


def fetch_duacs(
    web: Web, store: Store, region: Region, days: Dates, datasets: tuple[str, ...]
) -> None:
    """`datasets` are the ids of the delayed-time maps and, if wanted, the near-real-time ones."""
    if not (due := store.lacking(days, final=True)).size:
        return
    toolbox, newest = _toolbox(), max(store.held, default=days[0])
    # The toolbox logs an error for dates that all lie past a dataset, so a final day is included.
    last_final = max(filter(store.is_final, store.held), default=due[0])
    delayed = _Copernicus(web, toolbox, datasets[0], region, min(last_final, due[0]), due[-1])
    settled = max(pull(web, delayed, store, due, final=True), default=due[0] - DAY)
    recent = store.lacking(days[days > settled], final=True)
    recent = np.union1d(store.lacking(recent), recent[recent > newest - REDONE_DAYS * DAY])
    if recent.size and datasets[1:]:
        newer = _Copernicus(web, toolbox, datasets[1], region, recent[0], recent[-1])
        pull(web, newer, store, recent, final=False)


@dataclass
class _Copernicus:
    """One dataset, from the day `first` to the day `last`."""

    web: Web
    toolbox: Any
    dataset: str
    region: Region
    first: np.datetime64
    last: np.datetime64
    days_at_once: int = 120

    def days(self) -> Dates:
        try:
            lazy = self.web.persist(partial(self._open, self.first, self.last))
        except Absent:
            return np.array([], "M8[D]")
        return lazy["time"].to_numpy().astype("M8[D]")

    def maps(self, days: Dates) -> xr.Dataset:
        """The toolbox picks its store and its chunks by the dates, so each run is opened anew."""
        lazy = self._open(days[0], days[-1], raise_if_updating=True)
        with self._explained():
            loaded = lazy.isel(time=np.isin(lazy["time"].values.astype("M8[D]"), days)).load()
        try:
            fields = {name: as_field(loaded[name], clean=False) for name in ("sla", "adt")}
        except InputError as error:
            raise Passing(f"A reply was bad. {error}") from None
        return cut_to(xr.Dataset(fields), self.region)

    def _open(
        self, first: np.datetime64, last: np.datetime64, raise_if_updating: bool = False
    ) -> xr.Dataset:
        self.web.requests += 1
        west, east, south, north = self.region
        with self._explained():
            opened: xr.Dataset | None = self.toolbox.open_dataset(
                dataset_id=self.dataset,
                variables=["sla", "adt"],
                minimum_longitude=west,
                maximum_longitude=east if east >= west else east + 360,
                minimum_latitude=south,
                maximum_latitude=north,
                start_datetime=f"{first}T00:00:00",
                end_datetime=f"{last}T23:59:59",
                raise_if_updating=raise_if_updating,
            )
        if opened is None:  # it asked for a password, and there was nobody to answer
            raise InputError(NO_ACCOUNT)
        return opened

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The toolbox's own messages and their chain are dropped: they can hold credentials."""
        box = self.toolbox
        try:
            yield
        except box.InvalidUsernameOrPassword:
            failure: Exception = InputError(f"The user name or password was refused. {NO_ACCOUNT}")
        except box.CouldNotConnectToAuthenticationSystem:
            failure = Unreachable("Cannot reach Copernicus Marine. Check the network connection.")
        except (
            box.DatasetNotFound,
            box.DatasetVersionNotFound,
            box.VariableDoesNotExistInTheDataset,
        ):
            failure = ServiceError(
                f"Copernicus Marine has no sla and adt in {self.dataset}. See --datasets."
            )
        except box.CoordinatesOutOfDatasetBounds:
            failure = Absent(f"Those days, or region {self.region}, lie outside {self.dataset}.")
        except box.DatasetUpdating:
            failure = Updating(
                f"Copernicus Marine is remaking the newest days of {self.dataset}.", attempts=1
            )
        except Exception as error:  # its errors share no base, and come from many libraries
            # An error of botocore's is the data store's, which has been retried for four minutes.
            attempts = 1 if type(error).__module__.startswith("botocore") else COSTLY_ATTEMPTS
            name = type(error).__name__
            failure = Passing(f"Copernicus Marine's toolbox failed with {name}.", attempts)
        else:
            return
        raise failure from None


def _toolbox() -> Any:
    # It reads this as it is imported. Its own five retries take half a minute with no network.
    os.environ.setdefault("COPERNICUSMARINE_HTTPS_RETRIES", "1")
    try:
        import copernicusmarine
    except ImportError:
        raise InputError("Fetching duacs needs an extra: pip install 'offing[duacs]'") from None
    if not _has_credentials():
        raise InputError(NO_ACCOUNT)
    return copernicusmarine


def _has_credentials() -> bool:
    """Where the toolbox looks before it prompts. Offing itself reads none of them."""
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
