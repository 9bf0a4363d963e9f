"""Add the sea's response to the weather to a model's forecasts.

The weather ahead counts only by its innovation, which is how it departs from what the past weather
suggests. With no weather forecast that is zero, so the result is that from past weather alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from offing.forecasting.weather.fitting import fit_response
from offing.forecasting.weather.inputs import (
    PAST_DAYS,
    WeatherInputs,
    expected_weather,
    future_inputs,
)
from offing.forecasting.weather.outlook import ensemble_variance, likely_innovations
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.training_set import TrainingSet
from offing.models.base.wrapper import Wrapper
from offing.preprocessing.anomalies import Days
from offing.progress import step

# An ensemble's variance is a noisy guide to its error, so only this share of its excess over the
# usual one counts, and only up to so many times the variance of the weather itself. Judgements.
SPREAD_SHARE, LARGEST_VARIANCE = 0.6, 4


@dataclass
class WeatherCorrected(Wrapper):
    """A wrapper that adds the weather's effect to any model. Its weights are that response."""

    @property
    def needs(self) -> Needs:
        return self.model.needs.including(Needs(window=PAST_DAYS, weather=True))

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        final, held_out = self.model.fit_tiles(training)
        step(f"Fitting {self.name}'s response to the weather")
        responses = fit_response(final, held_out, training)
        return self.around(final, responses[0]), self.around(held_out, responses[1])

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        forecasts = self.model.predict_tile(past, issues, leads)
        if past.weather is not None:
            _add_response(forecasts, self.weights, past, issues)
        return forecasts

    def error_factors(self, past: History, issues: Days, leads: int) -> Values | None:
        """An ensemble that is more uncertain than usual widens the interval."""
        if past.weather is None or not past.weather.spreads or past.weather.hindsight:
            return None
        response, inputs = self.weights, WeatherInputs.of(self.weights, past.weather)
        covariance, dates = response["covariance"].to_numpy(), past.dates[issues]
        variance = ensemble_variance(inputs, covariance, dates, response.sizes["ahead"])
        excess = np.minimum(variance, LARGEST_VARIANCE) - response["usual_variance"].values[:, None]
        so_far = np.nan_to_num(excess[:leads]).cumsum(axis=0) / np.arange(1, leads + 1)[:, None]
        change = SPREAD_SHARE * response["explained"].to_numpy()[:, None] * np.maximum(so_far, -1)
        return np.asarray(np.sqrt(1 + change)[:, None], np.float32)


def coming_innovations(response: xr.Dataset, inputs: WeatherInputs, dates: Dates) -> Values | None:
    """The (zone, variable, day ahead, issue) innovations to count on, or None without any."""
    days = response.sizes["ahead"]
    if not inputs.by_block.horizons(dates, days).any():
        return None
    if not inputs.by_block.hindsight:
        return likely_innovations(response, inputs, dates)
    expected = expected_weather(response["persistence"].to_numpy(), inputs.past(dates))
    return np.asarray(np.nan_to_num(inputs.outcome(dates, days) - expected), np.float32)


def _add_response(forecasts: Values, response: xr.Dataset, history: History, issues: Days) -> None:
    """Add it to (lead, cell, issue) anomalies, in place."""
    assert history.weather is not None
    inputs, dates = WeatherInputs.of(response, history.weather), history.dates[issues]
    innovations = coming_innovations(response, inputs, dates)
    past = inputs.with_sea(inputs.past(dates), history, issues)
    zone_of_cell = response["zone_of_cell"].to_numpy()
    to_past, to_future = response["to_past"].to_numpy(), response["to_coming"].to_numpy()
    for lead, forecast in enumerate(forecasts):
        future = None if innovations is None else future_inputs(innovations, dates, lead + 1)
        for zone in range(len(past)):
            cells = zone_of_cell == zone
            forecast[cells] += to_past[lead, cells] @ past[zone]
            if future is not None:
                forecast[cells] += to_future[lead, cells] @ future[zone]
