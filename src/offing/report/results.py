"""What the sections of a report on a backtest or a forecast are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves
from offing.diagnostics.heatwaves.forecast import SPELLS
from offing.errors import InputError
from offing.forecasting.products import SIDES
from offing.io.quantities import SEA_LEVELS
from offing.report.site_table import site_table
from offing.report.sites import Site
from offing.report.wording import pretty_units, unchecked_mark
from offing.verification.scorecard import Scorecard

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

# The thresholds that `history` may hold, with their columns in `sites.csv`.
HISTORY_THRESHOLDS = {"threshold": "heatwave_threshold", "cold_threshold": "cold_spell_threshold"}

SHOWN_LEAD = 15  # days; the lead that the Luzon Strait paper's figures show


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A backtest's scores, and any forecast with its features and sites."""

    scorecard: Scorecard
    forecast: xr.Dataset | None = None
    features: "Heatwaves | Survey | None" = None
    history: xr.Dataset | None = None  # `observed`, `normal` and any `threshold`, around the issue
    places: Sequence[Site] = ()
    sensors: Mapping[str, xr.Dataset] = field(default_factory=dict)  # their forecasts, by site
    outlooks: Mapping[str, Any] = field(default_factory=dict)  # tables and maps, by file name
    flows: Mapping[str, xr.Dataset] = field(default_factory=dict)  # at the sites, by site
    alert: float | None = field(default=None, kw_only=True)  # the chance that gets a banner
    temperature: xr.DataArray | None = field(default=None, kw_only=True)  # to draw eddies over

    @property
    def heatwaves(self) -> Heatwaves | None:
        """The heatwaves in the forecast, if they were looked for."""
        return self.features if isinstance(self.features, Heatwaves) else None

    @property
    def survey(self) -> "Survey | None":
        """The eddies in the forecast, and any path of the Kuroshio, if they were looked for."""
        return None if isinstance(self.features, Heatwaves) else self.features

    @cached_property
    def sites(self) -> pd.DataFrame:
        """The table of `sites.csv`, with a row for each site and lead. Empty without sites."""
        if self.forecast is None or not self.places:
            return pd.DataFrame()
        last = self.forecast.isel(issued=[-1])
        for name, column in HISTORY_THRESHOLDS.items():
            if self.history is not None and name in self.history:
                last[column] = (
                    ("lead", "lat", "lon"),
                    self.history[name].values[-last.sizes["lead"] :],
                )
        cells = {site.name: last.isel(lat=site.row, lon=site.column) for site in self.places}
        return site_table(self.places, {**cells, **self.sensors}, self.flows, last.attrs)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The table of `scores.csv`, with a row for each model and lead."""
        return self.scorecard.scores

    @cached_property
    def latest(self) -> xr.Dataset:
        """The forecast from the last issue date, with the dimensions (lead, lat, lon)."""
        if self.forecast is None:
            raise InputError("This report is on a backtest, and has no forecast.")
        return self.forecast.isel(issued=-1)

    @property
    def subject(self) -> xr.Dataset:
        """The forecast, or else the scores by cell. Its grid and attributes are the report's."""
        return self.scorecard.by_cell if self.forecast is None else self.forecast

    @property
    def attrs(self) -> dict[Any, Any]:
        """The attributes of the forecast, or else of the backtest."""
        return self.subject.attrs

    @property
    def variable(self) -> str:
        """The name of the variable, such as "sst"."""
        return str(self.scorecard.by_lead.attrs["variable"])

    @property
    def quantity(self) -> str:
        """The long name of the variable, such as "sea surface temperature"."""
        return str(self.scorecard.by_lead.attrs["long_name"])

    @property
    def units(self) -> str:
        """The units of the variable as the page writes them, such as "°C"."""
        return pretty_units(self.scorecard.by_lead.attrs["units"])

    @property
    def is_sea_level(self) -> bool:
        """Whether the variable is a sea level."""
        return self.variable in SEA_LEVELS

    @property
    def models(self) -> list[str]:
        """The names of the models that were asked for, without the baselines that were added."""
        return str(self.scorecard.by_lead.attrs["model"]).split(",")

    @cached_property
    def best_model(self) -> str:
        """The model that the report is mainly about: the best of those that were asked for."""
        return self.scorecard.best_model

    @cached_property
    def is_comparison(self) -> bool:
        """Whether this is a backtest that ranks several models."""
        return self.forecast is None and len(self.models) > 1 and "pair" in self.scorecard.further

    @cached_property
    def checked_leads(self) -> np.ndarray:
        """The leads, in days, that the backtest had enough issue dates to test."""
        return np.unique(self.scores.lead[self.scores.checked])

    @property
    def unchecked_leads(self) -> np.ndarray:
        """The leads, in days, that the backtest could not test."""
        return np.unique(self.scores.lead[~self.scores.checked])

    @property
    def shown_lead(self) -> int:
        """The lead of the figures that show only one: day 15, or the last one tested before it."""
        return int(min(SHOWN_LEAD, self.checked_leads[-1]))

    @property
    def last_date(self) -> str:
        """The last date that is forecast, marked if the backtest could not test its lead."""
        date = self.latest["valid"].to_numpy().astype("M8[D]")[-1]
        return f"{date}{unchecked_mark(self.latest['checked'][-1])}"

    @property
    def issued(self) -> np.datetime64:
        """The issue date of the forecast, which is the last day of the data that it read."""
        return np.datetime64(str(self.latest["issued"].values), "D")

    @property
    def age_days(self) -> int:
        """The number of days from the issue date to today, or to the day that it was made for."""
        return int(
            (np.datetime64(self.attrs.get("made_for", "now"), "D") - self.issued).astype(int)
        )

    @cached_property
    def checked_scores(self) -> dict[str, pd.DataFrame]:
        """For each model that was asked for, its scores at the leads that were tested, by lead."""
        checked = self.scores[self.scores.checked].set_index("lead")
        return {model: checked[checked.model == model] for model in self.models}


def event_probabilities(latest: xr.Dataset) -> dict[str, xr.DataArray]:
    """Name each event of a forecast in words, and give its probability as (lead, lat, lon)."""
    events = {}
    for side in SIDES:
        for probability in latest.get(f"probability_{side}", []):
            value = probability[side]
            events[f"being {side} {float(value):g} {pretty_units(value.attrs['units'])}"] = (
                probability
            )
    for spell in SPELLS.values():
        if f"{spell.prefix}_probability" in latest:
            events[f"a {spell.words}"] = latest[f"{spell.prefix}_probability"]
    return {event: maps for event, maps in events.items() if maps.notnull().any()}
