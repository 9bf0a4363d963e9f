"""A model file, and a forecaster as its groups. They hold no pickle and no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.forecasting import format1
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.guidance.blending import Guided
from offing.forecasting.uncertainty.intervals import Calibration
from offing.forecasting.uncertainty.pattern import Pattern
from offing.forecasting.weather.correction import WeatherCorrected
from offing.io.files.finding import OUTPUT_MARK, PathLike
from offing.io.writing.atomic import write_dataset
from offing.models.base.wrapper import layers_of
from offing.models.protocol import Model
from offing.models.registry import MODELS, create_models
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.floor import Floor
from offing.preprocessing.grid import Grid

FORMAT_VERSION = 2

# Each array of a `Calibration`, with its name and dimensions in the file.
CALIBRATION_ARRAYS = {
    "scale": ("usual", ("lead", "cell", "season_term")),
    "weather_factor": ("informed", ("lead",)),
    "misses": ("misses", ("tally", "lead", "day")),
    "fading": ("fading", ("day_past",)),
}


def write_model_file(
    path: PathLike, description: Mapping[str, Any], groups: Mapping[str, xr.Dataset]
) -> None:
    root = xr.Dataset(attrs={"format_version": FORMAT_VERSION, **description})
    write_dataset(path, "model", root, groups)


def read_model_file(path: PathLike) -> dict[str, xr.Dataset]:
    """The groups by name, converted to the current format."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"No such model file: {path}")
    with xr.open_datatree(path, engine="netcdf4", decode_timedelta=False) as tree:
        if tree.attrs.get(OUTPUT_MARK) != "model":
            raise InputError(f"{path} is not a model file. Make one with `offing train`.")
        if tree.attrs["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} was saved by Offing {tree.attrs['offing_version']}, in a format newer "
                "than this version reads. Upgrade Offing."
            )
        groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
        return format1.migrated(groups) if tree.attrs["format_version"] == 1 else groups


def to_groups(forecaster: Forecaster) -> dict[str, xr.Dataset]:
    """The groups by name. The manual's page on outputs says what each holds."""
    calibration, correction = forecaster.calibration, forecaster.correction
    preprocessing = {
        "sea": (("lat", "lon"), forecaster.grid.sea),
        "normal": (("cell", "term"), forecaster.climatology.coefficients),
        "trend_limit": forecaster.climatology.trend_limit,
        "last_days": (("day", "cell"), forecaster.last_days),
    }
    attrs = {**forecaster.attrs, **forecaster.description()}
    groups = {
        "model": xr.Dataset(preprocessing, forecaster.grid.coords, attrs),
        "weights": layers_of(forecaster.model)[-1].stored_weights(),
        "calibration": xr.Dataset(
            {
                key: (dims, getattr(calibration, name))
                for name, (key, dims) in CALIBRATION_ARRAYS.items()
            },
            attrs={"horizon": calibration.horizon, "pattern": calibration.pattern.to_json()},
        ),
    }
    if correction is not None:
        groups["weather"] = correction.weights
    if forecaster.guided is not None:
        groups["guidance"] = forecaster.guided.weights
    if forecaster.floor is not None:
        groups["floor"] = forecaster.floor.to_dataset()
    return groups


def from_groups(groups: Mapping[str, xr.Dataset], unfitted: Model | None = None) -> Forecaster:
    """The forecaster that `to_groups` stored. A user's model needs an `unfitted` object too."""
    stored, calibration = groups["model"], groups["calibration"]
    attrs, name = stored.attrs, stored.attrs["model"]
    if unfitted is None and name not in MODELS:
        raise InputError(
            f"Unknown model {name!r}. If it is your own, load it in Python, and give an object of "
            "its class: offing.load(path, model=YourModel())."
        )
    (model,) = create_models([name if unfitted is None else unfitted], {})
    if model.name != name:
        raise InputError(f"The file holds the model {name!r}, not {model.name!r}.")
    model = model.with_settings(json.loads(attrs["settings"])).with_weights(groups["weights"])
    if "weather" in groups:
        model = WeatherCorrected(model).with_weights(groups["weather"])
    if "guidance" in groups:
        model = Guided(model).with_weights(groups["guidance"])
    start, end = (np.datetime64(attrs[key], "D") for key in ("training_start", "training_end"))
    arrays = {name: calibration[key].to_numpy() for name, (key, _) in CALIBRATION_ARRAYS.items()}
    horizon, pattern = int(calibration.horizon), Pattern.from_json(calibration.pattern)
    return Forecaster(
        model=model,
        floor=Floor.from_dataset(groups["floor"]) if "floor" in groups else None,
        calibration=Calibration(horizon=horizon, end=end, pattern=pattern, **arrays),
        grid=Grid(*(stored[key].to_numpy() for key in ("lat", "lon", "sea"))),
        climatology=Climatology(stored["normal"].values, start, end, float(stored["trend_limit"])),
        variable=attrs["variable"],
        attrs=attrs,
        seed=int(attrs["seed"]),
        last_days=stored["last_days"].to_numpy(),
    )
