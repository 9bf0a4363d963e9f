"""A made-up sensor in a bay: part of its cell's anomaly, a seasonal offset, and its own weather."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, fading_noise, maps, needs_real_data, saved
from shell import run

import offing

DAYS = pd.date_range("2008-01-01", periods=4700)
SPLIT, SITES = 4300, {"Farm": (11.1, 21.1), "Buoy": (10, 20)}
SEASON = np.cos(2 * np.pi * DAYS.day_of_year.to_numpy() / 365.25)
FIELD = maps(15 + 3 * SEASON[:, None, None] + 0.2 * fading_noise(DAYS.size, memory=0.95), time=DAYS)
CELL = FIELD[:, 1, 1].drop_vars(["lat", "lon"])
AIR = fading_noise(DAYS.size, (), 0.5, seed=2)
BAY = 0.15 * fading_noise(DAYS.size, (), 0.85, seed=1)
SENSOR = (0.7 * CELL + 3 + 2 * SEASON + BAY).assign_attrs(units="degC")[SPLIT - 730 :]
ISSUED = DAYS[SPLIT:-10]


def fitted(sensor=SENSOR, **options):
    return offing.fit(FIELD[:SPLIT], "damped", 5, sites=SITES, sensors={"Farm": sensor}, **options)


def at_farm(model, sensor=SENSOR, issued=ISSUED, field=FIELD, **options):
    table = model.forecast_sites(
        field, issued, {"Farm": sensor}, sites={"Farm": SITES["Farm"]}, **options
    )
    return table.assign(truth=sensor.reindex(time=table.valid.values).values)


def rmse(table, column="sst"):
    return ((table[column] - table.truth) ** 2).groupby(table.lead).mean() ** 0.5


@pytest.fixture(scope="module")
def model():
    return fitted(above=16)


@pytest.mark.parametrize(("days", "limit"), [(30, 1.35), (730, 1.07)])
def test_it_comes_near_the_best_possible_forecast_and_its_interval_holds(days, limit):
    table = at_farm(fitted(SENSOR[730 - days :]))
    issued, lead = DAYS.get_indexer(table.issued), table.lead.to_numpy()
    of_cell = 0.95**lead * (CELL.values - 15 - 3 * SEASON)[issued] + 15 + 3 * SEASON[issued + lead]
    table["best"] = 0.7 * of_cell + 3 + 2 * SEASON[issued + lead] + 0.85**lead * BAY[issued]
    assert (rmse(table) < limit * rmse(table, "best")).all()
    assert_allclose(
        table.eval("lower <= truth <= upper").groupby(table.lead).mean(), 0.9, atol=0.05
    )


def test_a_sensor_that_only_adds_noise_to_its_cell_is_no_worse_than_the_cell():
    noisy = (CELL + 0.4 * np.random.default_rng(5).standard_normal(DAYS.size))[SPLIT - 100 :]
    model = fitted(noisy := noisy.assign_attrs(units="degC"))
    table = at_farm(model, noisy)
    table["cell"] = model.forecast_sites(FIELD, ISSUED, sites={"Cell": SITES["Farm"]}).sst
    assert (rmse(table) < 1.04 * rmse(table, "cell")).all()


def test_the_weather_reaches_the_site():
    warmed = SENSOR + np.convolve(0.3 * AIR, 0.85 ** np.arange(40))[SPLIT - 730 : DAYS.size]
    past = xr.Dataset({"air_temperature": ("time", 10 + 2 * AIR)}, {"time": DAYS})
    ahead = xr.concat([past.shift(time=-k) for k in range(1, 7)], "lead").rename(time="issued")
    weather = [past, ahead.assign_coords(lead=range(1, 7))]
    sites, sensors = SITES, {"Farm": warmed.assign_attrs(units="degC")}
    model = offing.fit(FIELD[:SPLIT], "local", 5, sites=sites, sensors=sensors, weather=weather)
    informed = rmse(at_farm(model, sensors["Farm"], weather=weather))
    assert (informed < 0.7 * rmse(at_farm(fitted(sensors["Farm"]), sensors["Farm"]))).all()


def test_no_later_reading_reaches_a_fit_or_a_forecast(model):
    def changed_after(day):
        return (SENSOR + 1.0 * (SENSOR.time > day)).assign_attrs(units="degC")

    issued, other = ISSUED[100:120], fitted(changed_after(DAYS[SPLIT - 1]))
    first, second = at_farm(model, issued=issued), at_farm(other, changed_after(issued[9]), issued)
    columns, early = ["sst", "lower", "upper", "heatwave_probability"], first.issued <= issued[9]
    assert_allclose(first[early][columns], second[early][columns], atol=1e-5)
    assert (np.abs(first.sst - second.sst)[~early] > 0.1).all()
    alone = at_farm(model, issued=issued[9])
    assert_allclose(alone[columns], first[first.issued == issued[9]][columns], atol=1e-4)


def test_a_live_forecast_uses_readings_that_are_newer_than_the_maps(model):
    field, sensor = FIELD[:4500], SENSOR.sel(time=slice(DAYS[4501]))
    sensor = (sensor + 1.0 * (sensor.time > DAYS[4499])).assign_attrs(units="degC")
    live, replayed = (at_farm(model, sensor, day, field) for day in (None, DAYS[4499]))
    assert (live.issued == DAYS[4499]).all() and (live.last_reading == DAYS[4501]).all()
    assert_allclose(live.sst[:2], sensor[-2:], atol=1e-4)
    assert (live.sst[2:] > replayed.sst[2:] + 0.3).all()
    assert (live.upper - live.lower < replayed.upper - replayed.lower).all()


def test_a_silent_sensor_falls_back_towards_the_cell(model):
    errors, widths = [], []
    for age in (0, 5, 60):
        rows = pd.concat(
            [
                at_farm(model, SENSOR.sel(time=slice(day - pd.Timedelta(days=age))), day)[:1]
                for day in ISSUED[70::12]
            ]
        )
        rows["truth"] = SENSOR.sel(time=rows.valid.values).values
        errors.append(rmse(rows.reset_index())[1]), widths.append((rows.upper - rows.lower).mean())
        assert rows.eval("lower <= truth <= upper").mean() > 0.75
    assert widths[0] < 0.7 * widths[1] < 0.7 * widths[2]
    assert errors[2] < 0.45  # the bay's own anomaly is 0.28, and the whole anomaly 0.53
    report = model.report(FIELD, sensors={"Farm": SENSOR[:-9]})
    assert "9 days before the last map" in report.forecast.cautions


@pytest.mark.parametrize(
    ("fault", "caution"),
    [
        (lambda last: last + np.array([0, 0, 0, 9, 6, 12]), "may be out of the water"),
        (lambda last: np.full(6, last[0]), "seemed stuck"),
    ],
)
def test_a_faulty_reading_is_left_out_with_a_caution(model, fault, caution):
    sensor = SENSOR.copy()
    sensor[-6:] = fault(SENSOR.values[-6:])
    report = model.report(FIELD, sensors={"Farm": sensor})
    sound = model.forecast_sites(FIELD, sensors={"Farm": SENSOR})
    assert caution in report.forecast.cautions and np.abs(report.sites.sst - sound.sst).max() < 1


def test_a_day_in_the_air_and_a_drift_are_named(model):
    hourly = SENSOR[-60:].resample(time="h").ffill().copy()
    hourly[-49:-25] += 4 * np.sin(np.arange(24) * np.pi / 12)
    assert (
        "seemed to be out of the water"
        in model.report(FIELD, sensors={"Farm": hourly}).forecast.cautions
    )
    drifting = (SENSOR + np.clip(np.arange(-len(SENSOR), 0) + 100, 0, None) / 40).assign_attrs(
        units="degC"
    )
    assert "may have drifted" in model.report(FIELD, sensors={"Farm": drifting}).forecast.cautions
    assert "sensor of" not in model.report(FIELD, sensors={"Farm": SENSOR}).forecast.cautions


def test_the_backtest_scores_what_a_fit_on_the_earlier_days_forecasts(model):
    result = offing.backtest(
        FIELD, "damped", 5, DAYS[SPLIT], sites=SITES, sensors={"Farm": SENSOR}, above=16
    )
    scores, table = (
        result.site_scores.set_index("model"),
        at_farm(model, issued=DAYS[SPLIT:], above=16).dropna(subset="truth"),
    )
    assert_allclose(scores.rmse["sensor"], rmse(table), 1e-4)
    brier = ((table.probability_above_16 - (table.truth > 16)) ** 2).groupby(table.lead).mean()
    assert_allclose(scores.brier_above_16["sensor"], brier, 1e-3)
    assert_allclose(
        scores.rmse["persistence"].iloc[0], np.sqrt((SENSOR[730:].diff("time") ** 2).mean()), 1e-4
    )
    assert (scores.rmse["cell"].values > 3 * scores.rmse["sensor"].values).all()
    assert scores.brier_skill_heatwave["sensor"].iloc[0] > 0.3


def test_a_cell_gives_the_same_rows_from_one_date_or_many(model):
    many = model.forecast_sites(FIELD, DAYS[-3:], above=16).query("site == 'Buoy'")[-5:]
    report = model.report(FIELD, model.forecast(FIELD, above=16)).sites.query("site == 'Buoy'")
    pd.testing.assert_frame_equal(
        many.reset_index(drop=True), report.reset_index(drop=True), atol=1e-4
    )
    assert set(many.source) == {"cell"} and many.heatwave_probability.notna().all()


def test_the_commands_with_a_site_in_a_bay_that_the_grid_calls_land(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    field = FIELD[-500:].assign_coords(lat=[10, 10.25, 10.5], lon=[20, 20.25, 20.5])
    saved(field[:-1], "sst.nc"), (tmp_path / "job/logger").mkdir(parents=True)
    (1.8 * SENSOR[-40:] + 32).to_series().rename("Temp, °F").to_csv("job/logger/a.csv")
    site = "--site 'Far/m=11.1,20.3'"
    assert "--sensor" in run(f"forecast sst.nc {site}", 2).output
    (tmp_path / "job/farm.toml").write_text(
        "[site]\n'Far/m' = [11.1, 20.3]\n[sensor]\n'Far/m' = 'logger'"
    )
    run("train sst.nc --days 3 --config job/farm.toml")
    line = "forecast sst.nc --load sea.model.nc --sensor Far/m=job/logger --above 0 --alert 0.5"
    (alert,) = json.loads(run(f"{line} --json", 3).stdout)["alerts"]
    assert (alert["site"], alert["source"]) == ("Far/m", "sensor")
    table = pd.read_csv("run/sites.csv")
    assert table.sst[0] == pytest.approx(SENSOR[-1].item(), abs=1e-3) and table.checked.all()
    assert "With the sensor at Far/m, the RMSE was 0." in (tmp_path / "run/report.html").read_text()
    assert "without a sensor at 'Other'" in run(f"{line} --sensor Other=job/logger", 2).output


@pytest.mark.parametrize(
    ("sensors", "cause"),
    [
        ({"Other": SENSOR}, "no site of that name"),
        ({"Farm": FIELD}, "holds maps"),
        ({"Farm": SENSOR[727:]}, "readings on 3 of the days"),
        ({"Farm": (SENSOR / 20).rename("sla").assign_attrs(units="m")}, "holds sea level anomaly"),
        ({"Farm": 7}, "paths or an xarray"),
        ("logger.csv", "by the names"),
    ],
)
def test_a_bad_sensor_is_refused(sensors, cause):
    with pytest.raises(offing.InputError, match=cause):
        offing.fit(FIELD[SPLIT - 200 : SPLIT], "damped", 2, sites=SITES, sensors=sensors)


@needs_real_data
def test_a_real_shore_station():
    field = offing.open_field(
        SHARED / "data/sst/us_northeast_shelf.nc",
        region="-71,-69.5,43,44",
        start="2012",
        end="2021",
    )
    options = {
        "sites": {"Portland": (43.656, -70.246)},
        "sensors": {"Portland": SHARED / "data/stations/casm1h*"},
    }
    scores = offing.backtest(field, days=7, test_from="2020", **options).site_scores
    ours = scores.query("model == 'sensor'")
    assert (ours.gain > 0.03).all() and ours.coverage.between(0.85, 0.95).all()


def test_a_mistyped_year_does_not_hide_the_newest_readings(model):
    sensor = SENSOR.sel(time=slice(DAYS[4501]))
    typo = xr.concat([sensor, sensor[-1:].assign_coords(time=[DAYS[4600]])], "time")
    assert (at_farm(model, typo, None, FIELD[:4500]).last_reading == DAYS[4501]).all()


def test_a_column_is_chosen_and_the_wrong_file_is_refused(model, tmp_path):
    table = pd.DataFrame({"Temp 1m (C)": SENSOR, "Temp 9m (C)": SENSOR - 2}, SENSOR.indexes["time"])
    table.to_csv(path := tmp_path / "depths.csv")
    with pytest.raises(offing.InputError, match="PATH#COLUMN"):
        model.forecast_sites(FIELD, sensors={"Farm": path})
    chosen, plain = (
        model.forecast_sites(FIELD, sensors={"Farm": own}) for own in (f"{path}#Temp_1m", SENSOR)
    )
    assert_allclose(chosen.sst, plain.sst, atol=1e-4)
    table.iloc[:, :1].set_axis(["air_temperature"], axis=1).to_csv(path)
    with pytest.raises(offing.InputError, match="weather"):
        model.forecast_sites(FIELD, sensors={"Farm": path})
    with pytest.raises(offing.InputError, match="km from that site"):
        fitted(SENSOR.assign_coords(lat=12, lon=22))
