"""An archive of another system's forecasts. Each forecast is called a run."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from offing.io.dates import DAY, Dates
from offing.io.quantities import Values

# A live forecast may use a run or a reading from so many days after the sea's newest map.
LIVE_DAYS = 14


@dataclass(frozen=True, eq=False)
class Runs:
    """Daily means by issue date and lead. A missing value is NaN."""

    issued: Dates  # rising
    leads: NDArray[np.integer]  # rising; 0 and under are days that had already passed
    values: Values  # (..., issued, lead)
    live: np.datetime64 | None = None  # an issue date that may use the newest run
    attrs: dict[str, Any] = field(default_factory=dict)  # for the results that use it

    def between(self, first: np.datetime64 | None, last: np.datetime64) -> Self:
        """The runs from one date that were known by another."""
        is_live = self.live is not None and self.live <= last
        start = 0 if first is None else np.searchsorted(self.issued, first)
        runs = slice(start, None if is_live else np.searchsorted(self.issued, last + DAY))
        return replace(self, issued=self.issued[runs], values=self.values[..., runs, :])

    def live_on(self, date: np.datetime64) -> Self:
        """For a forecast from the sea's newest map. A long archive past that day is not live."""
        is_newer = self.issued.size and date < self.issued[-1] <= date + LIVE_DAYS * DAY
        return replace(self, live=date) if is_newer else self

    def with_values(self, values: Values) -> Self:
        return replace(self, values=values)

    def ahead(
        self, dates: Dates, days: int, *, older: bool = False
    ) -> tuple[Values, NDArray[np.int64]]:
        """The days after each date, from that date's run.

        Parameters
        ----------
        dates
            The issue dates of the sea's forecasts. A live one takes each day's newest run.
        days
            How many days ahead.
        older
            Whether an older run fills the days that a date's own run lacks.

        Returns
        -------
        The values as (..., day ahead, date), and the lead in its run of each (day ahead, date).
        """
        valid = dates + np.arange(1, days + 1)[:, None] * DAY
        values = np.full((*self.values.shape[:-2], *valid.shape), np.nan, np.float32)
        leads = np.zeros(valid.shape, np.int64)
        if not self.issued.size:
            return values, leads
        newest = (
            dates if self.live is None else np.where(dates == self.live, self.issued[-1], dates)
        )
        ages = np.subtract(newest, dates).astype(int) + max(self.leads[-1] - 1, 0) * older
        for age in range(ages.max(initial=0), -1, -1):
            run, made = find(self.issued, np.broadcast_to(newest - age * DAY, valid.shape))
            lead = np.subtract(valid, newest).astype(int) + age
            step, reached = find(self.leads, lead)
            at = made & reached & (age <= ages)
            offered = self.values[..., run[at], step[at]]
            known = np.isfinite(offered)
            values[..., at] = np.where(known, offered, values[..., at])
            leads[at] = np.where(known.any(axis=tuple(range(known.ndim - 1))), lead[at], leads[at])
        return values, leads


def find(axis: np.ndarray, wanted: np.ndarray) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each wanted value lies on a rising axis, and whether the axis holds it."""
    if not axis.size:
        return np.zeros(wanted.shape, np.intp), np.zeros(wanted.shape, bool)
    place = np.minimum(np.searchsorted(axis, wanted), axis.size - 1)
    return place, axis[place] == wanted
