"""`gbdt`: gradient-boosted trees for the change over each lead, on a cell's window."""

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

# These three are judgements.
MIN_SAMPLES = 10  # a lead with fewer gets no trees, and so forecasts no change
MIN_SAMPLES_IN_LEAF = 20
SUBSAMPLE = 0.2  # the fraction of the samples that a tree sees, and of the lags that a split tries


@dataclass
class Gbdt(Regression):
    """The paper gives no settings. `samples` is a judgement, and the rest are scikit-learn's."""

    name = "gbdt"
    rows_at_once = 2048
    stops_early = True

    trees: Annotated[int, Meta(ge=1, le=2000)] = 100  # at most: validation picks how many to keep
    tree_depth: Annotated[int, Meta(ge=1, le=8)] = 3
    shrinkage: Annotated[float, Meta(gt=0, le=1)] = 0.1  # the learning rate
    samples: Annotated[int, Meta(ge=10)] = 30_000

    choices: ClassVar[Choices] = {
        "window": WINDOW_CHOICES,
        "trees": (50, 100, 200),
        "tree_depth": (2, 3, 4, 6),
        "shrinkage": (0.03, 0.1, 0.3),
    }

    def fit_windows(self, windows: Windows, training: TrainingSet) -> xr.Dataset:
        from sklearn.ensemble import GradientBoostingRegressor  # slow to import

        early, late, spread = draw_tables(windows, training, self.samples)
        # Every tree is stored as a complete binary tree: node n's children are 2n + 1 and 2n + 2.
        lag = np.zeros((training.leads, self.trees, 2**self.tree_depth - 1), np.int16)
        threshold = np.zeros(lag.shape)
        leaf = np.zeros((training.leads, self.trees, 2**self.tree_depth), np.float32)

        def fit_lead(lead: int) -> None:
            known, held_out = np.isfinite(early.changes[lead]), np.isfinite(late.changes[lead])
            if known.sum() < MIN_SAMPLES:
                return
            booster = GradientBoostingRegressor(
                init="zero",
                n_estimators=self.trees,
                max_depth=self.tree_depth,
                learning_rate=self.shrinkage,
                min_samples_leaf=MIN_SAMPLES_IN_LEAF,
                subsample=SUBSAMPLE,
                max_features=SUBSAMPLE,
                random_state=training.seed,
            ).fit(early.inputs[known], early.changes[lead, known])
            stages = booster.staged_predict(late.inputs[held_out]) if held_out.any() else ()
            errors = [np.mean((stage - late.changes[lead, held_out]) ** 2) for stage in stages]
            trees_kept = 1 + np.argmin(errors) if errors else 1
            for number, (tree,) in enumerate(booster.estimators_[:trees_kept]):
                at = lead, number
                lag[at], threshold[at], leaf[at] = _complete_tree(tree.tree_, self.tree_depth)

        thread_map(fit_lead, range(training.leads))
        arrays = {
            "spread": ("lead", spread),
            "split_lag": (("lead", "tree", "node"), lag),
            "split_threshold": (("lead", "tree", "node"), threshold),
            "leaf_value": (("lead", "tree", "leaf"), leaf * self.shrinkage),
        }
        return xr.Dataset(arrays)

    def changes(self, arrays: dict[str, Any], inputs: Values) -> Values:
        by_lag, changes = np.ascontiguousarray(inputs.T), []
        lags, thresholds = arrays["split_lag"], arrays["split_threshold"]
        for lag, threshold, leaf in zip(lags, thresholds, arrays["leaf_value"], strict=True):
            # From the leaves up, each node takes the value of the child that its split chooses.
            values = leaf[..., None]
            for level in reversed(range(self.tree_depth)):
                nodes = slice(2**level - 1, 2 ** (level + 1) - 1)
                goes_right = by_lag[lag[:, nodes]] > threshold[:, nodes, None]
                left, right = values[:, ::2], values[:, 1::2]
                values = left + goes_right * (right - left)
            changes.append(values.sum(axis=(0, 1)))
        return np.array(changes)


def _complete_tree(tree: Any, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A scikit-learn tree's lags, thresholds and leaves. A shallow leaf is repeated downwards."""
    nodes, splits = np.zeros(1, int), list[int]()
    for _ in range(depth):
        splits.extend(nodes)
        children = np.stack([tree.children_left[nodes], tree.children_right[nodes]], axis=1)
        nodes = np.where(children < 0, nodes[:, None], children).ravel()
    return np.maximum(tree.feature[splits], 0), tree.threshold[splits], tree.value[nodes].ravel()
