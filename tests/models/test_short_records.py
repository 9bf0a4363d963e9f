"""The priors, and records that they must not mislead."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from seas import SHARED, fading_noise, maps, needs_real_data

import offing
from offing.models.decay import slope_bias
from offing.models.ridge.contrasts import contrasts
from offing.models.ridge.prior import prior_weights
from offing.preprocessing.grid import Grid


def point(lat, lon):
    return Grid(np.array([lat]), np.array([lon]), np.ones((1, 1), bool))


def test_a_sea_gets_a_prior_that_did_not_see_it():
    elsewhere, maine, tasman = (
        prior_weights(point(*place), 30) for place in ((60, 0), (43, -69), (-42, 150))
    )
    assert_allclose(prior_weights(point(-20, 80), 30), elsewhere)
    assert_allclose(prior_weights(point(43, 291), 30), maine)
    for first, second in ((elsewhere, maine), (elsewhere, tasman), (maine, tasman)):
        assert np.abs(first - second).max() > 0.01


def test_the_contrasts_span_the_inputs():
    matrix = contrasts().matrix
    assert np.linalg.matrix_rank(matrix) == len(matrix)


def test_the_slope_bias_is_that_of_simulated_records():
    series = fading_noise(400, (3000,), 0.9)[200:]
    series -= series.mean(axis=0)
    slope = ((series[:-5] * series[5:]).sum(axis=0) / (series[:-5] ** 2).sum(axis=0)).mean()
    assert_allclose(0.9**5 - slope, slope_bias(0.9**5, 5, 200), rtol=0.15)


@pytest.mark.parametrize("name", ["sst", "oxygen"])
def test_random_walks_stay_near_persistence(name):
    rows = []
    for seed in range(8):
        walk = 15 + np.random.default_rng(seed).normal(0, 0.1, (1500, 1, 1)).cumsum(axis=0)
        result = offing.backtest(maps(walk, lat=[40], lon=[-40], name=name))
        rows.append(result.by_lead.sel(model="auto", lead=7))
    assert np.mean([row.skill for row in rows]) > -0.05
    assert 0.85 < np.mean([row.coverage for row in rows]) < 0.95


def test_the_level_follows_a_lasting_shift_and_goes_no_further():
    values = 15 + 0.1 * fading_noise(3000, (2, 2), 0.8)
    values[1500:] += 2
    field = maps(values)
    ahead = offing.fit(field[:1500], "climatology").forecast(field, field.time[[1499, 2000, 2999]])
    before, soon, later = ahead.sst.mean(["lead", "lat", "lon"]).values
    assert before == pytest.approx(15, abs=0.15)
    assert 15.8 < soon < 17 and later == pytest.approx(soon, abs=0.15)


def test_the_error_does_not_step_between_leads(sea):
    rmse = offing.backtest(sea.sla, days=30).by_lead.rmse.sel(model="auto").values
    assert (np.abs(np.diff(rmse, 3))[5:] < 0.02 * rmse[8:]).all()


@needs_real_data
@pytest.mark.parametrize("days", [62, 400, 730])
def test_a_short_real_record_foresees_the_spring(days):
    path, box = SHARED / "data/sst/us_northeast_shelf.nc", "-70,-68.5,42,43.5"
    field = offing.open_field(path, region=box, start="2003-01-01", end="2006-07-31")
    first = len(field) - 122
    scores = offing.backtest(field[first - days :], "auto", 30, "2006-04-01").by_lead.sel(lead=30)
    for model in ("auto", "damped"):
        assert scores.skill.sel(model=model) > 0.6


@pytest.mark.parametrize("hemisphere", [1, -1])
def test_a_logger_with_no_position_goes_on_with_its_season(hemisphere):
    truth = 12 + hemisphere * 6 * np.cos(2 * np.pi * (np.arange(274, 366) - 228) / 365.25)
    field = maps(truth[:62, None, None] + 0.1 * fading_noise(62, (1, 1)), "2019-10-01", [0], [0])
    model = offing.fit(field, days=30)
    assert abs(model.forecast(field).sst[0, -1] - truth[-1]) < 0.6 * abs(truth[61] - truth[-1])
    with pytest.raises(offing.InputError, match=r"add --region=-70,-70,43,43"):
        model.report(field, sites={"Farm": (43, -70)})


def test_a_stuck_sensor_gets_a_notice():
    values = 15 + 0.1 * fading_noise(100, (1, 1))
    model = offing.fit(field := maps(values), "damped")
    assert "stuck" not in model.forecast(field).notices
    values[-10:] = 15.2
    assert "stuck" in model.forecast(maps(values)).notices
