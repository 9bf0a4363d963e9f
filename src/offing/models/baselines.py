"""The free forecasts that every model is measured against."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import xarray as xr

from offing.executor.parallel import batches, thread_map
from offing.io.quantities import Values
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.decay import SLOPE_RANGE, odds_against_prior, slope_bias, typical_rate
from offing.preprocessing.anomalies import Days

# The constants here gave the least error on days before the test days of the benchmark cases.

# The sea's level is this share of its mean anomaly over so many days. A whole year cancels any
# error in the seasonal cycle, and it forecast better than two years did.
LEVEL_SHARE, LEVEL_DAYS = 0.5, 365

# The days of data, per day of lead, that count as much as the typical rate of decay. That rate is
# for temperature, and says little about any other field.
TEMPERATURE_PRIOR_DAYS, OTHER_PRIOR_DAYS = 500, 2

BATCH_VALUES = 250_000  # that one thread works on at a time


@dataclass
class Persistence(TiledModel):
    """The issue day's map at every lead."""

    name = "persistence"
    is_quick = True
    weather_correction = False

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        return self, self

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        return past.absolute(issues) - past.climatology_ahead(issues, leads)


@dataclass
class ClimatologyForecast(TiledModel):
    """The climatology, moved to the level that the sea has kept over the last year."""

    name = "climatology"
    is_quick = True
    weather_correction = False

    @property
    def needs(self) -> Needs:
        return Needs(averaged_days=LEVEL_DAYS)

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        weights = xr.Dataset({"level_share": LEVEL_SHARE})
        return self.with_weights(weights), self.with_weights(weights)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        return np.tile(_level(past, issues, float(self.weights["level_share"])), (leads, 1, 1))


@dataclass
class Damped(TiledModel):
    """`climatology`, plus a share of the issue day's departure from it that fades with the lead."""

    name = "damped"
    is_quick = True
    weather_correction = False

    @property
    def needs(self) -> Needs:
        return Needs(averaged_days=LEVEL_DAYS)

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        final, held_out = training.once(_fit_slopes)
        return self.with_weights(final), self.with_weights(held_out)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        level = _level(past, issues, float(self.weights["level_share"]))
        forecasts = self.weights["slope"].to_numpy()[..., None] * (past.values[:, issues] - level)
        return np.asarray(np.add(forecasts, level, out=forecasts))


def _level(past: History, issues: Days, share: float, cells: slice = slice(None)) -> Values:
    """The part of the last year's mean anomaly that lasts, as (cell, issue)."""
    return share * past.long_means(issues, [LEVEL_DAYS], cells)[:, 0]


def _fit_slopes(training: TrainingSet) -> tuple[xr.Dataset, xr.Dataset]:
    ((early, late),) = map_histories(
        _lagged_sums, training.record, Needs(), training.validation, training.leads, axes=[-1]
    )
    weight = training.trust_in_climatology * (training.record.variable == "sst")
    prior_days = TEMPERATURE_PRIOR_DAYS**weight * OTHER_PRIOR_DAYS ** (1 - weight)
    return _slopes(early + late, prior_days), _slopes(early, prior_days)


def _lagged_sums(tile: History, validation: int, leads: int) -> list[Values]:
    """Sums of today × later, of today² and of pairs, as (early or late, which sum, lead, cell)."""
    work = partial(_batch_sums, tile, validation, leads)
    return [
        np.concatenate(thread_map(work, batches(tile.grid.size, BATCH_VALUES // len(tile))), -1)
    ]


def _batch_sums(tile: History, validation: int, leads: int, cells: slice) -> Values:
    observed = tile.observed[cells].astype(np.float32)
    level = _level(tile, np.arange(len(tile)), LEVEL_SHARE, cells)
    values = (tile.values[cells] - level) * observed
    sums = np.zeros((2, 3, leads, len(values)), np.float32)
    for kind, (today, later) in enumerate(
        [(values, values), (values**2, observed), (observed, observed)]
    ):
        for lead in range(1, leads + 1):
            for part, days in enumerate([slice(validation), slice(validation, None)]):
                sums[part, kind, lead - 1] = np.vecdot(
                    today[:, :-lead][:, days], later[:, lead:][:, days]
                )
    return sums


def _slopes(sums: Values, prior_days: float) -> xr.Dataset:
    """Each cell's regression slopes, with their rates of decay shrunk towards the typical rate."""
    products, squares, pairs = sums
    leads = np.arange(1, len(products) + 1)[:, None]
    fitted = np.divide(products, squares, out=np.ones_like(products), where=squares > 0)
    fitted = np.clip(fitted + slope_bias(fitted, leads, pairs), *SLOPE_RANGE)
    rate, samples = typical_rate(leads), pairs / leads + 1e-9
    odds = samples / prior_days
    odds += odds_against_prior(fitted - np.exp(-rate), 1 - np.exp(-2 * rate), samples)
    # A record cannot show a decay that takes more than twice its own length.
    fitted_rate = np.maximum(-np.log(fitted), np.minimum(0.5 / samples, rate))
    slope = np.exp(-(fitted_rate ** (odds / (1 + odds))) * rate ** (1 / (1 + odds)))
    return xr.Dataset(
        {"slope": (("lead", "cell"), slope.astype(np.float32)), "level_share": LEVEL_SHARE}
    )
