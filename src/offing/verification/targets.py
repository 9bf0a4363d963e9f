"""What forecasts are compared with: the test days of the field itself, or of a second field."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import dates_of, mapped_days
from offing.io.field import overlay_on_dates, same_grid
from offing.io.regions import describe_grid
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.indexing import as_index
from offing.preprocessing.record import Record


@dataclass(frozen=True)
class Targets[Extent: (Record, Anomalies)]:
    """The test forecasts' inputs and targets, for a whole region or for one tile in memory.

    Every model is scored on the same points.
    """

    record: Extent  # what the models read
    truth: Extent  # on the same days and cells, with the same climatology
    issues: Days  # consecutive days
    near_storm: Mask | None = None  # (cell, test day)
    covered: Mask | None = None  # (cell, issue): where every external forecast has a value

    def with_lookback(self, days: int) -> Targets[Extent]:
        """Drop all but so many of the days before the first issue day."""
        start = max(int(self.issues[0]) - days, 0) if self.issues.size else 0
        record = self.record[start:]
        truth = record if self.truth is self.record else self.truth[start:]
        return replace(self, record=record, truth=truth, issues=self.issues - start)

    def usable(self, issues: Days) -> Mask:
        """The (cell, issue) from which forecasts are scored, wherever the truth has a value."""
        usable = self.record.observed[:, as_index(issues)]
        return usable if self.covered is None else usable & self.covered[:, issues - self.issues[0]]


def aligned_truth(truth: xr.DataArray, field: xr.DataArray, first_test_day: int) -> xr.DataArray:
    """A second field on the days of the first. It must be the same quantity on the same grid."""
    if (truth.name, truth.attrs["units"]) != (field.name, field.attrs["units"]):
        raise InputError(f"The truth holds {truth.name}, but the input holds {field.name}.")
    if not same_grid(truth, field):
        theirs, ours = (describe_grid(f["lat"].values, f["lon"].values) for f in (truth, field))
        raise InputError(f"The truth has {theirs}, but the input has {ours}. Regrid one of them.")
    truth = overlay_on_dates(dates_of(field), truth)
    if not mapped_days(truth[first_test_day:]).size:
        first, last = dates_of(field)[np.array([first_test_day, -1])]
        raise InputError(f"The truth has no value on the test days, {first} to {last}.")
    return truth
