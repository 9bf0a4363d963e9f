"""`auto`: `local`, moved towards the best free baseline as far as the validation days support."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from offing.fields.quantities import Values
from offing.models.anomalies import Anomalies
from offing.models.baselines import Climatology, Damped, Persistence
from offing.models.contract import Days, Fit, Model, Needs, Task
from offing.models.local.model import Local
from offing.models.validation import validation_counts, validation_errors

MEMBERS: tuple[Model, ...] = (Local(), Persistence(), Damped(), Climatology())

# The independent validation forecasts that it takes to move halfway to the blend they favour.
# Switching outright to whichever did best follows noise, and loses to `local` alone.
PRIOR_FORECASTS = 20


@dataclass(frozen=True)
class Auto:
    """The default model."""

    name: ClassVar[str] = "auto"

    def needs(self, weights: xr.Dataset) -> Needs:
        return Local().needs(_unpack(weights, Local.name))

    def fit(self, task: Task) -> Fit:
        finals, trials = zip(*(member.fit(task) for member in MEMBERS), strict=True)
        blend = _blend(trials, task)
        return Fit(_pack(blend, finals), _pack(blend, trials))

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        forecasts = np.zeros((leads, len(past.values), issues.size), np.float32)
        blend = weights["blend"].to_numpy()
        for number, member in enumerate(MEMBERS):
            shares = blend[:, number]
            if shares.any():
                own = member.predict(_unpack(weights, member.name), past, issues, leads)
                for lead in np.flatnonzero(shares):
                    forecasts[lead] += shares[lead] * own[lead]
        return forecasts


def _blend(trials: Sequence[xr.Dataset], task: Task) -> Values:
    """The members' shares as (lead, member). A lead too long to validate takes the last one's."""
    products = np.zeros((task.leads, len(MEMBERS), len(MEMBERS)))
    root_area = np.sqrt(task.training.grid.area)[:, None]
    streams = (validation_errors(*pair, task) for pair in zip(MEMBERS, trials, strict=True))
    for blocks in zip(*streams, strict=True):
        errors = np.stack([(error * root_area).ravel() for _, error in blocks])
        products[blocks[0][0] - 1] += np.vecdot(errors[:, None], errors)

    blend = np.zeros((task.leads, len(MEMBERS)), np.float32)
    for lead, counts in enumerate(validation_counts(task), 1):
        sums = products[lead - 1]
        rival = 1 + np.diagonal(sums)[1:].argmin()
        apart = sums[0, 0] - 2 * sums[0, rival] + sums[rival, rival]
        favoured = np.clip((sums[0, 0] - sums[0, rival]) / apart, 0, 1) if apart > 0 else 0
        independent = counts.max() / lead
        blend[lead - 1 :] = 0
        blend[lead - 1 :, rival] = favoured * independent / (independent + PRIOR_FORECASTS)
    blend[:, 0] = 1 - blend.sum(axis=1)
    return blend


def _pack(blend: Values, members: Sequence[xr.Dataset]) -> xr.Dataset:
    names = [member.name for member in MEMBERS]
    arrays = {
        f"{name}.{key}": array
        for name, weights in zip(names, members, strict=True)
        for key, array in weights.items()
    }
    return xr.Dataset({"blend": (("lead", "member"), blend), **arrays}, {"member": names})


def _unpack(weights: xr.Dataset, name: str) -> xr.Dataset:
    parts = {key: str(key).partition(".") for key in weights}
    return xr.Dataset(
        {own: weights[key] for key, (owner, _, own) in parts.items() if owner == name}
    )
