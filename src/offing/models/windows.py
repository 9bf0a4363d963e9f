"""What the CENS paper's five models share: each reads a sliding window of one cell's past.

A sample is kept as a position in the record. Its window is gathered only when a batch needs it, so
memory does not grow with the length of the window.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import xarray as xr
from msgspec import Meta
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.tiles import Cells
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Anomalies, Days
from offing.progress import notice

Points = NDArray[np.intp]  # samples, as positions of their issue days in a flattened (cell, day)

# The CENS paper's windows, in days, for forecasts of 1, 3 and 7 days. Any other forecast takes the
# next window up, or the longest.
PAPER_WINDOWS = {1: 30, 3: 45, 7: 75}

WINDOW_CHOICES = (7, 15, 30, 45, 75)  # for `tune`: the paper's, and two shorter ones

SMALLEST_ERROR = 1e-6  # a standardised error counts as at least this, so that it can be a divisor


class Split(NamedTuple):
    """The samples to learn from, and the later ones that say when to stop training."""

    training: Points
    validation: Points


@dataclass(frozen=True)
class Windows:
    """Gathers the inputs and targets of samples from two standardised (cell, day) arrays.

    Both arrays are padded after the last day, so that every lead of every sample lies within them.
    """

    series: Values  # with the gaps filled
    targets: Values  # NaN where not observed
    lags: NDArray[np.intp]  # the days that a sample reads, relative to its issue day, oldest first
    leads: NDArray[np.intp]  # the days that it forecasts
    neighbours: NDArray[np.intp] | None = None  # (cell, neighbour): further cells that it reads
    trained_range: tuple[float, float] = (-np.inf, np.inf)  # the values that a network has seen

    def excess(self, points: Points) -> Values:
        """How far each issue day's value lies outside the `trained_range`, as (..., 1, sample)."""
        today = self.series.take(points[..., None, :])
        return today - np.clip(today, *self.trained_range)

    def inputs(self, points: Points) -> Values:
        """The windows of (..., sample) points, as (..., lag, cell read, sample)."""
        read, days = points[..., None, :], self.series.shape[1]
        if self.neighbours is not None:
            cell, day = np.divmod(points, days)
            beside = self.neighbours[cell].mT * days + day[..., None, :]
            read = np.concatenate([read, beside], axis=-2)
        return self.series.take(read[..., None, :, :] + self.lags[:, None, None])

    def truth(self, points: Points) -> Values:
        """The targets of (..., sample) points, as (..., lead, sample)."""
        return self.targets.take(points[..., None, :] + self.leads[:, None])

    def points(self, cells: Cells, issues: Days) -> Points:
        """Each of the cells on each issue day, cell by cell."""
        return np.ravel(np.add.outer(cells * self.series.shape[1], issues))

    def split(self, training: TrainingSet, first_day: int = 0) -> Split:
        """The samples from `first_day` on that have a whole window, an observation and a target."""
        observed, days = np.isfinite(self.targets), self.targets.shape[1]
        usable = np.zeros_like(observed)
        for lead in self.leads:
            usable[:, : days - lead] |= observed[:, lead:]
        usable &= observed
        usable[:, : max(first_day, self.lags.size - 1)] = False
        usable[:, training.early_stopping_end :] = False
        is_early = np.arange(days) < training.validation
        early = np.flatnonzero(usable & is_early)
        if not early.size:
            raise InputError(
                "Too few days to learn from: no day with data has another within the days ahead."
            )
        return Split(early, np.flatnonzero(usable & ~is_early))

    def persistence_errors(self, points: Points) -> Values:
        """The mean squared error of persistence at each lead, which is not allowed to fall.

        A lead with no sample therefore takes the value of the lead before it.
        """
        change = self.truth(points) - self.targets.take(points)
        squared = np.nansum(change**2, axis=1) / np.maximum(np.isfinite(change).sum(axis=1), 1)
        return np.maximum(np.maximum.accumulate(squared), SMALLEST_ERROR).astype(np.float32)


@dataclass
class Windowed(TiledModel):
    """A model with one set of weights for all cells. A subclass sees only `Windows`.

    It learns from the days before the validation days, and is not fitted again afterwards.
    """

    recipe: Literal["offing", "paper"] = "offing"
    window: Annotated[int, Meta(ge=1, le=365)] | None = None  # days; None takes the paper's
    anomalies: bool = True  # False learns the raw values, as the paper does

    paper_settings: ClassVar[dict[str, Any]] = {"anomalies": False}  # what `recipe=paper` changes

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """Any setting that is given with the paper's recipe overrides it."""
        recipe = self.paper_settings if settings.get("recipe") == "paper" else {}
        return super().with_settings({**recipe, **settings})

    @abstractmethod
    def fit_windows(self, windows: Windows, training: TrainingSet) -> xr.Dataset:
        """Learn from the windows of `training.sampled_cells`, and return the fitted arrays."""

    @abstractmethod
    def predict_windows(self, windows: Windows, points: Points) -> Values:
        """Standardised forecasts as (lead, point)."""

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        scaling = self.fit_scaling(training)
        windows = self.with_weights(scaling).windows(training.sampled_anomalies, training.leads)
        fitted = self.with_weights(self.fit_windows(windows, training).assign(scaling))
        return fitted, fitted

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        windows = self.windows(past.with_halo, leads)
        outputs = self.predict_windows(windows, windows.points(past.cells_within_halo, issues))
        values = outputs * float(self.weights["scale"]) + float(self.weights["centre"])
        values = values.reshape(leads, -1, issues.size)
        return values if self.anomalies else values - past.climatology_ahead(issues, leads)

    @property
    def needs(self) -> Needs:
        return Needs(history=int(self.weights["window"]))

    def fit_scaling(self, training: TrainingSet) -> xr.Dataset:
        """The length of the window, and the mean and standard deviation of the training values."""
        fitting = (days for leads, days in PAPER_WINDOWS.items() if training.leads <= leads)
        wanted = self.window or next(fitting, max(PAPER_WINDOWS.values()))
        window = min(wanted, longest_window(training))
        if window < wanted:
            notice(f"The record is short, so the window is cut to {window} days.")
        record = training.sampled_anomalies
        values = record.series(self.anomalies)[record.observed]
        scale = max(values.std(dtype=float), 1e-12)
        return xr.Dataset({"window": window, "centre": values.mean(dtype=float), "scale": scale})

    def windows(self, record: Anomalies, leads: int) -> Windows:
        """A record's standardised values, for a model that has the weights of `fit_scaling`."""
        centre, scale = float(self.weights["centre"]), float(self.weights["scale"])
        series, padding = (record.series(self.anomalies) - centre) / scale, ((0, 0), (0, leads))
        targets = np.pad(np.where(record.observed, series, np.nan), padding, constant_values=np.nan)
        lags = np.arange(1 - int(self.weights["window"]), 1)
        return Windows(np.pad(series, padding), targets, lags, np.arange(1, leads + 1))


def longest_window(training: TrainingSet) -> int:
    """A quarter of the days before validation, since one `cens` sample can span three windows."""
    return training.validation // 4


def subsample(points: Points, count: int, random: np.random.Generator) -> Points:
    """At most `count` of the points, drawn at random and kept in order."""
    return points if points.size <= count else np.sort(random.choice(points, count, replace=False))
