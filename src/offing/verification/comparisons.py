"""Head to head: every two models compared at each lead, a ranking, and the spread over seeds."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.forecasting.forecaster import lead_axis
from offing.preprocessing.anomalies import Mask
from offing.verification.significance import TIE, Array, gain_interval, ratio

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

TINY = 1e-30  # keeps a divisor above zero


def pair_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset | None:
    """Each model against each other, as (model, other, lead), and over all leads together.

    The errors of a model that was fitted with several seeds are averaged over them.
    """
    if not checked.any():
        return None
    names, seed = list(backtest.sums_with_baselines(labels)), backtest.plan.seed
    errors = [_squared_errors(backtest, name) for name in names]  # each is (seed, lead, issue)
    weights = backtest.sums["persistence"].by_date.weight

    by_lead = np.full((4, len(names), len(names), checked.size), np.nan)
    for lead in np.flatnonzero(checked):
        at_lead = [of_model[:, lead, weights[lead] > 0] for of_model in errors]
        by_lead[..., lead] = _compare(at_lead, int(lead) + 1, seed)
    gain, low, high, distinct = by_lead
    totals = np.array([of_model.sum(axis=2).mean(axis=0) for of_model in errors])
    rmse = np.sqrt(ratio(totals, weights.sum(axis=1) * checked))

    # Over all leads, each counts relative to persistence's error, or the long ones would dominate.
    lead_weights = checked / checked.sum() / np.maximum(totals[names.index("persistence")], TINY)
    pooled = [(lead_weights @ of_model)[:, checked @ weights > 0] for of_model in errors]
    _, low_overall, _, distinct_overall = _compare(
        pooled, int(np.flatnonzero(checked)[-1]) + 1, seed
    )

    pairs = {
        "difference": rmse[:, None] - rmse,
        "difference_low": -high * rmse,
        "difference_high": -low * rmse,
        "gain": gain,
        "gain_low": low,
        "gain_high": high,
        "distinct": distinct == 1,
    }
    scores = xr.Dataset(
        {name: (("model", "other", "lead"), values) for name, values in pairs.items()},
        {"model": names, "other": names, "lead": lead_axis(checked.size)},
    )
    return scores.assign(
        relative_rmse=("model", np.sqrt(totals @ lead_weights)),
        distinct_overall=(("model", "other"), distinct_overall == 1),
        enough_days=np.isfinite(low_overall[np.triu_indices(len(names), 1)]).any(),
    )


def seed_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset | None:
    """The RMSE and the skill of each fit, as (model, seed, lead), if any model was repeated."""
    if not (repeated := [label for label in labels if label in backtest.repeats]):
        return None
    totals = np.array([_squared_errors(backtest, label).sum(axis=2) for label in repeated])
    persistence = backtest.sums["persistence"].by_date
    weights, reference = (
        sums.sum(axis=1) * checked for sums in (persistence.weight, persistence.squared_error)
    )
    dims, plan = ("model", "seed", "lead"), backtest.plan
    return xr.Dataset(
        {
            "rmse": (dims, np.sqrt(ratio(totals, weights))),
            "skill": (dims, 1 - np.sqrt(ratio(totals, reference))),
        },
        {
            "model": repeated,
            "seed": plan.seed + np.arange(plan.seeds),
            "lead": lead_axis(plan.days),
        },
    )


def _squared_errors(backtest: "Backtest", label: str) -> Array:
    fits = [backtest.sums[label], *backtest.repeats.get(label, ())]
    return np.array([sums.by_date.squared_error for sums in fits])


def _compare(errors: Sequence[Array], lead: int, seed: int) -> Array:
    """From each model's (seed, issue) squared errors, four (model, other) arrays.

    They are the gain, its two bounds, and whether the two models can be told apart. For that the
    interval must exclude zero, and every seed of one model must beat every seed of the other.
    """
    compared = np.zeros((4, len(errors), len(errors)))
    for one, other in combinations(range(len(errors)), 2):
        ours, theirs = errors[one].sum(axis=1), errors[other].sum(axis=1)
        gain = 1 - np.sqrt(ratio(ours.mean(), theirs.mean()))
        low, high = gain_interval(errors[one].mean(axis=0), errors[other].mean(axis=0), lead, seed)
        wins = low > TIE and ours.max() < theirs.min()
        distinct = wins or (high < -TIE and ours.min() > theirs.max())
        reverse = 1 - ratio(np.ones(3), 1 - np.array([gain, high, low]))
        compared[:, one, other] = gain, low, high, distinct
        compared[:, other, one] = *reverse, distinct
    return compared
