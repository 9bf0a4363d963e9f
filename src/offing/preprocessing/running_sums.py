"""Sums over runs of days, as differences of running totals."""

import numpy as np


def running_totals(series: np.ndarray) -> np.ndarray:
    """Along the last axis, the sum before each position, and then the whole sum."""
    totals = np.zeros((*series.shape[:-1], series.shape[-1] + 1))
    np.cumsum(series, axis=-1, dtype=float, out=totals[..., 1:])
    return totals


def window_sums(series: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Along the last axis, from each start up to its stop."""
    totals = running_totals(series)
    return np.asarray(totals.take(stops, axis=-1) - totals.take(starts, axis=-1))
