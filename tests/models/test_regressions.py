"""`svr` and `gbdt` forecast from plain arrays. Those must give what scikit-learn's objects give."""

from dataclasses import replace

import numpy as np
import pytest
from fitting import training_set
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.svm import SVR

from offing.models.regression.gbdt import Gbdt
from offing.models.regression.svr import Svr


@pytest.fixture(scope="module")
def training(sea):
    return training_set(sea.sla, 2, 0)


def changes(model, weights, inputs):
    return model.changes({name: array.values for name, array in weights.items()}, inputs)


def test_svr(training):
    model = Svr(window=8, samples=400, c=2, gamma=0.5)
    _, early, late = model.tables(training, 400)
    theirs = SVR(C=2, epsilon=0.1, gamma=0.5 / 8).fit(early.inputs, early.changes[1])
    ours = changes(model, model.fit_tiles(training)[0].weights, late.inputs)[1]
    assert_allclose(ours, theirs.predict(late.inputs), atol=5e-3)


def test_gbdt(training, monkeypatch):
    boosters, fit = [], GradientBoostingRegressor.fit

    def spy(booster, *table):
        boosters.append(booster)
        return fit(booster, *table)

    monkeypatch.setattr(GradientBoostingRegressor, "fit", spy)
    model, training = (
        Gbdt(window=8, samples=1500, trees=30, tree_depth=5),
        replace(training, leads=1),
    )
    weights, (_, _, late) = model.fit_tiles(training)[0].weights, model.tables(training, 1500)
    stages = list(boosters[0].staged_predict(late.inputs))
    best = min(stages, key=lambda stage: np.nanmean((stage - late.changes[0]) ** 2))
    assert_allclose(changes(model, weights, late.inputs)[0], best, atol=1e-5)
