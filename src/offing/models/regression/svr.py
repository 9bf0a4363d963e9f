"""`svr`: support vector regression of the change over each lead, on a cell's window."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.parallel import thread_map
from offing.io.quantities import Values
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.regression.base import Regression, draw_tables
from offing.models.windows import WINDOW_CHOICES, Windows


@dataclass
class Svr(Regression):
    """The paper gives no settings. `c` and `epsilon` are scikit-learn's, the rest judgements."""

    name = "svr"
    rows_at_once = 256  # few, since each needs its kernel with every training sample

    c: Annotated[float, Meta(gt=0, le=1e4)] = 1.0  # the penalty on errors
    epsilon: Annotated[float, Meta(ge=0, le=10)] = 0.1  # smaller errors have no penalty
    gamma: Annotated[float, Meta(gt=0, le=1e3)] = 0.1  # see `_kernel`
    samples: Annotated[int, Meta(ge=10, le=30_000)] = 5000  # the cost grows with their square

    choices: ClassVar[Choices] = {
        "window": WINDOW_CHOICES,
        "c": (0.1, 0.3, 1.0, 3.0, 10.0),
        "epsilon": (0.03, 0.1, 0.3),
        "gamma": (0.01, 0.03, 0.1, 0.3, 1.0),
    }

    def fit_windows(self, windows: Windows, training: TrainingSet) -> xr.Dataset:
        from sklearn.svm import SVR  # slow to import, and a saved model forecasts without it

        tables = draw_tables(windows, training, self.samples)
        inputs, changes = tables.training
        kernel = self._kernel(inputs, inputs).astype(float)
        coefficients, intercepts = np.zeros_like(changes), np.zeros(training.leads, np.float32)

        def fit_lead(lead: int) -> None:
            known = np.flatnonzero(np.isfinite(changes[lead]))
            if known.size:
                of_known = kernel if known.size == len(inputs) else kernel[np.ix_(known, known)]
                machine = SVR(kernel="precomputed", C=self.c, epsilon=self.epsilon)
                machine.fit(of_known, changes[lead, known])
                coefficients[lead, known[machine.support_]] = machine.dual_coef_.ravel()
                intercepts[lead] = machine.intercept_.item()

        thread_map(fit_lead, range(training.leads))
        arrays = {
            "spread": ("lead", tables.spread),
            "support": (("sample", "lag"), inputs),
            "coefficients": (("lead", "sample"), coefficients),
            "intercept": ("lead", intercepts),
        }
        return xr.Dataset(arrays)

    def changes(self, arrays: dict[str, Any], inputs: Values) -> Values:
        sums = arrays["coefficients"] @ self._kernel(arrays["support"], inputs)
        return np.asarray(sums + arrays["intercept"][:, None])

    def _kernel(self, first: Values, second: Values) -> Values:
        """exp(-gamma × the mean squared difference) between every pair of windows."""
        gamma = self.gamma / first.shape[1]
        kernel: Values = first @ (2 * gamma * second).T
        kernel -= gamma * np.vecdot(first, first)[:, None]
        kernel -= gamma * np.vecdot(second, second)
        return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
