"""Cut maps from a record's (cell, day) arrays: whole for a forecast, and as patches for training."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.quantities import Values
from offing.models.neural.convnet.inputs import LAGS, Maps
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.grid import Grid

# A patch has at most so many cells to a side, and a batch about so many cells in at most so many
# patches. These were chosen for speed.
SIDE, BATCH_CELLS, MOST_PATCHES = 40, 6400, 32

SIDE_STEP = 8  # maps are padded to a multiple of this, so that JAX compiles for few shapes

Numbers = NDArray[np.intp]  # maps of the numbers of sea cells, with -1 on land


def cell_numbers(grid: Grid) -> Numbers:
    """The (row, column) map of the box that holds the sea cells, padded with land."""
    rows, columns = (axis - axis.min() for axis in grid.positions)
    shape = [(axis.max() // SIDE_STEP + 1) * SIDE_STEP for axis in (rows, columns)]
    numbers = np.full(shape, -1)
    numbers[rows, columns] = np.arange(grid.size)
    return numbers


def read_maps(record: Anomalies, numbers: Numbers, day: int, backwards: bool = False) -> Maps:
    """One sample: the cells of a map of `numbers`, on an issue day."""
    sea = (numbers >= 0).astype(np.float32)
    today = record.values[numbers, day]
    before = record.values[numbers[..., None], day + LAGS if backwards else day - LAGS]
    level = today + record.climatology.on(record.dates[day : day + 1])[numbers, 0]
    parts = (today[..., None] - before) * sea[..., None], today * sea, level * sea, sea
    return Maps(*(part[None] for part in (*parts, np.array([0, 1], np.float32))))


@dataclass
class Patches:
    """Draws training samples from a record, each at a random place and on a random issue day.

    Every other one is mirrored. The share `turned` is also rotated or reflected at random, and half
    of those run backwards in time with the sign changed. That too leaves the interaction of eddies
    as it is, but it turns their westward drift, so the network is told where east is.
    """

    record: Anomalies
    leads: int
    turned: float
    random: np.random.Generator

    def __post_init__(self) -> None:
        numbers = cell_numbers(self.record.grid)
        self.side = min(SIDE, max(numbers.shape))
        padding = [(0, max(self.side - size, 0)) for size in numbers.shape]
        self.numbers = np.pad(numbers, padding, constant_values=-1)
        self.places = np.argwhere(self.numbers >= 0)
        has_map = self.record.has_map
        self.issues = {
            False: _usable_days(has_map),
            True: len(has_map) - 1 - _usable_days(has_map[::-1]),
        }

    def batch(self) -> tuple[Maps, Values]:
        """Some samples, and the change in their anomalies at each lead, or NaN if it is not known."""
        count = min(BATCH_CELLS // self.side**2, MOST_PATCHES)
        samples, targets = zip(*(self._sample() for _ in range(count)), strict=True)
        return Maps(*map(np.concatenate, zip(*samples, strict=True))), np.stack(targets)

    def _sample(self) -> tuple[Maps, Values]:
        record, flips = self.record, self.random.random(4) < 0.5
        flips[1:] &= self.random.random() < self.turned
        north_south, east_west, diagonal, backwards = flips.tolist()
        middle = self.places[self.random.integers(len(self.places))]
        row, column = np.clip(middle - self.side // 2, 0, np.array(self.numbers.shape) - self.side)
        numbers = self.numbers[row : row + self.side, column : column + self.side]
        numbers = numbers[:: -1 if north_south else 1, :: -1 if east_west else 1]
        numbers = numbers.T if diagonal else numbers

        day = self.random.choice(self.issues[backwards])
        maps = read_maps(record, numbers, day, backwards)
        later = day + (-1 if backwards else 1) * np.arange(1, self.leads + 1)
        within = np.clip(later, 0, len(record) - 1)
        at = numbers[..., None]
        known = (
            record.observed[at, within] & (record.observed[at, day] & (at >= 0)) & (within == later)
        )
        targets = np.where(known, record.values[at, within] - maps.anomaly[0, ..., None], np.nan)

        sign = -1 if flips.sum() % 2 else 1
        east = maps.east[:, :: -1 if diagonal else 1] * (-1 if east_west != backwards else 1)
        signed = sign * maps.changes, sign * maps.anomaly, sign * maps.level
        return Maps(*signed, maps.sea, east), sign * targets


def _usable_days(has_map: np.ndarray) -> Days:
    """The days with a map that have a whole history before them, and a later map."""
    days = np.flatnonzero(has_map)[:-1]
    if not (days := days[days >= LAGS[-1]]).size:
        raise InputError("Too few days to learn from: convnet needs ten days or more with data.")
    return days
