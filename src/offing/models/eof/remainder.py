"""The remainder, which is the part of a map that the kept modes leave out, on the validation days.

Modes are orthogonal. So each sum over the remainder is the sum over the whole field less the sums
over the kept modes, and every number of modes can be scored without building any maps.
"""

import numpy as np
from numpy.typing import NDArray

from offing.io.quantities import Values
from offing.models.base.validation import MIN_ISSUES
from offing.models.eof.basis import TINY, Basis
from offing.models.eof.components import Networks
from offing.preprocessing.anomalies import Days, Mask

Array = NDArray[np.float64]


class Validation:
    """Scores on the days from position `start` on, which neither modes nor networks have seen.

    `values` are (cell, day), less their mean. In the (lead, mode) arrays, a mode's column is for
    the model that keeps the modes up to that one.
    """

    def __init__(self, basis: Basis, values: Values, has_map: Mask, start: int, leads: int) -> None:
        self.components, self.start, self.leads = basis.project(values), start, leads
        self.issues: dict[int, Days] = {}  # for each lead that can be tested
        for lead in range(1, leads + 1):
            issues = start + np.flatnonzero(has_map[start:-lead] & has_map[start + lead :])
            if issues.size < MIN_ISSUES and lead > 1:
                break
            self.issues[lead] = issues
        maps = np.ascontiguousarray((values[:, start:] * np.sqrt(basis.weight)[:, None]).T)

        def sum_products(pairs: list[tuple[Days, Days]]) -> tuple[Array, Array]:
            """Sum the products of each lead's pairs of days: of the field, and of the remainder."""
            field, modes = np.empty((len(pairs), 1)), np.empty((len(pairs), basis.share.size))
            for row, (one, other) in enumerate(pairs):
                field[row] = np.vecdot(maps[one - start], maps[other - start]).sum(dtype=float)
                products = self.components[:, one].astype(float) * self.components[:, other]
                modes[row] = products.sum(axis=1)
            return field, field - modes.cumsum(axis=1)

        pairs = [(issues, issues + lead) for lead, issues in self.issues.items()]
        issue_squares, self.issue_squares = sum_products([(issue, issue) for issue, _ in pairs])
        target_squares, self.target_squares = sum_products([(later, later) for _, later in pairs])
        products, self.products = sum_products(pairs)
        self.persistence_errors = np.maximum(issue_squares - 2 * products + target_squares, TINY)

    def slopes(self) -> Array:
        """The fraction of the remainder that persists to each lead, as (lead, mode).

        Beyond the last lead that can be tested, it goes on decaying at the same rate.
        """
        slope = np.clip(self.products / np.maximum(self.issue_squares, TINY), 0, 1)
        leads = np.arange(1, self.leads + 1)
        tested = np.minimum(leads, len(slope))
        return np.asarray(slope[tested - 1] ** (leads / tested)[:, None])

    def errors(self, networks: Networks, slopes: Array) -> Array:
        """For each number of modes, the squared error over persistence's, averaged over leads."""
        days = np.arange(self.start, self.components.shape[1])
        forecasts, of_modes = networks.forecast(self.components, days, len(self.issues)), []
        for lead, issues in self.issues.items():
            errors = forecasts[lead - 1][:, issues - self.start] - self.components[:, issues + lead]
            of_modes.append(np.square(errors).sum(axis=1).cumsum())
        slope = slopes[: len(self.issues)]
        of_remainder = slope**2 * self.issue_squares - 2 * slope * self.products
        total = np.array(of_modes) + (of_remainder + self.target_squares)
        return np.asarray((total / self.persistence_errors).mean(axis=0))
