"""A record: a validated field of any size, with its sea mask, its climatology and its weather."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from offing.executor.disk import for_workers
from offing.executor.tiles import Cells, Positions, fits_one_tile, map_tiles
from offing.io.dates import Dates, dates_of, has_map
from offing.io.quantities import Values
from offing.io.runs import Runs
from offing.io.weather.weather import Weather
from offing.preprocessing.anomalies import Anomalies, Mask
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.climatology_fit import Prior, Sums, solve_climatology, sum_terms
from offing.preprocessing.grid import Grid


@dataclass(frozen=True, eq=False)
class Record:
    """Index a record by a slice to select days, and use `of_cells` to select cells.

    A record that is small enough is packed into cells once, and its anomalies are computed once
    for each climatology. Its parts then share those arrays. A larger record holds neither, and each
    of its parts reads its own from the maps.
    """

    maps: xr.Variable[Any, Any]  # (day, lat, lon), perhaps on disk
    variable: str  # the name of the field
    attrs: Mapping[str, Any]  # of the field
    dates: Dates
    has_map: Mask  # (day,): whether the region has any value on that day
    grid: Grid
    climatology: Climatology
    weather: Weather | None = None
    guidance: Runs | None = None  # another model's forecasts, as (cell, issued, lead)
    held_values: Values | None = None
    held_anomalies: Anomalies | None = None

    @classmethod
    def of(
        cls,
        field: xr.DataArray,
        grid: Grid | None = None,
        weather: Weather | None = None,
        guidance: Runs | None = None,
    ) -> Record:
        """A valid field's record, on the sea cells of `grid` or else on the field's own.

        Its climatology is zero until it is given one by `with_climatology`. The `guidance` is of
        maps, as `read_runs` gives it.
        """
        dates, grid = dates_of(field), grid or Grid.of(field)
        zero, name = Climatology.zero(grid.size, dates), str(field.name)
        outside = weather, guidance and guidance.with_values(guidance.values[grid.sea])
        record = cls(field.variable, name, field.attrs, dates, has_map(field), grid, zero, *outside)
        if not fits_one_tile(record):
            return replace(record, maps=for_workers(record.maps))
        return replace(record, held_values=record.values())

    @property
    def positions(self) -> Positions:
        return self.grid.positions

    def __len__(self) -> int:
        return self.dates.size

    def __getitem__(self, days: slice) -> Record:
        if days.indices(len(self)) == (0, len(self), 1):
            return self
        anomalies = self.held_anomalies and self.held_anomalies[days]
        if anomalies:  # a gap that is open at the end is never read as interpolated
            starts_alike = anomalies.dates[0] == self.dates[0] or anomalies.observed[:, 0].all()
            if not (starts_alike and anomalies.has_map[-1]):
                anomalies = None  # a gap at one end was filled from days outside the slice
        return replace(
            self,
            maps=self.maps[days],
            dates=self.dates[days],
            has_map=self.has_map[days],
            held_values=None if self.held_values is None else self.held_values[:, days],
            held_anomalies=anomalies or None,
        )

    def of_cells(self, cells: Cells, *, crop: bool = True) -> Record:
        """Some of the cells. With `crop`, the grid shrinks to the box that holds them."""
        if cells.size == self.grid.size:
            return self
        box = self.grid.box(cells, 0) if crop else (slice(None), slice(None))
        grid = self.grid.only(cells)[box]
        anomalies = self.held_anomalies and replace(self.held_anomalies.of_cells(cells), grid=grid)
        return replace(
            self,
            maps=self.maps[:, box[0], box[1]],
            grid=grid,
            climatology=self.climatology.of_cells(cells),
            guidance=self.guidance and self.guidance.with_values(self.guidance.values[cells]),
            held_values=None if self.held_values is None else self.held_values[cells],
            held_anomalies=anomalies,
        )

    def without_guidance(self) -> Record:
        return self if self.guidance is None else replace(self, guidance=None)

    def within(self, sea: Mask) -> Record:
        """The cells that are sea in a (lat, lon) mask too, on the same grid."""
        return self.of_cells(np.flatnonzero(sea[self.grid.sea]), crop=False)

    def fit_climatology(self, *, whole_trend: bool = False) -> Climatology:
        """The climatology of these days. See `solve_climatology` for `whole_trend`."""
        zero = Climatology.zero(self.grid.size, self.dates)
        sums = Sums(*map_tiles(_climatology_sums, self, zero, axes=[0] * len(Sums._fields)))
        prior = Prior.of(self.grid, self.variable)
        return solve_climatology(zero, sums, prior, whole_trend=whole_trend)

    def with_climatology(self, climatology: Climatology) -> Record:
        """The same days, with their anomalies measured from that climatology."""
        record = replace(self, climatology=climatology, held_anomalies=None)
        if self.held_values is None:
            return record
        return replace(record, held_anomalies=record.anomalies)

    def values(self) -> Values:
        """The absolute values as (cell, day), with NaN in the gaps. Do not change them."""
        return self.grid.to_cells(self.maps) if self.held_values is None else self.held_values

    @cached_property
    def anomalies(self) -> Anomalies:
        """All the anomalies, in memory. Use this on a tile, or on a record known to be small."""
        return self.held_anomalies or Anomalies.from_values(
            self.values(), self.dates, self.has_map, self.grid, self.climatology
        )

    @cached_property
    def observed(self) -> Mask:
        """Which (cell, day) have a value."""
        return map_tiles(_observed, self, axes=[0])[0]


def _climatology_sums(tile: Record, climatology: Climatology) -> Sequence[np.ndarray]:
    return sum_terms(climatology, tile.values(), tile.dates)


def _observed(tile: Record) -> Sequence[np.ndarray]:
    return [np.isfinite(tile.values())]
