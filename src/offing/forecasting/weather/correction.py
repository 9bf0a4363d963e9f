"""Add the sea's response to the weather to a model's forecasts.

The weather ahead counts only by its innovation, which is how it departs from what the past weather
suggests. With no weather forecast that is zero, so the result is that from past weather alone.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from offing.executor.tiles import Cells, select_cells
from offing.forecasting.weather.fitting import fit_response
from offing.forecasting.weather.inputs import (
    PAST_DAYS,
    WeatherInputs,
    expected_weather,
    future_inputs,
)
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Days
from offing.preprocessing.record import Record
from offing.progress import step


@dataclass
class WeatherCorrected(TiledModel):
    """A wrapper that adds the weather's effect to any model. Its weights are that response."""

    model: TiledModel

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name, self.stops_early = self.model.name, self.model.stops_early
        self.reads_weather_maps = self.model.reads_weather_maps

    @property
    def settings(self) -> dict[str, Any]:
        return self.model.settings

    @property
    def needs(self) -> Needs:
        return self.model.needs.including(Needs(window=PAST_DAYS, weather=True))

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        final, held_out = self.model.fit_tiles(training)
        step(f"Fitting {self.name}'s response to the weather")
        responses = fit_response(final, held_out, training)
        return self._wrap(final, responses[0]), self._wrap(held_out, responses[1])

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        forecasts = self.model.predict_tile(past, issues, leads)
        if past.weather is not None:
            _add_response(forecasts, self.weights, past, issues)
        return forecasts

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset | None:
        return self.model.explain(record, issues, leads)

    def of_cells(self, cells: Cells) -> Self:
        return self._wrap(self.model.of_cells(cells), select_cells(self.weights, cells))

    def _wrap(self, model: TiledModel, response: xr.Dataset) -> Self:
        return replace(self, model=model).with_weights(response)


def _add_response(forecasts: Values, response: xr.Dataset, history: History, issues: Days) -> None:
    """Add it to (lead, cell, issue) anomalies, in place."""
    assert history.weather is not None
    inputs, dates = WeatherInputs.of(response, history.weather), history.dates[issues]
    past = inputs.past(dates)
    innovations = _innovations(response, inputs, past, dates)
    past, site_of_cell = inputs.with_sea(past, history, issues), response["site_of_cell"].to_numpy()
    to_past, to_future = response["to_past"].to_numpy(), response["to_coming"].to_numpy()
    for lead, forecast in enumerate(forecasts):
        future = None if innovations is None else future_inputs(innovations, dates, lead + 1)
        for site in range(len(past)):
            cells = site_of_cell == site
            forecast[cells] += to_past[lead, cells] @ past[site]
            if future is not None:
                forecast[cells] += to_future[lead, cells] @ future[site]


def _innovations(
    response: xr.Dataset, inputs: WeatherInputs, past: Values, dates: Dates
) -> Values | None:
    """The part of the forecast innovations that is likely to come true, or None without any."""
    days = response.sizes["ahead"]
    if not inputs.weather.horizons(dates, days).any():
        return None
    forecast, leads = inputs.forecast(dates, days)
    innovations = forecast - expected_weather(response["persistence"].to_numpy(), past)
    if not inputs.weather.hindsight:
        share = response["trust"].to_numpy()
        innovations -= response["bias"].to_numpy()[..., None, None]
        innovations *= share[:, np.clip(leads, 0, share.shape[1] - 1)]
    return np.nan_to_num(innovations)
