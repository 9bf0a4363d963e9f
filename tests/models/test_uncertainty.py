import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import logistic
from scores.probability import crps_for_ensemble
from seas import fading_noise, maps

import offing

DAYS = pd.date_range("2001-01-01", "2014-12-31")
TEST_FROM = "2012-01-01"


def sea_with(size):
    """Fading anomalies whose daily shocks have that size."""
    shocks = np.random.default_rng(0).standard_normal((DAYS.size, 4, 5)) * np.reshape(
        size, (-1, 1, 1)
    )
    for day in range(1, DAYS.size):
        shocks[day] += 0.85 * shocks[day - 1]
    return maps(15 + shocks, time=DAYS)


@pytest.fixture(scope="module")
def stormy_winters():
    return sea_with(0.2 + 0.1 * np.cos(2 * np.pi * DAYS.day_of_year / 365))


@pytest.fixture(scope="module")
def trained(stormy_winters):
    return offing.fit(stormy_winters.sel(time=slice("2011")), "damped", 5)


@pytest.fixture(scope="module")
def result(stormy_winters):
    return offing.backtest(stormy_winters, "damped", 5, TEST_FROM, above=[15, 15.5])


def test_intervals_hold_in_every_season(result):
    by_date = result.by_date.sel(model="damped")
    seasons = by_date.groupby("issued.season").mean()
    assert_allclose(seasons.coverage, 0.9, atol=0.02)
    assert (seasons.width.sel(season="DJF") > 2 * seasons.width.sel(season="JJA")).all()


def test_intervals_recover_when_the_sea_turns_rougher():
    field = sea_with(np.where(DAYS.year < 2012, 0.2, 0.32))
    coverage = offing.backtest(field, "damped", 5, TEST_FROM).by_date.coverage.sel(model="damped")
    assert_allclose(coverage.sel(issued=slice("2013", None)).mean("issued"), 0.9, atol=0.02)


def test_the_backtests_scores_are_those_of_the_forecasts(stormy_winters, trained, result):
    issued = result.by_date.issued[[0, 200, 700]]
    ahead = trained.forecast(stormy_winters, issued, quantiles=(np.arange(99) + 0.5) / 99)
    truth, area = stormy_winters.sel(time=ahead.valid), np.cos(np.deg2rad(ahead.lat))
    own = result.by_date.sel(model="damped", issued=issued).transpose("issued", "lead")
    crps = crps_for_ensemble(ahead.quantiles, truth, "quantile", preserve_dims="all")
    assert_allclose(crps.weighted(area).mean(["lat", "lon"]), own.crps, rtol=0.01)
    assert_allclose(
        (ahead.upper - ahead.lower).weighted(area).mean(["lat", "lon"]), own.width, rtol=1e-3
    )


def test_bounds_quantiles_probabilities_and_paths_agree(stormy_winters, trained):
    ahead = trained.forecast(stormy_winters, quantiles=[0.05, 0.95], above=15.2, paths=100)
    assert_allclose(ahead.quantiles, [ahead.lower, ahead.upper], atol=1e-4)
    unit = (ahead.upper - ahead.sst) / logistic.ppf(0.95)
    assert_allclose(ahead.probability_above[0], logistic.sf(15.2, ahead.sst, unit), atol=1e-4)
    assert_allclose(ahead.paths.mean("path"), ahead.sst, atol=1e-4)
    inside = (ahead.paths > ahead.lower) & (ahead.paths < ahead.upper)
    assert inside.mean() == pytest.approx(0.9, abs=0.03)
    errors = (ahead.paths - ahead.sst).isel(issued=0)
    assert xr.corr(errors.isel(lead=3, drop=True), errors.isel(lead=4, drop=True)) > 0.7


@pytest.mark.parametrize("event", ["above 15", "above 15.5", "heatwave"])
def test_probabilities_are_reliable_and_beat_climatology(result, event):
    own = result.probabilities.sel(model="damped", event=event)
    filled = own.forecasts > 300
    assert filled.sum() >= 2
    assert_allclose(own.happened[filled], own.stated[filled], atol=0.1)
    assert own.brier[0] < 0.7 * result.probabilities.brier.sel(model="climatology", event=event)[0]


def test_brier_scores_agree_with_a_plain_calculation(stormy_winters, trained, result):
    ahead = trained.forecast(stormy_winters, result.by_date.issued, above=15.5)
    squared = (ahead.probability_above[0] - (stormy_winters.sel(time=ahead.valid) > 15.5)) ** 2
    brier = squared.weighted(np.cos(np.deg2rad(ahead.lat))).mean(["issued", "lat", "lon"])
    assert_allclose(
        result.probabilities.brier.sel(model="damped", event="above 15.5"), brier, rtol=2e-3
    )


def test_a_running_heatwave_is_likely_to_go_on_and_a_cool_sea_to_stay_out(stormy_winters, trained):
    field = stormy_winters.copy()
    field[-10:, 0], field[-10:, 1] = 17.5, 14
    chance = trained.forecast(field).heatwave_probability[0]
    assert (chance[0, 0] > 0.9).all()
    assert chance[-1, 0].mean() < chance[0, 0].mean()
    assert (chance[:, 1] < 0.05).all()


def test_auto_follows_a_sea_that_has_settled_off_its_normal():
    level = np.where(DAYS.year >= 2011, 1.0, 0)[:, None, None]
    field = maps(15 + level + 0.3 * fading_noise(DAYS.size, memory=0.8), time=DAYS)
    rmse = offing.backtest(field, "auto", 15, "2011-01-01").by_lead.rmse.sel(model="auto", lead=15)
    assert rmse < 0.65  # the weather alone gives 0.5, and the old level 1.1


@pytest.mark.parametrize("wrong", [{"quantiles": 90}, {"above": "warm"}, {"paths": 10_001}])
def test_bad_requests_are_refused(stormy_winters, trained, wrong):
    with pytest.raises(offing.InputError):
        trained.forecast(stormy_winters, **wrong)


def test_a_higher_effort_blends_in_networks_and_survives_saving(sea, tmp_path, monkeypatch):
    quick = {
        "convnet": {"steps": 20, "channels": 4},
        "eof-ann": {"modes": 3, "delay": 3, "steps": 20},
    }
    monkeypatch.setattr(
        "offing.models.blend.create_model",
        lambda name: offing.create_model(name, **quick.get(name, {})),
    )
    monkeypatch.setattr(
        "offing.models.blend._blend", lambda products, prior, *_: np.full((2, 5), 0.2, "f4")
    )
    model = offing.fit(field := sea.sla[:, :5, :5], days=2, effort=2)
    model.save(tmp_path / "m.nc")
    assert list(model.backtest.learned["auto"].member[-2:]) == ["convnet", "eof-ann"]
    xr.testing.assert_identical(
        offing.load(tmp_path / "m.nc").forecast(field), model.forecast(field)
    )
