"""What must hold for every model in the registry."""

import numpy as np
import pytest
import xarray as xr
from fitting import forecast_of
from numpy.testing import assert_allclose, assert_array_equal
from seas import fading_noise, maps

import offing
from offing.forecasting.storage import to_groups
from offing.forecasting.training import train
from offing.models.base.history import History
from offing.models.registry import BASELINES, MODELS
from offing.preprocessing.record import Record

pytestmark = [pytest.mark.parametrize("name", MODELS), pytest.mark.usefixtures("few_batches")]

# Settings that make the slow models quick.
NETWORK = {"window": 6, "hidden": 8, "steps": 200, "learning_rate": 0.01}
QUICK = {
    "ged": NETWORK,
    "cens": NETWORK | {"error_window": 5, "levels": 2},
    "cnn-lstm": NETWORK | {"groups": 2},
    "eof-ann": {"modes": 3, "delay": 3, "steps": 100},
    "convnet": {"steps": 6, "channels": 4},
    "svr": {"window": 6, "samples": 300},
    "gbdt": {"window": 6, "samples": 1000, "trees": 10},
}


def fit(field, name, days=3):
    return offing.fit(field, name, days, **QUICK.get(name, {}))


def with_gaps(field, seed=0):
    random = np.random.default_rng(seed)
    gappy = field.where(random.random(field.shape) > 0.05)
    gappy[random.random(len(field)) < 0.05] = np.nan
    return gappy


@pytest.mark.parametrize("length", [200, 1461], ids=["short", "long"])
def test_nothing_leaks(name, length, sea, monkeypatch):
    field = with_gaps(sea.sst[:length, :6, :6])
    first = length - 60
    field[first + 10 : first + 13] = field[first + 20, 3:] = np.nan  # gaps open on an issue day

    def changed_from(day):
        other = field.copy()
        other[day:] = with_gaps(sea.sst[day:length, 4:, 6:] + 3, seed=1).values
        return other

    fitted = []

    def spy(*arguments):
        forecaster = train(*arguments)
        if forecaster.model.name == name:
            fitted.append(forecaster)
        return forecaster

    monkeypatch.setattr("offing.verification.backtest.train", spy)
    for version in (field, changed_from(first)):
        offing.backtest(version, name, 3, field.time.values[first], **QUICK.get(name, {}))
    groups = [to_groups(forecaster) for forecaster in fitted]
    for key in groups[0]:
        xr.testing.assert_identical(groups[0][key], groups[1][key])

    # All dates are issued in one call, as a backtest does, so that the later days are within reach.
    issued = field.time[first:]
    forecast = forecast_of(fitted[0], offing.as_field(field), issued)
    for offset in (0, 9, 11, 13, 20):
        other = forecast_of(fitted[0], offing.as_field(changed_from(first + offset + 1)), issued)
        seen, later = {"issued": slice(offset + 1)}, {"issued": slice(offset + 5, None)}
        xr.testing.assert_allclose(forecast[seen], other[seen], atol=1e-5, rtol=0)
        assert name == "climatology" or not forecast[later].equals(other[later])


def test_no_weather_leaks(name, sea):
    field, random = sea.sst[:200, :3, :3], np.random.default_rng(0)
    change = field.mean(["lat", "lon"]).diff("time").shift(time=-1).fillna(0).drop_attrs()
    past = xr.Dataset({"wind_speed": 6 + change + 0.1 * random.standard_normal(len(change))})
    archive = xr.concat([past.shift(time=-lead) for lead in (1, 2)], "lead")
    archive = archive.assign_coords(lead=[1, 2]).rename(time="issued")
    model = offing.fit(field[:160], name, 2, weather=[past, archive], **QUICK.get(name, {}))
    day, issued = field.time.values[175], field.time[165:190]
    altered = [past + 2 * (past.time > day), archive + 2 * (archive.issued > day)]
    first, second = (
        model.forecast(field, issued, weather=w).sst for w in ([past, archive], altered)
    )
    assert_allclose(first.sel(issued=slice(day)), second.sel(issued=slice(day)), atol=1e-5)
    assert name in BASELINES or np.abs(first - second).max() > 0.01


def test_it_reads_no_more_than_it_declares(name):
    length = 900
    field = offing.simulate_sea(length, (2, 48)).sst
    fitted = fit(field, name).forecaster
    needs = fitted.model.needs
    record = History.of(Record.of(field).with_climatology(fitted.climatology).anomalies)

    def last_cell():
        return fitted.model.predict_tile(record, np.array([length - 1]), 3)[:, -1]

    before = last_cell()
    record.values[:, : -needs.lookback] += 3
    if not needs.sample_cells:
        record.values[np.nonzero(fitted.grid.sea)[1] < 47 - needs.halo] += 3
    assert_allclose(last_cell(), before, atol=1e-4)


def test_it_repeats_exactly_and_survives_saving(name, sea, tmp_path):
    field = sea.sla[:, :5, :5]
    model = fit(field, name)
    model.save(tmp_path / "sea.model.nc")
    loaded = offing.load(tmp_path / "sea.model.nc")
    for other in (fit(field, name), loaded):
        xr.testing.assert_identical(other.forecast(field), model.forecast(field))
        assert other.backtest.scores.equals(model.backtest.scores)


def test_gaps_in_the_history(name, caplog):
    values = np.tile(20 + np.sin(2 * np.pi * np.arange(400) / 30)[:, None, None], (1, 3, 3))
    values[:, 0, 0] = np.nan
    model = fit(maps(values[:300]), name, days=5)

    values[395] = values[398, 1, 1] = np.nan
    forecast = model.forecast(maps(values)).sst[0].values.reshape(5, 9)
    assert np.isnan(forecast[:, 0]).all() and (np.abs(forecast[:, 1:] - 20) < 3).all()
    assert "Gaps in the history were filled" in caplog.text

    values[386:] = np.nan
    with pytest.raises(offing.InputError, match="2021-01-21 to 2021-02-03 are missing"):
        model.forecast(maps(values))


def test_two_months_of_one_cell_give_thirty_days(name, sea):
    field = sea.sst[:59, 5:6, 8:9]
    forecast = fit(field, name, days=30).forecast(field)
    assert (np.abs(forecast.sst - field.mean()) < 5).all()
    assert ((forecast.lower < forecast.sst) & (forecast.sst < forecast.upper)).all()
    assert_array_equal(forecast.checked, np.arange(1, 31) <= 3)


def test_a_constant_sea_stays_constant(name):
    field = maps(np.full(120, -1.8))
    assert_allclose(fit(field, name).forecast(field).sst, -1.8, atol=1e-2)


@pytest.mark.parametrize("lat", [[88, 89, 90], [0]], ids=["pole", "one row on the equator"])
def test_ice_a_spike_and_a_fill_value_change_little(name, lat):
    values = 2 + 0.1 * fading_noise(200, (len(lat), 4))
    values[:, :, 0], values[60:150, :, 1] = -1.8, -1.8  # ice all year, and for a season
    clean = maps(values.copy(), lat=lat)
    values[[100, -1], -1, 3], values[[90, -3], 0, 2] = 25, 999
    expected, found = (fit(own, name).forecast(own).sst for own in (clean, maps(values, lat=lat)))
    assert_allclose(found, expected, atol=0.35)
    assert_allclose(expected[..., 0], -1.8, atol=0.35)
