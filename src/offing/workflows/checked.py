"""A fitted model together with its backtest: what `fit` returns, and what a model file holds."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.heatwaves.events import Heatwaves
from offing.diagnostics.heatwaves.forecast import spell_probabilities
from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.errors import InputError
from offing.executor.parallel import batches
from offing.executor.tiles import Cells
from offing.forecasting.distribution import PredictiveDistribution
from offing.forecasting.forecaster import STALE_DAYS, Forecaster
from offing.forecasting.issuing import Issued, check_same_sea, issue_days, issue_forecast
from offing.forecasting.products import Dated, Limits, Numbers, Products
from offing.forecasting.storage import from_groups, read_model_file, to_groups, write_model_file
from offing.io.ancillary.model_runs import ForecastsLike
from offing.io.ancillary.sensors import SensorsLike
from offing.io.dates import DAY, dates_of, has_map
from offing.io.field import as_field, overlay_on_dates, recent_field
from offing.io.files.finding import PathLike
from offing.io.positions import PositionsLike
from offing.io.quantities import SEA_LEVELS
from offing.io.weather.reader import WeatherLike
from offing.models.protocol import Model
from offing.preprocessing.data import Data
from offing.progress import notice
from offing.report.heatwaves import event_table
from offing.report.site_table import site_table
from offing.report.sites import Site, site_cautions
from offing.report.verdict import judge
from offing.verification.scorecard import Scorecard
from offing.workflows.features import HEATWAVE_HISTORY, Thresholds, find_features, spells_ahead
from offing.workflows.outlooks import make_outlooks
from offing.workflows.results import Report
from offing.workflows.sites import SHOWN_DAYS, SensorOutlook, Sites, sensor_cautions

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

BATCH_VALUES = 20_000_000  # of maps that are forecast at once for the sake of some sites

THRESHOLDS_PREFIX = "usual_"  # of their groups in a model file


@dataclass(frozen=True, eq=False, repr=False)
class CheckedModel:
    """A fitted model with the scores of its backtest. `offing.fit` and `offing.load` return one.

    Attributes
    ----------
    backtest : Scorecard
        The scores of the same model when it was fitted without the test days.
    sites : object
        Its ``positions`` are the latitude and longitude of each site that the model keeps.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> model = offing.fit(field, "local", days=3)
    >>> model.backtest.best_model
    'local'
    """

    forecaster: Forecaster
    backtest: Scorecard
    thresholds: Thresholds
    sites: Sites = dataclasses.field(default_factory=Sites)

    @property
    def days_read(self) -> int:
        """How many of a record's last days can change a forecast, or the features in it."""
        return max(self.forecaster.lookback, HEATWAVE_HISTORY + 1) + STALE_DAYS

    def forecast(
        self,
        field: xr.DataArray,
        issued: Issued | None = None,
        *,
        weather: WeatherLike | None = None,
        guidance: ForecastsLike | None = None,
        quantiles: Numbers = None,
        above: Limits = None,
        below: Limits = None,
        period: Dated = None,
        paths: int = 0,
    ) -> xr.Dataset:
        """Forecast the days after an issue date, with a 90% interval.

        Parameters
        ----------
        field : xarray.DataArray
            Daily maps on the model's grid. No day after an issue date affects its forecast.
        issued : date or list of dates, optional
            The issue dates. By default it is the field's last day with data.
        weather : path, xarray.Dataset or list of them, optional
            Past weather and weather forecasts, for a model that was fitted with weather.
        guidance : path, xarray object or list of them, optional
            Another model's forecasts, for a model that was fitted with guidance.
        quantiles : list of float, optional
            Further quantiles to give, such as ``[0.25, 0.75]``.
        above, below : float, list of float or dict, optional
            Thresholds, for each of which to give the probability of passing it on each day, and on
            any day so far. Give them by site as ``{"Farm": 18}``.
        period : pair of dates, optional
            The first and the last day that "any day" covers. By default it is the whole forecast.
        paths : int, default 0
            How many sampled paths to give, up to 10,000. The chances are counted over these, or
            over 100 if that is more.

        Returns
        -------
        xarray.Dataset
            What `forecast.nc` holds: the forecast, its anomaly, and the interval's bounds `lower`
            and `upper`, as (issued, lead, lat, lon). With one issue date, it also holds the
            probability of a heatwave if the model has thresholds for them.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
        >>> forecast = offing.fit(field, "local", days=3).forecast(field, above=25)
        >>> forecast["probability_above"].dims
        ('above', 'issued', 'lead', 'lat', 'lon')
        """
        products = Products.of(quantiles, above, paths, below, period)
        data = self._data(field, issued, weather, guidance)
        return _with_cautions(self._forecast(data, issued, products), self.backtest, data.field)

    def forecast_sites(
        self,
        field: xr.DataArray,
        issued: Issued | None = None,
        sensors: SensorsLike | None = None,
        *,
        sites: PositionsLike = (),
        weather: WeatherLike | None = None,
        guidance: ForecastsLike | None = None,
        quantiles: Numbers = None,
        above: Limits = None,
        below: Limits = None,
        period: Dated = None,
    ) -> pd.DataFrame:
        """Forecast at the model's sites: for the sensor where there is one, or else for the cell.

        Parameters
        ----------
        field : xarray.DataArray
            Daily maps on the model's grid.
        issued : date or list of dates, optional
            The issue dates. No map or reading after one affects its forecast. By default the
            forecast is from the field's last day with data, and uses any newer readings too.
        sensors : dict, optional
            By site, the newest readings of the sensors that the model was fitted with.
        sites : dict, optional
            Places to forecast for, as ``{"Farm": (lat, lon)}``, in place of the model's own.
        weather, guidance, quantiles, above, below, period
            As in `forecast`.

        Returns
        -------
        pandas.DataFrame
            The table of `sites.csv`, with a row for each site, issue date and lead. Its column
            `source` says `sensor` or `cell`.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
        >>> sensors = {"Farm": field[:, 1, 3] - 1.5}
        >>> model = offing.fit(field, days=3, sites={"Farm": (30.4, -44.1)}, sensors=sensors)
        >>> model.forecast_sites(field, sensors=sensors)["source"].tolist()
        ['sensor', 'sensor', 'sensor']
        """
        products, data = (
            Products.of(quantiles, above, 0, below, period),
            self._data(field, issued, weather, guidance, sensors),
        )
        if not (chosen := self.sites.chosen(sites, data.sensors)).positions:
            raise InputError('The model has no sites. Give some, as sites={"Farm": (lat, lon)}.')
        forecasts = self._sensor_outlook(chosen).forecast(data, issued, products)
        for text in sensor_cautions(forecasts):
            notice(text)
        places = chosen.located(self.forecaster, self.forecaster.grid.sea)
        products.check_sites(chosen.positions)
        flows: dict[str, xr.Dataset] = {}
        if cells := [s for s in places if not s.has_sensor or data.field.name in SEA_LEVELS]:
            in_cells, flows = self._in_cells(data, issued, products, cells)
            forecasts = in_cells | forecasts
        attrs = self.forecaster.description() | data.field.attrs | products.attrs
        return site_table(places, forecasts, flows, attrs)

    def outlooks(
        self, field: xr.DataArray, forecast: xr.Dataset | None = None, sites: PositionsLike = ()
    ) -> dict[str, Any]:
        """Give the outlooks that the model was fitted with, each from the forecast's ensemble.

        Parameters
        ----------
        field : xarray.DataArray
            The observed maps.
        forecast : xarray.Dataset, optional
            A result of `forecast`. Its last issue date is used, with its thresholds. By default it
            is the forecast from the field's last day.
        sites : dict, optional
            Places whose cells get the outlooks too. By default they are the model's own.

        Returns
        -------
        dict
            Tables and datasets, by the names of their files: `areas.csv`, `weekly.csv`,
            `weekly.nc`, `heat_stress.csv`, `heat_stress.nc`, `eddy_outlook.csv` and
            `kuroshio_outlook.csv`.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
        >>> model = offing.fit(field, "damped", days=14, outlooks=["weekly"])
        >>> model.outlooks(field)["weekly.csv"]["week"].tolist()
        [1, 2]
        """
        return dict(self.report(field, forecast, sites).outlooks)

    def features(self, field: xr.DataArray, forecast: xr.Dataset) -> "Heatwaves | Survey | None":
        """Find the heatwaves in a forecast of temperature, or the eddies in one of sea level.

        Parameters
        ----------
        field : xarray.DataArray
            The observed maps, from which running heatwaves and the eddies' tracks are continued.
        forecast : xarray.Dataset
            A result of `forecast`. Its last issue date is used.

        Returns
        -------
        object or None
            For temperature, an object with the table `events` and the dataset `maps`. For sea
            level, one with the tables `eddies` and `tracks`. It is None for any other field, and
            for a record of temperature too short to define a heatwave.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
        >>> model = offing.fit(field, "local", days=3)
        >>> model.features(field, model.forecast(field)) is None  # heatwaves need ten years
        True
        """
        return find_features(as_field(field), forecast, self.thresholds)

    def report(
        self,
        field: xr.DataArray,
        forecast: xr.Dataset | None = None,
        sites: PositionsLike = (),
        *,
        weather: WeatherLike | None = None,
        guidance: ForecastsLike | None = None,
        sensors: SensorsLike | None = None,
    ) -> Report:
        """Gather a forecast, its features and the backtest, to show them or to save them.

        Parameters
        ----------
        field : xarray.DataArray
            The observed maps.
        forecast : xarray.Dataset, optional
            A result of `forecast`. By default it is the forecast from the field's last day.
        sites : dict, optional
            Places to report on, as ``{"Farm": (lat, lon)}``. By default they are the model's own.
        weather, guidance
            As in `forecast`. If a `forecast` is given, they serve only for the sensors.
        sensors : dict, optional
            By site, the newest readings of the sensors that the model was fitted with.

        Returns
        -------
        Report
            The page, the figures and the files that `offing forecast` writes.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
        >>> site = {"Farm": (float(field.lat[1]), float(field.lon[2]))}
        >>> report = offing.fit(field, "local", days=3).report(field, sites=site)
        >>> len(report.sites)  # a row for each day ahead
        3
        """
        data = self._data(field, None, weather, guidance, sensors)
        if forecast is None:
            return self.issue_report(data, Products.of(), self.forecaster.leads, sites)
        if data.field["time"][-1] - forecast["issued"][-1] > STALE_DAYS * DAY:
            data = replace(data, field=as_field(field))
        return self._report(data, forecast, sites)

    def save(self, path: PathLike) -> None:
        """Write the model and its backtest to one NetCDF file, which `offing.load` reads.

        Parameters
        ----------
        path : str or pathlib.Path
            The file to write. It holds arrays and settings, and no pickle or code.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
        >>> offing.fit(field, "local", days=3).save("local.model.nc")
        """
        write_model_file(path, self.forecaster.description(), self.to_groups())

    def to_groups(self) -> dict[str, xr.Dataset]:
        """The groups of its file, by name."""
        groups = to_groups(self.forecaster) | self.backtest.to_groups() | self.sites.to_groups()
        return groups | {THRESHOLDS_PREFIX + name: own for name, own in self.thresholds.items()}

    @classmethod
    def from_groups(cls, groups: Mapping[str, xr.Dataset], model: Model | None = None) -> Self:
        """The model that `to_groups` stored. A user's own needs an unfitted `model` too."""
        thresholds = {
            name.removeprefix(THRESHOLDS_PREFIX): group
            for name, group in groups.items()
            if name.startswith(THRESHOLDS_PREFIX)
        }
        fitted, scorecard = from_groups(groups, model), Scorecard.from_groups(groups)
        return cls(fitted, scorecard, thresholds, Sites.from_groups(groups))

    def issue_report(
        self,
        data: Data,
        products: Products,
        days: int,
        sites: PositionsLike,
        attrs: Mapping[str, str] = {},
    ) -> Report:
        """Forecast so many days from the last day of valid data, and report on that.

        The forecast gets any further `attrs`, such as its `title` or more `cautions`.
        """
        data = replace(data, field=data.field[-self.days_read :])
        forecast = self._forecast(data, None, products).isel(lead=slice(days))
        forecast = forecast.assign_attrs({k: text for k, text in attrs.items() if k != "cautions"})
        return self._report(data, forecast, sites, attrs.get("cautions", "").splitlines())

    def _data(
        self,
        field: xr.DataArray,
        issued: Issued | None,
        weather: WeatherLike | None,
        guidance: ForecastsLike | None,
        sensors: SensorsLike | None = None,
    ) -> Data:
        """Validate and read what a user gave in Python, as it was read for the fit."""
        data, fitted = (
            Data(recent_field(field, self.days_read if issued is None else None)),
            self.forecaster,
        )
        check_same_sea(fitted, data.field)
        return data.with_outside(
            fitted.leads, weather, guidance, sensors, sampling=fitted.weather_sampling
        )

    def _in_cells(
        self, data: Data, issued: Issued | None, products: Products, sites: Sequence[Site]
    ) -> tuple[dict[str, xr.Dataset], dict[str, xr.Dataset]]:
        """By site, the forecasts in their cells and any flows. A few dates are held at a time."""
        grid, dates, parts, flows = self.forecaster.grid, dates_of(data.field), [], []
        rows, columns = (
            xr.Variable("site", axis) for axis in np.array([site[3:5] for site in sites]).T
        )
        cells = np.unique([grid.cell_at(site.row, site.column) for site in sites])
        wanted = dates[-1:] if issued is None else dates[issue_days(dates, issued)]
        for batch in batches(wanted.size, BATCH_VALUES // (self.forecaster.leads * grid.sea.size)):
            distribution = issue_forecast(
                self.forecaster, data, None if issued is None else wanted[batch]
            )
            part = self._as_dataset(distribution, products, cells)
            part.update(spell_probabilities(distribution, self.thresholds, products.period, cells))
            parts.append(part.isel(lat=rows, lon=columns))
            flows.append(_flows(part, sites))
        joined = xr.concat(
            parts, "issued", data_vars="minimal", coords="minimal", compat="override"
        )
        forecasts = {site.name: joined.isel(site=number) for number, site in enumerate(sites)}
        return forecasts, {k: xr.concat([each[k] for each in flows], "issued") for k in flows[0]}

    def _sensor_outlook(self, sites: Sites) -> SensorOutlook:
        return SensorOutlook(
            self.forecaster, self._climatology, self.thresholds, self.backtest, sites
        )

    def _forecast(self, data: Data, issued: Issued | None, products: Products) -> xr.Dataset:
        distribution = issue_forecast(self.forecaster, data, issued).with_paths(products.paths)
        forecast = self._as_dataset(distribution, products)
        if distribution.ensemble.issued.size == 1:
            forecast.update(spell_probabilities(distribution, self.thresholds, products.period))
        return forecast

    def _as_dataset(
        self, distribution: PredictiveDistribution, products: Products, cells: Cells | None = None
    ) -> xr.Dataset:
        forecast, climatology = distribution.to_dataset(products, cells), self._climatology
        value = forecast[self.forecaster.variable].variable
        anomaly = value.values - climatology.on(distribution.ensemble.valid)
        labels = {"units": value.attrs["units"], "long_name": f"departure from {climatology.name}"}
        forecast[f"{self.forecaster.variable}_anomaly"] = value.dims, anomaly, labels
        forecast.attrs["climatology"] = climatology.name
        label = {"long_name": "whether the backtest tested this lead"}
        checked = self.backtest.by_lead["checked"].to_numpy()[0]
        return forecast.assign_coords(checked=("lead", checked, label))

    def _report(
        self, data: Data, forecast: xr.Dataset, sites: PositionsLike, cautions: Sequence[str] = ()
    ) -> Report:
        field, grid, last = data.field, self.forecaster.grid, forecast.isel(issued=-1)
        issued = last["issued"].to_numpy().astype("M8[D]")
        days = issued + np.arange(1 - SHOWN_DAYS, forecast.sizes["lead"] + 1) * DAY
        observed = overlay_on_dates(days, field.sel(time=slice(issued))).compute()
        history = observed.to_dataset(name="observed")
        history["normal"] = field.dims, self._climatology.on(days)
        for kind, name in {"heatwaves": "threshold", "cold_spells": "cold_threshold"}.items():
            if kind in self.thresholds:
                threshold = self.thresholds[kind]["threshold"].to_numpy()
                history[name] = field.dims, threshold[day_of_year(days)]
        chosen = self.sites.chosen(sites, data.sensors)
        places = chosen.located(self.forecaster, last["lower"][0].notnull().to_numpy())
        is_live = not has_map(field.sel(time=slice(issued, None)))[1:].any()
        asked, areas = Products.in_forecast(forecast), self.thresholds.get("areas")
        asked.check_sites([*chosen.positions, *(areas["area"].values if areas else ())])
        sensors = self._sensor_outlook(chosen).forecast(data, None if is_live else issued, asked)
        sensors = {name: each.sel(lead=forecast["lead"].values) for name, each in sensors.items()}
        scorecard = self.backtest.up_to(forecast.sizes["lead"])
        of_sites = [
            *cautions,
            *sensor_cautions(sensors),
            *site_cautions(places, grid.lat, grid.lon),
        ]
        forecast = _with_cautions(forecast, scorecard, field, of_sites)
        features = find_features(field, forecast, self.thresholds)
        survey = None if isinstance(features, Heatwaves) else features
        outlooks = make_outlooks(self.forecaster, self.thresholds, field, forecast, places, survey)
        if "cold_spells" in self.thresholds:
            outlooks["cold_spells.csv"] = event_table(
                spells_ahead(field, forecast, self.thresholds["cold_spells"])
            )
        flows = _flows(forecast.isel(issued=[-1]), places)
        return Report(scorecard, forecast, features, history, places, sensors, outlooks, flows)

    @property
    def _climatology(self) -> FixedClimatology:
        """What the forecast's anomalies are measured from."""
        fitted = self.forecaster
        return FixedClimatology(fitted.climatology, fitted.grid, self.thresholds.get("heatwaves"))

    def _repr_html_(self) -> str:
        lines = [repr(self)[1:-1], *chain(*judge(self.backtest))]
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + self.backtest._repr_html_()

    def __repr__(self) -> str:
        fitted, climatology = self.forecaster, self.forecaster.climatology
        return (
            f"<{fitted.model.name} model of {fitted.variable}: {fitted.grid.size:,} cells, "
            f"{fitted.leads} days ahead, fitted on {climatology.start} to {climatology.end}>"
        )


def load(path: PathLike, model: Model | None = None) -> CheckedModel:
    """Read a model that `CheckedModel.save` or `offing train` wrote, in any release.

    Parameters
    ----------
    path : str or pathlib.Path
        The model file.
    model : Model, optional
        If the file holds a model of your own, an object of its class. A copy of that object is
        given the stored settings and `weights`.

    Returns
    -------
    CheckedModel
        The fitted model, with the scores of its backtest.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> offing.fit(field, "damped", days=3).save("damped.model.nc")
    >>> offing.load("damped.model.nc").forecast(field).sizes["lead"]
    3
    """
    try:
        return CheckedModel.from_groups(read_model_file(path), model)
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or is not a model file.") from error


def _flows(forecast: xr.Dataset, sites: Sequence[Site]) -> dict[str, xr.Dataset]:
    """By site, the current and the nearest eddy in a forecast of sea level."""
    if (
        not sites
        or forecast.attrs["variable"] not in SEA_LEVELS
        or min(forecast["upper"].shape[2:]) < 3
    ):
        return {}
    from offing.diagnostics.outlooks.site_flow import flow_at  # numba is slow to import

    flows = flow_at(forecast, [(site.row, site.column) for site in sites])
    return {site.name: flow for site, flow in zip(sites, flows, strict=True)}


def _with_cautions(
    forecast: xr.Dataset, scorecard: Scorecard, field: xr.DataArray, more: Sequence[str] = ()
) -> xr.Dataset:
    """Keep the cautions with the forecast, so that whatever reads its file can show them."""
    of_data = forecast.assign_attrs(cautions=field.attrs.get("cautions", ""))
    return forecast.assign_attrs(cautions="\n".join([*judge(scorecard, of_data).cautions, *more]))
