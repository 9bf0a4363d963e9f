"""The `convnet` model: the forecast of `local`, and a network that corrects its eddies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import xarray as xr
from msgspec import Meta
from scipy.ndimage import uniform_filter

from offing.executor.parallel import thread_map
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.nesting import member_of, with_member
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.neural.convnet import inputs
from offing.models.neural.convnet.inputs import LAGS, Maps, Scaling
from offing.models.neural.convnet.patches import SIDE, cell_numbers, read_maps
from offing.models.neural.convnet.training import Trained, train_networks
from offing.models.neural.networks import convolutions
from offing.models.ridge.model import Local, fit_default
from offing.preprocessing.anomalies import Days

# By default there is a training step for every so many values of the record, within these bounds.
# The upper one takes about 90 s on two cores. All three are judgements.
VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS = 200, 50, 3000

MEAN_REACH = SIDE // 2  # the cells on each side over which the correction's mean is removed


@dataclass
class Convnet(TiledModel):
    """The network is the same for all cells. With its halo, a tile gives the whole map's result."""

    name = "convnet"

    channels: Annotated[int, Meta(ge=2, le=256)] = 16
    steps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None

    choices: ClassVar[Choices] = {"channels": (8, 16, 24, 32), "steps": (300, 1000, 3000, 10_000)}

    @cached_property
    def base(self) -> TiledModel:
        """The fitted `local`."""
        return member_of(self.weights, Local())

    @property
    def needs(self) -> Needs:
        halo = inputs.REACH + convolutions.REACH + MEAN_REACH
        return self.base.needs.including(Needs(history=int(LAGS[-1]) + 1, halo=halo))

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        values = training.record.grid.size * training.record.has_map.sum()
        steps = self.steps or int(np.clip(values // VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS))
        bases = training.once(fit_default)
        networks = train_networks(training, bases, self.channels, steps)
        final, held_out = map(
            self.with_weights, map(with_member, map(_pack, networks), bases, strict=True)
        )
        return final, held_out

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        forecasts, trained = self.base.predict_tile(past, issues, leads), _unpack(self.weights)
        region, cells = past.with_halo, past.cells_within_halo
        numbers = cell_numbers(region.grid)
        rows, columns = (axis[cells] for axis in np.nonzero(numbers >= 0))

        def correct(number: int) -> None:
            correction = _correction(trained, read_maps(region, numbers, issues[number]))
            forecasts[..., number] += correction[rows, columns].T

        if trained.shrinkage:
            thread_map(correct, range(issues.size))
        return forecasts


def _correction(trained: Trained, maps: Maps) -> Values:
    """As (row, column, lead): the mean of the outputs for one sample and for its mirror image.

    The network learned nothing of the mean over a patch, so that is removed.
    """
    direct, mirrored = (
        np.asarray(convolutions.forward(trained.network, *trained.scaling.inputs(each)))[0]
        for each in (maps, maps.mirrored())
    )
    sea = maps.sea[0, ..., None]
    outputs = sea * (direct - mirrored[::-1]) / 2
    total, share = (
        uniform_filter(array, 2 * MEAN_REACH + 1, mode="constant", axes=(0, 1))
        for array in (outputs, sea)
    )
    outputs -= total / np.where(sea, share, 1)
    return np.asarray(trained.shrinkage * trained.scaling.error_size * outputs)


def _pack(trained: Trained) -> xr.Dataset:
    arrays: dict[str, Any] = {f"network.{name}": matrix for name, matrix in trained.network.items()}
    variables = {
        name: ([f"{name}_axis{axis}" for axis in range(array.ndim)], array)
        for name, array in (arrays | trained.scaling._asdict()).items()
    }
    return xr.Dataset(variables).assign(shrinkage=trained.shrinkage)


def _unpack(weights: xr.Dataset) -> Trained:
    names = [str(name) for name in weights if str(name).startswith("network.")]
    network = {name.removeprefix("network."): weights[name].to_numpy() for name in names}
    scaling = Scaling(*(weights[name].to_numpy() for name in Scaling._fields))
    return Trained(network, scaling, float(weights["shrinkage"]))
