"""What `svr` and `gbdt` share: a table of windows in, the change over each lead out."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import xarray as xr

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values
from offing.models.base.history import History
from offing.models.base.training_set import TrainingSet
from offing.models.windows import Points, Windowed, at_most
from offing.preprocessing.anomalies import Days


class Table(NamedTuple):
    inputs: Values  # (sample, lag)
    changes: Values  # (lead, sample), in units of that lead's spread; NaN where unknown


@dataclass
class Regression(Windowed):
    rows_at_once: ClassVar[int] = 256

    @abstractmethod
    def changes(self, arrays: dict[str, Any], inputs: Values) -> Values:
        """A `Table`'s changes for its inputs, from the fitted arrays."""

    def tables(self, training: TrainingSet, samples: int) -> tuple[xr.Dataset, Table, Table]:
        """The framing, and samples drawn from before the validation days and from them."""
        framing, random = self.framing(training), np.random.default_rng(training.seed)
        windows = self.windows(framing, training.sampled_anomalies, training.leads)
        early, late = (at_most(samples, points, random) for points in windows.split(training))
        spread = np.sqrt(windows.persistence_errors(early))[:, None]

        def table(points: Points) -> Table:
            inputs = windows.inputs(points)[:, 0]
            return Table(inputs.T.copy(), (windows.truth(points) - inputs[-1]) / spread)

        return framing.assign(spread=("lead", spread[:, 0])), table(early), table(late)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        windows = self.windows(self.weights, past, leads)
        points, arrays = (
            windows.points(issues),
            {str(k): v.to_numpy() for k, v in self.weights.items()},
        )

        def outputs(rows: slice) -> Values:
            inputs = windows.inputs(points[rows])[:, 0]
            values: Values = inputs[-1] + arrays["spread"][:, None] * self.changes(arrays, inputs.T)
            return values

        parts = thread_map(outputs, batches(points.size, self.rows_at_once))
        return self.to_anomalies(np.hstack(parts), self.weights, past, issues)
