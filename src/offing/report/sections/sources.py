"""What the weather, the guidance and each sensor added in the backtest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from offing.report.blocks import Block, Cell, Heading, Paragraph, Table, finding_paragraphs
from offing.report.results import Results
from offing.report.section import Section
from offing.report.wording import (
    axis_label,
    capitalised,
    key_leads,
    percent,
    rounded,
    with_units,
)
from offing.verification.sensors import CELL, ROWS, SENSOR
from offing.verification.significance import TIE

ORDER_NOTE = (
    "Each figure is the fall in RMSE when that source is added to those above it, on the same test "
    "days. It is in bold where it is more than chance, with 95% confidence."
)
SENSOR_NOTE = (
    "These errors are against the sensor's readings. The cell is the forecast for the site's grid "
    "cell as it is, and the three baselines are made from the sensor alone."
)


class Sources(Section):
    """The gain from each source outside the maps, `source_scores.csv` and `site_scores.csv`."""

    title, optional_files = "What each source added", ("source_scores.csv", "site_scores.csv")

    def applies(self, report: Results) -> bool:
        return bool({"source", "site"} & report.scorecard.further.keys())

    def content(self, report: Results) -> Iterator[Block]:
        yield from finding_paragraphs(self.remarks(report))
        if not (scores := _source_scores(report)).empty:
            yield _source_table(scores, report.units)
            yield Paragraph(ORDER_NOTE, "quiet")
        if not (scores := _site_scores(report)).empty:
            yield Heading("At the sensors")
            yield _site_table(scores, report.units)
            yield Paragraph(SENSOR_NOTE, "quiet")

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {k: v for k, v in report.scorecard.tables.items() if k in self.optional_files}

    def remarks(self, report: Results) -> list[str]:
        lines, attrs = [], report.scorecard.by_lead.attrs
        for source, rows in _source_scores(report).groupby("source", sort=False):
            kind = "guidance" if source == "guidance" else "weather"
            label = "SIMULATED " * (f"simulated_{kind}" in attrs)
            rows = rows[rows.lead <= max(rows.lead[rows.gain.abs() > TIE], default=rows.lead.max())]
            changes = [
                _change(row.rmse_without, row.rmse, row.lead, report.units) for row in _ends(rows)
            ]
            lines.append(f"With the {label}{source}, the RMSE was {' and '.join(changes)}.")
        for site, rows in _site_scores(report).groupby("site", sort=False):
            cell = rows[rows.model == CELL].set_index("lead").rmse
            ends = _ends(rows[rows.model == SENSOR])
            changes = [_change(cell[row.lead], row.rmse, row.lead, report.units) for row in ends]
            lines.append(f"With the sensor at {site}, the RMSE was {' and '.join(changes)}.")
        return lines


def _source_scores(report: Results) -> pd.DataFrame:
    """The rows of the best model that has any, at the leads that were tested."""
    if "source" not in report.scorecard.further:
        return pd.DataFrame(columns=["source"])
    scores = report.scorecard.source_scores.dropna(subset="rmse")
    best = scores[scores.model == report.best_model]
    return scores[scores.model == scores.model.iloc[0]] if best.empty else best


def _site_scores(report: Results) -> pd.DataFrame:
    if "site" not in report.scorecard.further:
        return pd.DataFrame(columns=["site"])
    return report.scorecard.site_scores.query("n > 0")


def _ends(rows: pd.DataFrame) -> list[Any]:
    """The rows of the first lead and the last."""
    return list(rows.iloc[sorted({0, len(rows) - 1})].itertuples())


def _change(before: float, after: float, lead: int, units: str) -> str:
    if not before or abs(gain := 1 - after / before) < TIE:
        return f"unchanged at day {lead}"
    size = with_units(abs(before - after), units, 2)
    return f"{size} ({percent(abs(gain))}) {'lower' if gain > 0 else 'higher'} at day {lead}"


def _source_table(scores: pd.DataFrame, units: str) -> Table:
    leads = key_leads(np.unique(scores.lead))
    rows: list[list[str | Cell]] = []
    for source, own in scores[scores.lead.isin(leads)].groupby("source", sort=False):
        cells = [
            Cell(
                with_units(row["reduction"] * (abs(row["gain"]) > TIE), units, 2),
                f"({percent(row['gain'])})",
                row["gain_low"] > 0 and row["gain"] > TIE,
            )
            for row in own.to_dict("records")
        ]
        rows.append([capitalised(str(source)), *cells])
    return Table(["Source", *(f"Day {lead}" for lead in leads)], rows)


def _site_table(scores: pd.DataFrame, units: str) -> Table:
    rmse = scores.pivot(index=["site", "lead"], columns="model", values="rmse")[list(ROWS)]
    rows: list[list[str | Cell]] = []
    for site, own in scores[scores.model == SENSOR].groupby("site", sort=False):
        for row in own[own.lead.isin(key_leads(own.lead.to_numpy()))].to_dict("records"):
            errors: Any = rmse.loc[site, row["lead"]]
            cells = [Cell(rounded(error), bold=error == errors.min()) for error in errors]
            gain = Cell(percent(row["gain"]), bold=row["gain_low"] > 0)
            rows.append(
                [
                    f"{site}, day {row['lead']}",
                    *cells,
                    gain,
                    percent(row["coverage"]),
                    f"{row['n']:,}",
                ]
            )
    header = [
        "Site",
        "with the sensor",
        *ROWS[1:],
        "Gain on best baseline",
        "In 90% interval",
        "Forecasts",
    ]
    return Table(
        header,
        rows,
        [Cell(""), Cell(axis_label("RMSE", units), columns=len(ROWS)), Cell("", columns=3)],
    )
