"""Coral heat stress in words and figures, and the page of `offing heat-stress`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.heat_stress import ALERT_WEEKS, FIRST_ALERT, LEVELS, WINDOW_DAYS
from offing.errors import InputError
from offing.executor.disk import day_blocks
from offing.io.dates import date_of, dates_of, mapped_days
from offing.report.blocks import Paragraph, Plot, caution_paragraphs, notice_paragraphs
from offing.report.explorers import choose_maps, field_explorer
from offing.report.page import Page, Part, render_page
from offing.report.shapes import DASHED, INK, MEDIUM, ORANGE, THIN, Chart, Episode, Layer, Line
from offing.report.verdict import cautions_in

UNITS = "°C-weeks"
DEFINITION = (
    "Degree heating weeks add up, over 12 weeks, the days that were 1 °C or more above the usual "
    "mean of the warmest month. From 4, bleaching is likely (alert level 1). From 8, corals are "
    "likely to die (alert level 2)."
)
MAX_CHARTED_DAYS = 3000  # before a chart is thinned; a judgement


def stress_by_day(stress: xr.Dataset) -> pd.DataFrame:
    """The table of `heat_stress_by_day.csv`: the region's mean and greatest stress, and alerts."""
    area, tables = stress["lat"].copy(data=np.cos(np.deg2rad(stress["lat"].values))), []
    for days in day_blocks(stress["dhw"].shape):
        dhw, level = (stress[name][days].compute() for name in ("dhw", "alert_level"))
        shares = {
            f"alert_level_{n}_share": (level >= FIRST_ALERT + n - 1).where(level >= 0)
            for n in (1, 2)
        }
        means = xr.Dataset({"dhw_mean": dhw, **shares}).weighted(area).mean(["lat", "lon"])
        means["dhw_max"] = "time", np.fmax.reduce(dhw.to_numpy(), axis=(1, 2))
        tables.append(means.to_dataframe().reset_index())
    table = pd.concat(tables, ignore_index=True).dropna(subset="dhw_mean")
    if table.empty:
        raise InputError(f"Degree heating weeks need {WINDOW_DAYS} days in a row, or more.")
    return table.assign(simulated="simulated" in stress.attrs)


def describe_stress(stress: xr.Dataset) -> str:
    """Say how much heat stress there was on the last day that has any values."""
    last = stress.isel(time=mapped_days(stress["dhw"])[-1])
    return (
        f"On {date_of(last['dhw'])}, the heat stress was {float(last['dhw'].max()):.1f} {UNITS} at "
        f"most, and the highest level was: {LEVELS[int(last['alert_level'].fillna(0).max())]}."
    )


def alert_lines(dates: np.ndarray) -> list[Line]:
    """The first two alert levels, across a chart of degree heating weeks."""
    return [
        Line(
            "alert levels 1 and 2" * (weeks == ALERT_WEEKS[0]),
            dates[[0, -1]],
            [weeks] * 2,
            ORANGE,
            DASHED,
            THIN,
        )
        for weeks in ALERT_WEEKS[:2]
    ]


def level_layer(levels: np.ndarray) -> Layer:
    """Map the bleaching alert level."""
    note = "The bleaching alert level, as Coral Reef Watch defines it."
    return Layer("Alert level", note, levels, "", "bleaching", (0, len(LEVELS)), LEVELS)


def heat_stress_page(stress: xr.Dataset, by_day: pd.DataFrame) -> Page:
    """Render the page of `offing heat-stress`."""
    overview = [
        *caution_paragraphs(cautions_in(stress.attrs)),
        Paragraph(describe_stress(stress), "finding"),
        Paragraph(DEFINITION, "quiet"),
        *notice_paragraphs(stress.attrs),
    ]
    worst = by_day["time"].to_numpy("M8[D]")[by_day["dhw_mean"].argmax()]
    first, last = np.clip(
        worst + np.array([-1, 1]) * WINDOW_DAYS, *dates_of(stress["dhw"])[[0, -1]]
    )
    episode = Episode("worst", f"The worst stress: {first} to {last}", first, last, worst)
    maps, episodes = choose_maps(stress["dhw"].assign_attrs(units=UNITS), [episode], layers=2)
    explorer = field_explorer(maps, episodes)
    levels = level_layer(stress["alert_level"].sel(time=maps["time"]).to_numpy())
    days = by_day[:: 1 + len(by_day) // MAX_CHARTED_DAYS]
    dates = days["time"].to_numpy()
    lines = [
        Line("greatest", dates, days["dhw_max"], INK, (), THIN),
        Line("mean", dates, days["dhw_mean"], width=MEDIUM),
    ]
    chart = Chart(f"Degree heating weeks, {UNITS}", "", [*lines, *alert_lines(dates)], (0, None))
    parts: list[Part] = [
        ("", overview),
        ("By day", [replace(explorer, layers=[*explorer.layers, levels])]),
        ("The whole record", [Plot(chart, "Over the region's cells.", "heat stress")]),
    ]
    return render_page("Coral heat stress", parts, stress)
