"""Drifters in words and files, and the page of `offing drift`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from offing.diagnostics.drift.drifters import CONE
from offing.diagnostics.ellipses import Ellipses, offsets_km
from offing.io.dates import dates_of
from offing.io.writing.folders import Content
from offing.io.writing.geojson import write_geojson
from offing.report.blocks import (
    Block,
    Paragraph,
    caution_paragraphs,
    finding_paragraphs,
    notice_paragraphs,
)
from offing.report.explorers import choose_maps, field_explorer
from offing.report.page import Page, render_page
from offing.report.shapes import INK, Episode, Track
from offing.report.verdict import cautions_in
from offing.report.wording import chance, counted, place_name, unchecked_mark

DESCRIBED, MAPPED = 5, 50  # drifters, in sentences and on the map; judgements


def drift_files(tracks: pd.DataFrame) -> dict[str, Content]:
    """The table, and GeoJSON with a line for each track and a polygon for each day of its cone."""
    table = tracks.assign(simulated="simulated" in tracks.attrs)
    last = table.drop_duplicates("name", keep="last")
    points = table[["lon", "lat"]].to_numpy().reshape(len(last), -1, 2)
    lines = shapely.linestrings(points if points.shape[1] > 1 else points.repeat(2, axis=1))
    features = [last.assign(kind="track", outline=lines)]
    if f"{CONE}_lat" in table:
        days = table.dropna(subset=f"{CONE}_lat")
        features.append(days.assign(kind=CONE, outline=Ellipses.in_table(days, CONE).polygons()))
    return {
        "drift.csv": table,
        "drift.geojson": partial(write_geojson, pd.concat(features), "drift"),
    }


def describe_drift(tracks: pd.DataFrame) -> list[str]:
    """Say where the first few drifters end."""
    first, last = (tracks.drop_duplicates("name", keep=end) for end in ("first", "last"))
    moved = np.hypot(
        *offsets_km(*first[["lat", "lon"]].to_numpy().T, *last[["lat", "lon"]].to_numpy().T)
    )
    lines = []
    for row, km in zip(last[:DESCRIBED].to_dict("records"), moved, strict=False):
        state = {"drifting": "is at", "stranded": "is stranded at"}.get(
            row["state"], "has left the maps at"
        )
        text = (
            f"On {row['time']:%Y-%m-%d}{unchecked_mark(row.get('checked', True))}, {row['name']} "
            f"{state} {place_name(row['lat'], row['lon'])}, {km:.0f} km from its start."
        )
        if np.isfinite(major := row.get(f"{CONE}_major_km", np.nan)):
            text += (
                f" Its 90% ellipse is {2 * major:.0f} by {2 * row[f'{CONE}_minor_km']:.0f} km, "
                f"and its chance of stranding is {chance(row['probability_stranded'])}."
            )
        lines.append(text)
    if hidden := len(last) - len(lines):
        lines.append(f"The files have {counted(hidden, 'more drifter')}.")
    return lines


def drift_page(tracks: pd.DataFrame, timeline: xr.DataArray) -> Page:
    """Render the page of `offing drift`."""
    overview = [
        *finding_paragraphs(describe_drift(tracks)),
        *caution_paragraphs(cautions_in(tracks.attrs)),
        *notice_paragraphs(tracks.attrs),
    ]
    first, last = dates_of(timeline)[[0, -1]]
    whole = Episode("", f"{first} to {last}", first, last, last)
    explorer = field_explorer(choose_maps(timeline, [whole])[0], [whole])
    drifters = list(tracks.groupby("name", sort=False))[:MAPPED]
    lines = [_track(str(name), rows, explorer.positions) for name, rows in drifters]
    note = "Each line is a drifter's track up to the day shown, with any 90% ellipse for that day."
    if hidden := tracks["name"].nunique() - len(lines):
        note += f" The files have {counted(hidden, 'more drifter')}."
    blocks: list[Block] = [Paragraph(note, "quiet"), replace(explorer, tracks=lines)]
    return render_page("Drift", [("", overview), ("Where they go", blocks)], timeline)


def _track(name: str, rows: pd.DataFrame, dates: np.ndarray) -> Track:
    rows, cones = rows[rows["time"].isin(dates)].dropna(subset=["lat", "lon"]), []
    if f"{CONE}_lat" in rows:
        known = rows.dropna(subset=f"{CONE}_lat")
        rings = map(shapely.get_coordinates, Ellipses.in_table(known, CONE).polygons())
        cones = list(map(dict(zip(known.index, rings, strict=True)).get, rows.index))
    path = np.unwrap(rows[["lon", "lat"]], period=360, axis=0)
    return Track(name, INK, rows["time"].to_numpy("M8[D]"), path, cones=cones)
