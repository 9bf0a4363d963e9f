"""Add the sea's response to the weather to a model's forecasts.

The weather ahead counts only by its surprise: how it departs from what the days behind suggest. A
day with no weather forecast has none, so the forecast is then exactly that from past weather alone.
"""

import numpy as np
import xarray as xr

from offing.forecasting.weather.inputs import Inputs
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.tiled import Days
from offing.preprocessing.anomalies import Anomalies


def add_response(forecasts: Values, response: xr.Dataset, record: Anomalies, days: Days) -> None:
    """In place, to (lead, cell, issue) anomalies."""
    assert record.weather is not None
    dates = record.dates[days]
    inputs, site = Inputs.of(response, record.weather), response["site_of_cell"].to_numpy()
    behind = inputs.behind(dates)
    surprises = _surprises(response, inputs, behind, dates)
    behind = inputs.with_sea(behind, record, days)
    to_past, to_coming = response["to_past"].to_numpy(), response["to_coming"].to_numpy()
    for lead, forecast in enumerate(forecasts):
        coming = None if surprises is None else inputs.ahead(surprises, dates, lead + 1)
        for number in range(len(behind)):
            cells = site == number
            forecast[cells] += to_past[lead, cells] @ behind[number]
            if coming is not None:
                forecast[cells] += to_coming[lead, cells] @ coming[number]


def expected_weather(persistence: Values, behind: Values) -> Values:
    """From (variable, day ahead, input) weights, as (site, variable, day ahead, issue)."""
    return np.asarray(persistence @ behind[:, None])


def _surprises(response: xr.Dataset, inputs: Inputs, behind: Values, dates: Dates) -> Values | None:
    days = response.sizes["ahead"]
    if not inputs.weather.horizons(dates, days).any():
        return None
    forecast, leads = inputs.forecast(dates, days)
    surprises = forecast - expected_weather(response["persistence"].to_numpy(), behind)
    if not inputs.weather.hindsight:
        trust = response["trust"].to_numpy()
        surprises -= response["bias"].to_numpy()[..., None, None]
        surprises *= trust[:, np.clip(leads, 0, trust.shape[1] - 1)]
    return np.nan_to_num(surprises)
