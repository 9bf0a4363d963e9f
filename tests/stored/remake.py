"""Save a tiny model of each kind from the simulated sea, with the forecast that it gives.

Run this only for a new format version. The files of earlier versions stay as they are.
"""

from pathlib import Path

import numpy as np

import offing
from offing.forecasting.storage import FORMAT_VERSION
from offing.models.registry import MODELS

NETWORK = {"window": 4, "hidden": 4, "steps": 200}
SETTINGS = {
    "ged": NETWORK,
    "cens": NETWORK | {"error_window": 4, "levels": 2},
    "cnn-lstm": NETWORK | {"groups": 2},
    "eof-ann": {"modes": 2, "delay": 2, "steps": 50},
    "convnet": {"steps": 20, "channels": 4},
    "svr": {"window": 4, "samples": 50},
    "gbdt": {"window": 4, "samples": 300, "trees": 3},
}

folder = Path(__file__).with_name(f"format{FORMAT_VERSION}")
folder.mkdir()
field = offing.simulate_sea(3720, (8, 8)).sst[:, 4:6, 4:6]
weather = field.mean(["lat", "lon"]).diff("time").rename("wind").drop_attrs().to_dataset()
offing.save_field(field[-100:], folder / "recent.nc")
weather.isel(time=slice(-100, None)).to_netcdf(folder / "weather.nc")
recent, expected = offing.open_field(folder / "recent.nc"), {}
for name in MODELS:
    known = weather if name == "auto" else None
    days = field[:-5] if name == "auto" else field[-1200:-5] if name == "local" else field[-150:-5]
    model = offing.fit(days, name, 2, weather=known, **SETTINGS.get(name, {}))
    model.save(folder / f"{name}.model.nc")
    forecast = model.forecast(recent, weather=known and folder / "weather.nc")
    expected[name] = forecast[["sst", "lower", "upper"]].to_dataarray().values
short = offing.fit(field[-400:-5], "auto", 2, weather=weather)
short.save(folder / "auto-short.model.nc")
forecast = short.forecast(recent, weather=folder / "weather.nc")
expected["auto-short"] = forecast[["sst", "lower", "upper"]].to_dataarray().values
np.savez(folder / "expected.npz", **expected)
