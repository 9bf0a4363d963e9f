"""The lowest value that a field can take: the freezing point, or zero for a concentration."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from offing.io.dates import DAY, Dates
from offing.io.quantities import SEA_LEVELS, Values
from offing.models.base.tiled import Days, TrainingSet
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.atlas import atlas_cycles
from offing.preprocessing.climatology import harmonics
from offing.preprocessing.grid import Cells
from offing.preprocessing.record import Record

# Water freezes between these temperatures in °C, by its salinity. The second allows for the bias
# of a sensor in a lake.
SEA_FREEZING, WARMEST_ICE = -1.9, 0.5

# A cell freezes if this many of its days, and this share, lie within so many °C of its lowest.
LEAST_ICE_DAYS, LEAST_ICE_SHARE, ICE_TOLERANCE = 14, 0.02, 0.1

# Ice is counted in so many parts of the year, each with its two neighbours. These days of open
# water are added to each count, since one winter does not fix the dates of the next.
SEASON_PARTS, OPEN_DAYS = 37, 9

# As the share of days with ice rises between these, a frozen cell is held at its floor.
ICE_SEASON = (0.7, 0.95)

ROUNDING = 1e-4  # of float32 values that have been through the normal

# How surely ice stays on dates that were never seen, if the atlas has them no warmer than dates
# that had ice.
UNSEEN_WINTER = 0.8

FROZEN_SCALE = 0.1  # the share of its usual error scale that a cell held there keeps


@dataclass(frozen=True, eq=False)
class Floor:
    value: Values  # (cell,)
    ice_season: Values  # (cell, part of the year): from 0 to 1, how surely ice stays

    @classmethod
    def stored_in(cls, stored: xr.Dataset) -> "Floor":
        return cls(stored["value"].to_numpy(), stored["ice_season"].to_numpy())

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(
            {"value": ("cell", self.value), "ice_season": (("cell", "part"), self.ice_season)}
        )

    def of_cells(self, cells: Cells) -> "Floor":
        return Floor(self.value[cells], self.ice_season[cells])

    def on(self, record: Anomalies, days: Days) -> Values:
        """As (cell, issue). An issue day's value that lies under the floor lowers it."""
        today = values_on(record, days)
        under = record.observed[:, days] & (today < self.value[:, None] - ROUNDING)
        return np.where(under, today, self.value[:, None])

    def to_pass(self, limit: float) -> Values:
        """What each cell's forecast must pass to be above a limit. Ice is not above its floor."""
        icy = self.ice_season.any(axis=1)
        passed = np.maximum(np.float32(limit), self.value + ICE_TOLERANCE * icy)
        return np.where(self.value > limit + ROUNDING, -np.inf, passed).astype(np.float32)

    def frozen(self, record: Anomalies, days: Days, lead: int) -> Values:
        """As (cell, issue): how surely a cell that has ice on the issue day keeps it so long."""
        has_ice = values_on(record, days) <= self.value[:, None] + ICE_TOLERANCE
        return np.asarray(has_ice * self.ice_season[:, _part(record.dates[days] + lead * DAY)])

    def hold(self, forecasts: Values, record: Anomalies, days: Days) -> None:
        """Keep (lead, cell, issue) anomalies from going under the floor, in place."""
        span = np.arange(days[-1] - days[0] + 1 + len(forecasts)) * DAY
        normal = record.climatology.on(record.dates[days[0]] + span)
        icy, floor = self.ice_season.any(), self.on(record, days)
        if not icy and (forecasts.min(axis=(0, 2)) + normal.min(axis=1) > self.value).all():
            return
        for lead, forecast in enumerate(forecasts, 1):
            lowest = floor - normal[:, days - days[0] + lead]
            np.maximum(forecast, lowest, out=forecast)
            if icy:
                kept = np.minimum(forecast, np.maximum(values_on(record, days) - floor, 0) + lowest)
                forecast += self.frozen(record, days, lead) * (kept - forecast)


def values_on(record: Anomalies, days: Days) -> Values:
    """The whole values on some days, as (cell, day)."""
    return np.asarray(record.values[:, days] + record.climatology.on(record.dates[days]))


def learn_floors(training: TrainingSet) -> tuple[Floor | None, Floor | None]:
    """The floor of all the training days, and of those before validation. None if there is none."""
    if training.record.variable in SEA_LEVELS:
        return None, None
    lowest, counts = training.record.gather(_lowest, training.validation, axes=(1, 1))
    final, trial = (_floor(training.record, *pair) for pair in zip(lowest, counts, strict=True))
    return final, trial


def _floor(record: Record, lowest: Values, counts: Values) -> Floor | None:
    """From each cell's lowest value, and its (ice or any, part of the year) counts of days."""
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


def _lowest(tile: Record, validation: int) -> list[np.ndarray]:
    """For all days and then the early ones: each cell's lowest value, and its counts of days."""
    values = tile.values()
    lowest = np.empty((2, len(values)), np.float32)
    counts = np.zeros((2, len(values), 2, SEASON_PARTS), np.float32)
    for number, days in enumerate((slice(None), slice(validation))):
        lowest[number] = np.fmin.reduce(values[:, days], axis=1)
        cold = (lowest[number] <= WARMEST_ICE) & (tile.variable == "sst")
        series = values[cold, days]
        has_ice = series <= lowest[number, cold, None] + ICE_TOLERANCE
        parts = np.eye(SEASON_PARTS, dtype=np.float32)[_part(tile.dates[days])]
        counts[number, cold] = np.stack([has_ice, np.isfinite(series)], axis=1) @ parts
    return [lowest, counts]


def _part(dates: Dates) -> np.ndarray:
    return np.asarray((dates - dates.astype("M8[Y]")) // DAY * SEASON_PARTS // 366)
