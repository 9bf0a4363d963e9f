"""Turn the groups of a model file of format 1 into those of format 2, with the same forecasts."""

from collections.abc import Callable, Mapping

import numpy as np
import xarray as xr

from offing.forecasting.uncertainty.paths import DAYS_PAST
from offing.forecasting.uncertainty.pattern import Pattern
from offing.forecasting.uncertainty.seasons import MEASURED_LEADS
from offing.forecasting.uncertainty.variograms import Variograms
from offing.forecasting.weather.calibration import (
    BIAS_HARMONICS,
    SLOPE_TERMS,
    UNKNOWN_SOURCE,
    SourceCalibration,
    as_dataset,
)
from offing.forecasting.weather.inputs import (
    AS_IN_FILES,
    FUTURE_HARMONICS,
    PAST_HARMONICS,
    SEA_LAGS,
)
from offing.io.weather.variables import standard_name
from offing.models.decay import typical_rate
from offing.models.ridge.inputs import WINDOW, Input, Layout
from offing.preprocessing.climatology import TERMS
from offing.preprocessing.grid import Grid

# On a record of three years or more, `local` read these inputs.
LONG = Layout(level_days=(), history=WINDOW)

# On a shorter one it read the day-to-day changes at the first layout's lags. Those are differences
# between the inputs of the second.
CHANGES = Layout(tuple(range(6)), (0, 1, 2, 4), (0, 1, 2, 3, 5), (0, 1, 3))
SHORT = Layout(
    tuple(range(7)), tuple(range(6)), tuple(range(7)), tuple(range(5)), level_days=(), reach=32
)


def migrated(groups: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """The groups as format 2 has them. Those that did not change are passed through."""
    model, weights = groups["model"], groups["weights"]
    if (name := model.attrs["model"]) == "auto":
        if model.sizes["term"] == 1:  # without seasons the drift was zero, whatever its share
            weights = weights.assign(blend=weights["blend"].where(weights["member"] != "drift", 0))
        for member, migrate in WEIGHTS.items():
            weights = migrate(weights, f"{member}.")
    elif name in WEIGHTS:
        weights = WEIGHTS[name](weights, "")
    changed = {"model": _with_all_terms(model).assign(trend_limit=np.inf), "weights": weights}
    changed["calibration"] = _calibration(groups["calibration"], model)
    if "weather" in groups:
        changed["weather"] = _with_sources(_weather(groups["weather"]))
    if "chances" in groups:
        changed["chances"] = _probability_scores(groups["chances"])
    return {**groups, **changed}


def _calibration(calibration: xr.Dataset, model: xr.Dataset) -> xr.Dataset:
    """It held sequences of past errors, in scales. The pattern is measured on them."""
    sequences, scale = calibration["sequences"].to_numpy(), calibration["usual"].to_numpy()[..., 0]
    leads = MEASURED_LEADS[: np.searchsorted(MEASURED_LEADS, len(scale), "right")]
    errors = [sequences[:, lead - 1] * np.nan_to_num(scale[lead - 1], nan=1) for lead in leads]
    grid = Grid(*(model[key].to_numpy() for key in ("lat", "lon", "sea")))
    pattern = Pattern.of(Variograms.of(errors, leads, grid, len(sequences))).sized(
        scale, np.full_like(scale, np.inf)
    )
    rates = typical_rate(len(scale) + np.arange(DAYS_PAST + 1))
    fading = "day_past", np.exp(rates[0] - rates[1:]).astype(np.float32)
    return calibration.assign(fading=fading).assign_attrs(pattern=pattern.to_json())


def _probability_scores(scores: xr.Dataset) -> xr.Dataset:
    """Skill was measured against `climatology` alone, and events were not counted by period."""
    frequency = scores["frequency"].isel(model=0, drop=True)
    return scores.assign(
        mean_probability=scores["frequency"] * np.nan,
        reference=xr.full_like(frequency, "climatology", object),
        enough_events=abs(frequency - 0.5) < 0.49,  # between 1% and 99%
    )


def _with_all_terms(group: xr.Dataset) -> xr.Dataset:
    """A climatology that was a mean alone gets a trend and seasons of zero."""
    padded = group["normal"].pad(term=(0, TERMS - group.sizes["term"]), constant_values=0)
    return group.drop_vars("normal").assign(normal=padded)


def _without_level(weights: xr.Dataset, prefix: str) -> xr.Dataset:
    return weights.assign({f"{prefix}level_share": 0.0})


def _local(weights: xr.Dataset, prefix: str) -> xr.Dataset:
    name = f"{prefix}weights"
    if "cell" in weights[name].dims:
        return weights.assign_attrs({f"{prefix}layout": LONG.attrs["layout"]})
    old, inputs = weights[name].to_numpy(), SHORT.inputs
    new = np.zeros((len(old), len(inputs)), np.float32)
    for column, (kind, series, lag) in zip(old.T, CHANGES.inputs[: old.shape[1]], strict=True):
        new[:, inputs.index(Input(kind, series, lag))] += column
        new[:, inputs.index(Input(kind, series, lag + 1))] -= column
    weights = weights.drop_vars(name).assign({name: (weights[name].dims, new)})
    return weights.assign_attrs({f"{prefix}layout": SHORT.attrs["layout"]})


def _weather(response: xr.Dataset) -> xr.Dataset:
    """A response that did not follow the seasons gets weights of zero for their harmonics."""
    if response.sizes["term"] == TERMS:
        return response
    widened = {}
    for name, harmonics, from_the_sea in (
        ("persistence", PAST_HARMONICS, 0),
        ("to_past", PAST_HARMONICS, len(SEA_LAGS) - 1),
        ("to_coming", FUTURE_HARMONICS, 0),
    ):
        old = response[name].to_numpy()
        weather, sea = np.split(old, [old.shape[-1] - from_the_sea], axis=-1)
        constant = np.eye(1 + 2 * harmonics, dtype=old.dtype)[0]
        widened[name] = response[name].dims, np.concatenate([np.kron(weather, constant), sea], -1)
    return _with_all_terms(response.drop_vars(widened)).assign(widened)


def _with_sources(response: xr.Dataset) -> xr.Dataset:
    """One bias and one share served every source, and no recent run changed them.

    The weather was read at the middle of each zone's first block, in its files' units.
    """
    response = response.rename(site="zone", site_of_cell="zone_of_cell")
    (variables, leads), blocks = response["trust"].shape, response.sizes["any_block"]
    bias = np.zeros((blocks, variables, leads, 1 + 2 * BIAS_HARMONICS), np.float32)
    bias[response["block"].to_numpy(), ..., 0] = response["bias"].to_numpy()[..., None]
    slopes = response["trust"].to_numpy()[..., None] * np.eye(SLOPE_TERMS, dtype=np.float32)[0]
    settled = np.ones(variables, np.float32), np.full((variables, 12), 1e12, np.float32)
    days, names = response.sizes["ahead"], response["variable"].to_numpy().tolist()
    standard = [standard_name(name, {})[0] for name in names]
    if "downward_solar_flux" in standard and "solar_flux" not in standard:
        standard[standard.index("downward_solar_flux")] = "solar_flux"
    added = as_dataset({UNKNOWN_SOURCE: SourceCalibration(bias, slopes, *settled)}).assign(
        block_share=(("zone", "any_block"), np.eye(blocks, dtype="f4")[response["block"].values]),
        covariance=(("innovation", "other_innovation"), np.eye(variables * days, dtype="f4")),
        usual_variance=("ahead", np.zeros(days, np.float32)),
        explained=("lead", np.zeros(days - 1, np.float32)),
    )
    response = response.drop_vars(["trust", "bias"]).merge(added).assign_attrs({AS_IN_FILES: 1})
    return response.assign_coords(variable=standard if len({*standard}) == variables else names)


WEIGHTS: dict[str, Callable[[xr.Dataset, str], xr.Dataset]] = {
    "local": _local,
    "damped": _without_level,
    "climatology": _without_level,
}
