"""A made-up sea whose errors have a known structure, against which the paths are measured."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from seas import fading_noise, maps

import offing
from offing.forecasting.ensemble import Ensemble

MEMORY = 0.9


@pytest.fixture(scope="module")
def field():
    """The west varies as a whole, and the east in patches of a few cells."""
    noise = fading_noise(1500, (16, 32), MEMORY)
    patches = gaussian_filter(noise, (0, 1.5, 1.5), mode="wrap")
    whole = fading_noise(1500, (1, 1), MEMORY, seed=1)
    values = np.where(
        np.arange(32) < 16, whole + 0.2 * noise, patches / patches.std() * whole.std()
    )
    return maps(15 + 0.2 * values, lat=np.arange(16) / 4, lon=np.arange(32) / 4)


@pytest.fixture(scope="module")
def model(field):
    return offing.fit(field, "damped", 10)


@pytest.fixture(scope="module")
def forecast(field, model):
    return model.forecast(field, paths=1001, quantiles=[0.2], above=15.2, below=14.9).squeeze(
        "issued"
    )


def test_the_errors_go_together_as_the_planted_ones_do(forecast):
    errors = (forecast.paths - forecast.sst).values

    def correlation(first, second):
        return (first * second).mean() / np.sqrt((first**2).mean() * (second**2).mean())

    west, east = errors[:, 6, :, :8], errors[:, 6, :, 24:]
    assert correlation(west[:, 8:], west[:, :-8]) > 0.8
    assert correlation(east[:, 8:], east[:, :-8]) < 0.2
    assert_allclose(correlation(east[:, 1:], east[:, :-1]), np.exp(-1 / (4 * 1.5**2)), atol=0.06)
    size = np.sqrt(1 - MEMORY ** (2 * np.array([3, 7])))
    assert_allclose(
        correlation(errors[:, 2], errors[:, 6]), MEMORY**4 * size[0] / size[1], atol=0.07
    )


def test_paths_quantiles_and_probabilities_agree(forecast):
    paths = forecast.paths
    assert np.unique(paths[:, -1, 3, 3]).size > 995
    assert_allclose((paths < forecast.upper).mean("path"), 0.95, atol=0.02)
    assert_allclose((paths < forecast.quantiles[0]).mean("path"), 0.2, atol=0.04)
    assert_allclose((paths > 15.2).mean("path"), forecast.probability_above[0], atol=0.04)
    assert_allclose((paths < 14.9).mean("path"), forecast.probability_below[0], atol=0.04)
    so_far = np.logical_or.accumulate(paths.values < 14.9, axis=1).mean(axis=0)
    assert_allclose(so_far, forecast.probability_below_any_day[0], atol=0.03)


def test_a_period_counts_its_own_days_alone(field, model):
    days = model.forecast(field).valid.values[0]
    forecast = model.forecast(field, paths=100, above=15.2, period=days[[4, 6]])
    chances = forecast.probability_above_any_day[0, 0]
    assert chances[[3, 7]].isnull().all()
    assert_allclose(
        chances[6], (forecast.paths[:, 0, 4:7] > 15.2).any("lead").mean("path"), atol=0.05
    )
    with pytest.raises(offing.InputError, match="not within the forecast"):
        model.forecast(field, above=15, period=("2030-01-01", "2030-01-05"))


def test_the_paths_do_not_depend_on_how_they_are_held(field, model, monkeypatch, tmp_path):
    expected = model.forecast(field, paths=4)
    expected.to_netcdf(tmp_path / "forecast.nc")
    stored = Ensemble.in_forecast(xr.load_dataset(tmp_path / "forecast.nc"))
    assert_allclose(stored.maps(4), expected.paths, atol=1e-4)
    monkeypatch.setattr("offing.forecasting.uncertainty.fields.BAND_VALUES", 200_000)
    monkeypatch.setattr("offing.executor.limits.IN_MEMORY", 10_000)
    on_disk = stored.maps(4)
    assert isinstance(on_disk, np.memmap)
    assert_allclose(on_disk, expected.paths, atol=1e-4)


def test_two_months_give_distinct_paths_for_six_weeks_with_sound_currents():
    level = offing.simulate_sea(days=104, shape=(24, 24)).sla
    forecast = offing.fit(level[:62], days=42).forecast(level[:62], paths=30)
    assert np.unique(forecast.paths[:, 0, -1, 12, 12]).size == 30
    flow = offing.geostrophic_currents(forecast["paths"].sel(lead=[14]))
    assert flow.u.dims == ("path", "issued", "lead", "lat", "lon")
    true = offing.geostrophic_currents(level[75:76])
    assert 0.6 < np.hypot(flow.u, flow.v).mean() / np.hypot(true.u, true.v).mean() < 1.5

    paths = forecast["paths"][:3, :, :5]
    tracked = offing.track_eddies(offing.find_eddies(paths))
    assert tracked.groupby("track").path.nunique().max() == 1
    alone = offing.find_eddies(paths[2].rename("sla").drop_attrs().assign_attrs(units="m"))
    assert_array_equal(tracked.query("path == 2").amplitude_m, alone.amplitude_m)
