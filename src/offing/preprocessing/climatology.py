"""The climatology that models work from: each cell's mean, linear trend and seasonal cycle."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import DAY, Dates
from offing.io.quantities import Values

Array = NDArray[np.float64]

YEAR = 365.25  # days
HARMONICS = 3  # of the year, as is usual for a smooth seasonal cycle

# The positions of a climatology's terms, and their number.
MEAN, TREND, SEASONS = 0, 1, slice(2, None)
TERMS = 2 + 2 * HARMONICS


@dataclass(frozen=True)
class Climatology:
    """A regression of each cell's values on a constant, a trend and annual harmonics."""

    coefficients: Array  # (cell, term)
    start: np.datetime64  # the first and the last day that it was fitted on
    end: np.datetime64
    trend_limit: float = 1  # the trend's term is clipped to this, so 1 holds it level after `end`

    @classmethod
    def zero(cls, cells: int, dates: Dates) -> Climatology:
        """A climatology of zero that spans some dates."""
        return cls(np.zeros((cells, TERMS)), dates[0], dates[-1])

    def of_cells(self, cells: np.ndarray | slice) -> Climatology:
        return replace(self, coefficients=self.coefficients[cells])

    def terms(self, dates: Dates) -> Array:
        """The regression's inputs as (term, date). The trend runs from -1 at `start` to 1."""
        trend = 2 * (dates - self.start) / max(self.end - self.start, DAY) - 1
        trend = np.clip(trend, -self.trend_limit, self.trend_limit)
        return np.vstack([np.ones(dates.size), trend, harmonics(dates)])

    def from_terms(self, terms: Array) -> Values:
        """The climatology as (cell, date), from the `terms` of those dates."""
        return (self.coefficients @ terms).astype(np.float32)

    def on(self, dates: Dates) -> Values:
        """The climatology as (cell, date)."""
        return self.from_terms(self.terms(dates))

    def at(self, cells: np.ndarray, dates: Dates) -> Values:
        """The climatology of each of the `cells` on its own dates, which are (..., cell)."""
        first = dates.min()
        terms = self.terms(np.arange(first, dates.max() + DAY)).T[(dates - first) // DAY]
        return np.asarray(np.vecdot(terms, self.coefficients[cells]), np.float32)


def harmonics(dates: Dates, count: int = HARMONICS) -> Array:
    """The sines and then the cosines of the first `count` annual harmonics, as (term, date)."""
    years = (dates - np.datetime64("2000-01-01")) / DAY / YEAR
    angles = 2 * np.pi * np.arange(1, count + 1)[:, None] * years
    return np.vstack([np.sin(angles), np.cos(angles)])


def season_terms(dates: Dates, count: int) -> Values:
    """A constant and then the `harmonics`, as (term, date)."""
    return np.vstack([np.ones(dates.size), harmonics(dates, count)]).astype(np.float32)
