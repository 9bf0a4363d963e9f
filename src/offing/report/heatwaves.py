"""Heatwaves and cold spells, in words, figures and files, and the page of `offing heatwaves`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from offing.diagnostics.heatwaves.events import CATEGORIES, Heatwaves, detect, yearly_totals
from offing.diagnostics.heatwaves.probability import LOOK_BACK
from offing.diagnostics.heatwaves.regional import Catalogue
from offing.diagnostics.heatwaves.thresholds import day_of_year, sign_of
from offing.diagnostics.timeline import observed_part, reach_unchecked_days
from offing.executor.disk import each_block
from offing.io.dates import DAY, date_of, dates_of, mapped_days
from offing.io.writing.folders import Content
from offing.report.blocks import (
    Block,
    Cell,
    Paragraph,
    Plot,
    Table,
    caution_paragraphs,
    finding_paragraphs,
    notice_paragraphs,
)
from offing.report.explorers import choose_maps, field_explorer, reference_lines
from offing.report.page import Page, Part, render_page
from offing.report.shapes import (
    DASHED,
    GREY,
    INK,
    MEDIUM,
    ORANGE,
    THIN,
    Chart,
    Episode,
    Explorer,
    Layer,
    Line,
    Maps,
    colours_of,
)
from offing.report.verdict import cautions_in
from offing.report.wording import capitalised, counted, formatted, place_name, unchecked_mark

# All three are judgements.
LISTED_EVENTS = 50
DAYS_AROUND_EVENT = 45  # on each side, in its chart
WHOLE_YEAR_DAYS = 350  # a year with more days of data than this counts as whole

HOBDAY_CLASSES = 5  # no event, and the four categories; a map's key always shows these


def heatwave_page(found: Heatwaves, regional: Catalogue) -> Page:
    """Render the page of `offing heatwaves`."""
    attrs = found.maps.attrs
    overview = [
        *caution_paragraphs(cautions_in(attrs)),
        *finding_paragraphs([describe_now(found), describe_record(regional)]),
        Paragraph(f"An event is {_definition(found)}.", "quiet"),
        *notice_paragraphs(attrs),
    ]
    explorer = heatwave_explorer(found, regional)
    parts: list[Part] = [("", overview), ("By day", [explorer])]
    if len(found.events):
        listed = regional.events[: len(explorer.episodes) - 1]
        parts += [
            ("The greatest events", _greatest_events(found, listed)),
            ("By year", _by_year(found)),
        ]
    return render_page(f"{capitalised(attrs['kind'])}s", parts, found.maps)


def file_names(*, cold: bool) -> list[str]:
    """Name the files of `heatwave_files`."""
    kind = "cold_spell" if cold else "heatwave"
    return [
        f"{kind}{end}" for end in ("s.csv", "s.nc", "_years.csv", "_catalogue.csv", "_tracks.csv")
    ]


def heatwave_files(found: Heatwaves, regional: Catalogue) -> dict[str, Content]:
    """Return the tables and maps of `offing heatwaves`, by file name."""
    events = event_table(found).assign(event=regional.of_cells["event"])
    tables = yearly_totals(found.maps), regional.events, regional.tracks
    labelled = (table.assign(simulated="simulated" in found.maps.attrs) for table in tables)
    names = file_names(cold=sign_of(found.maps) < 0)
    return dict(zip(names, [events, found.maps, *labelled], strict=True))


def event_table(found: Heatwaves) -> pd.DataFrame:
    """Return the table of `heatwaves.csv`."""
    events = found.events
    if "checked" in found.line.coords:
        events = events.assign(checked=~reach_unchecked_days(events, found.line))
    return events.assign(simulated="simulated" in found.maps.attrs)


def describe_now(found: Heatwaves) -> str:
    """Say how much of the sea was in an event on the last day that was observed."""
    if "lead" in found.line.coords:  # a forecast must not change what is said of an observed day
        observed = observed_part(found.line)[-2 * LOOK_BACK :]
        observed = observed.drop_vars(["issued", "lead", "checked"], errors="ignore")
        found = detect(observed, None, None, found.maps.attrs["percentile"] < 50, found.maps)
    day, attrs = int(mapped_days(found.line)[-1]), found.maps.attrs
    fraction = _area_fractions(found)[day]
    extent = f"{fraction:.0%}" if fraction >= 0.005 else "under 1%" if fraction > 0 else "none"
    return (
        f"On {date_of(found.line[day])}, {extent} of the sea was in a {attrs['kind']} "
        f"(baseline {attrs['baseline']})."
    )


def describe_record(regional: Catalogue) -> str:
    """Count the regional events, and describe the greatest."""
    if regional.events.empty:
        return f"No cell had a {regional.events.attrs['kind']}."
    top = regional.events.iloc[0]
    text = (
        f"There were {counted(len(regional.events), 'regional event')}. The greatest lasted from "
        f"{top['start']:%Y-%m-%d} to {top['end']:%Y-%m-%d} and covered up to "
        f"{top['area_max_km2']:,.0f} km². It reached {top['intensity_max']:+.1f} °C at "
        f"{place_name(top['peak_lat'], top['peak_lon'])} on {top['peak']:%Y-%m-%d}."
    )
    return (
        text
        if top.get("checked", True)
        else f"{text} It runs into forecast days that are unchecked."
    )


def category_layer(found: Heatwaves, dates: np.ndarray) -> Layer:
    """Map the category of any event on each of the `dates`."""
    category, kind = found.maps["category"].sel(time=dates).values, found.maps.attrs["kind"]
    classes = CATEGORIES[: max(int(category.max()) + 1, HOBDAY_CLASSES)]
    name, note = capitalised(kind.removeprefix("marine ")), f"A {kind} is {_definition(found)}."
    values = np.where(category < 0, np.nan, category)
    return Layer(name, note, values, "", kind, (0, len(classes)), classes)


def heatwave_explorer(found: Heatwaves, regional: Catalogue) -> Explorer:
    """Make the interactive map of the last days and the greatest events."""
    events = regional.events[:LISTED_EVENTS].to_dict("records")
    maps, episodes = choose_maps(found.line, list(map(_episode, events)), layers=5)
    explorer, seasonal = field_explorer(maps, episodes), found.thresholds_on(maps["time"])
    (field,) = explorer.layers
    anomaly = maps.values - seasonal["climatology"].values
    note = "The departure from the climatology."
    layers = [
        category_layer(found, explorer.positions),
        Layer.scaled("Anomaly", note, anomaly, field.units, "anomaly"),
        field,
    ]
    lines = [*explorer.chart.lines, *reference_lines(seasonal.climatology, seasonal.threshold, 1)]
    return replace(explorer, layers=layers, chart=replace(explorer.chart, lines=lines))


def _episode(event: dict[Any, Any]) -> Episode:
    first, last, peak = (np.datetime64(event[name], "D") for name in ("start", "end", "peak"))
    label, place = (
        f"Event {event['event']}: {first} to {last}",
        (event["peak_lat"], event["peak_lon"]),
    )
    return Episode(str(event["event"]), label, first, last, peak, place)


def _by_year(found: Heatwaves) -> Iterator[Block]:
    maps, totals = found.maps, yearly_totals(found.maps)
    whole, colours = totals["days_with_data"] > WHOLE_YEAR_DAYS, colours_of(maps.attrs["kind"])
    kinds = ("whole year", whole, colours[2]), ("part of a year", ~whole, colours[1])
    bars = [
        Line(label, totals["year"][years], totals["days"][years], colour, kind="bars")
        for label, years, colour in kinds
        if years.any()
    ]
    chart = Chart("Days in an event", "", bars, (0, None))
    yield Plot(chart, "The mean over the region.", "days by year")

    widest = dates_of(found.line)[[np.nanargmax(_area_fractions(found))]]
    categories = Maps(maps, [f"At its widest, {widest[0]}"], category_layer(found, widest))
    caption = "Each category is one more multiple of the distance from climatology to threshold."
    yield Plot(categories, caption, "widest", half_width=True)

    days = maps["days"].sum("year", min_count=1) / (int(maps["days_with_data"].sum()) / 365.25)
    layer = Layer.scaled("Days a year", "", [days], "", "probability")
    means = Maps(maps, ["The mean over the years"], layer)
    yield Plot(means, "Days a year in an event.", "days by cell", half_width=True)


def _greatest_events(found: Heatwaves, listed: pd.DataFrame) -> Iterator[Block]:
    events = listed.to_dict("records")
    header = ["Event", "Start", "End", "Days", "Peak, °C", "Where it peaked", "Widest, km²"]
    rows: list[list[str | Cell]] = [
        [
            Cell(str(event["event"]), episode=str(event["event"])),
            f"{event['start']:%Y-%m-%d}{' or earlier' * event['cut_at_start']}",
            f"{event['end']:%Y-%m-%d}{' or later' * event['cut_at_end']}"
            + unchecked_mark(event.get("checked", True)),
            str(event["days"]),
            formatted(event["intensity_max"], "+.1f"),
            place_name(event["peak_lat"], event["peak_lon"]),
            f"{event['area_max_km2']:,.0f}",
            event["category"],
        ]
        for event in events
    ]
    yield "They are ranked by their intensity, summed over area and days. Pick one to map it."
    yield Table([*header, "Category"], rows, sortable=True)
    yield Plot(
        _event_chart(found, events[0]), "The greatest event, where it peaked.", "greatest event"
    )


def _event_chart(found: Heatwaves, event: dict[Any, Any]) -> Chart:
    cell, margin = {"lat": event["peak_lat"], "lon": event["peak_lon"]}, DAYS_AROUND_EVENT * DAY
    series = found.line.sel(cell).sel(time=slice(event["start"] - margin, event["end"] + margin))
    maps, days, values = found.maps.sel(cell), dates_of(series), series.values
    climatology, threshold = (
        maps[name].values[day_of_year(days)] for name in ("climatology", "threshold")
    )
    excess = np.where(maps["category"].sel(time=series["time"]).values > 0, values, threshold)
    lines = [
        Line("threshold", days, threshold, ORANGE, DASHED, THIN, threshold, excess),
        Line("climatology", days, climatology, GREY, (), THIN),
        Line(place_name(**cell), days, values, INK, (), MEDIUM),
    ]
    return Chart("°C", "", lines)


def _area_fractions(found: Heatwaves) -> np.ndarray:
    """The fraction of the sea's area that is in an event on each day. Land has category -1."""
    category = found.maps["category"]
    area = np.cos(np.deg2rad(category["lat"].to_numpy()))
    in_event, sea = np.hstack(
        [[(maps >= least).sum(axis=2) @ area for least in (1, 0)] for maps in each_block(category)]
    )
    return np.asarray(in_event / np.where(sea > 0, sea, np.nan))


def _definition(found: Heatwaves) -> str:
    percentile = found.maps.attrs["percentile"]
    return f"five days or more past the {percentile}th percentile for the time of year"
