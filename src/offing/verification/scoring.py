"""Turn models' sums into a scorecard: scores by lead, cell and date, and gains over baselines."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from offing.forecasting.forecaster import ISSUED_ATTRS, lead_axis
from offing.io.dates import Dates
from offing.models.base.validation import MIN_ISSUES
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Mask
from offing.preprocessing.grid import Grid
from offing.verification.metrics import map_metrics, metrics
from offing.verification.scorecard import Scorecard
from offing.verification.significance import Array, gain_interval, ratio
from offing.verification.statistics import Statistics, Sums


def score_sums(
    sums: Mapping[str, Sums], grid: Grid, issued: Dates, attrs: dict[str, Any]
) -> Scorecard:
    """Score each model's sums. A lead with too few issue dates is left unscored, as unchecked."""
    names, points = list(sums), sums["persistence"].by_map.weight  # as (lead, issue)
    checked = np.count_nonzero(points, axis=1) >= MIN_ISSUES
    points = points * checked[:, None]

    def stacked(of_models: Iterable[Statistics]) -> Statistics:
        """As (model, lead, ...), with nothing at the unchecked leads."""
        return Statistics(*np.stack(list(of_models), axis=1) * checked[:, None])

    def scores(totals: Statistics) -> dict[str, Any]:
        found = metrics(totals)
        persistence = found["rmse"][names.index("persistence")]
        return found | {"skill": 1 - ratio(found["rmse"], persistence)}

    def dataset(arrays: Mapping[str, Any], coords: Mapping[str, Any]) -> xr.Dataset:
        dims, shape = ("model", "lead", *coords), arrays["rmse"].shape
        variables = {k: (dims, np.broadcast_to(array, shape).copy()) for k, array in arrays.items()}
        labels = {"model": names, "lead": lead_axis(checked.size), **coords}
        return xr.Dataset(variables, labels, attrs)

    cell_sums = stacked(model.by_cell for model in sums.values())
    by_cell = {key: grid.to_maps(array) for key, array in scores(cell_sums).items()}
    by_cell["n"] = np.nan_to_num(grid.to_maps(cell_sums.weight)).astype(np.int32)

    date_sums = stacked(model.by_date for model in sums.values())
    by_map = map_metrics(stacked(model.by_map for model in sums.values()))
    by_date = scores(date_sums) | by_map | {"n": points.astype(np.int32)}

    by_lead = scores(Statistics(*np.sum(date_sums, axis=-1)))
    for key, array in by_map.items():
        by_lead[key] = ratio(np.nansum(array, axis=-1), np.isfinite(array).sum(axis=-1))
    by_lead["n"] = points.sum(axis=1).astype(int)
    by_lead |= {"issue_dates": np.count_nonzero(points, axis=1), "checked": checked}
    by_lead |= _gains(names, by_lead["rmse"], date_sums.squared_error, points > 0, attrs["seed"])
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
