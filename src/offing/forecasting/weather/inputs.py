"""The weather as inputs: standardised anomalies, behind and ahead of an issue day."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.ancillary.weather import Weather
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.models.base.history import History
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import Climatology, season_terms

# Days before the issue day, or before the day forecast, whose weather is summed into one input.
# A map of the sea draws on the day after it too.
BEHIND = ((0, 0), (1, 1), (2, 2), (3, 7), (8, 30))
AHEAD = ((-1, -1), (0, 0), (1, 1), (2, 2), (3, 6), (7, 14), (15, 30))
SEA_LAGS = (0, 1, 2, 3, 6)
BEHIND_HARMONICS, AHEAD_HARMONICS = 1, 2  # with which the response follows the seasons

# Standard deviations: a spike is cut to the first, and a mean past the second is in other units.
EXTREME, FOREIGN = 5, 4


@dataclass(frozen=True)
class Inputs:
    """Arrays are (site, ..., issue), and zero where the weather is missing."""

    weather: Weather
    climatology: Climatology  # of (site × variable) series
    spread: Values  # (site, variable)
    members: Values  # (site, block): what turns sums over blocks into a site's mean

    @classmethod
    def of(cls, response: xr.Dataset, weather: Weather) -> "Inputs":
        start, end = (np.datetime64(response.attrs[key], "D") for key in ("start", "end"))
        coefficients = response["normal"].to_numpy()
        normal = Climatology(coefficients.reshape(-1, coefficients.shape[-1]), start, end)
        own = weather.select(list(response["variable"].values), response["block"].to_numpy())
        return cls(own, normal, response["spread"].to_numpy(), response["members"].to_numpy())

    def observed(self, dates: Dates) -> Values:
        """As (site, variable, date), with NaN where it is missing."""
        return self._standardised(self.weather.observed_on(dates), dates, "past")

    def forecast(self, dates: Dates, days: int) -> tuple[Values, np.ndarray]:
        """As (site, variable, day ahead, issue), with NaN; and the lead of each."""
        values, leads = self.weather.forecast_on(dates, days)
        return self._standardised(
            values, dates + np.arange(1, days + 1)[:, None] * DAY, "forecast"
        ), leads

    def behind(self, dates: Dates) -> Values:
        """The inputs from the days up to each date, as (site, input, issue)."""
        run = np.arange(dates[0] - (BEHIND[-1][1] + 1) * DAY, dates[-1] + DAY)
        totals, at = (
            np.nan_to_num(self.observed(run)).cumsum(axis=-1, dtype=float),
            (dates - run[0]) // DAY,
        )
        sums = [totals[..., at - near] - totals[..., at - far - 1] for near, far in BEHIND]
        return self._seasonal(
            np.concatenate(sums, axis=1).astype(np.float32), dates, BEHIND_HARMONICS
        )

    def with_sea(self, behind: Values, record: History, days: Days) -> Values:
        """Add each site's recent changes, from which the model guessed the weather."""
        assert record.block_sums is not None
        first = max(days[0] - SEA_LAGS[-1], 0)
        means = self.members @ record.block_sums[:, first : days[-1] + 1]
        lagged = means[:, np.maximum(days - first - np.array(SEA_LAGS)[:, None], 0)]
        known = np.isfinite(self.weather.observed_on(record.dates[days])).any(axis=1, keepdims=True)
        return np.concatenate([behind, np.diff(lagged, axis=1) * known], axis=1)

    def ahead(self, surprises: Values, dates: Dates, lead: int) -> Values:
        """The inputs for a lead, from (site, variable, day ahead, issue) surprises."""
        sums = [
            surprises[:, :, max(lead - far - 1, 0) : max(lead - near, 0)].sum(axis=2)
            for near, far in AHEAD
        ]
        return self._seasonal(np.concatenate(sums, axis=1), dates, AHEAD_HARMONICS)

    def _seasonal(self, inputs: Values, dates: Dates, harmonics: int) -> Values:
        """A thin summer layer of water answers the same weather far more than a deep winter one."""
        terms = season_terms(dates, harmonics)
        return np.asarray((inputs[:, :, None] * terms).reshape(len(inputs), -1, dates.size))

    def _standardised(self, values: Values, dates: Dates, kind: str) -> Values:
        days, place = np.unique(dates, return_inverse=True)
        normal = self.climatology.on(days).reshape(*self.spread.shape, -1)[..., place]
        scaled = (values - normal) / self.spread.reshape(*self.spread.shape, *[1] * dates.ndim)
        each = np.moveaxis(scaled, 1, 0).reshape(scaled.shape[1], -1)
        counts = np.isfinite(each).sum(axis=1)
        if (foreign := (counts >= 5) & (np.abs(np.nansum(each, axis=1)) > FOREIGN * counts)).any():
            raise InputError(
                f"The {kind} {self.weather.names[foreign.argmax()]} lies far outside the weather "
                "that the model learned from. Check its units, and look for a fill value."
            )
        return np.asarray(np.clip(scaled, -EXTREME, EXTREME), np.float32)


def expected_weather(persistence: Values, behind: Values) -> Values:
    """From (variable, day ahead, input) weights, as (site, variable, day ahead, issue)."""
    return np.asarray(persistence @ behind[:, None])
