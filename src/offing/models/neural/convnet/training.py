"""Train the network on the errors of `local`."""

from typing import NamedTuple

import numpy as np

from offing.executor.tiles import Cells, select_cells
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.neural.convnet import inputs
from offing.models.neural.convnet.inputs import LAGS, Scaling
from offing.models.neural.convnet.patches import SIDE, Patches
from offing.models.neural.networks import convolutions
from offing.models.neural.networks.layers import Parameters
from offing.preprocessing.anomalies import Days
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record
from offing.progress import step

# A network learns from at most so many errors (400 MB), on evenly spaced issue days. A very large
# region gives patches of at most so many cells in all. Both are judgements.
MOST_ERRORS, MOST_CELLS = 100_000_000, 30_000

# Half the samples are rotated on a record of so many days. On validation days, rotating gained much
# with 40 days of data and lost a little with 18 years.
HALF_ROTATED_DAYS = 365

# The anomaly is read at half its size on a record of so many days. On a short record it is measured
# from the mean of the very days to be forecast, so it would teach a return to that mean.
HALF_ANOMALY_DAYS = 730

MEASURED_BATCHES = 20  # from which the scaling and the shrinkage are measured
JITTER = 1e-6  # times the mean variance, on a covariance's diagonal, so that it can be inverted
TINY = 1e-20  # keeps a divisor above zero


class Trained(NamedTuple):
    network: Parameters
    scaling: Scaling
    shrinkage: float  # the factor on the network's output


def train_networks(
    training: TrainingSet, bases: tuple[TiledModel, TiledModel], channels: int, steps: int
) -> list[Trained]:
    """The final network and the held-out one, each on the errors of its own fit of `local`."""
    record, leads, random = training.record, training.leads, np.random.default_rng(training.seed)
    cells = record.grid.sample(min(training.sample_size, MOST_CELLS), SIDE)
    sample, days = record.of_cells(cells).anomalies, int(record.has_map.sum())

    def patches_of(base: TiledModel, first: int, stop: int, rotated: float) -> Patches:
        issues = _issue_days(record[:stop], first, MOST_ERRORS // (cells.size * leads))
        errors = _errors(base, record[:stop], cells, issues, leads)
        return Patches(sample, issues, errors, rotated, random)

    rotated, (final, held_out) = 1 / (1 + days / HALF_ROTATED_DAYS), bases
    both = [
        patches_of(final, 0, len(record), rotated),
        patches_of(held_out, 0, training.validation, rotated),
    ]
    scalings = [_fit_scaling(patches, days) for patches in both]
    initial = convolutions.initial(inputs.CHANNELS, channels, leads, random)
    networks = [convolutions.Training(initial, steps, device) for device in range(len(both))]
    for done in range(steps):
        if done % 100 == 0:
            step("Training convnet", done / steps)
        for network, patches, scaling in zip(networks, both, scalings, strict=True):
            network.step(*_examples(patches, scaling))

    del both, patches
    validation = patches_of(held_out, training.validation, len(record), 0)
    shrinkage = _shrinkage(networks[1].weights, validation, scalings[1])
    return [Trained(n.weights, s, shrinkage) for n, s in zip(networks, scalings, strict=True)]


def _issue_days(record: Record, first: int, most: int) -> Days:
    """Evenly spaced days with a map, from position `first` on, that have a whole history."""
    days = np.flatnonzero(record.has_map)
    days = days[days >= max(first, LAGS[-1])][:-1]
    return days[:: -(-days.size // max(most, 1))]


def _errors(base: TiledModel, record: Record, cells: Cells, issues: Days, leads: int) -> Values:
    """The truth less the forecast as (issue, cell, lead), or NaN where either day has no value."""
    arguments = select_cells(base, cells), issues, leads
    return map_histories(_tile_errors, record, base.needs, *arguments, axes=[1], cells=cells)[0]


def _tile_errors(history: History, base: TiledModel, issues: Days, leads: int) -> list[Values]:
    errors = np.full((issues.size, history.grid.size, leads), np.nan, np.float32)
    for block, forecasts in predict_blocks(base, history, issues, leads):
        outcomes, rows = Outcomes(history, block, leads), np.searchsorted(issues, block)
        for lead, forecast in enumerate(forecasts):
            errors[rows, :, lead] = (outcomes.values_or_nan(lead + 1) - forecast).T
    return [errors]


def _fit_scaling(patches: Patches, days: int) -> Scaling:
    at_sea = [
        [array[maps.sea > 0] for array in (maps.changes, inputs.derived(maps), targets)]
        for maps, targets in (patches.batch() for _ in range(MEASURED_BATCHES))
    ]
    changes, derived, targets = (np.concatenate(p, dtype=float) for p in zip(*at_sea, strict=True))
    covariance = changes.T @ changes / len(changes)
    covariance += (JITTER * np.diagonal(covariance).mean() + TINY) * np.eye(LAGS.size)
    factor = 1 / (np.sqrt(np.mean(derived**2, axis=0)) + TINY)
    factor[0] /= 1 + (HALF_ANOMALY_DAYS / days) ** 2
    squares = np.nansum(targets**2, axis=0) / np.maximum(np.isfinite(targets).sum(axis=0), 1)
    arrays = np.linalg.inv(np.linalg.cholesky(covariance)).T, factor, np.sqrt(squares) + TINY
    return Scaling(*(array.astype(np.float32) for array in arrays))


def _examples(patches: Patches, scaling: Scaling) -> tuple[Values, Values, Values]:
    """A batch's inputs, its mask of the sea, and the targets for the network.

    Each patch's mean is taken from its targets. A record holds few independent changes of a whole
    basin, so the network would learn those by heart.
    """
    maps, errors = patches.batch()
    known = np.isfinite(errors)
    total = np.where(known, errors, 0).sum(axis=(1, 2), keepdims=True)
    count = known.sum(axis=(1, 2), keepdims=True, dtype=np.float32)
    targets = (errors - total / np.maximum(count, 1)) / scaling.error_size
    return *scaling.inputs(maps), np.asarray(targets, np.float32)


def _shrinkage(network: Parameters, validation: Patches, scaling: Scaling) -> float:
    """The factor on the network's output, from 0 to 1, that does best on the validation days."""
    products = squares = 0.0
    for _ in range(MEASURED_BATCHES):
        read, sea, targets = _examples(validation, scaling)
        known = np.isfinite(targets) & (scaling.error_size > 2 * TINY)
        outputs = np.asarray(convolutions.forward(network, read, sea))[known]
        products += float(outputs @ targets[known])
        squares += float(outputs @ outputs)
    return float(np.clip(products / (squares + TINY), 0, 1))
