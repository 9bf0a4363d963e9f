"""The free forecasts that every model is measured against."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import xarray as xr

from offing.executor.parallel import batches, thread_map
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.tiled import Days, Fit, Needs, TrainingSet
from offing.models.decay import SLOPE_RANGE, odds_against_prior, slope_bias, textbook_rate
from offing.preprocessing.anomalies import LEVEL_DAYS, Anomalies
from offing.preprocessing.record import Record

# These gave the least error on days before the benchmarks'. The share of the last year's mean
# anomaly that lasts:
LEVEL_SHARE = 0.5
# The days of data, per day of lead, that count as much as the textbook's rate of decay. That rate
# is for temperature, and says little about any other field.
TEMPERATURE_PRIOR_DAYS, OTHER_PRIOR_DAYS = 500, 2


@dataclass(frozen=True)
class Persistence:
    """The issue day's map at every lead."""

    name: ClassVar[str] = "persistence"

    def needs(self, weights: xr.Dataset) -> Needs:
        return Needs(history=1, halo=0)

    def fit(self, training: TrainingSet) -> Fit:
        return Fit(xr.Dataset(), xr.Dataset())

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        normal = past.climatology.on(past.dates[0] + np.arange(len(past) + leads) * DAY)
        today = past.values.take(issues, axis=1) + normal.take(issues, axis=1)
        return np.stack(
            [today - normal.take(issues + lead, axis=1) for lead in range(1, leads + 1)]
        )


@dataclass(frozen=True)
class ClimatologyForecast:
    """The normal, moved to the level that the sea has kept over the last year."""

    name: ClassVar[str] = "climatology"

    def needs(self, weights: xr.Dataset) -> Needs:
        return Needs(history=1, halo=0, memory=LEVEL_DAYS)

    def fit(self, training: TrainingSet) -> Fit:
        weights = xr.Dataset({"level_share": LEVEL_SHARE})
        return Fit(weights, weights)

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        return np.tile(_level(past, issues, float(weights["level_share"])), (leads, 1, 1))


@dataclass(frozen=True)
class Damped:
    """`climatology`, plus a share of the issue day's departure from it that fades with the lead."""

    name: ClassVar[str] = "damped"

    def needs(self, weights: xr.Dataset) -> Needs:
        return Needs(history=1, halo=0, memory=LEVEL_DAYS)

    def fit(self, training: TrainingSet) -> Fit:
        return training.once(_fit_slopes)

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        level = _level(past, issues, float(weights["level_share"]))
        forecasts = weights["slope"].to_numpy()[..., None] * (past.values[:, issues] - level)
        return np.asarray(np.add(forecasts, level, out=forecasts))


def _level(past: Anomalies, issues: Days, share: float, cells: slice = slice(None)) -> Values:
    """As (cell, issue)."""
    return share * past.long_means(issues, [LEVEL_DAYS], cells)[:, 0]


def _fit_slopes(training: TrainingSet) -> Fit:
    ((early, late),) = training.record.gather(
        _lagged_sums, training.validation, training.leads, axes=[-1]
    )
    trust = training.trust_in_climatology * (training.record.variable == "sst")
    prior_days = TEMPERATURE_PRIOR_DAYS**trust * OTHER_PRIOR_DAYS ** (1 - trust)
    return Fit(_slopes(early + late, prior_days), _slopes(early, prior_days))


def _lagged_sums(tile: Record, validation: int, leads: int) -> list[Values]:
    """Sums of today × later, of today² and of pairs, as (early or late, which sum, lead, cell)."""
    work = partial(_batch_sums, tile.anomalies, validation, leads)
    return [np.concatenate(thread_map(work, batches(tile.grid.size, 250_000 // len(tile))), -1)]


def _batch_sums(record: Anomalies, validation: int, leads: int, cells: slice) -> Values:
    seen = record.observed[cells].astype(np.float32)
    level = _level(record, np.arange(len(record)), LEVEL_SHARE, cells)
    values = (record.values[cells] - level) * seen
    sums = np.zeros((2, 3, leads, len(values)), np.float32)
    for kind, (today, later) in enumerate([(values, values), (values**2, seen), (seen, seen)]):
        for lead in range(1, leads + 1):
            for part, days in enumerate([slice(validation), slice(validation, None)]):
                sums[part, kind, lead - 1] = np.vecdot(
                    today[:, :-lead][:, days], later[:, lead:][:, days]
                )
    return sums


def _slopes(sums: Values, prior_days: float) -> xr.Dataset:
    """Each cell's regression slopes, with their rates of decay drawn towards the textbook's."""
    products, squares, pairs = sums
    leads = np.arange(1, len(products) + 1)[:, None]
    fitted = np.divide(products, squares, out=np.ones_like(products), where=squares > 0)
    fitted = np.clip(fitted + slope_bias(fitted, leads, pairs), *SLOPE_RANGE)
    rate, samples = textbook_rate(leads), pairs / leads + 1e-9
    odds = samples / prior_days
    odds += odds_against_prior(fitted - np.exp(-rate), 1 - np.exp(-2 * rate), samples)
    # A record cannot show a decay that takes more than twice its own length.
    fitted_rate = np.maximum(-np.log(fitted), np.minimum(0.5 / samples, rate))
    slope = np.exp(-(fitted_rate ** (odds / (1 + odds))) * rate ** (1 / (1 + odds)))
    return xr.Dataset(
        {"slope": (("lead", "cell"), slope.astype(np.float32)), "level_share": LEVEL_SHARE}
    )
