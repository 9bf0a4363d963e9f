"""What is in a forecast: heatwaves in temperature; eddies, currents and the Kuroshio in sea level.

Sea level's modules are imported late, so that a temperature forecast does not wait for numba.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves, detect
from offing.diagnostics.heatwaves.ice import ice_temperature, path_thresholds
from offing.diagnostics.heatwaves.probability import LOOK_BACK, in_heatwave
from offing.diagnostics.heatwaves.thresholds import (
    Baseline,
    ShortRecord,
    day_of_year,
    heatwave_thresholds,
)
from offing.executor.parallel import batches
from offing.forecasting.distribution import PredictiveDistribution
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.uncertainty.logistic import LEVEL
from offing.forecasting.uncertainty.paths import DAYS_PAST, MOST_PATHS, continued_paths
from offing.io.dates import DAY
from offing.io.quantities import SEA_LEVELS
from offing.progress import notice
from offing.verification.significance import ratio

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

# Observed days before a forecast: enough to date a running heatwave, or to draw an eddy's track.
HEATWAVE_HISTORY, EDDY_HISTORY = 730, 60

Usual = Mapping[str, xr.Dataset]


def learn_thresholds(field: xr.DataArray, baseline: Baseline | None) -> dict[str, xr.Dataset]:
    """The thresholds that take a long record to find, and that a model therefore keeps."""
    if field.name == "sst" or baseline is not None:
        try:
            return {"heatwaves": heatwave_thresholds(field, baseline)}
        except ShortRecord as short:
            if baseline is not None:
                raise
            notice(f"No heatwaves are looked for. {short}")
    elif field.name in SEA_LEVELS:
        from offing.diagnostics.kuroshio import covers_box, path_index, usual_range

        if covers_box(field):  # without the mean flow, which a later run may not be given
            index = path_index(field.drop_vars("mdt", errors="ignore"))
            return {"kuroshio": xr.Dataset({"thresholds": ("bound", list(usual_range(index)))})}
    return {}


def find_features(
    field: xr.DataArray, forecast: xr.Dataset, usual: Usual
) -> "Heatwaves | Survey | None":
    """The features of a forecast's last issue date, carried on from the observed days."""
    forecast = forecast.isel(issued=[-1])
    issued = forecast["issued"].to_numpy()[0]
    if "heatwaves" in usual:
        recent = field.sel(time=slice(issued - HEATWAVE_HISTORY * DAY, issued))
        if len(recent) < LOOK_BACK:
            notice(f"A running heatwave may be missed: the input has only {len(recent)} days.")
        found = detect(recent, None, forecast, False, usual["heatwaves"])
        return replace(found, events=found.events[found.events["end"] >= issued])
    if field.name not in SEA_LEVELS:
        return None
    from offing.diagnostics.eddies.survey import survey
    from offing.diagnostics.kuroshio import mean_flow_index

    recent, bounds = field.sel(time=slice(issued - EDDY_HISTORY * DAY, issued)), None
    if "kuroshio" in usual and np.isfinite(known := usual["kuroshio"]["thresholds"].values).all():
        bounds = tuple(known + mean_flow_index(recent))
    return survey(recent, forecast, thresholds=bounds)


def heatwave_probabilities(
    field: xr.DataArray,
    forecast: xr.Dataset,
    outlook: PredictiveDistribution,
    forecaster: Forecaster,
    thresholds: xr.Dataset,
) -> dict[str, xr.Variable]:
    """The heatwave variables of a forecast with one issue date, as counts over its paths."""
    sea, leads = outlook.grid.sea, forecast.sizes["lead"]
    issued = forecast["issued"].to_numpy().astype("M8[D]")
    days = issued + np.arange(1 - LOOK_BACK, leads + DAYS_PAST + 1) * DAY
    threshold = thresholds["threshold"].to_numpy()[day_of_year(days)][:, sea]
    before = days[:LOOK_BACK].astype("M8[ns]")
    recent = field.sel(time=slice(*before[[0, -1]])).reindex(time=before).to_numpy()[:, sea]
    ice, usual = ice_temperature(thresholds)[sea], forecaster.climatology.on(days[LOOK_BACK:]).T
    behind = recent - np.maximum(threshold[:LOOK_BACK], ice)
    limit = path_thresholds(threshold[LOOK_BACK:], ice, recent[-1]) - usual
    anomaly, scale = outlook.value[0] - usual[:leads], outlook.scale[0]
    judged = np.isfinite(anomaly + threshold[LOOK_BACK:][:leads])

    daily, any_day = np.empty((2, *anomaly.shape), np.float32)
    area = np.zeros((MOST_PATHS, leads))
    for cells in batches(anomaly.shape[1], 1000):
        paths = continued_paths(
            anomaly[:, cells],
            scale[:, cells],
            outlook.sequences[..., cells],
            forecaster.calibration.fading,
        )
        inside = in_heatwave(behind[:, cells], paths - limit[:, cells]) & judged[:, cells]
        daily[:, cells] = inside.mean(axis=0)
        any_day[:, cells] = np.logical_or.accumulate(inside, axis=1).mean(axis=0)
        area += inside @ outlook.grid.area[cells]
    shares = ratio(area, judged @ outlook.grid.area.astype(float))
    low, high = np.quantile(shares, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)

    labels = {"units": "1", "baseline": thresholds.attrs["baseline"]}
    chance, share = "probability of a marine heatwave", "share of the sea in a marine heatwave"
    maps = {
        "heatwave_probability": (np.where(judged, daily, np.nan), chance),
        "heatwave_probability_any_day": (
            np.where(np.logical_or.accumulate(judged), any_day, np.nan),
            f"{chance} on any day up to this one",
        ),
    }
    series = {
        "heatwave_share": (shares.mean(axis=0), f"expected {share}"),
        "heatwave_share_lower": (low, f"lower bound of the 90% interval of the {share}"),
        "heatwave_share_upper": (high, f"upper bound of the 90% interval of the {share}"),
    }
    return {
        name: outlook.maps(values[None], title, **labels) for name, (values, title) in maps.items()
    } | {
        name: xr.Variable(("issued", "lead"), values[None], {"long_name": title, **labels})
        for name, (values, title) in series.items()
    }
