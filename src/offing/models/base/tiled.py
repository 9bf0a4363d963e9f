"""What a model must provide, and the one way in which it is asked for forecasts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar, cast, runtime_checkable

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import Diverged
from offing.executor.parallel import cached
from offing.forecasting.uncertainty.seasons import difficulty
from offing.io.quantities import Values
from offing.preprocessing.anomalies import MEMORY, Anomalies
from offing.preprocessing.atlas import has_atlas
from offing.preprocessing.grid import Cells
from offing.preprocessing.record import Needs as Needs
from offing.preprocessing.record import Record

Days = NDArray[np.intp]  # rising positions along a record's days

# Values in one call's forecasts. This bounds memory however many issue dates are asked for.
BLOCK_VALUES = 8_000_000

HELD_VALUES, PATCH = 50_000_000, 12

HALF_TRUSTED_DAYS = 240  # chosen on two buoys, on days before the benchmarks'

Result = TypeVar("Result")


@dataclass(frozen=True)
class TrainingSet:
    """What a fit is given. There is no way from here to any other day."""

    record: Record
    validation: int  # issue days from this position on are held out, for choosing and calibrating
    leads: int
    seed: int

    @cached
    def anomalies(self) -> Anomalies:
        """The record in memory. Of one too large for that, patches of cells spread over it."""
        return self.record.of_cells(self.sampled_cells).anomalies

    @cached
    def sampled_cells(self) -> Cells:
        return self.record.grid.sample(cells_held(self.record), PATCH)

    @cached
    def held_out(self) -> Record:
        """The record to validate on, with a normal refitted without the validation days."""
        return self.record.with_climatology_before(self.validation)

    @cached
    def difficulty(self) -> Values:
        return difficulty(self.record, self.leads)

    @cached
    def trust_in_climatology(self) -> float:
        """From 0 to 1. Without the atlas, it takes about a year to show where anomalies return."""
        if has_atlas(self.record.grid, self.record.variable):
            return 1
        return float(1 / (1 + (HALF_TRUSTED_DAYS / self.record.mapped.sum()) ** 3))

    @property
    def stopping(self) -> int:
        """A model that `stops_early` may read the validation days before this position."""
        mapped = self.validation + np.flatnonzero(self.record.mapped[self.validation :])
        return int(mapped[mapped.size // 2])

    def unseen_by(self, model: "Model") -> "TrainingSet":
        """The training whose validation days played no part in a model's training."""
        return self._after_stopping if getattr(model, "stops_early", False) else self

    @cached
    def _after_stopping(self) -> "TrainingSet":
        return replace(self, validation=self.stopping)

    def once(self, work: Callable[["TrainingSet"], Result]) -> Result:
        """The result of `work` on this training, which all the models fitted to it share."""
        if work not in self._results:
            self._results[work] = work(self)
        return cast(Result, self._results[work])

    @cached
    def _results(self) -> dict[Any, Any]:
        return {}


def cells_held(record: Record) -> int:
    """How many cells a fit that needs them all at once may learn from."""
    return min(record.grid.size, max(HELD_VALUES // len(record), PATCH**2))


class Fit(NamedTuple):
    """Fitted arrays. A dimension named `cell` or `lead` runs over the sea cells or the leads."""

    final: xr.Dataset  # the best that the training days give
    trial: xr.Dataset  # learned from issue days before the validation days only


class Model(Protocol):
    """A frozen dataclass whose fields are the settings. It holds nothing that was fitted."""

    @property
    def name(self) -> str: ...

    def fit(self, training: TrainingSet) -> Fit: ...

    def needs(self, weights: xr.Dataset) -> Needs: ...

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        """Anomalies as (lead, cell, issue). Each issue day's may use that day and earlier ones."""
        ...


@runtime_checkable
class Explaining(Protocol):
    """A model that can also say what it learned. A backtest keeps that beside its scores."""

    def explain(
        self, weights: xr.Dataset, record: Record, issues: Days, leads: int
    ) -> xr.Dataset: ...


def predict_blocks(
    model: Model, weights: xr.Dataset, record: Anomalies, issues: Days, leads: int
) -> Iterator[tuple[Days, Values]]:
    """Forecast from many issue days, a block at a time."""
    needs = model.needs(weights)
    window = max(needs.history, needs.window)
    for days in issue_blocks(record, issues, leads):
        runs = _between_closings(record, days) if needs.halo or needs.anchors else [days]
        parts = [model.predict(weights, *view(record, run, window), leads) for run in runs]
        forecasts = np.concatenate(parts, axis=2) if parts[1:] else parts[0]
        if not np.isfinite(forecasts).all():
            raise Diverged(
                f"The model {model.name} gave values that are not numbers: it has diverged, or its "
                "file is damaged. Train it again."
            )
        yield days, forecasts


def issue_blocks(record: Anomalies, issues: Days, leads: int) -> list[Days]:
    blocks = issues // max(1, BLOCK_VALUES // (max(leads, 4) * len(record.values)))
    return [issues[blocks == block] for block in np.unique(blocks)]


def view(record: Anomalies, issues: Days, window: int) -> tuple[Anomalies, Days]:
    """The days that forecasts may read, cut after the last issue day, and the issue days there."""
    first = max(issues[0] + 1 - window, 0)
    earlier = record[max(issues[0] + 1 - MEMORY, 0) : first]
    return replace(record[first : issues[-1] + 1].known_at_end(), earlier=earlier), issues - first


def _between_closings(record: Anomalies, days: Days) -> list[Days]:
    """Split issue days where a gap closes, so that none sees a neighbour interpolated to a later day."""
    read = (own for own in (record.around, record.anchors) if own is not None)
    seen = np.vstack([own.observed[:, days[0] : days[-1] + 1] for own in read])
    closings = days[0] + 1 + np.flatnonzero((seen[:, 1:] > seen[:, :-1]).any(axis=0))
    return np.split(days, np.unique(np.searchsorted(days, closings)))
