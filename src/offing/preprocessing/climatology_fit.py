"""Fit a climatology to a record of any length, starting from a prior.

Each cell's cycle is fitted by ridge regression under several hypotheses, such as "the atlas is
nearly right" and "there are no seasons". The fits are averaged by their posterior probabilities.
A short record therefore keeps the prior, and a long one gives the least-squares fit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from offing.executor.parallel import batches, thread_map
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.preprocessing.atlas import atlas_cycles, northern_cycle
from offing.preprocessing.climatology import MEAN, SEASONS, TERMS, TREND, YEAR, Array, Climatology
from offing.preprocessing.grid import Grid


class Hypothesis(NamedTuple):
    """One prior for the seasonal cycle."""

    atlas_share: float  # the cycle is drawn towards this multiple of the atlas
    penalties: tuple[float, float, float]  # for each harmonic, in days of data
    probability: float  # before any data


# The numbers in this module gave the least 30-day error on eleven boxes in five seas, and on
# copies of them altered to resemble lakes and ice. Only days before the benchmarks' test days
# were used.
WITH_ATLAS = (
    Hypothesis(1, (400, 700, 1500), 0.89),  # the atlas is nearly right
    Hypothesis(1, (30, 100, 500), 0.07),  # it is roughly right, as near a coast
    Hypothesis(1, (3, 20, 100), 0.025),  # it is far off, as in a lake
    Hypothesis(0, (3, 20, 100), 0.01),  # it does not apply
    Hypothesis(0, (0.03, 0.03, 0.03), 0.001),  # the cycle has any shape
    Hypothesis(0, (1e5, 1e5, 1e5), 0.005),  # there is no cycle
)
# Temperature with no position has a typical northern cycle in place of the atlas.
WITHOUT_POSITION = (
    Hypothesis(1, (30, 300, 1500), 0.25),
    Hypothesis(1.7, (30, 300, 1500), 0.2),  # a northern coast or lake
    Hypothesis(-0.7, (30, 300, 1500), 0.2),  # the southern hemisphere
    Hypothesis(0, (100, 500, 1500), 0.25),  # the tropics
    Hypothesis(0, (3, 20, 100), 0.03),
    Hypothesis(0, (0.03, 0.03, 0.03), 0.001),
    Hypothesis(0, (1e5, 1e5, 1e5), 0.07),
)
WITHOUT_ATLAS = (
    Hypothesis(0, (1e5, 1e5, 1e5), 0.3),
    Hypothesis(0, (400, 2000, 6000), 0.4),
    Hypothesis(0, (30, 300, 1500), 0.2),
    Hypothesis(0, (3, 20, 100), 0.1),
    Hypothesis(0, (0.03, 0.03, 0.03), 0.001),
)

# Anomalies last for weeks, so this many days count as one independent value.
DAYS_PER_SAMPLE = 25

# A trend over this many years is halved. Over fewer it is mostly a few warm or cold years.
HALF_TREND_YEARS = 8

# On a record of so many days the noise counts as at least this variance, in °C². Two calm months
# under ice are then no evidence against the coming summer. On a longer record that least variance
# falls by this power of the length.
CALM_DAYS, CALM_VARIANCE, CALM_POWER = 60, 0.1, 6

BATCH_VALUES = 250_000  # that one thread sums at a time
NO_PENALTY = 1e-9  # it only keeps a matrix invertible


class Prior(NamedTuple):
    """What is known of the seasonal cycles before any data."""

    cycles: Array | float  # harmonics, for each cell or for all
    hypotheses: tuple[Hypothesis, ...]
    calm_variance: float = 0

    @classmethod
    def of(cls, grid: Grid, variable: str) -> Prior:
        if (cycles := atlas_cycles(grid, variable)) is not None:
            return cls(cycles, WITH_ATLAS, CALM_VARIANCE)
        return cls(northern_cycle(), WITHOUT_POSITION) if variable == "sst" else NO_ATLAS


NO_ATLAS = Prior(0, WITHOUT_ATLAS)


class Sums(NamedTuple):
    """Each cell's least-squares equations, over the days on which it has a value."""

    gram: Array  # (cell, term, term)
    cross: Array  # (cell, term), of the values less their mean
    squares: Array  # (cell,), of the same
    mean: Array  # (cell,)


def sum_terms(climatology: Climatology, values: Values, dates: Dates) -> Sums:
    """The equations for a climatology's terms, from (cell, day) values with NaN in the gaps."""
    terms, cells = climatology.terms(dates), len(values)
    products = (terms[:, None] * terms).reshape(TERMS**2, -1)
    sums = Sums(*(np.empty((cells, *shape)) for shape in ((TERMS, TERMS), (TERMS,), (), ())))

    def add(batch: slice) -> None:
        centred = values[batch].astype(float)
        if (observed := np.isfinite(centred)).all():
            sums.gram[batch], sums.mean[batch] = terms @ terms.T, centred.mean(axis=1)
            centred -= sums.mean[batch, None]
        else:
            sums.gram[batch] = (observed.astype(float) @ products.T).reshape(-1, TERMS, TERMS)
            sums.gram[batch][observed.all(axis=1)] = terms @ terms.T  # equal to the last bit
            np.fmax(centred, np.fmin(centred, 0), out=centred)  # NaN becomes zero
            sums.mean[batch] = centred.sum(axis=1) / np.maximum(sums.gram[batch, MEAN, MEAN], 1)
            centred -= sums.mean[batch, None]
            centred *= observed
        sums.cross[batch], sums.squares[batch] = centred @ terms.T, np.vecdot(centred, centred)

    thread_map(add, batches(cells, BATCH_VALUES // dates.size))
    return sums


def solve_climatology(
    climatology: Climatology, sums: Sums, prior: Prior, *, whole_trend: bool = False
) -> Climatology:
    """Fit a climatology's coefficients.

    Parameters
    ----------
    climatology
        The climatology whose terms were summed.
    sums
        The equations of all the region's cells.
    prior
        What is known of the cycles before any data.
    whole_trend
        Whether to take the least-squares trend as it is, to describe a record and not to forecast.
    """
    days = sums.gram[:, MEAN, MEAN]
    most = max(days.max(), 1)
    # The trend's term has a mean square of a third, so this penalty halves it at that length.
    trend = NO_PENALTY if whole_trend else most / 3 * (HALF_TREND_YEARS * YEAR / most) ** 3
    fitted = _posterior_mean(sums, prior, np.zeros_like(sums.cross), trend)
    if (missing := 1 - days / most).any():
        # A cell that was observed only in summer takes its winter from the rest of the region.
        offset = np.zeros_like(fitted)
        regional = np.average(fitted[:, SEASONS] - prior.cycles, axis=0, weights=days + 1e-9)
        offset[:, SEASONS] = missing[:, None] * regional
        fitted = _posterior_mean(sums, prior, offset, trend)
    return replace(climatology, coefficients=fitted)


def fit_climatology(values: Values, dates: Dates) -> Climatology:
    """Fit each series of (series, day) values on the days that it has, with no atlas."""
    climatology = Climatology.zero(len(values), dates)
    return solve_climatology(climatology, sum_terms(climatology, values, dates), NO_ATLAS)


def _posterior_mean(sums: Sums, prior: Prior, offset: Array, trend_penalty: float) -> Array:
    """Coefficients as (cell, term). The `offset` is added to the mean of every prior."""
    gram, cross, squares, mean = sums
    # The cells that have every day share one matrix, which is then inverted only once.
    fullest = gram[:, MEAN, MEAN].argmax()
    differs = (gram != gram[fullest]).any(axis=(1, 2))
    distinct, which = np.concatenate([gram[[fullest]], gram[differs]]), differs * differs.cumsum()
    days = gram[:, MEAN, MEAN]
    calm = prior.calm_variance * (CALM_DAYS / np.maximum(days, CALM_DAYS)) ** CALM_POWER
    least_residual = days * calm + 1e-9 * squares + 1e-30
    fits, log_posteriors = [], []

    def times(matrices: Array, vectors: Array) -> Array:
        """Each cell's vector times its symmetric matrix, of those in the order of `distinct`."""
        products: Array = vectors @ matrices[0]
        products[differs] = np.matvec(matrices[1:], vectors[differs])
        return products

    for hypothesis in prior.hypotheses:
        centre, penalty = offset.copy(), np.full(TERMS, NO_PENALTY)
        centre[:, SEASONS] += hypothesis.atlas_share * prior.cycles
        penalty[TREND], penalty[SEASONS] = trend_penalty, 2 * hypothesis.penalties
        matrix = distinct + np.diag(penalty)
        remaining = cross - times(distinct, centre)
        change = times(np.linalg.inv(matrix), remaining)
        residual = squares - np.vecdot(centre, cross + remaining) - np.vecdot(change, remaining)
        # The marginal likelihood of a regression whose noise has an unknown variance.
        misfit = days / DAYS_PER_SAMPLE * np.log(np.maximum(residual, 0) + least_residual)
        complexity = np.linalg.slogdet(matrix)[1][which] - np.log(penalty).sum()
        log_posteriors.append(np.log(hypothesis.probability) - (misfit + complexity) / 2)
        fits.append(centre + change)
    fitted: Array = np.einsum("hc,hct->ct", softmax(log_posteriors, axis=0), fits)
    fitted[:, MEAN] += mean
    return fitted
