import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from shell import run

import offing


class Yesterday:
    name, history = "yesterday", 3

    def __init__(self):
        self.last = None

    def fit(self, field, days):
        self.last = field.time.values[-1]

    def predict(self, past, days):
        assert len(past) == 3 and past.time.values[-1] > self.last - np.timedelta64(16, "D")
        return np.repeat(past.values[-1:], days, axis=0)


@pytest.fixture
def field(sea):
    return sea.sst[:400]


def persisted(field, issues):
    """Another system's file: in kelvin, north first, with its own names."""
    maps = (field[issues] + 273.15).rename(time="init", lat="latitude")[:, ::-1]
    steps = pd.to_timedelta([0, 1, 2, 3], "D")
    return maps.expand_dims(step=steps).rename("analysed_sst").assign_attrs(units="K")


def test_a_class_is_scored_on_equal_terms(field):
    scores = offing.backtest(field, ["auto", Yesterday()], 3).by_lead
    own, same = (scores.sel(model=name) for name in ("yesterday", "persistence"))
    assert_allclose(
        own[["rmse", "coverage"]].to_dataarray(), same[["rmse", "coverage"]].to_dataarray(), 2e-2
    )
    assert_allclose(own.rmse, same.rmse, 1e-4)


def test_a_file_is_scored_with_all_models_on_its_own_points(field, tmp_path):
    given = persisted(field, slice(300, 390, 7)).copy()
    given[:, :, :, :4] = np.nan
    given.to_netcdf(tmp_path / "=mine.nc"), field.to_netcdf(tmp_path / "sea.nc")
    run(f"backtest {tmp_path}/sea.nc --against {tmp_path}/=mine.nc --days 3 --out {tmp_path}")
    scores = pd.read_csv(tmp_path / "scores.csv").set_index(["model", "lead"])
    assert_allclose(scores.rmse["'=mine"], scores.rmse["persistence"], 1e-3)
    assert set(scores.issue_dates) == {13} and set(scores.n) == {13 * int(field[0, :, 4:].count())}
    assert scores.coverage["'=mine"].isna().all()


def test_a_perfect_forecast_has_no_error(field):
    later = xr.concat([field.shift(time=-lead) for lead in (1, 2)], "lead").assign_coords(
        lead=[1, 2]
    )
    scores = offing.backtest(field, "damped", 2, against={"oracle": later[:, 330:]}).by_lead
    assert scores.rmse.sel(model="oracle").max() < 1e-4 < scores.rmse.sel(model="damped").min()


def test_what_cannot_be_compared_is_refused(field):
    wrong = type("Flat", (Yesterday,), {"predict": lambda self, past, days: np.zeros(days)})
    taken = type("Taken", (Yesterday,), {"name": "damped"})
    for models, cause in ((Yesterday, "an object"), (wrong(), "must predict"), (taken(), "taken")):
        with pytest.raises(offing.InputError, match=cause):
            offing.backtest(field, [models], 3)
    given = persisted(field, slice(300, 390))
    for maps, days, cause in (
        (given, 5, "leads"),
        (given.assign_coords(lon=given.lon + 60), 3, "cover"),
        (given[:, :3], 3, "5 issue"),
    ):
        with pytest.raises(offing.InputError, match=cause):
            offing.backtest(field, "damped", days, against={"mine": maps})
