"""A fitted model together with its record: what `fit` returns, and what a model file holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.heatwaves.events import Heatwaves
from offing.diagnostics.heatwaves.thresholds import Baseline, day_of_year
from offing.errors import InputError
from offing.forecasting import format1
from offing.forecasting.distribution import Extras, Numbers
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.issuing import STALE_DAYS, Issued
from offing.forecasting.storage import from_groups, to_groups
from offing.forecasting.training import make_training_set, train
from offing.io.ancillary.weather_files import WeatherLike, open_weather
from offing.io.dates import DAY, DateLike
from offing.io.field import as_field, overlaid, recent_field
from offing.io.files.finding import OUTPUT_MARK, PathLike
from offing.io.writing.atomic import write_dataset
from offing.models.registry import create_models
from offing.report.sites import SitesLike, locate, site_cautions
from offing.report.verdict import judge
from offing.verification.backtest import backtest
from offing.verification.scorecard import Scorecard
from offing.workflows.features import (
    HEATWAVE_HISTORY,
    Usual,
    find_features,
    heatwave_probabilities,
    learn_thresholds,
)
from offing.workflows.results import Report

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

FORMAT_VERSION = 2

HISTORY_DAYS = 45  # shown before a forecast


@dataclass(frozen=True, eq=False, repr=False)
class CheckedModel:
    forecaster: Forecaster
    backtest: Scorecard  # of the same model, fitted without the test days
    usual: Usual  # thresholds for heatwaves or for the Kuroshio's path

    @property
    def days_read(self) -> int:
        """The last days of a record that can change a forecast, or the features in it."""
        return max(self.forecaster.memory, HEATWAVE_HISTORY + 1) + STALE_DAYS

    @property
    def climatology(self) -> FixedClimatology:
        """What the forecast's anomalies are measured from."""
        fitted = self.forecaster
        return FixedClimatology(fitted.climatology, fitted.grid, self.usual.get("heatwaves"))

    def forecast(
        self,
        field: xr.DataArray,
        issued: Issued | None = None,
        *,
        weather: WeatherLike | None = None,
        quantiles: Numbers = None,
        above: Numbers = None,
        paths: int = 0,
    ) -> xr.Dataset:
        """Forecast from the field's last day with data, or from each of the `issued` dates.

        On request it adds `quantiles`, the probability of each value `above`, and sampled `paths`.
        From one issue date, it gives the probability of a heatwave if it has thresholds.
        """
        extras = Extras(quantiles, above, paths)
        field = recent_field(field, self.days_read if issued is None else None)
        known = None if weather is None else open_weather(weather, field)
        forecast, outlook = self.forecaster.outlook(field, issued, known, extras)
        value, base = forecast[field.name].variable, self.climatology
        anomaly = value.values - base.on(forecast["valid"].to_numpy().astype("M8[D]"))
        labels = {"units": value.attrs["units"], "long_name": f"departure from {base.name}"}
        forecast[f"{field.name}_anomaly"] = value.dims, anomaly, labels
        forecast.attrs["climatology"] = base.name
        if "heatwaves" in self.usual and forecast.sizes["issued"] == 1:
            thresholds = self.usual["heatwaves"]
            forecast = forecast.assign(
                heatwave_probabilities(field, forecast, outlook, self.forecaster, thresholds)
            )
        label = {"long_name": "whether the backtest tested this lead"}
        checked = self.backtest.by_lead["checked"].to_numpy()[0]
        return _with_cautions(
            forecast.assign_coords(checked=("lead", checked, label)), self.backtest, field
        )

    def features(self, field: xr.DataArray, forecast: xr.Dataset) -> "Heatwaves | Survey | None":
        """The heatwaves or eddies in a forecast, by the thresholds of the record fitted on."""
        return find_features(as_field(field), forecast, self.usual)

    def report(
        self, field: xr.DataArray, forecast: xr.Dataset | None = None, sites: SitesLike = ()
    ) -> Report:
        """By default on the forecast from the field's last day. `sites` are name: (lat, lon)."""
        forecast = self.forecast(field) if forecast is None else forecast
        recent, last = recent_field(field, self.days_read), forecast.isel(issued=-1)
        newest = recent["time"][-1] - last["issued"] <= STALE_DAYS * DAY
        field = recent if newest else as_field(field)
        grid, issued = self.forecaster.grid, last["issued"].to_numpy().astype("M8[D]")
        days = issued + np.arange(1 - HISTORY_DAYS, forecast.sizes["lead"] + 1) * DAY
        history = (
            overlaid(days, field.sel(time=slice(issued))).compute().to_dataset(name="observed")
        )
        history["normal"] = field.dims, self.climatology.on(days)
        if "heatwaves" in self.usual:
            history["threshold"] = (
                field.dims,
                self.usual["heatwaves"]["threshold"].values[day_of_year(days)],
            )
        places = locate(sites, grid.lat, grid.lon, last["lower"][0].notnull().to_numpy())
        scorecard = self.backtest.up_to(forecast.sizes["lead"])
        forecast = _with_cautions(
            forecast, scorecard, field, site_cautions(places, grid.lat, grid.lon)
        )
        return Report(scorecard, forecast, self.features(field, forecast), history, places)

    def _repr_html_(self) -> str:
        lines = [repr(self)[1:-1], *chain(*judge(self.backtest))]
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + self.backtest._repr_html_()

    def save(self, path: PathLike) -> None:
        """Write one NetCDF file that `load` reads back."""
        root = xr.Dataset(attrs={"format_version": FORMAT_VERSION, **self.forecaster.description()})
        groups = to_groups(self.forecaster) | self.backtest.to_groups()
        groups |= {f"usual_{name}": own for name, own in self.usual.items()}
        write_dataset(path, "model", root, groups)

    def __repr__(self) -> str:
        own = self.forecaster
        return (
            f"<{own.model.name} model of {own.variable}: {own.grid.area.size:,} cells, "
            f"{own.leads} days ahead, fitted on {own.climatology.start} to {own.climatology.end}>"
        )


def _with_cautions(
    forecast: xr.Dataset, scorecard: Scorecard, field: xr.DataArray, more: Sequence[str] = ()
) -> xr.Dataset:
    """Keep the cautions with the forecast, so that whatever reads its file can show them."""
    of_data = forecast.assign_attrs(cautions=field.attrs.get("cautions", ""))
    return forecast.assign_attrs(cautions="\n".join([*judge(scorecard, of_data).cautions, *more]))


def fit(
    field: xr.DataArray,
    model: str = "auto",
    days: int = 7,
    seed: int = 0,
    *,
    test_from: DateLike | None = None,
    truth: xr.DataArray | None = None,
    storms: pd.DataFrame | None = None,
    weather: WeatherLike | None = None,
    above: Numbers = None,
    baseline: Baseline | None = None,
    **settings: Any,
) -> CheckedModel:
    """Backtest a model, then fit it on all of the field's days to forecast up to `days` ahead.

    `test_from`, `truth`, `storms` and `above` are the backtest's. `baseline` is the heatwaves'
    years. Further keywords are the model's settings.
    """
    (chosen,), field = create_models([model], settings), as_field(field)
    known = None if weather is None else open_weather(weather, field)
    usual = learn_thresholds(field, baseline)
    scorecard = backtest(
        field,
        [model],
        days,
        test_from,
        seed,
        truth=truth,
        storms=storms,
        weather=known,
        above=above,
        baseline=usual.get("heatwaves"),
        **settings,
    )
    forecaster = train(
        chosen, make_training_set(field, days, seed, known), str(field.name), field.attrs
    )
    return CheckedModel(forecaster, scorecard, usual)


def load(path: PathLike) -> CheckedModel:
    """Read a model that `save` or `offing train` wrote."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"No such model file: {path}")
    try:
        with xr.open_datatree(path, engine="netcdf4", decode_timedelta=False) as tree:
            if tree.attrs.get(OUTPUT_MARK) != "model":
                raise InputError(f"{path} is not a model file. Make one with `offing train`.")
            if tree.attrs["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} was saved by Offing {tree.attrs['offing_version']}, in a format "
                    "newer than this version reads. Upgrade Offing."
                )
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            if tree.attrs["format_version"] == 1:
                groups = format1.migrated(groups)
        usual = {k.removeprefix("usual_"): own for k, own in groups.items() if "usual_" in k}
        return CheckedModel(from_groups(groups), Scorecard.from_groups(groups), usual)
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or is not a model file.") from error
