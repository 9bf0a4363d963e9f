"""`svr` and `gbdt` forecast from plain arrays. Those must give what scikit-learn's objects give."""

from dataclasses import replace

import numpy as np
import pytest
from fitting import training_set
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.svm import SVR

from offing.models.regression.base import draw_tables
from offing.models.regression.gbdt import Gbdt
from offing.models.regression.svr import Svr


@pytest.fixture(scope="module")
def training(sea):
    return training_set(sea.sla, 2, 0)


def fit_and_predict(model, training):
    """The tables that the model learns from, and its changes for the validation table."""
    fitted, _ = model.fit_tiles(training)
    windows = fitted.windows(training.sampled_anomalies, training.leads)
    early, late, _ = draw_tables(windows, training, model.samples)
    arrays = {name: array.values for name, array in fitted.weights.items()}
    return early, late, fitted.changes(arrays, late.inputs)


def test_svr(training):
    early, late, ours = fit_and_predict(Svr(window=8, samples=400, c=2, gamma=0.5), training)
    theirs = SVR(C=2, epsilon=0.1, gamma=0.5 / 8).fit(early.inputs, early.changes[1])
    assert_allclose(ours[1], theirs.predict(late.inputs), atol=5e-3)


def test_gbdt(training, monkeypatch):
    boosters, fit = [], GradientBoostingRegressor.fit

    def spy(booster, *table):
        boosters.append(booster)
        return fit(booster, *table)

    monkeypatch.setattr(GradientBoostingRegressor, "fit", spy)
    model = Gbdt(window=8, samples=1500, trees=30, tree_depth=5)
    _, late, ours = fit_and_predict(model, replace(training, leads=1))
    stages = list(boosters[0].staged_predict(late.inputs))
    best = min(stages, key=lambda stage: np.nanmean((stage - late.changes[0]) ** 2))
    assert_allclose(ours[0], best, atol=1e-5)
