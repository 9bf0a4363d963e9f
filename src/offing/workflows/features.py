"""What is in a forecast: heatwaves in temperature; eddies, currents and the Kuroshio in sea level.

Sea level's modules are imported late, so that a temperature forecast does not wait for numba.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves, detect
from offing.diagnostics.heatwaves.probability import LOOK_BACK
from offing.diagnostics.heatwaves.thresholds import (
    Baseline,
    ShortRecord,
    compute_thresholds,
)
from offing.io.dates import DAY
from offing.io.quantities import SEA_LEVELS
from offing.progress import notice

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

# Observed days before a forecast: enough to date a running heatwave, or to draw an eddy's track.
HEATWAVE_HISTORY, EDDY_HISTORY = 730, 60

Thresholds = Mapping[str, xr.Dataset]  # of "heatwaves", or of the path of the "kuroshio"


def thresholds_for_heatwaves(
    field: xr.DataArray, baseline: Baseline | xr.Dataset | None, *, explain: bool = False
) -> xr.Dataset | None:
    """The thresholds of the `baseline` years. By default a short record, or sea level, has none."""
    if isinstance(baseline, xr.Dataset):
        return baseline
    is_wanted = field.name == "sst" or baseline is not None
    try:
        return compute_thresholds(field, baseline) if is_wanted else None
    except ShortRecord as short:
        if baseline is not None:
            raise
        if explain:
            notice(f"No heatwaves are looked for. {short}")
        return None


def thresholds_to_keep(field: xr.DataArray, baseline: Baseline | xr.Dataset | None) -> Thresholds:
    """The thresholds that take a long record to find, and that a model therefore keeps."""
    if (heatwaves := thresholds_for_heatwaves(field, baseline, explain=True)) is not None:
        return {"heatwaves": heatwaves}
    if field.name in SEA_LEVELS:
        from offing.diagnostics.kuroshio import covers_box, path_index, usual_range

        if covers_box(field):  # without the mean flow, which a later run may not be given
            index = path_index(field.drop_vars("mdt", errors="ignore"))
            return {"kuroshio": xr.Dataset({"thresholds": ("bound", list(usual_range(index)))})}
    return {}


def find_features(
    field: xr.DataArray, forecast: xr.Dataset, thresholds: Thresholds
) -> "Heatwaves | Survey | None":
    """The features of a forecast's last issue date, carried on from the observed days."""
    forecast = forecast.isel(issued=[-1])
    issued = forecast["issued"].to_numpy()[0]
    if "heatwaves" in thresholds:
        recent = field.sel(time=slice(issued - HEATWAVE_HISTORY * DAY, issued))
        if len(recent) < LOOK_BACK:
            notice(f"A running heatwave may be missed: the input has only {len(recent)} days.")
        found = detect(recent, None, forecast, False, thresholds["heatwaves"])
        return replace(found, events=found.events[found.events["end"] >= issued])
    if field.name not in SEA_LEVELS:
        return None
    from offing.diagnostics.eddies.survey import survey
    from offing.diagnostics.kuroshio import mean_flow_index

    recent, bounds = field.sel(time=slice(issued - EDDY_HISTORY * DAY, issued)), None
    if (
        "kuroshio" in thresholds
        and np.isfinite(known := thresholds["kuroshio"]["thresholds"].values).all()
    ):
        bounds = tuple(known + mean_flow_index(recent))
    return survey(recent, forecast, thresholds=bounds)
