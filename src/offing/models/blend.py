"""`auto`: `local`, and as much of other forecasts as the validation days support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.forecasting.predictor import Predictor
from offing.io.quantities import SEA_LEVELS, Values
from offing.models.base.changes import measure_changes
from offing.models.base.tiled import Days, Fit, Model, Needs, TrainingSet
from offing.models.base.validation import smoothed_over_leads, validation_days, validation_errors
from offing.models.drift import Drift
from offing.models.registry import create_models
from offing.models.ridge.model import Local
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.record import Record, cut

RIVALS = {1: ("damped", "persistence"), 2: ("ged", "eof-ann"), 3: ("cens", "gbdt")}  # by effort

WEIGHED_CELLS = 300

# How many independent validation forecasts count as much as the prior.
# Switching outright to whichever member did best follows noise.
PRIOR_FORECASTS = 200

# In the prior, `damped` has this share times the root of the lead, as their errors partly cancel.
# It is halved on a record of so many days. Both were chosen on days before the benchmarks'.
DAMPED_SHARE, HALVING_DAYS = 0.1, 1100

LEAST_SHARE = 0.02  # a member that never has this much is left out, which saves its time


@dataclass(frozen=True)
class Auto:
    """The default model."""

    name: ClassVar[str] = "auto"

    effort: Annotated[int, Meta(ge=1, le=3)] = 1  # above 1, networks join the blend

    @property
    def stops_early(self) -> bool:
        return self.effort > 1

    def needs(self, weights: xr.Dataset) -> Needs:
        return _joint([member.needs(own) for _, member, own in _in_use(weights)])

    def fit(self, training: TrainingSet) -> Fit:
        names = [Local.name, *(name for level in range(self.effort) for name in RIVALS[level + 1])]
        fits, cells = (
            [_member(name).fit(training) for name in names],
            training.record.grid.sample(WEIGHED_CELLS),
        )
        trials = [
            Predictor(_member(name), cut(fit.trial, cells))
            for name, fit in zip(names, fits, strict=True)
        ]
        record, first = validation_days(
            training.unseen_by(self), max(trial.memory for trial in trials)
        )
        reads = _joint([trial.needs for trial in trials])
        (products,) = record.gather(
            _products, trials, first, training.leads, axes=[None], reads=reads, cells=cells
        )
        prior = np.zeros((training.leads, len(names)))
        prior[:, names.index("damped")] = _damped_share(training)
        blend = _blend(products, prior, int(record.mapped[first:].sum()))
        return Fit(*(pack_members(names, blend, each) for each in zip(*fits, strict=True)))

    def predict(self, weights: xr.Dataset, past: Anomalies, issues: Days, leads: int) -> Values:
        forecasts = np.zeros((leads, len(past.values), issues.size), np.float32)
        for shares, member, own in _in_use(weights):
            part = member.predict(own, past, issues, leads)
            for lead in np.flatnonzero(shares):
                forecasts[lead] += shares[lead] * part[lead]
        return forecasts

    def explain(self, weights: xr.Dataset, record: Record, issues: Days, leads: int) -> xr.Dataset:
        return weights[["blend"]].assign_coords(lead=np.arange(1, leads + 1, dtype=np.int32))


def _member(name: str) -> Model:
    return Drift() if name == Drift.name else create_models([name], {})[0]


def _joint(wants: Sequence[Needs]) -> Needs:
    return Needs(*map(max, zip(*wants, strict=True)))


def _products(
    tile: Record, members: Sequence[Predictor], first: int, leads: int
) -> list[np.ndarray]:
    """By lead, the inner products of `local`'s error and of each rival less `local`."""
    record, count = tile.anomalies, len(members)
    products, root_area = np.zeros((leads, count, count)), np.sqrt(record.grid.area)[:, None]
    first = max(first, *(member.history - 1 for member in members))
    streams = (validation_errors(member, record, first, leads) for member in members)
    for blocks in zip(*streams, strict=True):
        lead = blocks[0][0]
        rows = np.stack([errors for *_, errors in blocks])
        rows[1:] -= rows[0]
        flat = (rows * root_area).reshape(count, -1)
        products[lead - 1] += np.vecdot(flat[:, None], flat)
    return [products]


def _damped_share(training: TrainingSet) -> np.ndarray:
    """By lead. It is zero for sea level and smooth maps, whose motion `damped` cannot follow."""
    share = DAMPED_SHARE * training.trust_in_climatology * np.sqrt(np.arange(1, training.leads + 1))
    share *= (training.record.variable not in SEA_LEVELS) * (
        1 - training.once(measure_changes).smoothness
    )
    return np.asarray(share / (1 + (training.record.mapped.sum() / HALVING_DAYS) ** 2))


def _blend(products: np.ndarray, prior: np.ndarray, days: int) -> Values:
    """Shares as (lead, member): least squares, drawn towards the prior, with none negative."""
    from scipy.optimize import nnls  # slow to import

    rivals = np.zeros((len(products), products.shape[1] - 1))
    for lead, sums in enumerate(products, 1):
        pull = sums[1:, 1:] * PRIOR_FORECASTS * lead / max(days - lead, 1)
        matrix, target = sums[1:, 1:] + pull, pull @ prior[lead - 1, 1:] - sums[0, 1:]
        matrix += np.eye(len(matrix)) * (1e-6 * (sums[0, 0] + np.trace(matrix)) + 1e-30)
        root = np.linalg.cholesky(matrix)
        shares = nnls(root.T, np.linalg.solve(root, target))[0]
        validated = sums[0, 0] > 0
        rivals[lead - 1] = shares / max(shares.sum(), 1) if validated else prior[lead - 1, 1:]
    rivals = smoothed_over_leads(rivals)
    rivals *= rivals.max(axis=0) >= LEAST_SHARE
    return np.column_stack([1 - rivals.sum(axis=1), rivals]).astype(np.float32)


def pack_members(names: Sequence[str], blend: Values, members: Sequence[xr.Dataset]) -> xr.Dataset:
    """One dataset, in which a member's arrays, dimensions and attributes begin with its name."""
    packed = xr.Dataset({"blend": (("lead", "member"), blend)}, {"member": list(names)})
    for name, shares, own in zip(names, blend.T, members, strict=True):
        if shares.any() or name == Local.name:
            keys = {*own.variables, *own.dims} - {"lead", "cell"}
            packed = packed.merge(
                own.rename({key: f"{name}.{key}" for key in keys}).drop_attrs(deep=False)
            )
            packed.attrs |= {f"{name}.{key}": value for key, value in own.attrs.items()}
    return packed


def _in_use(weights: xr.Dataset) -> Iterator[tuple[Values, Model, xr.Dataset]]:
    for name, shares in zip(
        weights["member"].to_numpy().tolist(), weights["blend"].to_numpy().T, strict=True
    ):
        if shares.any() or name == Local.name:
            own = weights[[key for key in weights if str(key).startswith(f"{name}.")]]
            keys = {*own.variables, *own.dims}
            own = own.rename(
                {key: str(key).removeprefix(f"{name}.") for key in keys if "." in str(key)}
            )
            own.attrs = {
                k.removeprefix(f"{name}."): v
                for k, v in weights.attrs.items()
                if k.startswith(f"{name}.")
            }
            yield shares, _member(name), own
