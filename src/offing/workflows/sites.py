"""The sites that a model keeps, and the forecasts for those that have a sensor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.heatwaves.forecast import SPELLS
from offing.diagnostics.heatwaves.sensors import sensor_heatwaves, sensor_threshold
from offing.errors import InputError
from offing.forecasting.distribution import counted_days
from offing.forecasting.forecaster import Forecaster, lead_axis
from offing.forecasting.issuing import Issued, record_to_forecast
from offing.forecasting.products import SIDES, Products, any_day_so_far, at_least_any_one_day
from offing.forecasting.sensors.model import SensorForecast, SensorModel
from offing.forecasting.sensors.offset import offset_on
from offing.forecasting.sensors.sites import forecast_sensors
from offing.forecasting.uncertainty.logistic import LEVEL
from offing.io.ancillary.sensors import Sensor
from offing.io.dates import DAY, Period
from offing.io.positions import Positions, PositionsLike, parse_positions
from offing.io.runs import LIVE_DAYS
from offing.io.sphere import to_points
from offing.preprocessing.data import Data
from offing.preprocessing.grid import Grid
from offing.progress import notice
from offing.report.sites import Site, locate
from offing.report.wording import counted, place_name
from offing.verification.scorecard import Scorecard

FURTHEST_SENSOR_KM = 50  # from its site, by the position in its own file. A judgement

SHOWN_DAYS = 45  # the observed days that a report shows before the forecast

# These are judgements of when to caution: for a reading of so many days' age, for a month that
# departs from the cell by so many times the usual departure, and for a fault within so many days.
OLD_READING, DRIFTED, RECENT_FAULT = 2, 2.5, 7


@dataclass(frozen=True, eq=False)
class Sites:
    """The positions of a model's sites, and the models of their sensors, by name."""

    positions: Positions = field(default_factory=dict)
    sensors: Mapping[str, SensorModel] = field(default_factory=dict)

    def to_groups(self) -> dict[str, xr.Dataset]:
        """For a model file. A group is named by its site's number, since a name may be any text."""
        if not (names := list(self.positions)):
            return {}
        lat, lon = np.array(list(self.positions.values())).T
        groups = {f"sensor_{names.index(k)}": each.to_dataset() for k, each in self.sensors.items()}
        sites = xr.Dataset({"lat": ("site", lat), "lon": ("site", lon)}, {"site": names})
        return {"sites": sites, **groups}

    @classmethod
    def from_groups(cls, groups: Mapping[str, xr.Dataset]) -> Sites:
        if (sites := groups.get("sites")) is None:
            return cls()
        names, lat, lon = (sites[key].to_numpy().tolist() for key in ("site", "lat", "lon"))
        stored = {name: groups.get(f"sensor_{number}") for number, name in enumerate(names)}
        sensors = {k: SensorModel.from_dataset(v) for k, v in stored.items() if v is not None}
        return cls(dict(zip(names, zip(lat, lon, strict=True), strict=True)), sensors)

    def chosen(self, sites: PositionsLike, with_readings: Mapping[str, Sensor]) -> Sites:
        """The sites to forecast for: those given and those with readings, or else all its own."""
        if unknown := [name for name in with_readings if name not in self.sensors]:
            raise InputError(
                f"The model was fitted without a sensor at {unknown[0]!r}. Its sensors are at: "
                f"{', '.join(self.sensors) or 'no site'}. Fit it again with this one."
            )
        given = parse_positions(sites)
        positions = given | {k: self.positions[k] for k in with_readings if k not in given}
        positions = positions if given else dict(self.positions)
        if moved := [
            k for k in self.sensors if positions.get(k, self.positions[k]) != self.positions[k]
        ]:
            lat, lon = self.positions[moved[0]]
            raise InputError(
                f"The model's site {moved[0]!r} has a sensor at {lat:g},{lon:g}. Give the other "
                "position another name, or fit the model again."
            )
        return Sites(positions, {k: each for k, each in self.sensors.items() if k in positions})

    def located(self, forecaster: Forecaster, is_forecast: np.ndarray) -> list[Site]:
        """The sites on the grid. One with no sensor takes a cell that `is_forecast`."""
        grid = forecaster.grid
        return [
            locate(
                {name: at},
                grid.lat,
                grid.lon,
                grid.sea if name in self.sensors else is_forecast,
                self.sensors,
            )[0]
            for name, at in self.positions.items()
        ]


def with_sites(data: Data, sites: PositionsLike) -> Data:
    """Add the sites, and tie each sensor to its site's cell. A site on land is refused."""
    if not (sites or data.sensors):
        return data
    positions, grid = parse_positions(sites), Grid.of(data.field)
    for name, sensor in data.sensors.items():
        if name not in positions:
            if positions.keys() - data.sensors.keys() or sensor.position is None:
                raise InputError(
                    f"The sensor {name!r} has no site of that name. Give one, as --site "
                    f"{name}=LAT,LON. The sites are: {', '.join(positions) or 'none'}."
                )
            positions[name] = sensor.position
        elif sensor.position is not None:
            km = np.linalg.norm(to_points(*sensor.position) - to_points(*positions[name]))
            if km > FURTHEST_SENSOR_KM:
                raise InputError(
                    f"The readings for {name!r} were taken at {place_name(*sensor.position)}, "
                    f"{km:,.0f} km from that site. Correct the site or the file."
                )
    places = {
        site.name: site for site in locate(positions, grid.lat, grid.lon, grid.sea, data.sensors)
    }
    sensors = {
        name: replace(sensor, position=(grid.lat[places[name].row], grid.lon[places[name].column]))
        for name, sensor in data.sensors.items()
    }
    for name, sensor in sensors.items():
        for text in sensor.describe_faults(name, Period()):
            notice(text)
    return replace(data, sites=positions, sensors=sensors)


@dataclass(frozen=True, eq=False)
class SensorOutlook:
    """What is needed to turn the sensors' forecasts into the variables of a forecast."""

    forecaster: Forecaster
    climatology: FixedClimatology
    thresholds: Mapping[str, xr.Dataset]
    scorecard: Scorecard
    sites: Sites

    def forecast(
        self, data: Data, issued: Issued | None, products: Products
    ) -> dict[str, xr.Dataset]:
        """For each sensor: its variables as (issued, lead), its `observed` days, and `cautions`."""
        if not self.sites.sensors:
            return {}
        grid, (record, dates) = (
            self.forecaster.grid,
            record_to_forecast(self.forecaster, data, issued),
        )
        places = [
            p for p in self.sites.located(self.forecaster, grid.sea) if p.name in self.sites.sensors
        ]
        jobs = {
            p.name: (
                grid.cell_at(p.row, p.column),
                self.sites.sensors[p.name],
                data.sensors.get(p.name),
            )
            for p in places
        }
        forecasts = forecast_sensors(self.forecaster, record, jobs, dates, is_live=issued is None)
        results = {}
        for place in places:
            own, given = forecasts[place.name], data.sensors.get(place.name)
            cautions = list(_cautions(place.name, own, given, is_live=issued is None))
            results[place.name] = self._as_dataset(place, own, products).assign_attrs(
                cautions="\n".join(cautions)
            )
        return results

    def _as_dataset(self, site: Site, forecast: SensorForecast, products: Products) -> xr.Dataset:
        model, name, leads = (
            self.sites.sensors[site.name],
            self.forecaster.variable,
            self.forecaster.leads,
        )
        valid, grid = forecast.valid[:, :leads], self.forecaster.grid

        def variable(values: Any, *dims: str) -> tuple[tuple[str, ...], np.ndarray]:
            return (*dims, "issued", "lead"), np.asarray(values, np.float32)[..., :leads]

        offset = offset_on(model.offset, valid, tides=False)
        normal = self.climatology.at(site.row, site.column, valid) + offset
        variables: dict[str, Any] = {
            name: variable(forecast.value),
            f"{name}_anomaly": variable(forecast.value[:, :leads] - normal),
            "lower": variable(forecast.quantile((1 - LEVEL) / 2)),
            "upper": variable(forecast.quantile((1 + LEVEL) / 2)),
            "last_reading": ("issued", forecast.last_reading.astype("M8[ns]")),
        }
        if products.quantiles.size:
            variables["quantiles"] = variable(
                list(map(forecast.quantile, products.quantiles)), "quantile"
            )
        paths, counted = forecast.paths()[..., :leads], counted_days(products.period, valid)

        def any_day(happens: np.ndarray) -> np.ndarray:
            return np.array(list(map(any_day_so_far, happens.swapaxes(0, 1), counted, strict=True)))

        for side in (side for side in SIDES if products.on_side(side)):
            daily = [forecast.probability(each)[:, :leads] for each in products.on_side(side)]
            so_far = [
                any_day(each.from_above(paths > each.value)) for each in products.on_side(side)
            ]
            variables[f"probability_{side}"] = variable(daily, side)
            variables[f"probability_{side}_any_day"] = variable(
                at_least_any_one_day(np.transpose(so_far), np.transpose(daily)).T, side
            )
        for kind, (prefix, _) in SPELLS.items():
            if kind in self.thresholds:
                of_cell = self.thresholds[kind].isel(lat=site.row, lon=site.column)
                threshold = sensor_threshold(model, of_cell, valid)
                inside = sensor_heatwaves(model, of_cell, forecast, forecast.paths())
                variables[f"{prefix}_threshold"] = variable(threshold)
                variables[f"{prefix}_probability"] = variable(inside.mean(axis=0) + 0 * threshold)
                variables[f"{prefix}_probability_any_day"] = variable(
                    any_day(inside) + 0 * threshold
                )
        past = forecast.issued[-1:] + np.arange(1 - SHOWN_DAYS, 1) * DAY
        coords: dict[str, Any] = {
            "issued": forecast.issued.astype("M8[ns]"),
            "lead": lead_axis(leads),
            "valid": (("issued", "lead"), valid.astype("M8[ns]")),
            "checked": ("lead", self._checked(site.name)),
            "lat": grid.lat[site.row],
            "lon": grid.lon[site.column],
            "time": past.astype("M8[ns]"),
            "quantile": products.quantiles,
            **{str(side): [each.value for each in products.on_side(side)] for side in SIDES},
        }
        return xr.Dataset(variables | {"observed": ("time", forecast.sensor.on(past))}, coords)

    def _checked(self, name: str) -> np.ndarray:
        """Whether the backtest could test each lead against that sensor."""
        scores = self.scorecard.further.get("site")
        if scores is None or name not in scores["site"]:
            return np.zeros(self.forecaster.leads, bool)
        return np.asarray(scores["n"].sel(site=name).to_numpy()[0] > 0)


def sensor_cautions(forecasts: Mapping[str, xr.Dataset]) -> Sequence[str]:
    """The cautions of all the results of `SensorOutlook.forecast`."""
    return [line for each in forecasts.values() for line in each.attrs["cautions"].splitlines()]


def _cautions(
    name: str, forecast: SensorForecast, given: Sensor | None, *, is_live: bool
) -> Iterator[str]:
    """On the last issue date."""
    issued, last = forecast.issued[-1], forecast.last_reading[-1]
    fallback = "Its forecast falls back towards the cell's, with a wider interval."
    if np.isnat(last):
        yield f"The sensor of {name} has no reading from the last year. {fallback}"
    elif (age := int((issued - last) // DAY)) >= OLD_READING:
        when = f"{last}, {counted(age, 'day')} before the last map"
        yield f"The last sound reading at {name} is from {when}. {fallback}"
    if given is not None:
        recent = Period(issued - RECENT_FAULT * DAY, issued + is_live * LIVE_DAYS * DAY)
        yield from given.describe_faults(name, recent)
        if is_live and (newest := given.days_with_readings[-1:]) > issued + LIVE_DAYS * DAY:
            yield (
                f"The readings at {name} run to {newest[0]}. Those of more than {LIVE_DAYS} days "
                "after the last map are not used. Update the maps, or replay a past day with --end."
            )
    if abs(forecast.departure[-1]) > DRIFTED:
        side = "above" if forecast.departure[-1] > 0 else "below"
        yield (
            f"The sensor of {name} may have drifted or been moved. Over the last month it read "
            f"much further {side} its cell than it used to."
        )
