"""The live record: for each issued forecast, all that its scores are computed from.

It is a dataset over `issued`, so a forecast can be scored again when its truth changes, and its
maps are no longer needed once they have been scored.

- `sums` (issued, model, lead, weighting, statistic): over the region, by area and then by cell.
- `leads` (issued): how many it has.
- `first_misses` (issued, lead): the share of the region outside the interval before any widening.
- `truth_checksum` (issued, lead): of the map that was scored against, or 0 if there was none.
- `at_sites` (issued, site, lead, column): the `SITE_COLUMNS`.
- `chance` (issued, site, event): of each event on any day that was watched.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.forecasting.products import events_in
from offing.forecasting.uncertainty.logistic import HALF_WIDTH
from offing.io.ancillary.sensors import Sensor
from offing.io.dates import DAY, Dates, dates_of
from offing.io.quantities import Values
from offing.io.runs import find
from offing.models.decay import typical_rate
from offing.models.registry import BASELINES
from offing.verification.statistics import COUNT, Statistics, forecast_statistics, truth_statistics

# A forecast's rows, and then what else is known at a site. `watched` is 1 on the days that a chance
# on any day covers.
FORECAST_ROWS = ("value", "lower", "upper", *BASELINES)
SITE_COLUMNS = (
    *FORECAST_ROWS,
    "truth",
    "watched",
    "is_sensor",
    "heatwave_threshold",
    "cold_spell_threshold",
)


class Issued(NamedTuple):
    """One forecast as it was issued."""

    date: np.datetime64
    maps: Values  # (row of `FORECAST_ROWS`, lead, lat, lon); a baseline that is unknown is NaN
    widening: np.ndarray  # (lead,): by which the live record had widened its intervals
    sites: pd.DataFrame  # its rows of `sites.csv`, if any


@dataclass(frozen=True, eq=False)
class Truth:
    """What was observed, on the forecasts' grid."""

    field: xr.DataArray
    sensors: Mapping[str, Sensor]

    def maps_on(self, dates: Dates) -> Values:
        at, held = find(dates_of(self.field), dates)
        maps = np.full((dates.size, *self.field.shape[1:]), np.nan, np.float32)
        if held.any():
            maps[held] = self.field.variable[at[held][0] : at[held][-1] + 1].to_numpy()
        return maps

    def checksums(self, dates: Dates) -> np.ndarray:
        """For dates of any shape. It is 0 where there is no map."""
        days, at = np.unique(dates, return_inverse=True)
        every = np.arange(days[0], days[-1] + DAY)
        sums = np.concatenate(
            [_checksums(self.maps_on(part)) for part in np.array_split(every, -(-every.size // 32))]
        )
        return np.asarray(sums[(days - days[0]) // DAY][at])


def scored(forecast: Issued, truth: Truth) -> xr.Dataset:
    """The part of the record for one forecast."""
    leads = np.arange(1, forecast.maps.shape[1] + 1)
    true = truth.maps_on(forecast.date + leads * DAY)
    area = np.broadcast_to(np.cos(np.deg2rad(truth.field["lat"].values))[:, None], true.shape[1:])
    weights = np.stack([area.ravel(), np.ones(area.size)], axis=1)
    sums, misses = np.zeros((1 + len(BASELINES), leads.size, 2, COUNT)), np.full(leads.size, np.nan)
    for lead in np.flatnonzero(np.isfinite(true).any(axis=(1, 2))):
        points = point_statistics(
            forecast.maps[:, lead].reshape(len(FORECAST_ROWS), -1), true[lead].ravel()
        )
        sums[:, lead] = np.array([np.array(each) @ weights for each in points]).mT
        outside = 2 * points[0].absolute_error * forecast.widening[lead] > points[0].width
        if total := sums[0, lead, 0, 0]:
            misses[lead] = outside @ weights[:, 0] / total
    names, events = (
        forecast.sites.get("site", pd.Series([], dtype=str)).unique(),
        events_in(forecast.sites),
    )
    rows = [forecast.sites[forecast.sites["site"] == name] for name in names]
    at_sites = [_at_site(own, forecast, true, truth) for own in rows]
    chances = [[own[column].max() for column in events.values()] for own in rows]
    variables = {
        "sums": (("model", "lead", "weighting", "statistic"), sums),
        "leads": leads.size,
        "first_misses": ("lead", misses),
        "truth_checksum": ("lead", _checksums(true)),
        "at_sites": (
            ("site", "lead", "column"),
            np.reshape(at_sites, (len(rows), leads.size, len(SITE_COLUMNS))).astype("f4"),
        ),
        "chance": (("site", "event"), np.reshape(chances, (len(rows), len(events))).astype("f4")),
    }
    coords = {
        "lead": leads,
        "site": np.array(names, object),
        "event": np.array(list(events), object),
    }
    return xr.Dataset(variables, coords).expand_dims(issued=[forecast.date.astype("M8[ns]")])


def issue_dates(record: xr.Dataset) -> Dates:
    return record["issued"].to_numpy().astype("M8[D]")


def joined(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """One record. A later part replaces an earlier one's forecasts of the same dates."""
    fill = {"sums": 0, "truth_checksum": 0}
    record = xr.concat(parts, "issued", join="outer", fill_value=fill)
    return record.drop_duplicates("issued", keep="last").sortby("issued")


def point_statistics(rows: np.ndarray, true: np.ndarray) -> list[Statistics]:
    """Those of the model and of each baseline, from (row of `FORECAST_ROWS`, ...) forecasts.

    A point counts where the truth is known and, if the issue day's map is, where that has a value.
    The statistics of the interval mean something for the model alone.
    """
    shape, true = true.shape, true.reshape(1, -1).astype(np.float32)
    value, lower, upper, *baselines = rows.reshape(len(rows), 1, -1).astype(np.float32)
    known = np.isfinite(true + value) & (
        np.isfinite(baselines[0]) | ~np.isfinite(baselines[0]).any()
    )
    level = np.float32(true[known].mean() if known.any() else 0)  # keeps the squares small
    normal = np.nan_to_num(baselines[BASELINES.index("climatology")], nan=float(level))
    scale, found = np.where(known, (upper - value) / np.float32(HALF_WIDTH), 1).clip(1e-9), []
    for forecast in (value, *baselines):
        counts, anomaly = known & np.isfinite(forecast), np.nan_to_num(forecast - normal)
        truth, offset = np.nan_to_num(true - normal), normal - level
        of_forecast = forecast_statistics(anomaly, scale, truth, offset, counts)
        points = Statistics.of(truth_statistics(truth, offset, counts), of_forecast)
        points.squared_error_near_storms[:] = 0
        points.covered[:] = counts & (lower <= true) & (true <= upper)
        points.width[:] = np.where(counts, upper - lower, 0)
        found.append(Statistics(*(each.reshape(shape) for each in points)))
    return found


def _checksums(maps: Values) -> np.ndarray:
    known = np.isfinite(maps)
    each = (
        zlib.crc32(np.where(own, values, np.inf).tobytes()) + 1
        for values, own in zip(maps, known, strict=True)
    )
    return np.fromiter(each, float) * known.any(axis=(1, 2))


def _at_site(rows: pd.DataFrame, forecast: Issued, true: Values, truth: Truth) -> np.ndarray:
    """As (lead, column). A day that a sensor had already read is no forecast, and is not scored."""
    first: Any = rows.iloc[0]
    leads, columns = rows["lead"].to_numpy(), dict[str, Any]()
    if first.get("source") == "sensor":
        sensor = truth.sensors.get(
            first["site"], Sensor(np.empty(0, "M8[D]"), np.empty(0, np.float32))
        )
        valid, last = forecast.date + leads * DAY, np.array([first["last_reading"]], "M8[D]")
        reading, normal = sensor.on(last), rows["normal"].to_numpy()
        fading = np.exp(-typical_rate(np.maximum((valid - last) / DAY, 0)))
        value = np.where(valid <= last, np.nan, rows[truth.field.name])
        columns |= {"is_sensor": 1, "value": value, "persistence": reading, "climatology": normal}
        columns |= {"damped": normal + fading * (reading - normal[0]), "truth": sensor.on(valid)}
    else:
        offsets = (
            truth.field["lat"].values - first["cell_lat"],
            (truth.field["lon"].values - first["cell_lon"] + 180) % 360 - 180,
        )
        cell = leads - 1, *(np.abs(each).argmin() for each in offsets)
        columns |= dict(zip(FORECAST_ROWS, forecast.maps[:, *cell], strict=True)) | {
            "truth": true[cell]
        }
    columns["watched"] = rows[list(events_in(rows).values())].notna().any(axis=1)
    table = np.full((len(true), len(SITE_COLUMNS)), np.nan)
    for number, name in enumerate(SITE_COLUMNS):
        table[leads - 1, number] = columns[name] if name in columns else rows.get(name, np.nan)
    return table
