"""`auto`: `local`, and as much of other forecasts as the validation days support."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.parallel import thread_map
from offing.executor.tiles import select_cells
from offing.io.quantities import SEA_LEVELS, Values
from offing.models.base.changes import measure_changes
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.nesting import member_of, with_member
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.base.validation import smoothed_over_leads
from offing.models.drift import Drift
from offing.models.registry import create_model
from offing.models.ridge.model import Local, fit_default
from offing.preprocessing.anomalies import Days
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record

# The members that each effort adds to `local`.
MEMBERS = {1: ("damped", "persistence"), 2: ("convnet", "ged", "eof-ann"), 3: ("cens", "gbdt")}

# Sea level goes without these at effort 2. They read one cell alone, and take minutes.
NOT_FOR_SEA_LEVEL = ("ged",)

# The constants of the prior were chosen on days before the test days of the benchmark cases.

# So many independent validation forecasts count as much as the prior. Switching outright to
# whichever member did best would follow noise.
PRIOR_FORECASTS = 200

# In the prior, `damped` has this share times the root of the lead, as its errors partly cancel
# those of `local`. The share is halved on a record of so many days.
DAMPED_SHARE, HALVING_DAYS = 0.1, 1100

# In the prior, `convnet` takes the place of `local` on smooth maps, which did best on validation
# days of sea level. It has half the weight on a region of so many cells, which is a judgement.
HALVING_CELLS = 100

# The members are compared on about so many cell-days, within this range of cells. One that never
# has this share is left out, which saves its time. All are judgements.
COMPARED_VALUES, COMPARED_CELLS, LEAST_SHARE = 50_000, (50, 300), 0.02


@dataclass
class Auto(TiledModel):
    """The default model: a weighted mean of its members' forecasts, with weights by lead."""

    name = "auto"

    effort: Annotated[int, Meta(ge=1, le=3)] = 1  # above 1, networks join the blend

    @cached_property
    def members(self) -> list[tuple[Values, TiledModel]]:
        """`local`, and each other member in use, with its share of the forecast by lead."""
        names, shares = self.weights["member"].values.tolist(), self.weights["blend"].values.T
        return [
            (share, member_of(self.weights, _member(name)))
            for name, share in zip(names, shares, strict=True)
            if share.any() or name == Local.name
        ]

    @property
    def needs(self) -> Needs:
        return Needs().including(*(member.needs for _, member in self.members))

    @property
    def is_quick(self) -> bool:
        return self.effort == 1

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        names = [Local.name, *(name for level in range(self.effort) for name in MEMBERS[level + 1])]
        if self.effort == 2 and training.record.variable in SEA_LEVELS:
            names = [name for name in names if name not in NOT_FOR_SEA_LEVEL]
        others = (_member(name).fit_tiles(training) for name in names[1:])
        finals, held_out = zip(training.once(fit_default), *others, strict=True)
        needs = Needs().including(*(member.needs for member in held_out))
        stops_early = any(member.stops_early for member in held_out)
        unseen = training.after_early_stopping if stops_early else training
        record, first = unseen.validation_record(needs.lookback)
        cells = record.grid.sample(
            np.clip(COMPARED_VALUES // (len(record) - first), *COMPARED_CELLS)
        )
        first_issue = max(first, needs.history - 1)
        arguments = select_cells(list(held_out), cells), first_issue, training.leads
        (products,) = map_histories(_products, record, needs, *arguments, axes=[None], cells=cells)
        prior = np.zeros((training.leads, len(names)))
        prior[:, names.index("damped")] = _damped_share(training)
        if "convnet" in names:
            prior[:, names.index("convnet")] = _convnet_share(training)
        blend = _blend(products, prior, int(record.has_map[first:].sum()))
        held_out_blend = self.with_weights(_pack(blend, held_out))
        held_out_blend.stops_early = stops_early
        return self.with_weights(_pack(blend, finals)), held_out_blend

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        (own_shares, local), *others = self.members
        forecasts = local.predict_tile(past, issues, leads)
        parts = [(shares, member.predict_tile(past, issues, leads)) for shares, member in others]

        def blend(lead: int) -> None:
            forecasts[lead] *= own_shares[lead]
            for shares, part in parts:
                forecasts[lead] += shares[lead] * part[lead]

        thread_map(blend, range(leads))
        return forecasts

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset:
        return self.weights[["blend"]].assign_coords(lead=np.arange(1, leads + 1, dtype=np.int32))


def _member(name: str) -> TiledModel:
    return Drift() if name == Drift.name else create_model(name)


def _products(
    history: History, members: Sequence[TiledModel], first: int, leads: int
) -> list[np.ndarray]:
    """By lead, the inner products of `local`'s error and of each other member's less that."""
    count = len(members)
    products, root_area = np.zeros((leads, count, count)), np.sqrt(history.grid.area)[:, None]
    issues = np.arange(first, len(history))
    streams = (predict_blocks(member, history, issues, leads) for member in members)
    for blocks in zip(*streams, strict=True):
        outcomes = Outcomes(history, blocks[0][0], leads)
        for lead in range(leads):
            rows = np.stack([outcomes.errors(forecasts[lead], lead + 1) for _, forecasts in blocks])
            rows[1:] -= rows[0]
            rows *= root_area
            flat = rows.reshape(count, -1)
            products[lead] += np.vecdot(flat[:, None], flat)
    return [products]


def _damped_share(training: TrainingSet) -> np.ndarray:
    """By lead. It is zero for sea level and smooth maps, whose motion `damped` cannot follow."""
    if training.record.variable in SEA_LEVELS:
        return np.zeros(training.leads)
    share = DAMPED_SHARE * training.trust_in_climatology * np.sqrt(np.arange(1, training.leads + 1))
    share *= 1 - training.once(measure_changes).smoothness
    return np.asarray(share / (1 + (training.record.has_map.sum() / HALVING_DAYS) ** 2))


def _convnet_share(training: TrainingSet) -> float:
    """It is zero for noisy temperature and for a single point, which show no motion to follow."""
    neighbours = training.record.grid.size - 1
    is_sea_level = training.record.variable in SEA_LEVELS
    smoothness = 1 if is_sea_level else training.once(measure_changes).smoothness
    return smoothness * neighbours / (neighbours + HALVING_CELLS)


def _blend(products: np.ndarray, prior: np.ndarray, days: int) -> Values:
    """Shares as (lead, member): least squares, shrunk towards the prior, with none negative.

    The first member is `local`, which takes whatever the others leave.
    """
    from scipy.optimize import nnls  # slow to import

    others = np.zeros((len(products), products.shape[1] - 1))
    for lead, sums in enumerate(products, 1):
        penalty = sums[1:, 1:] * PRIOR_FORECASTS * lead / max(days - lead, 1)
        matrix, target = sums[1:, 1:] + penalty, penalty @ prior[lead - 1, 1:] - sums[0, 1:]
        matrix += np.eye(len(matrix)) * (1e-6 * (sums[0, 0] + np.trace(matrix)) + 1e-30)
        root = np.linalg.cholesky(matrix)
        shares = nnls(root.T, np.linalg.solve(root, target))[0]
        validated = sums[0, 0] > 0
        others[lead - 1] = shares / max(shares.sum(), 1) if validated else prior[lead - 1, 1:]
    others = smoothed_over_leads(others)
    others *= others.max(axis=0) >= LEAST_SHARE
    return np.column_stack([1 - others.sum(axis=1), others]).astype(np.float32)


def _pack(blend: Values, members: Sequence[TiledModel]) -> xr.Dataset:
    """The shares, with the weights of the members that are in use."""
    names = [member.name for member in members]
    packed = xr.Dataset({"blend": (("lead", "member"), blend)}, {"member": names})
    for member, shares in zip(members, blend.T, strict=True):
        if shares.any() or member.name == Local.name:
            packed = with_member(packed, member)
    return packed
