"""What the choices that are made on the validation days have in common."""

import numpy as np

MIN_ISSUES = 5  # with fewer issue days, a lead counts as not tested. A judgement

# Choices are smoothed over leads by a Gaussian of this width in the logarithm of the lead. It is a
# judgement: about the least that keeps the error from stepping between neighbouring leads.
LEAD_SMOOTHING = 0.3


def smoothed_over_leads(values: np.ndarray) -> np.ndarray:
    """Smooth (lead, ...) values, so that the error does not step from one lead to the next."""
    logs = np.log(np.arange(1, len(values) + 1))
    kernel = np.exp(-0.5 * np.square(np.subtract.outer(logs, logs) / LEAD_SMOOTHING))
    return np.tensordot(kernel / kernel.sum(axis=1, keepdims=True), values, 1)
