"""One outlook's forecasts at one place, and the scores that they give."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from offing.models.base.validation import MIN_ISSUES
from offing.preprocessing.anomalies import Mask
from offing.verification.probabilities import FREQUENCY
from offing.verification.significance import TIE, Array, gain_interval, ratio

# What an error is measured in. A Brier score is a mean squared error, and the others are its root.
RMSE, KM, BRIER = "rmse", "km", "brier"


class Case(NamedTuple):
    """The arrays are (issue, step, item), where the items are pooled. NaN is not scored."""

    outlook: str
    place: str
    measure: str
    leads: np.ndarray  # of each step, in days
    squared: Mapping[str, Array]  # errors by model, with the one that is tested first
    covered: np.ndarray | None = None  # 1 if its 90% interval or ellipse held the truth

    @classmethod
    def of_chances(
        cls,
        outlook: str,
        place: str,
        leads: np.ndarray,
        chances: Mapping[str, Any],
        outcomes: np.ndarray,
    ) -> Case:
        """From (event, issue, step, item) arrays. How often each event happened is a baseline."""
        known = np.isfinite(outcomes)
        count = known.sum(axis=(1, 3), keepdims=True)
        usual = ratio(np.nansum(outcomes, axis=(1, 3), keepdims=True), count)
        every = {**chances, FREQUENCY: usual}
        squared = {name: ((own - outcomes) ** 2).sum(axis=0) for name, own in every.items()}
        return cls(outlook, place, BRIER, leads, squared)

    def scores(self, checked: Mask, spacing: float, seed: int) -> dict[str, np.ndarray]:
        """By lead, for issue dates that lie `spacing` days apart."""
        names, squared = list(self.squared), np.array(np.broadcast_arrays(*self.squared.values()))
        known = np.isfinite(squared).all(axis=0) & checked[self.leads - 1, None]
        known &= (known.any(axis=2).sum(axis=0) >= MIN_ISSUES)[:, None]
        count, by_issue = known.sum(axis=(0, 2)), np.where(known, squared, 0).sum(axis=3)
        power = 1 if self.measure == BRIER else 0.5
        errors, steps = ratio(by_issue.sum(axis=1), count) ** power, np.arange(count.size)
        best = 1 + np.nan_to_num(errors[1:]).argmin(axis=0)
        bounds = []
        for step, lead in enumerate(self.leads):
            ours, theirs = by_issue[[0, best[step]], :, step][:, known[:, step].any(axis=1)]
            bounds.append(gain_interval(ours, theirs, int(np.ceil(lead / spacing)), seed))
        low, high = 1 - (1 - np.transpose(bounds)) ** (2 * power)
        skill = 1 - ratio(errors[0], errors[best, steps])
        covered = np.where(known, np.nan if self.covered is None else self.covered, np.nan)
        return {
            "n": count,
            "error": errors[0],
            "baseline": np.array(names, object)[best],
            "baseline_error": errors[best, steps],
            "skill": skill,
            "skill_low": low,
            "skill_high": high,
            "coverage": ratio(
                np.nansum(covered, axis=(0, 2)), np.isfinite(covered).sum(axis=(0, 2))
            ),
            "skilful_until": np.full(count.size, _last_skilful_lead(self.leads, skill)),
        }


def _last_skilful_lead(leads: np.ndarray, skill: Array) -> int:
    """The last lead of the longest run of leads with skill, or 0."""
    is_skilful = np.concatenate([[False], skill > TIE, [False]])
    starts, stops = np.flatnonzero(np.diff(is_skilful)).reshape(-1, 2).T
    return int(leads[stops[np.argmax(stops - starts)] - 1]) if starts.size else 0
