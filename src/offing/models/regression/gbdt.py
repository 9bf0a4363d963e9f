"""`gbdt`: gradient-boosted trees for the change over each lead, on a cell's window."""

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
class Gbdt(Regression):
    name = "gbdt"
    rows_at_once: ClassVar[int] = 2048
    stops_early = True

    trees: Annotated[int, Meta(ge=1, le=2000)] = 100  # at most: validation picks how many to keep
    tree_depth: Annotated[int, Meta(ge=1, le=8)] = 3
    shrinkage: Annotated[float, Meta(gt=0, le=1)] = 0.1
    samples: Annotated[int, Meta(ge=10)] = 30_000

    choices: ClassVar[Choices] = {
        "window": (7, 15, 30, 45, 75),
        "trees": (50, 100, 200),
        "tree_depth": (2, 3, 4, 6),
        "shrinkage": (0.03, 0.1, 0.3),
    }

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        from sklearn.ensemble import GradientBoostingRegressor  # as in `svr`

        framing, early, late = self.tables(training, self.samples)
        # Every tree is stored full, with node n's children at 2n + 1 and 2n + 2.
        lag = np.zeros((training.leads, self.trees, 2**self.tree_depth - 1), np.int16)
        threshold = np.zeros(lag.shape)
        leaf = np.zeros((training.leads, self.trees, 2**self.tree_depth), np.float32)

        def fit_lead(lead: int) -> None:
            known, held = np.isfinite(early.changes[lead]), np.isfinite(late.changes[lead])
            if known.sum() < 10:
                return
            booster = GradientBoostingRegressor(
                init="zero",
                n_estimators=self.trees,
                max_depth=self.tree_depth,
                learning_rate=self.shrinkage,
                min_samples_leaf=20,
                subsample=0.2,
                max_features=0.2,
                random_state=training.seed,
            ).fit(early.inputs[known], early.changes[lead, known])
            stages = booster.staged_predict(late.inputs[held]) if held.any() else ()
            errors = [np.mean((stage - late.changes[lead, held]) ** 2) for stage in stages]
            for number, (tree,) in enumerate(booster.estimators_[: 1 + np.argmin(errors or [0])]):
                at = lead, number
                lag[at], threshold[at], leaf[at] = _filled_out(tree.tree_, self.tree_depth)

        thread_map(fit_lead, range(training.leads))
        weights = framing.assign(
            split_lag=(("lead", "tree", "node"), lag),
            split_threshold=(("lead", "tree", "node"), threshold),
            leaf_value=(("lead", "tree", "leaf"), leaf * self.shrinkage),
        )
        return self.with_weights(weights), self.with_weights(weights)

    def changes(self, arrays: dict[str, Any], inputs: Values) -> Values:
        columns, changes = np.ascontiguousarray(inputs.T), []
        forests = zip(
            arrays["split_lag"], arrays["split_threshold"], arrays["leaf_value"], strict=True
        )
        for lag, threshold, leaf in forests:
            # Answer every node's question at once, then halve the leaves from the bottom up.
            values = leaf[..., None]
            for level in reversed(range(self.tree_depth)):
                nodes = slice(2**level - 1, 2 ** (level + 1) - 1)
                right = columns[lag[:, nodes]] > threshold[:, nodes, None]
                values = values[:, ::2] + right * (values[:, 1::2] - values[:, ::2])
            changes.append(values.sum(axis=(0, 1)))
        return np.array(changes)


def _filled_out(tree: Any, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A scikit-learn tree's lags, thresholds and leaves. An early leaf stands for its children."""
    levels = [np.zeros(1, int)]
    for _ in range(depth):
        nodes = levels[-1]
        children = np.stack([tree.children_left[nodes], tree.children_right[nodes]], axis=1)
        levels.append(np.where(children < 0, nodes[:, None], children).ravel())
    inner = np.concatenate(levels[:-1])
    return np.maximum(tree.feature[inner], 0), tree.threshold[inner], tree.value[levels[-1], 0, 0]
