"""How well forecast maps hold the observed eddies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from offing.diagnostics.eddies.finding import Finder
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

COUNTED_AMPLITUDE = 0.02  # metres, about the error of an altimetry map

# A forecast eddy is a hit within the observed radius, or this many km if that is more. It is about
# one cell of an altimetry map.
LEAST_REACH_KM = 30

# An eddy lasts for weeks, so evenly spaced issue dates tell as much as all of them. Their maps hold
# at most so many values (48 MB), unless that leaves fewer than so many dates.
MOST_VALUES, LEAST_DATES = 12_000_000, 12


def eddy_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset:
    """Counts and distances as (model, lead), which are 0 and NaN at leads not `checked`."""
    step("Scoring the eddies")
    forecasters = {label: backtest.tested[label] for label in (*labels, "persistence")}
    targets = backtest.targets.with_lookback(max(f.lookback for f in forecasters.values()))
    record, truth, leads = targets.record, targets.truth, lead_axis(checked.size)
    covered = True if targets.covered is None else targets.covered.any(axis=0)
    issues = targets.issues[record.has_map[targets.issues] & covered]
    most = max(MOST_VALUES // (leads.size * record.grid.sea.size), LEAST_DATES)
    issues = issues[:: max(1, -(-issues.size // most))]
    valid = issues[:, None] + leads.values
    scored = np.append(truth.has_map, np.zeros(leads.size, bool))[valid] & checked
    days, day_of_case = np.unique(valid[scored], return_inverse=True)
    # A case is an issue date and a lead. An observed eddy gets a row for each case of its day.
    cases = pd.DataFrame({"case": np.flatnonzero(scored), "day": day_of_case})
    observed = cases.merge(_eddies(truth, *map_tiles(_observed, truth, days, axes=[1])), on="day")
    rows = []
    for forecaster in forecasters.values():
        forecast = _eddies(record, forecaster.predict(record, issues)[scored])
        forecast["case"] = np.flatnonzero(scored)[forecast["day"]]
        rows.append(_compare(observed, forecast, leads.size))
    scores = {key: (("model", "lead"), [row[key] for row in rows]) for key in rows[0]}
    dataset = xr.Dataset(scores, {"model": list(forecasters), "lead": leads})
    return dataset.assign(issue_dates=("lead", scored.sum(axis=0)))


def _eddies(record: Record, values: Values) -> pd.DataFrame:
    return Finder().find(record.grid.to_maps(values), record.grid.lat, record.grid.lon)


def _observed(tile: Record, days: Days) -> list[Values]:
    return [tile.values()[:, days].T]


def _compare(observed: pd.DataFrame, forecast: pd.DataFrame, leads: int) -> dict[str, np.ndarray]:
    """Pair eddies of one sign, nearest first, where a forecast centre is in the observed radius.

    Weak eddies are paired too, so that one forecast just too weak to count is not a miss.
    """
    tree = KDTree(places(forecast, forecast["case"].to_numpy()), balanced_tree=False)
    first, second, km = neighbours(tree, places(observed, observed["case"].to_numpy()))
    near = np.flatnonzero(km <= np.maximum(observed["radius_km"].to_numpy()[first], LEAST_REACH_KM))
    order = near[np.argsort(km[near], kind="stable")]
    partner, taken = np.full(len(observed), -1), np.full(len(forecast), -1)
    pair_off(first[order], second[order], partner, taken)

    observed_size, forecast_size = (
        table["amplitude_m"].to_numpy() for table in (observed, forecast)
    )
    observed_lead, forecast_lead = (
        table["case"].to_numpy() % leads for table in (observed, forecast)
    )
    is_hit = (partner[first] == second) & (observed_size[first] >= COUNTED_AMPLITUDE)
    first, second, km = first[is_hit], second[is_hit], km[is_hit]
    outlines = Outlines.of(pd.concat([observed[["outline"]], forecast[["outline"]]]))

    def total(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(observed_lead[first], weights, leads)

    hits = total(None)
    counted = np.bincount(observed_lead[observed_size >= COUNTED_AMPLITUDE], None, leads)
    false_alarms = np.bincount(
        forecast_lead[(taken < 0) & (forecast_size >= COUNTED_AMPLITUDE)], None, leads
    )
    return {
        "hits": hits,
        "misses": counted - hits,
        "false_alarms": false_alarms,
        "hit_rate": ratio(hits, counted.astype(float)),
        "false_alarm_ratio": ratio(false_alarms.astype(float), hits + false_alarms),
        "centre_distance_km": ratio(total(km), hits),
        "outline_distance_km": ratio(
            total(distances_km(outlines, first, second + observed_size.size)), hits
        ),
        "amplitude_ratio": ratio(total(forecast_size[second]), total(observed_size[first])),
    }
