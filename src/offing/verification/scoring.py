"""Turn models' sums into a scorecard: scores by lead, cell and date, and gains over baselines."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from offing.executor.parallel import thread_map
from offing.forecasting.forecaster import ISSUED_ATTRS, lead_axis
from offing.io.dates import Dates
from offing.models.base.validation import MIN_ISSUES
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Mask
from offing.preprocessing.grid import Grid
from offing.verification.metrics import map_metrics, metrics
from offing.verification.scorecard import Scorecard
from offing.verification.significance import Array, gain_interval, ratio
from offing.verification.statistics import Statistics
from offing.verification.sums import Sums

Measure = Callable[[Statistics], dict[str, Array]]


def score_sums(
    sums: Mapping[str, Sums], grid: Grid, issued: Dates, attrs: dict[str, Any]
) -> Scorecard:
    """Score each model's sums. A lead with too few issue dates is left unscored, as unchecked."""
    names, points = list(sums), sums["persistence"].by_map.weight  # as (lead, issue)
    checked = np.count_nonzero(points, axis=1) >= MIN_ISSUES
    points = points * checked[:, None]

    def at_checked_leads(of_model: Statistics) -> Statistics:
        return of_model if checked.all() else Statistics(*np.array(of_model) * checked[:, None])

    def stacked(measure: Measure, of_models: Sequence[Statistics]) -> dict[str, Any]:
        """Each score as (model, lead, ...)."""
        each = thread_map(measure, of_models)
        return {key: np.stack([of_model[key] for of_model in each]) for key in each[0]}

    def scores(of_models: Sequence[Statistics]) -> dict[str, Any]:
        found = stacked(metrics, of_models)
        persistence = found["rmse"][names.index("persistence")]
        return found | {"skill": 1 - ratio(found["rmse"], persistence)}

    def dataset(arrays: Mapping[str, Any], coords: Mapping[str, Any]) -> xr.Dataset:
        dims, shape = ("model", "lead", *coords), arrays["rmse"].shape
        variables = {
            key: (dims, array if array.shape == shape else np.broadcast_to(array, shape).copy())
            for key, array in arrays.items()
        }
        labels = {"model": names, "lead": lead_axis(checked.size), **coords}
        return xr.Dataset(variables, labels, attrs)

    cell_sums = [at_checked_leads(model.by_cell) for model in sums.values()]
    by_cell = {key: grid.to_maps(array) for key, array in scores(cell_sums).items()}
    by_cell["n"] = np.zeros(by_cell["rmse"].shape, np.int32)
    by_cell["n"][..., grid.sea] = [of_model.weight for of_model in cell_sums]

    date_sums = [at_checked_leads(model.by_date) for model in sums.values()]
    by_map = stacked(map_metrics, [at_checked_leads(model.by_map) for model in sums.values()])
    by_date = scores(date_sums) | by_map | {"n": points.astype(np.int32)}

    by_lead = scores([Statistics(*(each.sum(axis=-1) for each in own)) for own in date_sums])
    for key, array in by_map.items():
        by_lead[key] = ratio(np.nansum(array, axis=-1), np.isfinite(array).sum(axis=-1))
    by_lead["n"] = points.sum(axis=1).astype(int)
    by_lead |= {"issue_dates": np.count_nonzero(points, axis=1), "checked": checked}
    squared_errors = np.stack([of_model.squared_error for of_model in date_sums])
    by_lead |= _gains(names, by_lead["rmse"], squared_errors, points > 0, attrs["seed"])
    return Scorecard(
        dataset(by_lead, {}),
        dataset(by_cell, grid.coords),
        dataset(by_date, {"issued": ("issued", issued.astype("M8[ns]"), ISSUED_ATTRS)}),
    )


def _gains(
    names: list[str], rmse: Array, squared_errors: Array, scored: Mask, seed: int
) -> dict[str, np.ndarray]:
    """Intervals on skill, and the gain over each lead's best baseline with its interval."""
    baselines = np.array([names.index(name) for name in BASELINES])
    best = baselines[rmse[baselines].argmin(axis=0)]
    bounds = np.empty((2, 2, *rmse.shape))
    for model, lead in np.ndindex(rmse.shape):
        errors = squared_errors[:, lead, scored[lead]]
        for kind, other in enumerate((names.index("persistence"), best[lead])):
            interval = gain_interval(errors[model], errors[other], lead + 1, seed)
            bounds[kind, :, model, lead] = interval
    (skill_low, skill_high), (gain_low, gain_high) = bounds
    return {
        "skill_low": skill_low,
        "skill_high": skill_high,
        "baseline": np.where(scored.any(axis=1), np.array(names)[best], ""),
        "gain": 1 - ratio(rmse, rmse[baselines].min(axis=0)),
        "gain_low": gain_low,
        "gain_high": gain_high,
    }
