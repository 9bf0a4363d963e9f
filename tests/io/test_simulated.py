import numpy as np
import pytest
import xarray as xr

import offing


@pytest.fixture(scope="module")
def demo():
    return offing.simulate_sea()


def test_it_is_labelled_and_repeats_from_its_seed(sea):
    assert "SIMULATED" in sea.sla.source
    xr.testing.assert_identical(sea.sst, offing.simulate_sea(1461, (10, 12)).sst)
    assert not sea.sst.equals(offing.simulate_sea(1461, (10, 12), seed=1).sst)


def test_it_has_a_coast_and_seasons(demo):
    assert demo.sst[:, :, 0].isnull().all() and demo.sst[:, :, -1].notnull().all()
    monthly = demo.sst.mean(["lat", "lon"]).groupby("time.month").mean()
    assert (monthly.idxmax(), monthly.idxmin()) == (8, 2)


def test_the_eddies_are_where_the_table_says_and_drift_west(demo):
    eddies = demo.eddies.query("32 < lat < 35 and -42 < lon < -38 and abs(amplitude_m) > 0.1")
    points = {axis: xr.DataArray(eddies[axis].values) for axis in ("time", "lat", "lon")}
    assert np.corrcoef(demo.sla.sel(points, method="nearest"), eddies.amplitude_m)[0, 1] > 0.9
    assert (demo.eddies.groupby("track").lon.diff().dropna() < 0).all()


def test_the_heatwave_is_where_the_record_says(demo):
    wave = demo.heatwave
    september = demo.sst.sel(lat=wave.lat, lon=wave.lon, time=demo.sst.time.dt.month == 9)
    excess = september.sel(time=slice(wave.start, None)).mean() - september[:-15].mean()
    assert float(excess) == pytest.approx(wave.intensity, abs=1)
