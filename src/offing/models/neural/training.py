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
from offing.models.neural.networks import engine
from offing.models.neural.networks.layers import Parameters
from offing.models.windows import Points, Windowed, Windows, at_most
from offing.preprocessing.anomalies import Anomalies
from offing.progress import step

ROUND = 200  # steps between looks at the validation samples
VALIDATION_SAMPLES = 8192
LEAST_GAIN = 1e-3  # the share of the validation loss that counts as progress
FAMILIAR = (1, 99)  # percentiles
DIVERGED = 10  # times the loss at the start


class Trained(NamedTuple):
    weights: Parameters
    steps: int
    kept: int  # the step that gave these weights


@dataclass
class Neural(Windowed):
    stops_early = True

    hidden: Annotated[int, Meta(ge=1, le=512)] = 32
    learning_rate: Annotated[float, Meta(gt=0, le=1e30)] = 0.002
    batch: Annotated[int, Meta(ge=2, le=8192, multiple_of=2)] = 128
    steps: Annotated[int, Meta(ge=1)] = 20_000  # at most, for one network
    patience: Annotated[int, Meta(ge=0)] = 2000  # steps without progress; 0 never stops early
    averaging: Annotated[float, Meta(ge=0, lt=1)] = 0.99  # 0 keeps the last weights, as the paper

    choices: ClassVar[Choices] = {
        "window": (7, 15, 30, 45, 75),
        "hidden": (8, 16, 32, 64),
        "learning_rate": (0.0005, 0.001, 0.002, 0.004, 0.008),
        "batch": (64, 128, 256),
    }

    def framing(self, training: TrainingSet) -> xr.Dataset:
        """Also the range of values trained on, outside which a network cannot be trusted."""
        framing = super().framing(training)
        early = super().windows(
            framing, training.sampled_anomalies[: training.validation], training.leads
        )
        familiar = np.nanpercentile(early.targets, FAMILIAR)
        return framing.assign(familiar=("bound", familiar))

    def windows(self, weights: xr.Dataset, record: Anomalies, leads: int) -> Windows:
        familiar = tuple(weights["familiar"].to_numpy().tolist())
        return replace(super().windows(weights, record, leads), familiar=familiar)

    def train(
        self,
        label: str,
        forward: engine.Forward,
        weights: Parameters,
        windows: Windows,
        samples: tuple[Points, Points],
        random: np.random.Generator,
    ) -> Trained:
        """Train on the first samples, and return the weights that did best on the second."""
        early, late = samples
        late = at_most(VALIDATION_SAMPLES, late if late.size else early, random)
        # Errors count relative to persistence's, or the long leads would drown out the first.
        loss_weights = 1 / windows.persistence_errors(at_most(20_000, early, random))
        truth, loss_weights = windows.truth(late), loss_weights / loss_weights.mean()

        def loss(candidate: Parameters) -> float:
            error = np.where(
                np.isnan(truth), 0, engine.run(forward, candidate, windows, late) - truth
            )
            with np.errstate(invalid="ignore"):
                return float(np.mean(loss_weights[:, None] * np.square(error, dtype=float)))

        state, steps, kept, progressed = engine.start(weights), 0, 0, 0
        first = least = mark = loss(weights)
        while steps < (end := min(self.steps, progressed + (self.patience or self.steps))):
            step(f"Training {label}", steps / end)
            points = random.choice(early, (ROUND, self.batch))
            state = engine.descend(
                forward, state, windows, points, loss_weights, self.learning_rate, self.averaging
            )
            steps, now = steps + ROUND, loss(state.average)
            if not now < DIVERGED * max(first, 1):
                raise Diverged(
                    f"Training {label} diverged after {steps} steps. "
                    f"Try a learning_rate below {self.learning_rate:g}."
                )
            if now < least:
                least, weights, kept = now, state.average, steps
            if now < mark * (1 - LEAST_GAIN):
                mark, progressed = now, steps
        return Trained(weights, steps, kept)


def pack(prefix: str, dim: str, networks: Sequence[Trained]) -> dict[str, Any]:
    """Networks of one shape as variables, stacked along `dim`."""
    arrays = {
        f"{prefix}.{key}": (
            (dim, f"{key}_out", f"{key}_in"),
            np.stack([n.weights[key] for n in networks]),
        )
        for key in networks[0].weights
    }
    return arrays | {
        f"{prefix}_steps": (dim, [network.steps for network in networks]),
        f"{prefix}_kept": (dim, [network.kept for network in networks]),
    }


def unpack(weights: xr.Dataset, prefix: str) -> list[Parameters]:
    stacks: dict[str, Any] = {
        str(name).removeprefix(f"{prefix}."): stack.to_numpy()
        for name, stack in weights.items()
        if str(name).startswith(f"{prefix}.")
    }
    return [dict(zip(stacks, own, strict=True)) for own in zip(*stacks.values(), strict=True)]
