import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from seas import two_regions

import offing
from offing.models.neural.cens.past_errors import PastErrors
from offing.models.registry import create_models
from offing.models.windows import Windows
from offing.preprocessing.data import Data
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan

# Three days cannot tell one network which region it is in. A month of a level's errors can.
SETTINGS = {"window": 3, "hidden": 8, "learning_rate": 0.01, "steps": 2000}


@pytest.fixture(scope="module")
def backtest():
    backtest = Backtest.of(Data.from_arrays(two_regions()), Plan([], days=1))
    for model in create_models(["ged", "cens"], SETTINGS):
        backtest.train_and_test(model)
    return backtest


def evolved(backtest, **rules):
    return offing.create_model("cens", **SETTINGS | rules).fit_tiles(backtest.training)[0].weights


def test_it_beats_ged_on_two_regions_with_different_dynamics(backtest):
    gain, low, _ = backtest.gain("cens", "ged", 1)
    assert gain > 0.02 and low > 0


def test_its_clusters_recover_the_regions(backtest):
    learned = backtest.learned(["ged", "cens"])["cens"]
    assert (learned.cluster[:, :4] == 1).all() and (learned.cluster[:, 4:] > 1).mean() > 0.8
    assert_allclose(learned.use.sum("level"), 1, atol=1e-6)


def test_the_shelf_number_tells_matching_clusters_from_crossing_ones(backtest):
    learned = backtest.learned(["cens"])
    scorecard = offing.Scorecard(*(None,) * 3, learned)
    lat, lon = xr.broadcast(learned["cens"].lat, learned["cens"].lon)
    agreement = [
        float(scorecard.with_depth(xr.where(shelf, 50.0, 3000.0)).learned["cens"].shelf_agreement)
        for shelf in (lon < 24, lat < 13, lat > 0)
    ]
    assert agreement[0] > 0.6 and abs(agreement[1]) < 0.15 and np.isnan(agreement[2])


def test_the_first_level_is_the_ged(backtest):
    ged, cens = (backtest.tested[name].model.weights for name in ("ged", "cens"))
    assert_array_equal(cens["value.mix"][0], ged["value.mix"][0])


def test_each_level_gets_what_the_one_before_eliminated(backtest):
    weights = backtest.tested["cens"].model.weights
    assert weights.trained_on[0] == 1
    assert_allclose(weights.trained_on[1:], (weights.trained_on - weights.stayed)[:-1])


def test_later_levels_start_from_the_first(backtest):
    weights = evolved(backtest, learning_rate=1e-9, steps=200, levels=2, stayed_target=1)
    for network in ("value.mix", "error.mix"):
        assert_allclose(weights[network][1], weights[network][0], atol=1e-5)


def test_the_stopping_rules(backtest):
    by_share = backtest.tested["cens"].model.weights
    assert "90% of the samples" in by_share.stopped
    assert by_share.stayed[:-1].sum() <= 0.9 < by_share.stayed.sum()

    by_error = evolved(backtest, error_target=0.995)
    assert "MAE fell" in by_error.stopped
    assert by_error.relative_mae[-1] < 0.995 <= by_error.relative_mae[:-1].min()

    assert evolved(backtest, levels=2).sizes["level"] == 2


def test_the_error_network_reads_only_errors_known_by_the_issue_day():
    def read_on_day_40(truth):
        series = np.zeros((1, 60), "f4")
        values = Windows(series, truth[None].astype("f4"), np.array([-1, 0]), np.arange(1, 4))
        past = PastErrors(values, days=10, pooling=5)
        sources = past.sources(np.arange(30, 50))
        errors = past.error_windows(sources, np.zeros((3, sources.size), "f4"), scale=1)
        return 1 + errors.inputs(np.array([40])).ravel(), 1 + errors.truth(np.array([40])).item()

    # The forecasts are all zero, so a day's error is its number.
    truth = np.arange(60.0)
    inputs, target = read_on_day_40(truth)
    assert_allclose(inputs, [np.mean(range(31, 36)), np.mean(range(36, 41))])
    assert target == pytest.approx(np.mean([41, 42, 43]))
    assert_array_equal(read_on_day_40(np.where(truth > 40, 0, truth))[0], inputs)
