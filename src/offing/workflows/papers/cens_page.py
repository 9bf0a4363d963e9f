"""The report on the CENS paper's experiment."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from offing.report.blocks import (
    Block,
    Cell,
    Heading,
    Paragraph,
    Plot,
    Table,
    caution_paragraphs,
    finding_paragraphs,
)
from offing.report.page import Page, Part, render_page
from offing.report.results import Results
from offing.report.sections.learned import CensLevels, cluster_plot, level_table
from offing.report.sections.verification import error_maps
from offing.report.shapes import DASHED, MEDIUM, MODEL_COLOURS, Chart, Line
from offing.report.verdict import SIMULATED, Verdict, describe_split
from offing.report.wording import formatted, name_days, percent, rounded
from offing.verification.significance import TIE
from offing.workflows.papers.cens_experiment import HORIZONS, LONG_GED, CensExperiment

# Tables 1 to 3 of "Time Series Surface Temperature Prediction Based on Cyclic Evolutionary Network
# Model for Complex Sea Area": MAE, then RMSE, in °C at 1, 3 and 7 days; seconds to train and test.
PUBLISHED = {
    "Bohai Sea": {
        "SVR": (0.565, 0.655, 0.868, 0.512, 0.846, 1.345, 21.23, 4.72),
        "GBDT": (0.359, 0.638, 0.835, 0.471, 0.821, 1.125, 224.77, 0.04),
        "RC-LSTM": (0.340, 0.598, 0.810, 0.448, 0.746, 1.170, 767.53, 0.76),
        "GED": (0.322, 0.602, 0.812, 0.466, 0.801, 1.070, 905.56, 0.96),
        "CENS": (0.298, 0.585, 0.766, 0.415, 0.735, 1.002, 3867.54, 12.41),
    },
    "South China Sea": {
        "SVR": (0.400, 0.507, 0.712, 0.526, 0.687, 0.895, 56.87, 13.13),
        "GBDT": (0.214, 0.427, 0.632, 0.286, 0.566, 0.834, 730.74, 0.08),
        "RC-LSTM": (0.206, 0.390, 0.563, 0.296, 0.546, 0.735, 843.22, 0.82),
        "GED": (0.195, 0.396, 0.581, 0.284, 0.536, 0.762, 964.56, 1.45),
        "CENS": (0.176, 0.368, 0.531, 0.241, 0.478, 0.687, 5732.81, 20.25),
    },
}

ERROR_COLUMNS = {
    "mae": "MAE, last day",
    "rmse": "RMSE, last day",
    "mae_to_lead": "MAE, all days",
    "rmse_to_lead": "RMSE, all days",
}
COST_COLUMNS = {
    "train_seconds": "Seconds to train",
    "test_seconds": "Seconds to test",
    "steps": "Steps",
}
HORIZON_HEADINGS = [f"{days} d" for days in HORIZONS]


def judge_levels(experiment: CensExperiment) -> Verdict:
    """Say at each horizon whether the levels help or only the longer training, and who did best."""
    scores, findings = _scores(experiment), []
    cautions = [SIMULATED] if scores.simulated.any() else []
    cens = scores[(scores.model == "cens") & scores.checked]
    if (losses := cens[cens.gain < -TIE]).size:
        cautions.append(f"cens lost to a baseline at {name_days(losses.lead)}.")
    row: Any
    for row in cens.itertuples():
        if np.isnan(row.gain_over_ged_low):
            conclusion = "too few test days to tell whether the levels help"
        elif min(row.gain_over_ged_low, row.gain_over_long_ged_low) > TIE:
            conclusion = "the levels help"
        elif max(row.gain_over_ged_high, row.gain_over_long_ged_high) < -TIE:
            conclusion = "the levels do harm"
        elif row.gain_over_ged_low > TIE:
            conclusion = "the longer training may explain the gain"
        else:
            conclusion = "the levels make no clear difference"
        best = scores[scores.lead == row.lead].set_index("model").rmse.idxmin()
        findings.append(
            f"Day {row.lead}: {conclusion}. cens has {_describe_gain(row, 'gain_over_ged')} than "
            f"ged, and {_describe_gain(row, 'gain_over_long_ged')} than a ged trained as long. "
            f"The least error is {best}'s."
        )
    return Verdict(cautions, findings)


def render_cens_page(experiment: CensExperiment) -> Page:
    """Render the page of `offing reproduce cens`."""
    results, scores = Results(experiment.scorecards[max(HORIZONS)]), _scores(experiment)
    parts: list[Part] = [
        ("", _overview(experiment, results)),
        ("Scores", _score_tables(scores, results.units)),
        ("The published tables", _published_tables()),
        ("Error against the number of levels", [_error_by_levels(experiment.levels)]),
        ("Where each model errs", _error_maps(experiment)),
        ("What CENS learned", _clusters(experiment)),
        ("Training and test times", _costs(scores)),
    ]
    title = f"The CENS experiment on {results.quantity}"
    return render_page(title, parts, results.subject, results.attrs)


def _overview(experiment: CensExperiment, results: Results) -> Iterator[Block]:
    cautions, findings = judge_levels(experiment)
    yield from caution_paragraphs(cautions)
    yield (
        "CENS trains several networks, each on the samples that the earlier ones found hard. Its "
        "paper reports 3–10% less error than one such network, GED. But CENS also trains for "
        "longer, so here it is compared with ged-long too: a GED given as many steps as all of "
        "CENS's networks together."
    )
    yield from finding_paragraphs(findings)
    note = "Errors are RMSE. Brackets hold 95% confidence intervals, for this one seed."
    yield Paragraph(f"{describe_split(results.scorecard)} {note}", "quiet")


def _score_tables(scores: pd.DataFrame, units: str) -> Iterator[Block]:
    def error(row: Any, column: str) -> Cell:
        least = scores[scores.lead == row["lead"]][column].min()
        return Cell(rounded(row[column]), bold=row[column] == least)

    def skill(row: Any, column: str) -> Cell:
        low, high = percent(row["skill_low"]), percent(row["skill_high"])
        return Cell(percent(row[column]), f"({low} to {high})")

    yield (
        "Each horizon has its own models. The paper does not say whether its 7-day score is of day "
        f"7 or of days 1 to 7, so both are here. Errors are in {units or 'the units of the field'}."
    )
    yield _horizon_table(scores, ERROR_COLUMNS, error)
    yield Heading("Less error than persistence, on the last day")
    yield _horizon_table(scores, {"skill": "Skill, with its 95% confidence interval"}, skill)


def _published_tables() -> Iterator[Block]:
    yield Paragraph(
        "These are the paper's figures, from other data and another computer. Nothing above "
        "reproduces them.",
        "caution",
    )
    groups = [Cell(""), Cell("MAE, °C", columns=3), Cell("RMSE, °C", columns=3)]
    groups.append(Cell("Seconds", columns=2))
    for sea, table in PUBLISHED.items():
        yield Heading(f"As published for the {sea}")
        rows = [
            [model, *(f"{error:.3f}" for error in errors), f"{train:.2f}", f"{test:.2f}"]
            for model, (*errors, train, test) in table.items()
        ]
        yield Table(["Model", *HORIZON_HEADINGS * 2, "Train", "Test"], rows, groups, published=True)
    yield Paragraph(
        "The Bohai Sea's SVR has an MAE above its RMSE at 1 day, which cannot be. cnn-lstm is "
        "built on the idea of RC-LSTM, and is no reproduction of it.",
        "quiet",
    )


def _error_by_levels(levels: pd.DataFrame) -> Plot:
    charts = []
    for cells, patch in levels.groupby("cells"):
        lines = []
        for colour, (lead, rows) in zip(MODEL_COLOURS, patch.groupby("lead"), strict=False):
            for score, dash in (("rmse", ()), ("mae", DASHED)):
                change = 100 * (rows[score] / rows[score].iloc[0] - 1)
                label = f"{score.upper()}, day {lead}"
                lines.append(Line(label, rows.levels, change, colour, dash, MEDIUM))
        reach = max(1, *(line.y.abs().max() for line in lines))  # so that noise looks flat
        ylabel = f"Change from one level, %: {cells:,} cells"
        charts.append(Chart(ylabel, "Levels", lines, (-reach, reach)))
    caption = (
        "CENS with only its first levels in use. Below zero, the further levels help. The smaller "
        "seas are patches around the middle of this one."
    )
    return Plot(charts, caption, "error by levels")


def _error_maps(experiment: CensExperiment) -> Iterator[Block]:
    for days, scorecard in experiment.scorecards.items():
        if not (results := Results(scorecard)).unchecked_leads.size:
            maps = error_maps(results, [*results.models, "persistence"], days)
            yield Plot(maps, f"RMSE on day {days}.", f"map rmse day {days}")


def _clusters(experiment: CensExperiment) -> Iterator[Block]:
    by_title = {f"Day {days}": card.learned["cens"] for days, card in experiment.scorecards.items()}
    yield (
        "Samples that a level expects to forecast better than average stay with it, and the rest "
        "train the next. A level's validation MAE is that of all levels up to it, over level 1's."
    )
    yield cluster_plot(by_title)
    for title, learned in by_title.items():
        yield from (Heading(title), CensLevels().describe(learned), level_table(learned))


def _costs(scores: pd.DataFrame) -> Iterator[Block]:
    def cost(row: Any, column: str) -> Cell:
        return Cell(formatted(row[column], ".0f" if column == "steps" else ".1f"))

    yield _horizon_table(scores, COST_COLUMNS, cost)
    yield Paragraph(
        "Training includes calibrating the intervals, and compiling a network on its first use. "
        "svr and gbdt learn from a random subset of the samples.",
        "quiet",
    )


def _horizon_table(
    scores: pd.DataFrame, columns: Mapping[str, str], write: Callable[[Any, str], Cell]
) -> Table:
    """Tabulate `columns` of `scores` at each horizon, with a row for each model that has them."""
    rows: list[list[str | Cell]] = []
    for model, table in scores.groupby("model", sort=False):
        horizons = table[table.lead.isin(HORIZONS)].sort_values("lead").to_dict("records")
        if np.isfinite(horizons[0][next(iter(columns))]):
            rows.append([str(model), *(write(row, name) for name in columns for row in horizons)])
    groups = [Cell(heading, columns=len(HORIZONS)) for heading in columns.values()]
    return Table(["Model", *HORIZON_HEADINGS * len(columns)], rows, [Cell(""), *groups])


def _scores(experiment: CensExperiment) -> pd.DataFrame:
    """The experiment's scores, with the ged that was trained for longer under its own name."""
    scores = experiment.scores
    return scores.assign(model=scores.model.where(scores.variant == "", LONG_GED))


def _describe_gain(row: Any, column: str) -> str:
    gain, low, high = (getattr(row, column + end) for end in ("", "_low", "_high"))
    sign, word = (-1, "more") if gain < 0 else (1, "less")
    bounds = " to ".join(map(percent, sorted([sign * low, sign * high])))
    return f"{abs(gain):.1%} {word} error ({bounds if np.isfinite(low) else 'no interval'})"
