"""Areas, weeks, cold spells, heat stress and regional events, beside plain counts over paths."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from seas import SHARED, fading_noise, maps, needs_real_data, saved
from shell import run

import offing
from offing.diagnostics.heatwaves.spells import find_spells, in_spells
from offing.diagnostics.outlooks.kuroshio import kuroshio_events
from offing.io.polygons import box_around, covered_shares, read_polygon

DAYS = pd.date_range("2005-01-01", periods=4330)
SEASON = 2 * np.cos(2 * np.pi * (DAYS.day_of_year.to_numpy() - 320) / 365.25)[:, None, None]
NOISE = fading_noise(DAYS.size, (1, 1), 0.95, seed=1) + fading_noise(DAYS.size, (3, 4), 0.9)
FIELD = maps(26 + SEASON + 0.15 * NOISE, time=DAYS)
RESERVE = shapely.box(19.5, 9.5, 21, 11.5)  # half of the second column's cells
WEIGHTS = np.outer(np.cos(np.deg2rad([10, 11, 12])) * [1, 1, 0], [1, 0.5, 0, 0])


def polygon(*rings):
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in rings]}


def box(west, east, south, north):
    return [[west, south], [east, south], [east, north], [west, north]]


@pytest.fixture(scope="module")
def model():
    options = {
        "areas": {"Reserve": RESERVE},
        "sites": {"Reef": (12, 23)},
        "cold": True,
        "mmm": 26.8,
    }
    return offing.fit(FIELD, "damped", 14, test_from="2009-01-01", below=25, **options)


@pytest.fixture(scope="module")
def forecast(model):
    return model.forecast(FIELD, paths=100, above={"Reserve": 28, "Reef": 27.9})


@pytest.fixture(scope="module")
def outlooks(model, forecast):
    return model.outlooks(FIELD, forecast)


def over_reserve(values):
    return (np.asarray(values) * WEIGHTS).sum(axis=(-2, -1)) / WEIGHTS.sum()


def test_an_areas_figures_are_counts_over_the_paths(forecast, outlooks):
    table, means = outlooks["areas.csv"], over_reserve(forecast.paths[:, 0])
    assert_allclose(table.sst, means.mean(axis=0), atol=1e-3)
    assert_allclose(
        ((table.lower.values < means) & (means < table.upper.values)).mean(), 0.9, atol=0.03
    )
    assert_allclose(table.probability_above_28, (means > 28).mean(axis=0), atol=0.011)
    assert table["probability_above_27.9"].isna().all()
    assert_allclose(table.heatwave_share, over_reserve(forecast.heatwave_probability[0]), atol=0.01)

    week = outlooks["weekly.csv"].query("place == 'Reserve' and week == 2").iloc[0]
    assert_allclose(week.sst, means[:, 7:].mean(), atol=1e-3)
    assert_allclose(
        week.probability_above_28_any_day, (means[:, 7:] > 28).any(axis=1).mean(), atol=0.011
    )
    cell = outlooks["weekly.csv"].query("place == 'Reef'").probability_above_normal
    assert_allclose(cell, outlooks["weekly.nc"].probability_above_normal[:, 2, 3], atol=0.011)


def test_the_backtest_finds_the_intervals_and_chances_sound(model):
    scores = model.backtest.outlook_scores.set_index(["outlook", "place"]).sort_index()
    assert_allclose(scores.coverage["weekly mean"], 0.9, atol=0.08)
    terciles = scores.loc["weekly terciles", "Reserve"]
    assert (terciles.skill > 0).all() and set(terciles.skilful_until) == {14}
    assert_reliable(model.backtest, "below 25 on any day")


def test_chances_of_spells_are_reliable_after_the_baseline():
    """Within the baseline they seem too high, since a warm spell raises its own threshold."""
    noise = fading_noise(11688, (1, 1), 0.95, seed=1) + fading_noise(11688, (3, 4), 0.9)
    options = {"test_from": "2005-01-01", "baseline": (1985, 2004), "cold": True}
    backtest = offing.backtest(maps(26 + 0.15 * noise, "1985"), "damped", 14, **options)
    assert_reliable(backtest, "heatwave")
    assert_reliable(backtest, "cold spell")


def assert_reliable(backtest, event):
    bins = backtest.probabilities.sel(model="damped", event=event)
    gaps = (bins.happened - bins.stated).where(bins.forecasts > 500)
    assert gaps.count() >= 4 and np.abs(gaps).max() < 0.12


def test_a_third_of_the_weeks_lie_in_each_class(model):
    climatology = offing.heatwave_thresholds(FIELD).climatology.values
    anomaly = over_reserve(FIELD.values - climatology[DAYS.day_of_year - 1])
    usual = model.thresholds["weekly"].of_places.sel(place="Reserve").values[DAYS.month - 1]
    weekly = pd.Series(anomaly / usual).rolling(7).mean()
    assert_allclose([(weekly < -0.43).mean(), (weekly > 0.43).mean()], 1 / 3, atol=0.04)


def test_forecast_heat_stress_and_spells_are_those_of_each_path(model, forecast, outlooks):
    each = [offing.heat_stress(FIELD[-100:], path, mmm=26.8) for path in forecast["paths"]]
    dhw, level = (np.array([one[k][-14:, 2, 3] for one in each]) for k in ("dhw", "alert_level"))
    reef = outlooks["heat_stress.csv"].query("place == 'Reef' and lead > 0")
    assert np.ptp(dhw[:, -1]) > 1
    assert_allclose(reef.dhw, dhw.mean(axis=0), atol=0.02)
    assert_allclose(reef.alert_level_1_share, (level >= 3).mean(axis=0), atol=0.021)

    cooled = xr.concat([FIELD[:-8], FIELD[-8:] * 0 + 27.0], "time").assign_attrs(units="degC")
    forecast = model.forecast(cooled, paths=100)
    thresholds = model.thresholds["cold_spells"]
    events = offing.find_heatwaves(
        cooled, forecast=forecast["paths"][:20], cold=True, thresholds=thresholds
    )
    day = forecast.valid.values[0, 4]
    inside = events[(events.start <= day) & (events.end >= day)]
    assert 0.1 < len(inside) / 240 < 0.9
    assert_allclose(len(inside) / 240, forecast.cold_spell_probability[0, 4].mean(), atol=0.08)


def test_each_site_has_its_own_threshold_and_a_likely_first_day(model):
    sites, field = {"A": (10, 20), "B": (12, 23)}, FIELD[:-110]
    limit = round(float(field[-1, 0, 0]) + 0.3, 1)
    table = model.forecast_sites(field, sites=sites, above={"A": limit})
    own = table.query("site == 'A'")
    chances = own[f"probability_above_{limit:g}_any_day"]
    assert set(own[f"likely_first_day_above_{limit:g}"]) == {
        own.valid[chances >= chances.max() / 2].min()
    }
    assert table.query("site == 'B'")[chances.name].isna().all()
    with pytest.raises(offing.InputError, match="not a site"):
        model.forecast_sites(field, above={"Nowhere": 20})


def test_a_saved_model_keeps_its_outlooks_and_alerts_on_cold(model, outlooks, tmp_path):
    model.save(tmp_path / "model.nc")
    path = saved(FIELD, tmp_path / "sst.nc")
    line = f"forecast {path} --load {tmp_path}/model.nc --out {tmp_path}/run"
    result = run(f"{line} --below Reef=30 --alert 0.9 --json", 3)
    assert [alert["event"] for alert in json.loads(result.stdout)["alerts"]] == ["below 30"]
    assert_allclose(
        pd.read_csv(tmp_path / "run/weekly.csv").sst, outlooks["weekly.csv"].sst, atol=1e-3
    )
    assert "Week by week" in (tmp_path / "run/report.html").read_text()
    assert "offing train" in run(f"{line} --outlook weekly", 2).stderr


def test_degree_heating_weeks_follow_coral_reef_watchs_example(tmp_path):
    values = np.full(120, 27.0)
    values[[90, 91, 92, 93]], values[100:] = 28 + np.array([1, 2, 0.8, 1.2]), 30.5
    stress = offing.heat_stress(maps(values), mmm=28).isel(lat=0, lon=0)
    assert stress.dhw[:83].isnull().all()
    assert_allclose(stress.dhw[[95, 119]], [4.2 / 7, (4.2 + 50) / 7], 1e-5)
    assert list(stress.alert_level[[89, 91, 92, 108, 109]]) == [0, 2, 1, 2, 3]
    path = saved(maps(values), tmp_path / "reef.nc")
    assert "--mmm" in run(f"heat-stress {path} --out {tmp_path}/out", 2).stderr
    assert "alert level 1" in run(f"heat-stress {path} --mmm 28 --out {tmp_path}/out").stdout


def test_the_warmest_month_is_centred_on_1988():
    days = pd.date_range("1985-01-01", "2020-12-31")
    field = maps(25 + (days.month == 8) + 0.03 * (days.year.to_numpy() - 1985), time=days)
    assert_allclose(offing.heat_stress(field).mmm, 26 + 0.03 * 3.2857, atol=1e-3)
    assert "centred on 1988" in offing.heat_stress(field.sel(time=slice("2005", None))).cautions


def test_spells_are_the_same_by_both_methods():
    extreme = np.random.default_rng(0).random((40, 300)) < 0.7
    expected = np.zeros_like(extreme.T)
    expected[find_spells(extreme.T.astype(float)).days()[:2]] = True
    assert_array_equal(in_spells(extreme), expected.T)


def test_regional_events_are_the_connected_parts_of_the_daily_maps():
    field = maps(15 + 0.5 * fading_noise(400, (7, 9), 0.9))
    found, daily = (
        find(field, thresholds=(15, 16))
        for find in (offing.regional_heatwaves, offing.map_heatwaves)
    )
    touching = np.zeros((3, 3, 3))
    touching[1], touching[:, 1, 1] = 1, 1
    labels, count = ndimage.label(daily.category > 0, touching)
    area = 111.195**2 * np.cos(np.deg2rad(field.lat.values))[:, None]
    severity = ndimage.sum_labels((field.values - 15) * area, labels, range(1, count + 1))
    assert count > 10
    assert_allclose(found.events.severity, np.sort(severity)[::-1], 1e-4)
    greatest, top = labels == severity.argmax() + 1, found.events.iloc[0]
    km2 = (greatest * area).sum(axis=(1, 2))
    assert_allclose(found.tracks.query("event == 1").area_km2, km2[km2 > 0], 1e-4)
    assert_allclose(
        [top.intensity_max, top.area_max_km2], [field.values[greatest].max() - 15, km2.max()], 1e-4
    )
    assert offing.regional_heatwaves(field, thresholds=(15, 30)).events.empty


@needs_real_data
def test_the_tasman_heatwave_of_2015_is_one_row():
    top = offing.regional_heatwaves(
        offing.open_field(SHARED / "data/sst/tasman_sea.nc")
    ).events.iloc[0]
    assert top.start < pd.Timestamp("2015-09-09") and top.end > pd.Timestamp("2016-05-16")
    assert round(top.intensity_max, 1) == 7.5


@pytest.mark.parametrize(
    "shape",
    [
        polygon(box(178, -178, 10, 12), box(179, -179, 10.5, 11.5)),
        polygon(box(178, 182, 10, 12), box(-181, -179, 10.5, 11.5)),
        {
            "type": "MultiPolygon",
            "coordinates": [
                polygon(
                    [
                        [s * x, y]
                        for x, y in (
                            (178, 10),
                            (180, 10),
                            (180, 10.5),
                            (179, 10.5),
                            (179, 11.5),
                            (180, 11.5),
                            (180, 12),
                            (178, 12),
                        )
                    ]
                )["coordinates"]
                for s in (1, -1)
            ],
        },
    ],
)
def test_a_polygon_with_a_hole_across_the_dateline(shape, tmp_path):
    (path := tmp_path / "area.geojson").write_text(
        json.dumps({"type": "Feature", "geometry": shape})
    )
    assert tuple(box_around(read_polygon(path))) == (178, 182, 10, 12)
    for lon in (np.arange(177.5, 183), np.arange(-182.5, -177)):
        shares = covered_shares(read_polygon(path), np.array([10.5, 11.5, 12.5]), lon)
        assert_allclose(shares, [[0, 1, 0.5, 0.5, 1, 0]] * 2 + [[0] * 6])
    lat, lon = np.arange(9.2, 13, 0.5), np.arange(-179.75, 180, 0.5)
    globe = saved(
        maps(15 + fading_noise(3, (lat.size, lon.size)) / 9, lat=lat, lon=lon),
        tmp_path / "globe.nc",
    )
    assert offing.open_field(globe, region=path)[0].count() == 8 * 4 - 4 * 2


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (polygon(box(5e5, 6e5, 4e6, 5e6)), "WGS 84"),
        ({"type": "Point", "coordinates": [20, 10]}, "no polygon"),
        ({"features": 3}, "not valid GeoJSON"),
        (polygon(box(10, 12, 20, 22)), "longitude comes first"),
    ],
)
def test_an_unusable_area_is_refused(shape, cause):
    with pytest.raises(offing.InputError, match=cause):
        offing.fit(FIELD[:100], areas={"A": shape})


def test_a_shedding_is_the_end_of_a_loop_beside_an_anticyclone():
    lat, lon = np.arange(16, 26, 0.25), np.arange(114, 125, 0.25)
    looping, leaking = (
        0.3 * np.exp(-((lat[:, None] - 21) ** 2 + (lon - at) ** 2) / 2) for at in (119.5, 116.5)
    )
    today = offing.as_field(maps(looping[None], lat=lat, lon=lon, name="sla", units="m"))
    paths = np.float32([[looping, looping], [looping, leaking], [leaking, leaking]])
    eddies = pd.DataFrame({"path": [1], "lead": 2, "lat": 21, "lon": 116.5, "amplitude_m": 0.1})
    index, events = kuroshio_events(today, paths, eddies, (-1e5, 1e6))
    assert index[0, 0] < -1e5 < index[2, 0]
    assert events[0].tolist() == [[1, 1], [1, 0], [0, 0]]
    assert events[-1].tolist() == [[0, 0], [0, 1], [0, 0]]
