"""Forecasts and their scales as the variables of `forecast.nc`."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.forecasting.uncertainty import logistic as distribution
from offing.forecasting.uncertainty.paths import MOST_PATHS, departures
from offing.io.quantities import Values
from offing.preprocessing.floor import Floor
from offing.preprocessing.grid import Grid

Numbers = float | Sequence[float] | None

DIMS = ("issued", "lead", "lat", "lon")


def as_numbers(given: Numbers, what: str, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
    try:
        numbers = np.unique(np.asarray(() if given is None else given, float))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.all((low < numbers) & (numbers < high)) or numbers.size > 99:
        between = f" between {low} and {high}" * bool(np.isfinite(low))
        raise InputError(f"Give {what} as up to 99 numbers{between}, not {given!r}.")
    return numbers


@dataclass(frozen=True)
class Extras:
    """What a forecast holds on request."""

    quantiles: Numbers = None
    above: Numbers = None
    paths: int = 0

    def __post_init__(self) -> None:
        as_numbers(self.quantiles, "quantiles", 0, 1), as_numbers(self.above, "thresholds")
        if not isinstance(self.paths, Integral) or not 0 <= self.paths <= MOST_PATHS:
            raise InputError(f"Ask for 0 to {MOST_PATHS} paths, not {self.paths!r}.")


@dataclass(frozen=True, eq=False)
class PredictiveDistribution:
    """Arrays are (issue, lead, cell)."""

    value: Values
    scale: Values
    lowest: Values  # under which nothing goes; -inf if the field has no floor
    floor: Floor | None
    grid: Grid
    sequences: np.ndarray
    units: str

    def maps(self, cells: np.ndarray, long_name: str, dim: str = "", **attrs: str) -> xr.Variable:
        labels = {"units": self.units, "long_name": long_name, **attrs}
        return xr.Variable([dim, *DIMS] if dim else DIMS, self.grid.to_maps(cells), labels)

    def paths(self, count: int = MOST_PATHS) -> Values:
        """As (path, issue, lead, cell)."""
        check_size(
            count * self.value.shape[0] * self.value.shape[1], *self.grid.sea.shape, held=True
        )
        errors = departures(self.sequences[:, : self.value.shape[1]], count)
        return np.asarray(np.maximum(self.value + self.scale * errors[:, None], self.lowest))

    def probabilities_above(self, limit: float) -> tuple[Values, Values]:
        """The probability of passing a value on each day, and on any day up to it."""
        margin = self.value - (limit if self.floor is None else self.floor.to_pass(limit))
        daily = distribution.probability_above(margin, self.scale)
        needed, passed = -margin / self.scale, np.zeros_like(daily)
        for errors in departures(self.sequences[:, : self.value.shape[1]]):
            passed += np.logical_or.accumulate(errors > needed, axis=1)
        # A hundred paths cannot resolve a small chance, which is never under any one day's.
        return daily, np.maximum(passed / MOST_PATHS, np.maximum.accumulate(daily, axis=1))

    def uncertainty(self, extras: Extras) -> xr.Dataset:
        reach = distribution.HALF_WIDTH * self.scale
        lower = np.maximum(self.value - reach, self.lowest)
        found = xr.Dataset(
            {
                "lower": self.maps(lower, "lower bound of the 90% interval"),
                "upper": self.maps(self.value + reach, "upper bound of the 90% interval"),
            }
        )
        if (levels := as_numbers(extras.quantiles, "quantiles")).size:
            cells = self.value + np.multiply.outer(distribution.quantile(levels), self.scale)
            cells = np.maximum(cells, self.lowest)
            found = found.assign(quantiles=self.maps(cells, "quantiles", "quantile")).assign_coords(
                quantile=levels
            )
        if (limits := as_numbers(extras.above, "thresholds")).size:
            daily, any_day = map(np.stack, zip(*map(self.probabilities_above, limits), strict=True))
            title = "probability above the threshold"
            found["probability_above"] = self.maps(daily, title, "above", units="1")
            found["probability_above_any_day"] = self.maps(
                any_day, f"{title} on any day up to this one", "above", units="1"
            )
            found = found.assign_coords(above=("above", limits, {"units": self.units}))
        if extras.paths:
            found["paths"] = self.maps(self.paths(extras.paths), "sampled paths", "path")
        return found
