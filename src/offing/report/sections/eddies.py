"""The eddies in a forecast of sea level, and how well the backtest forecast eddies.

The modules that find eddies are imported late, so that other reports do not wait for numba.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from offing.io.writing.folders import Content
from offing.report.blocks import Block, Plot, finding_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.shapes import lead_chart

SCORE_LABELS = {
    "hit_rate": "Fraction of eddies found",
    "false_alarm_ratio": "Fraction of false alarms",
    "centre_distance_km": "Distance between centres, km",
    "amplitude_ratio": "Amplitude ratio",
}


class EddiesAhead(Section):
    """The strongest eddies and the Kuroshio's path, with their files and `currents.nc`."""

    optional_files = ("eddies.csv", "eddies.geojson", "tracks.csv", "kuroshio.csv", "currents.nc")

    def content(self, report: Results) -> Iterator[Block]:
        if report.survey is not None:
            from offing.report.eddies import strongest_eddies

            yield from strongest_eddies(report.survey)

    def files(self, report: Results) -> dict[str, Content]:
        if report.survey is None or report.forecast is None:
            return {}
        from offing.diagnostics.currents import geostrophic_currents
        from offing.report.eddies import survey_files

        return survey_files(report.survey) | {"currents.nc": geostrophic_currents(report.forecast)}


class EddyScores(Section):
    """Hits, false alarms and errors of position and amplitude, and `eddy_scores.csv`."""

    title = "How well it forecast eddies"
    optional_files = ("eddy_scores.csv",)

    def applies(self, report: Results) -> bool:
        return report.scorecard.eddies is not None

    def content(self, report: Results) -> Iterator[Block]:
        if (scores := report.scorecard.eddies) is None or not scores["hits"].any():
            return
        yield (
            "An observed eddy of 2 cm or more counts as found if the forecast has one of the same "
            "polarity within its radius."
        )
        yield from finding_paragraphs(self.remarks(report))
        counts = scores["issue_dates"].values
        dates = " to ".join(map(str, np.unique([counts[counts > 0].min(), counts.max()])))
        charts = [lead_chart(label, scores[name]) for name, label in SCORE_LABELS.items()]
        yield Plot(charts, f"Over {dates} evenly spaced issue dates at each lead.", "eddy scores")

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"eddy_scores.csv": report.scorecard.eddy_scores}

    def remarks(self, report: Results) -> list[str]:
        table = report.scorecard.eddy_scores.query("hits > 0")
        if table.empty:
            return []
        shown = table.model.isin([*report.models, "persistence"]) & (
            table.lead == report.shown_lead
        )
        return [
            f"{row.model}, day {row.lead}: {row.hit_rate:.0%} of eddies found, "
            f"{row.centre_distance_km:.0f} km off and at {row.amplitude_ratio:.0%} of their "
            f"amplitude; {row.false_alarm_ratio:.0%} false alarms."
            for row in table[shown].itertuples()
        ]
