"""The forecast at the user's sites."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import xarray as xr

from offing.forecasting.products import events_in
from offing.io.dates import dates_of
from offing.report.blocks import Block, Cell, Plot, Table
from offing.report.results import Results
from offing.report.section import Section
from offing.report.shapes import DASHED, DOTTED, GREY, INK, MEDIUM, ORANGE, THIN, Chart, Line
from offing.report.wording import (
    axis_label,
    capitalised,
    formatted,
    key_leads,
    rounded,
    unchecked_mark,
    with_units,
)

MAX_CHARTS = 24  # of sensors, on one page. A judgement


class Sites(Section):
    """A table of each site's forecast at a few leads, and `sites.csv`."""

    title = "Sites"
    optional_files = ("sites.csv",)

    def applies(self, report: Results) -> bool:
        return not report.sites.empty

    def content(self, report: Results) -> Iterator[Block]:
        leads, events = key_leads(report.latest["lead"].values), events_in(report.sites)
        header = [
            axis_label("site", report.units) + " (90% interval)",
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
            rows.append([Cell(str(name), f"({table['source'].iloc[0]})"), *values, *probabilities])
        yield Table(header, rows)
        for number, (name, forecast) in enumerate(list(report.sensors.items())[:MAX_CHARTS], 1):
            yield _sensor_plot(report, number, name, forecast.isel(issued=-1))

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"sites.csv": report.sites}


def describe_sites(report: Results) -> list[str]:
    """Describe the last day of the forecast at each site."""
    if report.sites.empty:
        return []
    lines = []
    for row in report.sites.groupby("site", sort=False).tail(1).to_dict("records"):
        day = f"day {row['lead']}{unchecked_mark(row['checked'])}"
        value = f"{with_units(row[report.variable], report.units)} {_interval(row)}"
        line = f"{row['site']}'s {row['source']}, {day}: {value}."
        if events := [
            f"{event}: {row[column]:.0%}"
            for event, column in events_in(report.sites).items()
            if pd.notna(row[column])
        ]:
            line += f" Chance on any day until then, {'; '.join(events)}."
        lines.append(line)
    return lines


def _sensor_plot(report: Results, number: int, name: str, forecast: xr.Dataset) -> Plot:
    valid, values = (
        forecast["valid"].to_numpy().astype("M8[D]"),
        forecast[report.variable].to_numpy(),
    )
    cell = report.latest[report.variable].sel(lat=forecast["lat"], lon=forecast["lon"])
    low, high = forecast["lower"].to_numpy(), forecast["upper"].to_numpy()
    lines = [
        Line(
            "readings", dates_of(forecast["observed"]), forecast["observed"].values, INK, (), MEDIUM
        ),
        Line("forecast, 90% interval", valid, values, low=low, high=high),
        Line("the cell's forecast", valid, cell.to_numpy(), GREY, DOTTED, MEDIUM),
    ]
    if "heatwave_threshold" in forecast:
        threshold = forecast["heatwave_threshold"].to_numpy()
        lines.append(Line("heatwave threshold", valid, threshold, ORANGE, DASHED, THIN))
    chart = Chart(axis_label(report.quantity, report.units), "", lines)
    caption = f"The sensor of {name}: its daily means, and their forecast."
    return Plot(chart, caption, f"sensor {number} {name}", half_width=len(report.sensors) > 1)


def _interval(row: dict[Any, Any]) -> str:
    return f"({rounded(row['lower'])} to {rounded(row['upper'])})"
