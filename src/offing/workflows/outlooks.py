"""What a model keeps for its outlooks, and the tables and maps that it makes from a forecast.

Sea level's modules are imported late, so that a temperature forecast does not wait for numba.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.heat_stress import maximum_monthly_mean
from offing.diagnostics.heatwaves.thresholds import baseline_period
from offing.diagnostics.outlooks.request import AREAS, DRIFT, EDDIES, HEAT_STRESS, WEEKLY
from offing.forecasting.distribution import PredictiveDistribution
from offing.forecasting.ensemble import Ensemble
from offing.forecasting.forecaster import Forecaster
from offing.io.dates import DAY
from offing.preprocessing.data import Data
from offing.progress import notice, step
from offing.report.sites import Site
from offing.verification.plan import Plan

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey
    from offing.diagnostics.outlooks.tables import Outputs


def kept_for_outlooks(
    data: Data, plan: Plan, heatwaves: xr.Dataset | None
) -> dict[str, xr.Dataset]:
    """By the name of each outlook in the plan, what it needs from the whole record."""
    field, asked, kept = data.field, plan.outlooks, dict[str, xr.Dataset]()
    if not (asked.kinds or asked.areas):
        return kept
    from offing.diagnostics.outlooks.places import Places, area_masks
    from offing.diagnostics.outlooks.weekly import usual_deviations

    asked.check_field(field)
    if DRIFT in asked.kinds:
        from offing.diagnostics.drift.drifters import drift_days

        drift_days(field, None, None)  # refuses an anomaly with no mean flow
    kept |= {
        kind: xr.Dataset(attrs={"outlook": kind}) for kind in (EDDIES, DRIFT) if kind in asked.kinds
    }
    grid = data.record.grid
    if asked.areas:
        kept[AREAS] = area_masks(asked.areas, grid)
    if HEAT_STRESS in asked.kinds:
        kept[HEAT_STRESS] = maximum_monthly_mean(field, asked.mmm).to_dataset()
    if WEEKLY in asked.kinds:
        step("Finding the normal range of weekly means")
        climatology = FixedClimatology(data.record.fit_climatology(), grid, heatwaves)
        if heatwaves is not None and not isinstance(plan.baseline, xr.Dataset):
            field = field.sel(time=slice(*baseline_period(field, plan.baseline)))
        kept[WEEKLY] = usual_deviations(field, climatology, Places.of(grid, kept.get(AREAS), {}))
        if kept[WEEKLY]["of_places"].isnull().all():
            notice("The weeks get no chances of being above or below normal. Those need two years.")
    return kept


def make_outlooks(
    forecaster: Forecaster,
    kept: Mapping[str, xr.Dataset],
    field: xr.DataArray,
    forecast: xr.Dataset,
    sites: Sequence[Site],
    survey: "Survey | None",
) -> "Outputs":
    """The outlooks from a forecast's last issue date, by the names of their files."""
    if not kept.keys() & {AREAS, WEEKLY, HEAT_STRESS, EDDIES}:
        return {}
    from offing.diagnostics.outlooks.places import Places
    from offing.diagnostics.outlooks.sampling import Sampler
    from offing.diagnostics.outlooks.tables import Outputs, PlaceOutlooks

    step("Making the outlooks")
    grid, latest, outputs = forecaster.grid, forecast.isel(issued=-1), Outputs()
    ensemble = Ensemble.in_forecast(forecast.isel(issued=[-1]), grid.sea)
    if forecaster.floor is not None:  # a forecast shows the floor only where it cuts the interval
        lowest = np.fmin(
            forecaster.floor.value, latest["lower"].to_numpy()[:, grid.sea].min(axis=0)
        )
        ensemble = replace(ensemble, floor=lowest[None, None])
    if kept.keys() & {AREAS, WEEKLY, HEAT_STRESS}:
        cells = {site.name: grid.cell_at(site.row, site.column) for site in sites}
        sampler = Sampler(PredictiveDistribution(forecaster, field, ensemble, {}), kept)
        outputs |= PlaceOutlooks(sampler, latest, Places.of(grid, kept.get(AREAS), cells)).outputs()
    if EDDIES in kept and survey is not None:
        outputs |= eddy_outlooks(survey, latest, ensemble)
    return outputs


def eddy_outlooks(survey: "Survey", latest: xr.Dataset, ensemble: Ensemble) -> "Outputs":
    """The futures of the eddies that a survey has on the issue date, and of any Kuroshio in it."""
    from offing.diagnostics.outlooks.eddies import eddy_table, follow_eddies
    from offing.diagnostics.outlooks.kuroshio import kuroshio_events, kuroshio_table

    step("Following the eddies through the ensemble")
    issued, paths = latest["issued"].to_numpy(), ensemble.maps(ensemble.size)[:, 0]
    today = survey.eddies[survey.eddies["time"] == issued]
    futures = follow_eddies(today, paths, ensemble.grid.lat, ensemble.grid.lon)
    outputs: Outputs = {"eddy_outlook.csv": eddy_table(today, futures, latest)}
    if survey.kuroshio is not None:
        low, high = survey.kuroshio[["looping_below", "leaping_above"]].iloc[0]
        last_map = survey.line.sel(time=slice(issued - DAY / 2, issued))
        found = kuroshio_events(last_map, paths, futures.anticyclones, (low, high))
        outputs["kuroshio_outlook.csv"] = kuroshio_table(*found, latest)
    return outputs
