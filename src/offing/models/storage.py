"""A fitted model as named arrays and attributes, and back. No pickle and no code."""

import json
from collections.abc import Mapping

import numpy as np
import xarray as xr

from offing.models.anomalies import Grid
from offing.models.forecaster import Forecaster
from offing.models.normal import Normal
from offing.models.registry import create_models


def to_groups(forecaster: Forecaster) -> dict[str, xr.Dataset]:
    arrays = {
        "sea": (("lat", "lon"), forecaster.grid.sea),
        "normal": (("cell", "term"), forecaster.normal.coefficients),
        "half_width": (("lead", "cell"), forecaster.half_width),
    }
    attrs = forecaster.attrs | forecaster.description()
    return {
        "model": xr.Dataset(arrays, forecaster.grid.coords, attrs),
        "weights": forecaster.weights,
    }


def from_groups(groups: Mapping[str, xr.Dataset]) -> Forecaster:
    stored = groups["model"]
    attrs = stored.attrs
    (model,) = create_models([attrs["model"]], json.loads(attrs["settings"]))
    dates = (np.datetime64(attrs[key], "D") for key in ("training_start", "training_end"))
    return Forecaster(
        model=model,
        weights=groups["weights"],
        half_width=stored["half_width"].to_numpy(),
        grid=Grid(*(stored[name].to_numpy() for name in ("lat", "lon", "sea"))),
        normal=Normal(stored["normal"].to_numpy(), *dates),
        variable=attrs["variable"],
        attrs=attrs,
        seed=int(attrs["seed"]),
    )
