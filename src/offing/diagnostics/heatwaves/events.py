"""`find_heatwaves` and `map_heatwaves`: events in each cell, and their maps by day and year."""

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
    Baseline,
    Thresholds,
    check_temperature,
    checked_thresholds,
    compute_thresholds,
    day_of_year,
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
from offing.io.dates import dates_of
from offing.io.field import sea_cells
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.progress import step

# A daily map holds a position in this list, or -1 where there is no value or no threshold.
CATEGORIES = ("none", "moderate", "strong", "severe", "extreme", "undefined")

# Degrees between climatology and threshold, under which multiples of that mean nothing.
LEAST_SPREAD = 0.02

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Heatwaves:
    line: xr.DataArray  # the temperatures that they were found in
    events: pd.DataFrame
    maps: xr.Dataset

    def thresholds_on(self, time: xr.DataArray) -> xr.Dataset:
        """The climatology and the threshold on some of the days."""
        season = xr.DataArray(day_of_year(time.to_numpy().astype("M8[D]")), dims="time")
        return (
            self.maps[["climatology", "threshold"]]
            .isel(dayofyear=season, drop=True)
            .drop_vars("dayofyear")
            .assign_coords(time=time.variable)
        )


def find_heatwaves(
    field: xr.DataArray,
    baseline: Baseline | None = None,
    *,
    forecast: Maps | None = None,
    cold: bool = False,
    thresholds: Thresholds | None = None,
) -> pd.DataFrame:
    """A row for each cell and event, or each cold spell if `cold`.

    A `forecast` follows the observed days, so that a running event goes on. `thresholds` takes the
    place of a baseline: from `heatwave_thresholds`, or a fixed climatology and threshold.
    """
    return detect(validate_maps(field), baseline, forecast, cold, thresholds).events


def map_heatwaves(
    field: xr.DataArray,
    baseline: Baseline | None = None,
    *,
    forecast: Maps | None = None,
    cold: bool = False,
    thresholds: Thresholds | None = None,
) -> xr.Dataset:
    """Each day's `category`, each year's `events`, `days` and `intensity`, and the thresholds."""
    return detect(validate_maps(field), baseline, forecast, cold, thresholds).maps


def detect(
    field: Maps,
    baseline: Baseline | None,
    forecast: Maps | None,
    cold: bool,
    thresholds: Thresholds | None,
) -> Heatwaves:
    if is_forecast(field):
        raise InputError("Heatwaves need the observed record, and the forecast beside it.")
    line = only(timelines(field, forecast))
    check_temperature(line)
    if thresholds is None:
        step("Finding the heatwave thresholds")
        thresholds = compute_thresholds(observed_part(line), baseline, cold=cold)
    elif baseline is not None:
        raise InputError("Give a baseline or thresholds, not both.")
    usual, bands = checked_thresholds(thresholds, line, cold), row_bands(line.shape)
    store = DiskMaps(line.shape, np.int8) if is_large(line.size) else None

    def job(rows: slice) -> Callable[[], _Band]:
        return partial(_search, line[:, rows], usual.isel(lat=rows), cold, store, rows.start)

    found = list(run_jobs(job, bands))
    events = pd.concat([band.events for band in found], ignore_index=True)
    attrs = usual.attrs | {"kind": "cold spell" if cold else "marine heatwave"}
    events = events.assign(baseline=attrs["baseline"])
    events.attrs = attrs = attrs | provenance(line)
    maps = _maps(line, usual, found, store.lazy() if store else found[0].category)
    return Heatwaves(line, events, maps.assign_attrs(attrs, Conventions="CF-1.8"))


class _Band(NamedTuple):
    events: pd.DataFrame
    category: np.ndarray | None  # None if it went to disk
    yearly: Values  # (events, days, intensity or days judged; year; lat; lon)
    mapped: np.ndarray  # the days with any value to judge


def _search(
    line: xr.DataArray, usual: xr.Dataset, cold: bool, store: DiskMaps | None, row: int
) -> _Band:
    search = _Search(line := line.compute(), usual, -1 if cold else 1)
    cells = np.flatnonzero(sea_cells(line))
    blocks = batches(cells.size, 500_000 // len(line)) or [slice(0)]
    parts = thread_map(search.in_cells, [cells[block] for block in blocks])
    events = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
    category = search.category.reshape(line.shape)
    judged = [(year >= 0).sum(axis=0) for year in np.split(category, search.new_years)]
    yearly = np.concatenate([search.yearly.reshape(3, -1, *line.shape[1:]), [judged]], dtype="f4")
    if store:
        store.write(category, row=row)
    return _Band(events, None if store else category, yearly, search.category.max(axis=1) >= 0)


class _Search:
    """Finds events in blocks of cells, and fills in their maps as it goes."""

    def __init__(self, line: xr.DataArray, thresholds: xr.Dataset, sign: int) -> None:
        self.line, self.thresholds, self.sign, self.dates = line, thresholds, sign, dates_of(line)
        self.season = day_of_year(self.dates)
        self.years, self.year = np.unique(self.dates.astype("M8[Y]"), return_inverse=True)
        self.new_years = np.flatnonzero(np.diff(self.year)) + 1
        self.values, self.usual, self.extreme = (
            maps.to_numpy().reshape(len(maps), -1)
            for maps in (line, thresholds["climatology"], thresholds["threshold"])
        )
        self.ice = ice_temperature(thresholds).ravel()
        self.category = np.full(self.values.shape, -1, np.int8)
        self.yearly = np.full((3, self.years.size, self.values.shape[1]), np.nan, np.float32)

    def in_cells(self, cells: np.ndarray) -> Columns:
        values, usual, extreme = (
            np.ascontiguousarray(self.sign * maps[:, cells].T)
            for maps in (self.values, self.usual, self.extreme)
        )
        ice = self.ice[cells, None]
        excess = values - np.maximum(extreme, ice).take(self.season, axis=1)
        judged, spells = np.isfinite(excess), find_spells(excess)
        self.category[:, cells] = judged.T.view(np.int8) - np.int8(1)
        row, day, begins = spells.days()
        intensity = values[row, day] - usual[row, self.season[day]]
        reach = np.where(usual > ice, extreme - usual, 0)[row, self.season[day]]
        multiple = intensity / np.where(reach >= LEAST_SPREAD, reach, np.nan)
        known = np.isfinite(intensity)
        self.category[day[known], cells[row[known]]] = _grade(multiple[known])
        self._add_years(cells, row, day, begins, np.nan_to_num(intensity))

        highest = np.fmax.reduceat(intensity, begins)
        at_peak = np.flatnonzero(intensity == np.repeat(highest, spells.stop - spells.start))
        mean = np.add.reduceat(np.nan_to_num(intensity), begins) / np.add.reduceat(known, begins)
        lat, lon = np.unravel_index(cells[spells.series], self.line.shape[1:])
        beyond = np.pad(~judged, ((0, 0), (1, 1)), constant_values=True)
        dates = self.line["time"].to_numpy()
        return {
            "lat": self.line["lat"].to_numpy()[lat],
            "lon": self.line["lon"].to_numpy()[lon],
            "start": dates[spells.start],
            "end": dates[spells.stop - 1],
            "days": spells.stop - spells.start,
            "peak": dates[day[at_peak[np.searchsorted(at_peak, begins)]]],
            "intensity_max": self.sign * highest.astype(float),
            "intensity_mean": self.sign * mean,
            "intensity_cumulative": self.sign * mean * (spells.stop - spells.start),
            "category": np.array(CATEGORIES, object)[_grade(np.fmax.reduceat(multiple, begins))],
            "cut_at_start": beyond[spells.series, spells.start],
            "cut_at_end": beyond[spells.series, spells.stop + 1],
        }

    def _add_years(
        self, cells: np.ndarray, row: np.ndarray, day: np.ndarray, begins: np.ndarray, heat: Values
    ) -> None:
        shape = (self.years.size, cells.size)
        slot = self.year[day] * cells.size + row
        tallies = (slot[begins], None), (slot, None), (slot, self.sign * heat)
        for totals, (slots, weights) in zip(self.yearly, tallies, strict=True):
            totals[:, cells] = np.bincount(slots, weights, np.prod(shape)).reshape(shape)


def _maps(line: xr.DataArray, usual: xr.Dataset, bands: list[_Band], category: Any) -> xr.Dataset:
    flags = {
        "flag_values": np.arange(-1, 6, dtype="i1"),
        "flag_meanings": " ".join(["no_data", *CATEGORIES]),
    }
    labels = {
        "events": {"long_name": "events that began in the year"},
        "days": {"long_name": "days in an event"},
        "intensity": {"long_name": "summed intensity of those days", "units": "K day"},
    }
    years, year = np.unique(dates_of(line).astype("M8[Y]"), return_inverse=True)
    *yearly, judged = np.concatenate([band.yearly for band in bands], axis=2)
    mapped = np.bincount(year, np.any([band.mapped for band in bands], axis=0)).astype(np.int32)
    enough = judged > mapped[:, None, None] / 2
    variables = {
        "category": xr.Variable(line.dims, category, flags),
        **{
            name: (("year", "lat", "lon"), np.where(enough, maps, np.nan), label)
            for (name, label), maps in zip(labels.items(), yearly, strict=True)
        },
        "days_with_data": ("year", mapped),
        **{name: usual[name].variable for name in ("climatology", "threshold")},
    }
    coords = {"year": years.astype(int) + 1970, "dayofyear": np.arange(1, 367)}
    return xr.Dataset(variables, {**line.coords, **coords})


def yearly_totals(maps: xr.Dataset) -> pd.DataFrame:
    """Each year's totals, as the mean over the region's area."""
    area = np.cos(np.deg2rad(maps["lat"]))
    means = maps[["events", "days", "intensity"]].weighted(area).mean(["lat", "lon"])  # type: ignore[arg-type]
    table = means.reset_coords(drop=True).to_dataframe().reset_index()
    return table.assign(days_with_data=maps["days_with_data"].values, baseline=maps.baseline)


def _grade(multiple: Values) -> np.ndarray:
    """A day that joins two runs of an event counts as moderate."""
    return np.nan_to_num(np.clip(multiple, 1, 4), nan=CATEGORIES.index("undefined")).astype(np.int8)
