"""One set of weights for the whole region: the prior's, moved as far as the record supports.

The constants here gave the least error on some 900 trials of 30 days to 30 years: regions and
points in five seas, two buoys, sea level and random walks. All end before the test days of the
benchmark cases, but some overlap those of the benchmark of lengths.
"""

from typing import NamedTuple

import numpy as np

from offing.models.base.changes import Changes
from offing.models.base.least_squares import change_in_squared_error
from offing.models.decay import odds_against_prior, slope_bias
from offing.models.ridge.contrasts import contrasts
from offing.models.ridge.moments import Moments
from offing.preprocessing.climatology import Array


class Penalty(NamedTuple):
    """The days of data that count as much as the prior, for one group of contrasts."""

    noisy_days: float  # at lead 1, for one cell of a noisy record
    smooth_days: float  # the same for a smooth record, whose changes are autocorrelated
    lead_power: float  # they are multiplied by this power of the lead
    independent_power: float  # and divided by this power of the independent cells
    cell_power: float  # and by this power of all the cells


PENALTIES = {
    "days": Penalty(600, 0.015, 1.6, 0.9, 0),
    "changes around": Penalty(80_000, 1000, 1.4, 1, 1),
    "spatial": Penalty(3500, 2000, 0.5, 0.2, 0.15),
    "clipped": Penalty(900, 700, 0.5, 0.1, 0.35),
    "seasonal": Penalty(5000, 15_000, 0.25, 0, 0),
    "weeks": Penalty(3500, 70, 1.4, 0.6, 0),
    "months": Penalty(2500, 100, 0.8, 0, 0),
}

# A slow contrast's penalty also grows as this power of the noise in the target over its variance.
SLOW_POWER = 1.5

# The prior is first scaled as a whole to the record, within this range. The record's own scale gets
# half the weight when its squared standard error is the next number.
SCALE_RANGE, SCALE_VARIANCE = (0.02, 2), 0.006

# In a standard error, the days count times this power of the independent cells.
SAMPLE_POWER = 0.3

# Sea level is smooth and its anomalies last, so there the scale starts from this instead of 1.
SMOOTH_SCALE = 0.005

# As a share of the variance of a day's change. It keeps the weights on a record with no noise from
# magnifying the small errors of a filled gap.
LEAST_PENALTY = 1e-4

BIAS_SHARE = 0.6  # of `slope_bias`; the prior already makes up for the rest

# A second fit has this share of the penalties on all but the slow contrasts. It gets half the
# weight when it gains so many times what chance would give.
FREE_SHARE, DECISIVE_GAIN = 0.001, 1.8

LEAST_ERROR = 1e-3  # as a share of the variance, so that a perfect fit still has a finite weight


class Equations(NamedTuple):
    """A region's regression on the contrasts, as means over its days."""

    gram: Array  # (contrast, contrast)
    cross: Array  # (contrast, lead)
    noise: Array  # (lead,): the mean square of the target
    variance: float  # of the anomalies
    pairs: Array  # (lead,): the days summed, in an average cell
    samples: Array  # (lead,): those days, counted over the independent cells

    @property
    def leads(self) -> np.ndarray:
        return np.arange(1, self.pairs.size + 1)

    def solved(self, prior: Array, penalty: Array) -> Array:
        """Ridge regression towards the prior. All three are (contrast, lead)."""
        least = LEAST_PENALTY * self.gram[0, 0] + 1e-8 * self.variance
        matrices = self.gram + (penalty + least).T[:, None] * np.eye(len(self.gram))
        remaining = (self.cross - self.gram @ prior).T[..., None]
        return np.asarray(prior + np.linalg.solve(matrices, remaining)[..., 0].T)

    def error(self, weights: Array) -> Array:
        """The mean squared error by lead."""
        error = self.noise + change_in_squared_error(weights, self.gram, self.cross)
        return np.asarray(np.maximum(error, LEAST_ERROR * self.noise))


def regional_weights(region: Moments, changes: Changes, prior: Array, expected: float) -> Array:
    """Solve the region's regression.

    Parameters
    ----------
    region
        The moments of an average cell, as from `Moments.averaged`.
    changes
        The record's smoothness and independent cells.
    prior
        The weights of the contrasts on other seas' temperature, as (contrast, lead).
    expected
        The factor on the prior before any data: 1 for temperature with a trusted climatology.

    Returns
    -------
    The weights of the inputs, as (input, lead).
    """
    basis, equations = contrasts(), _equations(region, changes)
    prior = prior * np.where(basis.slow, 1, 1 - changes.smoothness)[:, None]
    scale = _scale(equations, prior, expected)
    prior = _with_fast_fading(equations, scale * prior)
    penalty = _penalty(equations, changes, scale)
    shrunk = equations.solved(prior, penalty)
    free = equations.solved(prior, penalty * np.where(basis.slow, 1, FREE_SHARE)[:, None])
    gain = np.maximum(np.log(equations.error(shrunk) / equations.error(free)), 0)
    odds = (gain / (DECISIVE_GAIN * len(prior) * equations.leads / equations.samples)) ** 4
    return np.asarray(basis.matrix.T @ (shrunk + odds * free) / (1 + odds))


def _equations(region: Moments, changes: Changes) -> Equations:
    matrix = contrasts().matrix
    days, pairs = max(region.days[0], 1e-9), np.maximum(region.pairs[0], 1e-9)
    gram, cross = region.gram[0] / days, region.cross[0] / pairs
    variance, leads = gram[0, 0] + 1e-30, np.arange(1, pairs.size + 1)
    cross += BIAS_SHARE * slope_bias(1 + cross[0] / variance, leads, days) * gram[:, :1]
    noise = region.squares[0] / pairs + 1e-30
    samples = pairs * changes.independent_cells**SAMPLE_POWER
    return Equations(matrix @ gram @ matrix.T, matrix @ cross, noise, variance, pairs, samples)


def _scale(equations: Equations, prior: Array, expected: float) -> Array:
    """By lead, the factor on the whole prior: the record's own, shrunk towards that expected."""
    explained = (prior * (equations.gram @ prior)).sum(axis=0) + 1e-30
    fitted = np.clip((prior * equations.cross).sum(axis=0) / explained, *SCALE_RANGE)
    squared_error = (equations.noise / explained + LEAST_ERROR) / equations.samples
    weight = SCALE_VARIANCE / (SCALE_VARIANCE + squared_error)
    return np.asarray(fitted**weight * expected ** (1 - weight))


def _with_fast_fading(equations: Equations, prior: Array) -> Array:
    """Add a weight on the issue day where anomalies clearly fade faster than the prior's."""
    gram, cross, noise, variance, _, samples = equations
    today = np.linalg.inv(contrasts().matrix)[0]
    remaining = today @ (cross - gram @ prior) / variance
    odds = odds_against_prior(remaining, noise / variance, samples / equations.leads)
    return np.asarray(prior + np.outer(today, np.minimum(remaining, 0) * odds / (1 + odds)))


def _penalty(equations: Equations, changes: Changes, scale: Array) -> Array:
    """As (contrast, lead)."""
    basis, leads, variance = contrasts(), equations.leads, equations.variance
    # The floor keeps large weights off contrasts that are only rounding, as on a flat sea.
    sizes = np.diagonal(equations.gram)[:, None] + 1e-7 * variance
    prior_days = [_prior_days(PENALTIES[group], changes, leads) for group in basis.groups]
    penalty: Array = sizes * prior_days / equations.pairs
    # Where anomalies hardly fade, the scale is small and holds the slow weights near zero.
    slow_noise = (equations.noise + 1e-6 * variance) / leads / sizes[basis.slow]
    penalty[basis.slow] *= slow_noise**SLOW_POWER / scale**2
    return penalty


def _prior_days(penalty: Penalty, changes: Changes, leads: np.ndarray) -> Array:
    days = penalty.noisy_days ** (1 - changes.smoothness) * penalty.smooth_days**changes.smoothness
    days /= changes.independent_cells**penalty.independent_power
    days /= changes.variance.size**penalty.cell_power
    return np.asarray(days * leads**penalty.lead_power)
