"""Filter the tides out of sub-daily sea level, to give daily means.

Godin's and Doodson's filters are centred, so they would leak the next day's readings into each
issue date of a backtest. This filter is one-sided: it ends with the day.
"""

import re

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import DAY, Dates
from offing.io.quantities import SEA_LEVELS, Values
from offing.io.sphere import Array

# Patterns for what tide gauges and coastal models call sea level, and for the words which show that
# such a name means something else, as in "sea_level_pressure".
LEVEL_NAMES = (
    r"(sea|water|surface)_?(surface_?)?(level|height|elev)|(^|_)(tide|tidal|ssh|sla|wl|slev)(_|$)"
    r"|^(level|height|elev|elevation|eta|stage|verified|preliminary|predicted|prediction)(_|$)"
)
OTHER_NAMES = "pressure|wave|swell|wind|temp|current|velocity"

# Three hours is the longest step that resolves the quarter-diurnal tides of shallow water.
MIN_STEPS_PER_DAY = 8

# The readings used beyond the day itself. One day alone is too short to separate the diurnal tides
# from the mean.
FILTER_MARGIN = DAY

# Each constituent's period in hours, and a typical amplitude relative to M2. The amplitudes are
# round figures, which only set how hard the filter tries to cancel each.
CONSTITUENTS = {
    "M2": (12.4206, 1.0),
    "S2": (12.0, 0.45),
    "N2": (12.6583, 0.2),
    "MU2": (12.8718, 0.05),
    "K1": (23.9345, 0.55),
    "O1": (25.8193, 0.4),
    "Q1": (26.8684, 0.08),
    "J1": (23.0985, 0.03),
    "MK3": (8.1771, 0.03),
    "M4": (6.2103, 0.1),
    "MS4": (6.1033, 0.05),
    "M6": (4.1402, 0.03),
}
PERIODS, AMPLITUDES = np.array(list(CONSTITUENTS.values())).T

# The weights balance the tide that they leave against the noise and the lag that they add. These
# three are judgements, relative to the amplitude of M2.
NOISE = 0.005  # the assumed error of one reading
TREND = 0.02  # the assumed change of the mean level in a day
MAX_RESIDUAL_TIDE = 0.01  # which is a centimetre of a tide with a range of 2 m

MAX_NOISE_GAIN = 1  # so that a day's value is never noisier than one reading

HOUR = np.timedelta64(1, "h")


def is_sea_level(name: str, standard_name: str) -> bool:
    """Whether a field of that name and CF standard name holds tides if it is sub-daily."""
    names = [name.lower(), standard_name]
    is_level = any(re.search(LEVEL_NAMES, text) for text in names)
    return name in SEA_LEVELS or (is_level and not re.search(OTHER_NAMES, " ".join(names)))


def without_tides(stamps: Dates, steps: Values, days: Dates) -> Values:
    """Each day's mean level without the tides, or NaN where the readings cannot give it.

    Parameters
    ----------
    stamps
        The ascending times of the readings.
    steps
        The readings, as (time, lat, lon).
    days
        The days wanted. Each also uses the readings of the day before. It uses those of the day
        after only if the others are not enough, as on a record's first day.
    """
    series = steps.reshape(stamps.size, -1)
    levels = np.full((days.size, series.shape[1]), np.nan, np.float32)
    starts, stops = np.searchsorted(stamps, [days - FILTER_MARGIN, days + DAY + FILTER_MARGIN])
    for level, day, start, stop in zip(levels, days, starts, stops, strict=True):
        hours, window = (stamps[start:stop] - day) / HOUR - 12, series[start:stop]
        for valid, cells in _by_pattern(np.isfinite(window)):
            for used in (valid & (hours < 12), valid):
                if (weights := _weights(hours[used])) is not None:
                    level[cells] = weights @ window[np.ix_(used, cells)]
                    break
    return levels.reshape(days.size, *steps.shape[1:])


def _by_pattern(valid: NDArray[np.bool_]) -> list[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
    """Group the cells by which of their steps are valid. Most have all the steps or none."""
    whole = valid.all(axis=0)
    groups = [(np.ones(len(valid), bool), np.flatnonzero(whole))] if whole.any() else []
    partial: dict[bytes, list[int]] = {}
    for cell in np.flatnonzero(valid.any(axis=0) & ~whole).tolist():
        partial.setdefault(valid[:, cell].tobytes(), []).append(cell)
    return groups + [(valid[:, cells[0]], np.array(cells)) for cells in partial.values()]


def _weights(hours: Array) -> Array | None:
    """The filter's weights for readings at so many hours from noon, or None if it cannot work.

    They are the weights closest to a plain daily mean's that cancel the tides and a linear trend,
    found by regularised least squares.
    """
    if not (in_day := (hours >= -12) & (hours < 12)).any():
        return None
    plain = in_day / in_day.sum()
    phases = 2 * np.pi * hours / PERIODS[:, None]
    tides = np.vstack([AMPLITUDES[:, None] * wave(phases) for wave in (np.cos, np.sin)])
    unwanted = np.vstack([tides, TREND * (hours - plain @ hours) / 24])
    centred = unwanted - unwanted.mean(axis=1, keepdims=True)  # so that the weights' sum stays 1
    gram = centred @ centred.T + NOISE**2 * np.eye(len(centred))
    weights: Array = plain - centred.T @ np.linalg.solve(gram, unwanted @ plain)
    cancels = np.linalg.norm(tides @ weights) <= MAX_RESIDUAL_TIDE
    return weights if cancels and np.linalg.norm(weights) <= MAX_NOISE_GAIN else None
