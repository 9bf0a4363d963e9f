"""What a model is given: the sea cells' departures from the normal, with no gaps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from offing.executor.parallel import batches, cached
from offing.io.ancillary.weather import Weather
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.preprocessing import gaps
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.grid import Cells, Grid
from offing.preprocessing.running_sums import running_totals

MEMORY = 730  # days: the most that a model may average

# The level of the sea is its mean anomaly over this many days. A whole year cancels any error in
# the seasonal cycle, and it forecast better than two years on days before the benchmarks'.
LEVEL_DAYS = 365


@dataclass(frozen=True)
class Anomalies:
    """Some cells on a run of consecutive days. Arrays are (cell, day)."""

    values: Values  # gaps are forward_filled over from earlier days
    interpolated: Values  # gaps are filled from both sides, so later days show through
    observed: NDArray[np.bool_]  # False in the gaps
    dates: Dates
    mapped: NDArray[np.bool_]  # the days on which the region has any value
    grid: Grid
    climatology: Climatology
    weather: Weather | None = None
    block_sums: Values | None = None  # (block of the weather, day), over the whole region
    earlier: "Anomalies | None" = None  # the days just before these, for `long_means` alone
    wider: "Anomalies | None" = None  # these cells and their halo, in a tile
    anchors: "Anomalies | None" = None  # cells from all over the region, in a tile

    @classmethod
    def of(
        cls,
        values: Values,
        dates: Dates,
        mapped: NDArray[np.bool_],
        grid: Grid,
        normal: Climatology,
    ) -> "Anomalies":
        """From (cell, day) values, which are used up."""
        normal.subtract(values, dates)
        seen = np.isfinite(values)
        if seen.all():
            return cls(values, values, seen, dates, mapped, grid, normal)
        interpolated = gaps.interpolated(values, seen)
        return cls(
            gaps.forward_filled(values, seen, mapped),
            interpolated,
            seen,
            dates,
            mapped,
            grid,
            normal,
        )

    @property
    def around(self) -> "Anomalies":
        """These cells and their halo."""
        return self if self.wider is None else self.wider

    @property
    def region(self) -> "Anomalies":
        """What a model of the whole region reads."""
        return self if self.anchors is None else self.anchors

    @property
    def core(self) -> Cells:
        """The numbers of these cells among those of their halo."""
        return np.flatnonzero(self.grid.sea[self.around.grid.sea])

    def within_halo(self, cells: Cells) -> "Anomalies":
        """Those cells, with all of these around them."""
        values = self.values[cells]
        return replace(
            self,
            values=values,
            interpolated=values if self.interpolated is self.values else self.interpolated[cells],
            observed=self.observed[cells],
            grid=self.grid.only(cells),
            climatology=self.climatology.of_cells(cells),
            wider=self,
        )

    def series(self, anomalies: bool) -> Values:
        """What a model learns from: the anomalies, or else the raw values."""
        return self.values if anomalies else self.values + self.climatology.on(self.dates)

    def later(self, days: NDArray[np.intp], lead: int) -> tuple[Values, NDArray[np.bool_]]:
        """What a run of issue days came to, as far as the record goes, and where both were seen."""
        valid = slice(days[0] + lead, days[-1] + lead + 1)
        seen = self.observed[:, valid]
        return self.values[:, valid], seen & self.observed[:, days[0] : days[0] + seen.shape[1]]

    @cached
    def changing(self) -> NDArray[np.bool_]:
        """False where the whole value equals the two before it, as it does under ice.

        The anomaly then only mirrors the normal, and teaches nothing about open water.
        """
        changing, terms = np.ones(self.values.shape, bool), self.climatology.terms(self.dates)
        for cells in batches(len(changing), 100_000 // len(self)):
            anomalies = self.values[cells]
            normal = (self.climatology.coefficients[cells] @ terms).astype(np.float32)
            rounding = 1e-6 * (np.abs(anomalies[:, 1:]) + np.abs(normal[:, 1:]))
            moved = np.abs(np.diff(anomalies + normal)) > rounding
            changing[cells, 2:] = moved[:, 1:] | moved[:, :-1]
        return changing

    def long_means(
        self, days: NDArray[np.intp], spans: Sequence[int], cells: slice = slice(None)
    ) -> Values:
        """Means over each span of days up to each of `days`, as (cell, span, day).

        Days before the record count as zero, so a short record's means stay near the normal.
        """
        parts = [part for part in (self.earlier, self) if part is not None]
        stops = days + 1 + sum(map(len, parts[:-1]))
        read = slice(max(stops[0] - max(spans, default=0), 0), stops[-1])
        stops = stops - read.start
        seen = np.hstack([part.observed[cells] for part in parts])[:, read]
        totals = running_totals(np.hstack([part.values[cells] for part in parts])[:, read] * seen)
        counts = None if seen.all() else running_totals(seen)
        means, now = np.empty((len(seen), len(spans), days.size), np.float32), totals.take(stops, 1)
        for number, span in enumerate(spans):
            starts = np.maximum(stops - span, 0)
            sums = now - totals.take(starts, 1)
            if counts is not None:
                known = counts.take(stops, 1) - counts.take(starts, 1)
                sums *= (stops - starts) / np.maximum(known, (stops - starts) / 4)
            means[:, number] = sums / span
        return means

    def known_at_end(self) -> "Anomalies":
        """These days as they are known on the last of them: gaps closed by then are interpolated."""
        known = self._beyond(Anomalies.known_at_end)
        if self.observed.all():
            return known
        closed = np.logical_or.accumulate(self.observed[:, ::-1], axis=1)[:, ::-1]
        values = np.where(closed, self.interpolated, self.values)
        return replace(known, values=values, interpolated=values)

    def __len__(self) -> int:
        return self.dates.size

    def __getitem__(self, days: slice) -> "Anomalies":
        names = ("values", "interpolated", "observed", "dates", "mapped", "block_sums")
        cut = {name: own[..., days] for name in names if (own := getattr(self, name)) is not None}
        return replace(self._beyond(lambda own: own[days]), earlier=None, **cut)

    def _beyond(self, change: Callable[["Anomalies"], "Anomalies"]) -> "Anomalies":
        wider, anchors = (
            None if own is None else change(own) for own in (self.wider, self.anchors)
        )
        return replace(self, wider=wider, anchors=anchors)
