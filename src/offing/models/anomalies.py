"""What a model is given: the sea cells' departures from the normal, with no gaps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.fields.assemble import grid_coords
from offing.fields.dates import Dates, dates_of
from offing.fields.quantities import Values
from offing.models.gaps import fill_gaps
from offing.models.normal import Normal, fit_normal
from offing.parallel import batches


@dataclass(frozen=True)
class Grid:
    """A grid and which of its cells are sea. Cells are numbered row by row, from the south-west."""

    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    sea: NDArray[np.bool_]

    @classmethod
    def of(cls, field: xr.DataArray) -> "Grid":
        sea = np.isfinite(np.fmax.reduce(field.to_numpy(), axis=0))
        return cls(field["lat"].to_numpy(), field["lon"].to_numpy(), sea)

    @property
    def coords(self) -> dict[str, xr.Variable]:
        return grid_coords(self.lat, self.lon)

    @cached_property
    def area(self) -> Values:
        """Each cell's weight: the cosine of its latitude."""
        return np.cos(np.deg2rad(self.lat[np.nonzero(self.sea)[0]])).astype(np.float32)

    def to_cells(self, maps: Values) -> Values:
        """(day, lat, lon) to (cell, day)."""
        cells = np.empty((self.area.size, len(maps)), np.float32)
        for days in batches(len(maps), 256):  # a transpose runs faster in blocks that fit the cache
            cells[:, days] = maps[days, self.sea].T
        return cells

    def to_maps(self, cells: NDArray[np.number]) -> Values:
        """(..., cell) to (..., lat, lon), with NaN on land."""
        maps = np.full((*cells.shape[:-1], *self.sea.shape), np.nan, np.float32)
        maps[..., self.sea] = cells
        return maps


@dataclass(frozen=True)
class Anomalies:
    """A run of consecutive days. Arrays are (cell, day)."""

    values: Values
    observed: NDArray[np.bool_]  # False where a value was filled in
    dates: Dates
    grid: Grid
    normal: Normal

    @classmethod
    def of(cls, field: xr.DataArray, grid: Grid, normal: Normal | None = None) -> "Anomalies":
        """A field's departures from a normal: by default, the one fitted to that same field."""
        values, dates = grid.to_cells(field.to_numpy()), dates_of(field)
        normal = normal or fit_normal(values, dates)
        for days in batches(dates.size, 1_000_000 // len(values)):
            values[:, days] -= normal.on(dates[days])
        observed = np.isfinite(values)
        fill_gaps(values, observed)
        return cls(values, observed, dates, grid, normal)

    def with_normal_before(self, day: int) -> "Anomalies":
        """The same days, as departures from the normal that the days before `day` alone give."""
        early = self[:day]
        normal = self.normal.refit(np.where(early.observed, early.values, np.nan), early.dates)
        shift = replace(normal, coefficients=self.normal.coefficients - normal.coefficients)
        return replace(self, values=self.values + shift.on(self.dates), normal=normal)

    def __len__(self) -> int:
        return self.dates.size

    def __getitem__(self, days: slice) -> "Anomalies":
        values, observed = self.values[:, days], self.observed[:, days]
        return replace(self, values=values, observed=observed, dates=self.dates[days])
