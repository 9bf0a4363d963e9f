"""Scores in three steps: a statistic per point, sums that add up over blocks, then the formula."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import batches, thread_map
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.uncertainty.intervals import Block, IntervalPass
from offing.forecasting.uncertainty.logistic import HALF_WIDTH, crps, crps_below
from offing.io.quantities import Values
from offing.models.base.tiled import Days
from offing.preprocessing.record import ByCell, Record
from offing.verification.observations import Observations
from offing.verification.probabilities import EventProbabilities
from offing.verification.significance import ratio

Array = NDArray[np.float64]

# f is the forecast anomaly, o the observed one, and e is f - o. F and O are the whole values, less
# the map's mean normal, which keeps their squares small enough for float32.
STATISTICS = (
    "weight",
    "covered",
    "width",
    "crps",
    "e",
    "|e|",
    "ee",
    "f",
    "ff",
    "o",
    "oo",
    "FF",
    "O",
    "OO",
    "stormy ee",
)
INDEX = {name: number for number, name in enumerate(STATISTICS)}

# Points whose statistics are held at once: few enough to stay in the processor's cache.
BATCH_SIZE = 40_000


@dataclass(frozen=True)
class Sums:
    """One model's `STATISTICS`, over the points where the issue day and the truth have a value."""

    by_cell: Array  # (statistic, lead, cell)
    by_date: Array  # (statistic, lead, issue), weighted by area
    by_map: Array  # the same, unweighted
    chances: Array  # the tallies of `EventProbabilities`
    outcomes: Array  # its counts of outcomes

    @property
    def cells_by_date(self) -> Array:
        counts: Array = self.by_map[INDEX["weight"]]
        return counts

    def squared_by_date(self, lead: int) -> Array:
        """The squared error of each issue date that could be scored at a lead."""
        squared: Array = self.by_date[INDEX["ee"], lead - 1, self.cells_by_date[lead - 1] > 0]
        return squared


def sum_errors(
    forecaster: Forecaster, answers: Observations[Record], chances: EventProbabilities
) -> Sums:
    """Forecast from every issue day and compare, holding one block of one tile at a time."""
    answers = answers.after(forecaster.memory)
    record = answers.record
    masks = [None if own is None else ByCell(own) for own in (answers.stormy, answers.counted)]
    truth = None if answers.truth is record else answers.truth
    level = replace(
        record.climatology, coefficients=record.climatology.coefficients.mean(axis=0)[None]
    )
    arguments = truth, masks, level.on(record.dates), chances
    return Sums(
        *forecaster.gather(
            _tile_sums, record, answers.issues, *arguments, axes=(2, None, None, None, None)
        )
    )


def _tile_sums(
    spread: IntervalPass,
    issues: Days,
    truth: Record | None,
    masks: list[NDArray[np.bool_] | None],
    level: Values,
    chances: EventProbabilities,
) -> list[Array]:
    record, leads = spread.record, spread.leads
    answers = Observations(record, record if truth is None else truth.anomalies, issues, *masks)
    weights = np.stack([record.grid.area, np.ones_like(record.grid.area)])
    by_cell = np.zeros((len(STATISTICS), leads, weights.shape[1]))
    by_date = np.zeros((len(STATISTICS), 2, leads, issues.size))

    def add(block: Block, normal: Values, floor: Values | None, lead: int) -> None:
        days, forecasts, scales = block
        valid, known = answers.at(days, lead + 1)
        start, count = days[0] - issues[0], known.shape[1]
        for cells in batches(len(known), BATCH_SIZE // days.size):
            points = _per_point(
                forecasts[lead, cells, :count],
                answers.truth.values[cells, valid],
                normal[cells, lead : lead + count],
                known[cells],
                scales[lead, cells, :count],
                False
                if answers.stormy is None
                else answers.stormy[cells, start + lead + 1 :][:, :count],
            )
            if floor is not None:
                whole = normal[cells, lead : lead + count] + level[:, valid]
                room = forecasts[lead, cells, :count] + whole - floor[cells, :count]
                _cut_at_floor(points, room, scales[lead, cells, :count])
            by_cell[:, lead, cells] += points @ np.ones(count, np.float32)
            by_date[:, :, lead, start : start + count] += weights[:, cells] @ points

    tallies, outcomes = chances.blank(issues.size)
    for block in spread.blocks(issues) if issues.size else ():
        valid = slice(block.days[0] + 1, block.days[-1] + leads + 1)
        normal = record.climatology.on(record.dates[valid]) - level[:, valid]
        thread_map(partial(add, block, normal, _floor_in_reach(spread, block)), range(leads))
        chances.add(tallies, outcomes, answers, spread, block)
    return [by_cell, by_date[:, 0], by_date[:, 1], tallies, outcomes]


def _floor_in_reach(spread: IntervalPass, block: Block) -> Values | None:
    """The floor as (cell, issue), unless it lies far under every interval."""
    if (floor := spread.predictor.floor) is None:
        return None
    normal = spread.record.climatology.on(
        spread.record.dates[block.days[0] : block.days[-1] + spread.leads + 1]
    )
    lowest = normal.min(axis=1) + block.forecasts.min(axis=(0, 2))
    reach = 2 * HALF_WIDTH * block.scales[-1].max(axis=1)
    return floor.on(spread.record, block.days) if (lowest - reach < floor.value).any() else None


def _cut_at_floor(points: Values, room: Values, scale: Values) -> None:
    """Take from the width and the CRPS what lies under the floor, in place."""
    weight, room = points[INDEX["weight"]], np.maximum(room, 0)
    points[INDEX["width"]] -= weight * np.maximum(HALF_WIDTH * scale - room, 0)
    points[INDEX["crps"]] -= weight * crps_below(room, scale)


def _per_point(
    forecast: Values,
    truth: Values,
    normal: Values,
    known: NDArray[np.bool_],
    scale: Values,
    stormy: NDArray[np.bool_] | bool,
) -> Values:
    points = np.empty((len(STATISTICS), *known.shape), np.float32)
    weight, covered, width, score, e, size, ee, f, ff, o, oo = points[:11]
    whole_ff, whole_o, whole_oo, stormy_ee = points[11:]
    weight[:] = known
    np.multiply(forecast, weight, out=f)
    np.multiply(truth, weight, out=o)
    np.abs(np.subtract(f, o, out=e), out=size)
    np.multiply(2 * HALF_WIDTH * scale, weight, out=width)
    np.multiply(2 * size <= width, weight, out=covered)
    covered[np.isnan(scale[:, :1]).any(axis=1)] = np.nan
    np.multiply(crps(size, scale), weight, out=score)
    np.add(o, np.multiply(normal, weight, out=whole_o), out=whole_o)
    np.add(whole_o, e, out=whole_ff)
    for square, value in ((ee, e), (ff, f), (oo, o), (whole_ff, whole_ff), (whole_oo, whole_o)):
        np.square(value, out=square)
    np.multiply(ee, stormy, out=stormy_ee)
    return points


def metrics(sums: Array) -> dict[str, Array]:
    """Scores from sums as (statistic, ...). They are NaN where there is nothing to score."""
    mean = dict(zip(STATISTICS, ratio(sums, sums[0]), strict=True))
    return {
        "rmse": np.sqrt(mean["ee"]),
        "mae": mean["|e|"],
        "bias": mean["e"],
        "correlation": _correlation(*(mean[name] for name in ("f", "ff", "o", "oo", "ee"))),
        "coverage": mean["covered"],
        "width": mean["width"],
        "crps": mean["crps"],
    }


def map_metrics(sums: Array) -> dict[str, Array]:
    """The Luzon paper's scores of single maps, from unweighted sums over their cells."""
    mean = dict(zip(STATISTICS, ratio(sums, sums[0]), strict=True))
    whole = mean["O"] + mean["e"], mean["FF"], mean["O"], mean["OO"]
    return {
        "map_correlation": _correlation(*whole, mean["ee"]),
        "map_rmse": np.sqrt(mean["ee"]),
        "map_skill": 1 - mean["ee"] / _variance(mean["O"], mean["OO"]),
    }


def _variance(mean: Array, square: Array) -> Array:
    """NaN where it is so small a share of the mean square that it is float32's rounding."""
    return np.where(square - mean**2 > 1e-5 * square, square - mean**2, np.nan)


def _correlation(f: Array, ff: Array, o: Array, oo: Array, ee: Array) -> Array:
    covariance = (ff + oo - ee) / 2 - f * o
    return np.clip(covariance / np.sqrt(_variance(f, ff) * _variance(o, oo)), -1, 1)
