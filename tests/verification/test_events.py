"""Probabilities of events over several days, and that the backtest verifies the same events."""

from dataclasses import replace

import numpy as np
import pytest
from fitting import training_set
from numpy.testing import assert_allclose
from seas import fading_noise, maps

import offing
from offing.forecasting.training import train
from offing.models.registry import create_models
from offing.preprocessing.record import Record
from offing.report.sections.overview import (
    describe_features,
    describe_probabilities,
    interval_answer,
)
from offing.report.sections.sites import describe_sites
from offing.report.verdict import judge
from offing.workflows.watch import Watch

SITE = {"Farm": (10, 20)}


@pytest.fixture(scope="module")
def warm():
    """Fourteen years, which end on the first day over the heatwave threshold."""
    values = 15 + 0.2 * fading_noise(5114, (3, 3), 0.95) + np.linspace(0, 1, 5114)[:, None, None]
    values[-8:], values[-1] = 15.8, 16.8
    return maps(values, "2001")


@pytest.fixture(scope="module")
def week(warm):
    return offing.fit(warm, days=7)


@pytest.mark.parametrize("days", [1, 3])
def test_the_heatwave_chance_does_not_depend_on_the_days_asked_for(warm, week, days):
    short = offing.fit(warm, days=days).forecast(warm).heatwave_probability
    long = week.forecast(warm).heatwave_probability[:, :days]
    assert 0.3 < long.mean() < 0.95
    assert_allclose(short.mean(["lat", "lon"]), long.mean(["lat", "lon"]), atol=0.08)


def test_the_last_lead_is_as_reliable_as_the_others(week):
    scores = week.backtest.probabilities.sel(model="auto", event="heatwave")
    assert_allclose(scores.frequency[-1], scores.frequency[0], atol=0.02)
    assert_allclose(scores.mean_probability[-1], scores.frequency[-1], atol=0.06)


def test_an_alert_is_for_any_day_of_the_period(warm, week):
    ahead = week.forecast(warm, above=17, paths=100)
    cell = ahead.isel(issued=0, above=0, lat=0, lon=0)
    passing = float((cell.paths > 17).any("lead").mean())
    assert passing > cell.probability_above.max() + 0.1
    report = week.report(warm, ahead, SITE)
    alerts = {alert["event"]: alert for alert in Watch(passing - 0.01).alerts(report)}
    assert alerts["above 17"]["probability"] == pytest.approx(passing)
    assert f"above 17: {passing:.0%}" in describe_sites(report)[0]


def test_there_is_one_account_of_the_heatwave_share(warm, week):
    ahead = week.forecast(warm).isel(issued=0)
    expected = ahead.heatwave_probability.weighted(np.cos(np.deg2rad(ahead.lat))).mean(
        ["lat", "lon"]
    )
    assert_allclose(ahead.heatwave_share, expected, atol=1e-5)
    assert (ahead.heatwave_share_lower < ahead.heatwave_share_upper).all()
    report = week.report(warm)
    lines = describe_features(report) + describe_probabilities(report)
    (line,) = (line for line in lines if "2015-01-08" in line)
    assert f"{float(expected[-1]):.0%} of the sea is expected" in line


def test_the_baseline_reaches_the_backtest(warm, week):
    model = offing.fit(warm, days=7, baseline=(2001, 2010))
    issued = model.backtest.by_date.issued
    category = offing.map_heatwaves(warm, (2001, 2010)).category
    days = category.sel(time=issued.values + np.timedelta64(1, "D"))
    frequency, usual = (
        own.backtest.probabilities.frequency[0, 0, 0].item() for own in (model, week)
    )
    assert (
        frequency == pytest.approx(np.mean(days.values > 0), abs=0.03) and frequency > usual + 0.03
    )


def test_a_site_is_said_to_be_a_cell_and_is_not_moved_far():
    values = 15 + fading_noise(100, (3, 8))
    values[..., :6] = np.nan
    field = maps(values, lat=10 + np.arange(3) / 4, lon=20 + np.arange(8) / 4)
    model = offing.fit(field, "damped", 3)
    report = model.report(field, sites={"Farm": (10, 21.3)})
    cautions = " ".join(judge(report.scorecard, report.forecast).cautions)
    assert "describe its grid cell, about 28 km across" in cautions and "moved 22 km" in cautions
    assert set(report.sites.source) == {"cell"}
    with pytest.raises(offing.InputError, match="55 km away"):
        model.report(field, sites={"Farm": (10, 21)})


def test_nothing_is_claimed_for_leads_that_were_not_tested():
    field = maps(15 + fading_noise(75))
    model = offing.fit(field, days=30)
    report = model.report(field, sites=SITE)
    assert "at days 1–6; they were not tested at days 7–30" in interval_answer(report).text
    assert (
        "day 30 (unchecked)" in describe_sites(report)[0]
        and " (unchecked)</span>" in report.page.html
    )
    assert "unchecked at days 7–30" in model.forecast(field).cautions
    assert model.backtest.examples.observed.sel(lead=6).notnull().all()


def test_a_comparison_describes_its_best_model_throughout(sea):
    result = offing.backtest(sea.sla[:400], ["climatology", "local"], 3)
    alone = offing.backtest(sea.sla[:400], "local", 3)
    assert result.examples.equals(alone.examples)
    report = offing.Report(result)
    assert "The forecasts of local" in report.page.html
    assert "The error of local." in [layer.note for layer in report.page.explorer.layers]


def test_intervals_are_sized_on_days_that_did_not_stop_the_training():
    field = offing.as_field(maps(15 + fading_noise(600)))
    training = training_set(field, 1, 0)
    assert training.validation + 30 < training.early_stopping_end < len(field) - 30
    swapped = field.copy()
    swapped[training.early_stopping_end + 1 :] = field[: training.early_stopping_end : -1].values
    other = replace(
        training, record=Record.of(swapped).with_climatology(training.record.climatology)
    )
    (model,) = create_models(["gbdt"], {"window": 4, "trees": 60, "shrinkage": 0.5})
    first, second = (train(model, each) for each in (training, other))
    assert_allclose(first.model.weights.leaf_value, second.model.weights.leaf_value, atol=1e-5)
    assert first.calibration.misses.shape[2] == len(field) - training.early_stopping_end


def test_a_day_observed_has_one_heatwave_share(warm, week):
    field = warm.copy()
    field[-3:] = 18  # too few days for an event, which any longer forecast would complete
    ahead = week.forecast(field)
    reports = [week.report(field, ahead.isel(lead=slice(days))) for days in (1, 7)]
    lines = {describe_features(report)[0] for report in reports}
    assert len(lines) == 1 and "none of the sea was in a marine heatwave" in lines.pop()
