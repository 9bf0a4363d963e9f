"""The heatwave variables of a forecast, each of which is a count over its sampled paths."""

from typing import Any

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.probability import LOOK_BACK, paths_in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.executor.parallel import batches
from offing.executor.tiles import Cells
from offing.forecasting.ensemble import PredictiveDistribution
from offing.forecasting.uncertainty.logistic import LEVEL
from offing.forecasting.uncertainty.paths import DAYS_PAST, MOST_PATHS, continued_paths
from offing.io.dates import DAY

BATCH_CELLS = 1000  # whose paths are in memory at once: about 20 MB at 30 days ahead


def heatwave_probabilities(
    forecast: PredictiveDistribution, thresholds: xr.Dataset
) -> dict[str, xr.Variable[Any, Any]]:
    """The probability of a heatwave and the share of the sea in one, from one issue date."""
    daily, any_day, shares = count_heatwaves(
        forecast, thresholds, 0, np.arange(forecast.value.shape[2])
    )
    low, high = np.quantile(shares, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)

    labels = {"units": "1", "baseline": thresholds.attrs["baseline"]}
    probability, share = "probability of a marine heatwave", "share of the sea in a marine heatwave"

    def series(values: np.ndarray, long_name: str) -> xr.Variable[Any, Any]:
        return xr.Variable(("issued", "lead"), values[None], {"long_name": long_name, **labels})

    return {
        "heatwave_probability": forecast.as_maps(daily[None], probability, **labels),
        "heatwave_probability_any_day": forecast.as_maps(
            any_day[None], f"{probability} on any day up to this one", **labels
        ),
        "heatwave_share": series(shares.mean(axis=0), f"expected {share}"),
        "heatwave_share_lower": series(low, f"lower bound of the 90% interval of the {share}"),
        "heatwave_share_upper": series(high, f"upper bound of the 90% interval of the {share}"),
    }


def heatwaves_in_cells(
    forecast: PredictiveDistribution, thresholds: xr.Dataset, cells: Cells
) -> dict[str, xr.Variable[Any, Any]]:
    """The threshold and the probabilities from every issue date, as (issued, lead, site)."""
    issues, dims = range(forecast.issued.size), ("issued", "lead", "site")
    daily, any_day = np.stack(
        [count_heatwaves(forecast, thresholds, n, cells)[:2] for n in issues], 1
    )
    rows, columns = (axis[cells] for axis in forecast.forecaster.grid.positions)
    threshold = thresholds["threshold"].to_numpy()[:, rows, columns][day_of_year(forecast.valid)]
    return {
        "heatwave_threshold": xr.Variable(dims, threshold),
        "heatwave_probability": xr.Variable(dims, daily),
        "heatwave_probability_any_day": xr.Variable(dims, any_day),
    }


def count_heatwaves(
    forecast: PredictiveDistribution, thresholds: xr.Dataset, issue: int, cells: Cells
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count the paths from one issue date that are in a heatwave, in some cells.

    Returns
    -------
    The probabilities on each day and on any day so far, as (lead, cell), and the share of those
    cells' area that is in a heatwave, as (path, lead).
    """
    fitted = forecast.forecaster
    leads, areas = fitted.leads, fitted.grid.area[cells]
    rows, columns = (axis[cells] for axis in fitted.grid.positions)
    days = forecast.issued[issue] + np.arange(1 - LOOK_BACK, leads + DAYS_PAST + 1) * DAY
    threshold = thresholds["threshold"].to_numpy()[day_of_year(days)[:, None], rows, columns]
    before = days[:LOOK_BACK].astype("M8[ns]")
    recent = forecast.field.sel(time=slice(*before[[0, -1]])).reindex(time=before).to_numpy()
    recent, ice = recent[:, rows, columns], ice_temperature(thresholds)[rows, columns]
    climatology = fitted.climatology.of_cells(cells).on(days[LOOK_BACK:]).T
    anomaly = forecast.value[issue][:, cells] - climatology[:leads]
    scale, known = (
        forecast.scale[issue][:, cells],
        np.isfinite(anomaly + threshold[LOOK_BACK:][:leads]),
    )

    daily, any_day = np.empty((2, *anomaly.shape), np.float32)
    area = np.zeros((MOST_PATHS, leads))
    for at in batches(cells.size, BATCH_CELLS):
        paths = continued_paths(anomaly[:, at], scale[:, at], fitted.calibration, cells[at])
        inside = known[:, at] & paths_in_heatwave(
            recent[:, at], paths, climatology[:, at], threshold[:, at], ice[at]
        )
        daily[:, at] = inside.mean(axis=0)
        any_day[:, at] = np.logical_or.accumulate(inside, axis=1).mean(axis=0)
        area += inside @ areas[at]
    daily[~known], any_day[~np.logical_or.accumulate(known)] = np.nan, np.nan
    return daily, any_day, area / np.where(known.any(axis=1), known @ areas.astype(float), np.nan)
