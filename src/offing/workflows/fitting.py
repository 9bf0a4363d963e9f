"""`fit` and `backtest`: each checks its arguments into `Data` and a `Plan`, and then runs them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from offing.diagnostics.heat_stress import MonthlyMaximum
from offing.diagnostics.heatwaves.thresholds import Baseline
from offing.diagnostics.outlooks.request import Outlooks
from offing.errors import InputError
from offing.forecasting.products import Limits, Products
from offing.forecasting.sensors.sites import fit_sensors
from offing.forecasting.training import train
from offing.io.ancillary.external_forecasts import ExternalForecasts, read_external_forecasts
from offing.io.ancillary.model_runs import ForecastsLike
from offing.io.ancillary.sensors import SensorsLike
from offing.io.dates import DateLike
from offing.io.positions import PositionsLike
from offing.io.weather.reader import WeatherLike
from offing.models.base.training_set import TrainingSet
from offing.models.protocol import Model
from offing.models.registry import MODELS, check_name, create_models, model_list
from offing.preprocessing.data import Data
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan
from offing.verification.scorecard import Scorecard
from offing.workflows.checked import CheckedModel
from offing.workflows.features import thresholds_to_keep
from offing.workflows.sites import Sites, with_sites


def fit(
    field: xr.DataArray,
    model: str | Model = "auto",
    days: int = 7,
    seed: int = 0,
    *,
    test_from: DateLike | None = None,
    truth: xr.DataArray | None = None,
    storms: pd.DataFrame | None = None,
    weather: WeatherLike | None = None,
    guidance: ForecastsLike | None = None,
    sites: PositionsLike = (),
    sensors: SensorsLike | None = None,
    above: Limits = None,
    below: Limits = None,
    cold: bool = False,
    areas: Mapping[str, Any] | None = None,
    outlooks: str | Sequence[str] = (),
    mmm: MonthlyMaximum | None = None,
    baseline: Baseline | None = None,
    **settings: Any,
) -> CheckedModel:
    """Backtest a model, and then fit it again on all of the field's days.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps, from `open_field` or an array of your own.
    model : str or Model, default "auto"
        The name of a built-in model, or an object of your own that follows `Model`.
    days : int, default 7
        How many days ahead to forecast, from 1 to 42.
    seed : int, default 0
        The seed of every random choice.
    test_from, truth, storms, above, below
        These change only the backtest. See `backtest`.
    cold : bool, default False
        Whether to forecast cold spells too. Like heatwaves, they need ten years.
    areas : dict, optional
        Polygons to forecast for, as ``{"Reserve": "reserve.geojson"}``. Each may also be parsed
        GeoJSON or a shapely polygon.
    outlooks : list of str, optional
        Any of "weekly", "heat-stress", "eddies" and "drift". The backtest scores them, and
        `CheckedModel.outlooks` gives all but the last. Areas, or over 30 days, imply "weekly".
    mmm : float or xarray.DataArray, optional
        For heat stress, as in `heat_stress`.
    weather : path, xarray.Dataset or list of them, optional
        Past weather, and any archive of weather forecasts.
    guidance : path, xarray object or list of them, optional
        An archive of another model's forecasts, as (issued, lead, lat, lon) on any grid, or a
        folder with a file for each run. Its bias is removed, and it is blended in if it helps.
    sites : dict, optional
        Places to forecast for, as ``{"Farm": (lat, lon)}``.
    sensors : dict, optional
        By site, the readings of its own sensor: paths, or an xarray.DataArray.
    baseline : str or pair of int, optional
        The years that define a heatwave, such as "1983-2012". By default they are the first 30.
    **settings
        The model's settings, such as ``effort=2``.

    Returns
    -------
    CheckedModel
        The fitted model, with the scores of its backtest.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> model = offing.fit(field, days=3)
    >>> model.forecast(field)["sst"].shape
    (1, 3, 4, 5)
    """
    models = create_models([model], settings)
    plan = Plan(models, days, seed, test_from, baseline, Products.of(above=above, below=below))
    plan = replace(plan, outlooks=Outlooks.of(days, outlooks, areas, cold, mmm))
    data = Data.from_arrays(field, truth, storms)
    data = data.with_outside(days, weather, guidance, sensors, maps=plan.reads_weather_maps)
    return fit_plan(with_sites(data, sites), plan)


def backtest(
    field: xr.DataArray,
    models: str | Model | Sequence[str | Model] = "auto",
    days: int = 7,
    test_from: DateLike | None = None,
    seed: int = 0,
    *,
    truth: xr.DataArray | None = None,
    storms: pd.DataFrame | None = None,
    weather: WeatherLike | None = None,
    guidance: ForecastsLike | None = None,
    sites: PositionsLike = (),
    sensors: SensorsLike | None = None,
    hindsight: bool = False,
    above: Limits = None,
    below: Limits = None,
    cold: bool = False,
    areas: Mapping[str, Any] | None = None,
    outlooks: str | Sequence[str] = (),
    mmm: MonthlyMaximum | None = None,
    against: ExternalForecasts = (),
    baseline: Baseline | xr.Dataset | None = None,
    seeds: int = 1,
    keep_forecasts: bool = False,
    **settings: Any,
) -> Scorecard:
    """Score models on days that they never saw, beside the free baselines.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps, from `open_field` or an array of your own.
    models : str, Model or list of them, default "auto"
        Names of built-in models, and objects of your own that follow `Model`. The baselines
        (persistence, climatology and damped) are always scored too.
    days : int, default 7
        How many days ahead to forecast, from 1 to 42.
    test_from : str or date, optional
        The first test day. The models learn only from earlier days. By default the last 15% of the
        days are tested.
    seed : int, default 0
        The seed of every random choice.
    truth : xarray.DataArray, optional
        A second field on the same grid, to score against instead of `field`.
    storms : pandas.DataFrame, optional
        Tracks from `read_storms`, to compare the error near storms with that elsewhere.
    weather : path, xarray.Dataset or list of them, optional
        Past weather, and any archive of weather forecasts.
    guidance : path, xarray object or list of them, optional
        An archive of another model's forecasts, as (issued, lead, lat, lon) on any grid, or a
        folder with a file for each run. Its bias is removed, and it is blended in if it helps.
    sites : dict, optional
        Places to forecast for, as ``{"Farm": (lat, lon)}``.
    sensors : dict, optional
        By site, the readings of its own sensor: paths, or an xarray.DataArray.
    hindsight : bool, default False
        Whether the weather that followed stands for a perfect weather forecast. The scores are
        then an upper bound, and are labelled so.
    above, below : float or list of float, optional
        Thresholds. The probability of passing each is scored too.
    cold, areas, outlooks, mmm
        As in `fit`. The scorecard's `outlook_scores` then has their scores.
    against : paths, or dict of xarray.DataArray, optional
        Forecasts that were made elsewhere, in any form that `guidance` takes, to score too.
    baseline : str, pair of int or xarray.Dataset, optional
        The years that define a heatwave, or thresholds from `heatwave_thresholds`.
    seeds : int, default 1
        How many times to fit each model, with seeds counted up from `seed`. The scorecard's
        `seed_scores` then show the spread, and its `ranking` allows for it.
    keep_forecasts : bool, default False
        Whether to keep each model's forecasts, as the scorecard's `forecasts`.
    **settings
        Settings, each of which goes to the models that have it.

    Returns
    -------
    Scorecard
        The scores by lead, by cell and by date.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> scorecard = offing.backtest(field, ["auto", "local"], days=3)
    >>> scorecard.by_lead["rmse"].shape  # two models and three baselines, at three leads
    (5, 3)
    """
    chosen, products = (
        create_models(model_list(models), settings),
        Products.of(above=above, below=below),
    )
    plan = Plan(chosen, days, seed, test_from, baseline, products, seeds, keep_forecasts)
    plan = replace(plan, outlooks=Outlooks.of(days, outlooks, areas, cold, mmm))
    data = Data.from_arrays(field, truth, storms)
    data = data.with_outside(days, weather, guidance, sensors, maps=plan.reads_weather_maps)
    return backtest_plan(with_sites(data, sites).with_hindsight(hindsight), plan, against)


def fit_plan(data: Data, plan: Plan) -> CheckedModel:
    """The steps of `fit`."""
    (model,), thresholds = plan.models, thresholds_to_keep(data, plan, explain=True)
    with plan.blas_threads():
        scorecard = Backtest.of(data, plan, thresholds).run()
        training = TrainingSet.of(data.record, plan.days, plan.seed)
        forecaster = train(model, training)
    sensors = fit_sensors(forecaster, training.record, data.sensors) if data.sensors else {}
    return CheckedModel(forecaster, scorecard, thresholds, Sites(data.sites, sensors))


def backtest_plan(data: Data, plan: Plan, against: ExternalForecasts) -> Scorecard:
    """The steps of `backtest`."""
    external = read_external_forecasts(against, data.field, plan.days)
    for name in external:
        check_name(name, [*MODELS, *plan.names])
    if not (plan.models or external):
        raise InputError("No model was given.")
    if external and plan.test_from is None:
        plan = replace(plan, test_from=max(runs.issued[0] for runs in external.values()))
    thresholds = thresholds_to_keep(data, plan, explain=False)
    with plan.blas_threads():
        return Backtest.of(replace(data, external_forecasts=external), plan, thresholds).run()
