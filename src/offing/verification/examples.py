"""The best forecast of a backtest and the worst, as whole maps beside what was observed."""

import numpy as np
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.forecasting.forecaster import Forecaster, lead_axis
from offing.io.dates import DAY
from offing.preprocessing.record import Record
from offing.verification.targets import Targets

# An example has at least this share of the points of the best-observed issue date. A judgement.
LEAST_SHARE = 0.8


def best_and_worst(
    forecaster: Forecaster,
    targets: Targets[Record],
    scores: xr.Dataset,
    climatology: FixedClimatology,
) -> xr.Dataset:
    """`forecast` and `observed` anomalies as (case, lead, lat, lon), by (lead, issued) scores."""
    record, leads = targets.record, lead_axis(forecaster.leads)
    has_every_lead = (scores["n"] > 0).all("lead").to_numpy()
    points = scores["n"].sum("lead").to_numpy() * (has_every_lead | ~has_every_lead.any())
    error = (scores["rmse"] ** 2).mean("lead").where(points > LEAST_SHARE * points.max())
    issues, cases = targets.issues[[np.nanargmin(error), np.nanargmax(error)]], []
    for issue in issues:
        past = record[max(issue + 1 - forecaster.lookback, 0) : issue + 1]
        (forecast,) = forecaster.predict(past, np.array([len(past) - 1]))
        observed = np.full_like(forecast, np.nan)
        later = targets.truth[issue + 1 : issue + 1 + leads.size].values().T
        observed[: len(later)] = later
        maps = record.grid.to_maps(np.stack([forecast, observed]))
        cases.append(maps - climatology.on(record.dates[issue] + leads.values * DAY))
    dims, (forecasts, observations) = ("case", "lead", "lat", "lon"), np.stack(cases, 1)
    coords = {"lead": leads, "issued": ("case", record.dates[issues].astype("M8[ns]"))}
    return xr.Dataset(
        {"forecast": (dims, forecasts), "observed": (dims, observations)},
        coords | record.grid.coords,
        {"climatology": climatology.name},
    )
