"""The Luzon paper's scores of single maps, and storms, in words and figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from offing.report.figures import dress_chart, error_maps, line_style
from offing.report.maps import WIDTH
from offing.report.verdict import checked_leads, models_asked, units_label
from offing.verify.scorecard import USEFUL_CORRELATION, Scorecard
from offing.verify.storms import RADIUS, WAKE_DAYS

STORM_COLOUR = "#5b2a86"
MOST_NAMED = 8  # the strongest storms


def shown_lead(scorecard: Scorecard) -> int:
    """The lead of the series: the paper's day 15, or the last checked before it."""
    return int(min(15, checked_leads(scorecard)[-1]))


def describe_horizons(scorecard: Scorecard) -> list[str]:
    """How far ahead each model's maps, and persistence's, stay like the observed ones."""
    lines, useful, checked = [], scorecard.useful_days, checked_leads(scorecard)
    for model in dict.fromkeys([*models_asked(scorecard), "persistence"]):
        if scorecard.by_lead["map_correlation"].sel(model=model).notnull().any():
            days = int(useful[model])
            reach = (
                f"up to day {days}{', the last tested' * (days == int(checked[-1]))}"
                if days
                else "at no lead"
            )
            lines.append(f"{model}: spatial correlation stays above {USEFUL_CORRELATION} {reach}.")
    return lines


def describe_storms(scorecard: Scorecard, model: str) -> str:
    assert scorecard.storms is not None
    storms = scorecard.storms.sel(model=model)
    ratio, low, high = (float(storms[f"overall_ratio{end}"]) for end in ("", "_low", "_high"))
    if not np.isfinite(ratio):
        return f"None of the storms given came within {RADIUS} km of this sea on a day scored."
    if not np.isfinite(low):
        finding = "too few storms to tell an effect from chance"
    else:
        effect = "storms make it worse" if low > 1 else "no sign that storms make it worse"
        finding = f"95% confidence: {low:.2f} to {high:.2f}; {effect}"
    count = np.unique(storms["track_storm"]).size
    return (
        f"Within {RADIUS} km and {WAKE_DAYS} days of {count} storm{'s' * (count > 1)}, {model}'s "
        f"error was {ratio:.2f} times that of the same cells and months otherwise ({finding})."
    )


def score_series(scorecard: Scorecard, model: str) -> Figure:
    """Each map's scores by the date forecast, beside persistence's, with storms marked."""
    lead = shown_lead(scorecard)
    scores = scorecard.by_date.sel(lead=lead)
    valid = scores["issued"].to_numpy() + np.timedelta64(lead, "D")
    figure = Figure((WIDTH, 6.2))
    figure.subplots_adjust(left=0.08, right=0.985, top=0.87, bottom=0.06, hspace=0.12)
    panels = figure.subplots(3, sharex=True)
    for axes, (name, label) in zip(panels, _labels(scorecard).items(), strict=True):
        for shown, colour in {"persistence": "0.6", model: "#0b6e99"}.items():
            axes.plot(valid, scores[name].sel(model=shown), color=colour, linewidth=1, label=shown)
        axes.set_ylabel(label, parse_math=False)
        dress_dates(axes)
    panels[2].set_ylim(bottom=max(panels[2].get_ylim()[0], -2))
    if scorecard.storms is not None:
        _mark_storms(panels, _tracks(scorecard.storms))
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="upper center", ncols=2, frameon=False
    )
    return figure


def map_scores_by_lead(scorecard: Scorecard) -> Figure:
    """The mean of each map's scores, for every model but climatology."""
    figure = Figure((WIDTH, 3.4))
    figure.subplots_adjust(left=0.07, right=0.985, top=0.86, bottom=0.15, wspace=0.3)
    scores, panels = scorecard.by_lead, figure.subplots(1, 3)
    for axes, (name, label) in zip(panels, _labels(scorecard).items(), strict=True):
        for number, model in enumerate(scores["model"].to_numpy()):
            if model != "climatology":
                axes.plot(
                    scores["lead"],
                    scores[name].sel(model=model),
                    label=model,
                    **line_style(model, number) | {"marker": ""},
                )
        axes.set_ylabel(label, parse_math=False)
        dress_chart(axes, "Days ahead")
    panels[0].axhline(USEFUL_CORRELATION, color="0.2", linewidth=0.7)
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="upper center",
        ncols=6,
        frameon=False,
        fontsize=9,
    )
    return figure


def storm_maps(scorecard: Scorecard, model: str) -> Figure:
    """The tracks of the storms that came near, over the model's and persistence's error."""
    assert scorecard.storms is not None
    models, tracks = list(dict.fromkeys([model, "persistence"])), _tracks(scorecard.storms)
    figure = error_maps(scorecard, models, shown_lead(scorecard))
    for axes in figure.axes[: len(models)]:
        for _, track in tracks.groupby("storm"):
            axes.plot(track.lon, track.lat, color=STORM_COLOUR, linewidth=0.9, alpha=0.8)
    return figure


def dress_dates(axes: Axes) -> None:
    dress_chart(axes, "")
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _labels(scorecard: Scorecard) -> dict[str, str]:
    rmse = f"RMSE {units_label(scorecard)}"
    return {"map_correlation": "Spatial correlation", "map_rmse": rmse, "map_skill": "Skill score"}


def _tracks(storms: xr.Dataset) -> pd.DataFrame:
    names = [str(name) for name in storms if str(name).startswith("track_")]
    return pd.DataFrame({name.removeprefix("track_"): storms[name].to_numpy() for name in names})


def _mark_storms(panels: Sequence[Axes], tracks: pd.DataFrame) -> None:
    storms = (
        tracks[tracks.near]
        .groupby("storm")
        .agg(name=("name", "first"), time=("time", "first"), wind=("wind_m_s", "max"))
    )
    limits, named = panels[0].get_xlim(), list[float]()
    for name, time, _ in storms.sort_values("wind", ascending=False).itertuples(index=False):
        for axes in panels:
            axes.axvline(time, color=STORM_COLOUR, linewidth=0.8, alpha=0.45)
        place = (panels[0].convert_xunits(time) - limits[0]) / np.ptp(limits)
        if (
            name
            and 0 < place < 1
            and len(named) < MOST_NAMED
            and all(abs(place - x) > 0.03 for x in named)
        ):
            named.append(place)
            style: dict[str, Any] = {
                "rotation": 35,
                "fontsize": 8,
                "color": STORM_COLOUR,
                "parse_math": False,
            }
            panels[0].annotate(name[:12], (place, 1.02), xycoords="axes fraction", **style)
    panels[0].set_xlim(limits)
