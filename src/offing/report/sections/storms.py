"""Whether the forecasts were worse near storms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.report.blocks import Block, Plot, Table, finding_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.sections.verification import error_maps
from offing.report.shapes import ORANGE
from offing.report.wording import counted, rounded
from offing.verification.storms import RADIUS, WAKE_DAYS

TABLE_LEADS = (1, 2, 3, 5, 7, 10, 15, 20, 30)  # round numbers of days

# A chart names at most so many storms, so far apart as a fraction of its width, in so many letters.
# All are judgements of what stays legible.
MAX_NAMED, MIN_SPACING, MAX_LETTERS = 8, 0.05, 12


class Storms(Section):
    """The error near storms against the error elsewhere, and `storm_scores.csv`."""

    title = "Storms"
    optional_files = ("storm_scores.csv",)

    def applies(self, report: Results) -> bool:
        return report.scorecard.storms is not None

    def content(self, report: Results) -> Iterator[Block]:
        storms = report.scorecard.storms
        assert storms is not None
        yield from finding_paragraphs(self.remarks(report))
        if storms.attrs["spells"]:
            yield _track_maps(report, storms)
            yield _ratio_table(report)

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"storm_scores.csv": report.scorecard.storm_scores}

    def remarks(self, report: Results) -> list[str]:
        storms = report.scorecard.storms
        assert storms is not None
        return list(dict.fromkeys(_describe(storms, model) for model in report.models))


def storm_marks(storms: xr.Dataset, dates: np.ndarray) -> list[tuple[Any, str]]:
    """Mark each storm's arrival on a chart over `dates`, and name the strongest that fit."""
    tracks = _tracks(storms)
    near = tracks[tracks.near & tracks.time.between(dates[0], dates[-1])].groupby("storm")
    arrivals = near.agg(name=("name", "first"), time=("time", "first"), wind=("wind_m_s", "max"))
    spacing, marks = MIN_SPACING * (dates[-1] - dates[0]), list[tuple[Any, str]]()
    for name, time, _ in arrivals.sort_values("wind", ascending=False).itertuples(index=False):
        named = [other for other, label in marks if label]
        fits = len(named) < MAX_NAMED and all(abs(time - other) > spacing for other in named)
        marks.append((time.to_datetime64(), name[:MAX_LETTERS] if fits else ""))
    return marks


def _describe(storms: xr.Dataset, model: str) -> str:
    scores = storms.sel(model=model)
    ratio, low, high = (float(scores[f"overall_ratio{end}"]) for end in ("", "_low", "_high"))
    if not np.isfinite(ratio):
        return f"None of the storms given came within {RADIUS} km of this sea on a day scored."
    finding = "too few storms to tell an effect from chance"
    if np.isfinite(low):
        effect = "storms make it worse" if low > 1 else "no sign that storms make it worse"
        finding = f"95% confidence: {low:.2f} to {high:.2f}; {effect}"
    count = counted(np.unique(storms["track_storm"]).size, "storm")
    return (
        f"Within {RADIUS} km and {WAKE_DAYS} days of {count}, {model}'s error was {ratio:.2f} "
        f"times that of the same cells and months otherwise ({finding})."
    )


def _track_maps(report: Results, storms: xr.Dataset) -> Plot:
    from offing.report.plotting import draw  # matplotlib is slow to import

    models = list(dict.fromkeys([report.best_model, "persistence"]))
    figure = draw(error_maps(report, models, report.shown_lead))
    for _, track in _tracks(storms).groupby("storm"):
        for axes in figure.axes[: len(models)]:
            axes.plot(track.lon, track.lat, color=ORANGE, linewidth=0.9)
    caption = f"The storms' tracks, over the RMSE of all test days at day {report.shown_lead}."
    return Plot(figure, caption, "storms")


def _ratio_table(report: Results) -> Table:
    scores, rows = report.scorecard.storm_scores.dropna(subset="ratio"), []
    row: Any
    for row in scores[
        (scores.model == report.best_model) & scores.lead.isin(TABLE_LEADS)
    ].itertuples():
        errors = map(rounded, (row.rmse_near, row.rmse_elsewhere))
        interval = f"{row.ratio_low:.2f} to {row.ratio_high:.2f}"
        interval = interval if np.isfinite(row.ratio_low) else "too few storms"
        rows.append([str(row.lead), *errors, f"×{row.ratio:.2f}", interval])
    header = ["Day", "RMSE near storms", "RMSE elsewhere", "Against the same cells and months"]
    return Table([*header, "95% confidence"], rows)


def _tracks(storms: xr.Dataset) -> pd.DataFrame:
    names = [name for name in map(str, storms) if name.startswith("track_")]
    return pd.DataFrame({name.removeprefix("track_"): storms[name].values for name in names})
