"""The weather as a regression's inputs: standardised anomalies, before and after an issue day.

A site is a block of the region that has weather of its own.
"""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.weather import Weather
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.models.base.history import History
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import Climatology, season_terms

# Each pair is a span of days whose weather is summed into one input. Past spans count back from the
# issue day. Future spans count back from the day forecast, and start with the day after it, since a
# satellite's map draws on that day too. The spans are judgements, and lengthen with their age.
PAST_SPANS = ((0, 0), (1, 1), (2, 2), (3, 7), (8, 30))
FUTURE_SPANS = ((-1, -1), (0, 0), (1, 1), (2, 2), (3, 6), (7, 14), (15, 30))
PAST_DAYS = PAST_SPANS[-1][1] + 1

SEA_LAGS = (0, 1, 2, 3, 6)  # the days between which the sea's own changes are inputs too
PAST_HARMONICS, FUTURE_HARMONICS = 1, 2  # with which the response follows the seasons

# In standard deviations, a value is clipped to the first number. A mean past the second, over so
# many values or more, must be in other units. These are judgements.
LARGEST_VALUE, LARGEST_MEAN, LEAST_VALUES = 5, 4, 5


@dataclass(frozen=True)
class WeatherInputs:
    """The arrays of inputs are (site, input, issue), and zero where the weather is missing."""

    weather: Weather
    climatology: Climatology  # of (site × variable) series
    deviation: Values  # (site, variable): the standard deviation of the anomalies
    block_weights: Values  # (site, block): these turn sums over blocks into a site's mean

    @classmethod
    def of(cls, response: xr.Dataset, weather: Weather) -> "WeatherInputs":
        """The variables and sites that a fitted response reads."""
        start, end = (np.datetime64(response.attrs[key], "D") for key in ("start", "end"))
        coefficients = response["normal"].to_numpy()
        return cls(
            weather.select(list(response["variable"].values), response["block"].to_numpy()),
            Climatology(coefficients.reshape(-1, coefficients.shape[-1]), start, end),
            response["spread"].to_numpy(),
            response["members"].to_numpy(),
        )

    def with_hindsight(self, hindsight: bool) -> "WeatherInputs":
        return replace(self, weather=replace(self.weather, hindsight=hindsight))

    def forecast(self, dates: Dates, days: int) -> tuple[Values, np.ndarray]:
        """The forecasts as (site, variable, day ahead, issue), with NaN, and their leads."""
        values, leads = self.weather.forecast_on(dates, days)
        valid = dates + np.arange(1, days + 1)[:, None] * DAY
        return self._standardised(values, valid, "forecast"), leads

    def outcome(self, dates: Dates, days: int) -> Values:
        """What the weather then did, in the shape of `forecast`. Only a fit may read this."""
        return self.with_hindsight(True).forecast(dates, days)[0]

    def past(self, dates: Dates) -> Values:
        """The inputs from the days up to each date."""
        days = np.arange(dates[0] - PAST_DAYS * DAY, dates[-1] + DAY)
        observed = self._standardised(self.weather.observed_on(days), days, "past")
        totals, at = np.nan_to_num(observed).cumsum(axis=-1, dtype=float), (dates - days[0]) // DAY
        sums = [totals[..., at - near] - totals[..., at - far - 1] for near, far in PAST_SPANS]
        return _by_season(np.concatenate(sums, axis=1).astype(np.float32), dates, PAST_HARMONICS)

    def with_sea(self, past: Values, history: History, issues: Days) -> Values:
        """Add each site's recent changes, through which the model already knew of some weather."""
        assert history.block_sums is not None
        first = max(issues[0] - SEA_LAGS[-1], 0)
        means = self.block_weights @ history.block_sums[:, first : issues[-1] + 1]
        lagged = means[:, np.maximum(issues - first - np.array(SEA_LAGS)[:, None], 0)]
        today = self.weather.observed_on(history.dates[issues])
        changes = np.diff(lagged, axis=1) * np.isfinite(today).any(axis=1, keepdims=True)
        return np.concatenate([past, changes], axis=1)

    def _standardised(self, values: Values, dates: Dates, kind: str) -> Values:
        days, positions = np.unique(dates, return_inverse=True)
        shape = self.deviation.shape
        anomalies = values - self.climatology.on(days).reshape(*shape, -1)[..., positions]
        scaled = anomalies / self.deviation.reshape(*shape, *[1] * dates.ndim)
        by_variable = np.moveaxis(scaled, 1, 0).reshape(shape[1], -1)
        counts, totals = np.isfinite(by_variable).sum(axis=1), np.nansum(by_variable, axis=1)
        if (far_off := (counts >= LEAST_VALUES) & (np.abs(totals) > LARGEST_MEAN * counts)).any():
            raise InputError(
                f"The {kind} {self.weather.names[far_off.argmax()]} lies far outside the weather "
                "that the model learned from. Check its units, and look for a fill value."
            )
        return np.asarray(np.clip(scaled, -LARGEST_VALUE, LARGEST_VALUE), np.float32)


def expected_weather(persistence: Values, past: Values) -> Values:
    """What the past inputs suggest, as (site, variable, day ahead, issue).

    `persistence` holds the weights of that regression, as (variable, day ahead, input).
    """
    return np.asarray(persistence @ past[:, None])


def future_inputs(innovations: Values, dates: Dates, lead: int) -> Values:
    """The inputs for a lead, from the weather ahead less the `expected_weather`."""
    spans = (slice(max(lead - far - 1, 0), max(lead - near, 0)) for near, far in FUTURE_SPANS)
    sums = [innovations[:, :, span].sum(axis=2) for span in spans]
    return _by_season(np.concatenate(sums, axis=1), dates, FUTURE_HARMONICS)


def _by_season(inputs: Values, dates: Dates, harmonics: int) -> Values:
    """A thin mixed layer in summer responds far more to the weather than a deep one in winter."""
    terms = season_terms(dates, harmonics)
    return np.asarray((inputs[:, :, None] * terms).reshape(len(inputs), -1, dates.size))
