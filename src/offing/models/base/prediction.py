"""The one way in which a model is asked for forecasts: its history is cut before it sees it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from offing.errors import Diverged
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.preprocessing.anomalies import Days
from offing.preprocessing.floor import Floor
from offing.preprocessing.record import Record

if TYPE_CHECKING:
    from offing.models.base.tiled import TiledModel

# The forecasts of one call hold at most so many values (12 MB), however many issue dates there are.
# A model's inputs take room too, so a call counts as having at least so many leads.
BLOCK_VALUES, LEAST_LEADS = 3_000_000, 8


def predict_blocks(
    model: "TiledModel", history: History, issues: Days, leads: int, floor: Floor | None = None
) -> Iterator[tuple[Days, Values]]:
    """Forecast from many issue days. Yield blocks of them, with (lead, cell, issue) anomalies.

    A model never sees a day after its block's last issue day. `check_for_leaks` makes sure that it
    does not look ahead within the block.
    """
    needs = model.needs
    for block in issue_blocks(history, issues, leads):
        runs = _split_where_gaps_close(history, block) if needs.splits_at_gaps else [block]
        parts = [model.predict_tile(*history.cut_for(run, needs), leads) for run in runs]
        forecasts = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        if not np.isfinite(forecasts).all():
            raise Diverged(
                f"The model {model.name} gave values that are not numbers: it has diverged, or its "
                "file is damaged. Train it again."
            )
        if floor is not None:
            floor.apply(forecasts, history, block)
        yield block, forecasts


def predict_absolute(
    model: "TiledModel", record: Record, issues: Days, leads: int, floor: Floor | None = None
) -> Values:
    """Absolute values as (issue, lead, cell), with NaN in cells not observed on an issue day."""
    return map_histories(_absolute, record, model.needs, model, issues, leads, floor, axes=[2])[0]


def issue_blocks(history: History, issues: Days, leads: int) -> list[Days]:
    """Split issue days into blocks whose forecasts fit in memory."""
    if not issues.size:
        return []
    leads_each_day = leads // day_step(issues)
    days_in_block = max(1, BLOCK_VALUES // (max(leads_each_day, LEAST_LEADS) * history.grid.size))
    return np.split(issues, 1 + np.flatnonzero(np.diff(issues // days_in_block)))


def day_step(issues: Days) -> int:
    """The longest step from the first issue day that reaches every other one."""
    return max(int(np.gcd.reduce(np.diff(issues))), 1)


def _split_where_gaps_close(history: History, issues: Days) -> list[Days]:
    """A gap is interpolated once it has closed, so earlier issue days must be forecast apart."""
    span = slice(issues[0], issues[-1] + 1)
    parts = history.with_halo, history.region_sample
    observed = np.vstack([part.observed[:, span] for part in parts])
    closings = issues[0] + 1 + np.flatnonzero((observed[:, 1:] > observed[:, :-1]).any(axis=0))
    return np.split(issues, np.unique(np.searchsorted(issues, closings)))


def _absolute(
    history: History, model: TiledModel, issues: Days, leads: int, floor: Floor | None
) -> list[Values]:
    values = np.empty((issues.size, leads, history.grid.size), np.float32)
    for block, anomalies in predict_blocks(model, history, issues, leads, floor):
        absolute = anomalies + history.climatology_ahead(block, leads)
        absolute = np.where(history.observed[:, block], absolute, np.nan)
        values[np.searchsorted(issues, block)] = absolute.transpose(2, 0, 1)
    return [values]
