import datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from seas import dates

import offing
from offing import InputError


def test_the_form_of_a_forecast(sea, model):
    forecast = model.forecast(sea.sst)
    assert forecast.sst.dims == ("issued", "lead", "lat", "lon")
    assert (dates(forecast.issued), list(forecast.lead)) == (["2020-09-15"], [1, 2, 3, 4, 5])
    assert dates(forecast.valid) == [f"2020-09-{day}" for day in range(16, 21)]
    for name in ("sst", "lower", "upper"):
        assert_array_equal(forecast[name][0, -1].isnull(), sea.sst[0].isnull())
    assert {
        "model": "auto",
        "seed": 0,
        "training_end": "2020-09-15",
    }.items() <= forecast.attrs.items()


def test_the_simulated_heatwave_carries_into_the_forecast(sea, model):
    anomaly = model.forecast(sea.sst).sst_anomaly.sel(lat=sea.heatwave.lat, lon=sea.heatwave.lon)
    assert (anomaly > 0.4 * sea.heatwave.intensity).all()


LATE = np.datetime64("2020-08-01")  # from which the model itself holds the two years before


def test_many_issue_dates_equal_one_at_a_time_from_recent_days_alone(sea, model):
    wanted = [datetime.date(2019, 3, 1), "2018-05-05", pd.Timestamp("2020-09-01 12:00")]
    together = model.forecast(sea.sst, issued=wanted)
    assert dates(together.issued) == ["2018-05-05", "2019-03-01", "2020-09-01"]
    assert "is no test of it" in together.notices
    for date in together.issued.values:
        alone = model.forecast(sea.sst.sel(time=slice(date))[-75 if date > LATE else 0 :])
        xr.testing.assert_allclose(together.sel(issued=[date]), alone, atol=1e-4)


def test_empty_days_at_the_end_move_the_issue_date(sea, model):
    field = sea.sst.copy()
    field[-2:] = np.nan
    forecast = model.forecast(field)
    xr.testing.assert_equal(forecast, model.forecast(sea.sst[:-2]))
    assert "The last day with data is 2020-09-13" in forecast.notices


def test_empty_days_at_the_end_are_no_training_days(sea):
    field = sea.sst[:100].copy()
    field[-1] = np.nan
    assert "no test" not in offing.fit(field, "damped").forecast(field).notices


def test_an_old_model_says_so(sea):
    assert "Train it again" in offing.fit(sea.sst[:400], "damped").forecast(sea.sst).notices


def test_an_issue_day_with_no_map_continues_the_last_forecast(sea, model):
    field = sea.sst.copy()
    field[-2:] = np.nan
    earlier, asked = model.forecast(field), model.forecast(field, "2020-09-15")
    for name in ("sst", "upper"):
        assert_allclose(asked[name][0, :3], earlier[name][0, 2:], atol=1e-5)
    assert ((asked.upper - asked.lower).mean(["lat", "lon"]).diff("lead") > 0).all()


def test_cells_long_unseen_or_never_trained_on_are_left_out_and_counted(sea, model):
    field = sea.sst.copy()
    field[-14:, 5, 8], field[-1, 5, 0] = np.nan, 20
    forecast = model.forecast(field)
    assert forecast.sst[0, :, 5, [0, 8]].isnull().all()
    assert "1 of the" in forecast.notices and "no value on any training day" in forecast.notices


def test_another_variable_or_grid_is_refused(sea, model):
    with pytest.raises(InputError, match=r"variable differs .*sst.*sla"):
        model.forecast(sea.sla)
    with pytest.raises(InputError, match=r"grid differs .*10×12.*9×12"):
        model.forecast(sea.sst[:, 1:])
    with pytest.raises(InputError, match="grid differs"):
        model.forecast(sea.sst.assign_coords(lon=sea.sst.lon + 0.25))
    turned = model.forecast(sea.sst.assign_coords(lon=sea.sst.lon + 360))
    assert_array_equal(turned.sst, model.forecast(sea.sst).sst)


def test_dates_that_cannot_be_issued_are_refused(sea, model):
    with pytest.raises(InputError, match="on 2020-09-16: the data runs"):
        model.forecast(sea.sst, "2020-09-16")
    with pytest.raises(InputError, match=r"reads 7 days .* has 5"):
        model.forecast(sea.sst[-5:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "magic"}, "Unknown model 'magic'. The models are: auto"),
        ({"model": "local", "rigde": 1}, "Unknown setting 'rigde' .* ridge, share"),
        ({"model": "local", "ridge": "much"}, "Bad setting: .*ridge"),
        ({"model": "local", "ridge": np.nan}, "Bad setting: .*ridge"),
        ({"days": 43}, "from 1 to 42"),
        ({"days": 2.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"test_from": "2030-01-01"}, "no test days"),
        ({"test_from": "2016-10-01"}, "Too few days"),
    ],
)
def test_bad_requests_are_refused(sea, options, cause):
    with pytest.raises(InputError, match=cause):
        offing.fit(sea.sst, **options)
