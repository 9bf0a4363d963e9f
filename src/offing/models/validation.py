"""A model's errors on the validation days, for weighing models and sizing intervals."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.fields.quantities import Values
from offing.models.contract import Model, Task, predict_blocks

# With fewer issue days than this, a lead counts as not tested.
MIN_ISSUES = 5


def validation_counts(task: Task) -> NDArray[np.intp]:
    """The validation forecasts as (lead, cell), for the first leads, those with enough."""
    seen = task.training.observed[:, task.validation :]
    leads = range(1, task.leads + 1)
    counts = np.array([np.count_nonzero(seen[:, :-k] & seen[:, k:], axis=1) for k in leads])
    return counts[np.logical_and.accumulate(counts.max(axis=1) >= MIN_ISSUES)]


def validation_errors(
    model: Model, weights: xr.Dataset, task: Task
) -> Iterator[tuple[int, Values]]:
    """Each lead with a block of its errors as (cell, day): zero where the truth is unknown."""
    record = task.held_out
    issues = np.arange(task.validation, len(record))
    for days, forecasts in predict_blocks(model, weights, record, issues, task.leads):
        for lead, forecast in enumerate(forecasts, 1):
            truth = record[days[0] + lead : days[-1] + lead + 1]
            known = truth.observed & record.observed[:, days[0] : days[0] + len(truth)]
            yield lead, (forecast[:, : len(truth)] - truth.values) * known
