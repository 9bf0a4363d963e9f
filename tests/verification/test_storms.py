import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from seas import SHARED, fading_noise, maps, needs_real_data

import offing
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import Record
from offing.verification.storms import passages

AXIS = np.arange(10.0, 22)


def crossing(day, lat, name="Test", wind=40.0, lon=(24, 8)):
    """A storm that crosses the sea westward within that day."""
    time = pd.Timestamp(day) + pd.to_timedelta([0, 23], "h")
    fixes = {
        "storm": str(day),
        "name": name,
        "time": time,
        "lat": float(lat),
        "lon": np.array(lon, float),
    }
    return pd.DataFrame(fixes | {"wind_m_s": wind})


def summer_storms(seed=0):
    random = np.random.default_rng(seed)
    starts = [
        pd.Timestamp(year, month, 1) for year in (2023, 2024, 2025) for month in (7, 8, 9, 10)
    ]
    days = [start + pd.Timedelta(days=int(random.integers(20))) for start in starts]
    return pd.concat(crossing(day, random.uniform(17, 21)) for day in days)


def sea_level(seed=0):
    """Rougher in the north and in summer, just where and when the storms come."""
    field = maps(
        0.01 * fading_noise(2192, (12, 12), 0.5, seed), lat=AXIS, lon=AXIS, name="sla", units="m"
    )
    return field * (1 + (field.lat > 15)) * (1 + field.time.dt.month.isin([7, 8, 9, 10]))


def analysis(field, storms):
    field = field.rename("sla").assign_attrs(units="m")
    return offing.backtest(field, "damped", 3, "2023-01-01", storms=storms).storms.sel(
        model="damped"
    )


def test_a_planted_response_is_found():
    field, storms = sea_level(), summer_storms()
    for _, track in storms.groupby("storm"):
        age = (field.time - track.time.iloc[0].to_datetime64()) / np.timedelta64(1, "D")
        field -= (
            0.1
            * np.exp(-((field.lat - track.lat.iloc[0]) ** 2) / 4)
            * xr.where(age >= 0, 0.7 ** abs(age), 0)
        )
    result = analysis(field, storms)
    assert result.overall_ratio_low > 1.2 and (result.ratio_low > 1).all()


def test_rough_places_and_seasons_are_not_taken_for_a_response():
    results = [analysis(sea_level(seed), summer_storms(seed)) for seed in range(20)]
    assert all((result.rmse_near > 1.5 * result.rmse_elsewhere).all() for result in results)
    assert (
        sum(result.overall_ratio_low <= 1 <= result.overall_ratio_high for result in results) >= 17
    )


def test_near_and_elsewhere_are_the_errors_at_those_points():
    field, storms = (
        offing.as_field(sea_level().rename("sla").assign_attrs(units="m")),
        summer_storms(),
    )
    result = offing.backtest(field, "persistence", 1, "2023-01-01", storms=storms).storms
    stormy, _ = passages(storms, Record.of(field).grid, field.time.values.astype("M8[D]"))
    near = field.copy(data=stormy.T.reshape(field.shape))
    squared = (field.diff("time") ** 2).sel(time=slice("2023-01-02", None))
    for name, points in (("rmse_near", near), ("rmse_elsewhere", ~near)):
        expected = np.sqrt(squared.where(points).weighted(np.cos(np.deg2rad(field.lat))).mean())
        assert_allclose(result[name][0, 0], expected, rtol=1e-4)


@pytest.mark.parametrize(("west", "lon"), [(10, (24, 8)), (175, (-171, 173)), (350, (4, -12))])
def test_near_means_within_250_km_between_fixes_and_for_three_days(west, lon):
    grid = Grid(AXIS, AXIS - 10 + west, np.ones((12, 12), bool))
    dates = np.arange("2020-01-01", "2020-01-10", dtype="M8[D]")
    storms = pd.concat(
        [crossing("2020-01-03", 15, lon=lon), crossing("2020-01-08", 15, wind=10, lon=lon)]
    )
    stormy, tracks = passages(storms, grid, dates)
    expected = np.zeros((12, 12, 9), bool)
    expected[3:8, :, 2:5] = True  # 2° is 222 km, and 3° is 334
    assert (stormy.reshape(12, 12, 9) == expected).all()
    assert list(tracks.lon) == [west + 14, west - 2]


def test_no_storm_in_reach_gives_no_ratio():
    result = analysis(sea_level(), crossing("2024-01-01", -40))
    assert result.spells == 0 and result.ratio.isnull().all()


@needs_real_data
def test_none_is_found_in_the_simulated_luzon_strait():
    field = offing.open_field(SHARED / "data/sea-level/luzon_simulated.nc", start="2010")
    storms = offing.read_storms(SHARED / "data/storms/CH201*.txt")
    result = offing.backtest(field, "auto", 7, "2014-04-03", storms=storms).storms.sel(model="auto")
    assert result.spells > 20 and result.overall_ratio_low < 1 < result.overall_ratio_high
