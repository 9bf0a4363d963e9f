"""What the report on a backtest or a forecast holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves
from offing.report import explorers, series, verdict
from offing.report import probabilities as chances
from offing.report.answers import Answer, answers
from offing.report.page import Page, render_scores, words_and_figures
from offing.report.shapes import Explorer
from offing.report.sites import ANY_DAY, Site, site_table
from offing.verification.scorecard import Scorecard

if TYPE_CHECKING:
    from offing.diagnostics.eddies.survey import Survey

# Where the words are for what each model learned.
DESCRIBED = {
    "auto": ("probabilities", "describe_blend"),
    "cens": ("levels", "describe_levels"),
    "eof-ann": ("modes", "describe_networks"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    scorecard: Scorecard
    forecast: xr.Dataset | None = None
    features: "Heatwaves | Survey | None" = None
    history: xr.Dataset | None = None  # `observed`, `normal` and any `threshold`, around the issue
    places: Sequence[Site] = ()

    @cached_property
    def sites(self) -> pd.DataFrame:
        """The table of `sites.csv`."""
        return (
            pd.DataFrame()
            if self.forecast is None
            else site_table(self.places, self.forecast, self.history)
        )

    @property
    def site_events(self) -> dict[str, str]:
        """Each event, such as "above 18", and the column with its chance on any day so far."""
        columns = (str(name) for name in self.sites if str(name).endswith(ANY_DAY))
        return {
            name.removesuffix(ANY_DAY).replace("probability", "").replace("_", " ").strip(): name
            for name in columns
        }

    @cached_property
    def page(self) -> Page:
        scores = self.scorecard.scores
        return render_scores(
            "report.html",
            self.scorecard,
            self.forecast,
            results=self,
            quantity=self.scorecard.by_lead.attrs["long_name"],
            models=verdict.models_asked(self.scorecard),
            featured=self.scorecard.best_model,
            scores=scores,
            rmse=scores.pivot(index="lead", columns="model", values="rmse")[scores.model.unique()],
        )

    @property
    def answers(self) -> list[Answer]:
        return answers(self.scorecard, self.forecast)

    @property
    def survey(self) -> "Survey | None":
        return None if isinstance(self.features, Heatwaves) else self.features

    def explorer(self) -> Explorer:
        if self.forecast is None:
            return explorers.of_backtest(self.scorecard)
        own = explorers.of_forecast(self.forecast, self.scorecard, self.history)
        if isinstance(self.features, Heatwaves):
            own = replace(
                own, layers=[*own.layers, explorers.category_layer(self.features, own.places)]
            )
        elif self.features is not None:
            own = words_and_figures("eddies").with_flow(own, self.features)
        return replace(own, sites=[(site.name, site.row, site.column) for site in self.places])

    def outlook(self) -> list[str]:
        """The forecast's heatwaves or eddies, and its probabilities, in words."""
        lines = [] if self.forecast is None else chances.describe_chances(self.forecast)
        if isinstance(self.features, Heatwaves):
            return [words_and_figures("heatwaves").describe_now(self.features), *lines]
        return (
            [*words_and_figures("eddies").describe_survey(self.features), *lines]
            if self.features
            else lines
        )

    def at_sites(self) -> list[str]:
        """Each site's last day, in words."""
        if self.forecast is None or not self.places:
            return []
        name, lines = self.forecast.attrs["variable"], []
        for row in self.sites.groupby("site", sort=False).tail(1).to_dict("records"):
            value, low, high = (verdict.rounded(row[key]) for key in (name, "lower", "upper"))
            value = f"{value} {verdict.units_label(self.scorecard)}".strip()
            day = f"day {row['lead']}{verdict.unchecked_mark(row['checked'])}"
            events = "".join(
                f" Chance on any day until then, {event}: {row[column]:.0%}."
                for event, column in self.site_events.items()
                if pd.notna(row[column])
            )
            lines.append(f"{row['site']}'s cell, {day}: {value} ({low} to {high}).{events}")
        return lines

    def remarks(self) -> list[str]:
        """A line from each of the page's further sections."""
        card = self.scorecard
        lines = series.describe_horizons(card) if verdict.is_sea_level(card) else []
        if card.eddies is not None and card.eddies["hits"].any():
            lines += words_and_figures("eddies").describe_scores(card)
        lines += chances.describe_skill(card)
        for name, learned in card.learned.items():
            module, describe = DESCRIBED[name]
            lines.append(f"{name}: {getattr(words_and_figures(module), describe)(learned)}")
        if card.storms is not None:
            lines += [series.describe_storms(card, model) for model in verdict.models_asked(card)]
        return lines
