"""What a forecast has to say about the weather that it had, or lacked."""

import numpy as np

from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.io.ancillary.weather import Weather
from offing.io.dates import DAY, Dates


def weather_notices(forecaster: Forecaster, weather: Weather | None, issued: Dates) -> list[str]:
    uses_weather = forecaster.model.needs.weather
    if weather and not uses_weather:
        return ["The model was fitted without weather, and does not use it."]
    if forecaster.correction is None:
        return []
    if weather is None:
        return ["The model learned from the weather, but was given none. It goes on without."]
    response, calibration = forecaster.correction.weights, forecaster.calibration
    names, notices = list(response["variable"].to_numpy()), []
    if not (had := [name for name in names if name in weather.names]):
        raise InputError(
            f"The model needs {', '.join(names)}; the weather has {', '.join(weather.names)}."
        )
    if lacking := [name for name in names if name not in had]:
        notices.append(f"The weather lacks {', '.join(lacking)}, which is taken as normal.")
    own, leads = weather.select(had, response["block"].to_numpy()), len(calibration.usual)
    if gaps := int(
        np.isnan(own.observed_on(issued[-1] - np.arange(7) * DAY)).any(axis=(0, 1)).sum()
    ):
        notices.append(
            f"The weather is missing on {gaps} of the 7 days up to {issued[-1]}, and is "
            "taken as normal there."
        )
    if np.abs(response["to_past"]).max() < 1e-5:
        notices.append("Past weather did not help on the validation days, and is left out.")
    if weather.live is not None:
        notices.append(
            f"The weather forecast is from {weather.issued[-1]}, after the sea's last map."
        )
    if not own.horizons(issued[-1:], leads + 1)[0]:
        return [
            *notices,
            f"No weather forecast covers the days after {issued[-1]}. The model goes on without.",
        ]
    if (horizon := int(own.horizons(issued[-1:], leads)[0])) < leads:
        notices.append(
            f"The weather forecast covers {horizon} of the {leads} days. The rest go on without it."
        )
    if not calibration.horizon:
        notices.append(
            "There are too few archived weather forecasts to calibrate on, so the intervals are "
            "those of the model with past weather alone."
        )
    return notices
