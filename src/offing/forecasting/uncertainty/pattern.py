"""How errors are correlated in space: the share of their variance at each size of feature.

It is measured on the errors of damped persistence, over all the training days. The shares vary over
the region, since a shelf sea errs as a whole and a boundary current eddy by eddy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import msgspec
import numpy as np

from offing.forecasting.uncertainty.seasons import MEASURED_LEADS
from offing.io.quantities import Values
from offing.io.sphere import KM_PER_DEGREE, Array
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.grid import Grid

# The constants of this module are judgements.

# The errors are sampled on up to so many issue days, and on fewer if their maps would hold more
# than so many values.
FEWEST_DAYS, MOST_DAYS, SAMPLED_VALUES = 12, 256, 2_500_000

# The shares are measured at nodes that lie at least so many cells apart, with at most so many
# along each side. A node's correlations are pooled with the region's, which count as so many
# independent maps.
NODE_CELLS, MOST_NODES, REGION_MAPS = 7, 6, 10

SWEEPS = 60  # of the coordinate descent that fits the shares
DECIMALS = 4  # of a stored share


@dataclass(frozen=True, eq=False)
class Pattern:
    """The errors as a sum of random fields, each with a Gaussian correlation of its own length.

    The variance that the shares leave over belongs to an error that the whole region has in common.
    """

    leads: Array  # at which the shares were measured
    lengths_km: Array  # the first is 0, for an error that each cell has by itself
    lat: Array  # of the nodes
    lon: Array
    shares: Array  # (measured lead, length, lat, lon)
    # By lead, the model's mean error, and by how many times that exceeds the measured errors. Such
    # an excess comes from an uncertain climatology, so it is common to the region.
    sizes: Array
    excess: Array

    @classmethod
    def of(cls, errors: Sequence[Values], leads: Array, grid: Grid, days: int) -> Self:
        """Measure it on (sample, cell) errors at some leads, which came from so many days."""
        counts = [min(size // NODE_CELLS + 1, MOST_NODES) for size in grid.sea.shape]
        lat, lon = map(_nodes, (grid.lat, grid.lon), counts, strict=True)
        near = tents(lat, grid.lat), tents(lon, grid.lon)
        spacing = cell_km(grid.lat, grid.lon)
        lags = [
            (axis, 2**power)
            for axis, size in enumerate(grid.sea.shape)
            for power in range((size - 1).bit_length())
        ]
        km = np.array([spacing[axis] * cells for axis, cells in lags])
        lengths = np.zeros(0)
        shares = np.zeros((leads.size, 0, *counts))
        if lags:
            lengths = np.append(
                0, max(spacing) * 2.0 ** np.arange(max(k for _, k in lags).bit_length())
            )
            measured = [
                _variogram(np.nan_to_num(grid.to_maps(each)), lags, near, days / lead)
                for lead, each in zip(leads, errors, strict=True)
            ]
            curves = 1 - np.exp(-0.5 * (km / np.maximum(lengths[:, None], 1e-9)) ** 2)
            shares = _fit_shares(curves, *np.moveaxis(measured, 1, 0))
        return cls(leads, lengths, lat, lon, shares.round(DECIMALS), np.ones(1), np.ones(1))

    def sized(self, scale: Values, measured: Values) -> Self:
        """Add the sizes of a model's errors. Both arguments are (lead, cell) mean errors."""
        sizes = np.nan_to_num(scale.mean(axis=1, dtype=float), nan=1)
        excess = np.maximum(sizes / measured.mean(axis=1, dtype=float), 1)
        relative = sizes / max(sizes[0], 1e-30)
        return replace(self, sizes=relative.round(DECIMALS), excess=excess.round(DECIMALS))

    def shares_on(self, days: int) -> Array:
        """The shares as (length, day ahead, lat, lon), and last that of the common error."""
        ahead = np.arange(1, days + 1)
        shares = np.einsum("md,mjyx->jdyx", tents(self.leads, ahead), self.shares)
        shares /= self.excess[np.minimum(ahead, self.excess.size) - 1, None, None] ** 2
        return np.concatenate([shares, np.maximum(1 - shares.sum(axis=0, keepdims=True), 0)])

    def to_json(self) -> str:
        """As the text that a model file and a forecast hold."""
        arrays = {field.name: getattr(self, field.name).tolist() for field in fields(self)}
        return msgspec.json.encode(arrays).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        arrays = {key: np.array(own, float) for key, own in msgspec.json.decode(text).items()}
        shape = [arrays[key].size for key in ("leads", "lengths_km", "lat", "lon")]
        return cls(**arrays | {"shares": arrays["shares"].reshape(shape)})


def measure_pattern(training: TrainingSet) -> Pattern:
    """The pattern of the errors of damped persistence."""
    record, grid = training.record, training.record.grid
    leads = MEASURED_LEADS[: np.searchsorted(MEASURED_LEADS, training.leads) + 1]
    leads = leads[leads < len(record) / 2]
    count = np.clip(SAMPLED_VALUES // (leads.size * grid.sea.size), FEWEST_DAYS, MOST_DAYS)
    days = np.flatnonzero(record.has_map[: -leads[-1]])
    days = np.unique(days[np.linspace(0, days.size - 1, count).astype(int)])

    def anomalies(on: np.ndarray) -> Values:
        if record.held_values is None:
            values = np.array([record.maps[day].to_numpy()[grid.sea] for day in on])
        else:
            values = record.held_values[:, on].T
        return np.asarray(values - record.climatology.on(record.dates[on]).T)

    today, errors = anomalies(days), []
    for lead in leads:
        later = anomalies(days + lead)
        known = np.isfinite(today + later)
        first, second = np.where(known, today, 0), np.where(known, later, 0)
        slope = np.vdot(first, second) / max(np.vdot(first, first), 1e-30)
        errors.append(np.where(known, second - slope * first, np.nan))
    return Pattern.of(errors, leads, grid, int(record.has_map.sum()))


def cell_km(lat: Array, lon: Array) -> tuple[float, float]:
    """The mean spacing of a grid's rows and of its columns, or 0 along an axis of one cell."""
    rows, columns = (KM_PER_DEGREE * np.ptp(axis) / max(axis.size - 1, 1) for axis in (lat, lon))
    return float(rows), float(columns * np.cos(np.deg2rad(lat)).mean())


def tents(nodes: Array, points: np.ndarray) -> Array:
    """The (node, point) weights of a linear interpolation."""
    return np.array([np.interp(points, nodes, unit) for unit in np.eye(nodes.size)])


def _nodes(axis: Array, count: int) -> Array:
    return np.linspace(axis[0], axis[-1], count).round(DECIMALS)


def _variogram(
    errors: Values, lags: Sequence[tuple[int, int]], near: tuple[Array, Array], maps: float
) -> tuple[Array, Array]:
    """One minus the correlation at each lag, and how far to trust it, as (lat, lon, lag).

    The (sample, lat, lon) errors are zero where they are unknown, and are worth so many
    independent `maps`.
    """
    known = (errors != 0).astype(np.float32)
    has_gaps = bool((known != known[0]).any())
    squares = errors * errors
    power, is_sea = squares.sum(axis=0), known.any(axis=0)
    sums = np.zeros((3, len(lags), *errors.shape[1:]))
    for number, (axis, cells) in enumerate(lags):
        one, other = (
            (..., part, *[slice(None)] * (1 - axis)) for part in (slice(cells, None), slice(-cells))
        )
        powers = power[one] * power[other]
        if has_gaps:  # only the days that both cells have can count
            powers = _dot(squares[one], known[other]) * _dot(known[one], squares[other])
        terms = _dot(errors[one], errors[other]), np.sqrt(powers), is_sea[one] & is_sea[other]
        for end in (one, other):
            sums[:, number][end] += terms
    products, sizes, pairs = near[0] @ sums @ near[1].T
    regional = products.sum(axis=(1, 2), keepdims=True) / (
        sizes.sum(axis=(1, 2), keepdims=True) + 1e-30
    )
    own = maps / (maps + REGION_MAPS) * pairs / (pairs + 1)
    correlation = regional + own * (products / (sizes + 1e-30) - regional)
    trust = np.broadcast_to(sizes.any(axis=(1, 2), keepdims=True), sizes.shape)
    return np.moveaxis(np.maximum(1 - correlation, 1e-4), 0, -1), np.moveaxis(trust, 0, -1)


def _dot(first: Values, second: Values) -> Array:
    return np.asarray(np.einsum("syx,syx->yx", first, second), float)


def _fit_shares(curves: Array, variogram: Array, trust: Array) -> Array:
    """Fit (lead, lat, lon, lag) variograms as sums of (length, lag) curves, with no negative share.

    The relative error is minimised, since the small values at short lags set the currents.
    """
    weighted = curves * (trust / variogram)[..., None, :]
    gram, target = weighted @ weighted.mT, weighted.sum(axis=-1)
    diagonal = np.diagonal(gram, axis1=-2, axis2=-1) + 1e-30
    shares = np.zeros_like(target)
    for _ in range(SWEEPS):
        for length in reversed(range(len(curves))):
            step = target[..., length] - np.vecdot(gram[..., length, :], shares)
            shares[..., length] = np.maximum(shares[..., length] + step / diagonal[..., length], 0)
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1)
    return np.moveaxis(shares, -1, 1)
