"""The inputs rewritten as differences, on which a prior can treat each weight by itself.

Neighbouring days and cells are nearly equal, so only their differences are separate pieces of
evidence. The differences span the same regression as the inputs do.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from offing.models.ridge.inputs import MEAN_DAYS, Layout
from offing.preprocessing.climatology import Array

DAILY_LAGS = 9  # up to this lag, the cell's own inputs are a day apart


class Contrasts(NamedTuple):
    """The contrasts are `matrix` times the inputs."""

    matrix: Array  # (contrast, input)
    groups: np.ndarray  # of each contrast

    @property
    def slow(self) -> np.ndarray:
        """Which contrasts change over weeks or longer."""
        return np.isin(self.groups, ("weeks", "months"))


@cache
def contrasts() -> Contrasts:
    """One contrast for each input of the current layout."""
    inputs = Layout().inputs
    matrix, groups = np.eye(len(inputs)), [each.kind for each in inputs]
    last_of_series: dict[tuple[str, int], int] = {}
    for number, (kind, series, lag) in enumerate(inputs):
        if kind in ("cell", "mean", "level"):
            weeks = "days" if lag < DAILY_LAGS else "weeks"
            groups[number] = weeks if lag <= MEAN_DAYS[0] else "months"
        elif (kind, series) in last_of_series:
            matrix[number, last_of_series[kind, series]], groups[number] = -1, "changes around"
        elif kind not in ("seasonal", "clipped"):
            groups[number] = "spatial"
            matrix[number, 0] = 0 if kind in ("eastward", "northward") else -1
        if kind not in ("seasonal", "clipped"):
            last_of_series[kind, series] = number
    for later, earlier in pairwise(np.flatnonzero(Layout().are("cell", "mean", "level"))):
        matrix[later, earlier] = -1
    return Contrasts(matrix, np.array(groups))
