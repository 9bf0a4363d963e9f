"""Several steps a day: how much of a day they must cover, and the tides in sea level."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from seas import maps, saved

from offing import InputError, as_field, open_field
from offing.io.dates import Period
from offing.io.grids.days import onto_days, periods_to_read
from offing.io.grids.file_slice import Recipe, read_slice

# Amplitudes in metres by period in hours: M2, S2, N2, K1, O1 and M4.
TIDE = {12.4206: 2, 12: 0.6, 12.6583: 0.4, 23.9345: 0.4, 25.8193: 0.3, 6.2103: 0.1}


def stamps(hours):
    return pd.Timestamp("2021-06-01") + pd.to_timedelta(hours, unit="h")


def slow(hours):
    return 0.2 * np.sin(2 * np.pi * hours / (24 * 30))


def gauge(hours, name="zos"):
    tide = sum(size * np.cos(2 * np.pi * hours / period + period) for period, size in TIDE.items())
    return maps(slow(hours) + tide, time=stamps(hours), name=name, units="m")


@pytest.mark.parametrize(("step", "name"), [(0.1, "water_level"), (1, "sla"), (3, "zos")])
def test_the_tides_are_filtered_out_to_the_ends_of_the_record(step, name):
    field = as_field(gauge(np.arange(0, 24 * 20, step), name))
    error = np.abs(field[:, 0, 0].values - slow(12 + 24 * np.arange(20)))
    assert error.max() < 0.01
    assert "tides filtered out" in field.notices


def test_no_later_reading_reaches_a_filtered_day():
    level = gauge(np.arange(240.0))
    assert_array_equal(as_field(level[:120]), as_field(level)[:5])


def test_gaps_leave_no_tide_behind():
    hours = np.arange(24 * 20.0)
    level = gauge(hours)
    level[100:105, 0, 0] = level[240:290, 0, 0] = np.nan
    level[:, 1, 1] = np.nan
    field = as_field(level.drop_isel(time=[400, 401, 402]))
    error = np.abs(field.values - slow(12 + 24 * np.arange(20))[:, None, None])
    assert_array_equal(np.flatnonzero(np.isnan(error[:, 0, 0])), [10, 11])
    assert np.isfinite(error[:, 0, 1]).all()
    assert np.nanmax(error) < 0.02


@pytest.mark.parametrize("step", [6, 12])
def test_sea_level_too_coarse_to_filter_is_refused(step):
    with pytest.raises(InputError, match=r"too seldom to filter out the tides.*3 hours or less"):
        as_field(gauge(np.arange(0, 240.0, step)))


def test_a_block_of_days_is_filtered_as_the_whole_record_is():
    level = gauge(np.arange(240.0))
    whole, recipe = as_field(level), Recipe.of(level, None, None)
    days, block = whole.time.values.astype("M8[D]"), slice(4, 6)
    header = read_slice(level, "gauge", recipe, Period.nothing())
    part = read_slice(level, "gauge", recipe, *periods_to_read([header], days, [block]))
    assert_array_equal(onto_days([part], days[block])[0], whole[block])


@pytest.mark.parametrize("name", ["sla (m)", "Water Level (m)"])
def test_one_hour_of_a_tide_gauges_day(tmp_path, name):
    hours = np.arange(72)
    level = np.where(hours < 49, 0.5 * np.cos(2 * np.pi * hours / 12.42), np.nan)
    pd.DataFrame({"time": stamps(hours), name: level}).to_csv(tmp_path / "a.csv", index=False)
    assert_allclose(open_field(tmp_path)[:, 0, 0], [0, 0, np.nan], atol=0.003)


def test_a_gauge_whose_clock_goes_forward(tmp_path):
    hours = np.arange(240.0)
    local = (stamps(hours) - pd.Timedelta(days=83)).tz_localize("-05:00")
    table = {"time": local.tz_convert("America/New_York"), "sla (m)": gauge(hours)[:, 0, 0]}
    pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
    assert_allclose(open_field(tmp_path)[1:-1, 0, 0], slow(12 + 24 * np.arange(1, 9)), atol=0.01)


def test_each_cell_must_cover_half_of_a_day():
    hours = np.arange(72)
    temperature = maps(np.full(72, 15), time=stamps(hours))
    temperature[25:48, 0, 0] = temperature[35:48, 0, 1] = temperature[36:48, 1, 0] = np.nan
    temperature[hours % 3 > 0, 1, 1] = np.nan  # a slower sensor
    assert_array_equal(as_field(temperature)[1], [[np.nan, np.nan], [15, 15]])


def test_twelve_hourly_data_in_a_file_for_each_step(tmp_path):
    steps = maps([10, 11, 12, 13, 14, 15], time=stamps(12 * np.arange(6)))
    for number in range(6):
        saved(steps[[number]], tmp_path / f"{number}.nc")
    assert_allclose(open_field(tmp_path)[:, 0, 0], [10.5, 12.5, 14.5])
