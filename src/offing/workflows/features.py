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
    sign_of,
)
from offing.errors import InputError
from offing.io.dates import DAY
from offing.io.quantities import SEA_LEVELS
from offing.preprocessing.data import Data
from offing.progress import notice
from offing.verification.plan import Plan
from offing.workflows.outlooks import kept_for_outlooks

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

# Observed days before a forecast: enough to date a running heatwave, or to draw an eddy's track.
HEATWAVE_HISTORY, EDDY_HISTORY = 730, 60

Thresholds = Mapping[
    str, xr.Dataset
]  # of "heatwaves", "cold_spells", the "kuroshio" and the outlooks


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


def thresholds_to_keep(data: Data, plan: Plan, *, explain: bool) -> Thresholds:
    """What takes a long record to find, and what a model therefore keeps."""
    heatwaves = thresholds_for_heatwaves(data.field, plan.baseline, explain=explain)
    kept = _kuroshio_thresholds(data.field) if heatwaves is None else {"heatwaves": heatwaves}
    if plan.outlooks.cold:
        if isinstance(plan.baseline, xr.Dataset):
            raise InputError("For cold spells, give the baseline as years.")
        kept["cold_spells"] = compute_thresholds(data.field, plan.baseline, cold=True)
    kept |= kept_for_outlooks(data, plan, heatwaves)
    plan.products.check_sites([*data.sites, *plan.outlooks.areas])
    return kept


def _kuroshio_thresholds(field: xr.DataArray) -> dict[str, xr.Dataset]:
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
        if (days := len(field.sel(time=slice(issued)))) < LOOK_BACK:
            notice(f"A running heatwave may be missed: the input has only {days} days.")
        return spells_ahead(field, forecast, thresholds["heatwaves"])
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


def spells_ahead(field: xr.DataArray, forecast: xr.Dataset, thresholds: xr.Dataset) -> Heatwaves:
    """The heatwaves or cold spells that run on a forecast's last issue date, or begin after it."""
    issued = forecast["issued"].to_numpy()[-1]
    recent = field.sel(time=slice(issued - HEATWAVE_HISTORY * DAY, issued))
    found = detect(recent, None, forecast.isel(issued=[-1]), sign_of(thresholds) < 0, thresholds)
    return replace(found, events=found.events[found.events["end"] >= issued])
