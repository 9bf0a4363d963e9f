"""How well forecast maps hold the observed eddies."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from offing.diagnostics.eddies.finding import Finder
from offing.diagnostics.eddies.outlines import Outlines, distances_km
from offing.diagnostics.eddies.pairing import neighbours, pair_off, places
from offing.forecasting.forecaster import LEAD_ATTRS, Forecaster
from offing.io.quantities import Values
from offing.models.base.tiled import Days
from offing.preprocessing.record import Record
from offing.verification.examples import forecasts_from
from offing.verification.observations import Observations
from offing.verification.significance import ratio

COUNTED_AMPLITUDE = 0.02  # metres; altimetry cannot vouch for weaker eddies
LEAST_REACH_KM = 30

# An eddy lasts for weeks, so evenly spaced issue dates tell as much as all of them.
MOST_VALUES, LEAST_DATES = 12_000_000, 12


def eddy_scores(
    forecasters: Mapping[str, Forecaster], answers: Observations[Record], checked: np.ndarray
) -> xr.Dataset:
    """Counts and distances as (model, lead), which are 0 and NaN at leads not `checked`."""
    answers = answers.after(max(own.memory for own in forecasters.values()))
    record, truth, leads = answers.record, answers.truth, np.arange(1, checked.size + 1)
    counted = True if answers.counted is None else answers.counted.any(axis=0)
    issues = answers.issues[record.mapped[answers.issues] & counted]
    most = max(MOST_VALUES // (leads.size * record.grid.sea.size), LEAST_DATES)
    issues = issues[:: max(1, -(-issues.size // most))]
    valid = issues[:, None] + leads
    scored = np.append(truth.mapped, np.zeros(leads.size, bool))[valid] & checked
    days = np.unique(valid[scored])
    observed = _eddies(truth, *truth.gather(_observed, days, axes=[1]))
    # Each observed eddy gets a row for every (issue, lead) that forecasts its day.
    cases = pd.DataFrame(
        {"case": np.flatnonzero(scored), "day": np.searchsorted(days, valid[scored])}
    )
    observed = cases.merge(observed, on="day")

    def forecast_eddies(own: Forecaster) -> pd.DataFrame:
        eddies = _eddies(record, forecasts_from(own, record, issues)[scored])
        return eddies.assign(case=np.flatnonzero(scored)[eddies["day"]])

    rows = [_compare(observed, forecast_eddies(own), leads.size) for own in forecasters.values()]
    scores = xr.Dataset(
        {key: (("model", "lead"), [row[key] for row in rows]) for key in rows[0]},
        {"model": list(forecasters), "lead": ("lead", leads.astype(np.int32), LEAD_ATTRS)},
    )
    return scores.assign(issue_dates=("lead", scored.sum(axis=0)))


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

    real, claimed = (own["amplitude_m"].to_numpy() for own in (observed, forecast))
    real_lead, claimed_lead = (own["case"].to_numpy() % leads for own in (observed, forecast))
    won = (partner[first] == second) & (real[first] >= COUNTED_AMPLITUDE)
    first, second, km = first[won], second[won], km[won]
    outlines = Outlines.of(pd.concat([observed[["outline"]], forecast[["outline"]]]))

    def total(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(real_lead[first], weights, leads)

    hits = total(None)
    counted = np.bincount(real_lead[real >= COUNTED_AMPLITUDE], None, leads)
    false = np.bincount(claimed_lead[(taken < 0) & (claimed >= COUNTED_AMPLITUDE)], None, leads)
    return {
        "hits": hits,
        "misses": counted - hits,
        "false_alarms": false,
        "hit_rate": ratio(hits, counted.astype(float)),
        "false_alarm_ratio": ratio(false.astype(float), hits + false),
        "centre_distance_km": ratio(total(km), hits),
        "outline_distance_km": ratio(
            total(distances_km(outlines, first, second + real.size)), hits
        ),
        "amplitude_ratio": ratio(total(claimed[second]), total(real[first])),
    }
