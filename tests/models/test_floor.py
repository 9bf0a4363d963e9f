"""Ice, and fields that cannot go under zero. All the seas here are made up."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from seas import fading_noise, maps

import offing
from offing.report.verdict import judge
from offing.workflows.watch import Watch

DAYS = np.arange(12 * 365 + 45)  # from 2001 to the middle of February 2013
SUMMER = -np.cos(2 * np.pi * (DAYS - 40) / 365.25)[:, None, None]


def freezing(floor, noise=0.0):
    values = floor + 1 + 5 * SUMMER + 0.2 * fading_noise(DAYS.size, (2, 2))
    under_ice = floor + np.random.default_rng(1).uniform(0, noise, values.shape)
    return maps(np.maximum(values, under_ice), "2001", lat=[70, 71], lon=[60, 61])


@pytest.fixture(
    scope="module", params=[(-1.8, 0), (-1.8, 0.08), (0, 0)], ids=["sea", "noisy", "lake"]
)
def icy(request):
    field = freezing(*request.param)
    return request.param[0], field, offing.fit(field, days=30)


def test_nothing_goes_under_the_freezing_point(icy):
    floor, field, model = icy
    options = {"quantiles": 0.01, "paths": 20, "above": floor - 0.5}
    ahead = model.forecast(field, field.time[-400::20], **options)
    for name in ("sst", "lower", "quantiles", "paths"):
        assert ahead[name].min() == pytest.approx(floor, abs=0.02)
    assert (ahead.probability_above == 1).all()


def test_ice_stays_and_is_no_heatwave(icy):
    floor, field, model = icy
    ahead = model.forecast(field)
    assert ahead.upper.max() < floor + 0.5 and ahead.heatwave_probability.max() == 0
    report = model.report(field, ahead, {"Farm": (70, 60)})
    assert Watch(0.01).alerts(report) == [] and report.features.events.empty
    events = offing.find_heatwaves(field)
    peaks = field.sel(events[["lat", "lon"]].to_xarray()).sel(time=events.peak.to_xarray())
    assert len(events) > 20 and peaks.min() > floor + 0.3


def test_open_water_keeps_its_intervals(icy):
    by_date = icy[2].backtest.by_date.sel(model="auto", lead=5)
    summer = by_date.coverage.where(by_date.issued.dt.month.isin([6, 7, 8, 9]))
    assert 0.83 < summer.mean() < 0.97


def test_the_backtest_scores_the_interval_that_is_issued(tmp_path):
    field = freezing(-1.8)[-1500:]
    result = offing.backtest(field, "damped", 3, field.time.values[1100])
    offing.fit(field[:1100], "damped", 3).save(tmp_path / "m.nc")
    ahead = offing.load(tmp_path / "m.nc").forecast(field, result.by_date.issued)
    width = (ahead.upper - ahead.lower).mean("issued")
    assert_allclose(result.by_cell.width.sel(model="damped"), width, rtol=1e-3)


def test_a_concentration_stays_positive_and_sea_level_need_not():
    values = np.exp(0.5 * fading_noise(400, (2, 2)))
    values[-1] = 0.05
    for name, units, floored in (("chlorophyll", "mg m-3", True), ("adt", "m", False)):
        field = maps(values / 100, name=name, units=units)
        lowest = offing.fit(field).forecast(field).lower.min()
        assert lowest == 0 if floored else lowest < 0


def test_water_colder_than_any_seen_is_not_lifted_to_the_floor():
    field = freezing(0)[-800:]
    model = offing.fit(field[:-1], "persistence")
    field[-1] = -0.7
    assert_allclose(model.forecast(field).sst, -0.7, atol=1e-3)


def test_ice_is_not_above_its_own_temperature(icy):
    floor, field, model = icy
    assert model.forecast(field, above=floor).probability_above[0, 0, :5].max() < 0.35


def test_a_lake_in_its_first_winter_stays_frozen():
    field = freezing(0)[-260:-25].assign_coords(lat=[45, 46], lon=[-85, -84])
    model = offing.fit(field, days=21)
    ahead = model.forecast(field)
    assert ahead.sst.max() < 0.5 and ahead.lower.max() == 0


def test_a_loss_to_an_exact_baseline_is_a_caution():
    field = freezing(0)[-260:-25].copy()
    field[-20:] = 30  # a warm outfall, which no floor holds
    result = offing.backtest(field, "climatology", 3, "2013-01-05")
    assert "where that had almost no error" in " ".join(judge(result).cautions)
