"""Eddy events, forecast beside observed: the Luzon paper's four, and a record's strongest."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.eddies.finding import POLARITIES, find_eddies
from offing.diagnostics.eddies.tracks import list_tracks, track_eddies
from offing.diagnostics.kuroshio import covers_box
from offing.diagnostics.timeline import timelines
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.issuing import issue_forecast
from offing.forecasting.products import Products
from offing.io.dates import DAY, dates_of, has_map
from offing.io.regions import Region
from offing.preprocessing.data import Data

SHOWN_DAYS = np.array([1, 5, 10, 15])  # the leads shown, over the paper's 15-day forecasts

# An event that is found in the record is forecast so that it peaks at this lead. A judgement.
PEAK_DAY = 10

STRAIT = Region(119, 121, 19, 22)  # the paper's events are shown only if the maps cover this box


class Event(NamedTuple):
    title: str
    day_one: np.datetime64  # the first day that is forecast
    contours: tuple[float, float] | None = None  # the paper's, observed and forecast, in metres
    place: tuple[float, float] | None = None  # the longitude and latitude of the peak


PAPER_EVENTS = (
    Event("The paper's cyclone and winter loop", np.datetime64("2014-12-27"), (-0.13, -0.13)),
    Event("The paper's Kuroshio ring", np.datetime64("2015-11-01"), (0.2, 0.165)),
    Event("The paper's summer anticyclone", np.datetime64("2016-08-07"), (0.19, 0.17)),
    Event("The paper's abnormal anticyclone", np.datetime64("2017-02-01"), (0.15, 0.15)),
)


@dataclass(frozen=True, eq=False)
class Panel:
    """The observed and the forecast maps of one event."""

    event: Event
    observed: xr.DataArray  # on the `SHOWN_DAYS`
    forecast: xr.DataArray
    unseen: bool  # whether the event came after the training days


def event_panels(field: xr.DataArray, truth: xr.DataArray, forecaster: Forecaster) -> list[Panel]:
    """Forecast each event that has a map on its issue day and a truth on each day shown.

    `truth` is on the field's days.
    """
    dates = dates_of(field)
    issues = dates[has_map(field)]
    has_truth = np.isin(issues[:, None] + SHOWN_DAYS * DAY, dates[has_map(truth)]).all(axis=1)
    issues = issues[has_truth & (issues >= dates[0] + forecaster.model.needs.history * DAY)]
    unseen = issues[issues > forecaster.climatology.end]
    in_region = PAPER_EVENTS if covers_box(field, STRAIT) else ()
    events = [event for event in in_region if event.day_one - DAY in issues]
    if unseen.size:
        events += _strongest(truth.sel(time=slice(unseen[0], None)), unseen + PEAK_DAY * DAY)

    def panel(event: Event) -> Panel:
        issued = event.day_one - DAY
        forecast = issue_forecast(forecaster, Data(field), issued).to_dataset(Products.of())
        (maps,) = timelines(forecast)
        days = issued + SHOWN_DAYS * DAY
        return Panel(event, truth.sel(time=days), maps.sel(time=days), issued in unseen)

    return [panel(event) for event in events]


def _strongest(truth: xr.DataArray, days: np.ndarray) -> list[Event]:
    """The strongest eddy of each sign on those days, and the strongest that was shed on one."""
    eddies = track_eddies(find_eddies(truth))
    tracks = list_tracks(eddies).set_index("track")
    eddies = eddies[eddies["time"].isin(days)]
    shed = eddies[eddies["split_from"].notna()]
    strengths: dict[str, pd.Series[float]] = {
        f"The strongest {polarity} eddy": eddies["amplitude_m"][eddies["polarity"] == polarity]
        for polarity in POLARITIES
    }
    strengths["The strongest shedding"] = shed["track"].map(tracks["amplitude_max_m"])
    events = []
    for title, strength in strengths.items():
        if strength.size:
            row: Any = eddies.loc[strength.index[int(strength.argmax())]]
            day_one: Any = np.datetime64(row["time"], "D") - (PEAK_DAY - 1) * DAY
            events.append(Event(title, day_one, place=(row["lon"], row["lat"])))
    return events
