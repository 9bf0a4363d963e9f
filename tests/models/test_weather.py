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


@pytest.mark.parametrize("archived_from", [None, FIRST])
def test_a_useless_source_does_no_harm_and_a_biased_one_still_helps(field, archived_from):
    def rmse(*sources):
        archives = [source.sel(issued=slice(archived_from, None)) for source in sources]
        return scores(field, weather=[PAST, *archives]).rmse

    past, good = rmse(), forecasts()
    useless = good.roll(issued=400).assign_attrs(model="another")
    biased = 1.4 * good + 7 + 4 * np.cos(2 * np.pi * good.issued.dt.day_of_year / 365)
    assert (rmse(useless) < 1.01 * past).all() and (rmse(forecasts(4)) < 1.01 * past).all()
    assert (rmse(biased) < 0.92 * past).all()
    assert (rmse(good, useless) < 1.02 * rmse(good)).all()


def test_a_variable_that_no_source_forecasts_follows_those_that_are(field):
    """The sea feels the flux, which is nearly the air. Only the air is forecast."""
    noise = np.random.default_rng(9).standard_normal(DAYS.size)
    air = PAST.air_temperature + 0.5 * noise
    past = xr.Dataset({"heat_flux": 40 * (PAST.air_temperature - 10), "air_temperature": air})
    ahead = xr.concat([past[["air_temperature"]].shift(time=-k) for k in range(1, 6)], "lead")
    ahead = ahead.assign_coords(lead=np.arange(1, 6)).rename(time="issued")
    assert (
        scores(field, weather=[past, ahead]).rmse < 0.8 * scores(field, weather=past).rmse
    ).all()


def test_an_ensembles_spread_widens_the_interval(field, model):
    def forecast(spread):
        ahead = forecasts()
        spread = xr.where(ahead.issued == DAYS[2300], spread, 0.1)
        members = ahead + spread * xr.DataArray([-1, 0, 1], dims="member")
        return model.forecast(field, DAYS[2300], weather=[PAST, members])

    tight, wide = forecast(0.1), forecast(3)
    assert_allclose(tight.sst, wide.sst, atol=1e-4)
    assert ((wide.upper - wide.lower) > 1.15 * (tight.upper - tight.lower)).all()


def test_the_gain_from_each_source_is_that_of_a_backtest_without_it(field):
    result = offing.backtest(field, "auto", 4, FIRST, weather=[PAST, forecasts()])
    gains = result.source_scores.set_index("source")
    assert_allclose(gains.rmse_without["past weather"], scores(field).rmse, 1e-5)
    assert_allclose(gains.rmse["past weather"], scores(field, weather=PAST).rmse, 1e-5)
    assert_allclose(gains.rmse["weather forecasts"], result.by_lead.rmse[0], 1e-5)
    assert (gains.gain_low["weather forecasts"] > 0.1).all()
    assert "With the weather forecasts, the RMSE was 0." in offing.Report(result).page.html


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
    assert [runs.issued[-1] for runs in source.read().weather.forecasts.values()] == [DAYS[2399]]


def test_units_do_not_matter_and_an_impossible_forecast_is_named(field, model):
    def forecast(*weather):
        return model.forecast(field, DAYS[2300], weather=list(weather))

    fahrenheit = (1.8 * PAST + 32).map(lambda own: own.assign_attrs(units="°F"))
    expected = forecast(PAST, forecasts()).sst
    assert_allclose(forecast(fahrenheit, forecasts() + 273.15).sst, expected, atol=1e-3)
    odd = forecast(PAST, forecasts().sel(issued=DAYS[[2300]]) + 25)
    unforecast = forecast(PAST).sst  # taken at its word, 25 degrees would add several to the sea
    assert "Check its units" in odd.notices and np.abs(odd.sst - unforecast).max() < 1
    with pytest.raises(offing.InputError, match="Check its units"):
        forecast(PAST + 25)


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
