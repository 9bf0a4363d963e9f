"""The fixed climatology that every anomaly shown to a user is measured from."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.grid import Grid


@dataclass(frozen=True, eq=False)
class FixedClimatology:
    """The heatwaves' climatology if there is one, and otherwise a normal without its trend."""

    climatology: Climatology
    grid: Grid
    thresholds: xr.Dataset | None  # from `heatwave_thresholds`

    @property
    def name(self) -> str:
        if self.thresholds is None:
            span = f"{self.climatology.start} to {self.climatology.end}"
            if self.climatology.end - self.climatology.start < 364 * DAY:
                return f"a rough climatology, estimated from less than a year ({span})"
            return f"the climatology fitted to {span}"
        return f"the climatology of {self.thresholds.attrs['baseline']}"

    def on(self, dates: Dates) -> Values:
        """Its maps on some dates of any shape, as (..., lat, lon)."""
        days, positions = np.unique(dates, return_inverse=True)
        maps = self.grid.to_maps(replace(self.climatology, trend_limit=0).on(days).T)
        if self.thresholds is not None:
            daily = self.thresholds["climatology"].to_numpy()[day_of_year(days)]
            maps = np.where(np.isnan(daily), maps, daily)  # a sparse cell has no daily value
        return maps[positions.reshape(dates.shape)]

    def at(self, row: int, column: int, dates: Dates) -> Values:
        """Its values in one sea cell, on some dates of any shape."""
        box, grid = np.s_[row : row + 1, column : column + 1], self.grid
        thresholds = self.thresholds and self.thresholds.isel(lat=box[0], lon=box[1])
        one = FixedClimatology(self.climatology.of_cells(grid.cells_in(box)), grid[box], thresholds)
        return one.on(dates)[..., 0, 0]
