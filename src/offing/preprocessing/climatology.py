"""The normal: each cell's mean, trend and seasons, from which a model's anomalies depart."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import batches
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values

Array = NDArray[np.float64]

YEAR = 365.25
HARMONICS = 3

# The positions of a normal's terms.
MEAN, TREND, SEASONS = 0, 1, slice(2, None)
TERMS = 2 + 2 * HARMONICS


@dataclass(frozen=True)
class Climatology:
    coefficients: Array  # (cell, term)
    start: np.datetime64  # the first and last day that it was fitted on
    end: np.datetime64
    trend_limit: float = 1  # at which the trend's term stops rising: its value on the last day

    @classmethod
    def zero(cls, cells: int, dates: Dates) -> "Climatology":
        return cls(np.zeros((cells, TERMS)), dates[0], dates[-1])

    def of_cells(self, cells: np.ndarray | slice) -> "Climatology":
        return replace(self, coefficients=self.coefficients[cells])

    def on(self, dates: Dates) -> Values:
        """The normal as (cell, date)."""
        return (self.coefficients @ self.terms(dates)).astype(np.float32)

    def subtract(self, values: Values, dates: Dates) -> None:
        """From (cell, date) values, in place."""
        terms = self.terms(dates)
        for cells in batches(len(values), 100_000 // dates.size):
            values[cells] -= (self.coefficients[cells] @ terms).astype(np.float32)

    def at(self, cells: np.ndarray, dates: Dates) -> Values:
        """The normal of each cell on its own dates, which are (..., cell)."""
        terms = self.terms(dates.ravel()).T.reshape(*dates.shape, -1)
        return np.asarray(np.vecdot(terms, self.coefficients[cells]), np.float32)

    def terms(self, dates: Dates) -> Array:
        """As (term, date). The trend runs from -1 on the first day fitted to 1 on the last."""
        trend = 2 * (dates - self.start) / max(self.end - self.start, DAY) - 1
        trend = np.clip(trend, -self.trend_limit, self.trend_limit)
        return np.vstack([np.ones(dates.size), trend, harmonics(dates)])


def harmonics(dates: Dates, count: int = HARMONICS) -> Array:
    """The sines and then the cosines of the first `count` annual harmonics, as (term, date)."""
    years = (dates - np.datetime64("2000-01-01")) / DAY / YEAR
    angles = 2 * np.pi * np.arange(1, count + 1)[:, None] * years
    return np.vstack([np.sin(angles), np.cos(angles)])


def season_terms(dates: Dates, count: int) -> Values:
    """A constant and then the `harmonics`, as (term, date)."""
    return np.vstack([np.ones(dates.size), harmonics(dates, count)]).astype(np.float32)
