"""What a model reads to make a forecast: its cells' anomalies, and whatever else it asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from offing.executor.tiles import ByCell, Cells, Positions, Work, map_tiles, split_region
from offing.io.dates import DAY
from offing.io.grids.run_axes import LONGEST_LEAD
from offing.io.quantities import Values
from offing.io.runs import Runs
from offing.io.weather.blocks import blocks_of
from offing.io.weather.weather import Weather
from offing.preprocessing.anomalies import Anomalies, Days, Mask
from offing.preprocessing.record import Record
from offing.preprocessing.running_sums import span_sums

LONGEST_MEAN = 730  # days: the most that a model may average

# A mean over days of which fewer than this share were observed shrinks towards zero. A judgement.
LEAST_OBSERVED_SHARE = 0.25


class Needs(NamedTuple):
    """What a model reads to forecast one cell."""

    history: int = 1  # the fewest days that it can start from, the issue day among them
    window: int = 0  # further days that it reads one by one, as far as the record has them
    averaged_days: int = 0  # days that it averages, as far as the record has them
    halo: int = 0  # cells on each side
    sample_cells: int = 0  # cells from all over the region, as `Grid.sample` chooses them
    weather: bool = False
    guidance: bool = False
    # Whether it forward-fills the other cells' gaps that are open on an issue day, even if they
    # close later. Otherwise a new batch of forecasts must start wherever a gap closes.
    fills_open_gaps: bool = False

    @property
    def splits_at_gaps(self) -> bool:
        return bool(self.halo or self.sample_cells) and not self.fills_open_gaps

    @property
    def lookback(self) -> int:
        """The days up to an issue date that can change its forecast."""
        return max(self.history, self.window, self.averaged_days)

    def including(self, *others: Needs) -> Needs:
        """What is needed to run this model and the others."""
        most = Needs(*map(max, zip(self, *others, strict=True)))
        return most._replace(fills_open_gaps=not any(n.splits_at_gaps for n in (self, *others)))


@dataclass(frozen=True)
class History(Anomalies):
    """The anomalies of the cells to be forecast, with the other data that a model `Needs`."""

    halo: Anomalies | None = None  # read these two through `with_halo` and `region_sample`
    sample: Anomalies | None = None
    earlier: Anomalies | None = None  # the days just before these, for `long_means` alone
    weather: Weather | None = None
    block_sums: Values | None = None  # (block of the weather, day): the region's summed anomalies
    guidance: Runs | None = None  # another model's forecasts, as (cell, issued, lead)

    @classmethod
    def of(cls, anomalies: Anomalies, **others: Any) -> Self:
        return cls(**_arrays(anomalies), **others)

    @property
    def with_halo(self) -> Anomalies:
        """These cells and their neighbours."""
        return self.halo or self

    @property
    def cells_within_halo(self) -> Cells:
        """The numbers of these cells among those of `with_halo`."""
        return np.flatnonzero(self.grid.sea[self.with_halo.grid.sea])

    @property
    def region_sample(self) -> Anomalies:
        """The cells from all over the region."""
        return self.sample or self

    def transformed(self, change: Callable[[Anomalies], Anomalies]) -> Self:
        """Apply a change to these cells, to their halo and to the region's sample."""
        halo, sample = (part and change(part) for part in (self.halo, self.sample))
        return replace(
            self, **_arrays(change(Anomalies(**_arrays(self)))), halo=halo, sample=sample
        )

    def cut_for(self, issues: Days, needs: Needs) -> tuple[Self, Days]:
        """All that was known on the last issue day, and the issue days' positions in that."""
        window, stop = max(needs.history, needs.window), issues[-1] + 1
        start = max(issues[0] + 1 - window, 0)
        first_date, last_date = self.dates[issues[0]] - (window - 1) * DAY, self.dates[stop - 1]
        known = replace(
            self.transformed(lambda part: part[start:stop].as_known_on_last_day()),
            earlier=Anomalies(**_arrays(self))[max(issues[0] + 1 - LONGEST_MEAN, 0) : start],
            weather=self.weather and self.weather.known_between(first_date, last_date),
            block_sums=None if self.block_sums is None else self.block_sums[:, start:stop],
            guidance=self.guidance
            and self.guidance.between(first_date - LONGEST_LEAD * DAY, last_date),
        )
        return known, issues - start

    def long_means(self, issues: Days, spans: Sequence[int], cells: slice = slice(None)) -> Values:
        """The mean anomaly over each span of days up to each issue day, as (cell, span, issue).

        Days before the record count as zero, so a short record's means stay near the climatology.
        """
        values, observed, stops = self.values[cells], self.observed[cells], issues + 1
        if self.earlier is not None:
            values = np.hstack([self.earlier.values[cells], values])
            observed = np.hstack([self.earlier.observed[cells], observed])
            stops += len(self.earlier)
        days = slice(max(stops[0] - max(spans, default=0), 0), stops[-1])
        values, observed, stops = values[:, days], observed[:, days], stops - days.start
        whole = np.array(spans, np.float32)[:, None]
        if observed.all():
            return np.asarray(span_sums(values, stops, spans) / whole)
        weights, length = observed.astype(np.float32), np.minimum(stops, whole, dtype=np.float32)
        counts = np.maximum(span_sums(weights, stops, spans), LEAST_OBSERVED_SHARE * length)
        return np.asarray(span_sums(values * weights, stops, spans) * (length / whole) / counts)


def tiles_for(record: Record, needs: Needs, *, small: bool = False) -> list[Cells]:
    """The tiles in which a model runs. A model that reads every cell gets the whole region."""
    if needs.sample_cells >= record.grid.size:
        return [np.arange(record.grid.size)]
    return split_region(record, small=small)


def map_histories(
    work: Work,
    record: Record,
    needs: Needs,
    *arguments: Any,
    axes: Sequence[int | None],
    cells: Cells | None = None,
    small: bool = False,
) -> list[np.ndarray]:
    """As `map_tiles`, but `work` gets each tile as a `History` that holds what a model needs."""
    tiles = tiles_for(record, needs, small=small)
    is_whole = len(tiles) == 1 and (cells is None or cells.size == record.grid.size)
    others: dict[str, Any] = {}
    if needs.sample_cells and not (is_whole and needs.sample_cells >= record.grid.size):
        others["sample"] = record.of_cells(record.grid.sample(needs.sample_cells)).anomalies
    if needs.weather and record.weather is not None:
        others |= {"weather": record.weather, "block_sums": _block_sums(record)}
    region = _WithHalo(record if needs.guidance else record.without_guidance(), needs.halo)
    job = partial(_on_history, work, others)
    return map_tiles(job, region, *arguments, axes=axes, cells=cells, tiles=tiles)


@dataclass(frozen=True)
class _WithHalo:
    """A record whose tiles come with their neighbours."""

    record: Record
    halo: int

    @property
    def positions(self) -> Positions:
        return self.record.positions

    def __len__(self) -> int:
        return len(self.record)

    def of_cells(self, cells: Cells) -> tuple[Record, Cells]:
        """The record of the cells and their neighbours, and the cells' numbers in it."""
        grid = self.record.grid
        wider = grid.cells_in(grid.box(cells, self.halo)) if self.halo else cells
        return self.record.of_cells(wider), np.searchsorted(wider, cells)


def _on_history(
    work: Work, others: dict[str, Any], tile: tuple[Record, Cells], *arguments: Any
) -> Sequence[np.ndarray]:
    record, cells = tile
    anomalies = record.anomalies.of_cells(cells)
    halo = None if anomalies is record.anomalies else record.anomalies
    guidance = record.guidance and record.guidance.with_values(record.guidance.values[cells])
    return work(History.of(anomalies, halo=halo, guidance=guidance, **others), *arguments)


def _arrays(anomalies: Anomalies) -> dict[str, Any]:
    return {field.name: getattr(anomalies, field.name) for field in fields(Anomalies)}


def _block_sums(record: Record) -> Values:
    blocks, middles, _ = blocks_of(record.grid.lat, record.grid.lon)
    in_block = ByCell(blocks[record.grid.sea, None] == np.arange(middles.size))
    return map_tiles(_sum_blocks, record, in_block, axes=[None])[0]


def _sum_blocks(tile: Record, in_block: Mask) -> list[Values]:
    return [in_block.T.astype(np.float32) @ tile.anomalies.values]
