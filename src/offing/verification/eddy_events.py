"""Eddy events to show forecast beside observed: the Luzon paper's four, and the record's own."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.eddies.finding import POLARITIES, find_eddies
from offing.diagnostics.eddies.tracks import list_tracks, track_eddies
from offing.diagnostics.kuroshio import covers_box
from offing.diagnostics.timeline import timelines
from offing.forecasting.ensemble import Products
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.issuing import issue_forecast
from offing.io.dates import DAY, dates_of, mapped_days
from offing.io.regions import Region

SHOWN_DAYS = np.array([1, 5, 10, 15])
CLIMAX_DAY = 10  # an event's peak, or its shedding, falls on this lead

STRAIT = Region(119, 121, 19, 22)


class Event(NamedTuple):
    title: str
    day_one: np.datetime64
    contours: tuple[float, float] | None = None  # the paper's, observed and forecast, in metres
    place: tuple[float, float] | None = None  # lon, lat


PAPERS_EVENTS = (
    Event("The paper's cyclone and winter loop", np.datetime64("2014-12-27"), (-0.13, -0.13)),
    Event("The paper's Kuroshio ring", np.datetime64("2015-11-01"), (0.2, 0.165)),
    Event("The paper's summer anticyclone", np.datetime64("2016-08-07"), (0.19, 0.17)),
    Event("The paper's abnormal anticyclone", np.datetime64("2017-02-01"), (0.15, 0.15)),
)


@dataclass(frozen=True, eq=False)
class Panel:
    event: Event
    observed: xr.DataArray  # on the `SHOWN_DAYS`
    forecast: xr.DataArray
    unseen: bool  # whether the model was fitted before the event


def event_panels(field: xr.DataArray, truth: xr.DataArray, forecaster: Forecaster) -> list[Panel]:
    """`truth` is on the field's days. An event needs a map on its issue day and each day shown."""
    dates, history = dates_of(field), forecaster.model.needs.history
    shown = np.isin(dates[:, None] + SHOWN_DAYS * DAY, dates[mapped_days(truth)]).all(axis=1)
    issues = dates[np.intersect1d(np.flatnonzero(shown), mapped_days(field))]
    issues = issues[issues >= dates[0] + history * DAY]
    unseen = issues[issues > forecaster.climatology.end]
    events = list(PAPERS_EVENTS) if covers_box(field, STRAIT) else []
    events = [event for event in events if event.day_one - DAY in issues]
    if unseen.size:
        events += _strongest(truth.sel(time=slice(unseen[0], None)), unseen + CLIMAX_DAY * DAY)

    def panel(event: Event) -> Panel:
        issued = event.day_one - DAY
        forecast = issue_forecast(forecaster, field, issued, None).to_dataset(Products.of())
        (ahead,) = timelines(forecast)
        days = issued + SHOWN_DAYS * DAY
        return Panel(event, truth.sel(time=days), ahead.sel(time=days), issued in unseen)

    return [panel(event) for event in events]


def _strongest(truth: xr.DataArray, days: np.ndarray) -> list[Event]:
    """The strongest eddy of each sign on those days, and the strongest that was shed on one."""
    eddies = track_eddies(find_eddies(truth))
    lives = list_tracks(eddies).set_index("track")
    eddies = eddies[eddies["time"].isin(days)]
    shed = eddies[eddies["split_from"].notna()]
    strengths: dict[str, pd.Series[float]] = {
        f"The strongest {polarity} eddy": eddies["amplitude_m"][eddies["polarity"] == polarity]
        for polarity in POLARITIES
    }
    strengths["The strongest shedding"] = shed["track"].map(lives["amplitude_max_m"])
    events = []
    for title, strength in strengths.items():
        if strength.size:
            row: Any = eddies.loc[strength.index[int(strength.argmax())]]
            day_one: Any = np.datetime64(row["time"], "D") - (CLIMAX_DAY - 1) * DAY
            events.append(Event(title, day_one, place=(row["lon"], row["lat"])))
    return events
