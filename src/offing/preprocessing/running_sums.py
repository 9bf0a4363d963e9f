"""Sums over runs of days."""

from collections.abc import Sequence

import numpy as np

from offing.preprocessing.indexing import as_index


def running_totals(series: np.ndarray) -> np.ndarray:
    """Along the last axis, the sum before each position, and then the whole sum."""
    totals = np.zeros((*series.shape[:-1], series.shape[-1] + 1))
    np.cumsum(series, axis=-1, dtype=float, out=totals[..., 1:])
    return totals


def span_sums(series: np.ndarray, stops: np.ndarray, spans: Sequence[int]) -> np.ndarray:
    """Sum (cell, day) values over each span before each stop, as (cell, span, stop) in float32.

    The stops rise. Days on which no span starts or stops are first added up into one, since a
    plain sum is twenty times as fast as a running total.
    """
    bounds = np.maximum(stops - np.array([0, *spans], int)[:, None], 0)
    is_kept = np.zeros(stops[-1] + 1, bool)
    for first, last in bounds[:, [0, -1]]:
        is_kept[first : last + 1] = True
    kept = np.flatnonzero(is_kept)
    pieces, start = [], kept[0]
    for jump in np.flatnonzero(np.diff(kept) > 1):
        skipped = series[:, kept[jump] : kept[jump + 1]]
        pieces += [series[:, start : kept[jump]], skipped.sum(axis=1, keepdims=True)]
        start = kept[jump + 1]
    totals = running_totals(np.hstack([*pieces, series[:, start : stops[-1]]]))
    latest, *earliest = (totals[:, as_index(row)] for row in np.searchsorted(kept, bounds))
    sums = np.empty((len(series), len(spans), stops.size), np.float32)
    for number, before in enumerate(earliest):
        np.subtract(latest, before, out=sums[:, number])
    return sums


def window_sums(series: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Along the last axis, from each start up to its stop."""
    totals = running_totals(series)
    return np.asarray(totals.take(stops, axis=-1) - totals.take(starts, axis=-1))


def trailing_sums(series: np.ndarray, spans: Sequence[int], count: int) -> list[np.ndarray]:
    """For each span, the sums of so many values that end at each of the last `count` positions.

    They are put together from sums of 1, 2, 4 and so on. For spans of some weeks, that is faster
    than running totals, and it is precise in float32.
    """
    sums: list[np.ndarray] = [np.zeros((), series.dtype)] * len(spans)
    series = series[..., -(count + max(spans) - 1) :]
    for bit in range(max(spans).bit_length()):
        width = 1 << bit
        if bit:
            series = series[..., width // 2 :] + series[..., : -width // 2]
        for number, span in enumerate(spans):
            if span & width:
                end = series.shape[-1] - span % width
                sums[number] = sums[number] + series[..., end - count : end]
    return sums
