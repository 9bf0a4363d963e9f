"""The size of the errors at a sensor: by lead and season, and as they have been lately.

The constants are judgements, checked on 2018 and 2019 at two shore stations.
"""

import numpy as np

from offing.forecasting.uncertainty.calibration import EXCESS, EXCESS_POWER
from offing.forecasting.uncertainty.intervals import (
    LARGEST_ERROR,
    RECENT_DAYS,
    RECENT_PRIOR_DAYS,
    RECENT_SHARE,
)
from offing.forecasting.uncertainty.paths import independent_errors
from offing.forecasting.uncertainty.seasons import CALMEST_SEASON, error_terms
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.preprocessing.climatology import Array
from offing.preprocessing.running_sums import window_sums

GROWTH_DAYS = 8  # the errors' variance nears its limit over so many days
LONGEST_LEAD = 120  # past which they grow no more

# The prior is that the one-day error is that of the cell, and counts as so many readings. The
# growth with the lead counts as so many independent forecasts, and the seasons have this ridge.
PRIOR_READINGS, PRIOR_FORECASTS, SEASON_RIDGE = 3, 10, 60

# The size follows the errors at its own lead over so many days. The prior that they were as
# expected counts as so many days, and so many more for each day of lead.
FOLLOWED_DAYS, PRIOR_DAYS, PRIOR_DAYS_PER_LEAD = 120, 10, 3

PATHS = 200


def fit_sizes(errors: Array, dates: Dates, of_cell: float) -> tuple[Array, Array]:
    """From (day, lead) errors with NaN: the terms of their seasons, and their sizes by lead."""
    sizes, terms = np.abs(errors), error_terms(dates).astype(float)
    known, counts = np.isfinite(sizes[:, 0]), np.isfinite(sizes).sum(axis=0)
    first = (np.nansum(sizes[:, 0]) + PRIOR_READINGS * of_cell) / (counts[0] + PRIOR_READINGS)
    x, ridges = terms[:, known], np.diag([1e-6, *[SEASON_RIDGE] * (len(terms) - 1)])
    seasons = np.linalg.solve(x @ x.T + ridges, x @ (sizes[known, 0] / first - 1))
    seasons[0] = 1
    leads = np.arange(1, sizes.shape[1] + 1)
    relative = sizes / _by_season(seasons, dates[:, None] + leads)
    measured = np.maximum(np.nansum(relative, axis=0) / np.maximum(counts, 1), 1e-9)
    weight = counts / (counts + PRIOR_FORECASTS * leads)
    return seasons, measured**weight * (first * _growth(leads) / _growth(1)) ** (1 - weight)


def expected_sizes(
    seasons: Array, sizes: Array, readings: int, valid: Dates, leads: np.ndarray
) -> Array:
    """The mean absolute error for some dates, at leads counted from the last reading."""
    leads = np.minimum(leads, LONGEST_LEAD)
    known = np.minimum(leads, sizes.size)
    excess = 1 + EXCESS[0] * (leads / readings) ** EXCESS_POWER
    return np.asarray(
        sizes[known - 1] * _growth(leads) / _growth(known) * excess * _by_season(seasons, valid)
    )


def following_errors(scale: Array, errors: Array, is_unseen: np.ndarray) -> Array:
    """Adjust (day, lead) scales by the errors that were known on each day.

    Of the days that were fitted on, only the one-day errors count.
    """
    days, leads = np.arange(len(scale)), np.arange(1, scale.shape[1] + 1)

    def excess(ratios: Array, lead: int, span: int, prior: float) -> Array:
        terms = np.array(
            [np.nan_to_num(np.minimum(ratios, LARGEST_ERROR) - 1), np.isfinite(ratios)]
        )
        stops = np.maximum(days + 1 - lead, 0)
        total, count = window_sums(terms, np.maximum(stops - span, 0), stops)
        return np.asarray(total / (count + prior))

    recent = excess(np.abs(errors[:, 0]) / scale[:, 0], 1, RECENT_DAYS, RECENT_PRIOR_DAYS)
    scale = scale * (1 + RECENT_SHARE / np.sqrt(leads) * recent[:, None])
    ratios = np.where(is_unseen[:, None], np.abs(errors) / scale, np.nan)
    for lead in leads:
        prior = PRIOR_DAYS + PRIOR_DAYS_PER_LEAD * lead
        scale[:, lead - 1] *= 1 + excess(ratios[:, lead - 1], lead, FOLLOWED_DAYS, prior)
    return scale


def error_paths(days: int) -> Values:
    """As (path, day): errors in scales, which last from day to day as their growth implies."""
    return independent_errors(_growth(np.arange(1, days + 1)), days, 1, PATHS)[..., 0]


def _growth(leads: np.ndarray | int) -> Array:
    return np.asarray(np.sqrt(1 - np.exp(-np.asarray(leads) / GROWTH_DAYS)))


def _by_season(seasons: Array, dates: Dates) -> Array:
    return np.maximum(seasons @ error_terms(dates.ravel()), CALMEST_SEASON).reshape(dates.shape)
