"""Fit on the early days, forecast the late ones, and score beside the free baselines."""

import json
from collections.abc import Sequence
from typing import Any

import xarray as xr

from offing.fields.assemble import as_field
from offing.fields.dates import DateLike, dates_of
from offing.models.anomalies import Anomalies
from offing.models.registry import BASELINES, create_models, settings_of
from offing.models.training import check_request, train
from offing.progress import step
from offing.verify.scorecard import Scorecard, make_scorecard
from offing.verify.splits import split_days
from offing.verify.statistics import sum_errors


def backtest(
    field: xr.DataArray,
    models: str | Sequence[str] = "auto",
    days: int = 7,
    test_from: DateLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> Scorecard:
    """Score models on the days from `test_from` on (by default the last 15%), which they never saw.

    The baselines are always included. Each further keyword is a setting of the models that have it.
    """
    names = (
        [name.strip() for name in models.split(",")] if isinstance(models, str) else list(models)
    )
    check_request(days, seed)
    baselines = create_models([name for name in BASELINES if name not in names], {})
    candidates = create_models(names, settings) + baselines
    field = as_field(field)
    dates = dates_of(field)
    first, issues = split_days(field, days, test_from)

    forecasters = train(field[:first], candidates, days, seed)
    leader = forecasters[0]
    record = Anomalies.of(field, leader.grid, leader.normal)
    sums = {}
    for number, forecaster in enumerate(forecasters):
        step(f"Testing on {dates[first]} to {dates[-1]}", number / len(forecasters))
        sums[forecaster.model.name] = sum_errors(forecaster, record, issues)

    attrs = field.attrs | leader.description()
    attrs["model"] = ",".join(dict.fromkeys(names))
    attrs["settings"] = json.dumps(
        {each.name: json.loads(settings_of(each)) for each in candidates}
    )
    attrs |= {"test_start": str(dates[first]), "test_end": str(dates[-1])}
    return make_scorecard(sums, leader.grid, dates[issues], attrs)
