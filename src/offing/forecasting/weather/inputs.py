"""The weather as a regression's inputs: standardised anomalies, before and after an issue day.

A zone is a part of the region, of one block or several, that has past weather of its own.
"""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.io.weather.weather import Weather
from offing.models.base.history import History
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import Climatology, season_terms

# Each pair is a span of days whose weather is summed into one input. Past spans count back from the
# issue day. Future spans count back from the day forecast, and start with the day after it, since a
# satellite's map draws on that day too. The spans are judgements, and lengthen with their age.
PAST_SPANS = ((0, 0), (1, 1), (2, 2), (3, 7), (8, 30))
FUTURE_SPANS = ((-1, -1), (0, 0), (1, 1), (2, 2), (3, 6), (7, 14), (15, 42))
PAST_DAYS = PAST_SPANS[-1][1] + 1

SEA_LAGS = (0, 1, 2, 3, 6)  # the days between which the sea's own changes are inputs too
PAST_HARMONICS, FUTURE_HARMONICS = 1, 2  # with which the response follows the seasons

# In standard deviations, a value is clipped to the first number. A mean past the second, over so
# many values or more, must be in other units. These are judgements.
LARGEST_VALUE, LARGEST_MEAN, LEAST_VALUES = 5, 4, 5


# This attribute marks a response that learned from the weather as its files held it: in their
# units, and at the middle of each block. Model files of format 1 hold such responses.
AS_IN_FILES = "as_in_files"


@dataclass(frozen=True)
class WeatherInputs:
    """The arrays of inputs are (zone, input, issue), and zero where the weather is missing."""

    by_block: Weather  # with the response's variables
    first_blocks: np.ndarray  # (zone,): the block whose past weather is the zone's
    climatology: Climatology  # of (zone × variable) series
    deviation: Values  # (zone, variable): the standard deviation of the anomalies
    block_weights: Values  # (zone, block): these turn sums over blocks into a zone's mean
    block_share: Values  # (zone, block): the share of a zone's cells that lie in each block

    @classmethod
    def of(cls, response: xr.Dataset, weather: Weather) -> WeatherInputs:
        """The variables and zones that a fitted response reads."""
        start, end = (np.datetime64(response.attrs[key], "D") for key in ("start", "end"))
        coefficients, blocks = response["normal"].to_numpy(), response.sizes["any_block"]
        return cls(
            weather.select(list(response["variable"].values), np.arange(blocks)),
            response["block"].to_numpy(),
            Climatology(coefficients.reshape(-1, coefficients.shape[-1]), start, end),
            *(response[name].to_numpy() for name in ("spread", "members", "block_share")),
        )

    @property
    def zone_of_block(self) -> np.ndarray:
        return np.asarray(self.block_share.argmax(axis=0))

    def until(self, last: np.datetime64) -> WeatherInputs:
        return replace(self, by_block=self.by_block.until(last))

    def anomalies(self, dates: Dates) -> Values:
        """The observed weather on dates of any shape, as (zone, variable, ...), with NaN."""
        scaled = self._standardised(self.by_block.observed_on(dates)[self.first_blocks], dates)
        by_variable = np.moveaxis(scaled, 1, 0).reshape(scaled.shape[1], -1)
        counts, totals = np.isfinite(by_variable).sum(axis=1), np.nansum(by_variable, axis=1)
        if (far_off := (counts >= LEAST_VALUES) & (np.abs(totals) > LARGEST_MEAN * counts)).any():
            raise InputError(
                f"The past {self.by_block.names[far_off.argmax()]} lies far outside the weather "
                "that the model learned from. Check its units, and look for a fill value."
            )
        return np.clip(scaled, -LARGEST_VALUE, LARGEST_VALUE)

    def outcome(self, dates: Dates, days: int) -> Values:
        """The weather on the days after each date, as (zone, variable, day ahead, issue)."""
        return self.anomalies(_valid_dates(dates, days))

    def standardised_blocks(self, forecasts: Values, dates: Dates) -> Values:
        """Turn (block, variable, day ahead, issue) values into anomalies, by each block's zone."""
        valid = _valid_dates(dates, forecasts.shape[2])
        return self._standardised(forecasts, valid, self.zone_of_block)

    def zone_means(self, by_block: Values) -> Values:
        """Average a (block, ...) array over the blocks of each zone that have a value."""
        totals, shares = (
            np.tensordot(self.block_share, each, 1)
            for each in (np.nan_to_num(by_block), np.isfinite(by_block))
        )
        return np.asarray(totals / np.where(shares > 0, shares, np.nan), np.float32)

    def past(self, dates: Dates) -> Values:
        """The inputs from the days up to each date."""
        days = np.arange(dates[0] - PAST_DAYS * DAY, dates[-1] + DAY)
        totals = np.nan_to_num(self.anomalies(days)).cumsum(axis=-1, dtype=float)
        at = (dates - days[0]) // DAY
        sums = [totals[..., at - near] - totals[..., at - far - 1] for near, far in PAST_SPANS]
        return _by_season(np.concatenate(sums, axis=1).astype(np.float32), dates, PAST_HARMONICS)

    def with_sea(self, past: Values, history: History, issues: Days) -> Values:
        """Add each zone's recent changes, through which the model already knew of some weather."""
        assert history.block_sums is not None
        first = max(issues[0] - SEA_LAGS[-1], 0)
        means = self.block_weights @ history.block_sums[:, first : issues[-1] + 1]
        lagged = means[:, np.maximum(issues - first - np.array(SEA_LAGS)[:, None], 0)]
        today = self.by_block.observed_on(history.dates[issues])[self.first_blocks]
        changes = np.diff(lagged, axis=1) * np.isfinite(today).any(axis=1, keepdims=True)
        return np.concatenate([past, changes], axis=1)

    def _standardised(
        self, values: Values, dates: Dates, zones: np.ndarray | slice = slice(None)
    ) -> Values:
        days, positions = np.unique(dates, return_inverse=True)
        normal = self.climatology.on(days).reshape(*self.deviation.shape, -1)[zones][..., positions]
        deviation = self.deviation[zones].reshape(*values.shape[:2], *[1] * dates.ndim)
        return np.asarray((values - normal) / deviation, np.float32)


def _valid_dates(dates: Dates, days: int) -> Dates:
    return dates + np.arange(1, days + 1)[:, None] * DAY


def expected_weather(persistence: Values, past: Values) -> Values:
    """What the past inputs suggest, as (zone, variable, day ahead, issue).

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
