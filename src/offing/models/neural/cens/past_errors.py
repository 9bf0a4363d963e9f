"""What a level's error network reads: that level's errors, as far as their truth is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.models.windows import Points, Windows


class PastErrors(NamedTuple):
    windows: Windows  # of the value networks
    days: int  # how far back the errors are read
    pooling: int  # the days in each mean that is read

    @property
    def lags(self) -> NDArray[np.intp]:
        """The last day of each mean that is read, relative to the issue day, oldest first."""
        return -np.arange(0, self.days, self.pooling)[::-1]

    @property
    def leads(self) -> int:
        """The number of leads whose forecasts for a day count towards that day's error."""
        return min(self.windows.leads.size, self.days)

    @property
    def reach(self) -> int:
        """The days from the oldest forecast whose error is read to the issue day."""
        return self.lags.size * self.pooling - 1 + self.leads

    def sources(self, points: Points) -> Points:
        """The points whose forecasts are needed: each of `points`, and the `reach` days before."""
        edges = np.zeros(self.windows.series.size + 1, np.int32)
        edges[points - self.reach] += 1
        edges[points + 1] -= 1
        return np.flatnonzero(np.cumsum(edges, out=edges))

    def error_windows(self, sources: Points, outputs: Values, scale: float) -> Windows:
        """The samples of an error network, from its value network's outputs at the `sources`.

        A day's input is the mean absolute error of the forecasts *for* that day. Its target is
        that of the forecast *issued* on it. Both are divided by `scale`, which is level 1's mean
        error, and are centred by subtracting 1.
        """
        errors = np.abs(outputs - self.windows.truth(sources)) / scale - 1
        known = np.isfinite(errors) & np.isfinite(self.windows.targets.take(sources))
        errors[~known] = 0
        total, count = np.zeros((2, self.windows.series.size), np.float32)
        for lead in range(self.leads):
            total[sources + lead + 1] += errors[lead]
            count[sources + lead + 1] += known[lead]
        series = self._trailing_sum(total) / np.maximum(self._trailing_sum(count), 1)
        targets = np.full(self.windows.series.shape, np.nan, np.float32)
        leads_known = np.where(known.any(axis=0), known.sum(axis=0), np.nan)
        targets.put(sources, errors.sum(axis=0) / leads_known)
        return Windows(series.reshape(targets.shape), targets, self.lags, np.zeros(1, np.intp))

    def _trailing_sum(self, series: np.ndarray) -> np.ndarray:
        return np.convolve(series, np.ones(self.pooling, np.float32))[: series.size]
