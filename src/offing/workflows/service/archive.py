"""The forecasts that a service has issued. A forecast's folder appears whole, and never changes."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.io.dates import DAY, Dates, dates_of
from offing.io.writing.atomic import SCRATCH, staging, write_dataset
from offing.io.writing.folders import Content, writer_for
from offing.progress import step
from offing.verification.live.record import SITE_COLUMNS, Truth, issue_dates, joined, scored
from offing.workflows.verify import UPDATES, read_issued, read_sites

FORECASTS, MADE_FROM = "forecasts", "made_from.json"
DATE = "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]"  # as a glob
RECORD_FILE, RECORD_KIND = "verification.nc", "live record"

# A forecast's maps are kept at least so long after its last day, for final maps to arrive.
SETTLING_DAYS = 30


@dataclass(frozen=True)
class Archive:
    """An entry is a folder's path within the service's, such as `forecasts/2027-01-05`."""

    folder: Path

    def dates(self) -> Dates:
        """The issue dates of the forecasts."""
        return np.array([Path(entry).name for entry in self._named(FORECASTS, "")], "M8[D]")

    def entries(self) -> list[str]:
        """The forecasts and their updates, in the order in which they were made."""
        both = self._named(FORECASTS, "") + self._named(UPDATES, f"_for_{DATE}")
        return sorted(both, key=lambda entry: entry.partition("/")[2])

    def _named(self, kind: str, ending: str) -> list[str]:
        return sorted(f"{kind}/{path.name}" for path in (self.folder / kind).glob(DATE + ending))

    def store(self, entry: str, files: Mapping[str, Content]) -> None:
        """Write a new entry. The caller holds the service's lock."""
        target = self.folder / entry
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=self.folder) as scratch:
            (whole := Path(scratch, target.name)).mkdir()
            with staging(whole, {name: writer_for(name, each) for name, each in files.items()}):
                pass
            whole.rename(target)

    def remove_leftovers(self) -> None:
        """Remove what a killed run left unfinished. The caller holds the service's lock."""
        for parent in (self.folder, self.folder / "data", self.folder / "stations"):
            for path in filter(Path.is_dir, parent.glob(f"{SCRATCH}*")):
                shutil.rmtree(path, ignore_errors=True)

    def made_from(self, entry: str) -> dict[str, Any]:
        return dict(json.loads((self.folder / entry / MADE_FROM).read_bytes()))

    def sites(self, entry: str) -> pd.DataFrame:
        path = self.folder / entry / "sites.csv"
        return read_sites(path) if path.exists() else pd.DataFrame()

    def read_record(self) -> xr.Dataset | None:
        path = self.folder / RECORD_FILE
        return (
            xr.load_dataset(path, engine="netcdf4", decode_timedelta=False)
            if path.exists()
            else None
        )

    def verified(
        self, record: xr.Dataset | None, truth: Truth, attrs: Mapping[str, Any]
    ) -> xr.Dataset | None:
        """Score each forecast that the record lacks or whose truth has changed, and store that."""
        dates = self.dates()
        if record is not None:
            dates = np.union1d(np.setdiff1d(dates, issue_dates(record)), _outdated(record, truth))
        paths = [
            path
            for day in dates
            if (path := self.folder / FORECASTS / str(day) / "forecast.nc").exists()
        ]
        if not paths:
            return record
        step("Verifying the earlier forecasts")
        parts = [scored(each, truth) for path in paths for each in read_issued(path, truth.field)]
        updated = joined([joined(parts)] if record is None else [record, joined(parts)])
        updated = updated.drop_encoding().drop_attrs().assign_attrs(attrs)
        if record is None or not updated.equals(record):
            write_dataset(self.folder / RECORD_FILE, RECORD_KIND, updated)
        return updated

    def thin(self, today: np.datetime64, keep_days: int, leads: int) -> None:
        """Remove the maps of old forecasts. Their tables, pages and scores stay."""
        oldest = today - max(keep_days, leads + SETTLING_DAYS) * DAY
        for entry in self.entries():
            forecast = self.folder / entry / "forecast.nc"
            if forecast.parent.name < str(oldest) and forecast.exists():
                for path in sorted(forecast.parent.glob("*.nc"), key=lambda own: own == forecast):
                    path.unlink()


def _outdated(record: xr.Dataset, truth: Truth) -> Dates:
    """The issue dates whose truth differs from what was scored, as far as it has been read."""
    issued = issue_dates(record)
    record = record.isel(issued=issued >= dates_of(truth.field)[0])
    if not (issued := issue_dates(record)).size:
        return issued
    valid = issued[:, None] + record["lead"].to_numpy() * DAY
    is_forecast = record["leads"].to_numpy()[:, None] >= record["lead"].to_numpy()
    differs = truth.checksums(valid) != record["truth_checksum"].to_numpy()
    for name in truth.sensors.keys() & set(record["site"].to_numpy()):
        known = record["at_sites"].sel(site=name).to_numpy()
        was = known[..., SITE_COLUMNS.index("truth")]
        is_sensor = known[..., SITE_COLUMNS.index("is_sensor")] > 0
        differs |= is_sensor & ~np.isclose(truth.sensors[name].on(valid), was, 0, 0, True)
    return np.compress((differs & is_forecast).any(axis=1), issued)
