"""`svr` and `gbdt` forecast from plain arrays. Those must give what scikit-learn's objects give."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.svm import SVR

from offing.forecasting.training import make_training_set
from offing.models.regression.gbdt import Gbdt
from offing.models.regression.svr import Svr


@pytest.fixture(scope="module")
def task(sea):
    return make_training_set(sea.sla, 2, 0)


def changes(model, weights, inputs):
    return model.changes({name: array.values for name, array in weights.items()}, inputs)


def test_svr(task):
    model = Svr(window=8, samples=400, c=2, gamma=0.5)
    _, early, late = model.tables(task, 400)
    theirs = SVR(C=2, epsilon=0.1, gamma=0.5 / 8).fit(early.inputs, early.changes[1])
    ours = changes(model, model.fit(task).final, late.inputs)[1]
    assert_allclose(ours, theirs.predict(late.inputs), atol=5e-3)


def test_gbdt(task, monkeypatch):
    boosters, fit = [], GradientBoostingRegressor.fit

    def spy(booster, *table):
        boosters.append(booster)
        return fit(booster, *table)

    monkeypatch.setattr(GradientBoostingRegressor, "fit", spy)
    model, task = Gbdt(window=8, samples=1500, trees=30, tree_depth=5), replace(task, leads=1)
    weights, (_, _, late) = model.fit(task).final, model.tables(task, 1500)
    stages = list(boosters[0].staged_predict(late.inputs))
    best = min(stages, key=lambda stage: np.nanmean((stage - late.changes[0]) ** 2))
    assert_allclose(changes(model, weights, late.inputs)[0], best, atol=1e-5)
