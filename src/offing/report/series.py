"""The Luzon paper's scores of single maps, and storms, in words and figures."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.report.record import AHEAD, error_maps
from offing.report.shapes import ORANGE, Chart, model_lines
from offing.report.verdict import checked_leads, models_asked, shown_lead, units_label
from offing.verification.scorecard import USEFUL_CORRELATION, Scorecard
from offing.verification.storms import RADIUS, WAKE_DAYS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NAMED = 8  # the strongest storms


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


def score_series(scorecard: Scorecard, model: str) -> list[Chart]:
    """Each map's scores by the date forecast, beside persistence's, with storms marked."""
    lead = shown_lead(scorecard)
    scores = scorecard.by_date.sel(lead=lead, model=list(dict.fromkeys([model, "persistence"])))
    scores = (
        scores[list(_labels(scorecard))]
        .coarsen(issued=1 + scores.sizes["issued"] // 750, boundary="trim")
        .mean()
    )
    valid = scores["issued"].to_numpy() + np.timedelta64(lead, "D")
    marks = [] if scorecard.storms is None else _storm_marks(_tracks(scorecard.storms), valid)
    charts = []
    for name, label in _labels(scorecard).items():
        lines = [replace(own, width=1, dash=()) for own in model_lines(valid, scores[name])]
        bounds = (-2, 1) if bool((scores[name] < -2).any()) else (None, None)
        charts.append(Chart(label, "", lines[::-1], bounds, marks))
    return charts


def map_scores_by_lead(scorecard: Scorecard) -> list[Chart]:
    """The mean of each map's scores, for every model but climatology."""
    scores = scorecard.by_lead
    return [
        Chart(label, AHEAD, model_lines(scores["lead"].values, scores[name], skip="climatology"))
        for name, label in _labels(scorecard).items()
    ]


def storm_maps(scorecard: Scorecard, model: str) -> "Figure":
    """The tracks of the storms that came near, over the model's and persistence's error."""
    from offing.report.plotting import draw  # slow to import

    assert scorecard.storms is not None
    models, tracks = list(dict.fromkeys([model, "persistence"])), _tracks(scorecard.storms)
    figure = draw(error_maps(scorecard, models, shown_lead(scorecard)))
    for axes in figure.axes[: len(models)]:
        for _, track in tracks.groupby("storm"):
            axes.plot(track.lon, track.lat, color=ORANGE, linewidth=0.9)
    return figure


def _labels(scorecard: Scorecard) -> dict[str, str]:
    rmse = f"RMSE, {units_label(scorecard)}".strip(", ")
    return {"map_correlation": "Spatial correlation", "map_rmse": rmse, "map_skill": "Skill score"}


def _tracks(storms: xr.Dataset) -> pd.DataFrame:
    names = [str(name) for name in storms if str(name).startswith("track_")]
    return pd.DataFrame({name.removeprefix("track_"): storms[name].to_numpy() for name in names})


def _storm_marks(tracks: pd.DataFrame, dates: np.ndarray) -> list[tuple[Any, str]]:
    """Each storm's arrival. The strongest are named, where there is room."""
    near = tracks[tracks.near & tracks.time.between(dates[0], dates[-1])].groupby("storm")
    storms = near.agg(name=("name", "first"), time=("time", "first"), wind=("wind_m_s", "max"))
    marks, room = list[tuple[Any, str]](), (dates[-1] - dates[0]) / 20
    for name, time, _ in storms.sort_values("wind", ascending=False).itertuples(index=False):
        named = [other for other, label in marks if label]
        fits = len(named) < MOST_NAMED and all(abs(time - other) > room for other in named)
        marks.append((time.to_datetime64(), name[:12] * fits))
    return marks
