"""What the neural models share: their settings, early stopping, and their weights as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.errors import Diverged
from offing.models.base.tiled import Choices
from offing.models.base.training_set import TrainingSet
from offing.models.neural.networks import compiled
from offing.models.neural.networks.layers import Parameters
from offing.models.windows import WINDOW_CHOICES, Split, Windowed, Windows, subsample
from offing.preprocessing.anomalies import Anomalies
from offing.progress import step

# The paper does not say when training stops. All five of these are judgements.
STEPS_PER_CHECK = 200  # training steps between two checks of the validation loss
VALIDATION_SAMPLES = 8192  # at most, in one check
WEIGHTING_SAMPLES = 20_000  # at most, from which the loss weights of the leads are estimated
MIN_IMPROVEMENT = 1e-3  # the fall in the validation loss, as a fraction, that counts as progress
DIVERGENCE_FACTOR = 10  # training has diverged at this multiple of the initial loss, or of 1

# A network extrapolates badly, so a window that ends outside these percentiles of the training
# values is shifted into them. The percentiles are a judgement.
TRAINED_PERCENTILES = (1, 99)


class Trained(NamedTuple):
    weights: Parameters
    steps: int  # how many were taken
    best_step: int  # the step that gave these weights


@dataclass
class Neural(Windowed):
    """`hidden`, `learning_rate` and `batch` default to the paper's values.

    The paper gives none of the other settings. docs/methods/cens.md says why weights are averaged.
    """

    stops_early = True

    hidden: Annotated[int, Meta(ge=1, le=512)] = 32
    learning_rate: Annotated[float, Meta(gt=0, le=1e30)] = 0.002
    batch: Annotated[int, Meta(ge=2, le=8192, multiple_of=2)] = 128
    steps: Annotated[int, Meta(ge=1)] = 20_000  # at most, for one network
    patience: Annotated[int, Meta(ge=0)] = 2000  # steps without progress; 0 never stops early
    averaging: Annotated[float, Meta(ge=0, lt=1)] = 0.99  # the decay of the weights' moving average
    weigh_leads: bool = True  # count each lead's error relative to that of persistence

    paper_settings: ClassVar[dict[str, Any]] = Windowed.paper_settings | {
        "averaging": 0,
        "weigh_leads": False,
    }

    choices: ClassVar[Choices] = {
        "window": WINDOW_CHOICES,
        "hidden": (8, 16, 32, 64),
        "learning_rate": (0.0005, 0.001, 0.002, 0.004, 0.008),
        "batch": (64, 128, 256),
    }

    def fit_scaling(self, training: TrainingSet) -> xr.Dataset:
        """Add the range of the standardised training values, which model files call `familiar`."""
        scaling = super().fit_scaling(training)
        early = training.sampled_anomalies[: training.validation]
        values = early.series(self.anomalies)[early.observed]
        standardised = (values - float(scaling["centre"])) / float(scaling["scale"])
        return scaling.assign(familiar=("bound", np.percentile(standardised, TRAINED_PERCENTILES)))

    def windows(self, record: Anomalies, leads: int) -> Windows:
        low, high = self.weights["familiar"].to_numpy().tolist()
        return replace(super().windows(record, leads), trained_range=(low, high))

    def train(
        self,
        label: str,
        forward: compiled.Forward,
        weights: Parameters,
        windows: Windows,
        split: Split,
        random: np.random.Generator,
    ) -> Trained:
        """Train a network from `weights` on, and keep those with the lowest validation loss."""
        checked = split.validation if split.validation.size else split.training
        checked = subsample(checked, VALIDATION_SAMPLES, random)
        truth = windows.truth(checked)
        # Each lead's error counts relative to persistence's, or the long leads would dominate.
        weighting = subsample(split.training, WEIGHTING_SAMPLES, random)
        loss_weights = np.reciprocal(windows.persistence_errors(weighting))
        if not self.weigh_leads:
            loss_weights[:] = 1
        loss_weights /= loss_weights.mean()

        def validation_loss(candidate: Parameters) -> float:
            errors = compiled.predict(forward, candidate, windows, checked) - truth
            errors[np.isnan(truth)] = 0
            with np.errstate(invalid="ignore"):
                return float(np.mean(loss_weights[:, None] * np.square(errors, dtype=float)))

        state, steps, best_step, progress_step = compiled.start(weights), 0, 0, 0
        initial_loss = best_loss = progress_loss = validation_loss(weights)
        while steps < (end := min(self.steps, progress_step + (self.patience or self.steps))):
            step(f"Training {label}", steps / end)
            batches = random.choice(split.training, (STEPS_PER_CHECK, self.batch))
            state = compiled.train(
                forward, state, windows, batches, loss_weights, self.learning_rate, self.averaging
            )
            steps, loss = steps + STEPS_PER_CHECK, validation_loss(state.average)
            if not loss < DIVERGENCE_FACTOR * max(initial_loss, 1):
                raise Diverged(
                    f"Training {label} diverged after {steps} steps. "
                    f"Try a learning_rate below {self.learning_rate:g}."
                )
            if loss < best_loss:
                best_loss, weights, best_step = loss, state.average, steps
            if loss < progress_loss * (1 - MIN_IMPROVEMENT):
                progress_loss, progress_step = loss, steps
        return Trained(weights, steps, best_step)


def pack(prefix: str, dim: str, networks: Sequence[Trained]) -> xr.Dataset:
    """Stack networks of one shape along `dim`. Each matrix is named `prefix.matrix`."""
    arrays: dict[str, Any] = {}
    for name in networks[0].weights:
        matrices = np.stack([network.weights[name] for network in networks])
        arrays[f"{prefix}.{name}"] = (dim, f"{name}_out", f"{name}_in"), matrices
    arrays[f"{prefix}_steps"] = dim, [network.steps for network in networks]
    arrays[f"{prefix}_kept"] = dim, [network.best_step for network in networks]
    return xr.Dataset(arrays)


def unpack(weights: xr.Dataset, prefix: str) -> list[Parameters]:
    """The weights of each network that `pack` stacked under a prefix."""
    stacks: dict[str, Any] = {
        str(name).removeprefix(f"{prefix}."): stack.to_numpy()
        for name, stack in weights.items()
        if str(name).startswith(f"{prefix}.")
    }
    networks = zip(*stacks.values(), strict=True)
    return [dict(zip(stacks, matrices, strict=True)) for matrices in networks]
