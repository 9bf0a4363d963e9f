"""The longest eddy tracks, as a list, as a map, and as episodes of the interactive map."""

import numpy as np
import pandas as pd

from offing.diagnostics.eddies.survey import Survey
from offing.diagnostics.eddies.tracks import list_tracks
from offing.executor.disk import each_block
from offing.report.blocks import Cell, Table
from offing.report.eddy_overlay import COLOURS, thinned_track
from offing.report.shapes import Episode, Layer, Maps, Track
from offing.report.wording import counted, place_name

MAX_TRACKS, TRACK_POINTS = 100, 60  # on a page, and of each. Judgements

# The variability of sea level is estimated from about this many days, or this many values at most.
SAMPLED_DAYS, MAX_SAMPLED_VALUES = 400, 20_000_000
HEADROOM, MIN_SCALE = 1.5, 1e-3  # keep the map pale enough to draw on; metres, for a flat sea


def longest_tracks(survey: Survey) -> pd.DataFrame:
    """The rows of `tracks.csv` that a page can show, longest first."""
    tracks = list_tracks(survey.eddies)
    return tracks.sort_values(["days_seen", "amplitude_max_m"], ascending=False)[:MAX_TRACKS]


def describe_longest(tracks: pd.DataFrame) -> str:
    """Name the first of the `longest_tracks`."""
    top = tracks.iloc[0]
    return (
        f"The longest-lived eddy is {top.track}, which is {top.polarity}. It was seen on "
        f"{counted(top.days_seen, 'day')} from {top.start:%Y-%m-%d} to {top.end:%Y-%m-%d}. "
        f"It went from {place_name(top.start_lat, top.start_lon)} "
        f"to {place_name(top.end_lat, top.end_lon)}."
    )


def track_episodes(tracks: pd.DataFrame) -> list[Episode]:
    """Make each of the `longest_tracks` an episode."""
    episodes = []
    for row in tracks.to_dict("records"):
        first, last = (np.datetime64(row[end], "D") for end in ("start", "end"))
        label = f"Eddy {row['track']}: {first} to {last}"
        place = row["start_lat"], row["start_lon"]
        episodes.append(Episode(str(row["track"]), label, first, last, first, place))
    return episodes


def track_table(tracks: pd.DataFrame) -> Table:
    """List some of the `longest_tracks`."""
    header = ["Eddy", "Days seen", "Start", "End", "Polarity", "Amplitude at most, cm"]
    rows: list[list[str | Cell]] = [
        [
            Cell(str(row["track"]), episode=str(row["track"])),
            str(row["days_seen"]),
            *(f"{row[end]:%Y-%m-%d}" for end in ("start", "end")),
            row["polarity"],
            f"{100 * row['amplitude_max_m']:.1f}",
            *(f"{row[name]:,.0f}" for name in ("radius_mean_km", "moved_km")),
        ]
        for row in tracks.to_dict("records")
    ]
    return Table([*header, "Mean radius, km", "Moved, km"], rows, sortable=True)


def track_lines(survey: Survey, tracks: pd.DataFrame) -> list[Track]:
    """The paths of some of the `longest_tracks`."""
    return [
        Track(
            f"Eddy {track}, {counted(len(rows), 'day')} from {rows['time'].iloc[0]:%Y-%m-%d}",
            COLOURS[rows["polarity"].iloc[0]],
            *thinned_track(rows, TRACK_POINTS),
            episode=str(track),
        )
        for track, rows in survey.eddies[survey.eddies["track"].isin(tracks["track"])].groupby(
            "track"
        )
    ]


def track_map(survey: Survey, lines: list[Track]) -> Maps:
    """Map tracks over the standard deviation of sea level."""
    field = survey.line
    stride = 1 + max(len(field) // SAMPLED_DAYS, field.size // MAX_SAMPLED_VALUES)
    sample = np.concatenate([maps[::stride].copy() for maps in each_block(field)])
    deviation = np.ma.masked_invalid(sample).std(axis=0).filled(np.nan)
    scale = 0, HEADROOM * float(np.nanmax(deviation, initial=MIN_SCALE))
    layer = Layer("Standard deviation of sea level", "", deviation[None], "m", "variability", scale)
    return Maps(field, ["The longest tracks"], layer, lines)
