"""The textbook forecast of `../shared/bench/README.md`, which shares no code with Offing."""

import numpy as np
import xarray as xr

from bench.cases import SHARED

PENALTIES = np.diag([0, 100, 100, 200, 200])


def terms(dates):
    angle = 2 * np.pi * (dates - np.datetime64("2000-01-01")) / np.timedelta64(1, "D") / 365.25
    waves = [wave(harmonic * angle) for harmonic in (1, 2) for wave in (np.sin, np.cos)]
    return np.column_stack([np.ones(dates.size), *waves])


def atlas_prior(lat, lon):
    monthly = xr.load_dataset(SHARED / "data/atlas/coads_sst_monthly.nc")["sst"]
    cells = monthly.stack(cell=("lat", "lon")).dropna("cell")
    middles = np.arange("2001-01", "2002-01", dtype="M8[M]").astype("M8[D]") + 14
    north, east, lat, lon = map(np.deg2rad, (cells.lat.values, cells.lon.values, lat, lon))
    cosine = np.sin(lat) * np.sin(north) + np.cos(lat) * np.cos(north) * np.cos(east - lon)
    weights = np.exp(-(np.rad2deg(np.arccos(cosine.clip(-1, 1))) ** 2) / 2)
    return np.linalg.lstsq(terms(middles), cells.values)[0] @ weights / weights.sum()


def textbook_rmse(field, first, days):
    """Its RMSE at leads 1 to `days`, when it learns from the days before position `first`."""
    cells = field.stack(cell=("lat", "lon")).dropna("cell", how="all")
    x, prior = (
        terms(field.time.values),
        atlas_prior(field.lat.values.mean(), field.lon.values.mean()),
    )
    anomalies = cells.values - (x @ prior)[:, None]
    for series in anomalies.T:
        known = np.flatnonzero(np.isfinite(series[:first]))
        series -= x @ np.linalg.solve(x[known].T @ x[known] + PENALTIES, series[known] @ x[known])
    issues, area = np.arange(first, len(field) - days), np.cos(np.deg2rad(cells.lat.values))
    rmse = []
    for lead in range(1, days + 1):
        squared = (
            np.exp(-((lead / 45) ** 0.6)) * anomalies[issues] - anomalies[issues + lead]
        ) ** 2
        rmse.append(np.sqrt(np.nansum(squared * area) / (np.isfinite(squared) * area).sum()))
    return np.array(rmse)
