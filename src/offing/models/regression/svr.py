"""`svr`: support vector regression of the change over each lead, on a cell's window."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta

from offing.executor.parallel import thread_map
from offing.io.quantities import Values
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.regression.samples import Regression


@dataclass
class Svr(Regression):
    name = "svr"

    c: Annotated[float, Meta(gt=0, le=1e4)] = 1.0  # the penalty on errors
    epsilon: Annotated[float, Meta(ge=0, le=10)] = 0.1  # errors under it are free, in spreads
    gamma: Annotated[float, Meta(gt=0, le=1e3)] = 0.1  # the kernel's sharpness, times the window
    samples: Annotated[int, Meta(ge=10, le=30_000)] = 5000  # the cost grows with their square

    choices: ClassVar[Choices] = {
        "window": (7, 15, 30, 45, 75),
        "c": (0.1, 0.3, 1.0, 3.0, 10.0),
        "epsilon": (0.03, 0.1, 0.3),
        "gamma": (0.01, 0.03, 0.1, 0.3, 1.0),
    }

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        from sklearn.svm import SVR  # slow to import, and a saved model forecasts without it

        framing, (inputs, changes), _ = self.tables(training, self.samples)
        kernel = self._kernel(inputs, inputs).astype(float)

        def fit_lead(change: Values) -> tuple[Values, float]:
            known, coefficients = np.flatnonzero(np.isfinite(change)), np.zeros_like(change)
            if not known.size:
                return coefficients, 0
            own = kernel if known.size == change.size else kernel[np.ix_(known, known)]
            machine = SVR(kernel="precomputed", C=self.c, epsilon=self.epsilon)
            machine.fit(own, change[known])
            coefficients[known[machine.support_]] = machine.dual_coef_[0]
            return coefficients, machine.intercept_[0]

        coefficients, intercepts = zip(*thread_map(fit_lead, changes), strict=True)
        weights = framing.assign(
            support=(("sample", "lag"), inputs),
            coefficients=(("lead", "sample"), np.array(coefficients)),
            intercept=("lead", np.array(intercepts, np.float32)),
        )
        return self.with_weights(weights), self.with_weights(weights)

    def changes(self, arrays: dict[str, Any], inputs: Values) -> Values:
        sums: Values = arrays["coefficients"] @ self._kernel(arrays["support"], inputs)
        sums += arrays["intercept"][:, None]
        return sums

    def _kernel(self, first: Values, second: Values) -> Values:
        """exp(-gamma × the mean squared difference) between every pair of windows."""
        sharpness = self.gamma / first.shape[1]
        kernel: Values = first @ (2 * sharpness * second).T
        kernel -= sharpness * np.vecdot(first, first)[:, None]
        kernel -= sharpness * np.vecdot(second, second)
        return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
