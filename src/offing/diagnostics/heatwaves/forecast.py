"""The heatwave variables of a forecast, each of which is a count over its sampled paths."""

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.ice import ice_temperature
from offing.diagnostics.heatwaves.probability import LOOK_BACK, paths_in_heatwave
from offing.diagnostics.heatwaves.thresholds import day_of_year
from offing.executor.parallel import batches
from offing.forecasting.ensemble import PredictiveDistribution
from offing.forecasting.uncertainty.logistic import LEVEL
from offing.forecasting.uncertainty.paths import DAYS_PAST, MOST_PATHS, continued_paths
from offing.io.dates import DAY

BATCH_CELLS = 1000  # whose paths are in memory at once: about 20 MB at 30 days ahead


def heatwave_probabilities(
    forecast: PredictiveDistribution, thresholds: xr.Dataset
) -> dict[str, xr.Variable]:
    """The probability of a heatwave and the share of the sea in one, from one issue date."""
    fitted = forecast.forecaster
    grid, leads = fitted.grid, fitted.leads
    days = forecast.issued + np.arange(1 - LOOK_BACK, leads + DAYS_PAST + 1) * DAY
    threshold = thresholds["threshold"].to_numpy()[day_of_year(days)][:, grid.sea]
    before = days[:LOOK_BACK].astype("M8[ns]")
    recent = forecast.field.sel(time=slice(*before[[0, -1]])).reindex(time=before).to_numpy()
    recent, ice = recent[:, grid.sea], ice_temperature(thresholds)[grid.sea]
    climatology = fitted.climatology.on(days[LOOK_BACK:]).T
    anomaly, scale = forecast.value[0] - climatology[:leads], forecast.scale[0]
    known = np.isfinite(anomaly + threshold[LOOK_BACK:][:leads])

    daily, any_day = np.empty((2, *anomaly.shape), np.float32)
    area = np.zeros((MOST_PATHS, leads))
    for cells in batches(grid.size, BATCH_CELLS):
        paths = continued_paths(anomaly[:, cells], scale[:, cells], fitted.calibration, cells)
        inside = known[:, cells] & paths_in_heatwave(
            recent[:, cells], paths, climatology[:, cells], threshold[:, cells], ice[cells]
        )
        daily[:, cells] = inside.mean(axis=0)
        any_day[:, cells] = np.logical_or.accumulate(inside, axis=1).mean(axis=0)
        area += inside @ grid.area[cells]
    daily[~known], any_day[~np.logical_or.accumulate(known)] = np.nan, np.nan
    shares = area / np.where(known.any(axis=1), known @ grid.area.astype(float), np.nan)
    low, high = np.quantile(shares, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)

    labels = {"units": "1", "baseline": thresholds.attrs["baseline"]}
    probability, share = "probability of a marine heatwave", "share of the sea in a marine heatwave"

    def series(values: np.ndarray, long_name: str) -> xr.Variable:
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
