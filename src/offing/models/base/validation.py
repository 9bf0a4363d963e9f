"""A model's errors on the validation days, which weigh models and size their intervals."""

from collections.abc import Iterator

import numpy as np

from offing.io.quantities import Values
from offing.models.base.history import History
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.preprocessing.anomalies import Days
from offing.preprocessing.floor import Floor

MIN_ISSUES = 5  # with fewer issue days, a lead counts as not tested. A judgement

# Choices are smoothed over leads by a Gaussian of this width in the logarithm of the lead. It is a
# judgement: about the least that keeps the error from stepping between neighbouring leads.
LEAD_SMOOTHING = 0.3


def smoothed_over_leads(values: np.ndarray) -> np.ndarray:
    """Smooth (lead, ...) values, so that the error does not step from one lead to the next."""
    logs = np.log(np.arange(1, len(values) + 1))
    kernel = np.exp(-0.5 * np.square(np.subtract.outer(logs, logs) / LEAD_SMOOTHING))
    return np.tensordot(kernel / kernel.sum(axis=1, keepdims=True), values, 1)


def forecast_errors(
    model: TiledModel, history: History, first: int, leads: int, floor: Floor | None = None
) -> Iterator[tuple[int, Days, Values]]:
    """Forecast from every day from position `first` on, and compare.

    Yields
    ------
    A lead, a block of issue days, and their errors as (cell, issue). An error is zero where the
    issue day or its target was not observed.
    """
    issues = np.arange(first, len(history))
    for block, forecasts in predict_blocks(model, history, issues, leads, floor):
        for lead, forecast in enumerate(forecasts, 1):
            targets, valid = history.targets(block, lead)
            count = targets.shape[1]
            yield lead, block[:count], (forecast[:, :count] - targets) * valid
