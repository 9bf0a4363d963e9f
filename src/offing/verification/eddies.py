"""Score the eddies of forecast maps against the observed ones: hits, misses and false alarms."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE, Finder
from offing.diagnostics.eddies.outlines import Outlines, distances_km
from offing.diagnostics.eddies.pairing import neighbours, pair_off, places
from offing.executor.tiles import map_tiles
from offing.forecasting.forecaster import lead_axis
from offing.io.quantities import Values
from offing.preprocessing.anomalies import Days, Mask
from offing.preprocessing.record import Record
from offing.progress import step
from offing.verification.significance import ratio

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

# A forecast eddy is a hit if its centre is within the observed radius, or within so many km. That
# is about one cell of an altimetry map.
MIN_HIT_RADIUS_KM = 30

# An eddy lasts for weeks, so evenly spaced issue dates tell nearly as much as all of them. Their
# maps hold at most so many values (48 MB), within this range of dates. These are judgements.
MAX_MAP_VALUES, MIN_ISSUE_DATES, MAX_ISSUE_DATES = 12_000_000, 12, 120


def eddy_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset:
    """Counts and distances as (model, lead), which are 0 and NaN at leads not `checked`."""
    step("Scoring the eddies")
    forecasters = {label: backtest.tested[label] for label in (*labels, "persistence")}
    targets = backtest.targets.with_lookback(max(f.lookback for f in forecasters.values()))
    record, truth, leads = targets.record, targets.truth, lead_axis(checked.size)
    covered = True if targets.covered is None else targets.covered.any(axis=0)
    issues = targets.issues[record.has_map[targets.issues] & covered]
    most_dates = max(MAX_MAP_VALUES // (leads.size * record.grid.sea.size), MIN_ISSUE_DATES)
    issues = issues[:: max(1, ceil(issues.size / min(most_dates, MAX_ISSUE_DATES)))]

    # A case is an issue date and a lead.
    target_days = issues[:, None] + leads.values
    scored = np.pad(truth.has_map, (0, leads.size))[target_days] & checked
    cases = np.flatnonzero(scored)
    observed = _eddies_of_cases(truth, target_days[scored], cases)
    rows = []
    for label, forecaster in forecasters.items():
        if label == "persistence":  # whose map is the same at every lead
            forecast = _eddies_of_cases(record, issues[cases // leads.size], cases)
        else:
            forecast = _find_eddies(record, forecaster.predict(record, issues)[scored])
            forecast["case"] = cases[forecast["day"]]
        rows.append(_compare(observed, forecast, leads.size))
    scores = {name: (("model", "lead"), [row[name] for row in rows]) for name in rows[0]}
    dataset = xr.Dataset(scores, {"model": list(forecasters), "lead": leads})
    return dataset.assign(issue_dates=("lead", scored.sum(axis=0)))


def _eddies_of_cases(record: Record, days: Days, cases: np.ndarray) -> pd.DataFrame:
    """The eddies on each case's day. An eddy gets a row for every case that has its day."""
    days, day_of_case = np.unique(days, return_inverse=True)
    (maps,) = map_tiles(_values_on, record, days, axes=[1])
    table = pd.DataFrame({"case": cases, "day": day_of_case})
    return table.merge(_find_eddies(record, maps), on="day")


def _find_eddies(record: Record, values: Values) -> pd.DataFrame:
    return Finder().find(record.grid.to_maps(values), record.grid.lat, record.grid.lon)


def _values_on(tile: Record, days: Days) -> list[Values]:
    return [tile.values()[:, days].T]


def _compare(observed: pd.DataFrame, forecast: pd.DataFrame, leads: int) -> dict[str, np.ndarray]:
    """Pair the eddies of each case and sign, nearest first, and score the pairs at each lead.

    Weak eddies are paired too, so that a forecast eddy just too weak to count is not a miss.
    """
    tree = KDTree(places(forecast, forecast["case"].to_numpy()), balanced_tree=False)
    observed_row, forecast_row, km = neighbours(tree, places(observed, observed["case"].to_numpy()))
    radius = np.maximum(observed["radius_km"].to_numpy(), MIN_HIT_RADIUS_KM)
    near = np.flatnonzero(km <= radius[observed_row])
    order = near[np.argsort(km[near], kind="stable")]
    partner_of_observed = np.full(len(observed), -1)
    partner_of_forecast = np.full(len(forecast), -1)
    pair_off(observed_row[order], forecast_row[order], partner_of_observed, partner_of_forecast)

    observed_amplitude = observed["amplitude_m"].to_numpy()
    forecast_amplitude = forecast["amplitude_m"].to_numpy()
    is_counted = observed_amplitude >= COUNTED_AMPLITUDE
    is_false_alarm = (partner_of_forecast < 0) & (forecast_amplitude >= COUNTED_AMPLITUDE)
    is_hit = (partner_of_observed[observed_row] == forecast_row) & is_counted[observed_row]
    observed_row, forecast_row = observed_row[is_hit], forecast_row[is_hit]
    outlines = Outlines.of(pd.concat([observed[["outline"]], forecast[["outline"]]]))
    outline_km = distances_km(outlines, observed_row, len(observed) + forecast_row)

    def by_lead(eddies: pd.DataFrame, rows: np.ndarray, values: Any = None) -> np.ndarray:
        """Count some rows at each lead, or sum their values."""
        return np.bincount(eddies["case"].to_numpy()[rows] % leads, values, leads)

    over_hits = partial(by_lead, observed, observed_row)
    hits, counted = over_hits(), by_lead(observed, is_counted)
    false_alarms = by_lead(forecast, is_false_alarm)
    return {
        "hits": hits,
        "misses": counted - hits,
        "false_alarms": false_alarms,
        "hit_rate": ratio(hits, counted),
        "false_alarm_ratio": ratio(false_alarms, hits + false_alarms),
        "centre_distance_km": ratio(over_hits(km[is_hit]), hits),
        "outline_distance_km": ratio(over_hits(outline_km), hits),
        "amplitude_ratio": ratio(
            over_hits(forecast_amplitude[forecast_row]), over_hits(observed_amplitude[observed_row])
        ),
    }
