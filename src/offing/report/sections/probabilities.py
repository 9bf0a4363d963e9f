"""How well the backtest's probabilities of heatwaves and of passing a value held."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from offing.report.blocks import Block, Heading, Plot, finding_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.shapes import GREY, THIN, Chart, Line, lead_chart, model_lines
from offing.report.verdict import name_reference
from offing.report.wording import key_leads, name_days, name_event

MIN_FORECASTS = 30  # in a bin of the reliability diagram, for it to be drawn; a judgement
RARE = 0.2  # the share of the time under which a sentence calls an outcome rare; a judgement


class ProbabilityScores(Section):
    """Reliability diagrams and Brier skill, and `probability_scores.csv`."""

    title = "How well its probabilities held"
    optional_files = ("probability_scores.csv",)

    def applies(self, report: Results) -> bool:
        return report.scorecard.probabilities is not None

    def content(self, report: Results) -> Iterator[Block]:
        if not (remarks := self.remarks(report)):
            return
        yield (
            "The Brier skill score is 1 for perfect probabilities, and 0 for probabilities that "
            "are no better than those of the best baseline."
        )
        yield from finding_paragraphs(remarks)
        for event in report.scorecard.probability_scores["event"].unique():
            yield Heading(f"The chance of {name_event(event, report.units)}")
            yield reliability(report, event)

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"probability_scores.csv": report.scorecard.probability_scores}

    def remarks(self, report: Results) -> list[str]:
        table = report.scorecard.probability_scores.dropna(subset="brier")
        events = table[table["model"].isin(report.models)].groupby(["model", "event"])
        return [f"{model}, {event}: {_describe_skill(rows)}." for (model, event), rows in events]


def reliability(report: Results, event: str) -> Plot:
    """Chart how often an event happened against its forecast probability, and the Brier skill."""
    assert report.scorecard.probabilities is not None
    scores = report.scorecard.probabilities.sel(event=event)
    bins = scores[["stated", "happened", "forecasts"]].sel(model=report.models)
    bins = 100 * bins.where(bins["forecasts"] >= MIN_FORECASTS)
    lines = [Line("", [0, 100], [0, 100], GREY, (), THIN)]
    for line, stated in zip(
        model_lines(None, bins["happened"]), bins["stated"].values, strict=True
    ):
        lines.append(replace(line, x=stated[np.isfinite(stated)], y=line.y[np.isfinite(stated)]))
    skill = scores["brier_skill"].where(scores["enough_events"])
    charts = [Chart("How often it happened, %", "Forecast probability, %", lines)]
    if skill.notnull().any():
        charts.append(lead_chart("Brier skill over the best baseline", skill))
    return Plot(charts, "Reliable probabilities lie on the diagonal.", f"reliability {event}")


def _describe_skill(rows: pd.DataFrame) -> str:
    judged = rows[rows["enough_events"]].dropna(subset="brier_skill").set_index("lead")
    skills = ", ".join(
        f"{judged['brier_skill'][lead]:z.2f} at day {lead} over "
        f"{name_reference(judged['reference'][lead])}"
        for lead in key_leads(judged.index.to_numpy())
    )
    parts = [f"Brier skill {skills}"] if skills else []
    if (others := rows[~rows["lead"].isin(judged.index)]).size:
        frequency = others["frequency"].mean()
        lacking = "events" if frequency < 0.5 else "days without the event"
        if RARE < frequency < 1 - RARE:
            lacking = "months with and without the event"
        parts.append(
            f"too few {lacking} to judge the probabilities at {name_days(others['lead'])} "
            f"(it happened {frequency:.1%} of the time)"
        )
    return "; ".join(parts)
