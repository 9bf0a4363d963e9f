"""The forecast at the user's sites: any alerts, an overview of many sites, and a card for each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from offing.forecasting.products import ANY_DAY, Products, events_in
from offing.io.dates import dates_of
from offing.report.blocks import Block, Card, Cell, Day, Days, Paragraph, Plot, Slot, Table
from offing.report.results import Results
from offing.report.section import Section
from offing.report.shapes import (
    BLUE,
    DASHED,
    DOTTED,
    GREY,
    INK,
    MEDIUM,
    ORANGE,
    THRESHOLD_COLOURS,
    Chart,
    Line,
)
from offing.report.site_table import FIRST_DAY, alerts_in
from offing.report.sites import Site
from offing.report.wording import (
    axis_label,
    capitalised,
    chance,
    counted,
    day_and_month,
    formatted,
    key_leads,
    likelihood,
    name_event,
    rounded,
    unchecked_mark,
    with_units,
)

# With more sites than the first number, a table comes first and the cards are closed. The others
# keep a page short. All are judgements.
OPEN_CARDS, MAX_CARDS, MAX_ALERTS, DAYS_BEFORE = 3, 100, 6, 14


class Alerts(Section):
    """A banner for each chance that reaches `--alert`. A service puts its own in their place."""

    def content(self, report: Results) -> Iterator[Block]:
        alerts = alerts_in(report.sites, report.alert) if report.alert else []
        alerts.sort(key=lambda alert: -alert["probability"])
        yield Slot("alerts")
        for alert in alerts[:MAX_ALERTS]:
            rows = report.sites[report.sites["site"] == alert["site"]]
            text = _describe_event(rows, alert["event"], report.units)
            yield Paragraph(f"Alert at {alert['site']}. {text}", "alert")
        if hidden := len(alerts[MAX_ALERTS:]):
            yield Paragraph(f"The sites below have {counted(hidden, 'more alert')}.", "alert")
        yield Slot("alerts", closes=True)


class Sites(Section):
    """Each site's days, chances and chart, and `sites.csv`."""

    optional_files = ("sites.csv",)

    def applies(self, report: Results) -> bool:
        return not report.sites.empty

    def content(self, report: Results) -> Iterator[Block]:
        table = report.sites
        coming = table["valid"] >= pd.Timestamp(report.attrs.get("made_for", report.issued))
        by_site = dict(list((table[coming] if coming.any() else table).groupby("site", sort=False)))
        is_few = len(by_site) <= OPEN_CARDS
        yield _overview(report, by_site)._replace(shown=not is_few)
        for number, site in enumerate(report.places[:MAX_CARDS], 1):
            rows = by_site[site.name]
            blocks = [*_findings(report, rows), _days(report, rows), _plot(report, number, site)]
            source = "its sensor" if site.has_sensor else "its grid cell"
            yield Card(site.name, source, blocks, is_open=is_few)

    def files(self, report: Results) -> dict[str, pd.DataFrame]:
        return {"sites.csv": report.sites}


def describe_sites(report: Results) -> list[str]:
    """Describe the last day of the forecast at each site."""
    if report.sites.empty:
        return []
    lines = []
    for row in report.sites.groupby("site", sort=False).tail(1).to_dict("records"):
        day = f"day {row['lead']}{unchecked_mark(row['checked'])}"
        value = with_units(row[report.variable], report.units)
        line = f"{row['site']}'s {row['source']}, {day}: {value} "
        line += f"({_span(row['lower'], row['upper'])})."
        if events := [
            f"{event}: {row[column]:.0%}"
            for event, column in events_in(report.sites).items()
            if pd.notna(row[column])
        ]:
            line += f" Chance at some time by then, {'; '.join(events)}."
        lines.append(line)
    return lines


def _overview(report: Results, by_site: dict[object, pd.DataFrame]) -> Table:
    first, events = next(iter(by_site.values())), events_in(report.sites)
    shown = first["lead"].isin(key_leads(first["lead"].to_numpy())).to_numpy()
    header = [
        "Site",
        *(f"{capitalised(event)}, on any day" for event in events),
        *(
            axis_label(day_and_month(day.valid), report.units) + unchecked_mark(day.checked)
            for day in first[shown].itertuples()
        ),
    ]
    rows: list[list[str | Cell]] = []
    for number, (name, own) in enumerate(by_site.items()):
        values = [
            Cell(rounded(day[report.variable]), f"({_span(day['lower'], day['upper'])})", True)
            for day in own[shown].to_dict("records")
        ]
        chances = [formatted(own[column].max(), ".0%") for column in events.values()]
        rows.append(
            [Cell(str(name), card=number if number < MAX_CARDS else None), *chances, *values]
        )
    return Table(header, rows, sortable=True)


def _findings(report: Results, rows: pd.DataFrame) -> Iterator[Block]:
    for event, column in events_in(rows).items():
        if rows[column].notna().any():
            yield Paragraph(_describe_event(rows, event, report.units), "finding")


def _describe_event(rows: pd.DataFrame, event: str, units: str) -> str:
    """Give the chance of an event at one site, in words and as a number."""
    rows = rows.dropna(subset=(column := events_in(rows)[event]))
    probability, first = rows[column].max(), rows[FIRST_DAY + event.replace(" ", "_")].iloc[0]
    text = (
        f"{capitalised(name_event(event, units))} is {likelihood(probability)} "
        f"({chance(probability)}) at some time by {day_and_month(rows['valid'].iloc[-1])}."
    )
    return (
        text if pd.isna(first) else f"{text} If so, the likely first day is {day_and_month(first)}."
    )


def _days(report: Results, rows: pd.DataFrame) -> Days:
    daily = {event: column.removesuffix(ANY_DAY) for event, column in events_in(rows).items()}
    daily = {event: column for event, column in daily.items() if rows[column].notna().any()}
    days = [
        Day(
            f"{day['valid'].day_name()[:3]} {day_and_month(day['valid'])}"
            + unchecked_mark(day["checked"]),
            with_units(day[report.variable], report.units),
            _span(day["lower"], day["upper"]),
            [f"{event}: {formatted(day[column], '.0%')}" for event, column in daily.items()],
        )
        for day in rows.to_dict("records")
    ]
    note = "Each day has its forecast and its 90% interval"
    return Days(days, f"{note}, and then the chances on that day." if daily else f"{note}.")


def _plot(report: Results, number: int, site: Site) -> Plot:
    rows, cell = (
        report.sites[report.sites["site"] == site.name],
        {"lat": site.row, "lon": site.column},
    )
    valid, lines = rows["valid"].to_numpy("M8[D]"), []
    if site.has_sensor:
        past = report.sensors[site.name].isel(issued=-1)["observed"]
        lines.append(Line("readings", dates_of(past), past.values, INK, (), MEDIUM))
        of_cell = report.latest[report.variable].isel(cell).to_numpy()
        lines.append(Line("the cell's forecast", valid, of_cell, GREY, DOTTED, MEDIUM))
    elif report.history is not None:
        past = report.history["observed"].isel(cell).sel(time=slice(report.issued))[-DAYS_BEFORE:]
        lines.append(Line("observed", dates_of(past), past.values, INK, (), MEDIUM))
    value, low, high = (rows[name].to_numpy() for name in (report.variable, "lower", "upper"))
    lines.append(Line("forecast, 90% interval", valid, value, low=low, high=high))
    for spell, colour in {"heatwave": ORANGE, "cold_spell": BLUE}.items():
        if (column := f"{spell}_threshold") in rows:
            lines.append(
                Line(column.replace("_", " "), valid, rows[column], colour, DASHED, MEDIUM)
            )
    whole = np.array([min(line.x[0] for line in lines), valid[-1]])
    for limit in Products.in_forecast(report.subject).thresholds:
        if rows[limit.column].notna().any():
            label = f"your limit of {limit.value:g} {report.units}".strip()
            colour = THRESHOLD_COLOURS[limit.side]
            lines.append(Line(label, whole, [limit.value] * 2, colour, (), MEDIUM))
    chart = Chart(axis_label(report.quantity, report.units), "", lines)
    return Plot(chart, "", f"{'sensor' if site.has_sensor else 'site'} {number} {site.name}")


def _span(low: float, high: float) -> str:
    return f"{rounded(low)} to {rounded(high)}"
