"""A fitted model as named arrays and attributes, and back. No pickle and no code."""

import json
from collections.abc import Mapping

import numpy as np
import xarray as xr

from offing.forecasting.forecaster import Forecaster
from offing.forecasting.predictor import Predictor
from offing.forecasting.uncertainty.intervals import Calibration
from offing.models.registry import create_models
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.floor import Floor
from offing.preprocessing.grid import Grid

CALIBRATION = {
    "usual": ("lead", "cell", "season_term"),
    "informed": ("lead",),
    "misses": ("tally", "lead", "day"),
    "sequences": ("sample", "path_day", "cell"),
    "fading": ("day_past",),
}


def to_groups(forecaster: Forecaster) -> dict[str, xr.Dataset]:
    arrays = {
        "sea": (("lat", "lon"), forecaster.grid.sea),
        "normal": (("cell", "term"), forecaster.climatology.coefficients),
        "trend_limit": forecaster.climatology.trend_limit,
        "last_days": (("day", "cell"), forecaster.last_days),
    }
    own, response = forecaster.calibration, forecaster.predictor.response
    sizes = {name: (dims, getattr(own, name)) for name, dims in CALIBRATION.items()}
    floor = forecaster.predictor.floor
    groups = {
        "model": xr.Dataset(
            arrays, forecaster.grid.coords, forecaster.attrs | forecaster.description()
        ),
        "weights": forecaster.weights,
        "calibration": xr.Dataset(sizes, attrs={"horizon": own.horizon}),
    }
    groups |= {} if response is None else {"weather": response}
    return groups | ({} if floor is None else {"floor": floor.to_dataset()})


def from_groups(groups: Mapping[str, xr.Dataset]) -> Forecaster:
    stored, sizes = groups["model"], groups["calibration"]
    attrs = stored.attrs
    (model,) = create_models([attrs["model"]], json.loads(attrs["settings"]))
    start, end = (np.datetime64(attrs[key], "D") for key in ("training_start", "training_end"))
    arrays = {name: sizes[name].to_numpy() for name in CALIBRATION}
    floor = Floor.stored_in(groups["floor"]) if "floor" in groups else None
    return Forecaster(
        predictor=Predictor(model, groups["weights"], groups.get("weather"), floor),
        calibration=Calibration(horizon=int(sizes.attrs["horizon"]), end=end, **arrays),
        grid=Grid(*(stored[name].to_numpy() for name in ("lat", "lon", "sea"))),
        climatology=Climatology(
            stored["normal"].to_numpy(), start, end, float(stored["trend_limit"])
        ),
        variable=attrs["variable"],
        attrs=attrs,
        seed=int(attrs["seed"]),
        last_days=stored["last_days"].to_numpy(),
    )
