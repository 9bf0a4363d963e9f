"""Eddies and the Kuroshio's path, in words, figures and files, and the page of `offing eddies`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE
from offing.diagnostics.eddies.survey import Survey
from offing.diagnostics.eddies.tracks import list_tracks
from offing.io.dates import date_of, mapped_days
from offing.io.writing.folders import Content
from offing.io.writing.geojson import write_geojson
from offing.report.blocks import (
    Block,
    Heading,
    Plot,
    Table,
    caution_paragraphs,
    finding_paragraphs,
    notice_paragraphs,
)
from offing.report.eddy_overlay import eddy_overlay
from offing.report.eddy_tracks import (
    describe_longest,
    longest_tracks,
    track_episodes,
    track_lines,
    track_map,
    track_table,
)
from offing.report.explorers import choose_maps, field_explorer, temperature_layer
from offing.report.page import Page, Part, render_page
from offing.report.shapes import BLUE, DOTTED, GREY, ORANGE, THIN, Chart, Line
from offing.report.verdict import cautions_in
from offing.report.wording import formatted, place_name, unchecked_mark

FIRST_COLUMNS = (  # of eddies.csv
    *("time", "polarity", "lat", "lon", "amplitude_m", "radius_km", "speed_m_s"),
    *("track", "split_from", "merged_into"),
)
PATH_COLOURS = {"looping": ORANGE, "leaking": GREY, "leaping": BLUE}
COUNTED = f"{100 * COUNTED_AMPLITUDE:.0f} cm or more"

# The eddies in a table, and the days in the Kuroshio's chart before it is thinned. Judgements.
LISTED_EDDIES, MAX_CHARTED_DAYS = 10, 3000


def eddy_page(survey: Survey, temperature: xr.DataArray | None = None) -> Page:
    """Render the page of `offing eddies`, with any `temperature` as a layer of its map."""
    attrs, findings = survey.line.attrs, describe_survey(survey)
    tracks = longest_tracks(survey)[: None if len(survey.line) > 1 else 0]
    maps, episodes = choose_maps(survey.line, track_episodes(tracks), 1 + (temperature is not None))
    explorer, tracks = field_explorer(maps, episodes), tracks[: len(episodes) - 1]
    layers, lines = list(explorer.layers), track_lines(survey, tracks)
    if temperature is not None:
        layers.append(temperature_layer(temperature, maps, explorer.positions))
    overlay = eddy_overlay(survey, explorer.positions, list(tracks["track"]))
    listed: list[Block] = []
    if len(tracks):
        findings.append(describe_longest(tracks))
        caption = "Anticyclonic tracks are red and cyclonic ones blue. A dot is a track's end."
        listed += [
            f"{describe_tracks(survey)} These are the longest. Pick one to follow it.",
            track_table(tracks),
            Plot(track_map(survey, lines), caption, "tracks"),
        ]
    overview = [
        *caution_paragraphs(cautions_in(attrs)),
        *finding_paragraphs(findings),
        *notice_paragraphs(attrs),
    ]
    parts: list[Part] = [
        ("", overview),
        ("Where they are", [replace(explorer, layers=layers, overlay=overlay, tracks=lines)]),
        ("Where they went", listed),
        ("", strongest_eddies(survey)),
    ]
    return render_page("Eddies", parts, survey.line)


def survey_files(survey: Survey) -> dict[str, Content]:
    """Return the tables of the eddies, their tracks and the Kuroshio's path, by file name."""
    simulated = "simulated" in survey.line.attrs
    columns = list(dict.fromkeys([*FIRST_COLUMNS, *survey.eddies.columns]))
    eddies = survey.eddies[columns].assign(simulated=simulated)
    tracks = list_tracks(eddies)
    tracks["cut_at_start"] = survey.at_start(tracks["start"])
    if "checked" in eddies:
        tracks["checked"] = tracks["track"].map(eddies.groupby("track")["checked"].all())
    files: dict[str, Content] = {
        "eddies.csv": eddies.drop(columns="outline"),
        "eddies.geojson": partial(write_geojson, eddies, "eddies"),
        "tracks.csv": tracks.assign(simulated=simulated),
    }
    if survey.kuroshio is not None:
        files["kuroshio.csv"] = survey.kuroshio.assign(simulated=simulated)
    return files


def describe_survey(survey: Survey) -> list[str]:
    """Count the eddies of the last map, and name the Kuroshio's path if it is in the region."""
    eddies, last = _on_last_map(survey), survey.line[mapped_days(survey.line)[-1]]
    anticyclonic = int((eddies["polarity"] == "anticyclonic").sum())
    when = f"{'forecast on' if int(last.coords.get('lead', 0)) else 'on'} {date_of(last)}"
    text = (
        f"Eddies of {COUNTED} {when}{unchecked_mark(last.coords.get('checked', True))}: "
        f"{anticyclonic:,} anticyclonic, {len(eddies) - anticyclonic:,} cyclonic."
    )
    if len(eddies):
        top = eddies.iloc[0]
        text += (
            f" The strongest is {top['polarity']}, at {place_name(top['lat'], top['lon'])}: "
            f"{100 * top['amplitude_m']:.0f} cm, with a radius of {top['radius_km']:.0f} km."
        )
    if survey.kuroshio is None or (named := survey.kuroshio.dropna(subset="path")).empty:
        return [text]
    observed = named[named["lead"] == 0] if "lead" in named else named
    paths = [
        f"{day['path']} on {day['time']:%Y-%m-%d}{unchecked_mark(day.get('checked', True))}"
        for day in pd.concat([observed[-1:], named[-1:]]).drop_duplicates("time").to_dict("records")
    ]
    return [text, f"The Kuroshio's path is {', and is forecast to be '.join(paths)}."]


def describe_tracks(survey: Survey) -> str:
    """Count the tracks, and those that split or merged."""
    tracks = list_tracks(survey.eddies)
    return (
        f"{len(survey.eddies):,} eddy detections make {len(tracks):,} tracks. "
        f"{tracks['split_from'].count():,} were shed by another eddy, and "
        f"{tracks['merged_into'].count():,} merged into one."
    )


def strongest_eddies(survey: Survey) -> Iterator[Block]:
    """Tabulate the strongest eddies of the last map, and chart any path of the Kuroshio."""
    eddies = _on_last_map(survey)[:LISTED_EDDIES].to_dict("records")
    yield _eddy_table(eddies) if eddies else f"The last map holds no eddy of {COUNTED}."
    if survey.kuroshio is not None and len(survey.line) > 1:
        caption = (
            "Vorticity integrated south-west of Taiwan. It is low when the current loops into the "
            "South China Sea, and high when it leaps the strait."
        )
        yield Heading("The Kuroshio's path", level=2)
        yield Plot(_kuroshio_chart(survey.kuroshio), caption, "kuroshio")


def _on_last_map(survey: Survey) -> pd.DataFrame:
    """The eddies of the last map that are strong enough to count, strongest first."""
    eddies, last = survey.eddies, survey.line["time"].values[mapped_days(survey.line)[-1]]
    first_seen = eddies.groupby("track")["time"].transform("min")
    eddies = eddies.assign(first_seen=first_seen, may_be_older=survey.at_start(first_seen))
    strong: pd.DataFrame = eddies[
        (eddies["time"] == last) & (eddies["amplitude_m"] >= COUNTED_AMPLITUDE)
    ]
    return strong.sort_values("amplitude_m", ascending=False)


def _eddy_table(eddies: list[dict[Any, Any]]) -> Table:
    when = f"On {eddies[0]['time']:%Y-%m-%d}{unchecked_mark(eddies[0].get('checked', True))}"
    header = ["Track", "Polarity", when, "Amplitude, cm", "Radius, km", "Speed, m/s", "First seen"]
    rows = [
        [
            str(eddy["track"]),
            eddy["polarity"],
            place_name(eddy["lat"], eddy["lon"]),
            f"{100 * eddy['amplitude_m']:.1f}",
            f"{eddy['radius_km']:.0f}",
            formatted(eddy["speed_m_s"], ".2f"),
            f"{eddy['first_seen']:%Y-%m-%d}{' or earlier' if eddy['may_be_older'] else ''}",
        ]
        for eddy in eddies
    ]
    return Table(header, rows, shown=False)  # the interactive map lists those of any day


def _kuroshio_chart(table: pd.DataFrame) -> Chart:
    table = table[:: 1 + len(table) // MAX_CHARTED_DAYS]
    time, index = table["time"].to_numpy(), table["index"] / 1e5
    lines = [Line("", time, index, GREY, (), THIN)]
    for path, colour in PATH_COLOURS.items():
        if (days := (table["path"] == path).to_numpy(bool, na_value=False)).any():
            lines.append(Line(path, time[days], index[days], colour, kind="dots"))
    for threshold in table[["looping_below", "leaping_above"]].iloc[0].dropna() / 1e5:
        lines.append(Line("", time[[0, -1]], [threshold, threshold], GREY, DOTTED, THIN))
    marks = [(table["issued"].to_numpy()[0], "issued")] if "lead" in table else []
    return Chart("Index, 10⁵ m²/s", "", lines, marks=marks)
