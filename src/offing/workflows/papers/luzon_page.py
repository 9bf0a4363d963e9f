"""The report on the Luzon Strait paper's experiment."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from offing.report.blocks import (
    Block,
    Heading,
    Paragraph,
    Plot,
    Table,
    caution_paragraphs,
    finding_paragraphs,
)
from offing.report.page import Page, Part, render_page
from offing.report.results import Results
from offing.report.sections.comparisons import HeadToHead
from offing.report.sections.eddies import EddyScores
from offing.report.sections.learned import EofModes
from offing.report.sections.map_scores import MapScores
from offing.report.sections.storms import Storms
from offing.report.sections.verification import error_by_lead
from offing.report.verdict import describe_split, find_cautions, find_standings
from offing.report.wording import formatted
from offing.verification.eddy_events import Panel
from offing.workflows.papers.luzon_experiment import LuzonExperiment

TABLE_DAYS = (1, 5, 10, 15, 16, 20, 30)
DAY_HEADINGS = [f"Day {day}" for day in TABLE_DAYS]

# Table 1 of "Prediction of Changeable Eddy Structures around Luzon Strait Using an Artificial
# Neural Network Model": by count of modes, their share of the variance, then the mean spatial
# correlation and the mean RMSE in metres on `TABLE_DAYS`.
# fmt: off
PUBLISHED = {
    7: (0.75, (0.7481, 0.7418, 0.7021, 0.6220, 0.6030, 0.5230, 0.3214),
              (0.0575, 0.0583, 0.0630, 0.0709, 0.0725, 0.0785, 0.0896)),
    10: (0.80, (0.8035, 0.7948, 0.7441, 0.6532, 0.6326, 0.5474, 0.3432),
               (0.0747, 0.0752, 0.0798, 0.0866, 0.0880, 0.0930, 0.1017)),
    14: (0.85, (0.8730, 0.8620, 0.8016, 0.6941, 0.6699, 0.5724, 0.3479),
               (0.0421, 0.0441, 0.0533, 0.0654, 0.0677, 0.0753, 0.0878)),
    20: (0.90, (0.9106, 0.8971, 0.8260, 0.7078, 0.6823, 0.5813, 0.3534),
               (0.0354, 0.0383, 0.0502, 0.0643, 0.0668, 0.0752, 0.0886)),
    35: (0.95, (0.9545, 0.9349, 0.8452, 0.7120, 0.6847, 0.5783, 0.3444),
               (0.0254, 0.0308, 0.0478, 0.0640, 0.0667, 0.0755, 0.0889)),
    40: (0.96, (0.9629, 0.9415, 0.8453, 0.7060, 0.6777, 0.5944, 0.3329),
               (0.0230, 0.0293, 0.0477, 0.0643, 0.0670, 0.0759, 0.0888)),
}
# fmt: on

INTRODUCTION = (
    "eof-ann forecasts the leading principal components with a linear term each, and a small "
    "network where that helps. It carries the rest of the map forward. eof-ann-paper is the "
    "paper's recipe: up to 35 modes, networks alone, and no remainder. auto is Offing's default."
)
VARIANT_HEADINGS = {
    "no remainder": "With no remainder, as in the paper's table",
    "with remainder": "With the remainder carried forward",
}
PUBLISHED_CAUTION = (
    "These are the paper's figures, from other data: delayed-time altimetry of the Luzon Strait, "
    "tested on 2014 to 2017. Nothing above reproduces them."
)
PUBLISHED_NOTE = (
    "RMSE is in metres. At day 15 the paper gives persistence an RMSE of about 0.08 m and a skill "
    "score of −0.18, against its model's 0.48. Its model loses to persistence up to day 3."
)


class _LuzonResults(Results):
    best_model = "eof-ann"  # the page is about the paper's model, whichever did best


def render_luzon_page(experiment: LuzonExperiment) -> Page:
    """Render the page of `offing reproduce luzon`."""
    results = _LuzonResults(experiment.scorecard)
    title = f"The Luzon Strait experiment on {results.quantity}"
    return render_page(title, _parts(experiment, results), results.subject, results.attrs)


def _parts(experiment: LuzonExperiment, results: Results) -> Iterator[Part]:
    yield "", [*caution_paragraphs(find_cautions(results)), INTRODUCTION]
    yield "", finding_paragraphs(find_standings(results))
    yield "", [Paragraph(describe_split(results.scorecard), "quiet")]
    if results.checked_leads.size:
        yield "Against persistence, by lead", [error_by_lead(results)]
        yield HeadToHead.title, HeadToHead().content(results)
        yield MapScores.title, MapScores().content(results)
    if experiment.events is not None:
        yield "Eddy events", _events(experiment.events)
        yield EddyScores.title, EddyScores().content(results)
    yield "Scores as in the paper's table", _scores_by_modes(experiment, results.units)
    caution, note = Paragraph(PUBLISHED_CAUTION, "caution"), Paragraph(PUBLISHED_NOTE, "quiet")
    yield "The published table", [caution, _mode_table(PUBLISHED)._replace(published=True), note]
    yield EofModes.title, EofModes().content(results)
    if results.scorecard.storms is None:
        yield Storms.title, ["No tracks were given. Add them with --storms."]
    else:
        yield Storms.title, Storms().content(results)


def _events(panels: Sequence[Panel]) -> Iterator[Block]:
    from offing.report.eddy_maps import event_maps  # matplotlib is slow to import

    if not panels:
        yield "The test days hold no eddy with 15 days of maps around it."
    for number, panel in enumerate(panels, 1):
        yield Heading(panel.event.title)
        if not panel.unseen:
            yield Paragraph(
                "The model learned from these days, so this is no test of it.", "caution"
            )
        marks = "The cross is the event on day 10."
        if not panel.event.place:
            levels = " and ".join(map(str, panel.event.contours or ()))
            marks = (
                f"Only the dates are the paper's. Its contours, {levels} m, are dashed where a "
                "sea level anomaly reaches them."
            )
        caption = f"Observed above, eof-ann below, with eddy outlines and currents. {marks}"
        yield Plot(event_maps(panel), caption, f"eddy event {number}")


def _scores_by_modes(experiment: LuzonExperiment, units: str) -> Iterator[Block]:
    yield f"Each map's spatial correlation and RMSE ({units}), averaged over the test days."
    scores = experiment.scores[experiment.scores.lead.isin(TABLE_DAYS)]
    yield Heading("Every model")
    yield _model_table(experiment)
    for variant, heading in VARIANT_HEADINGS.items():
        by_modes = {
            modes: (rows.variance_share.iloc[0], rows.map_correlation, rows.map_rmse)
            for modes, rows in scores[scores.variant == variant].groupby("modes")
        }
        yield Heading(heading)
        yield _mode_table(by_modes)


def _model_table(experiment: LuzonExperiment) -> Table:
    """The same scores for each model as it stands, with the baselines."""
    scores, rows = experiment.scorecard.scores, []
    for model, table in scores[scores.lead.isin(TABLE_DAYS)].groupby("model", sort=False):
        rows += _score_rows([str(model)], table.map_correlation, table.map_rmse)
    return Table(["Model", "", *DAY_HEADINGS], rows)


def _score_rows(
    names: list[str], correlations: Iterable[float], errors: Iterable[float]
) -> list[list[str]]:
    correlation, rmse = ([formatted(x, ".4f") for x in row] for row in (correlations, errors))
    return [[*names, "Correlation", *correlation], [*[""] * len(names), "RMSE", *rmse]]


def _mode_table(by_modes: Mapping[Any, Any]) -> Table:
    """Lay out scores that have the form of `PUBLISHED`."""
    rows = []
    for modes, (variance, correlations, errors) in by_modes.items():
        rows += _score_rows([f"{modes:.0f}", f"{variance:.0%}"], correlations, errors)
    return Table(["Modes", "Variance", "", *DAY_HEADINGS], rows)
