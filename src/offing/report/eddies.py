"""Eddies, currents and the Kuroshio's path, in words and charts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from offing.diagnostics.currents import currents_of, kind_of_flow
from offing.diagnostics.eddies.survey import Survey
from offing.diagnostics.eddies.tracks import list_tracks
from offing.io.dates import DAY, date_of, mapped_days
from offing.report.page import words_and_figures
from offing.report.record import AHEAD
from offing.report.shapes import BLUE, GREY, ORANGE, Chart, Explorer, Line, model_lines, place_name
from offing.report.verdict import models_asked, shown_lead
from offing.verification.eddies import COUNTED_AMPLITUDE
from offing.verification.scorecard import Scorecard

COLOURS = {"anticyclonic": "#8c1515", "cyclonic": "#0a2f73"}
PATH_COLOURS = {"looping": ORANGE, "leaking": GREY, "leaping": BLUE}
TRAIL_DAYS = 60

# In the page's explorer: outlines over all frames, tracks, and arrows along the longer side.
MOST_OUTLINES, MOST_TRACKS, ARROWS = 3000, 200, 36


def on_last_day(found: Survey) -> pd.DataFrame:
    """The eddies of the last map that are strong enough to count, strongest first."""
    eddies, last = found.eddies, found.line["time"].values[mapped_days(found.line)[-1]]
    counted = (eddies["time"] == last) & (eddies["amplitude_m"] >= COUNTED_AMPLITUDE)
    born = eddies.groupby("track")["time"].transform("min")
    shown: pd.DataFrame = eddies.assign(first_seen=born, may_be_older=found.at_start(born))[counted]
    return shown.sort_values("amplitude_m", ascending=False)


def describe_survey(found: Survey) -> list[str]:
    eddies, last = on_last_day(found), found.line[mapped_days(found.line)[-1]]
    highs = int((eddies["polarity"] == "anticyclonic").sum())
    verb = " forecast" if int(last.coords.get("lead", 0)) else ""
    unchecked = "" if last.coords.get("checked", True) else " (unchecked)"
    lines = [
        f"Eddies of {100 * COUNTED_AMPLITUDE:.0f} cm or more{verb} on {date_of(last)}{unchecked}: "
        f"{highs:,} anticyclonic, {len(eddies) - highs:,} cyclonic."
    ]
    for top in eddies[:1].to_dict("records"):
        lines[0] += (
            f" The strongest is {top['polarity']}, at {place_name(top['lat'], top['lon'])}: "
            f"{100 * top['amplitude_m']:.0f} cm, with a radius of {top['radius_km']:.0f} km."
        )
    if found.kuroshio is not None and (named := found.kuroshio.dropna(subset="path")).size:
        seen = named[named["lead"] == 0] if "lead" in named else named
        days = pd.concat([seen[-1:], named[-1:]]).drop_duplicates("time")
        told = [
            f"{day['path']} on {day['time']:%Y-%m-%d}"
            + ("" if day.get("checked", True) else " (unchecked)")
            for day in days.to_dict("records")
        ]
        lines.append(f"The Kuroshio's path is {', and is forecast to be '.join(told)}.")
    return lines


def describe_tracks(found: Survey) -> str:
    tracks = list_tracks(found.eddies)
    return (
        f"{len(found.eddies):,} eddy sightings make {len(tracks):,} tracks. "
        f"{tracks['split_from'].count():,} were shed by another eddy, and "
        f"{tracks['merged_into'].count():,} merged into one."
    )


def describe_scores(scorecard: Scorecard) -> list[str]:
    assert scorecard.eddies is not None
    lead, lines = shown_lead(scorecard), []
    scores = scorecard.eddies.sel(lead=lead)
    for model in dict.fromkeys([*models_asked(scorecard), "persistence"]):
        if int((own := scores.sel(model=model))["hits"]):
            lines.append(
                f"{model}, day {lead}: {float(own['hit_rate']):.0%} of eddies found, "
                f"{float(own['centre_distance_km']):.0f} km off and at "
                f"{float(own['amplitude_ratio']):.0%} of their amplitude; "
                f"{float(own['false_alarm_ratio']):.0%} false alarms."
            )
    return lines


def with_flow(explorer: Explorer, found: Survey) -> Explorer:
    """With each frame's strongest eddies, their tracks, and the currents."""
    line, days = found.line.sel(time=list(explorer.places)).compute(), np.array(explorer.places)
    eddies = found.eddies[found.eddies["time"] >= days[0] - TRAIL_DAYS * DAY]
    strong = eddies[eddies["time"].isin(days) & (eddies["amplitude_m"] >= COUNTED_AMPLITUDE)]
    strong = (
        strong.sort_values("amplitude_m", ascending=False)
        .groupby("time")
        .head(MOST_OUTLINES // days.size)
    )
    outlines = shapely.simplify(strong["outline"].to_numpy(), strong["radius_km"].to_numpy() / 4000)
    names = strong["track"].drop_duplicates()[:MOST_TRACKS]

    def day(times: "pd.Series[Any]") -> list[int]:
        return list(times.to_numpy().astype("M8[D]").astype(int).tolist())

    skip = slice(None, None, -(-max(line.shape[1:]) // ARROWS))
    flow = currents_of(line).isel(lat=skip, lon=skip)
    speeds = np.hypot(flow["u"].values, flow["v"].values)
    return replace(
        explorer,
        flow_figure=lambda: words_and_figures("eddy_maps").survey_maps(found),
        flow={
            "colours": COLOURS,
            "eddies": [
                {
                    "day": when,
                    "polarity": polarity,
                    "track": int(track),
                    "outline": _rounded(shapely.get_coordinates(outline)),
                }
                for when, polarity, track, outline in zip(
                    day(strong["time"]), strong["polarity"], strong["track"], outlines, strict=True
                )
            ],
            "tracks": {
                str(track): {
                    "days": day(rows["time"]),
                    "way": _rounded(np.unwrap(rows[["lon", "lat"]], period=360, axis=0)),
                }
                for track, rows in eddies[eddies["track"].isin(names)].groupby("track")
            },
            "trail": TRAIL_DAYS,
            "currents": {
                "kind": kind_of_flow(line),
                "usual": float(f"{np.percentile(np.append(speeds[speeds > 0], 0), 97):.1g}") or 0.1,
                **{
                    name: _rounded(np.nan_to_num(flow[name].values))
                    for name in ("lat", "lon", "u", "v")
                },
            },
        },
    )


def kuroshio_series(path: pd.DataFrame) -> Chart:
    path = path[:: 1 + len(path) // 3000]
    time, index = path["time"].to_numpy(), path["index"] / 1e5
    lines = [Line("", time, index, GREY, (), 1.1)]
    lines += [
        Line(name, time[own], index[own], colour, kind="dots")
        for name, colour in PATH_COLOURS.items()
        if (own := (path["path"] == name).to_numpy(bool, na_value=False)).any()
    ]
    bounds = path[["looping_below", "leaping_above"]].iloc[0].dropna() / 1e5
    lines += [Line("", time[[0, -1]], [own, own], GREY, (1, 2.5), 1) for own in bounds]
    marks = [(path["issued"].to_numpy()[0], "issued")] if "lead" in path else []
    return Chart("Index, 10⁵ m²/s", "", lines, marks=marks)


def scores_by_lead(scorecard: Scorecard) -> list[Chart]:
    scores = scorecard.eddies
    assert scores is not None
    labels = {
        "hit_rate": "Share of eddies found",
        "false_alarm_ratio": "Share of false alarms",
        "centre_distance_km": "Between centres, km",
        "amplitude_ratio": "Amplitude ratio",
    }
    return [
        Chart(label, AHEAD, model_lines(scores["lead"].values, scores[name]))
        for name, label in labels.items()
    ]


def _rounded(values: np.ndarray) -> Any:
    return np.round(values.astype(float), 2).tolist()
