"""The forecast at the user's sites."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from offing.report.blocks import Block, Cell, Table
from offing.report.results import Results
from offing.report.section import Section
from offing.report.site_table import site_events
from offing.report.wording import (
    axis_label,
    capitalised,
    formatted,
    key_leads,
    rounded,
    unchecked_mark,
    with_units,
)


class Sites(Section):
    """A table of each site's forecast at a few leads, and `sites.csv`."""

    title = "Sites"
    optional_files = ("sites.csv",)

    def applies(self, report: Results) -> bool:
        return not report.sites.empty

    def content(self, report: Results) -> Iterator[Block]:
        leads, events = key_leads(report.latest["lead"].values), site_events(report.sites)
        header = [
            axis_label("the site's cell", report.units) + " (90% interval)",
            *(f"Day {lead}{unchecked_mark(lead in report.checked_leads)}" for lead in leads),
            *(f"{capitalised(event)}, on any day" for event in events),
        ]
        rows: list[list[str | Cell]] = []
        for name, table in report.sites.groupby("site", sort=False):
            days = table[table["lead"].isin(leads)].to_dict("records")
            values = [
                Cell(rounded(day[report.variable]), _interval(day), bold=True) for day in days
            ]
            probabilities = [formatted(table[column].max(), ".0%") for column in events.values()]
            rows.append([str(name), *values, *probabilities])
        yield Table(header, rows)

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"sites.csv": report.sites}


def describe_sites(report: Results) -> list[str]:
    """Describe the last day of the forecast at each site."""
    if report.sites.empty:
        return []
    lines = []
    for row in report.sites.groupby("site", sort=False).tail(1).to_dict("records"):
        value = f"{with_units(row[report.variable], report.units)} {_interval(row)}"
        line = f"{row['site']}'s cell, day {row['lead']}{unchecked_mark(row['checked'])}: {value}."
        if events := [
            f"{event}: {row[column]:.0%}"
            for event, column in site_events(report.sites).items()
            if pd.notna(row[column])
        ]:
            line += f" Chance on any day until then, {'; '.join(events)}."
        lines.append(line)
    return lines


def _interval(row: dict[Any, Any]) -> str:
    return f"({rounded(row['lower'])} to {rounded(row['upper'])})"
