"""What a service adds to today's page: its alerts, what changed, its live record, earlier days."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import pandas as pd
import xarray as xr

from offing.forecasting.products import events_in
from offing.models.registry import BASELINES
from offing.report.blocks import Block, Cell, Heading, Links, Paragraph, Plot, Table
from offing.report.page import Part, with_slots_filled
from offing.report.shapes import Chart, lead_chart
from offing.report.wording import (
    axis_label,
    capitalised,
    chance,
    counted,
    day_and_month,
    formatted,
    key_leads,
    name_days,
    name_event,
    pretty_units,
    rounded,
    with_units,
)

LISTED_SITES = 30  # in a table of changes or of live scores; the files have all. A judgement


@dataclass
class Alert:
    """One event at one site, as one forecast saw it. `alerts.json` holds these fields."""

    forecast: str  # its folder
    site: str
    source: str
    event: str
    first: str  # the day by which the chance reaches the limit
    likely_first_day: str | None
    probability: float
    state: str = "new"  # or "continuing", "raised" or "ended"
    announced: float = 0  # the probability when it was last new or raised
    unsent: list[int] = field(default_factory=list)  # the addresses that have yet to get it


class Entry(NamedTuple):
    """A stored forecast's folder, and its `sites.csv`."""

    path: str
    sites: pd.DataFrame


def describe_alert(alert: Alert, units: str) -> str:
    """Say in a sentence or two what an alert means now."""
    event = name_event(alert.event, pretty_units(units))
    if alert.state == "ended":
        return f"Ended at {alert.site}: the chance of {event} is now under the limit."
    text = f"{capitalised(alert.state)} at {alert.site}: the chance of {event} is "
    text += f"{chance(alert.probability)}, at some time in this forecast."
    if alert.likely_first_day:
        text += f" The likely first day is {day_and_month(alert.likely_first_day)}."
    return text


def describe_worse(worse: Mapping[int, tuple[float, float]], units: str) -> list[str]:
    """Caution if there are leads whose live RMSE is clearly above the backtest's."""
    if not worse:
        return []
    live, tested = (with_units(rmse, pretty_units(units), 2) for rmse in worse[min(worse)])
    days = name_days(pd.Index(list(worse)))
    return [
        f"The recent forecasts did clearly worse than the backtest at {days}. At day {min(worse)} "
        f"their RMSE was {live}, against {tested}."
    ]


def describe_live(scores: pd.DataFrame, units: str) -> list[str]:
    """Give the region's live error at a few leads."""
    own = _of_model(scores[scores["site"] == ""])
    lines = []
    for row in own[own["lead"].isin(key_leads(own["lead"].to_numpy()))].to_dict("records"):
        count, rmse = (
            counted(row["issue_dates"], "forecast"),
            with_units(row["rmse"], pretty_units(units)),
        )
        text = f"Day {row['lead']}, over {count}: RMSE {rmse}"
        if pd.notna(gain := row["gain"]):
            text += (
                f", {abs(gain):.0%} {'more' if gain < 0 else 'less'} error than {row['baseline']}"
            )
        lines.append(f"{text}. The 90% interval held {row['coverage']:.0%}.")
    return lines


def index_page(
    today: str,
    entries: Sequence[str],
    last_two: Sequence[Entry],
    alerts: Sequence[Alert],
    scores: pd.DataFrame,
    events: pd.DataFrame,
    field: xr.DataArray,
) -> str:
    """Put the service's own parts into the page of `today`'s forecast."""
    units = field.attrs["units"]
    banners = [
        Paragraph(describe_alert(a, units), "finding" if a.state == "ended" else "alert")
        for a in alerts
    ]
    slots: dict[str, list[Part]] = {
        "alerts": [("", banners)],
        "changes": [("Since the last forecast", _changes(last_two, str(field.name), units))],
        "record": [
            ("The live record", live_record_blocks(scores, events, units)),
            ("Earlier forecasts", _links(entries)),
        ],
    }
    return with_slots_filled(today, slots, field)


def live_record_blocks(scores: pd.DataFrame, events: pd.DataFrame, units: str) -> Iterator[Block]:
    """Show the tables of `verification.csv` and `verification_events.csv`."""
    if scores.empty:
        yield "No day that was forecast has been observed yet."
        return
    yield (
        "These are the forecasts as they were stored, against what was observed later. Any that "
        "were made late count too, and their own pages say so."
    )
    yield from (Paragraph(line, "finding") for line in describe_live(scores, units))
    region, shown = scores[scores["site"] == ""], pretty_units(units)
    rmse = (
        region.set_index(["model", "lead"])["rmse"].to_xarray().sel(model=region["model"].unique())
    )
    charts: list[Chart] = [lead_chart(axis_label("RMSE", shown), rmse, 0)]
    if len(region):  # a sensor may be newer than any map
        caption = "The live error over the region. Days count from the last map."
        yield Plot(charts, caption, "live error")
    if (at_sites := _of_model(scores[scores["site"] != ""])).size:
        rows = at_sites[
            at_sites["lead"].isin(
                key_leads(at_sites["lead"].drop_duplicates().sort_values().to_numpy())
            )
        ]
        header = [
            "Site",
            "Day",
            axis_label("RMSE", shown),
            "Gain on best baseline",
            "90% held",
            "Forecasts",
        ]
        yield Heading("At the sites")
        yield Table(
            header,
            [
                [
                    r["site"],
                    str(r["lead"]),
                    rounded(r["rmse"], 2),
                    formatted(r["gain"], "z.0%"),
                    formatted(r["coverage"], ".0%"),
                    str(r["n"]),
                ]
                for r in rows[: 3 * LISTED_SITES].to_dict("records")
            ],
        )
    counts = ["hits", "misses", "false_alarms", "correct_negatives"]
    if events[counts].to_numpy().any():
        yield Table(
            ["Site", "Event", "Warned and came", "Missed", "False alarms", "Rightly quiet"],
            [
                [r["site"], r["event"], *(str(r[k]) for k in counts)]
                for r in events[:LISTED_SITES].to_dict("records")
            ],
        )
        yield Paragraph("Each forecast counts once, when its outcome is known.", "quiet")


def _of_model(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of the forecast itself, which come first and alone have intervals."""
    return scores[scores["coverage"].notna() | ~scores["model"].isin(BASELINES)]


def _changes(last_two: Sequence[Entry], variable: str, units: str) -> Iterator[Block]:
    if len(last_two) < 2:
        return
    before, now = (entry.sites for entry in last_two)
    if before.empty or now.empty:
        yield f"The last forecast is in {last_two[0].path}. Name a site to see here what changed."
        return
    both, events = now.merge(before, on=["site", "valid"], suffixes=("", "_before")), events_in(now)
    rows: list[list[str | Cell]] = []
    for site, days in both.groupby("site", sort=False):
        change = days[variable] - days[f"{variable}_before"]
        if change.isna().all():
            continue
        largest = int(change.abs().argmax())
        earlier, today = (table[table["site"] == site] for table in (before, now))
        chances = [
            Cell(
                chance(today[column].max()),
                f"(was {chance(earlier[column].max())})" if column in earlier else "",
            )
            for column in events.values()
        ]
        greatest = Cell(
            formatted(change.iloc[largest], "+z.2f"),
            f"({day_and_month(days['valid'].iloc[largest])})",
        )
        rows.append([str(site), formatted(change.mean(), "+z.2f"), greatest, *chances])
    shown = pretty_units(units)
    yield Table(
        ["Site", axis_label("mean change", shown), "Greatest", *map(capitalised, events)],
        rows[:LISTED_SITES],
    )


def _links(entries: Sequence[str]) -> Iterator[Block]:
    """By month, newest first. Each is named by the day of its map."""
    forecasts = [entry for entry in reversed(entries) if entry.startswith("forecasts")]
    for month, own in groupby(forecasts, key=lambda entry: entry[-10:-3]):
        yield Links(month, [(entry[-2:], f"{entry}/report.html") for entry in own])
