"""One pass over an ensemble, which gives each place's paths of every quantity that is asked for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import xarray as xr

from offing.diagnostics.heat_stress import (
    ALERT_WEEKS,
    LEAST_HOTSPOT,
    LEAST_KNOWN_SHARE,
    WINDOW_DAYS,
    stress_added,
)
from offing.diagnostics.heatwaves.forecast import SPELLS, SpellCounter
from offing.diagnostics.outlooks.places import Places
from offing.diagnostics.outlooks.request import AREAS, HEAT_STRESS
from offing.executor.parallel import thread_map
from offing.executor.tiles import Cells
from offing.forecasting.distribution import PredictiveDistribution
from offing.io.quantities import Values

VALUE, DHW = "value", "dhw"
ALERT_SHARES = {f"alert_level_{n}_share": weeks for n, weeks in enumerate(ALERT_WEEKS[:2], 1)}

# A quantity's name, its (path, lead, cell) values, and which (lead, cell) are known.
Quantity = tuple[str, np.ndarray, np.ndarray]
Visit = Callable[[Cells, Quantity], None]


@dataclass(frozen=True, eq=False)
class Sampler:
    """Turns paths into the quantities that a model keeps `thresholds` for."""

    forecast: PredictiveDistribution
    thresholds: Mapping[str, xr.Dataset]

    @cached_property
    def spells(self) -> dict[str, SpellCounter]:
        """The kinds of spell whose shares are found. Only areas need them."""
        return {
            kind: SpellCounter(self.forecast, self.thresholds[kind])
            for kind in SPELLS
            if {kind, AREAS} <= self.thresholds.keys()
        }

    def at_places(self, places: Places, visit: Visit | None = None) -> dict[str, Values]:
        """By quantity, the places' means as (path, issue, lead, place).

        `visit` is shown each quantity in each group of cells, so that it can make maps too.
        """
        ensemble, sums = self.forecast.ensemble, dict[str, Values]()
        shape = ensemble.size + 1, *ensemble.valid.shape, len(places.names)  # last, the weights
        for cells, errors in ensemble.errors(places.cells):
            weights = places.weights[:, cells].toarray()
            work = partial(self._sums, cells, errors, weights, visit)
            for issue, found in enumerate(thread_map(work, range(ensemble.issued.size))):
                for name, total in found.items():
                    sums.setdefault(name, np.zeros(shape, np.float32))[:, issue] += total
        for own in sums.values():
            own[:-1] /= np.where(own[-1] > 0, own[-1], np.nan)
        return {name: own[:-1] for name, own in sums.items()}

    def _sums(
        self, cells: Cells, errors: Values, weights: Values, visit: Visit | None, issue: int
    ) -> dict[str, Values]:
        """By quantity, its sums over some cells with (place, cell) weights, and those summed."""
        is_wide, sums = np.count_nonzero(weights, axis=1) > 1, {}
        for name, values, known in self._quantities(issue, cells, errors):
            if visit is not None:
                visit(cells, (name, values, known))
            values = values if known.all() else np.where(known, values, 0)
            total = values.take(weights.argmax(axis=1), axis=2) * weights.max(axis=1)
            if is_wide.any() and values.any():
                wide = values.reshape(-1, cells.size).astype("f4", copy=False) @ weights[is_wide].T
                total[..., is_wide] = wide.reshape(*total.shape[:2], -1)
            sums[name] = np.concatenate([total, (known @ weights.T)[None]])
        return sums

    def _quantities(self, issue: int, cells: Cells, errors: Values) -> Iterator[Quantity]:
        paths = self.forecast.ensemble.paths(issue, cells, errors)
        yield VALUE, paths, np.isfinite(paths[0])
        for kind, counter in self.spells.items():
            yield f"{SPELLS[kind].prefix}_share", *counter.in_spell(issue, cells, errors)
        if HEAT_STRESS in self.thresholds:
            yield from self._heat_stress(issue, cells, paths)

    def _heat_stress(self, issue: int, cells: Cells, paths: Values) -> Iterator[Quantity]:
        rows, columns = (axis[cells] for axis in self.forecast.ensemble.grid.positions)
        warmest = self.thresholds[HEAT_STRESS]["mmm"].to_numpy()[rows, columns]
        hotspots = self.forecast.observed(issue, WINDOW_DAYS - 1, cells) - warmest
        leads = np.arange(1, paths.shape[1] + 1)
        # The observed days that are still in the window at each lead.
        past, days = (
            np.cumsum(terms[::-1], axis=0, dtype=np.float32)[::-1][leads - 1]
            for terms in (stress_added(hotspots), np.isfinite(hotspots))
        )
        known = (days + leads[:, None] >= LEAST_KNOWN_SHARE * WINDOW_DAYS) & np.isfinite(
            paths[0] + warmest
        )
        dhw, is_hot = np.zeros_like(paths), paths >= warmest + LEAST_HOTSPOT
        for lead in np.flatnonzero(np.logical_or.accumulate(is_hot.any(axis=(0, 2)))):
            dhw[:, lead] = stress_added(paths[:, lead] - warmest) + (
                dhw[:, lead - 1] if lead else 0
            )
        dhw += past * (WINDOW_DAYS - leads[:, None]).astype(np.float32) / np.maximum(days, 1)
        yield DHW, dhw, known
        for name, weeks in ALERT_SHARES.items():
            yield name, is_hot & (dhw >= weeks), known
