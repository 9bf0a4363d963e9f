"""Another model's forecasts, SIMULATED from a made-up sea, so that their worth is known."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import fading_noise, maps, saved
from shell import run

import offing
from offing.io.ancillary.model_runs import read_runs

DAYS, FIRST = pd.date_range("2015-01-01", periods=1500), "2018-01-01"
FIELD = maps(15 + 0.3 * fading_noise(DAYS.size), time=DAYS)


def runs(field=FIELD, noise=0.2, leads=4):
    """The truth with noise, and a bias that follows the lead, the season and the latitude."""
    lead = xr.DataArray(np.arange(1, leads + 1), dims="lead", name="lead")
    later = xr.concat([field.shift(time=-k) for k in lead.values], lead)
    bias = 0.3 * lead + np.cos(2 * np.pi * later.time.dt.day_of_year / 365) * (later.lat - 9)
    noisy = later + bias + noise * np.random.default_rng(1).standard_normal(later.shape)
    return noisy.rename("sst").rename(time="issued").assign_attrs(units="degC", simulated="true")


def scores(**options):
    return offing.backtest(FIELD, "auto", 4, FIRST, **options).by_lead.sel(model="auto")


@pytest.fixture(scope="module")
def model():
    return offing.fit(FIELD.sel(time=slice("2017")), days=4, guidance=runs())


@pytest.mark.parametrize("archived_from", [None, "2017-10"])
def test_a_biased_but_skilful_model_helps_and_a_useless_one_does_no_harm(archived_from):
    alone, archive = scores(), {"issued": slice(archived_from, None)}
    guided = scores(guidance=runs().sel(archive))
    assert guided.rmse[-1] < (0.65 if archived_from else 0.4) * alone.rmse[-1]
    assert_allclose(guided.coverage, 0.9, atol=0.05)
    for useless in (runs(FIELD.roll(time=500)), runs(noise=30), runs(0 * FIELD + 15, noise=0)):
        assert (scores(guidance=useless.clip(0, 35).sel(archive)).rmse < 1.01 * alone.rmse).all()


def test_a_missing_run_gives_the_forecast_of_the_model_alone(model):
    day, alone = DAYS[1200], offing.fit(FIELD.sel(time=slice("2017")), days=4)
    lacking = model.forecast(FIELD, day, guidance=runs().drop_sel(issued=day))
    assert f"no run for {day:%Y-%m-%d}" in lacking.notices
    assert_allclose(lacking.sst, alone.forecast(FIELD, day).sst, atol=1e-5)
    guided = model.forecast(FIELD, day, guidance=runs())
    assert ((guided.upper - guided.lower) < 0.75 * (lacking.upper - lacking.lower)).all()
    assert "was given none" in model.forecast(FIELD, day).notices
    assert "guidance is SIMULATED" in guided.cautions


def test_no_later_run_reaches_a_fit_or_a_forecast(model):
    def changed_after(day):
        return (runs() + 3 * (runs().issued > np.datetime64(day))).assign_attrs(units="degC")

    other = offing.fit(FIELD.sel(time=slice("2017")), days=4, guidance=changed_after("2017-12-31"))
    xr.testing.assert_identical(*(each.forecaster.guided.weights for each in (model, other)))
    issued, later_sea = DAYS[1200:1220], FIELD + (FIELD.time > DAYS[1209])
    first = model.forecast(FIELD, issued, guidance=runs()).sst
    second = model.forecast(later_sea.rename("sst"), issued, guidance=changed_after(issued[9])).sst
    assert_allclose(first[:10], second[:10], atol=1e-5)
    assert (np.abs(first[10:] - second[10:]) > 0.1).all()
    assert_allclose(model.forecast(FIELD, issued[9], guidance=runs()).sst[0], first[9], atol=1e-4)


def test_a_live_forecast_uses_a_run_that_is_newer_than_the_maps(model):
    newest = runs(noise=0).sel(issued=DAYS[[1201]])
    live, replayed = (
        model.forecast(FIELD[:1201], day, guidance=newest) for day in (None, DAYS[1200])
    )
    errors = [
        np.abs(each.sst.values[0, 1:] - FIELD.values[1202:1205]).mean() for each in (live, replayed)
    ]
    assert errors[0] < 0.5 * errors[1] and "after the sea's last map" in live.notices


@pytest.mark.parametrize("step", [1 / 6, 1, 2.5])
def test_any_grid_is_resampled_to_the_fields(step):
    lat, lon = (np.arange(first - 5 + step / 2 * (step < 1), first + 8, step) for first in (10, 20))
    plane = xr.DataArray(np.add.outer(lat, lon / 2), {"latitude": lat, "longitude": lon + 360})
    given = (plane + 273.15).expand_dims(init_time=DAYS[:1], step=pd.to_timedelta([24, 36], "h"))
    read = read_runs(given[:, :, ::-1].rename("thetao").assign_attrs(units="K"), FIELD, 1)
    assert_allclose(
        read.values[..., 0, 0], np.add.outer(FIELD.lat.values, FIELD.lon.values / 2), atol=1e-3
    )


def test_the_commands_take_a_folder_with_a_file_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(field := FIELD[-400:], "sst.nc"), (tmp_path / "model").mkdir()
    archive = runs(field).isel(issued=slice(-70, None)).fillna(16)
    for number, one in enumerate(archive.transpose("issued", ...)):
        day = pd.Timestamp(one.issued.item())
        valid = one.assign_coords(lead=day + pd.to_timedelta(one.lead, "D")).rename(lead="time")
        saved(valid.drop_vars("issued") if number % 2 else one, f"model/run_{day:%Y%m%d}.nc")
    run("train sst.nc --days 4 --guidance model --out m.nc")
    run("forecast sst.nc --load m.nc --guidance model")
    expected = offing.fit(field, days=4, guidance=archive).forecast(field, guidance=archive)
    assert_allclose(xr.load_dataset("run/forecast.nc").sst, expected.sst, atol=1e-4)
    assert (pd.read_csv("run/source_scores.csv").source == "guidance").all()
    assert "With the SIMULATED guidance, the RMSE was" in (tmp_path / "run/report.html").read_text()
    run("backtest sst.nc --days 4 --models damped --against model")
    assert pd.read_csv("backtest/scores.csv").query("model == 'model'").issue_dates.min() == 66


def test_a_faulty_run_and_a_part_of_the_sea_are_named(model):
    day = DAYS[1200]
    faulty = model.forecast(
        FIELD, day, guidance=(runs() + 10 * (runs().issued == day)).rename("sst")
    )
    assert "lies far from the last map in 100%" in faulty.notices
    assert_allclose(faulty.sst, model.forecast(FIELD, day).sst, atol=1e-5)
    assert "covers" in model.forecast(FIELD, day, guidance=runs().where(runs().lat > 10)).notices
