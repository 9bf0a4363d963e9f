"""Eddies, their tracks and the currents, as data for the page's script to draw over a map."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely

from offing.diagnostics.currents import currents_of, kind_of_flow
from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE
from offing.diagnostics.eddies.survey import Survey
from offing.report.packing import base64_of, points
from offing.report.shapes import Overlay, evenly_spaced

COLOURS = {"anticyclonic": "#8c1515", "cyclonic": "#0a2f73"}

# An eddy's numbers, in the order that eddies.js reads them, with their factors and decimals.
NUMBERS = {
    "lat": (1, 2),
    "lon": (1, 2),
    "amplitude_m": (100, 1),
    "radius_km": (1, 0),
    "speed_m_s": (1, 2),
}

# These keep the page small and its map legible. All were chosen by eye.
MAX_OUTLINES = 3000  # over all frames; the strongest eddies are kept
TRACK_POINTS = 16  # of each eddy's track
ARROW_STEPS = 32  # the steps in which an arrow's length is stored, for each spacing
OUTLINE_TOLERANCE = 1 / 4000  # degrees for each km of radius, which is about 3% of the radius
ARROWS = 36  # along the longer side of the map
FAST_PERCENTILE = 97  # of the speeds; such a current gets an arrow of FAST_ARROW_LENGTH
FAST_ARROW_LENGTH = 1.3  # in spacings between arrows
CALM_SPEED = 0.1  # m/s; sets the scale of the arrows if nothing moves


def eddy_overlay(
    survey: Survey, days: np.ndarray, followed: Collection[int] = (), errors: Sequence[str] = ()
) -> Overlay:
    """Collect the strongest eddies, their tracks and the currents on each of the `days`.

    The tracks that are `followed` are there however weak. `errors` describes each day's forecast.
    """
    eddies = survey.eddies[survey.eddies["time"].isin(days)]
    eddies = eddies.sort_values("amplitude_m", ascending=False)
    is_outlined = eddies.groupby("time").cumcount() < MAX_OUTLINES // days.size
    is_outlined &= eddies["amplitude_m"] >= COUNTED_AMPLITUDE
    shown = eddies.assign(is_outlined=is_outlined)[is_outlined | eddies["track"].isin(followed)]
    tolerances = shown["radius_km"].to_numpy() * OUTLINE_TOLERANCE
    outlines = shapely.simplify(shown["outline"].to_numpy(), tolerances)
    numbers = zip(
        days.searchsorted(shown["time"].to_numpy("M8[D]")).tolist(),
        shown["track"].tolist(),
        *(
            np.round(factor * shown[name].to_numpy(float), decimals).tolist()
            for name, (factor, decimals) in NUMBERS.items()
        ),
        strict=True,
    )
    tracks = survey.eddies[survey.eddies["track"].isin(shown["track"])].groupby("track")

    maps = survey.line.sel(time=days).compute()
    thinned = slice(None, None, -(-max(maps.shape[1:]) // ARROWS))
    flow = currents_of(maps).isel(lat=thinned, lon=thinned)
    spacing_speed = fast_speed(np.hypot(flow["u"].values, flow["v"].values)) / FAST_ARROW_LENGTH
    steps = np.nan_to_num([flow["u"], flow["v"]]) / spacing_speed * ARROW_STEPS
    steps /= np.maximum(np.abs(steps).max(axis=0) / 127, 1)

    data = {
        "colours": COLOURS,
        "errors": list(errors),
        "eddies": [
            [
                *(each if np.isfinite(each) else None for each in row),
                points(shapely.get_coordinates(outline)) if is_own else None,
            ]
            for row, outline, is_own in zip(numbers, outlines, shown["is_outlined"], strict=True)
        ],
        "lives": {str(track): _life(survey, rows) for track, rows in tracks},
        "currents": {
            "lat": points(flow["lat"].values),
            "lon": points(flow["lon"].values),
            "steps": base64_of(steps.round().astype(np.int8)),
            "stepsPerSpacing": ARROW_STEPS,
            "spacingSpeed": spacing_speed,
        },
    }
    caption = (
        "Red outlines are anticyclonic eddies and blue ones are cyclonic, each with its track. "
        + "Weaker ones are drawn as circles. " * (not shown["is_outlined"].all())
        + f"Arrows are the {kind_of_flow(maps)}. One that is as long as their spacing stands for "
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


def thinned_track(track: pd.DataFrame, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at `most` so many dates of one track, with its first and last, and its path then."""
    kept = evenly_spaced(len(track), most)
    return track["time"].to_numpy("M8[D]")[kept], track_path(track)[kept]


def _life(survey: Survey, track: pd.DataFrame) -> dict[str, Any]:
    dates, path = thinned_track(track, TRACK_POINTS)
    earlier = " or earlier" * bool(survey.at_start(track["time"][:1]).iloc[0])
    return {
        "polarity": track["polarity"].iloc[0],
        "firstSeen": f"{dates[0]}{earlier}",
        "dates": dates.astype(int).tolist(),
        "points": points(path),
    }
