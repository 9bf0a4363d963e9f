"""Join the cells' heatwaves, where they touch in space and time, into regional events."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from offing.diagnostics.heatwaves.events import CATEGORIES, Heatwaves, detect
from offing.diagnostics.heatwaves.spells import Positions, Spells
from offing.diagnostics.heatwaves.thresholds import Baseline, Thresholds
from offing.diagnostics.timeline import Maps, reach_unchecked_days, validate_maps
from offing.executor.parallel import batches
from offing.io.regions import edges
from offing.io.sphere import KM_PER_DEGREE, RADIUS_KM, circles_globe, to_points

NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))  # half of the eight, since touching is mutual
BATCH_EVENTS = 500_000  # of cells, whose days are listed at once. A judgement


class Catalogue(NamedTuple):
    """The regional events of a record, greatest first.

    Attributes
    ----------
    events : pandas.DataFrame
        A row for each: its `event` number, which is its rank, `start`, `end`, `days`, the `peak`
        date and place of its `intensity_max` in °C, its highest `category`, its `area_max_km2`
        on the `widest` date, the `cells` that it reached, and its `severity` in °C days km².
    tracks : pandas.DataFrame
        A row for each event and day: the `lat` and `lon` of its centre, and its `area_km2`.
    of_cells : pandas.DataFrame
        The table of `find_heatwaves`, with the `event` that each row belongs to.
    """

    events: pd.DataFrame
    tracks: pd.DataFrame
    of_cells: pd.DataFrame


def regional_heatwaves(
    field: xr.DataArray,
    baseline: Baseline | None = None,
    *,
    forecast: Maps | None = None,
    cold: bool = False,
    thresholds: Thresholds | None = None,
) -> Catalogue:
    """Catalogue the marine heatwaves of a region, ranked by their intensity summed over area.

    The events of two neighbouring cells are one if they share a day.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature.
    baseline, forecast, cold, thresholds
        As in `find_heatwaves`.

    Returns
    -------
    object
        With the tables `events`, a row for each regional event; `tracks`, its centre and area on
        each day; and `of_cells`, the cells' own events with the number of their regional one.

    Examples
    --------
    >>> import offing
    >>> catalogue = offing.regional_heatwaves(offing.simulate_sea(shape=(4, 5)).sst)
    >>> len(catalogue.events) < len(catalogue.of_cells)
    True
    """
    return catalogue(detect(validate_maps(field), baseline, forecast, cold, thresholds))


def catalogue(found: Heatwaves) -> Catalogue:
    """As `regional_heatwaves`, from the cells' events."""
    events, (time, lat, lon) = found.events, (found.line[dim].to_numpy() for dim in found.line.dims)
    rows, columns = lat.searchsorted(events["lat"]), lon.searchsorted(events["lon"])
    start, stop = time.searchsorted(events["start"]), time.searchsorted(events["end"], "right")
    heights, widths = (KM_PER_DEGREE * np.diff(edges(axis)) for axis in (lat, lon))
    area = (heights * np.cos(np.deg2rad(lat)))[rows] * widths[columns]
    group = _touching(rows, columns, start, stop, lon.size, circles_globe(lon), time.size)
    severity = np.bincount(group, area * events["intensity_cumulative"].abs())
    rank = np.argsort(np.argsort(-severity, kind="stable"))[group]
    cells = events.assign(event=rank + 1)

    first = np.full(severity.size, time.size)
    np.minimum.at(first, rank, start)
    days = np.zeros_like(first)
    np.maximum.at(days, rank, stop - first[rank])
    event, day, offsets = Spells(np.arange(days.size), first, first + days).days()
    # Each cell adds its area to a running total on its first day, and takes it off after its last.
    weights = area[:, None] * np.column_stack(
        [np.ones(area.size), to_points(lat[rows], lon[columns]) / RADIUS_KM]
    )
    shift, size = (offsets - first)[rank], event.size + 1
    km2, x, y, z = (
        np.cumsum(np.bincount(start + shift, w, size) - np.bincount(stop + shift, w, size))[:-1]
        for w in weights.T
    )
    east = np.rad2deg(np.arctan2(y, x))
    tracks = pd.DataFrame({"event": event + 1, "time": time[day]}).assign(
        lat=np.rad2deg(np.arctan2(z, np.hypot(x, y))),
        lon=east + 360 * np.round((lon.mean() - east) / 360),
        area_km2=km2.round(1),
    )

    peaks = cells.loc[cells["intensity_max"].abs().groupby(rank).idxmax()].reset_index(drop=True)
    widest = tracks.loc[tracks.groupby("event")["area_km2"].idxmax()].reset_index(drop=True)
    severity_of = {name: number for number, name in enumerate(CATEGORIES[:-1])}
    severest = events["category"].map(severity_of).fillna(-1).groupby(rank).max()
    table = pd.DataFrame(
        {
            "event": peaks["event"],
            "start": time[first],
            "end": time[first + days - 1],
            "days": days,
            **{name: peaks[name] for name in ("intensity_max", "peak")},
            "peak_lat": peaks["lat"],
            "peak_lon": peaks["lon"],
            "category": np.array(CATEGORIES, object)[severest.to_numpy(int)],
            "area_max_km2": widest["area_km2"],
            "widest": widest["time"],
            "cells": pd.Series(rows * lon.size + columns).groupby(rank).nunique().to_numpy(),
            "severity": np.sort(severity)[::-1],
            "cut_at_start": first == 0,
            "cut_at_end": first + days == time.size,
            "baseline": found.maps.attrs["baseline"],
        }
    )
    if "checked" in found.line.coords:
        table["checked"] = ~reach_unchecked_days(table, found.line)
    table.attrs = tracks.attrs = events.attrs
    return Catalogue(table, tracks, cells)


def _touching(
    rows: Positions,
    columns: Positions,
    start: Positions,
    stop: Positions,
    width: int,
    wraps: bool,
    days: int,
) -> Positions:
    """Number the groups of touching events. They must be in order of cell, and then of time."""
    if not rows.size:
        return rows
    own, links = (rows * width + columns) * (days + 1), []
    starts, stops = own + start, own + stop
    for at in batches(rows.size, BATCH_EVENTS):
        for up, right in NEIGHBOURS:
            beside = (columns[at] + right) % width if wraps else columns[at] + right
            other = ((rows[at] + up) * width + beside) * (days + 1)
            first, last = (
                stops.searchsorted(other + start[at], "right"),
                starts.searchsorted(other + stop[at]),
            )
            last = np.where((beside >= 0) & (beside < width), last, first)
            links.append(Spells(np.arange(at.start, at.stop), first, last).days()[:2])
    one, other = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(one.size, bool), (one, other)), (rows.size,) * 2)
    return connected_components(graph, directed=False)[1].astype(np.intp)
