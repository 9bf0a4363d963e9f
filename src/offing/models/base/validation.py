"""A model's errors on the validation days, for weighing models and sizing intervals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from offing.forecasting.predictor import Predictor
from offing.io.quantities import Values
from offing.models.base.tiled import Days, TrainingSet
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.record import Record

# With fewer issue days than this, a lead counts as not tested.
MIN_ISSUES = 5

# Choices are smoothed over leads with a Gaussian this wide in the logarithm of the lead.
LEAD_SMOOTHING = 0.3


def smoothed_over_leads(values: np.ndarray) -> np.ndarray:
    """Smooth (lead, ...) values, so that the error does not step from one lead to the next."""
    logs = np.log(np.arange(1, len(values) + 1))
    kernel = np.exp(-0.5 * np.square(np.subtract.outer(logs, logs) / LEAD_SMOOTHING))
    return np.tensordot(kernel / kernel.sum(axis=1, keepdims=True), values, 1)


def validation_counts(training: TrainingSet) -> NDArray[np.intp]:
    """The validation forecasts as (lead, cell), for the first leads, those with enough."""
    seen = training.record[training.validation :].observed
    leads = range(1, training.leads + 1)
    counts = np.array([np.count_nonzero(seen[:, :-k] & seen[:, k:], axis=1) for k in leads])
    return counts[np.logical_and.accumulate(counts.max(axis=1) >= MIN_ISSUES)]


def validation_days(training: TrainingSet, memory: int) -> tuple[Record, int]:
    """The held-out record, from so many days before validation, and where that starts in it."""
    start = max(training.validation - memory, 0)
    return training.held_out[start:], training.validation - start


def validation_errors(
    predictor: Predictor, record: Anomalies, first: int, leads: int
) -> Iterator[tuple[int, Days, Values]]:
    """From day `first` on: each lead, a block of issue days, and their (cell, day) errors."""
    for days, forecasts in predictor.blocks(record, np.arange(first, len(record)), leads):
        for lead, forecast in enumerate(forecasts, 1):
            truth, known = record.later(days, lead)
            yield lead, days[: truth.shape[1]], (forecast[:, : truth.shape[1]] - truth) * known
