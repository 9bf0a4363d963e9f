"""Find the days on which a sensor was out of the water or stuck, from the days up to each alone.

The limits are judgements, and are for temperature in °C.
"""

from collections import deque

import numpy as np
import pandas as pd

from offing.io.dates import Dates
from offing.io.quantities import Values

USUAL_DAYS, LEAST_USUAL_DAYS = 30, 5  # the earlier days that show what is usual

# Air warms and cools within a day by more than so many °C, and so many times the water's range.
AIR_RANGE, RANGE_FACTOR = 5, 5

# A jump is of more than so many °C, and so many times the usual change from day to day. It is
# taken for real once the next so many changes are each under a third of that.
LEAST_JUMP, JUMP_FACTOR, STEADY_DAYS = 3, 10, 2
LONGEST_DOUBT = 14  # days after the last sound reading, beyond which no reading counts as a jump

# A sensor is stuck from so many equal daily means on, unless equal ones are common or it is in ice.
STUCK_DAYS, COMMON_SHARE, WARMEST_ICE = 4, 0.1, 0.5


def days_in_air(times: Dates, readings: Values) -> Dates:
    """The days whose readings range as the air's do, and far more than on the days before."""
    by_day = pd.Series(readings).groupby(times.astype("M8[D]"))
    ranges = (by_day.max() - by_day.min()).dropna()
    usual = ranges.rolling(USUAL_DAYS, LEAST_USUAL_DAYS).median().shift()
    return ranges.index[(ranges > AIR_RANGE) & (ranges > RANGE_FACTOR * usual)].to_numpy("M8[D]")


def unconfirmed_jumps(daily: Values) -> np.ndarray:
    """Mark the days that jump away from the last sound reading, until they settle or return."""
    marked, changes = np.zeros(daily.size, bool), deque[float](maxlen=USUAL_DAYS)
    days, sound, steady = np.flatnonzero(np.isfinite(daily)).tolist(), -1, 0
    for previous, day in zip([-1, *days], days, strict=False):
        change, age = abs(float(daily[day] - daily[sound])), day - sound
        if len(changes) >= LEAST_USUAL_DAYS and age <= LONGEST_DOUBT:
            limit = max(LEAST_JUMP, JUMP_FACTOR * sum(changes) / len(changes))
            is_calm = marked[previous] and abs(daily[day] - daily[previous]) < limit / 3
            steady = steady + 1 if is_calm else 0
            if change > limit * (day - previous) ** 0.5 and steady < STEADY_DAYS:
                marked[day] = True
                continue
        if age == 1 and sound >= 0:
            changes.append(change)
        sound = day
    return marked


def stuck_days(daily: Values) -> np.ndarray:
    """Mark the days that repeat the days before them exactly."""
    same = pd.Series(np.diff(daily, prepend=np.nan) == 0)
    run = same.groupby((~same).cumsum()).cumsum()
    before_run = same.rolling(3 * USUAL_DAYS, LEAST_USUAL_DAYS).mean().where(~same).ffill()
    return ((run >= STUCK_DAYS - 1) & (before_run < COMMON_SHARE)).to_numpy() & (
        daily > WARMEST_ICE
    )
