"""Gather the scores of all the outlooks that were asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from offing.diagnostics.outlooks.request import AREAS, DRIFT, EDDIES, HEAT_STRESS, WEEKLY
from offing.forecasting.forecaster import lead_axis
from offing.preprocessing.anomalies import Days, Mask
from offing.progress import step
from offing.verification.outlooks.cases import Case

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

# Each test forecast needs a whole ensemble, so the issue dates are evenly spaced. There are as many
# as give so many forecast values, within these bounds. All are judgements.
PLACE_VALUES, PLACE_ISSUES = 5_000_000, (12, 150)
FLOW_VALUES, FLOW_ISSUES = 3_000_000, (12, 60)


def outlook_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset | None:
    """As (model, case, lead), for the best tested model. A case is an outlook at a place."""
    kept, fitted = backtest.thresholds.keys(), [x for x in labels if x in backtest.plan.names]
    if not (fitted and checked.any() and kept & {AREAS, WEEKLY, HEAT_STRESS, EDDIES, DRIFT}):
        return None
    step("Testing the outlooks")
    label = backtest.scorecard(fitted).best_model if fitted[1:] else fitted[0]
    cases: list[tuple[Case, Days]] = []
    if kept & {AREAS, WEEKLY, HEAT_STRESS}:
        from offing.verification.outlooks.places import place_cases

        issues = _spaced_issues(backtest, PLACE_VALUES, PLACE_ISSUES)
        cases += [(case, issues) for case in place_cases(backtest, label, issues)]
    if kept & {EDDIES, DRIFT}:
        from offing.verification.outlooks.flow import flow_cases  # numba is slow to import

        issues = _spaced_issues(backtest, FLOW_VALUES, FLOW_ISSUES)
        cases += [(case, issues) for case in flow_cases(backtest, label, issues)]
    rows = []
    for case, issues in cases:
        scores = case.scores(checked, float(np.diff(issues).mean()), backtest.plan.seed)
        labels_of_case = {name: getattr(case, name) for name in ("outlook", "place", "measure")}
        row = xr.Dataset({k: ("lead", own) for k, own in scores.items()}, {"lead": case.leads})
        empty = {"n": 0, "baseline": "", "skilful_until": 0}
        row = row.reindex(lead=lead_axis(checked.size), fill_value=empty)
        rows.append(row.assign_coords(labels_of_case))
    if not rows:
        return None
    joined = xr.concat(rows, "case", coords=["outlook", "place", "measure"])
    return joined.expand_dims(model=[label])


def _spaced_issues(backtest: "Backtest", values: int, bounds: tuple[int, int]) -> Days:
    record, issues = backtest.targets.record, backtest.targets.issues
    issues = issues[record.has_map[issues]]
    count = np.clip(values // (backtest.plan.days * record.grid.size), *bounds)
    return np.unique(issues[np.linspace(0, issues.size - 1, count).astype(int)])
