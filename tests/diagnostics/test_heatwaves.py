import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seas import SHARED, fading_noise, maps, needs_real_data

import offing
from offing.diagnostics.heatwaves.spells import find_spells
from offing.diagnostics.heatwaves.thresholds import daily_statistics, day_of_year, window_days

RISING = [21.5, 22, 22.5, 23, 23.5, 24]


def cell(values, start="2022-06-01"):
    return maps(np.reshape(values, (-1, 1, 1)), start)


def events_in(values):
    return offing.find_heatwaves(cell(values), thresholds=(20, 21))


@pytest.fixture(scope="module")
def decade():
    return maps(15 + 0.3 * fading_noise(4383, (2, 3)), "2001-01-01")


def test_an_event_at_the_records_end_or_start():
    (last,) = events_in([20] * 24 + RISING).itertuples()
    (first,) = events_in(RISING[::-1] + [20] * 24).itertuples()
    for event in (first, last):
        assert (event.days, event.intensity_max, event.intensity_mean) == (6, 4, 2.75)
        assert (event.intensity_cumulative, event.category) == (16.5, "extreme")
    assert (str(last.peak.date()), last.cut_at_start, last.cut_at_end) == (
        "2022-06-30",
        False,
        True,
    )
    assert (str(first.peak.date()), first.cut_at_start, first.cut_at_end) == (
        "2022-06-01",
        True,
        False,
    )


def test_missing_days_are_not_warm_ones():
    assert events_in([20] * 9 + [23] * 3 + [np.nan] * 3 + [23] * 3 + [20] * 12).empty
    (joined,) = events_in([22] * 5 + [np.nan] + [22] * 5).itertuples()
    assert (joined.days, joined.intensity_mean, joined.intensity_cumulative) == (11, 2, 22)


def test_two_warm_days_of_hours_are_no_heatwave():
    hours = np.arange(48)
    field = maps(
        20 + 2 * (hours // 24) + 0.1 * (hours % 24),
        time=pd.date_range("2022-07-01", periods=48, freq="h"),
    )
    assert offing.find_heatwaves(field, thresholds=(19, 20)).empty


def test_under_sea_ice():
    field = cell(np.full(4017, -1.8), "2001-01-01").astype(np.float32)
    field.loc["2011-08-01":"2011-08-06"] = -1
    (event,) = offing.find_heatwaves(field, (2001, 2010)).itertuples()
    assert (str(event.start.date()), event.days, event.category) == ("2011-08-01", 6, "undefined")
    assert event.intensity_max == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize("end", ["2022", "2020"])
def test_the_leap_day_shifts_no_date(end):
    dates = np.arange("2019", end, dtype="M8[D]")
    values = np.where(pd.DatetimeIndex(dates).month <= 2, 10, 20).astype(np.float32)
    mean = daily_statistics(values[None], window_days(dates, np.arange(dates.size), 0), 90, 1)[0, 0]
    assert np.array_equal(mean[day_of_year(dates)][values == 20], values[values == 20])
    assert np.isfinite(mean[day_of_year(np.arange("2020", "2021", dtype="M8[D]"))]).all()


def test_thresholds_agree_with_a_plain_calculation(decade):
    field = decade.where(np.random.default_rng(0).random(decade.shape) > 0.1)
    series = field[:, 1, 2].to_series()
    days = pd.date_range("2001-07-05", periods=31)
    pools = [
        np.concatenate(
            [
                series[day.replace(year=year) - pd.Timedelta(days=5) :][:11]
                for year in range(2001, 2013)
            ]
        )
        for day in days
    ]
    found = (
        offing.heatwave_thresholds(field)[["climatology", "threshold"]]
        .sel(dayofyear=202)
        .to_dataarray()
    )
    expected = np.nanmean(pools, axis=1).mean(), np.nanpercentile(pools, 90, axis=1).mean()
    np.testing.assert_allclose(found[:, 1, 2], expected, atol=1e-4)


@given(
    st.lists(
        st.lists(st.sampled_from([1, 1, 1, 1, -1, np.nan]), min_size=30, max_size=30),
        min_size=1,
        max_size=3,
    )
)
def test_spells_agree_with_a_plain_loop(rows):
    expected = []
    for number, row in enumerate(rows):
        for warm, run in itertools.groupby(range(30), lambda day, row=row: row[day] > 0):
            if warm and len(days := list(run)) >= 5:
                joins = expected and expected[-1][0] == number and days[0] - expected[-1][2] <= 2
                expected.append((number, expected.pop()[1] if joins else days[0], days[-1] + 1))
    assert list(zip(*find_spells(np.array(rows, float)), strict=True)) == expected


def test_cold_spells_mirror_heatwaves(decade):
    warm, cold = offing.find_heatwaves(decade), offing.find_heatwaves(30 - decade, cold=True)
    assert len(warm) > 50
    pd.testing.assert_frame_equal(
        *(table[["start", "end", "peak", "category"]] for table in (warm, cold))
    )
    np.testing.assert_allclose(cold.intensity_max, -warm.intensity_max, atol=1e-4)


def test_maps_and_yearly_totals_add_up_to_the_events(decade):
    field = decade.copy()
    field[:, 0, 0] = np.nan
    events, found = offing.find_heatwaves(field), offing.map_heatwaves(field)
    assert (found.category > 0).sum() == found.days.sum() == events.days.sum()
    assert found.intensity.sum() == pytest.approx(events.intensity_cumulative.sum(), rel=1e-4)
    assert found.events.sel(year=2005).sum() == (events.start.dt.year == 2005).sum()
    assert (found.category[:, 0, 0] == -1).all()
    assert found.days[:, 0, 0].isnull().all()
    assert found.baseline == events.baseline[0] == "2001-2012"


def test_a_running_event_goes_on_in_the_forecast(decade):
    field = decade.copy()
    field[-9:-3], field[-3:] = 13, 20
    model = offing.fit(field, "persistence", days=4)
    ahead = model.forecast(field)
    assert offing.find_heatwaves(field).end.max() < field.time[-5]
    whole = offing.find_heatwaves(field, forecast=ahead)
    for events in (whole[whole.cut_at_end], model.features(field[-80:], ahead).events):
        assert list(events.days) == [7] * 6
        assert set(events.end.dt.strftime("%F")) == {"2013-01-04"}


@pytest.mark.parametrize(
    ("days", "baseline", "cause"),
    [
        (3000, None, "10 years or more"),
        (None, (1983, 2012), "too short for the baseline 1983-2012"),
        (None, "2003-2005", "10 years or more"),
        (None, "2012-2001", "first and last year"),
    ],
)
def test_a_baseline_that_the_record_cannot_give(decade, days, baseline, cause):
    with pytest.raises(offing.InputError, match=cause):
        offing.find_heatwaves(decade[:days], baseline)


@needs_real_data
def test_the_reference_events_are_matched():
    theirs = pd.read_csv(
        SHARED / "data/heatwaves/tasman_events.csv", parse_dates=["start", "end", "peak"]
    )
    ours = offing.find_heatwaves(offing.open_field(SHARED / "data/sst/tasman_sea.nc"), (1983, 2012))
    both = theirs.merge(ours, on=["lat", "lon", "start", "end", "days", "peak", "category"])
    assert len(both) >= 0.99 * max(
        len(theirs), len(ours.merge(theirs[["lat", "lon"]].drop_duplicates()))
    )
    for name in ("intensity_max", "intensity_mean"):
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], atol=1e-3)


def test_a_cell_with_too_few_values_is_not_counted_as_free_of_heatwaves(decade):
    field = decade.copy()
    field[-366:, 0], field[:-366, 1, 0] = np.nan, np.nan
    found = offing.map_heatwaves(field, (2001, 2010))
    assert (found.category[:, 1, 0] == -1).all()
    assert found.days.sel(year=2012).count() == 2


def test_thresholds_are_taken_in_any_order_and_checked(decade):
    turned = offing.heatwave_thresholds(decade).transpose("lon", "lat", ...)
    assert offing.find_heatwaves(decade, thresholds=turned).equals(offing.find_heatwaves(decade))
    for wrong in (28, (np.nan, 28), turned.threshold, turned.isel(lon=[0]), (20, 19)):
        with pytest.raises(offing.InputError, match="threshold"):
            offing.find_heatwaves(decade, thresholds=wrong)
