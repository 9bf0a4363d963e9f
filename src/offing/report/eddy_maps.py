"""Sea level with eddies, tracks and currents, as matplotlib figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from offing.diagnostics.currents import currents_of, kind_of_flow
from offing.diagnostics.eddies.finding import Finder
from offing.diagnostics.eddies.survey import Survey
from offing.executor.disk import each_block
from offing.io.dates import date_of, mapped_days
from offing.report.eddies import COLOURS, TRAIL_DAYS
from offing.report.maps import map_panels
from offing.report.verdict import key_leads
from offing.verification.eddies import COUNTED_AMPLITUDE
from offing.verification.eddy_events import SHOWN_DAYS, Panel

ARROWS_ACROSS = 60  # the whole figure
LONGEST_TRACKS = 200


def survey_maps(found: Survey) -> Figure:
    """The last observed map and a few forecast ones, with outlines, recent tracks and currents."""
    line = found.line[-TRAIL_DAYS:]
    line = (line if mapped_days(line).size else found.line).compute()
    line = line[mapped_days(line)]
    leads = line["lead"].to_numpy() if "lead" in line.coords else np.zeros(len(line), int)
    days = [*np.flatnonzero(leads == 0)[-1:], *np.searchsorted(leads, key_leads(leads[leads > 0]))]
    titles = [f"{f'Day {leads[d]}' if leads[d] else 'Observed'}, {date_of(line[d])}" for d in days]
    figure = _flow_maps([line[day] for day in days], titles, most_columns=2)
    for axes, day in zip(figure.axes, line["time"].values[days], strict=False):
        age = (day - found.eddies["time"]).dt.days
        present = found.eddies[age == 0]
        alive = found.eddies["track"].isin(present["track"])
        _draw_outlines(axes, present)
        _draw_tracks(axes, found.eddies[alive & age.between(0, TRAIL_DAYS)])
    return figure


def track_map(found: Survey) -> Figure:
    """The longest tracks, over the variability of sea level."""
    longest = found.eddies["track"].value_counts().index[:LONGEST_TRACKS]
    every = 1 + max(len(found.line) // 400, found.line.size // 20_000_000)
    sample = np.concatenate([maps[::every].copy() for maps in each_block(found.line)])
    spread = np.ma.masked_invalid(sample).std(axis=0).filled(np.nan)
    scale = Normalize(0, 1.5 * np.nanmax(spread, initial=1e-3))
    label = "Standard deviation of sea level, m"
    figure = map_panels([found.line[0].copy(data=spread)], [""], "YlGn", scale, label)
    _draw_tracks(figure.axes[0], found.eddies[found.eddies["track"].isin(longest)])
    return figure


def event_maps(panel: Panel) -> Figure:
    """Observed above forecast, at the paper's four leads."""
    titles = [f"Observed, {date_of(one)}" for one in panel.observed]
    titles += [f"Forecast, day {day}" for day in SHOWN_DAYS]
    maps = [*panel.observed, *panel.forecast]
    figure = _flow_maps(maps, titles, most_columns=4)
    for number, (axes, one) in enumerate(zip(figure.axes, maps, strict=False)):
        lat, lon = one["lat"].to_numpy(), one["lon"].to_numpy()
        _draw_outlines(axes, Finder().find(one.to_numpy()[None], lat, lon))
        if panel.event.contours and one.name == "sla":
            level = panel.event.contours[number >= SHOWN_DAYS.size]
            axes.contour(lon, lat, one, [level], colors="#00843d", linestyles="dashed")
        if panel.event.place:
            axes.plot(*panel.event.place, "k+", markersize=9)
    return figure


def _flow_maps(maps: Sequence[xr.DataArray], titles: Sequence[str], most_columns: int) -> Figure:
    low, high = np.nanpercentile(maps, [0.5, 99.5])
    middle = 0 if maps[0].name == "sla" else (low + high) / 2
    reach = 1.25 * max(high - middle, middle - low, 1e-3)  # pale enough to draw on
    scale, label = Normalize(middle - reach, middle + reach), f"{maps[0].attrs['long_name']}, m"
    figure = map_panels(maps, titles, "RdBu_r", scale, label.capitalize(), most_columns)
    flows = [currents_of(one.expand_dims("time")).isel(time=0) for one in maps]
    speeds = np.hypot([flow["u"] for flow in flows], [flow["v"] for flow in flows])
    if not np.nanmax(speeds, initial=0):
        return figure
    usual = float(f"{np.nanpercentile(speeds, 97):.1g}") or 0.1
    across = ARROWS_ACROSS * figure.axes[0].get_position().width
    skip = slice(None, None, max(1, round(maps[0]["lon"].size / across)))
    for axes, flow in zip(figure.axes, flows, strict=False):
        some = flow.isel(lat=skip, lon=skip)
        style: dict[str, Any] = {
            "scale": 6 * usual,
            "scale_units": "inches",
            "units": "inches",
            "width": 0.008,
        }
        arrows = axes.quiver(some["lon"], some["lat"], some["u"], some["v"], color="0.2", **style)
    key = f"{usual:g} m/s, {kind_of_flow(maps[0])}"
    bottom = 0.09 / figure.get_figheight()
    axes.quiverkey(arrows, 0.09, bottom, usual, key, coordinates="figure", labelpos="E")
    return figure


def _draw_outlines(axes: Axes, eddies: pd.DataFrame) -> None:
    rings = [shapely.get_coordinates(outline) for outline in eddies["outline"]]
    width = np.where(eddies["amplitude_m"] >= COUNTED_AMPLITUDE, 1.3, 0.5)
    _draw_lines(axes, rings, eddies["polarity"], width / (1 + len(rings) / 1500))


def _draw_tracks(axes: Axes, eddies: pd.DataFrame) -> None:
    eddies = eddies.sort_values(["track", "time"])
    starts = np.flatnonzero(np.diff(eddies["track"], prepend=-1))
    ways = np.split(eddies[["lon", "lat"]].to_numpy(), starts)[1:]
    ways = [np.unwrap(way, period=360, axis=0) for way in ways]
    _draw_lines(axes, ways, eddies["polarity"].iloc[starts], np.array([0.9]))
    ends = np.reshape([way[-1] for way in ways], (-1, 2))
    colours = list(eddies["polarity"].iloc[starts].map(COLOURS))
    axes.scatter(
        ends[:, 0], ends[:, 1], s=8 / (1 + len(ways) / 300), c=colours, linewidths=0, zorder=3
    )


def _draw_lines(
    axes: Axes, lines: list[np.ndarray], polarity: "pd.Series[str]", widths: np.ndarray
) -> None:
    colours = list(polarity.map(COLOURS))
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=widths), autolim=False)
