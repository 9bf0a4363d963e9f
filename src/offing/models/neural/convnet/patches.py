"""Cut maps from a record's (cell, day) arrays: whole to forecast, and as patches to train on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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


def read_maps(record: Anomalies, numbers: Numbers, day: int) -> Maps:
    """One sample: the cells of a map of `numbers`, on an issue day."""
    sea = (numbers >= 0).astype(np.float32)
    today, before = record.values[numbers, day], record.values[numbers[..., None], day - LAGS]
    level = today + record.climatology.on(record.dates[day : day + 1])[numbers, 0]
    parts = (today[..., None] - before) * sea[..., None], today * sea, level * sea, sea
    return Maps(*(part[None] for part in (*parts, np.array([0, 1], np.float32))))


@dataclass
class Patches:
    """Draws training samples, each at a random place and on one of the `issues`.

    The samples are augmented. Half are mirrored from north to south, and the share `rotated` are
    also reflected in the other ways that together give every rotation. Each reflection changes the
    sign, so that eddies interact as before. A rotation turns their westward drift too, so the
    network is told where east is.
    """

    record: Anomalies
    issues: Days
    targets: Values  # (issue, cell, lead), with NaN where they are not known
    rotated: float
    random: np.random.Generator

    def __post_init__(self) -> None:
        numbers = cell_numbers(self.record.grid)
        self.side = min(SIDE, max(numbers.shape))
        padding = [(0, max(self.side - size, 0)) for size in numbers.shape]
        self.numbers = np.pad(numbers, padding, constant_values=-1)
        self.places = np.argwhere(self.numbers >= 0)

    def batch(self) -> tuple[Maps, Values]:
        """Some samples, and their targets as (sample, row, column, lead)."""
        count = min(BATCH_CELLS // self.side**2, MOST_PATCHES)
        samples, targets = zip(*(self._sample() for _ in range(count)), strict=True)
        return Maps(*map(np.concatenate, zip(*samples, strict=True))), np.stack(targets)

    def _sample(self) -> tuple[Maps, Values]:
        reflections = self.random.random(3) < 0.5
        reflections[1:] &= self.random.random() < self.rotated
        north_south, east_west, diagonal = (-1 if chosen else 1 for chosen in reflections)
        middle = self.places[self.random.integers(len(self.places))]
        row, column = np.clip(middle - self.side // 2, 0, np.array(self.numbers.shape) - self.side)
        numbers = self.numbers[row : row + self.side, column : column + self.side]
        numbers = numbers[::north_south, ::east_west].transpose((0, 1)[::diagonal])

        issue = self.random.integers(self.issues.size)
        maps = read_maps(self.record, numbers, self.issues[issue])
        targets = np.where(numbers[..., None] >= 0, self.targets[issue, numbers], np.nan)
        sign = north_south * east_west * diagonal
        signed = sign * maps.changes, sign * maps.anomaly, sign * maps.level
        return Maps(*signed, maps.sea, east_west * maps.east[:, ::diagonal]), sign * targets
