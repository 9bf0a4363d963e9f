"""What a forecast tells its user about the input: gaps, an old model, a sensor that seems stuck."""

import numpy as np
from numpy.typing import NDArray

from offing.forecasting.forecaster import STALE_DAYS, Forecaster
from offing.io.dates import DAY, Dates, list_dates
from offing.preprocessing.anomalies import Days
from offing.preprocessing.floor import WARMEST_ICE
from offing.preprocessing.record import Record

# These are judgements, and change only what is said.
STUCK_DAYS = 7  # open water never keeps exactly one temperature for so long
NOTABLE_GAP = 90  # days missing since the fit
OLD_MODEL = 365 * DAY


def gap_notices(record: Record, issues: Days, age: NDArray[np.intp], history: int) -> list[str]:
    """What was filled in the days before the forecasts, and which cells were left out.

    `age` is the days since each cell was observed, as (issue, cell), and `history` the days that
    the model reads.
    """
    days = np.unique(np.maximum(issues[:, None] - np.arange(max(history, STALE_DAYS)), 0))
    filled, stale = ~record.observed[(age < STALE_DAYS).any(axis=0)][:, days], age == STALE_DAYS
    notices = []
    if filled.any():
        notices.append(
            f"Gaps in the history were filled: {filled.sum():,} values, on "
            f"{list_dates(record.dates[days[filled.any(axis=0)]])}."
        )
    if stale.any():
        notices.append(
            f"Not forecast: {stale.any(axis=0).sum():,} of the {age.shape[1]:,} sea cells, which "
            f"have no value in the {STALE_DAYS} days up to "
            f"{list_dates(record.dates[issues[stale.any(axis=1)]])}."
        )
    return notices


def input_notices(forecaster: Forecaster, past: Record, issued: Dates) -> list[str]:
    """How the days up to the `issued` dates differ from what the model was fitted for."""
    start, end, sea = forecaster.climatology.start, forecaster.climatology.end, forecaster.grid.sea
    recent, notices = past.maps[-STUCK_DAYS:].to_numpy(), []
    if new := np.isfinite(recent[-1][~sea]).sum():
        notices.append(f"Not forecast: {new:,} cells that had no value on any training day.")
    if start <= issued[0] < end:
        notices.append(
            f"The model learned from days up to {end}, so a forecast issued on {issued[0]} is no "
            "test of it."
        )
    blank = ((past.dates > end) & ~past.has_map).sum()
    lacking = blank + max((past.dates[0] - end) // DAY - 1, 0)
    if lacking > NOTABLE_GAP and len(past) - blank < forecaster.lookback:
        notices.append(
            f"The input lacks {lacking:,} days since the model was fitted. With them, it would "
            "follow the sea's slow changes and its own recent errors better."
        )
    if len(past) < (window := forecaster.model.needs.window) < len(forecaster.last_days):
        notices.append(
            f"The input has {len(past)} days. The model does better with the last {window}."
        )
    is_stuck = ((recent == recent[0]) & (recent > WARMEST_ICE))[:, sea].all()
    if forecaster.variable == "sst" and len(recent) == STUCK_DAYS and is_stuck:
        notices.append(
            f"The temperature has not changed for {STUCK_DAYS} days. If the sensor is stuck, "
            "this forecast is wrong."
        )
    if issued[-1] > end + OLD_MODEL:
        notices.append(
            f"The model last learned on {end}, over a year before {issued[-1]}. "
            "Train it again, so that it learns from the days since."
        )
    return notices
