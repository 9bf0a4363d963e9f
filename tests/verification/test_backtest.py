import numpy as np
import pandas as pd
import pytest
import scores
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from seas import dates, fading_noise, maps

import offing
from offing.verification.significance import gain_interval

TEST_FROM, DAYS = "2020-01-01", 4


@pytest.fixture(scope="module")
def field(sea):
    """With gaps, and spread over latitudes whose weights differ fivefold."""
    random = np.random.default_rng(0)
    gappy = sea.sst.where(random.random(sea.sst.shape) > 0.1)
    gappy[-100:-97] = np.nan
    return gappy.assign_coords(lat=np.linspace(0, 80, 10))


@pytest.fixture(scope="module")
def scorecard(field):
    return offing.backtest(field, "auto", DAYS, TEST_FROM)


@pytest.fixture(scope="module")
def by_hand(field):
    """The protocol, through `fit` and `forecast`."""
    today = field.sel(time=slice(TEST_FROM, None))[:-DAYS].rename(time="issued")
    model = offing.fit(field.sel(time=slice("2019-12-31")), days=DAYS)
    forecast = model.forecast(field, today.issued).drop_vars("checked")
    truth = field.sel(time=forecast.valid).where(today.notnull())
    return forecast.where(truth.notnull()), truth, today


@pytest.mark.parametrize(
    ("part", "kept"), [("by_lead", []), ("by_cell", ["lat", "lon"]), ("by_date", ["issued"])]
)
def test_scores_agree_with_the_scores_library(scorecard, by_hand, part, kept):
    forecast, truth, today = by_hand
    ours = getattr(scorecard, part).sel(model="auto")
    options = {"preserve_dims": ["lead", *kept], "weights": np.cos(np.deg2rad(truth.lat))}
    rmse = scores.continuous.rmse(forecast.sst, truth, **options)
    inside = ((forecast.lower <= truth) & (truth <= forecast.upper)).where(truth.notnull())
    expected = {
        "rmse": rmse,
        "mae": scores.continuous.mae(forecast.sst, truth, **options),
        "bias": scores.continuous.additive_bias(forecast.sst, truth, **options),
        "skill": 1 - rmse / scores.continuous.rmse(today.broadcast_like(truth), truth, **options),
        "coverage": scores.continuous.additive_bias(inside, 0 * inside, **options),
        "n": truth.count([dim for dim in truth.dims if dim not in options["preserve_dims"]]),
    }
    for name, theirs in expected.items():
        wrong = np.abs(ours[name] - theirs) > 1e-4
        assert wrong.sum() <= (name == "coverage"), name  # one truth may lie on its bound
        assert (ours[name].isnull() == theirs.isnull()).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the oracles divide by zero on land
def test_correlation_is_of_anomalies_from_the_training_normal(scorecard, by_hand):
    forecast, truth, _ = by_hand
    pair = forecast.sst_anomaly, truth - (forecast.sst - forecast.sst_anomaly)
    per_cell = scores.continuous.correlation.pearsonr(*pair, reduce_dims=["issued"])
    weighted = xr.corr(*pair, ["issued", "lat", "lon"], np.cos(np.deg2rad(truth.lat)))
    assert_allclose(scorecard.by_cell.correlation.sel(model="auto"), per_cell, atol=1e-4)
    assert_allclose(scorecard.by_lead.correlation.sel(model="auto"), weighted, atol=1e-4)


def test_the_table_holds_the_baselines_and_the_gain_over_the_best(scorecard):
    table = scorecard.scores.set_index(["model", "lead"])
    assert list(table.index.unique("model")) == ["auto", "persistence", "climatology", "damped"]
    auto, best = table.loc["auto"], table.query("model != 'auto'").rmse.groupby("lead").min()
    assert_allclose(auto.gain, 1 - auto.rmse / best)
    assert_allclose(table.rmse[list(zip(auto.baseline, auto.index, strict=True))], best)
    for name in ("skill", "gain"):
        assert ((auto[f"{name}_low"] < auto[name]) & (auto[name] < auto[f"{name}_high"])).all()


def test_the_last_fifteen_percent_are_the_default_test():
    issued = offing.backtest(maps(fading_noise(200)), "damped", days=7).by_date.issued
    assert_array_equal(issued, pd.date_range("2020-01-01", periods=200)[170:193])


def test_the_default_test_days_are_counted_among_days_with_data():
    values = fading_noise(400)
    values[200:-3] = np.nan
    assert offing.backtest(maps(values), "damped").scores.checked.all()


def test_leads_too_long_for_the_test_days_are_unchecked():
    scorecard = offing.backtest(maps(fading_noise(60)), days=10)
    auto = scorecard.scores.query("model == 'auto'")
    assert dates(scorecard.by_date.issued)[0] == "2020-02-21"
    assert list(auto.issue_dates) == [8, 7, 6, 5, 0, 0, 0, 0, 0, 0]
    assert list(auto.checked) == list(auto.rmse.notna()) == [True] * 4 + [False] * 6


def test_test_days_that_are_all_missing_check_nothing():
    values = fading_noise(100)
    values[85:] = np.nan
    assert not offing.backtest(maps(values), test_from="2020-03-26").scores.checked.any()


@pytest.mark.parametrize(("days", "lead"), [(700, 1), (700, 7), (1500, 30), (40, 3)])
def test_the_interval_on_skill_holds_the_truth_about_95_times_in_100(days, lead):
    # Errors of overlapping forecasts share shocks, and the rival adds its own to the model's.
    trials, truth = 400, 1 - 1 / np.sqrt(1 + 0.6**2)
    shocks = np.cumsum(fading_noise(days + lead + 20, (2, trials), memory=0.4)[20:], axis=0)
    own, extra = (shocks[lead:] - shocks[:-lead]).transpose(1, 2, 0)
    bounds = [
        gain_interval(a**2, (a + 0.6 * b) ** 2, lead, 0) for a, b in zip(own, extra, strict=True)
    ]
    assert 0.91 <= np.mean([low <= truth <= high for low, high in bounds]) <= 0.98
