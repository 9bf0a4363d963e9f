"""What a CENS level's error network reads: that level's errors whose truth is already known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.models.windows import Points, Windows

# Errors are read as means over so many days, which makes the error network that much cheaper.
POOLED_DAYS = 5


class PastErrors(NamedTuple):
    values: Windows  # the samples of the value networks
    days: int  # how far back the errors are read

    @property
    def lags(self) -> NDArray[np.intp]:
        return -np.arange(0, self.days, POOLED_DAYS)[::-1]

    @property
    def leads(self) -> int:
        """How many leads' errors count towards a day's."""
        return min(self.values.leads.size, self.days)

    @property
    def reach(self) -> int:
        """How many days before an issue day lies the oldest forecast whose error is read."""
        return self.lags.size * POOLED_DAYS - 1 + self.leads

    def sources(self, points: Points) -> Points:
        """The points whose forecasts are needed to know the errors before `points`."""
        edges = np.zeros(self.values.series.size + 1, np.int32)
        edges[points - self.reach] += 1
        edges[points + 1] -= 1
        return np.flatnonzero(np.cumsum(edges, out=edges))

    def windows(self, sources: Points, outputs: Values, scale: float) -> Windows:
        """Samples for an error network, from a level's outputs at `sources`.

        A day's input is the mean absolute error of the forecasts *for* that day. Its target is
        that of the forecast *issued* on it. Both are in units of `scale`, less one.
        """
        errors = np.abs(outputs - self.values.truth(sources)) / scale - 1
        known = np.isfinite(errors) & np.isfinite(self.values.targets.take(sources))
        errors[~known] = 0
        shape = self.values.series.shape
        total, count = np.zeros((2, self.values.series.size), np.float32)
        for lead in range(self.leads):
            total[sources + lead + 1] += errors[lead]
            count[sources + lead + 1] += known[lead]
        series = (_trailing(total) / np.maximum(_trailing(count), 1)).astype(np.float32)
        targets = np.full(shape, np.nan, np.float32)
        targets.put(
            sources, errors.sum(axis=0) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)
        )
        return Windows(series.reshape(shape), targets, self.lags, np.zeros(1, np.intp))


def _trailing(series: Values) -> Values:
    return np.convolve(series, np.ones(POOLED_DAYS, np.float32))[: series.size].astype(
        np.float32, copy=False
    )
