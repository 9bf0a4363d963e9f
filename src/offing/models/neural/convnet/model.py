"""The `convnet` model: a linear forecast of each cell, and a network that learns what it leaves."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.parallel import thread_map
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.neural.convnet import inputs
from offing.models.neural.convnet.inputs import LAGS, Maps, Scaling
from offing.models.neural.convnet.patches import SIDE, Patches, cell_numbers, read_maps
from offing.models.neural.networks import convolutions, devices  # noqa: F401  (it sets up JAX)
from offing.models.neural.networks.layers import Parameters
from offing.preprocessing.anomalies import Days
from offing.progress import step

# By default there is a training step for every so many values of the record, within these bounds.
# The upper one takes about 90 s on two cores. All three are judgements.
VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS = 200, 50, 3000

# Half the samples are turned on a record of so many days. On validation days, turning gained much
# with 40 days of data and lost a little with 18 years.
HALF_TURNED_DAYS = 365

# The anomaly is read at half its size on a record of so many days. On a short record it is measured
# from the mean of the very days to be forecast, so it would teach a return to that mean.
HALF_ANOMALY_DAYS = 730

MEASURED_BATCHES = 60  # from which the scaling, and the network's worth, are measured
JITTER = 1e-6  # times the mean variance, on a covariance's diagonal, so that it can be inverted
TINY = 1e-20  # keeps a divisor above zero


@dataclass
class Convnet(TiledModel):
    """Its weights are the same for all cells. With its halo, a tile gives the whole map's result."""

    name = "convnet"

    channels: Annotated[int, Meta(ge=2, le=256)] = 16
    steps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None

    choices: ClassVar[Choices] = {"channels": (8, 16, 24, 32), "steps": (300, 1000, 3000, 10_000)}

    @property
    def needs(self) -> Needs:
        halo = max(convolutions.REACH + inputs.REACH, inputs.WIDE_REACH)
        return Needs(history=int(LAGS[-1]) + 1, halo=halo)

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        record, leads, random = (
            training.record,
            training.leads,
            np.random.default_rng(training.seed),
        )
        sample = record.of_cells(record.grid.sample(training.sample_size, SIDE)).anomalies
        days = int(record.has_map.sum())
        turned = 1 / (1 + days / HALF_TURNED_DAYS)
        both = [  # the samples of the final fit, and of the held-out one
            Patches(part.as_known_on_last_day(), leads, turned, random)
            for part in (sample, sample[: training.validation])
        ]
        scalings = [_fit_scaling(patches, days) for patches in both]

        steps = np.clip(sample.grid.size * days // VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS)
        steps = self.steps or int(steps)
        initial = convolutions.initial(inputs.CHANNELS, self.channels, leads, random)
        networks = [convolutions.Training(initial, steps, device) for device in range(len(both))]
        for done in range(steps):
            if done % 100 == 0:
                step("Training convnet", done / steps)
            for network, patches, scaling in zip(networks, both, scalings, strict=True):
                network.step(*_examples(patches, scaling))

        validation = Patches(sample[training.validation - LAGS[-1] :], leads, 0, random)
        worth = _worth(networks[1].weights, validation, scalings[1])
        final, held_out = (
            self.with_weights(_pack(network.weights, scaling, worth))
            for network, scaling in zip(networks, scalings, strict=True)
        )
        return final, held_out

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        arrays = {str(name): array.to_numpy() for name, array in self.weights.items()}
        scaling, worth = Scaling(*map(arrays.pop, Scaling._fields)), arrays.pop("worth")
        region, cells = past.with_halo, past.cells_within_halo
        numbers = cell_numbers(region.grid)
        rows, columns = (axis[cells] for axis in np.nonzero(numbers >= 0))
        forecasts = np.empty((leads, cells.size, issues.size), np.float32)

        def forecast(number: int) -> None:
            maps = read_maps(region, numbers, issues[number])
            change = scaling.linear_forecast(maps)
            change += worth * scaling.target_size * _mirrored_mean(arrays, scaling, maps)
            forecasts[..., number] = change[0, rows, columns].T + past.values[:, issues[number]]

        thread_map(forecast, range(issues.size))
        return forecasts


def _mirrored_mean(network: Parameters, scaling: Scaling, maps: Maps) -> Values:
    """The mean of the network's outputs for the maps and for their mirror images."""
    direct, mirrored = (
        convolutions.forward(network, *scaling.inputs(each)) for each in (maps, maps.mirrored())
    )
    return np.asarray((np.asarray(direct) - np.asarray(mirrored)[:, ::-1]) / 2)


def _fit_scaling(patches: Patches, days: int) -> Scaling:
    at_sea = [
        [
            array[maps.sea > 0]
            for array in (inputs.linear_inputs(maps), inputs.derived(maps), change)
        ]
        for maps, change in (patches.batch() for _ in range(MEASURED_BATCHES))
    ]
    read, derived, targets = (np.concatenate(p, dtype=float) for p in zip(*at_sea, strict=True))
    changes = read[:, : LAGS.size]
    whitening = np.linalg.inv(np.linalg.cholesky(_covariance(changes))).T
    linear, size = np.zeros((read.shape[1], targets.shape[1])), np.zeros(targets.shape[1])
    for lead, target in enumerate(targets.T):
        if (known := np.isfinite(target)).any():
            x, y = read[known], target[known]
            linear[:, lead] = np.linalg.solve(_covariance(x), y @ x / len(x))
            size[lead] = np.sqrt(np.mean((y - x @ linear[:, lead]) ** 2))
    factor = 1 / (np.sqrt(np.mean(derived**2, axis=0)) + TINY)
    factor[0] /= 1 + (HALF_ANOMALY_DAYS / days) ** 2
    return Scaling(
        *(array.astype(np.float32) for array in (whitening, linear, factor, size + TINY))
    )


def _covariance(samples: np.ndarray) -> np.ndarray:
    products = samples.T @ samples / len(samples)
    jitter = JITTER * np.diagonal(products).mean() + TINY
    return np.asarray(products + jitter * np.eye(len(products)))


def _examples(patches: Patches, scaling: Scaling) -> tuple[Values, Values, Values]:
    """A batch's inputs, its mask of the sea, and the targets for the network.

    Each patch's mean is taken from its targets. A record holds few independent changes of a whole
    basin, so the network would learn those by heart.
    """
    maps, change = patches.batch()
    left = (change - scaling.linear_forecast(maps)) / scaling.target_size
    known = np.isfinite(left)
    total = np.where(known, left, 0).sum(axis=(1, 2), keepdims=True)
    count = known.sum(axis=(1, 2), keepdims=True, dtype=np.float32)
    return *scaling.inputs(maps), left - total / np.maximum(count, 1)


def _worth(network: Parameters, validation: Patches, scaling: Scaling) -> float:
    """The factor on the network's output, from 0 to 1, that does best on the validation days."""
    products = squares = 0.0
    for _ in range(MEASURED_BATCHES):
        read, sea, targets = _examples(validation, scaling)
        known = np.isfinite(targets)
        outputs = np.asarray(convolutions.forward(network, read, sea))[known]
        products, squares = products + outputs @ targets[known], squares + outputs @ outputs
    return float(np.clip(products / (squares + TINY), 0, 1))


def _pack(network: Parameters, scaling: Scaling, worth: float) -> xr.Dataset:
    arrays: dict[str, Any] = network | scaling._asdict()
    variables = {
        name: ([f"{name}_axis{axis}" for axis in range(array.ndim)], array)
        for name, array in arrays.items()
    }
    return xr.Dataset(variables).assign(worth=np.float32(worth))
