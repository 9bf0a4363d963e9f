"""Scores in three steps: a statistic per point, sums that add up over blocks, then the formula."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from offing.fields.quantities import Values
from offing.models.anomalies import Anomalies
from offing.models.contract import Days, predict_blocks
from offing.models.forecaster import Forecaster
from offing.parallel import batches, thread_map

Array = NDArray[np.float64]

# f is the forecast anomaly, o the observed one, and e is f - o.
STATISTICS = ("weight", "covered", "e", "|e|", "ee", "f", "ff", "o", "oo")

# Points whose statistics are held at once: few enough to stay in the processor's cache.
BATCH_SIZE = 50_000


@dataclass(frozen=True)
class Sums:
    """One model's `STATISTICS`, over the points where the issue day and the truth have a value."""

    by_cell: Array  # (statistic, lead, cell), unweighted
    by_date: Array  # (statistic, lead, issue), weighted by area
    cells_by_date: Array  # (lead, issue)

    def squared_by_date(self, lead: int) -> Array:
        """The squared error of each issue date that could be scored at a lead."""
        scored = self.cells_by_date[lead - 1] > 0
        squared: Array = self.by_date[STATISTICS.index("ee"), lead - 1, scored]
        return squared


def sum_errors(forecaster: Forecaster, record: Anomalies, issues: Days) -> Sums:
    """Forecast from a run of consecutive days and compare, holding one block at a time."""
    leads, area = forecaster.leads, record.grid.area
    sums = Sums(
        np.zeros((len(STATISTICS), leads, area.size)),
        np.zeros((len(STATISTICS), leads, issues.size)),
        np.zeros((leads, issues.size)),
    )

    def add(days: Days, forecasts: Values, lead: int) -> None:
        truth = record[days[0] + lead + 1 : days[-1] + lead + 2]
        start, count = days[0] - issues[0], len(truth)
        known = truth.observed & record.observed[:, days[0] : days[0] + count]
        sums.cells_by_date[lead, start : start + count] = np.count_nonzero(known, axis=0)
        for cells in batches(area.size, BATCH_SIZE // days.size):
            half_width = forecaster.half_width[lead, cells, None]
            points = _per_point(
                forecasts[lead, cells, :count], truth.values[cells], known[cells], half_width
            )
            sums.by_cell[:, lead, cells] += points @ np.ones(count, np.float32)
            sums.by_date[:, lead, start : start + count] += area[cells] @ points

    for days, forecasts in predict_blocks(
        forecaster.model, forecaster.weights, record, issues, leads
    ):
        thread_map(partial(add, days, forecasts), range(leads))
    return sums


def _per_point(
    forecast: Values, truth: Values, known: NDArray[np.bool_], half_width: Values
) -> Values:
    points = np.empty((len(STATISTICS), *known.shape), np.float32)
    weight, covered, e, size, ee, f, ff, o, oo = points
    weight[:] = known
    np.multiply(forecast, weight, out=f)
    np.multiply(truth, weight, out=o)
    np.abs(np.subtract(f, o, out=e), out=size)
    np.multiply(size <= half_width, np.where(np.isnan(half_width), np.nan, weight), out=covered)
    for square, value in ((ee, e), (ff, f), (oo, o)):
        np.square(value, out=square)
    return points


def metrics(sums: Array) -> dict[str, Array]:
    """Scores from sums as (statistic, ...). They are NaN where there is nothing to score."""
    _, covered, e, size, ee, f, ff, o, oo = ratio(sums, sums[0])
    covariance = (ff + oo - ee) / 2 - f * o
    # Under this share of the mean square, a variance is float32's rounding.
    f_variance, o_variance = (
        np.where(square - mean**2 > 1e-5 * square, square - mean**2, np.nan)
        for mean, square in ((f, ff), (o, oo))
    )
    return {
        "rmse": np.sqrt(ee),
        "mae": size,
        "bias": e,
        "correlation": np.clip(covariance / np.sqrt(f_variance * o_variance), -1, 1),
        "coverage": covered,
    }


def ratio(above: Array, below: Array) -> Array:
    """A quotient that is NaN where the divisor is zero."""
    return above / np.where(below > 0, below, np.nan)
