"""Read a dataset through Copernicus Marine's toolbox."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError, ServiceError
from offing.io.regions import Region
from offing.sources.web import COSTLY_ATTEMPTS, DatasetUpdating, NotFound, TransientError, Web

NO_ACCOUNT = "Copernicus Marine needs a free account. Run `copernicusmarine login` once."


@dataclass
class Dataset:
    """Some variables of one dataset, in one region."""

    web: Web
    toolbox: Any
    region: Region
    dataset: str
    variables: Sequence[str]

    def open(self, first: np.datetime64, last: np.datetime64, **options: Any) -> xr.Dataset:
        """The days from `first` to `last`, not yet read. The `options` are the toolbox's."""
        self.web.requests += 1
        west, east, south, north = self.region
        with self._translated_errors():
            opened: xr.Dataset | None = self.toolbox.open_dataset(
                dataset_id=self.dataset,
                variables=list(self.variables),
                minimum_longitude=west,
                maximum_longitude=east if east >= west else east + 360,
                minimum_latitude=south,
                maximum_latitude=north,
                start_datetime=f"{first}T00:00:00",
                end_datetime=f"{last}T23:59:59",
                **options,
            )
        if opened is None:  # it prompted for a password, and there was nobody to answer
            raise InputError(NO_ACCOUNT)
        return opened

    def load(self, lazy: xr.Dataset) -> xr.Dataset:
        """Download a part of what was opened."""
        with self._translated_errors():
            return lazy.load()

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
            lacking = f"{' and '.join(self.variables)} in {self.dataset}"
            failure = ServiceError(f"Copernicus Marine has no {lacking}. See --datasets.")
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


def import_toolbox() -> Any:
    # It reads this as it is imported. Its default five retries take half a minute with no network.
    os.environ.setdefault("COPERNICUSMARINE_HTTPS_RETRIES", "1")
    try:
        import copernicusmarine
    except ImportError:
        raise InputError("Copernicus Marine needs an extra: pip install 'offing[duacs]'") from None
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
