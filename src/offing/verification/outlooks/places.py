"""Test the outlooks for areas, weeks and heat stress."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.heat_stress import FIRST_ALERT, WINDOW_DAYS, stress_of
from offing.diagnostics.heatwaves.events import detect
from offing.diagnostics.heatwaves.forecast import SPELLS
from offing.diagnostics.heatwaves.thresholds import sign_of
from offing.diagnostics.outlooks.places import Places
from offing.diagnostics.outlooks.request import AREAS, HEAT_STRESS, WEEK, WEEKLY
from offing.diagnostics.outlooks.sampling import ALERT_SHARES, DHW, VALUE, Sampler
from offing.diagnostics.outlooks.tables import place_deviations
from offing.diagnostics.outlooks.weekly import (
    interval_of_means,
    middle_months,
    tercile_chances,
    weekly_means,
)
from offing.forecasting.distribution import PredictiveDistribution
from offing.forecasting.issuing import ensemble_from
from offing.forecasting.uncertainty.logistic import BOUNDS
from offing.io.dates import DAY, Dates, dates_of
from offing.io.quantities import ROUNDING, Values
from offing.models.registry import BASELINES
from offing.preprocessing.anomalies import Days
from offing.verification.outlooks.cases import RMSE, Case

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

SINGLE_CELLS, SAMPLED_CELLS = "Single cells", 48  # are pooled, to stand for sites and maps


def place_cases(backtest: "Backtest", label: str, issues: Days) -> Iterator[Case]:
    """Those of a tested model from some test days, for the region, each area, and single cells."""
    record, kept, leads = (
        backtest.targets.record,
        backtest.thresholds,
        np.arange(1, backtest.plan.days + 1),
    )
    cells = {str(cell): int(cell) for cell in record.grid.sample(SAMPLED_CELLS)}
    places, paths = Places.of(record.grid, kept.get(AREAS), cells), {}
    for name in dict.fromkeys([label, *BASELINES]):
        forecaster = backtest.tested[name]
        ensemble = ensemble_from(forecaster, record, issues)
        sampler = Sampler(
            PredictiveDistribution(forecaster, backtest.data.field, ensemble, {}), kept
        )
        # Of a baseline's other quantities only the mean is scored, and their paths take much room.
        paths[name] = {
            quantity: own if name == label or quantity == VALUE else own.mean(axis=0, keepdims=True)
            for quantity, own in sampler.at_places(places).items()
        }
    truth = backtest.data.field if backtest.data.truth is None else backtest.data.truth
    observed = _observed(truth, sampler, places, ensemble.valid)

    def by_place(case: Case) -> Iterator[Case]:
        named = len(places.names) - len(cells)
        parts = {name: slice(n, n + 1) for n, name in enumerate(places.names[:named])}
        for place, at in (parts | {SINGLE_CELLS: slice(named, None)}).items():
            squared = {name: own[..., at] for name, own in case.squared.items()}
            covered = None if case.covered is None else case.covered[..., at]
            yield case._replace(place=place, squared=squared, covered=covered)

    def of_values(
        outlook: str, own: Mapping[str, Values], true: Values, steps: np.ndarray
    ) -> Iterator[Case]:
        is_mean = outlook.endswith("mean")
        low, high = (
            interval_of_means(own[label])[1:]
            if is_mean
            else np.quantile(own[label], BOUNDS, axis=0)
        )
        squared = {name: (each.mean(axis=0) - true) ** 2 for name, each in own.items()}
        covered = (low - ROUNDING <= true) & (true <= high + ROUNDING)
        return by_place(Case(outlook, "", RMSE, steps, squared, covered))

    for quantity, true in observed.items():
        if quantity != VALUE or AREAS in kept:
            outlook = "daily mean" if quantity == VALUE else quantity.replace("_", " ")
            yield from of_values(
                outlook, {k: own[quantity] for k, own in paths.items()}, true, leads
            )
    for each in backtest.plan.products.thresholds if AREAS in kept else ():

        def so_far(values: Values, each: Any = each) -> np.ndarray:
            return np.logical_or.accumulate(each.from_above(values > each.value), axis=-2)

        chances = {name: so_far(own[VALUE]).mean(axis=0) for name, own in paths.items()}
        outcomes = so_far(observed[VALUE]) + 0 * observed[VALUE].cumsum(axis=1)
        yield from by_place(
            Case.of_chances(f"{each} on any day", "", leads, chances, outcomes[None])
        )
    if WEEKLY in kept:
        weekly = {name: weekly_means(own[VALUE], 2) for name, own in paths.items()}
        true, steps = weekly_means(observed[VALUE], 1), leads[WEEK - 1 :: WEEK]
        yield from of_values("weekly mean", weekly, true, steps)
        climatology = FixedClimatology(record.climatology, record.grid, kept.get("heatwaves"))
        normal = weekly_means(places.means(climatology.on(ensemble.valid)[..., record.grid.sea]), 1)
        usual = place_deviations(sampler, places)[middle_months(ensemble.valid)]
        chances = {name: tercile_chances(own - normal, usual) for name, own in weekly.items()}
        outcomes = tercile_chances(true[None] - normal, usual)
        yield from by_place(Case.of_chances("weekly terciles", "", steps, chances, outcomes))


def _observed(
    truth: xr.DataArray, sampler: Sampler, places: Places, valid: Dates
) -> dict[str, Values]:
    """Each of the sampler's quantities as it turned out, as (issue, lead, place)."""
    first, kept = valid.min() - WINDOW_DAYS * DAY, sampler.thresholds
    truth, sea = truth.sel(time=slice(first, None)), sampler.forecast.ensemble.grid.sea
    maps = {VALUE: truth}
    for kind in sampler.spells:
        category = detect(truth, None, None, sign_of(kept[kind]) < 0, kept[kind]).maps["category"]
        maps[f"{SPELLS[kind].prefix}_share"] = category
    if HEAT_STRESS in kept:
        stress = stress_of(truth, kept[HEAT_STRESS]["mmm"])
        maps |= {DHW: stress["dhw"]} | dict.fromkeys(ALERT_SHARES, stress["alert_level"])
    least = {name: FIRST_ALERT + number for number, name in enumerate(ALERT_SHARES)}
    starts, observed = np.searchsorted(dates_of(truth), valid[:, 0]), {}
    for name, own in maps.items():
        observed[name] = np.full((*valid.shape, len(places.names)), np.nan, np.float32)
        for issue, start in enumerate(starts):
            values = own.variable[start : start + valid.shape[1]].to_numpy()[:, sea]
            if name.endswith("_share"):
                values = np.where(values >= 0, values >= least.get(name, 1), np.nan)
            observed[name][issue, : len(values)] = places.means(values)
    return observed
