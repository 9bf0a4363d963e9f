"""The outlooks for areas, weeks and heat stress, as the tables and maps that a forecast writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.heat_stress import WINDOW_DAYS, alert_levels, degree_heating_weeks
from offing.diagnostics.outlooks.places import Places
from offing.diagnostics.outlooks.request import AREAS, HEAT_STRESS, WEEK, WEEKLY
from offing.diagnostics.outlooks.sampling import ALERT_SHARES, DHW, VALUE, Quantity, Sampler
from offing.diagnostics.outlooks.weekly import (
    CATEGORIES,
    by_week,
    interval_of_means,
    middle_months,
    tercile_chances,
    weekly_means,
)
from offing.executor.tiles import Cells
from offing.forecasting.distribution import counted_days
from offing.forecasting.products import Products, any_day_so_far
from offing.forecasting.uncertainty.logistic import BOUNDS
from offing.io.grids.file_slice import provenance, with_cautions
from offing.io.quantities import Values

Outputs = dict[str, pd.DataFrame | xr.Dataset]  # by the name of the file
Columns = Mapping[str, Any]  # arrays as (step, place), (step, 1) or (place,)


@dataclass(frozen=True, eq=False)
class PlaceOutlooks:
    """The outlooks of a `forecast` from one issue date, whose ensemble the `sampler` has."""

    sampler: Sampler
    forecast: xr.Dataset  # as (lead, lat, lon)
    places: Places
    maps: dict[str, Values] = field(default_factory=dict)  # as (step, cell)

    def outputs(self) -> Outputs:
        """Each table and set of maps that the sampler's thresholds ask for."""
        paths = {k: own[:, 0] for k, own in self.sampler.at_places(self.places, self._map).items()}
        kept, outputs = self.sampler.thresholds, Outputs()
        if AREAS in kept:
            outputs["areas.csv"] = self._areas(paths)
        if WEEKLY in kept and self.forecast.sizes["lead"] >= WEEK:
            outputs |= {"weekly.csv": self._weeks(paths[VALUE]), "weekly.nc": self._week_maps()}
        if HEAT_STRESS in kept:
            outputs |= self._heat_stress(paths)
        return outputs

    @property
    def _name(self) -> str:
        return str(self.forecast.attrs["variable"])

    @property
    def _normal(self) -> Values:
        normal = self.forecast[self._name] - self.forecast[f"{self._name}_anomaly"]
        return normal.to_numpy()[:, self.sampler.forecast.ensemble.grid.sea]

    @property
    def _valid(self) -> np.ndarray:
        return self.forecast["valid"].to_numpy().astype("M8[D]")

    def _map(self, cells: Cells, quantity: Quantity) -> None:
        name, paths, known = quantity
        grid, found = self.sampler.forecast.ensemble.grid, dict[str, np.ndarray]()
        if name == VALUE and WEEKLY in self.sampler.thresholds:
            usual = self.sampler.thresholds[WEEKLY]["of_cells"].to_numpy()[:, grid.sea][:, cells]
            found = self._weekly(by_week(paths, 1).mean(axis=2), self._normal[:, cells], usual)
        elif name == DHW or name in ALERT_SHARES:
            found = _summary(name, paths) if name == DHW else {name: paths.mean(axis=0)}
            found = {key: np.where(known, values, np.nan) for key, values in found.items()}
        for key, values in found.items():
            self.maps.setdefault(key, np.full((len(values), grid.size), np.nan, "f4"))[:, cells] = (
                values
            )

    def _weekly(self, means: Values, normal: Values, usual: Values) -> dict[str, Values]:
        """From (path, week, place) means, the daily normal, and the deviations by month."""
        (centre, lower, upper), normal = interval_of_means(means), weekly_means(normal, 0)
        chances = tercile_chances(means - normal, usual[middle_months(self._valid)])
        found = {self._name: centre, "lower": lower, "upper": upper, "normal": normal}
        return found | {f"probability_{k}": own for k, own in zip(CATEGORIES, chances, strict=True)}

    def _areas(self, paths: Mapping[str, Values]) -> pd.DataFrame:
        centre, lower, upper = interval_of_means(paths[VALUE])
        columns = {self._name: centre, "lower": lower, "upper": upper}
        columns["normal"] = self.places.means(self._normal)
        for name in (
            name for name in paths if name.endswith("_share") and name not in ALERT_SHARES
        ):
            columns |= _summary(name, paths[name])
        products = Products.in_forecast(self.forecast)
        counted = counted_days(products.period, self._valid)
        for name, (happens, applies) in self._events(paths[VALUE]).items():
            columns[name] = applies * happens.mean(axis=0)
            columns[f"{name}_any_day"] = applies * any_day_so_far(happens, counted)
        table = self._table(self._days() | columns)
        return (
            table[table.pop("kind") == "area"]
            .rename(columns={"place": "area"})
            .reset_index(drop=True)
        )

    def _weeks(self, paths: Values) -> pd.DataFrame:
        usual = place_deviations(self.sampler, self.places)
        columns = self._weekly(weekly_means(paths, 1), self.places.means(self._normal), usual)
        for name, (happens, applies) in self._events(paths).items():
            columns[f"{name}_any_day"] = applies * by_week(happens, 1).any(axis=2).mean(axis=0)
        return self._table({k: own[:, None] for k, own in self._week_labels().items()} | columns)

    def _week_labels(self) -> dict[str, np.ndarray]:
        days = by_week(self.forecast["valid"].to_numpy(), 0)
        checked = by_week(self.forecast["checked"].to_numpy(), 0).all(axis=1)
        weeks = np.arange(1, len(days) + 1)
        return {"week": weeks, "start": days[:, 0], "end": days[:, -1], "checked": checked}

    def _week_maps(self) -> xr.Dataset:
        names = self._name, "lower", "upper", "normal", *(f"probability_{k}" for k in CATEGORIES)
        units = {k: "1" if "probability" in k else self.forecast[self._name].units for k in names}
        coords = {key: ("week", values) for key, values in self._week_labels().items()}
        dataset = self._dataset("week", units).assign_coords(coords)
        return dataset.assign_attrs(climatology=self.forecast.attrs["climatology"])

    def _heat_stress(self, paths: Mapping[str, Values]) -> Outputs:
        """Lead 0 is the issue day, as it was observed."""
        forecast, warmest = self.sampler.forecast, self.sampler.thresholds[HEAT_STRESS]["mmm"]
        grid = forecast.ensemble.grid
        hotspots = (
            forecast.observed(0, WINDOW_DAYS, np.arange(grid.size)) - warmest.values[grid.sea]
        )
        dhw = degree_heating_weeks(hotspots)
        levels = alert_levels(hotspots[-1:], dhw)
        today = {DHW: dhw} | {
            k: (levels >= 2 + n) + 0 * levels for n, k in enumerate(ALERT_SHARES, 1)
        }
        columns = self._days(observed=True)
        for name, values in today.items():
            first = np.broadcast_to(self.places.means(values), paths[name][:, :1].shape)
            columns |= _summary(name, np.concatenate([first, paths[name]], axis=1))
        units = dict.fromkeys(_summary(DHW, dhw[None]), "degC week") | dict.fromkeys(
            ALERT_SHARES, "1"
        )
        maps = self._dataset("lead", units).assign_coords(self.forecast["valid"].coords)
        maps = maps.rename(
            {name: f"probability_{name.removesuffix('_share')}" for name in ALERT_SHARES}
        )
        maps["mmm"] = warmest.variable
        for name, values in {"observed_dhw": dhw, "observed_alert_level": levels}.items():
            maps[name] = ("lat", "lon"), grid.to_maps(values[0])
        maps.attrs = with_cautions(maps.attrs, warmest.attrs["caution"])
        return {"heat_stress.csv": self._table(columns), "heat_stress.nc": maps}

    def _events(self, paths: Values) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By column: on which paths each threshold is passed, and 1 or NaN for whose it is."""
        products, events = Products.in_forecast(self.forecast), {}
        for each in products.thresholds:
            is_own = np.isin(self.places.names, products.owners.get(str(each), self.places.names))
            applies = np.where(is_own & np.isfinite(paths[0, 0]), 1, np.nan)
            events[each.column] = each.from_above(paths > each.value), applies
        return events

    def _days(self, *, observed: bool = False) -> dict[str, Any]:
        first: dict[str, Any] = {
            "lead": 0,
            "valid": self.forecast["issued"].to_numpy(),
            "checked": True,
        }
        return {
            name: np.append(value, self.forecast[name].to_numpy())[1 - observed :, None]
            for name, value in first.items()
        }

    def _table(self, columns: Columns) -> pd.DataFrame:
        labels = {"place": self.places.names, "kind": self.places.kinds}
        every = {**labels, "issued": self.forecast["issued"].to_numpy(), **columns}
        arrays = np.broadcast_arrays(*map(np.asarray, every.values()))
        table = pd.DataFrame(
            {name: array.T.ravel() for name, array in zip(every, arrays, strict=True)}
        )
        return table.assign(
            checked=table.pop("checked"), simulated="simulated" in self.forecast.attrs
        )

    def _dataset(self, dim: str, units: Mapping[str, str]) -> xr.Dataset:
        grid = self.sampler.forecast.ensemble.grid
        variables = {
            name: ((dim, "lat", "lon"), grid.to_maps(self.maps[name]), {"units": own})
            for name, own in units.items()
        }
        coords = grid.coords | {"issued": self.forecast["issued"].variable}
        return xr.Dataset(variables, coords, {"Conventions": "CF-1.8", **provenance(self.forecast)})


def place_deviations(sampler: Sampler, places: Places) -> Values:
    """The usual deviations of the places' weekly means, as (month, place)."""
    usual, sea = sampler.thresholds[WEEKLY], sampler.forecast.ensemble.grid.sea
    deviations = places.means(usual["of_cells"].to_numpy()[:, sea])
    for number, (name, kind) in enumerate(zip(places.names, places.kinds, strict=True)):
        if kind != "cell":
            deviations[:, number] = usual["of_places"].sel(place=name)
    return deviations


def _summary(name: str, paths: Values) -> dict[str, Values]:
    """The mean of (path, ...) values, and their 90% bounds."""
    lower, upper = np.quantile(paths, BOUNDS, axis=0)
    return {name: paths.mean(axis=0), f"{name}_lower": lower, f"{name}_upper": upper}
