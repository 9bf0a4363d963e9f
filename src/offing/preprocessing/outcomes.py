"""What came after a block of issue days: the values that their forecasts are compared with."""

import numpy as np

from offing.io.quantities import Values
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.indexing import as_index


class Outcomes:
    """A compact copy of the days after some issue days, which is quick to read at every lead.

    An outcome is known where both its issue day and its own day have a value.

    Parameters
    ----------
    truth
        The anomalies to compare with.
    issues
        The issue days.
    leads
        How many days ahead.
    usable
        The (cell, issue) whose forecasts count. By default, those that `truth` has a value for.
    """

    def __init__(
        self, truth: Anomalies, issues: Days, leads: int, usable: Mask | None = None
    ) -> None:
        usable = truth.observed[:, as_index(issues)] if usable is None else usable
        self.at, self.span = as_index(issues - issues[0]), issues[-1] + 1 - issues[0]
        days = slice(issues[0], issues[-1] + 1 + leads)
        past_the_end = (0, 0), (0, max(days.stop - len(truth), 0))
        self.days = np.pad(truth.values[:, days], past_the_end)
        self.observed = np.pad(truth.observed[:, days], past_the_end)
        self.usable = np.ascontiguousarray(usable)
        self.all_known = bool(self.usable.all() and self.observed.all())

    def at_lead(self, daily: np.ndarray, lead: int) -> np.ndarray:
        """From an array whose last axis runs over days from the first issue day on."""
        return np.asarray(daily[..., lead : lead + self.span][..., self.at])

    def values(self, lead: int, cells: slice = slice(None)) -> Values:
        """As (cell, issue). They mean nothing where they are not `known`."""
        return self.at_lead(self.days[cells], lead)

    def values_or_nan(self, lead: int) -> Values:
        """As (cell, issue), with NaN where they are not `known`."""
        return np.where(self.known(lead), self.values(lead), np.nan)

    def known(self, lead: int, cells: slice = slice(None)) -> Mask:
        """As (cell, issue)."""
        if self.all_known:
            return self.usable[cells]
        return np.asarray(self.usable[cells] & self.at_lead(self.observed[cells], lead))

    def errors(self, forecast: Values, lead: int) -> Values:
        """The (cell, issue) forecast less the outcome, or zero where that is not known."""
        errors = forecast - self.values(lead)
        if not self.all_known:
            errors *= self.known(lead)
        return np.asarray(errors)
