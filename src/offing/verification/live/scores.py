"""The tables that a live record gives, and what it says about the intervals and the backtest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.heatwaves.probability import LOOK_BACK
from offing.diagnostics.heatwaves.spells import MIN_DAYS, in_spells
from offing.forecasting.uncertainty.intervals import MISS_DAYS, coverage_factor
from offing.io.dates import DAY, month_of
from offing.io.quantities import ROUNDING
from offing.models.base.validation import MIN_ISSUES
from offing.models.registry import BASELINES
from offing.verification.live.record import (
    FORECAST_ROWS,
    SITE_COLUMNS,
    issue_dates,
    point_statistics,
)
from offing.verification.metrics import map_metrics, metrics
from offing.verification.scorecard import COLUMNS, Scorecard
from offing.verification.significance import gain_interval, ratio
from offing.verification.statistics import Statistics

LARGEST_WIDENING = 3  # of an interval, by the live record. A judgement

# The live record is clearly worse than the backtest if its last so many forecasts have so many
# times the backtest's RMSE in the same months. A lead is judged once it has so many forecasts, and
# so many more for each day of lead. These are judgements.
RECENT_ISSUES, WORSE_RATIO, LEAST_ISSUES, LEAST_PER_LEAD = 90, 1.4, 15, 5

EVENT_COLUMNS = ("site", "event", "limit", "hits", "misses", "false_alarms", "correct_negatives")


def live_scores(record: xr.Dataset) -> pd.DataFrame:
    """The table of `verification.csv`: that of `scores.csv` for the region, and for each site."""
    names, leads = [record.attrs["model"], *BASELINES], record["lead"].to_numpy()
    weighted, plain = (
        record["sums"].transpose("weighting", "statistic", "model", "lead", "issued").values
    )
    tables = [_table(names, leads, Statistics(*weighted), Statistics(*plain)).assign(site="")]
    for site in record["site"].to_numpy():
        columns = record["at_sites"].sel(site=site).transpose("column", "lead", "issued").values
        points = point_statistics(
            columns[: len(FORECAST_ROWS)], columns[SITE_COLUMNS.index("truth")]
        )
        sums = Statistics(*np.stack(points, axis=1, dtype=float))
        tables.append(_table(names, leads, sums, sums).assign(site=site))
    table = pd.concat(tables).assign(simulated="simulated" in record.attrs, hindsight=False)
    return table.loc[table["n"] > 0, [*COLUMNS, "site"]].reset_index(drop=True)


def event_scores(record: xr.Dataset, limit: float) -> pd.DataFrame:
    """The table of `verification_events.csv`. A forecast counts once its outcome is known."""
    rows = []
    for site in record["site"].to_numpy():
        own = record.sel(site=site)
        columns = dict(
            zip(SITE_COLUMNS, own["at_sites"].transpose("column", ...).values, strict=True)
        )
        for event, chance in zip(own["event"].values, own["chance"].values.T, strict=True):
            happened, is_known = _outcomes(str(event), columns, issue_dates(record))
            is_watched = columns["watched"] > 0
            counts = np.isfinite(chance) & (is_known | ~is_watched).all(axis=1)
            warned, came = (
                chance[counts] >= np.float32(limit),
                (happened & is_watched).any(axis=1)[counts],
            )
            kinds = warned & came, ~warned & came, warned & ~came, ~warned & ~came
            if np.isfinite(chance).any():
                rows.append([site, event, limit, *map(np.count_nonzero, kinds)])
    return pd.DataFrame(rows, columns=EVENT_COLUMNS).assign(simulated="simulated" in record.attrs)


def live_widening(record: xr.Dataset, issued: np.datetime64, leads: int) -> np.ndarray:
    """By lead, the factor that would have given the last year's intervals their 90% coverage.

    It uses the misses that were known on an issue date, and never narrows an interval.
    """
    misses = record["first_misses"].reindex(lead=np.arange(1, leads + 1))
    age = (issued - issue_dates(record))[:, None] // DAY
    misses = misses.where((age >= misses["lead"].to_numpy()) & (age <= MISS_DAYS))
    factor = coverage_factor(
        misses.sum("issued").values, misses.count("issued").values, misses["lead"].values
    )
    return np.clip(factor, 1, LARGEST_WIDENING).round(3)


def worse_leads(record: xr.Dataset, backtest: Scorecard) -> dict[int, tuple[float, float]]:
    """The live RMSE and the backtest's, at each lead where the first is clearly the larger."""
    recent, tested = record.isel(issued=slice(-RECENT_ISSUES, None)), backtest.by_date.isel(model=0)
    sums = Statistics(
        *recent["sums"].isel(model=0, weighting=0).transpose("statistic", "lead", "issued").values
    )
    in_season = np.isin(month_of(tested["issued"].values), month_of(recent["issued"].values))
    rmse = tested["rmse"][:, in_season] if in_season.sum() >= LEAST_ISSUES else tested["rmse"]
    usual = ((rmse**2).mean("issued") ** 0.5).reindex(lead=recent["lead"]).to_numpy()
    live, leads = (
        np.sqrt(ratio(sums.squared_error.sum(1), sums.weight.sum(1))),
        recent["lead"].values,
    )
    enough = np.count_nonzero(sums.weight, axis=1) >= LEAST_ISSUES + LEAST_PER_LEAD * leads
    return {
        int(leads[n]): (live[n], usual[n])
        for n in np.flatnonzero(enough & (live > WORSE_RATIO * usual))
    }


def _table(
    names: list[str], leads: np.ndarray, weighted: Statistics, plain: Statistics
) -> pd.DataFrame:
    """From sums as (model, lead, issued)."""
    scores: dict[str, Any] = dict(metrics(Statistics(*np.array(weighted).sum(axis=-1))))
    for name in ("coverage", "width", "crps"):
        scores[name][1:] = np.nan
    for name, by_map in map_metrics(plain).items():
        scores[name] = ratio(np.nansum(by_map, axis=-1), np.isfinite(by_map).sum(axis=-1))
    dates = np.count_nonzero(plain.weight, axis=-1)
    scores |= {
        "n": plain.weight.sum(axis=-1).round().astype(int),
        "issue_dates": dates,
        "checked": dates >= MIN_ISSUES,
    }
    best = 1 + np.nan_to_num(scores["rmse"][1:], nan=np.inf).argmin(axis=0)
    scores["baseline"] = np.where(dates[1:].any(axis=0), np.array(names)[best], "")
    for name, others in {"skill": np.ones_like(best), "gain": best}.items():
        found = np.array(list(_gains(weighted, leads, others))).reshape(len(names), leads.size, 3)
        scores |= dict(
            zip((name, f"{name}_low", f"{name}_high"), np.moveaxis(found, -1, 0), strict=True)
        )
    columns = {
        name: np.broadcast_to(values, dates.shape).ravel() for name, values in scores.items()
    }
    table = pd.DataFrame(
        {"model": np.repeat(names, leads.size), "lead": np.tile(leads, len(names))} | columns
    )
    return table.drop_duplicates(["model", "lead"])  # the model may itself be a baseline


def _gains(sums: Statistics, leads: np.ndarray, others: np.ndarray) -> Iterator[tuple[float, ...]]:
    """Each model's gain on another at each lead, over the dates that both have.

    Only the first model's gets bounds.
    """
    for model, step in np.ndindex(sums.weight.shape[:2]):
        pair = [model, others[step]]
        ours, theirs = sums.squared_error[pair, step][:, sums.weight[pair, step].all(axis=0)]
        bounds = (np.nan, np.nan) if model else gain_interval(ours, theirs, leads[step], 0)
        yield float(1 - np.sqrt(ratio(ours.sum(), theirs.sum()))), *bounds


def _outcomes(
    event: str, columns: dict[str, np.ndarray], issued: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether an event happened on each (issued, lead) day, and whether that is known yet."""
    truth, (side, _, value) = columns["truth"], event.partition(" ")
    if side in ("above", "below"):
        return (truth - float(value)) * (1 if side == "above" else -1) > ROUNDING, np.isfinite(
            truth
        )
    excess = (truth - columns[f"{event.replace(' ', '_')}_threshold"]) * (
        1 if event == "heatwave" else -1
    )
    # The forecasts overlap, and together give the days in a row that a spell needs.
    day = (issued - issued[0])[:, None] // DAY + np.arange(truth.shape[1])
    series = np.full(day.max() + 1 + LOOK_BACK, np.nan)
    series[day[np.isfinite(excess)]] = excess[np.isfinite(excess)]
    inside = in_spells(series > ROUNDING)
    could_be = in_spells(np.pad(~(series <= ROUNDING), (MIN_DAYS, 0), constant_values=True))[
        MIN_DAYS:
    ]
    return inside[day], (inside == could_be)[day] & np.isfinite(excess)
