"""Heatwaves and cold spells, in words and figures."""

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves, detect, yearly_totals
from offing.diagnostics.heatwaves.probability import LOOK_BACK
from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.diagnostics.timeline import observed_part, reach_unchecked_days
from offing.executor.disk import each_block
from offing.io.dates import DAY, date_of, dates_of, mapped_days
from offing.report.explorers import category_layer
from offing.report.shapes import GREY, INK, ORANGE, Chart, Layer, Line, Maps, colours_of, place_name


def shares(found: Heatwaves) -> xr.DataArray:
    """The share of the sea's area that is in an event on each day."""
    category = found.maps["category"]
    area = np.cos(np.deg2rad(category["lat"].to_numpy()))
    counts = [
        [(maps > least).sum(axis=2) @ area for least in (0, -1)] for maps in each_block(category)
    ]
    inside, sea = np.hstack(counts)
    return category["time"].copy(data=inside / np.where(sea > 0, sea, np.nan))


def describe_now(found: Heatwaves) -> str:
    """The last observed day. The days ahead are told as chances, from the forecast's paths."""
    if "lead" in found.line.coords:  # a forecast must not change what is said of a day observed
        seen = observed_part(found.line)[-2 * LOOK_BACK :].drop_vars(
            ["issued", "lead", "checked"], errors="ignore"
        )
        found = detect(seen, None, None, found.maps.attrs["percentile"] < 50, found.maps)
    day, kind = int(mapped_days(found.line)[-1]), found.maps.attrs["kind"]
    return (
        f"On {date_of(found.line[day])}, {_percent(float(shares(found)[day]))} of the sea was in a "
        f"{kind} (baseline {found.maps.attrs['baseline']})."
    )


def describe_record(found: Heatwaves) -> str:
    events, kind = found.events, found.maps.attrs["kind"]
    if events.empty:
        return f"No cell had a {kind}."
    top = strongest(found).iloc[0]
    return (
        f"{len(events):,} events, counting each cell's on its own. The greatest, at "
        f"{place_name(top['lat'], top['lon'])}, lasted {top['days']} days from "
        f"{top['start']:%Y-%m-%d} and peaked at {top['intensity_max']:+.1f} °C."
        + " It runs into forecast days that are unchecked."
        * bool(top["unchecked"])
    )


def strongest(found: Heatwaves, count: int = 10) -> pd.DataFrame:
    """The events of most summed intensity, with none that overlaps a greater one in time."""
    left, chosen = found.events, list[int]()
    while len(chosen) < count and len(left):
        chosen.append(left.index[int(left["intensity_cumulative"].abs().argmax())])
        top = left.loc[chosen[-1]]
        left = left[(left["start"] > top["end"]) | (left["end"] < top["start"])]
    events = found.events.loc[chosen]
    return events.assign(unchecked=reach_unchecked_days(events, found.line))


def summary_maps(found: Heatwaves) -> list[Maps]:
    """The day of widest reach, and the days a year in an event."""
    widest = dates_of(found.line)[int(np.nanargmax(shares(found)))]
    days = found.maps["days"].sum("year", min_count=1) / (
        int(found.maps["days_with_data"].sum()) / 365.25
    )
    grid = found.maps["lat"].to_numpy(), found.maps["lon"].to_numpy()
    return [
        Maps(*grid, [f"At its widest, {widest}"], category_layer(found, [widest])),
        Maps(*grid, ["The mean over the years"], Layer.of("Days a year", "", [days], "", "chance")),
    ]


def yearly_chart(found: Heatwaves) -> Chart:
    totals, colours = yearly_totals(found.maps), colours_of(found.maps.attrs["kind"])
    whole = totals["days_with_data"] > 350
    kinds = (("whole year", whole, colours[2]), ("part of a year", ~whole, colours[1]))
    bars = [
        Line(label, totals["year"][own], totals["days"][own], colour, kind="bars")
        for label, own, colour in kinds
        if own.any()
    ]
    return Chart("Days in an event", "", bars, (0, None))


def event_series(found: Heatwaves) -> Chart:
    """The greatest event in its cell, with the weeks around it."""
    top = strongest(found, 1).iloc[0]
    cell = {"lat": top["lat"], "lon": top["lon"]}
    series = found.line.sel(cell).sel(time=slice(top["start"] - 45 * DAY, top["end"] + 45 * DAY))
    days, values = dates_of(series), series.to_numpy()
    usual, limit = (
        found.maps[name].sel(cell).values[day_of_year(days)]
        for name in ("climatology", "threshold")
    )
    inside = found.maps["category"].sel(cell).sel(time=series["time"]).values > 0
    lines = [
        Line("threshold", days, limit, ORANGE, (4, 3), 1.2, limit, np.where(inside, values, limit)),
        Line("climatology", days, usual, GREY, (), 1.2),
        Line(place_name(**cell), days, values, INK, (), 1.6),
    ]
    return Chart("°C", "", lines)


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}" if share > 0 else "none"
