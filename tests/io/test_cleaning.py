"""What cannot be real is removed and named, and what can be real stays."""

import json

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from seas import SHARED, dates, fading_noise, maps, needs_real_data, saved
from shell import run

import offing
from offing import InputError, as_field, open_field


def calm(shape=(5, 5), days=60, mean=20.0, size=0.1):
    return mean + size * fading_noise(days, shape)


def missing(field):
    return np.argwhere(field.isnull().values).tolist()


def lake(shape=(5, 5), noise_shape=None):
    season = 8 + 13 * np.sin(2 * np.pi * (np.arange(1825) - 120) / 365.25)[:, None, None]
    noise = np.random.default_rng(0).normal(0, 0.5, (1825, *(noise_shape or shape)))
    return maps(np.maximum(0, season + noise) * np.ones(shape), "2015-02-15")


@needs_real_data
def test_a_typhoon_on_the_last_two_days_reaches_the_forecast():
    field = open_field(SHARED / "data/sst/taiwan_strait_5x5.nc", start="2018", end="2019-08-15")
    field[-2:] -= 7
    assert_array_equal(as_field(field), field)
    forecast = offing.fit(field, "damped", 1).forecast(field)
    assert abs(forecast.sst.mean() - field[-1].mean()) < 2


@pytest.mark.parametrize(
    ("shape", "where", "change", "name"),
    [
        ((5, 5), np.s_[-2:], -7, "sst"),
        ((5, 5), np.s_[30:], -12, "sst"),
        ((5, 5), np.s_[30], -8, "sst"),
        ((5, 5), np.s_[30, 1:3, 1], -8, "sst"),
        ((5, 5), np.s_[30:32, 2, 2], -8, "sst"),
        ((1, 1), np.s_[30:34], -12, "sst"),
        ((1, 1), np.s_[30], -8, "sst"),
        ((1, 1), np.s_[30], 2, "sla"),
        ((5, 5), np.s_[30], 1.5, "sla"),
        ((1, 1), np.s_[30], -15, "sss"),
    ],
)
def test_a_jump_that_lasts_or_is_shared_or_could_be_a_storm_is_kept(shape, where, change, name):
    values = calm(shape, mean=0, size=0.01) + (0 if name == "sla" else 20)
    values[where] += change
    units = {"sst": "degC", "sla": "m", "sss": "psu"}[name]
    field = as_field(maps(values, name=name, units=units))
    assert_allclose(field, values, atol=1e-5)
    assert "cautions" not in field.attrs


def test_the_centre_of_a_cold_wake_is_kept_with_a_notice():
    values = calm()
    values[30, 1:4, 1:4] -= 3
    values[30, 2, 2] -= 4
    field = as_field(maps(values))
    assert not missing(field)
    assert "were kept" in field.notices and "2020-01-31" in field.notices


@pytest.mark.parametrize(
    ("shape", "where", "value"),
    [
        ((5, 5), np.s_[30, 2, 2], 28.5),
        ((5, 5), np.s_[30], 45.0),
        ((5, 5), np.s_[59, 0, 0], 45.0),
        ((1, 1), np.s_[30], 33.0),
        ((1, 1), np.s_[30:45], 0.0),
        ((5, 5), np.s_[30:45], 0.0),
        ((1, 1), np.s_[30], 85.0),
    ],
)
def test_what_cannot_be_real_is_removed_and_named_unless_cleaning_is_off(shape, where, value):
    values = calm(shape)
    values[where] = value
    field = as_field(array := maps(values.astype("f4")).astype("f4"))
    assert_array_equal(field.isnull(), values == value)
    assert f"{value:g} on {dates(array.time)[np.argwhere(values == value)[-1, 0]]}" in field.notices
    assert not missing(array)
    xr.testing.assert_identical(as_field(field), field)
    assert not missing(as_field(as_field(array, clean=False)))
    assert missing(as_field(as_field(array, clean=False), clean=True)) == missing(field)


def test_a_spike_hides_neither_the_next_one_nor_the_days_after_it():
    values = calm()
    values[[20, 22, 25], 2, 2] += [9, -10, 12]
    assert missing(as_field(maps(values))) == [[20, 2, 2], [22, 2, 2], [25, 2, 2]]


@pytest.mark.parametrize(
    ("shape", "where"), [((5, 5), np.s_[-1]), ((5, 5), np.s_[-1, 2, 2]), ((1, 1), np.s_[-1])]
)
def test_a_jump_on_the_last_day_is_kept_with_a_caution(shape, where):
    values = calm(shape)
    values[where] = 10.5
    field = as_field(maps(values))
    assert not missing(field)
    assert "10.5 on 2020-02-29" in field.cautions
    xr.testing.assert_identical(as_field(field), field)
    assert "cautions" not in as_field(field[:-1]).attrs


def test_the_caution_reaches_the_forecast():
    values = calm(days=120)
    model = offing.fit(maps(values), "damped", 1)
    values[-1] -= 7
    assert "2020-04-29" in model.forecast(maps(values)).attrs["cautions"]


def test_later_days_change_nothing_but_a_spike_itself():
    values = calm()
    values[20, 1, 1] += 9
    values[40:] -= 7
    whole = as_field(maps(values))
    for end in (15, 22, 41, 42):
        assert_array_equal(as_field(maps(values[:end])), whole[:end])


def test_no_clean_holds_through_a_whole_run_and_in_a_settings_file(tmp_path):
    values = calm(days=120)
    values[-1, 2, 2] = 45
    path = saved(maps(values), tmp_path / "sea.nc")
    run(f"forecast {path} --model persistence --days 1 --no-clean --out {tmp_path / 'run'}")
    assert xr.load_dataset(tmp_path / "run/forecast.nc").sst.max() == pytest.approx(45, abs=0.5)
    for line, kept in (("no-clean = true", True), ("clean = false", True), ("", False)):
        (settings := tmp_path / "offing.toml").write_text(line)
        summary = json.loads(run(f"inspect {path} --json --config {settings}").stdout)
        assert (summary["range"][1] == 45) == kept


def test_a_hypersaline_lagoon_is_read_only_with_cleaning_off():
    brine = maps(calm(mean=90), name="sss", units="psu")
    with pytest.raises(InputError, match="--no-clean"):
        as_field(brine)
    assert_allclose(as_field(brine, clean=False), brine, rtol=1e-6)
    with pytest.raises(InputError, match="--units"):
        as_field(maps(calm(mean=290)), clean=False)


@pytest.mark.parametrize(
    ("name", "units", "mean", "days"),
    [
        ("thetao", "degC", 25, 120),
        ("thetao", "degC", 25, 1),
        ("thetao", "degC", -1.5, 120),
        ("so", "psu", 35, 120),
        ("zos", "m", 0, 120),
        ("zos", "m", 0.3, 1),
        ("chl", "mg m-3", 0.3, 120),
    ],
)
def test_land_stored_as_zero(name, units, mean, days):
    values = calm((6, 6), days, mean, 0.01)
    values[:, :, :2] = 0
    field = as_field(maps(values, name=name, units=units))
    assert_array_equal(field.isnull(), values == 0)
    assert float(field.mean()) == pytest.approx(mean, abs=0.01)
    assert "read as land (12 in all)" in field.notices


@pytest.mark.parametrize("noise_shape", [(5, 5), (1, 1)])
def test_a_frozen_lake_loses_nothing(noise_shape):
    frozen = lake(noise_shape=noise_shape)
    assert (frozen == 0).all(["lat", "lon"]).sum() > 400
    for part in (frozen, frozen[-30:], frozen[:70], frozen[:, :1, :1]):
        assert_allclose(as_field(part), part, atol=1e-5)


def test_a_lake_that_froze_and_thawed_during_gaps_loses_nothing():
    gappy = lake().where(
        lambda frozen: (frozen.mean(["lat", "lon"]) > 9) | (frozen.time.dt.month == 2)
    )
    assert_allclose(as_field(gappy), gappy, atol=1e-5)


def test_a_frozen_lake_is_forecast_in_february():
    assert np.abs(offing.fit(lake(), "damped", 3).forecast(lake()).sst).max() < 0.5


def test_a_frozen_lake_is_distinguished_from_its_land_and_from_a_bay_that_thaws_late():
    frozen = lake((5, 6))
    frozen[:, :, 0] = 0
    assert_array_equal(as_field(frozen).isnull().mean("time"), [[1, 0, 0, 0, 0, 0]] * 5)
    assert not missing(as_field(frozen[:80]))


def test_open_water_is_not_taken_for_land_in_a_map_of_ice_cover():
    cover = np.clip(np.arange(6) - 3 + np.sin(np.arange(400) / 58)[:, None, None], 0, 1)
    assert not missing(as_field(maps(cover * np.ones((6, 1)), name="siconc", units="1")))


def test_a_blank_map_is_found_among_daily_files_and_among_hours(tmp_path):
    values = calm(days=4, mean=2)
    values[:, 0, 0], values[2] = np.nan, 0
    for day in range(4):
        saved(maps(values)[[day]], tmp_path / f"{day}.nc")
    assert_array_equal(open_field(tmp_path).count(["lat", "lon"]), [24, 24, 0, 24])
    hours = np.datetime64("2020-01-01T00") + 6 * np.arange(4)
    assert_allclose(as_field(maps(values, time=hours))[0], values[[0, 1, 3]].mean(axis=0), 1e-5)


def test_a_loggers_faulty_hours_do_not_reach_its_daily_means():
    hours = np.datetime64("2020-01-01T00") + np.arange(72)
    readings = np.full((72, 1, 1), 20.0)
    readings[30], readings[50:54] = 44, 0
    field = as_field(maps(readings, time=hours))
    assert_allclose(field, 20)
    assert "44 on 2020-01-02, 0 on 2020-01-03" in field.notices


def test_a_field_on_disk_is_cleaned_like_one_in_memory(monkeypatch):
    values = calm((6, 6))
    values[20, 1, 1] += 9
    values[40, 1:3, 4] -= 8
    values[:, 5, :2] = values[10] = 0
    expected = as_field(maps(values))
    monkeypatch.setattr("offing.executor.limits.IN_MEMORY", 100)
    monkeypatch.setattr("offing.executor.disk.BLOCK_VALUES", 20 * 6 * 6)
    for array in (maps(values).chunk(), maps(values)):
        field = as_field(array)
        assert_array_equal(field, expected)
        assert set(field.notices.splitlines()) == set(expected.notices.splitlines())


def test_a_fill_value_is_found_across_bands_and_blocks(monkeypatch):
    values = calm((8, 6))
    for row in range(1, 7):  # no band has five of these spikes by itself
        values[10 + 4 * row, row, 2] = 33.3
    values[15:20, 4, 5] = np.nan
    values[20:28, 4, 5] = 33.3  # it starts after a gap, on the first day of a block
    expected = as_field(maps(values))
    assert expected[20:28, 4, 5].isnull().all()
    monkeypatch.setattr("offing.executor.limits.IN_MEMORY", 100)
    monkeypatch.setattr("offing.executor.disk.BLOCK_VALUES", 20 * 8 * 6)
    assert_array_equal(as_field(maps(values).chunk()), expected)
