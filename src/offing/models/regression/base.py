"""What `svr` and `gbdt` share: each regresses the change over a lead on a cell's window."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values
from offing.models.base.training_set import TrainingSet
from offing.models.windows import Points, Windowed, Windows, subsample


class Table(NamedTuple):
    """Samples in the form that scikit-learn takes."""

    inputs: Values  # (sample, lag)
    changes: Values  # (lead, sample), in units of `Tables.spread`; NaN where not observed


class Tables(NamedTuple):
    training: Table
    validation: Table
    spread: Values  # (lead,): the RMSE of persistence on the training samples


@dataclass
class Regression(Windowed):
    """A model that scikit-learn fits. It forecasts from plain arrays, so saving needs no pickle."""

    rows_at_once: ClassVar[int]  # the samples that one thread forecasts at a time

    @abstractmethod
    def changes(self, arrays: dict[str, Any], inputs: Values) -> Values:
        """Predict a `Table`'s changes from its inputs and the fitted arrays."""

    def predict_windows(self, windows: Windows, points: Points) -> Values:
        arrays = {str(name): array.to_numpy() for name, array in self.weights.items()}

        def predict(rows: slice) -> np.ndarray:
            inputs = windows.inputs(points[rows]).squeeze(axis=1)
            changes = arrays["spread"][:, None] * self.changes(arrays, inputs.T)
            return np.asarray(windows.series.take(points[rows]) + changes)

        return np.hstack(thread_map(predict, batches(points.size, self.rows_at_once)))


def draw_tables(windows: Windows, training: TrainingSet, samples: int) -> Tables:
    """Draw at most so many training samples, and as many validation samples."""
    random = np.random.default_rng(training.seed)
    early, late = (subsample(points, samples, random) for points in windows.split(training))
    spread = np.sqrt(windows.persistence_errors(early))

    def table(points: Points) -> Table:
        changes = windows.truth(points) - windows.series.take(points)
        return Table(windows.inputs(points).squeeze(axis=1).T.copy(), changes / spread[:, None])

    return Tables(table(early), table(late), spread)
