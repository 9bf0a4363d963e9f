"""Variograms of errors: one minus their correlation, between cells that lie some way apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from offing.forecasting.uncertainty.seasons import MEASURED_LEADS
from offing.io.quantities import Values
from offing.io.sphere import Array
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.anomalies import Days
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import Record

# The constants of this module are judgements.

# The errors are sampled on up to so many issue days, and on fewer if their maps at one lead would
# hold more than so many values.
FEWEST_DAYS, MOST_DAYS, SAMPLED_VALUES = 12, 256, 400_000

# A variogram is measured at nodes that lie at least so many cells apart, with at most so many along
# each side. A node's is pooled with the region's, which counts as so many independent maps.
NODE_CELLS, MOST_NODES, REGION_MAPS = 7, 6, 10

OWN_PAIRS = 100  # independent ones, at which a model's own errors count as much as another's


@dataclass(frozen=True, eq=False)
class Variograms:
    """The arrays are (lead, node's lat, node's lon, lag), for `nodes_of` and `lags_of` a grid."""

    grid: Grid
    leads: Array
    values: Array
    evidence: Array  # about how many independent pairs the region has

    @classmethod
    def of(cls, errors: Sequence[Values], leads: Array, grid: Grid, days: int) -> Self:
        """Measure them on (sample, cell) errors at some leads, which came from so many days."""
        (lat, lon), lags = nodes_of(grid), lags_of(grid)
        near = tents(lat, grid.lat), tents(lon, grid.lon)
        values, evidence = np.zeros((2, leads.size, lat.size, lon.size, len(lags)))
        for at, (lead, each) in enumerate(zip(leads, errors, strict=True) if lags else ()):
            maps = np.zeros((len(each), *grid.sea.shape), np.float32)
            maps[:, grid.sea] = np.nan_to_num(each)
            values[at], is_known = _variogram(maps, lags, near, days / lead)
            evidence[at] = is_known * days / lead * grid.size / np.square([k + 2 for _, k in lags])
        return cls(grid, leads, values, evidence)

    def corrected_by(self, own: Variograms) -> Self:
        """Move towards a model's `own` variograms, as far as their evidence goes."""
        weight = own.evidence / (own.evidence + OWN_PAIRS)
        return replace(self, values=self.values ** (1 - weight) * own.values**weight)


def variograms_of_damped(training: TrainingSet) -> Variograms:
    """Those of the errors of damped persistence, on all the training days."""
    record, grid = training.record, training.record.grid
    leads = MEASURED_LEADS[: np.searchsorted(MEASURED_LEADS, training.leads) + 1]
    leads = leads[leads < len(record) / 2]
    days = sampled_days(record, np.arange(len(record) - leads[-1]))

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
        slope = float(np.vdot(first, second)) / max(float(np.vdot(first, first)), 1e-30)
        errors.append(np.where(known, second - slope * first, np.nan))
    return Variograms.of(errors, leads, grid, int(record.has_map.sum()))


def sampled_days(record: Record, among: Days) -> Days:
    """Evenly spaced days with a map, from among some days."""
    days = among[record.has_map[among]]
    count = np.clip(SAMPLED_VALUES // record.grid.sea.size, FEWEST_DAYS, MOST_DAYS)
    return np.unique(days[np.linspace(0, days.size - 1, min(count, days.size)).astype(int)])


def nodes_of(grid: Grid) -> tuple[Array, Array]:
    """The latitudes and the longitudes at which variograms are measured."""
    lat, lon = (
        np.linspace(axis[0], axis[-1], min(axis.size // NODE_CELLS + 1, MOST_NODES)).round(4)
        for axis in (grid.lat, grid.lon)
    )
    return lat, lon


def lags_of(grid: Grid) -> list[tuple[int, int]]:
    """Each lag as an axis and a number of cells along it."""
    sides = enumerate(grid.sea.shape)
    return [(axis, 2**power) for axis, size in sides for power in range((size - 1).bit_length())]


def tents(nodes: Array, points: np.ndarray) -> Array:
    """The (node, point) weights of a linear interpolation."""
    return np.array([np.interp(points, nodes, unit) for unit in np.eye(nodes.size)])


def _variogram(
    errors: Values, lags: Sequence[tuple[int, int]], near: tuple[Array, Array], maps: float
) -> tuple[Array, np.ndarray]:
    """One minus the correlation at each lag, and whether any pair showed it, as (lat, lon, lag).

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
    is_known = np.broadcast_to(sizes.any(axis=(1, 2), keepdims=True), sizes.shape)
    return np.moveaxis(np.maximum(1 - correlation, 1e-4), 0, -1), np.moveaxis(is_known, 0, -1)


def _dot(first: Values, second: Values) -> Array:
    return np.asarray(np.einsum("syx,syx->yx", first, second), float)
