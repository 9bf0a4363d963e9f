"""Eddies, their tracks and the currents, as data for the page's script to draw over a map."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from offing.diagnostics.currents import currents_of, kind_of_flow
from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE
from offing.diagnostics.eddies.survey import Survey
from offing.io.dates import DAY
from offing.report.shapes import Overlay

COLOURS = {"anticyclonic": "#8c1515", "cyclonic": "#0a2f73"}

# These keep the page small and its map legible. All were chosen by eye.
TRAIL_DAYS = 60  # of each eddy's track
MAX_OUTLINES, MAX_TRACKS = 3000, 200  # over all frames; the strongest eddies are kept
OUTLINE_TOLERANCE = 1 / 4000  # degrees for each km of radius, which is about 3% of the radius
ARROWS = 36  # along the longer side of the map
FAST_PERCENTILE = 97  # of the speeds; such a current gets an arrow of FAST_ARROW_LENGTH
FAST_ARROW_LENGTH = 1.3  # in spacings between arrows
CALM_SPEED = 0.1  # m/s; sets the scale of the arrows if nothing moves


def eddy_overlay(survey: Survey, days: np.ndarray) -> Overlay:
    """Collect the strongest eddies, their tracks and the currents on each of the `days`."""
    eddies = survey.eddies[survey.eddies["time"] >= days[0] - TRAIL_DAYS * DAY]
    shown = eddies[eddies["time"].isin(days) & (eddies["amplitude_m"] >= COUNTED_AMPLITUDE)]
    shown = shown.sort_values("amplitude_m", ascending=False)
    shown = shown.groupby("time").head(MAX_OUTLINES // days.size)
    tolerances = shown["radius_km"].to_numpy() * OUTLINE_TOLERANCE
    outlines = shapely.simplify(shown["outline"].to_numpy(), tolerances)
    tracked = eddies[eddies["track"].isin(shown["track"].unique()[:MAX_TRACKS])]

    maps = survey.line.sel(time=days).compute()
    thinned = slice(None, None, -(-max(maps.shape[1:]) // ARROWS))
    flow = currents_of(maps).isel(lat=thinned, lon=thinned)
    spacing_speed = fast_speed(np.hypot(flow["u"].values, flow["v"].values)) / FAST_ARROW_LENGTH
    currents = {name: _rounded(np.nan_to_num(flow[name])) for name in ("lat", "lon", "u", "v")}

    table = shown[["polarity", "track"]].assign(day=_day_numbers(shown["time"]))
    data = {
        "colours": COLOURS,
        "trailDays": TRAIL_DAYS,
        "eddies": table.to_dict("records"),
        "outlines": [_rounded(shapely.get_coordinates(outline)) for outline in outlines],
        "tracks": {
            str(track): {"days": _day_numbers(rows["time"]), "path": _rounded(track_path(rows))}
            for track, rows in tracked.groupby("track")
        },
        "currents": currents | {"spacingSpeed": spacing_speed},
    }
    caption = (
        "Red outlines are anticyclonic eddies and blue ones are cyclonic, each with its track. "
        f"Arrows are the {kind_of_flow(maps)}. One that is as long as their spacing stands for "
        f"{spacing_speed:.2g} m/s."
    )

    def draw_still() -> Any:
        from offing.report.eddy_maps import survey_maps  # matplotlib is slow to import

        return survey_maps(survey)

    return Overlay(data, caption, draw_still)


def fast_speed(speeds: np.ndarray) -> float:
    """Return a round speed near the greatest of `speeds`, to scale arrows by."""
    moving = speeds[speeds > 0]
    return float(f"{np.percentile(moving, FAST_PERCENTILE):.1g}") if moving.size else CALM_SPEED


def track_path(track: pd.DataFrame) -> np.ndarray:
    """Return the centres of one track's eddies as (day, lon and lat), with no jump at 180°."""
    return np.unwrap(track[["lon", "lat"]], period=360, axis=0)


def _day_numbers(times: pd.Series[Any]) -> Any:
    return times.to_numpy().astype("M8[D]").astype(int).tolist()


def _rounded(values: np.ndarray) -> Any:
    return np.round(values.astype(float), 2).tolist()
