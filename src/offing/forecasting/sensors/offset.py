"""A sensor's climatology: that of its cell, which has many years, plus an offset."""

import numpy as np

from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.preprocessing.climatology import Array, season_terms

# The constants here were chosen on 2018 and 2019 at two shore stations, and on 2014 to 2019 at two
# buoys.

# The ridges, in days, of the offset's mean and its three harmonics. A month gives only the mean.
SEASON_RIDGES = (1e-6, 30, 100, 1000, 30, 100, 1000)

# Tides mix the water more at springs than at neaps, with an effect that changes with the seasons.
SPRING_NEAP_DAYS, TIDE_RIDGES = 14.765294, (200,) * 6

# About this share of the cell's anomaly is found at the sensor too. It is no part of the offset.
SHARED_ANOMALY = 0.7


def fit_offset(dates: Dates, departures: Values, cell_anomalies: Values) -> Array:
    """The offset's coefficients, from a sensor's departures from its cell's climatology."""
    known = np.isfinite(departures)
    terms, target = _terms(dates[known]), (departures - SHARED_ANOMALY * cell_anomalies)[known]
    ridges = np.diag([*SEASON_RIDGES, *TIDE_RIDGES])
    return np.asarray(np.linalg.solve(terms @ terms.T + ridges, terms @ target), float)


def offset_on(coefficients: Array, dates: Dates, *, tides: bool = True) -> Array:
    """The offset on dates of any shape."""
    count = coefficients.size if tides else len(SEASON_RIDGES)
    return np.reshape(coefficients[:count] @ _terms(dates.ravel())[:count], dates.shape)


def _terms(dates: Dates) -> Array:
    phase = 2 * np.pi * ((dates - np.datetime64("2000-01-01")) / DAY) / SPRING_NEAP_DAYS
    seasons = season_terms(dates, 1)
    return np.vstack([season_terms(dates, 3), np.sin(phase) * seasons, np.cos(phase) * seasons])
