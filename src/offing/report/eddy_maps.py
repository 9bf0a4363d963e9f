"""Draws sea level with eddies, tracks and currents, with matplotlib. Sizes were chosen by eye.

`ax` is axes of your own to draw on, or a list of them. Each takes one panel, in order.
"""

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
from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE, Finder
from offing.diagnostics.eddies.survey import Survey
from offing.io.dates import date_of, mapped_days
from offing.report import eddy_tracks
from offing.report.eddy_overlay import COLOURS, fast_speed, track_path
from offing.report.explorers import leads_of
from offing.report.page import stamp_of
from offing.report.plotting import UserAxes, draw, map_panels, panels_of, stamped
from offing.report.wording import axis_label, key_leads, name_frame
from offing.verification.eddy_events import SHOWN_DAYS, Panel

TRAIL_DAYS = 60  # of each eddy's track
ARROWS_ACROSS = 60  # the whole figure
FAST_ARROWS_PER_INCH = 6

# A colour scale reaches this far past its data, so that the map is pale enough to draw on.
LEVEL_HEADROOM = 1.25

# With this many outlines or tracks on a map, their lines and dots are drawn half as large.
CROWDED_OUTLINES, CROWDED_TRACKS = 1500, 300


def survey_maps(survey: Survey, *, ax: UserAxes = None) -> Figure:
    """Draw the last observed map and a few forecast ones, with eddies, tracks and currents."""
    recent = survey.line[-TRAIL_DAYS:]
    recent = (recent if mapped_days(recent).size else survey.line).compute()
    recent = recent[mapped_days(recent)]
    leads = leads_of(recent)
    days = [*np.flatnonzero(leads == 0)[-1:], *np.searchsorted(leads, key_leads(leads[leads > 0]))]
    titles = [name_frame(leads[day], date_of(recent[day])) for day in days]
    figure = _current_maps([recent[day] for day in days], titles, max_columns=2, ax=ax)
    for axes, time in zip(panels_of(figure, ax), recent["time"].values[days], strict=False):
        age = (time - survey.eddies["time"]).dt.days
        present = survey.eddies[age == 0]
        alive = survey.eddies["track"].isin(present["track"])
        _draw_outlines(axes, present)
        _draw_tracks(axes, survey.eddies[alive & age.between(0, TRAIL_DAYS)])
    return stamped(figure, stamp_of(survey.line), ax)


def track_map(survey: Survey, *, ax: UserAxes = None) -> Figure:
    """Draw the longest tracks over the standard deviation of sea level."""
    lines = eddy_tracks.track_lines(survey, eddy_tracks.longest_tracks(survey))
    return draw(eddy_tracks.track_map(survey, lines), stamp_of(survey.line), ax)


def event_maps(panel: Panel, *, ax: UserAxes = None) -> Figure:
    """Draw an eddy event as observed and, below that, as forecast, at the paper's four leads."""
    titles = [f"Observed, {date_of(observed)}" for observed in panel.observed]
    titles += [f"Forecast, day {day}" for day in SHOWN_DAYS]
    maps = [*panel.observed, *panel.forecast]
    figure = _current_maps(maps, titles, max_columns=SHOWN_DAYS.size, ax=ax)
    for index, (axes, level) in enumerate(zip(panels_of(figure, ax), maps, strict=False)):
        lat, lon = level["lat"].to_numpy(), level["lon"].to_numpy()
        _draw_outlines(axes, Finder().find(level.to_numpy()[None], lat, lon))
        if panel.event.contours and level.name == "sla":
            observed_contour, forecast_contour = panel.event.contours
            contour = observed_contour if index < SHOWN_DAYS.size else forecast_contour
            axes.contour(lon, lat, level, [contour], colors="#00843d", linestyles="dashed")
        if panel.event.place:
            axes.plot(*panel.event.place, "k+", markersize=9)
    return stamped(figure, stamp_of(panel.observed), ax)


def _current_maps(
    maps: Sequence[xr.DataArray], titles: Sequence[str], max_columns: int, ax: UserAxes
) -> Figure:
    first, (low, high) = maps[0], np.nanpercentile(maps, [0.5, 99.5])
    middle = 0 if first.name == "sla" else (low + high) / 2
    reach = LEVEL_HEADROOM * max(high - middle, middle - low, eddy_tracks.MIN_SCALE)
    scale, label = Normalize(middle - reach, middle + reach), axis_label(first.long_name, "m")
    figure = map_panels(first, maps, titles, "RdBu_r", scale, label, max_columns, ax)
    flows = [currents_of(level.expand_dims("time")).isel(time=0) for level in maps]
    speeds = np.hypot([flow["u"] for flow in flows], [flow["v"] for flow in flows])
    if not np.nanmax(speeds, initial=0):
        return figure
    speed, across = (
        fast_speed(speeds),
        ARROWS_ACROSS * panels_of(figure, ax)[0].get_position().width,
    )
    thinned = slice(None, None, max(1, round(first["lon"].size / across)))
    style: dict[str, Any] = {"scale_units": "inches", "units": "inches", "width": 0.008}
    for axes, flow in zip(panels_of(figure, ax), flows, strict=False):
        vectors = (flow.isel(lat=thinned, lon=thinned)[name] for name in ("lon", "lat", "u", "v"))
        arrows = axes.quiver(*vectors, color="0.2", scale=FAST_ARROWS_PER_INCH * speed, **style)
    # The label is the figure's own text, since a figure is cut to its texts when it is saved.
    key, bottom = f"{speed:g} m/s, {kind_of_flow(first)}", 0.09 / figure.get_figheight()
    axes.quiverkey(arrows, 0.1, bottom, speed, "", coordinates="figure")
    figure.text(0.115, bottom, key, va="center", fontsize=9)
    return figure


def _draw_outlines(axes: Axes, eddies: pd.DataFrame) -> None:
    rings = [shapely.get_coordinates(outline) for outline in eddies["outline"]]
    widths = np.where(eddies["amplitude_m"] >= COUNTED_AMPLITUDE, 1.3, 0.5)
    widths /= 1 + len(rings) / CROWDED_OUTLINES
    colours = list(eddies["polarity"].map(COLOURS))
    axes.add_collection(LineCollection(rings, colors=colours, linewidths=widths), autolim=False)


def _draw_tracks(axes: Axes, eddies: pd.DataFrame) -> None:
    tracks = eddies.sort_values("time").groupby("track")
    paths = [track_path(track) for _, track in tracks]
    colours = list(tracks["polarity"].first().map(COLOURS))
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=0.9), autolim=False)
    lon, lat = np.reshape([path[-1] for path in paths], (-1, 2)).T
    size = 8 / (1 + len(paths) / CROWDED_TRACKS)
    axes.scatter(lon, lat, s=size, c=colours, linewidths=0, zorder=3)
