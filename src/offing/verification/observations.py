"""What forecasts are compared with: the test days of the field itself, or of a second one."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.dates import dates_of, mapped_days
from offing.io.field import as_field, overlaid, same_grid
from offing.io.regions import describe_grid
from offing.models.base.tiled import Days
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.record import Record

Kind = TypeVar("Kind", Record, Anomalies)  # a region's, or a tile's in memory


@dataclass(frozen=True)
class Observations(Generic[Kind]):
    record: Kind  # what the models read
    truth: Kind  # on the same days and cells, from the same normal
    issues: Days  # a run of consecutive days
    stormy: NDArray[np.bool_] | None = None  # (cell, test day): near a storm
    counted: NDArray[np.bool_] | None = None  # (cell, issue): where every rival has a forecast

    def after(self, memory: int) -> "Observations[Kind]":
        """From so many days before the first issue day."""
        start = max(int(self.issues[0]) - memory, 0) if self.issues.size else 0
        record = self.record[start:]
        truth = record if self.truth is self.record else self.truth[start:]
        return Observations(record, truth, self.issues - start, self.stormy, self.counted)

    def at(self, days: Days, lead: int) -> tuple[slice, NDArray[np.bool_]]:
        """The days forecast from `days` that are in the record, and which (cell, day) count."""
        valid = slice(days[0] + lead, days[-1] + lead + 1)
        later = self.truth.observed[:, valid]
        known = later & self.record.observed[:, days[0] : days[0] + later.shape[1]]
        if self.counted is not None:
            known &= self.counted[:, days[: later.shape[1]] - self.issues[0]]
        return valid, known


def aligned_truth(truth: xr.DataArray, field: xr.DataArray, first_test_day: int) -> xr.DataArray:
    """A second field on the days of the first. It must be the same quantity on the same grid."""
    truth = as_field(truth)
    if (truth.name, truth.attrs["units"]) != (field.name, field.attrs["units"]):
        raise InputError(f"The truth holds {truth.name}, but the input holds {field.name}.")
    if not same_grid(truth, field):
        theirs, ours = (
            describe_grid(each["lat"].values, each["lon"].values) for each in (truth, field)
        )
        raise InputError(f"The truth has {theirs}, but the input has {ours}. Regrid one of them.")
    truth = overlaid(dates_of(field), truth)
    if not mapped_days(truth[first_test_day:]).size:
        first, last = field["time"].values[[first_test_day, -1]].astype("M8[D]")
        raise InputError(f"The truth has no value on the test days, {first} to {last}.")
    return truth
