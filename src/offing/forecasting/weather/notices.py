"""What a forecast tells its user about the weather that it had, or lacked."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.weather.calibration import SourceCalibration
from offing.forecasting.weather.inputs import WeatherInputs
from offing.forecasting.weather.outlook import LARGEST_MEAN, source_outlooks
from offing.io.dates import DAY, Dates
from offing.io.weather.weather import Weather

CHECKED_DAYS = 7  # before the issue date, in which missing weather is mentioned
NO_EFFECT = 1e-5  # the largest weight of a regression that the validation days left out


def weather_notices(forecaster: Forecaster, weather: Weather | None, issued: Dates) -> list[str]:
    """The notices for forecasts from the `issued` dates. Weather of no use at all is refused."""
    if weather and not forecaster.model.needs.weather:
        return ["The model was fitted without weather, and does not use it."]
    if forecaster.correction is None:
        return _gap_notices(weather, issued, "the model gets NaN") if weather else []
    if weather is None:
        return ["The model was fitted with weather, but was given none. It forecasts without it."]
    response, leads, notices = forecaster.correction.weights, forecaster.leads, []
    names = list(response["variable"].to_numpy())
    if not (given := [name for name in names if name in weather.names]):
        raise InputError(
            f"The model needs {', '.join(names)}; the weather has {', '.join(weather.names)}."
        )
    if lacking := [name for name in names if name not in given]:
        notices.append(f"The weather lacks {', '.join(lacking)}; that is taken as average.")
    notices += _source_notices(response, WeatherInputs.of(response, weather), issued[-1:])
    observed = weather.select(given, response["block"].to_numpy())
    notices += _gap_notices(observed, issued, "is taken as average")
    weather = weather.select(given, np.arange(weather.blocks))
    if np.abs(response["to_past"]).max() < NO_EFFECT:
        notices.append("Past weather did not help on the validation days, and is left out.")
    if (newest := weather.newest_live_run) is not None:
        notices.append(
            f"The weather up to {newest}, after the sea's last map, is used. To replay a past day, "
            "give --end."
        )
    if not weather.horizons(issued[-1:], leads + 1)[0]:
        missing = f"No weather forecast covers the days after {issued[-1]}."
        return [*notices, f"{missing} The model uses past weather alone."]
    if (horizon := weather.horizons(issued[-1:], leads)[0]) < leads:
        notices.append(
            f"The weather forecast covers {horizon} of the {leads} days. The others are forecast "
            "without it."
        )
    if not forecaster.calibration.horizon:
        notices.append(
            "There are too few archived weather forecasts to calibrate on, so the intervals are "
            "those of the model with past weather alone."
        )
    return notices


def _source_notices(response: xr.Dataset, inputs: WeatherInputs, date: Dates) -> Iterator[str]:
    """Name the sources of forecasts that are used on a date, but are not trusted in full."""
    for source, outlook in source_outlooks(response, inputs, date).items():
        if not np.isfinite(outlook.innovations).any():
            continue
        if not SourceCalibration.of(response, source).archived.any():
            yield (
                f"The model was fitted without an archive of these weather forecasts ({source}), "
                "so it trusts them less."
            )
        if (far_off := (np.abs(outlook.departure) > LARGEST_MEAN).any(axis=(0, 2, 3))).any():
            yield (
                f"The forecast {inputs.by_block.names[far_off.argmax()]} lies far from the past "
                "weather, so only its changes from day to day are used. Check its units."
            )


def _gap_notices(weather: Weather, issued: Dates, effect: str) -> list[str]:
    recent = weather.observed_on(issued[-1] - np.arange(CHECKED_DAYS) * DAY)
    if not (gaps := np.isnan(recent).any(axis=(0, 1)).sum()):
        return []
    return [
        f"The weather is missing on {gaps} of the {CHECKED_DAYS} days up to {issued[-1]}, and "
        f"{effect} there."
    ]
