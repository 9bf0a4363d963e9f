"""Samples as positions in a record. Windows are gathered a batch at a time, and never stored."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import xarray as xr
from msgspec import Meta
from numpy.typing import NDArray

from offing.errors import InputError
from offing.io.quantities import Values
from offing.models.base.history import Needs
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Anomalies, Days
from offing.progress import notice

Points = NDArray[np.intp]  # positions in a flattened (cell, day) array: a sample's issue day

# The CENS paper's window for forecasts up to so many days ahead. Longer ones take the last.
PAPER_WINDOWS = {1: 30, 3: 45, 7: 75}


@dataclass(frozen=True)
class Windows:
    """Both arrays are (cell, day), with room after the last day for the leads."""

    series: Values
    targets: Values  # NaN where unknown
    lags: NDArray[np.intp]  # the days that a sample reads, relative to its own: oldest first
    leads: NDArray[np.intp]  # the days that it forecasts
    neighbours: NDArray[np.intp] | None = None  # (cell, n): further cells that it reads
    familiar: tuple[float, float] = (-np.inf, np.inf)  # the values that a network has seen

    def offset(self, points: Points) -> Values:
        """How far each sample's issue day lies outside the familiar values, as (..., 1, sample)."""
        today = self.series.take(points[..., None, :])
        return today - np.clip(today, *self.familiar)

    def inputs(self, points: Points) -> Values:
        """Points as (..., sample) give (..., lag, cell read, sample)."""
        read = points[..., None, :]
        if self.neighbours is not None:
            cell, day = np.divmod(points, self.series.shape[1])
            beside = self.neighbours[cell].mT * self.series.shape[1] + day[..., None, :]
            read = np.concatenate([read, beside], axis=-2)
        return self.series.take(read[..., None, :, :] + self.lags[:, None, None])

    def truth(self, points: Points) -> Values:
        """Points as (..., sample) give (..., lead, sample)."""
        return self.targets.take(points[..., None, :] + self.leads[:, None])

    def points(self, issues: Days) -> Points:
        """Every cell on each issue day, cell by cell."""
        cells, days = self.series.shape
        return np.ravel(np.add.outer(np.arange(cells) * days, issues))

    def samples(self, days: slice, first: int = 0) -> Points:
        """The points on those days, from day `first` on, that were observed and have any truth."""
        known = np.isfinite(self.targets)
        usable = np.zeros_like(known)
        for lead in self.leads:
            usable[:, : known.shape[1] - lead] |= known[:, lead:]
        within = np.zeros(known.shape[1], bool)
        within[days] = True
        within[: max(first, -self.lags[0])] = False
        return np.flatnonzero(usable & known & within)

    def split(self, training: TrainingSet, first: int = 0) -> tuple[Points, Points]:
        """The samples before the validation days, and those that say when to stop training."""
        early = self.samples(slice(training.validation), first)
        if not early.size:
            raise InputError(
                "Too few days to learn from: gaps leave none with a later one in reach."
            )
        return early, self.samples(slice(training.validation, training.early_stopping_end))

    def persistence_errors(self, points: Points) -> Values:
        """The mean squared change over each lead. One with no sample takes the lead's before."""
        change = self.truth(points) - self.targets.take(points)
        squared = np.nansum(change**2, axis=1) / np.maximum(np.isfinite(change).sum(axis=1), 1)
        return np.maximum(np.maximum.accumulate(squared), 1e-6).astype(np.float32)


@dataclass
class Windowed(TiledModel):
    """The settings that these models share, and the way from a record to windows and back."""

    window: Annotated[int, Meta(ge=1, le=365)] | None = None  # days; None takes the paper's
    anomalies: bool = True  # False learns raw values, as the paper does

    def framing(self, training: TrainingSet) -> xr.Dataset:
        """The window, and the mean and spread of the training days, as fitted arrays."""
        paper = next((days for most, days in PAPER_WINDOWS.items() if training.leads <= most), 75)
        window = min(self.window or paper, longest_window(training))
        if window < (self.window or paper):
            notice(f"The record is short, so the window is cut to {window} days.")
        values = training.sampled_anomalies.series(self.anomalies)[
            training.sampled_anomalies.observed
        ]
        scale = max(values.std(dtype=float), 1e-12)
        return xr.Dataset({"window": window, "centre": values.mean(dtype=float), "scale": scale})

    @property
    def needs(self) -> Needs:
        return Needs(history=int(self.weights["window"]))

    def windows(self, weights: xr.Dataset, record: Anomalies, leads: int) -> Windows:
        scaled = (record.series(self.anomalies) - float(weights["centre"])) / float(
            weights["scale"]
        )
        room = ((0, 0), (0, leads))
        targets = np.pad(np.where(record.observed, scaled, np.nan), room, constant_values=np.nan)
        lags = np.arange(1 - int(weights["window"]), 1)
        return Windows(np.pad(scaled, room), targets, lags, np.arange(1, leads + 1))

    def to_anomalies(
        self, outputs: Values, weights: xr.Dataset, past: Anomalies, issues: Days
    ) -> Values:
        """Outputs as (lead, point) for `Windows.points`, as anomalies (lead, cell, issue)."""
        values = outputs * float(weights["scale"]) + float(weights["centre"])
        values = values.reshape(len(outputs), -1, issues.size)
        return values if self.anomalies else values - past.climatology_ahead(issues, len(values))


def longest_window(training: TrainingSet) -> int:
    """A quarter of the days before validation, since one `cens` sample spans three windows."""
    return training.validation // 4


def at_most(count: int, points: Points, random: np.random.Generator) -> Points:
    return points if points.size <= count else np.sort(random.choice(points, count, replace=False))
