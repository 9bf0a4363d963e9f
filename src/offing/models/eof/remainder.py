"""What lies outside the kept modes: how it fades, and the error that each count of modes leaves.

Modes are orthogonal, so all of this comes from sums over the whole field less sums over modes.
"""

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.models.base.validation import MIN_ISSUES
from offing.models.eof.basis import Basis
from offing.models.eof.components import Networks
from offing.preprocessing.anomalies import Days

Array = NDArray[np.float64]


class Validation:
    """Days that neither the modes nor the networks saw. Arrays are (lead, modes kept - 1)."""

    def __init__(
        self, basis: Basis, values: Values, mapped: NDArray[np.bool_], start: int, leads: int
    ) -> None:
        self.components, self.start, self.leads = basis.project(values), start, leads
        self.pairs: list[Days] = []  # each testable lead's issue days
        for lead in range(1, leads + 1):
            issues = start + np.flatnonzero(mapped[start:-lead] & mapped[start + lead :])
            if issues.size < MIN_ISSUES and self.pairs:
                break
            self.pairs.append(issues)
        days = np.ascontiguousarray((values[:, start:] * np.sqrt(basis.weight)[:, None]).T)

        def outside(first: Days, second: Days) -> Array:
            whole = np.vecdot(days[first - start], days[second - start]).sum(dtype=float)
            inside = self.components[:, first].astype(float) * self.components[:, second]
            return np.append(whole, whole - np.cumsum(inside.sum(axis=1)))

        sums = [
            [outside(issues + a, issues + b) for a, b in ((0, 0), (0, lead), (lead, lead))]
            for lead, issues in enumerate(self.pairs, 1)
        ]
        today, both, later = np.swapaxes(sums, 0, 1)
        self.persistence = np.maximum(today - 2 * both + later, 1e-30)[:, :1]
        self.today, self.both, self.later = today[:, 1:], both[:, 1:], later[:, 1:]

    def slopes(self) -> Array:
        """The share of the remainder left at each lead. Past the last tested, it fades on."""
        slope = np.clip(self.both / np.maximum(self.today, 1e-30), 0, 1)
        leads = np.arange(1, self.leads + 1)
        known = np.minimum(leads, len(slope))
        faded: Array = slope[known - 1] ** (leads / known)[:, None]
        return faded

    def errors(self, networks: Networks, slopes: Array) -> Array:
        """For each count of modes, the mean over leads of the squared error over persistence's."""
        issues = np.arange(self.start, self.components.shape[1])
        forecasts, slope = (
            networks.roll(self.components, issues, len(self.pairs)),
            slopes[: len(self.pairs)],
        )
        inside = [
            np.square(
                forecasts[lead - 1][:, days - self.start] - self.components[:, days + lead]
            ).sum(axis=1)
            for lead, days in enumerate(self.pairs, 1)
        ]
        outside = slope**2 * self.today - 2 * slope * self.both + self.later
        errors: Array = ((np.cumsum(inside, axis=1) + outside) / self.persistence).mean(axis=0)
        return errors
