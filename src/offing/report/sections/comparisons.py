"""A backtest's models head to head: their ranking, each pair, and the spread over seeds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from offing.report.blocks import Block, Cell, Heading, Paragraph, Table, finding_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.wording import axis_label, counted, key_leads, percent, rounded


class Ranking(Section):
    """The winner of a comparison, and each model's margin. This comes first on its page."""

    def applies(self, report: Results) -> bool:
        return report.is_comparison

    def content(self, report: Results) -> Iterator[Block]:
        best = report.scorecard.ranking.iloc[0]
        verdict = f"{best.model} has the least error"
        if not report.scorecard.further["pair"]["enough_days"]:
            verdict += ", but the test days are too few to be sure"
        elif best.tied_with:
            verdict += f", but cannot be told from {best.tied_with.replace(', ', ' or ')}"
        yield from (Heading(verdict, level=2), _ranking_table(report))
        yield Paragraph("The error is the RMSE over all leads, on the test days.", "quiet")


class HeadToHead(Section):
    """Which models are better than which, and which cannot be told apart."""

    title, optional_files = "Head to head", ("pair_scores.csv", "ranking.csv", "seed_scores.csv")

    def applies(self, report: Results) -> bool:
        return report.forecast is None and "pair" in report.scorecard.further

    def content(self, report: Results) -> Iterator[Block]:
        yield from finding_paragraphs(self.remarks(report))
        if not report.is_comparison:
            yield _ranking_table(report)
        yield Heading(f"Every two models at day {report.shown_lead}")
        yield _pair_table(report)
        yield Paragraph(
            "Each figure says how much less error the row's model has than the column's, with its "
            "95% confidence interval. It is in bold where the two can be told apart.",
            "quiet",
        )
        if "seed" in report.scorecard.further:
            yield Heading("The spread over seeds")
            yield _seed_table(report)

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        scorecard = report.scorecard
        files = {"pair_scores.csv": scorecard.pair_scores, "ranking.csv": scorecard.ranking}
        if "seed" in scorecard.further:
            files["seed_scores.csv"] = scorecard.seed_scores
        return files

    def remarks(self, report: Results) -> list[str]:
        ranking = report.scorecard.ranking
        order = ranking.model.tolist()
        distinct = report.scorecard.further["pair"]["distinct_overall"].to_pandas()
        lines = [f"Ranking over all leads, best first: {', '.join(order)}."]
        if not report.scorecard.further["pair"]["enough_days"]:
            lines.append(
                "The test days are too few to say whether that ranking is more than chance. "
                "pair_scores.csv compares the models at each lead."
            )
            return lines + _describe_seeds(report)
        for position, model in enumerate(order):
            tied = [other for other in order[position + 1 :] if not distinct.loc[model, other]]
            if tied and not set(report.models).isdisjoint([model, *tied]):
                lines.append(f"{model} cannot be told apart from {' or '.join(tied)}.")
        return lines + _describe_seeds(report)


def _describe_seeds(report: Results) -> list[str]:
    if (scores := report.scorecard.further.get("seed")) is None:
        return []
    lead, seeds = report.shown_lead, counted(scores.sizes["seed"], "seed")
    return [
        f"Over {seeds}, the RMSE of {model} at day {lead} runs from {rounded(rmse.min(), 4)} to "
        f"{rounded(rmse.max(), 4)} {report.units}".rstrip()
        + "."
        for model, rmse in scores["rmse"].sel(lead=lead).to_pandas().iterrows()
    ]


def _ranking_table(report: Results) -> Table:
    ranking = report.scorecard.ranking
    least = ranking["relative_rmse"].min() or np.nan
    rows = [
        [
            Cell(f"{row['rank']}.\N{NO-BREAK SPACE}{row['model']}"),
            percent(row["relative_rmse"] / least - 1),
            row["tied_with"] if report.scorecard.further["pair"]["enough_days"] else "unknown",
            rounded(row["relative_rmse"]),
        ]
        for row in ranking.to_dict("records")
    ]
    return Table(["Model", "Extra error", "Tied with", "Share of persistence's error"], rows)


def _pair_table(report: Results) -> Table:
    order = report.scorecard.ranking.model.tolist()
    scores = report.scorecard.pair_scores
    pairs = scores[scores.lead == report.shown_lead].set_index(["model", "other"])

    def cell(model: str, other: str) -> Cell:
        if model == other:
            return Cell("")
        pair: Any = pairs.loc[model, other]
        bounds = f"({percent(pair.gain_low)} to {percent(pair.gain_high)})"
        note = bounds if np.isfinite(pair.gain_low) else "(too few days)"
        return Cell(percent(pair.gain), note, bold=pair.distinct)

    rows = [[model, *(cell(model, other) for other in order[1:])] for model in order[:-1]]
    return Table(["Model", *order[1:]], rows)


def _seed_table(report: Results) -> Table:
    rmse, leads = report.scorecard.further["seed"]["rmse"], key_leads(report.checked_leads)

    def cell(fits: np.ndarray) -> Cell:
        return Cell(
            rounded(fits.mean(), 4), f"({rounded(fits.min(), 4)} to {rounded(fits.max(), 4)})"
        )

    rows: list[list[str | Cell]] = [
        [str(model), *map(cell, rmse.sel(model=model, lead=leads).to_numpy().T)]
        for model in rmse["model"].to_numpy()
    ]
    heading = f"{axis_label('RMSE', report.units)}: the mean, the least and the greatest"
    groups = [Cell(""), Cell(heading, columns=len(leads))]
    return Table(["Model", *(f"Day {lead}" for lead in leads)], rows, groups)
