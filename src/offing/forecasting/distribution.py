"""A forecast's predictive distribution, laid out as the variables of `forecast.nc`."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.tiles import Cells
from offing.forecasting.ensemble import PATTERN, Ensemble, size_for
from offing.forecasting.forecaster import ISSUED_ATTRS, Forecaster, lead_axis
from offing.forecasting.products import SIDES, Products, any_day_so_far, at_least_any_one_day
from offing.forecasting.uncertainty import logistic
from offing.io.dates import DAY, Dates, Period, dates_of
from offing.io.files.finding import OUTPUT_MARK
from offing.io.grids.file_slice import PROVENANCE
from offing.io.quantities import Values

DIMS = ("issued", "lead", "lat", "lon")
WIDENING = "live_widening"  # the attribute that holds `Forecaster.widening`


@dataclass(frozen=True, eq=False)
class PredictiveDistribution:
    """A fitted model's ensemble from some issue dates, with what it was made from."""

    forecaster: Forecaster
    field: xr.DataArray  # that was forecast
    ensemble: Ensemble
    attrs: dict[str, Any]  # notices and credits

    def with_paths(self, count: int) -> PredictiveDistribution:
        """With an ensemble that is large enough to give so many paths."""
        return replace(self, ensemble=replace(self.ensemble, size=size_for(count)))

    def observed(self, issue: int, days: int, cells: Cells) -> Values:
        """Some cells' values as (day, cell), on so many days up to an issue date."""
        stop = int((self.ensemble.issued[issue] - dates_of(self.field)[0]) // DAY) + 1
        rows, columns = (axis[cells] for axis in self.ensemble.grid.positions)
        maps = self.field.variable[max(stop - days, 0) : stop, rows[0] : rows[-1] + 1].to_numpy()
        values = maps[:, rows - rows[0], columns]
        return np.pad(values, ((days - len(values), 0), (0, 0)), constant_values=np.nan)

    def as_maps(
        self, cells: np.ndarray, long_name: str, dim: str = "", **attrs: str
    ) -> xr.Variable[Any, Any]:
        """An array as a variable of `forecast.nc`. It may have a further first dimension, `dim`."""
        labels = {"units": self.field.attrs["units"], "long_name": long_name, **attrs}
        return xr.Variable(
            [dim, *DIMS] if dim else DIMS, self.forecaster.grid.to_maps(cells), labels
        )

    def to_dataset(self, products: Products, cells: Cells | None = None) -> xr.Dataset:
        """The forecast, its interval and the `products`, laid out as `forecast.nc`.

        With `cells`, the chances on any day are counted in those alone.
        """
        field, ensemble = self.field, self.ensemble
        value, half_width = ensemble.value, logistic.HALF_WIDTH * ensemble.scale
        labels = {key: text for key, text in field.attrs.items() if key not in PROVENANCE}
        lower = np.maximum(value - half_width, ensemble.floor)
        variables = {
            field.name: self.as_maps(value, **labels),
            "lower": self.as_maps(lower, "lower bound of the 90% interval"),
            "upper": self.as_maps(value + half_width, "upper bound of the 90% interval"),
        }
        coords: dict[str, Any] = {
            "issued": ("issued", ensemble.issued.astype("M8[ns]"), ISSUED_ATTRS),
            "lead": lead_axis(ensemble.leads),
            **{
                name: field[name].variable for name in ("lat", "lon", "mdt") if name in field.coords
            },
            "valid": (DIMS[:2], ensemble.valid.astype("M8[ns]"), {"standard_name": "time"}),
        }
        if products.quantiles.size:
            offsets = np.multiply.outer(logistic.quantile(products.quantiles), ensemble.scale)
            quantiles = np.maximum(value + offsets, ensemble.floor)
            variables["quantiles"] = self.as_maps(quantiles, "quantiles", "quantile")
            coords["quantile"] = products.quantiles
        daily, any_day = self._probabilities(products, cells)
        for side in SIDES:
            if own := [n for n, each in enumerate(products.thresholds) if each.side == side]:
                title, name = f"probability {side} the threshold", f"probability_{side}"
                variables[name] = self.as_maps(daily[own], title, side, units="1")
                variables[f"{name}_any_day"] = self.as_maps(
                    any_day[own], f"{title} on any day up to this one", side, units="1"
                )
                values = [each.value for each in products.on_side(side)]
                coords[side] = side, values, {"units": field.attrs["units"]}
        if products.paths:
            labels = {"units": field.attrs["units"], "long_name": "sampled paths"}
            labels |= {"variable": str(field.name)}
            labels |= {k: v for k, v in self.attrs.items() if k in PROVENANCE and v}
            variables["paths"] = xr.Variable(("path", *DIMS), ensemble.maps(products.paths), labels)
        attrs = {"Conventions": "CF-1.8", OUTPUT_MARK: "forecast", **self.forecaster.description()}
        attrs |= self.attrs | products.attrs | {PATTERN: ensemble.pattern.to_json()}
        if (widening := self.forecaster.widening) is not None:
            attrs[WIDENING] = json.dumps([round(float(factor), 3) for factor in widening])
        return xr.Dataset(variables, coords, attrs)

    def _probabilities(self, products: Products, cells: Cells | None) -> tuple[Values, Values]:
        """On each day and on any day so far, as (threshold, issue, lead, cell)."""
        ensemble, floor, thresholds = self.ensemble, self.forecaster.floor, products.thresholds
        daily, any_day = np.full((2, len(thresholds), *ensemble.value.shape), np.nan, np.float32)
        if not thresholds:
            return daily, any_day
        counted = counted_days(products.period, ensemble.valid)
        margins = [
            ensemble.value - (floor.effective_threshold(each.value) if floor else each.value)
            for each in thresholds
        ]
        for number, each in enumerate(thresholds):
            daily[number] = each.from_above(
                logistic.probability_above(margins[number], ensemble.scale)
            )
        for part, errors in ensemble.errors(cells):
            for number, issue in np.ndindex(daily.shape[:2]):
                needed = -margins[number][issue][:, part] / ensemble.scale[issue][:, part]
                happens = thresholds[number].from_above(errors[:, : ensemble.leads] > needed)
                chances = any_day_so_far(happens, counted[issue])
                own = daily[number, issue][:, part]
                any_day[number, issue][:, part] = at_least_any_one_day(chances, own) + 0 * own
        return daily, any_day


def counted_days(period: Period, valid: Dates) -> np.ndarray:
    """Which of the (issue, lead) dates lie in the period of the chances on any day."""
    first, last = valid.min(), valid.max()
    if period.end is not None and not first <= period.end <= last:
        raise InputError(
            f"The period {period} is not within the forecast, which covers {first} to {last}."
        )
    return np.asarray(period.holds(valid))
