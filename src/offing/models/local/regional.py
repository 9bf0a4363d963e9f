"""One set of weights for the whole region: the prior's, moved as far as the record supports.

The constants here gave the least error on some 900 trials of 30 days to 30 years: regions and points
in five seas, two buoys, sea level and random walks. Only days before the benchmarks' were used.
"""

from typing import NamedTuple

import numpy as np

from offing.models.changes import Changes
from offing.models.fading import slope_bias
from offing.models.local.contrasts import contrasts
from offing.models.local.moments import Moments
from offing.models.normal import Array


class Penalty(NamedTuple):
    """The days of data that count as much as the prior, for one group of contrasts."""

    noisy_days: float  # at lead 1, for one cell of a noisy record
    smooth_days: float  # the same for a smooth record, whose recent changes carry on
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

# The prior is first scaled as a whole to the record, within this range. The record's own scale is
# half believed when its squared standard error is the next number.
SCALE_RANGE, SCALE_VARIANCE = (0.02, 2), 0.006
SCALE_CELL_POWER = 0.3  # for that, the days count times this power of the independent cells

# Sea level is smooth and its anomalies last, so there the scale starts from this instead of 1.
SMOOTH_SCALE = 0.005

BIAS_SHARE = 0.6  # of `slope_bias`; the prior already makes up for the rest


def regional_weights(region: Moments, changes: Changes, prior: Array, temperature: bool) -> Array:
    """Solve the region's regression.

    Parameters
    ----------
    region
        The moments of an average cell, as from `Moments.averaged`.
    changes
        The record's smoothness and independent cells.
    prior
        The weights of the contrasts on other seas' temperature, as (contrast, lead).
    temperature
        Whether the field is temperature too.

    Returns
    -------
    The weights of the inputs, as (input, lead).
    """
    basis, smoothness = contrasts(), changes.smoothness
    days, pairs = max(region.days[0], 1e-9), np.maximum(region.pairs[0], 1e-9)
    leads = np.arange(1, pairs.size + 1)
    gram, cross = region.gram[0] / days, region.cross[0] / pairs
    noise, variance = region.squares[0] / pairs + 1e-30, gram[0, 0] + 1e-30
    cross += BIAS_SHARE * slope_bias(1 + cross[0] / variance, leads, days) * gram[:, :1]
    gram, cross = basis.matrix @ gram @ basis.matrix.T, basis.matrix @ cross

    prior = prior * np.where(basis.slow, 1, 1 - smoothness)[:, None]
    explained = (prior * (gram @ prior)).sum(axis=0) + 1e-30
    fitted_scale = np.clip((prior * cross).sum(axis=0) / explained, *SCALE_RANGE)
    samples = pairs * changes.independent_cells**SCALE_CELL_POWER
    trust = samples / (samples + (noise + 1e-3 * explained) / explained / SCALE_VARIANCE)
    scale = fitted_scale**trust * (1 if temperature else SMOOTH_SCALE**smoothness) ** (1 - trust)
    prior *= scale

    # The floor keeps large weights off contrasts that are only rounding, as on a flat sea.
    sizes = np.diagonal(gram)[:, None] + 1e-7 * variance
    penalty = (
        sizes / pairs * [_prior_days(PENALTIES[name], changes, leads) for name in basis.groups]
    )
    # Where anomalies hardly fade, the scale is small and holds the slow weights near zero.
    slow_noise = (noise + 1e-6 * variance) / leads / sizes[basis.slow]
    penalty[basis.slow] *= slow_noise**SLOW_POWER / scale**2
    penalty += 1e-8 * variance
    matrices = gram + penalty.T[:, None] * np.eye(len(gram))
    change = np.linalg.solve(matrices, (cross - gram @ prior).T[..., None])[..., 0].T
    return np.asarray(basis.matrix.T @ (prior + change))


def _prior_days(penalty: Penalty, changes: Changes, leads: np.ndarray) -> Array:
    days = penalty.noisy_days ** (1 - changes.smoothness) * penalty.smooth_days**changes.smoothness
    days /= changes.independent_cells**penalty.independent_power
    days /= changes.variance.size**penalty.cell_power
    return np.asarray(days * leads**penalty.lead_power)
