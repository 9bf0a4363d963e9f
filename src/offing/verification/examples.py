"""Whole maps from a backtest: any issue days' forecasts, and the best and the worst of all."""

import numpy as np
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.forecasting.forecaster import LEAD_ATTRS, Forecaster
from offing.forecasting.predictor import Predictor
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.tiled import Days
from offing.preprocessing.record import Record
from offing.verification.observations import Observations


def forecasts_from(forecaster: Forecaster, record: Record, issues: Days) -> Values:
    """Whole values as (issue, lead, cell), in the cells seen on each issue day."""
    own = forecaster.predictor
    return record.gather(_forecast, own, issues, forecaster.leads, axes=[2], reads=own.needs)[0]


def best_and_worst(
    forecaster: Forecaster,
    answers: Observations[Record],
    errors: xr.Dataset,
    base: FixedClimatology,
) -> xr.Dataset:
    """`forecast` and `observed` anomalies as (case, lead, lat, lon), by (lead, issued) scores."""
    record, leads = answers.record, np.arange(1, forecaster.leads + 1, dtype=np.int32)
    scored = errors["n"].sum("lead").to_numpy()
    complete = (errors["n"] > 0).all("lead").to_numpy()  # an example must have every lead's truth
    scored = scored * (complete | ~complete.any())
    error = np.where(scored > 0.8 * scored.max(), (errors["rmse"] ** 2).mean("lead"), np.nan)
    issues, cases = answers.issues[[np.nanargmin(error), np.nanargmax(error)]], []
    for issue in issues:
        past = record[max(issue + 1 - forecaster.memory, 0) : issue + 1]
        (forecast,) = forecasts_from(forecaster, past, np.array([len(past) - 1]))
        seen = answers.truth[issue + 1 : issue + 1 + leads.size].values().T
        observed = np.pad(seen, ((0, leads.size - len(seen)), (0, 0)), constant_values=np.nan)
        usual = base.on(record.dates[issue] + leads * DAY)
        cases.append(record.grid.to_maps(np.stack([forecast, observed])) - usual)
    dims, maps = ("case", "lead", "lat", "lon"), np.stack(cases, 1)
    coords = {
        "lead": ("lead", leads, LEAD_ATTRS),
        "issued": ("case", record.dates[issues].astype("M8[ns]")),
    }
    return xr.Dataset(
        {"forecast": (dims, maps[0]), "observed": (dims, maps[1])},
        coords | record.grid.coords,
        {"climatology": base.name},
    )


def _forecast(tile: Record, predictor: Predictor, issues: Days, leads: int) -> list[Values]:
    """Whole values as (issue, lead, cell), in the cells seen on each issue day."""
    record = tile.anomalies
    values = np.empty((issues.size, leads, len(record.values)), np.float32)
    for days, anomalies in predictor.blocks(record, issues, leads):
        for lead, own in enumerate(anomalies):
            whole = own + record.climatology.on(record.dates[days] + (lead + 1) * DAY)
            values[np.searchsorted(issues, days), lead] = np.where(
                record.observed[:, days], whole, np.nan
            ).T
    return [values]
