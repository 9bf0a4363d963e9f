"""The chances of heatwaves and cold spells in a forecast, each of which is a count over paths."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.probability import LOOK_BACK, paths_in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year, sign_of
from offing.executor.tiles import Cells
from offing.forecasting.distribution import PredictiveDistribution, counted_days
from offing.forecasting.products import any_day_so_far
from offing.forecasting.uncertainty.logistic import BOUNDS
from offing.forecasting.uncertainty.paths import DAYS_PAST, continued
from offing.io.dates import DAY, Period
from offing.io.quantities import Values


class Spell(NamedTuple):
    prefix: str  # of its variables and columns
    words: str


# By the name under which a model keeps their thresholds.
SPELLS = {
    "heatwaves": Spell("heatwave", "marine heatwave"),
    "cold_spells": Spell("cold_spell", "cold spell"),
}

Variables = dict[str, xr.Variable[Any, Any]]


@dataclass(frozen=True, eq=False)
class SpellCounter:
    """Finds the heatwaves, or the cold spells, in the paths of a forecast."""

    forecast: PredictiveDistribution
    thresholds: xr.Dataset

    @cached_property
    def ice(self) -> Values:
        return ice_temperature(self.thresholds)

    def in_spell(self, issue: int, cells: Cells, errors: Values) -> tuple[np.ndarray, np.ndarray]:
        """Which (path, lead, cell) are in a spell, and at which (lead, cell) that can be known.

        `cells` and `errors` are one group of the ensemble's.
        """
        fitted, ensemble = self.forecast.forecaster, self.forecast.ensemble
        leads, sign = ensemble.leads, sign_of(self.thresholds)
        rows, columns = (axis[cells] for axis in fitted.grid.positions)
        days = ensemble.issued[issue] + np.arange(1 - LOOK_BACK, leads + DAYS_PAST + 1) * DAY
        curve = self.thresholds["threshold"].to_numpy()
        threshold = curve[day_of_year(days)[:, None], rows, columns]
        recent = self.forecast.observed(issue, LOOK_BACK, cells)
        climatology = fitted.climatology.of_cells(cells).on(days[LOOK_BACK:]).T
        anomaly = ensemble.value[issue][:, cells] - climatology[:leads]
        known = np.isfinite(anomaly + threshold[LOOK_BACK:][:leads])
        anomaly, scale = continued(
            anomaly, ensemble.scale[issue][:, cells], fitted.calibration.fading
        )
        paths = scale * errors[:, : len(scale)]
        paths += anomaly
        if sign < 0:  # water cannot be colder than its freezing point
            np.maximum(paths, ensemble.floor[issue][:, cells] - climatology, out=paths)
        inside = paths_in_heatwave(
            recent, paths, climatology, threshold, self.ice[rows, columns], sign
        )
        return inside & known, known


def spell_probabilities(
    forecast: PredictiveDistribution,
    thresholds: Mapping[str, xr.Dataset],
    period: Period,
    cells: Cells | None = None,
) -> Variables:
    """The chances of each kind of spell that has `thresholds`, and the share of the sea in one.

    With `cells`, only those are counted, and the thresholds take the place of the shares.
    """
    ensemble, grid = forecast.ensemble, forecast.forecaster.grid
    kinds = {SPELLS[k]: SpellCounter(forecast, own) for k, own in thresholds.items() if k in SPELLS}
    counted, issues = counted_days(period, ensemble.valid), ensemble.issued.size
    daily, any_day = np.full((2, len(kinds), *ensemble.value.shape), np.nan, np.float32)
    area = np.zeros((len(kinds), issues, ensemble.size + 1, ensemble.leads))  # last, of the known
    for part, errors in ensemble.errors(cells) if kinds else ():
        for (kind, counter), issue in (
            (each, n) for each in enumerate(kinds.values()) for n in range(issues)
        ):
            inside, known = counter.in_spell(issue, part, errors)
            daily[kind, issue][:, part] = np.where(known, inside.mean(axis=0, dtype="f4"), np.nan)
            so_far = any_day_so_far(inside, counted[issue])
            any_day[kind, issue][:, part] = np.where(
                np.logical_or.accumulate(known), so_far, np.nan
            )
            area[kind, issue] += np.concatenate([inside, known[None]]) @ grid.area[part]

    variables: Variables = {}
    for kind, ((prefix, words), counter) in enumerate(kinds.items()):
        labels = {"units": "1", "baseline": counter.thresholds.attrs["baseline"]}
        title = f"probability of a {words}"
        variables[f"{prefix}_probability"] = forecast.as_maps(daily[kind], title, **labels)
        variables[f"{prefix}_probability_any_day"] = forecast.as_maps(
            any_day[kind], f"{title} on any day up to this one", **labels
        )
        if cells is None:
            shares = area[kind, :, :-1] / np.where(
                area[kind, :, -1:] > 0, area[kind, :, -1:], np.nan
            )
            variables |= _share_variables(shares, prefix, words, labels)
        else:
            curve = counter.thresholds["threshold"].to_numpy()[day_of_year(ensemble.valid)]
            variables[f"{prefix}_threshold"] = xr.Variable(("issued", "lead", "lat", "lon"), curve)
    return variables


def _share_variables(
    shares: np.ndarray, prefix: str, words: str, labels: dict[str, str]
) -> Variables:
    """From the (issue, path, lead) shares of the sea."""
    share, (low, high) = f"share of the sea in a {words}", np.quantile(shares, BOUNDS, axis=1)
    series = {
        "": (shares.mean(axis=1), f"expected {share}"),
        "_lower": (low, f"lower bound of the 90% interval of the {share}"),
        "_upper": (high, f"upper bound of the 90% interval of the {share}"),
    }
    return {
        f"{prefix}_share{suffix}": xr.Variable(
            ("issued", "lead"), values, {"long_name": name, **labels}
        )
        for suffix, (values, name) in series.items()
    }
