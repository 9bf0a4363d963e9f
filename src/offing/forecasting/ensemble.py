"""The ensemble: sampled paths of a forecast. Each outlook is a small function over them."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size, is_large
from offing.executor.tiles import Cells
from offing.forecasting.uncertainty.fields import ErrorFields
from offing.forecasting.uncertainty.logistic import HALF_WIDTH
from offing.forecasting.uncertainty.paths import DAYS_PAST, MEMBERS
from offing.forecasting.uncertainty.pattern import Pattern
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.preprocessing.grid import Grid

PATTERN = "error_pattern"  # the attribute of a forecast that holds its `Pattern`


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A logistic distribution for each (issue, lead, cell), and how their errors go together.

    Every issue date has the same errors, in units of the scale. So a chance changes from one day's
    forecast to the next only if the forecast does.
    """

    grid: Grid
    issued: Dates
    value: Values
    scale: Values  # the expected absolute error
    floor: Values  # it is -inf if the field has none
    pattern: Pattern
    seed: int
    size: int = MEMBERS  # the number of paths, which is even

    @classmethod
    def in_forecast(cls, forecast: xr.Dataset, sea: np.ndarray | None = None) -> Ensemble:
        """The ensemble of a forecast or its file, by default on the cells that have a value."""
        if not has_ensemble(forecast):
            raise InputError("This forecast has no ensemble. Make it again with this version.")
        value, lower, upper = (
            forecast[name].transpose("issued", "lead", "lat", "lon").to_numpy()
            for name in (forecast.attrs["variable"], "lower", "upper")
        )
        sea = np.isfinite(value).any(axis=(0, 1)) if sea is None else sea
        value, lower, upper = value[..., sea], lower[..., sea], upper[..., sea]
        is_cut = value - lower < 0.99 * (upper - value)
        return cls(
            Grid(forecast["lat"].to_numpy(), forecast["lon"].to_numpy(), sea),
            forecast["issued"].to_numpy().astype("M8[D]"),
            value,
            (upper - value) / np.float32(HALF_WIDTH),
            np.where(is_cut, lower, -np.inf).max(axis=1, keepdims=True),
            Pattern.from_json(forecast.attrs[PATTERN]),
            int(forecast.attrs["seed"]),
            size_for(forecast.sizes.get("path", 0)),
        )

    @property
    def leads(self) -> int:
        return int(self.value.shape[1])

    @property
    def valid(self) -> Dates:
        """The dates forecast, as (issue, lead)."""
        return self.issued[:, None] + np.arange(1, self.leads + 1) * DAY

    def of_issue(self, number: int) -> Ensemble:
        """The forecast of one of the issue dates."""
        names = "issued", "value", "scale", "floor"
        return replace(self, **{name: getattr(self, name)[number : number + 1] for name in names})

    def errors(self, cells: Cells | None = None) -> Iterator[tuple[Cells, Values]]:
        """Yield groups of cells, with their errors in scales as (path, day, cell).

        They run `DAYS_PAST` days after the model's last lead. By default all `cells` are yielded.
        """
        cells = np.arange(self.grid.size) if cells is None else cells
        days = max(self.pattern.sizes.size, self.leads) + DAYS_PAST
        fields = ErrorFields(self.pattern, self.grid, days, self.size, self.seed)
        return ((cells[part], errors) for part, errors in fields.bands(cells))

    def paths(self, issue: int, cells: Cells, errors: Values) -> Values:
        """The (path, lead, cell) paths from one issue date, given one group of `errors`."""
        paths = self.scale[issue][:, cells] * errors[:, : self.leads]
        paths += self.value[issue][:, cells]
        np.maximum(paths, self.floor[issue][:, cells], out=paths)
        return np.asarray(paths)

    def maps(self, count: int, errors: Iterable[tuple[Cells, Values]] | None = None) -> Values:
        """The first paths, as (path, issue, lead, lat, lon). Many are kept in a temporary file.

        The `errors` may be given, if another issue date of the same model has made them already.
        """
        check_size(count * self.valid.size, *self.grid.sea.shape)
        shape = count, *self.valid.shape, self.grid.sea.size
        maps = _on_disk(shape) if is_large(math.prod(shape)) else np.empty(shape, np.float32)
        maps[:], places = np.nan, np.flatnonzero(self.grid.sea)
        for cells, own in errors or self.errors():
            for issue in range(self.issued.size):
                maps[:, issue][..., places[cells]] = self.paths(issue, cells, own[:count])
        return maps.reshape(*shape[:3], *self.grid.sea.shape)

    def cut_to(self, rows: slice, columns: slice) -> Self:
        """The ensemble of a part of the grid. Its paths are others, with the same distribution."""
        cells = self.grid.cells_in((rows, columns))
        value, scale, floor = (array[..., cells] for array in (self.value, self.scale, self.floor))
        return replace(self, grid=self.grid[rows, columns], value=value, scale=scale, floor=floor)


def size_for(paths: int) -> int:
    """The size of an ensemble from which so many paths are kept."""
    return max(MEMBERS, paths + paths % 2)


def has_ensemble(forecast: object) -> bool:
    """Whether something is a whole forecast that `Ensemble.in_forecast` can read."""
    return (
        isinstance(forecast, xr.Dataset)
        and PATTERN in forecast.attrs
        and {forecast.attrs["variable"], "lower", "upper"} <= set(forecast)
        and {"issued", "lead", "lat", "lon"} <= set(forecast.dims)
        and np.array_equal(forecast["lead"], np.arange(1, forecast.sizes["lead"] + 1))
    )


def _on_disk(shape: tuple[int, ...]) -> Values:
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.float32, "w+", shape=shape)
