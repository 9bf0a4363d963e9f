"""The 90% prediction interval, the same way for every model."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.fields.quantities import Values
from offing.models.contract import Model, Task
from offing.models.validation import validation_counts, validation_errors

# The normal distribution's 95% point. For heavier tails of the same variance it is much the same.
Z = 1.645

# How many days' worth of the region's errors each cell's own are blended with.
POOLED_DAYS = 10


def calibrate(model: Model, trial: xr.Dataset, task: Task) -> Values:
    """The interval's half width as (lead, cell), from the trial weights' validation errors.

    It is NaN where gaps leave no lead with enough of them.
    """
    counts = validation_counts(task)
    squared = np.zeros((task.leads, counts.shape[1]))
    if not counts.size:
        return np.full(squared.shape, np.nan, np.float32)
    for lead, errors in validation_errors(model, trial, task):
        squared[lead - 1] += np.vecdot(errors, errors)
    leads, squared = np.arange(1, task.leads + 1), squared[: len(counts)]
    pooled = squared.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    own = np.maximum(squared / np.maximum(counts, 1), 1e-3 * pooled)
    trust = counts / (counts + POOLED_DAYS)
    variance = own**trust * pooled ** (1 - trust)  # a plain mean would swamp the calm cells
    # Errors of neighbouring days overlap, so a few weeks of them leave the variance in doubt.
    independent = counts.max(axis=1, keepdims=True) / leads[: len(counts), None]
    return widths_at(Z * np.sqrt(variance * (1 + 1 / independent)), leads)


def widths_at(widths: NDArray[np.floating], leads: NDArray[np.integer]) -> Values:
    """Half widths as (lead, cell) at the given leads. Past the last known, they keep growing."""
    known = np.minimum(leads, len(widths))
    growth = (leads / known) ** 0.75  # between a random walk's 1/2 and a steady drift's 1
    grown: Values = (widths[known - 1] * growth[:, None]).astype(np.float32)
    return grown
