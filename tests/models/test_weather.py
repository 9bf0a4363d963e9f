"""A made-up sea that made-up air warms, so that the worth of each kind of weather is known."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import fading_noise, maps, saved
from shell import run

import offing
from offing.workflows.inputs import Source

DAYS, FIRST = pd.date_range("2010-01-01", periods=2600), "2016-01-01"
AIR = fading_noise(DAYS.size, (), memory=0.6, seed=1)
PAST = xr.Dataset({"air_temperature": ("time", 10 + 2 * AIR)}, {"time": DAYS})


@pytest.fixture(scope="module")
def field():
    """Warmed by the air of the same day and the day before."""
    warmth = 0.05 * np.random.default_rng(0).standard_normal((DAYS.size, 3, 3))
    warmth += 0.1 * (AIR + np.roll(AIR, 1))[:, None, None]
    warmth += 0.1 * np.random.default_rng(2).standard_normal((DAYS.size, 1, 1))
    for day in range(1, DAYS.size):
        warmth[day] += 0.9 * warmth[day - 1]
    return maps(15 + warmth, time=DAYS)


def forecasts(noise=0.6, leads=5):
    later = xr.concat([PAST.shift(time=-k) for k in range(1, leads + 1)], "lead")
    later = later.assign_coords(lead=np.arange(1, leads + 1)).rename(time="issued")
    return later.map(
        lambda own: (
            own
            + noise * own.lead * own.copy(data=np.random.default_rng(3).standard_normal(own.shape))
        )
    )


def scores(field, **options):
    return offing.backtest(field, "auto", 4, FIRST, **options).by_lead.sel(model="auto")


@pytest.fixture(scope="module")
def model(field):
    return offing.fit(field.sel(time=slice("2015")), days=4, weather=[PAST, forecasts()])


def test_each_kind_of_weather_adds_its_share_and_intervals_hold(field):
    kinds = [
        {},
        {"weather": PAST},
        {"weather": [PAST, forecasts()]},
        {"weather": PAST, "hindsight": True},
    ]
    none, past, forecast, hindsight = results = [scores(field, **kind) for kind in kinds]
    assert past.rmse[0] < 0.85 * none.rmse[0]
    assert (forecast.rmse < 0.85 * past.rmse).all()
    assert (hindsight.rmse < 0.99 * forecast.rmse).all()
    assert_allclose(hindsight.rmse[0], np.hypot(0.1, 0.05), rtol=0.2)
    assert_allclose([own.coverage for own in results], 0.9, atol=0.035)
    assert ["hindsight" in own.attrs for own in results] == [False] * 3 + [True]


def test_a_worthless_weather_forecast_is_not_trusted(field):
    assert (
        scores(field, weather=[PAST, forecasts(4)]).rmse < 1.01 * scores(field, weather=PAST).rmse
    ).all()


def test_no_later_weather_reaches_a_fit_or_a_forecast(field, model):
    def changed_after(day):
        past, ahead = PAST.where(PAST.time <= day, 20 - PAST), forecasts()
        return [past, ahead.where(ahead.issued <= day, 20 - ahead)]

    other = offing.fit(
        field.sel(time=slice("2015")), days=4, weather=changed_after(np.datetime64("2015-12-31"))
    )
    xr.testing.assert_identical(*(each.forecaster.correction.weights for each in (model, other)))
    issued = DAYS[2300:2320]
    first, second = (
        model.forecast(field, issued, weather=own)
        for own in (changed_after(DAYS[-1]), changed_after(issued[9]))
    )
    xr.testing.assert_equal(first.isel(issued=slice(10)), second.isel(issued=slice(10)))
    assert (first.sst[10:] != second.sst[10:]).all()
    live = model.forecast(field[:2310], weather=changed_after(issued[9]))
    assert_allclose(live.sst[0], first.sst[9], atol=1e-4)


def test_where_the_weather_runs_out_the_model_goes_on_and_says_so(field, model):
    whole, short, past, none = (
        model.forecast(field[:2400], weather=own)
        for own in ([PAST, forecasts()], [PAST, forecasts(leads=2)], PAST, None)
    )
    assert "covers 2 of the 4 days" in short.notices
    assert "past weather alone" in past.notices
    assert "was given none" in none.notices
    assert (whole.upper - whole.lower).mean() < 0.9 * (past.upper - past.lower).mean()


def test_a_live_forecast_uses_the_days_by_which_the_weather_is_newer(field, model):
    air = PAST.air_temperature.values[2398:2408]
    newest = xr.Dataset(
        {"air_temperature": ("lead", air)}, {"lead": np.arange(-4, 6), "issued": DAYS[2402]}
    )
    weather = [PAST.isel(time=slice(2400)), newest]
    live, replayed = (
        model.forecast(field[:2400], day, weather=weather) for day in (None, DAYS[2399])
    )
    assert "past weather alone" in replayed.notices
    sharp = model.forecast(field, DAYS[2399], weather=[PAST, forecasts(0)]).sst
    assert np.abs(live.sst - sharp).mean() < 0.3 * np.abs(replayed.sst - sharp).mean()


def test_cutting_the_input_cuts_the_weather_forecasts_too(field, tmp_path):
    saved(field, tmp_path / "sst.nc"), saved(PAST, tmp_path / "past.nc")
    saved(forecasts().sel(issued=slice(DAYS[2405])), tmp_path / "ahead.nc")
    weather = [str(tmp_path / name) for name in ("past.nc", "ahead.nc")]
    source = Source([str(tmp_path / "sst.nc")], {"end": str(DAYS[2399].date())}, weather=weather)
    assert source.read().weather.issued[-1] == DAYS[2399]


def test_a_forecast_in_other_units_is_refused(field, model):
    with pytest.raises(offing.InputError, match="Check its units"):
        model.forecast(field, DAYS[2300:2310], weather=[PAST, forecasts() + 273])


def test_each_cell_takes_the_weather_over_it_from_an_hourly_grid(tmp_path):
    air = np.stack([AIR, fading_noise(DAYS.size, (), 0.6, seed=5)], axis=-1)[:1500, None]
    field = maps(
        15 + np.repeat(np.roll(air, 1, axis=0), 2, axis=2),
        lon=[170, 172, 184, 186],
        time=DAYS[:1500],
    )
    hours = pd.date_range(DAYS[0], periods=3000, freq="12h")
    grid = maps(280 + np.repeat(air, 2, axis=0), lon=[171, -175], time=hours, name="t2m", units="K")
    era5 = xr.merge([grid, grid.rename("sst")]).rename(
        time="valid_time", lat="latitude", lon="longitude"
    )
    result = offing.backtest(field, "local", 1, weather=saved(era5, tmp_path / "era5.nc"))
    assert (result.by_cell.skill.sel(model="local") > 0.3).all()


def test_the_commands(field, tmp_path):
    saved(field, tmp_path / "sst.nc")
    PAST.to_dataframe().to_csv(tmp_path / "past.csv")
    forecasts().to_dataframe().dropna().to_csv(tmp_path / "ahead.csv")
    job = (
        f"{tmp_path}/sst.nc --end 2016 --days 3 --weather {tmp_path}/past.csv {tmp_path}/ahead.csv"
    )
    run(f"forecast {job} --above 15 --quantiles 0.5 --out {tmp_path}/run")
    run(f"train {job} --out {tmp_path}/m.nc")
    run(f"forecast {job} --above 15 --quantiles 0.5 --load {tmp_path}/m.nc --out {tmp_path}/again")
    xr.testing.assert_equal(
        *(xr.load_dataset(tmp_path / f"{name}/forecast.nc") for name in ("run", "again"))
    )
    assert "archived weather forecast" in (tmp_path / "run/report.html").read_text()

    told = json.loads(
        run(f"backtest {job} --hindsight --above 15 --out {tmp_path}/bound --json").stdout
    )
    assert "UPPER BOUND" in told["cautions"][0]
    assert "UPPER BOUND" in (tmp_path / "bound/report.html").read_text()
    assert all(pd.read_csv(path).hindsight.all() for path in tmp_path.glob("bound/*.csv"))
    assert all("hindsight" in xr.load_dataset(path).attrs for path in tmp_path.glob("bound/*.nc"))
    run(f"forecast {job} --hindsight", status=2)
