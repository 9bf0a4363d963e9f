"""Every saved model must open in every later version. These are from the simulated sea."""

import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_allclose

import offing
from offing.forecasting.storage import FORMAT_VERSION
from offing.models.registry import MODELS

HERE = Path(__file__).parent
FIRST_FORMATS = {"convnet": 2}  # of the models that came after format 1


def forecast_of(path, folder, name):
    model, field = offing.load(path), offing.open_field(folder / "recent.nc")
    weather = folder / "weather.nc" if name.startswith("auto") else None
    return model, field, model.forecast(field, weather=weather)


@pytest.mark.parametrize(
    ("name", "version"),
    [
        (name, version)
        for name in [*MODELS, "auto-short"]
        for version in range(FIRST_FORMATS.get(name, 1), FORMAT_VERSION + 1)
    ],
)
def test_it_still_gives_its_forecast_and_report(name, version, tmp_path):
    folder = HERE / f"format{version}"
    model, field, forecast = forecast_of(folder / f"{name}.model.nc", folder, name)
    with np.load(folder / "expected.npz") as expected:
        assert_allclose(
            forecast[["sst", "lower", "upper"]].to_dataarray(), expected[name], atol=1e-3
        )
    model.save(tmp_path / "again.model.nc")
    again = offing.load(tmp_path / "again.model.nc")
    assert again.backtest.scores.equals(model.backtest.scores)
    assert forecast_of(tmp_path / "again.model.nc", folder, name)[2].equals(forecast)
    assert "SIMULATED" in model.report(field, forecast).page.html


@pytest.mark.parametrize(
    ("group", "key", "value", "cause"),
    [
        ("/", "format_version", 99, "newer"),
        ("/", "format_version", "one", "damaged"),
        ("/", "offing_output", "forecast", "not a model file"),
        ("model", "model", "os:system", "Unknown model"),
        ("model", "settings", "{", "damaged"),
    ],
)
def test_a_foreign_file_is_refused(group, key, value, cause, tmp_path):
    path = shutil.copy(HERE / "format1/local.model.nc", tmp_path)
    with netCDF4.Dataset(path, "a") as file:
        (file if group == "/" else file[group]).setncattr(key, value)
    with pytest.raises(offing.InputError, match=cause):
        offing.load(path)


def test_a_changed_weight_or_a_cut_file_is_refused(tmp_path):
    whole = (original := HERE / "format1/damped.model.nc").read_bytes()
    at = whole.index(offing.load(original).forecaster.model.weights.slope.values.tobytes())
    for number, damaged in enumerate((whole[:at] + b"1234" + whole[at + 4 :], whole[:-500], b"")):
        (path := tmp_path / f"{number}.nc").write_bytes(damaged)
        with pytest.raises(offing.InputError, match="damaged"):
            offing.load(path)
