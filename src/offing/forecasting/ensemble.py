"""A forecast's predictive distribution, and its intervals, quantiles, probabilities and paths."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.forecasting.forecaster import ISSUED_ATTRS, Forecaster, lead_axis
from offing.forecasting.uncertainty import logistic
from offing.forecasting.uncertainty.paths import MOST_PATHS, departures
from offing.io.dates import DAY, Dates
from offing.io.files.finding import OUTPUT_MARK
from offing.io.grids.file_slice import PROVENANCE
from offing.io.quantities import Values

Numbers = float | Sequence[float] | None

DIMS = ("issued", "lead", "lat", "lon")
MOST_NUMBERS = 99  # quantiles or thresholds in one forecast: every percentile


@dataclass(frozen=True, eq=False)
class Products:
    """What a forecast holds on request, besides its value and its 90% interval."""

    quantiles: np.ndarray
    above: np.ndarray  # thresholds
    paths: int

    @classmethod
    def of(cls, quantiles: Numbers = None, above: Numbers = None, paths: int = 0) -> Products:
        """Check a user's request."""
        if not isinstance(paths, Integral) or not 0 <= paths <= MOST_PATHS:
            raise InputError(f"Ask for 0 to {MOST_PATHS} paths, not {paths!r}.")
        return cls(_numbers(quantiles, "quantiles", 0, 1), _numbers(above, "thresholds"), paths)


@dataclass(frozen=True, eq=False)
class PredictiveDistribution:
    """A logistic distribution for each (issue, lead, cell), which are the arrays' dimensions."""

    forecaster: Forecaster
    field: xr.DataArray  # that was forecast
    issued: Dates
    value: Values
    scale: Values  # the expected absolute error
    floor: Values  # it is -inf if the field has none
    attrs: dict[str, Any]  # notices and credits

    @property
    def valid(self) -> Dates:
        """The dates forecast, as (issue, lead)."""
        return self.issued[:, None] + np.arange(1, self.forecaster.leads + 1) * DAY

    def paths(self, count: int = MOST_PATHS) -> Values:
        """Sampled paths as (path, issue, lead, cell)."""
        check_size(count * self.valid.size, *self.forecaster.grid.sea.shape, held=True)
        return self._floored(self.value + self.scale * self._errors(count)[:, None])

    def probabilities_above(self, threshold: float) -> tuple[Values, Values]:
        """The probability of passing a threshold on each day, and on any day up to it."""
        floor = self.forecaster.floor
        margin = self.value - (threshold if floor is None else floor.effective_threshold(threshold))
        daily = logistic.probability_above(margin, self.scale)
        needed, passed = -margin / self.scale, np.zeros_like(daily)
        for errors in self._errors(MOST_PATHS):
            passed += np.logical_or.accumulate(errors > needed, axis=1)
        # A hundred paths cannot resolve a small probability, but it is at least any one day's.
        return daily, np.maximum(passed / MOST_PATHS, np.maximum.accumulate(daily, axis=1))

    def as_maps(
        self, cells: np.ndarray, long_name: str, dim: str = "", **attrs: str
    ) -> xr.Variable[Any, Any]:
        """An array as a variable of `forecast.nc`. It may have a further first dimension, `dim`."""
        labels = {"units": self.field.attrs["units"], "long_name": long_name, **attrs}
        return xr.Variable(
            [dim, *DIMS] if dim else DIMS, self.forecaster.grid.to_maps(cells), labels
        )

    def to_dataset(self, products: Products) -> xr.Dataset:
        """The forecast, its interval and the `products`, laid out as `forecast.nc`."""
        field, half_width = self.field, logistic.HALF_WIDTH * self.scale
        labels = {key: value for key, value in field.attrs.items() if key not in PROVENANCE}
        lower, upper = self._floored(self.value - half_width), self.value + half_width
        variables = {
            field.name: self.as_maps(self.value, **labels),
            "lower": self.as_maps(lower, "lower bound of the 90% interval"),
            "upper": self.as_maps(upper, "upper bound of the 90% interval"),
        }
        coords: dict[str, Any] = {
            "issued": ("issued", self.issued.astype("M8[ns]"), ISSUED_ATTRS),
            "lead": lead_axis(self.forecaster.leads),
            **{
                name: field[name].variable for name in ("lat", "lon", "mdt") if name in field.coords
            },
            "valid": (("issued", "lead"), self.valid.astype("M8[ns]"), {"standard_name": "time"}),
        }
        if products.quantiles.size:
            offsets = np.multiply.outer(logistic.quantile(products.quantiles), self.scale)
            quantiles = self._floored(self.value + offsets)
            variables["quantiles"] = self.as_maps(quantiles, "quantiles", "quantile")
            coords["quantile"] = products.quantiles
        if products.above.size:
            daily, any_day = np.stack([self.probabilities_above(x) for x in products.above], 1)
            title = "probability above the threshold"
            variables["probability_above"] = self.as_maps(daily, title, "above", units="1")
            variables["probability_above_any_day"] = self.as_maps(
                any_day, f"{title} on any day up to this one", "above", units="1"
            )
            coords["above"] = "above", products.above, {"units": field.attrs["units"]}
        if products.paths:
            variables["paths"] = self.as_maps(self.paths(products.paths), "sampled paths", "path")
        attrs = {"Conventions": "CF-1.8", OUTPUT_MARK: "forecast", **self.forecaster.description()}
        return xr.Dataset(variables, coords, attrs | self.attrs)

    def _errors(self, count: int) -> Values:
        """Sequences of errors in units of the scale, as (path, lead, cell)."""
        return departures(self.forecaster.calibration.sequences[:, : self.forecaster.leads], count)

    def _floored(self, values: np.ndarray) -> Values:
        return np.asarray(np.maximum(values, self.floor))


def _numbers(given: Numbers, what: str, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
    """The distinct numbers in rising order. They must lie between `low` and `high`."""
    try:
        numbers = np.unique(np.asarray(() if given is None else given, float))
    except TypeError, ValueError:
        numbers = np.array([np.nan])
    if not np.all((low < numbers) & (numbers < high)) or numbers.size > MOST_NUMBERS:
        between = f" between {low} and {high}" if np.isfinite(low) else ""
        raise InputError(f"Give {what} as up to {MOST_NUMBERS} numbers{between}, not {given!r}.")
    return numbers
