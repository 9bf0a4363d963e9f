"""The scores of single maps, as the Luzon Strait paper gives them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from offing.report.blocks import Block, Plot, finding_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.sections.storms import storm_marks
from offing.report.shapes import LEAD_AXIS, THIN, Chart, model_lines
from offing.report.wording import axis_label
from offing.verification.scorecard import USEFUL_CORRELATION

# Both are judgements of what makes a legible chart.
MAX_POINTS = 750  # more days than this are averaged in groups
LOWEST_SKILL = -2  # the axis stops here


class MapScores(Section):
    """Spatial correlation, RMSE and skill of each map, for sea level or beside storms."""

    title = "Scores of single maps"

    def applies(self, report: Results) -> bool:
        wanted = report.is_sea_level or report.scorecard.storms is not None
        return wanted and report.checked_leads.size > 0

    def content(self, report: Results) -> Iterator[Block]:
        yield (
            "Each forecast map is compared with the observed one, cell by cell. The skill score is "
            "1 minus the mean squared error divided by the observed map's variance."
        )
        yield from finding_paragraphs(self.remarks(report))
        scores, charts = report.scorecard.by_lead, []
        for name, label in _labels(report).items():
            lines = model_lines(scores["lead"].values, scores[name], skip="climatology")
            charts.append(Chart(label, LEAD_AXIS, lines))
        yield Plot(charts, "Their means over the test days.", "map scores by lead")
        caption = f"Each map at day {report.shown_lead}, by the date that was forecast."
        if report.scorecard.storms is not None:
            caption += " Vertical lines are storms."
        yield Plot(_charts_by_date(report), caption, "map scores by date")

    def remarks(self, report: Results) -> list[str]:
        lines, scorecard = [], report.scorecard
        for model in dict.fromkeys([*report.models, "persistence"]):
            if scorecard.by_lead["map_correlation"].sel(model=model).notnull().any():
                days = scorecard.useful_days[model]
                reach = f"up to day {days}" if days else "at no lead"
                if days == report.checked_leads[-1]:
                    reach += ", the last tested"
                lines.append(
                    f"{model}: spatial correlation stays above {USEFUL_CORRELATION} {reach}."
                )
        return lines


def _charts_by_date(report: Results) -> list[Chart]:
    models = list(dict.fromkeys([report.best_model, "persistence"]))
    scores = report.scorecard.by_date[list(_labels(report))].sel(
        lead=report.shown_lead, model=models
    )
    scores = scores.coarsen(issued=1 + scores.sizes["issued"] // MAX_POINTS, boundary="trim").mean()
    valid = scores["issued"].values + np.timedelta64(report.shown_lead, "D")
    storms, charts = report.scorecard.storms, []
    marks = [] if storms is None else storm_marks(storms, valid)
    for name, label in _labels(report).items():
        lines = [replace(line, width=THIN, dash=()) for line in model_lines(valid, scores[name])]
        ylim = (LOWEST_SKILL, 1) if (scores[name] < LOWEST_SKILL).any() else (None, None)
        charts.append(Chart(label, "", lines[::-1], ylim, marks))
    return charts


def _labels(report: Results) -> dict[str, str]:
    rmse = axis_label("RMSE", report.units)
    return {"map_correlation": "Spatial correlation", "map_rmse": rmse, "map_skill": "Skill score"}
