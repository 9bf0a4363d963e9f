"""Find heatwaves in each cell, as a table of events and as maps by day and by year."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.spells import find_spells
from offing.diagnostics.heatwaves.thresholds import (
    CURVES,
    Baseline,
    Thresholds,
    check_temperature,
    compute_thresholds,
    day_of_year,
    validate_thresholds,
)
from offing.diagnostics.timeline import (
    Maps,
    is_forecast,
    observed_part,
    only,
    timelines,
    validate_maps,
)
from offing.errors import InputError
from offing.executor.disk import DiskMaps, row_bands
from offing.executor.limits import is_large
from offing.executor.parallel import batches, run_jobs, thread_map
from offing.io.dates import DAY, dates_of
from offing.io.field import sea_cells
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.progress import step

# A daily map holds a position in this list, or -1 where there is no value or no threshold.
CATEGORIES = ("none", "moderate", "strong", "severe", "extreme", "undefined")

# A category counts multiples of the threshold minus the climatology. It is undefined where that is
# under so many °C; chosen by judgement.
MIN_CATEGORY_UNIT = 0.02

PATH_HISTORY = 365  # observed days before one path's events, within which the others' begin

BLOCK_VALUES = 500_000  # that one thread works on at a time; chosen by judgement

YEARLY_ATTRS = {
    "events": {"long_name": "events that began in the year"},
    "days": {"long_name": "days in an event"},
    "intensity": {"long_name": "summed intensity of those days", "units": "K day"},
}


@dataclass(frozen=True, eq=False)
class Heatwaves:
    """What was found in a timeline of temperature.

    Attributes
    ----------
    line
        The timeline.
    events
        The table of `find_heatwaves`.
    maps
        The dataset of `map_heatwaves`.
    """

    line: xr.DataArray
    events: pd.DataFrame
    maps: xr.Dataset

    def thresholds_on(self, time: xr.DataArray) -> xr.Dataset:
        """The climatology and the threshold on some of the days."""
        days = xr.DataArray(day_of_year(time.to_numpy().astype("M8[D]")), dims="time")
        curves = self.maps[CURVES].drop_vars("dayofyear").isel(dayofyear=days)
        return curves.assign_coords(time=time.variable)


def find_heatwaves(
    field: xr.DataArray,
    baseline: Baseline | None = None,
    *,
    forecast: Maps | None = None,
    cold: bool = False,
    thresholds: Thresholds | None = None,
) -> pd.DataFrame:
    """List the marine heatwaves in each cell.

    After Hobday and others (2016, 2018), a heatwave is five or more days above the 90th percentile
    for the time of year. Two that are at most two days apart are one.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature.
    baseline : (int, int) or str, optional
        The first and last year of the climatology, as (1983, 2012) or "1983-2012". It needs ten
        years or more. By default it is the first 30 years of the record, or all of it.
    forecast : xarray.Dataset or xarray.DataArray, optional
        A forecast that continues the field, so that a running event extends into it. Given its
        `paths`, the table has each `path`'s events that end on the issue date or later.
    cold : bool
        Whether to find cold spells, below the 10th percentile, instead.
    thresholds : xarray.Dataset or (float, float), optional
        In place of a baseline: the result of `heatwave_thresholds`, or a fixed climatology and
        threshold in °C.

    Returns
    -------
    pandas.DataFrame
        A row for each cell and event: `lat`, `lon`, `start`, `end`, `days`, `peak`,
        `intensity_max`, `intensity_mean`, `intensity_cumulative`, `category` and `baseline`.
        Intensities are measured from the climatology. `cut_at_start` and `cut_at_end` mark an event
        that meets a missing day or an end of the record, and so may be longer.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(shape=(4, 5)).sst
    >>> events = offing.find_heatwaves(field, baseline=(2009, 2018))
    >>> int(events["days"].min())
    5
    """
    field = validate_maps(field)  # type: ignore[assignment]
    if not (isinstance(forecast, xr.DataArray) and "path" in forecast.dims):
        return detect(field, baseline, forecast, cold, thresholds).events
    tables = []
    for number, path in zip(
        forecast["path"].to_numpy(), forecast.transpose("path", ...), strict=True
    ):
        found = detect(field, baseline, path, cold, thresholds)
        issued = found.line["issued"].to_numpy()
        tables.append(found.events[found.events["end"] >= issued].assign(path=number))
        if len(tables) == 1:  # the other paths need neither the thresholds nor the early days again
            start = np.append(tables[0]["start"], issued).min() - PATH_HISTORY * DAY
            field, baseline, thresholds = field.sel(time=slice(start, None)), None, found.maps
    return pd.concat(tables, ignore_index=True)


def map_heatwaves(
    field: xr.DataArray,
    baseline: Baseline | None = None,
    *,
    forecast: Maps | None = None,
    cold: bool = False,
    thresholds: Thresholds | None = None,
) -> xr.Dataset:
    """Map each day's marine heatwave category, and each year's totals.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature.
    baseline, forecast, cold, thresholds
        As in `find_heatwaves`.

    Returns
    -------
    xarray.Dataset
        `category` by day is 0 outside an event, 1 to 4 from moderate to extreme, 5 if undefined
        and -1 with no data. `events`, `days`, `intensity` and `days_with_data` are by year. The
        `climatology` and `threshold` are by day of the year.

    Examples
    --------
    >>> import offing
    >>> maps = offing.map_heatwaves(offing.simulate_sea(shape=(4, 5)).sst)
    >>> maps["category"].dims, maps["days"].dims
    (('time', 'lat', 'lon'), ('year', 'lat', 'lon'))
    """
    return detect(validate_maps(field), baseline, forecast, cold, thresholds).maps


def detect(
    field: Maps,
    baseline: Baseline | None,
    forecast: Maps | None,
    cold: bool,
    thresholds: Thresholds | None,
) -> Heatwaves:
    """As `find_heatwaves` and `map_heatwaves` together, for a field that is already valid."""
    if is_forecast(field):
        raise InputError("Heatwaves need the observed record. Give that as well as the forecast.")
    timeline = only(timelines(field, forecast))
    check_temperature(timeline)
    if thresholds is None:
        step("Finding the heatwave thresholds")
        thresholds = compute_thresholds(observed_part(timeline), baseline, cold=cold)
    elif baseline is not None:
        raise InputError("Give a baseline or thresholds, not both.")
    curves = validate_thresholds(thresholds, timeline, cold)
    store = DiskMaps(timeline.shape, np.int8) if is_large(timeline.size) else None

    def job(rows: slice) -> Callable[[], _Band]:
        band = timeline[:, rows], curves.isel(lat=rows)
        return partial(_search_band, *band, -1 if cold else 1, store, rows.start)

    bands = list(run_jobs(job, row_bands(timeline.shape)))
    kind = "cold spell" if cold else "marine heatwave"
    attrs = curves.attrs | {"kind": kind} | provenance(timeline)
    events = pd.concat([band.events for band in bands], ignore_index=True)
    events["baseline"], events.attrs = attrs["baseline"], attrs
    maps = _to_maps(timeline, curves, bands, store.lazy() if store else bands[0].category)
    return Heatwaves(timeline, events, maps.assign_attrs(attrs, Conventions="CF-1.8"))


def yearly_totals(maps: xr.Dataset) -> pd.DataFrame:
    """Each year's totals from `map_heatwaves`, as the mean over the region's area."""
    area = np.cos(np.deg2rad(maps["lat"]))
    means = maps[list(YEARLY_ATTRS)].weighted(area).mean(["lat", "lon"])  # type: ignore[arg-type]
    table = means.reset_coords(drop=True).to_dataframe().reset_index()
    return table.assign(days_with_data=maps["days_with_data"].values, baseline=maps.baseline)


class _Band(NamedTuple):
    """What was found in some rows of the grid."""

    events: pd.DataFrame
    category: np.ndarray | None  # None if it was written to disk
    totals: Values  # as (3, year, lat, lon), in the order of `YEARLY_ATTRS`
    valid_days: np.ndarray  # as (year, lat, lon), how many have both a value and a threshold
    has_data: np.ndarray  # for each day, whether any cell has both


def _search_band(
    timeline: xr.DataArray, curves: xr.Dataset, sign: int, store: DiskMaps | None, first_row: int
) -> _Band:
    """A `sign` of -1 finds cold spells, as the heatwaves of the negated temperature."""
    timeline = timeline.compute()
    time, lat, lon = (timeline[name].to_numpy() for name in timeline.dims)
    season, ice = day_of_year(dates_of(timeline)), ice_temperature(curves).reshape(-1, 1)
    years, year = np.unique(time.astype("M8[Y]"), return_inverse=True)
    by_cell = [maps.to_numpy().reshape(len(maps), -1) for maps in (timeline, *curves.values())]
    category = np.full((time.size, ice.size), -1, np.int8)
    totals = np.full((len(YEARLY_ATTRS), years.size, ice.size), np.nan, np.float32)

    def search(cells: np.ndarray) -> dict[str, np.ndarray]:
        """Fill in the `category` and `totals` of some cells, and return their events' columns."""
        values, climatology, threshold = (
            np.ascontiguousarray(sign * maps[:, cells].T) for maps in by_cell
        )
        excess = values - np.maximum(threshold, ice[cells]).take(season, axis=1)
        is_valid, spells = np.isfinite(excess), find_spells(excess)

        # These arrays have an element for each day of each event.
        cell, day, offsets = spells.days()
        intensity = values[cell, day] - climatology[cell, season[day]]
        unit = np.where(climatology > ice[cells], threshold - climatology, 0)[cell, season[day]]
        multiple = intensity / np.where(unit >= MIN_CATEGORY_UNIT, unit, np.nan)
        is_known, filled = np.isfinite(intensity), np.nan_to_num(intensity)
        category[:, cells] = is_valid.T.view(np.int8) - np.int8(1)
        category[day[is_known], cells[cell[is_known]]] = _category(multiple[is_known])
        bins, shape = year[day] * cells.size + cell, (years.size, cells.size)
        sums = (bins[offsets], None), (bins, None), (bins, sign * filled)
        for total, (where, weights) in zip(totals, sums, strict=True):
            total[:, cells] = np.bincount(where, weights, np.prod(shape)).reshape(shape)

        days, highest = spells.stop - spells.start, np.fmax.reduceat(intensity, offsets)
        at_peak = np.flatnonzero(intensity == np.repeat(highest, days))
        mean = np.add.reduceat(filled, offsets) / np.add.reduceat(is_known, offsets)
        peak_category = _category(np.fmax.reduceat(multiple, offsets))
        row, column = np.unravel_index(cells[spells.series], timeline.shape[1:])
        is_missing = np.pad(~is_valid, ((0, 0), (1, 1)), constant_values=True)
        return {
            "lat": lat[row],
            "lon": lon[column],
            "start": time[spells.start],
            "end": time[spells.stop - 1],
            "days": days,
            "peak": time[day[at_peak[np.searchsorted(at_peak, offsets)]]],
            "intensity_max": sign * highest.astype(float),
            "intensity_mean": sign * mean,
            "intensity_cumulative": sign * mean * days,
            "category": np.array(CATEGORIES, object)[peak_category],
            "cut_at_start": is_missing[spells.series, spells.start],
            "cut_at_end": is_missing[spells.series, spells.stop + 1],
        }

    sea = np.flatnonzero(sea_cells(timeline))
    blocks = batches(sea.size, BLOCK_VALUES // time.size) or [slice(0)]
    parts = thread_map(search, [sea[block] for block in blocks])
    events = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
    maps = category.reshape(timeline.shape)
    if store:
        store.write(maps, row=first_row)
    by_year = np.split(maps, np.flatnonzero(np.diff(year)) + 1)
    valid_days = np.array([(days >= 0).sum(axis=0) for days in by_year])
    yearly = totals.reshape(-1, *valid_days.shape)
    return _Band(events, None if store else maps, yearly, valid_days, category.max(axis=1) >= 0)


def _category(multiple: Values) -> np.ndarray:
    """Positions in `CATEGORIES`. A day in the gap between two joined runs counts as moderate."""
    return np.nan_to_num(np.clip(multiple, 1, 4), nan=CATEGORIES.index("undefined")).astype(np.int8)


def _to_maps(
    timeline: xr.DataArray, curves: xr.Dataset, bands: list[_Band], category: Any
) -> xr.Dataset:
    years, year = np.unique(dates_of(timeline).astype("M8[Y]"), return_inverse=True)
    days_with_data = np.bincount(year, np.any([band.has_data for band in bands], axis=0))
    valid_days = np.concatenate([band.valid_days for band in bands], axis=1)
    totals = np.concatenate([band.totals for band in bands], axis=2)
    totals[:, valid_days <= days_with_data[:, None, None] / 2] = np.nan  # too few for a total

    flags = np.arange(-1, len(CATEGORIES), dtype=np.int8)
    flag_attrs = {"flag_values": flags, "flag_meanings": " ".join(["no_data", *CATEGORIES])}
    variables = {"category": xr.Variable(timeline.dims, category, flag_attrs)}
    for (name, attrs), values in zip(YEARLY_ATTRS.items(), totals, strict=True):
        variables[name] = xr.Variable(("year", "lat", "lon"), values, attrs)
    variables["days_with_data"] = xr.Variable("year", days_with_data.astype(np.int32))
    variables |= {name: curves[name].variable for name in CURVES}
    coords = {"year": years.astype(int) + 1970, "dayofyear": np.arange(1, 367)}
    return xr.Dataset(variables, {**timeline.coords, **coords})
