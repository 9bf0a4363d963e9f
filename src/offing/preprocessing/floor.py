"""The floor: the lowest value that a field can take, such as the freezing point, or zero.

The constants that are not physical are judgements, tried on simulated seas with ice and on a
simulated lake. No real record with ice was available.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from offing.executor.tiles import Cells, map_tiles
from offing.io.dates import DAY, Dates
from offing.io.quantities import ROUNDING, SEA_LEVELS, Values
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.atlas import atlas_cycles
from offing.preprocessing.climatology import harmonics
from offing.preprocessing.indexing import as_index
from offing.preprocessing.record import Record

# Water freezes between these temperatures in °C, depending on its salinity. The second allows for
# the bias of a sensor in a lake.
SEA_FREEZING, WARMEST_ICE = -1.9, 0.5

# A cell freezes if this many of its days, and this share, lie within so many °C of its lowest.
LEAST_ICE_DAYS, LEAST_ICE_SHARE, ICE_TOLERANCE = 14, 0.02, 0.1

# Ice is counted in so many parts of the year, each together with its two neighbours. So many days
# of open water are added to each count, since one winter does not fix the dates of the next.
SEASON_PARTS, OPEN_DAYS = 37, 9

# As the share of days with ice rises between these two, a frozen cell is held at its floor.
ICE_SEASON = (0.7, 0.95)

# The probability that ice stays on dates that were never observed, if the atlas has them no warmer
# than dates that had ice.
UNSEEN_WINTER = 0.8


@dataclass(frozen=True, eq=False)
class Floor:
    """Each cell's lowest value, and the season in which ice holds it there."""

    value: Values  # (cell,)
    ice_season: Values  # (cell, part of the year): the probability that ice stays

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> Floor:
        return cls(stored["value"].to_numpy(), stored["ice_season"].to_numpy())

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(
            {"value": ("cell", self.value), "ice_season": (("cell", "part"), self.ice_season)}
        )

    def of_cells(self, cells: Cells) -> Floor:
        return Floor(self.value[cells], self.ice_season[cells])

    def on(self, past: Anomalies, issues: Days) -> Values:
        """The floor as (cell, issue). A value observed under it on the issue day lowers it."""
        today = past.absolute(issues)
        is_under = past.observed[:, issues] & (today < self.value[:, None] - ROUNDING)
        return np.where(is_under, today, self.value[:, None])

    def effective_threshold(self, threshold: float) -> Values:
        """What each cell's forecast must pass to be above a threshold, given its floor.

        A cell whose floor is above the threshold always passes. Ice never passes its own floor.
        """
        freezes = self.ice_season.any(axis=1)
        raised = np.maximum(np.float32(threshold), self.value + ICE_TOLERANCE * freezes)
        return np.where(self.value > threshold + ROUNDING, -np.inf, raised).astype(np.float32)

    def stays_frozen(self, past: Anomalies, issues: Days, leads: int) -> list[Values] | None:
        """For each lead, the probability as (cell, issue) that the issue day's ice is still there.

        It is None if no cell has an ice season.
        """
        if not self.ice_season.any():
            return None
        has_ice = past.absolute(issues) <= self.value[:, None] + ICE_TOLERANCE
        valid_dates = (past.dates[issues] + lead * DAY for lead in range(1, leads + 1))
        return [has_ice * self.ice_season[:, _part_of_year(dates)] for dates in valid_dates]

    def apply(self, forecasts: Values, past: Anomalies, issues: Days) -> None:
        """Keep (lead, cell, issue) anomalies above the floor, and ice frozen, in place."""
        span = np.arange(issues[-1] - issues[0] + 1 + len(forecasts)) * DAY
        climatology = past.climatology.on(past.dates[issues[0]] + span)
        frozen = self.stays_frozen(past, issues, len(forecasts))
        lowest_forecast = forecasts.min(axis=0).min(axis=1) + climatology.min(axis=1)
        cells = np.flatnonzero((lowest_forecast <= self.value) | self.ice_season.any(axis=1))
        if not cells.size:
            return
        floor, climatology = self.on(past, issues)[cells], climatology[cells]
        height_today = np.maximum(past.absolute(issues)[cells] - floor, 0)
        for lead, forecast in enumerate(forecasts, 1):
            lowest = floor - climatology[:, as_index(issues - issues[0] + lead)]
            kept = np.maximum(forecast[cells], lowest)
            if frozen is not None:
                kept += frozen[lead - 1][cells] * (np.minimum(kept, height_today + lowest) - kept)
            forecast[cells] = kept


def fit_floors(record: Record, validation: int) -> tuple[Floor | None, Floor | None]:
    """The floor of all a record's days, and that of the days before position `validation`.

    Each is None if the field has no floor.
    """
    if record.variable in SEA_LEVELS:
        return None, None
    lowest, counts = map_tiles(_lowest_and_ice_days, record, validation, axes=(1, 1))
    return _floor(record, lowest[0], counts[0]), _floor(record, lowest[1], counts[1])


def _floor(record: Record, lowest: Values, counts: Values) -> Floor | None:
    """From each cell's lowest value and its counts of days, as `_lowest_and_ice_days` gives."""
    least, ice_season = float(np.nanmin(lowest)), np.zeros((lowest.size, SEASON_PARTS), np.float32)
    if record.variable != "sst":
        return Floor(np.zeros_like(lowest), ice_season) if least >= 0 else None
    ice_days, days = counts.sum(axis=-1).T
    freezes = ice_days >= np.maximum(LEAST_ICE_DAYS, LEAST_ICE_SHARE * days)
    elsewhere = least if freezes.any() else min(least, SEA_FREEZING)
    around = np.sum([np.roll(counts[freezes], shift, axis=-1) for shift in (-1, 0, 1)], axis=0)
    ice, seen = np.moveaxis(around, 1, 0)
    ice_season[freezes] = np.interp(ice / (seen + OPEN_DAYS), ICE_SEASON, (0, 1))
    if (cycles := atlas_cycles(record.grid, record.variable)) is not None:
        middles = np.datetime64("2001-01-05") + np.arange(SEASON_PARTS) * 366 // SEASON_PARTS * DAY
        atlas, (ice, seen) = cycles[freezes] @ harmonics(middles), counts[freezes].swapaxes(0, 1)
        warmest = np.where(ice > seen / 2, atlas, -np.inf).max(axis=1, keepdims=True)
        unseen_winter = (seen == 0) & (atlas <= warmest)
        ice_season[freezes] = np.maximum(ice_season[freezes], UNSEEN_WINTER * unseen_winter)
    return Floor(np.where(freezes, lowest, elsewhere).astype(np.float32), ice_season)


def _lowest_and_ice_days(tile: Record, validation: int) -> list[np.ndarray]:
    """For all days, and then for those before validation: each cell's lowest value and counts.

    The counts are (cell, days with ice or days observed, part of the year).
    """
    values = tile.values()
    lowest = np.empty((2, len(values)), np.float32)
    counts = np.zeros((2, len(values), 2, SEASON_PARTS), np.float32)
    for number, days in enumerate((slice(None), slice(validation))):
        lowest[number] = np.fmin.reduce(values[:, days], axis=1)
        cold = (lowest[number] <= WARMEST_ICE) & (tile.variable == "sst")
        series = values[cold, days]
        has_ice = series <= lowest[number, cold, None] + ICE_TOLERANCE
        parts = np.eye(SEASON_PARTS, dtype=np.float32)[_part_of_year(tile.dates[days])]
        counts[number, cold] = np.stack([has_ice, np.isfinite(series)], axis=1) @ parts
    return [lowest, counts]


def _part_of_year(dates: Dates) -> np.ndarray:
    return np.asarray((dates - dates.astype("M8[Y]")) // DAY * SEASON_PARTS // 366)
