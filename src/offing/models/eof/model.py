"""`eof-ann`: forecast a field's leading components with small networks, and rebuild the field."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.tiles import map_tiles
from offing.io.dates import DAY
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.eof.basis import Basis, cell_weights, leading_modes
from offing.models.eof.components import Networks, Samples
from offing.models.eof.remainder import Array, Validation
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.record import Record
from offing.progress import notice, step

# What a setting left at None stands for.
RECIPES: dict[str, dict[str, Any]] = {
    "offing": {
        "optimiser": "adam",
        "steps": 400,
        "linear": True,
        "remainder": True,
        "weighted": True,
        "anomalies": True,
    },
    "paper": {
        "modes": 35,
        "optimiser": "momentum",
        "steps": 1000,
        "linear": False,
        "remainder": False,
        "weighted": False,
        "anomalies": False,
    },
}

MOST_MODES = 100  # that validation chooses among
DELAYS = (2, 5, 10, 20)
SHOWN_MODES = 3  # whose forecasts a backtest keeps


@dataclass
class EofAnn(TiledModel):
    name = "eof-ann"

    recipe: Literal["offing", "paper"] = "offing"
    modes: Annotated[int, Meta(ge=1, le=1000)] | None = None
    delay: Annotated[int, Meta(ge=1, le=120)] | None = None  # days that a network reads
    optimiser: Literal["adam", "momentum"] | None = None
    steps: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    linear: bool | None = None  # a linear term beside each network
    remainder: bool | None = None
    weighted: bool | None = None
    anomalies: bool | None = None

    choices: ClassVar[Choices] = {
        "modes": (10, 20, 35, 60, 100, 200),
        "delay": (3, 5, 10, 20, 40),
        "steps": (200, 400, 1000, 3000),
    }

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        """On a record too large for memory, it learns from anchor cells and extends to the rest."""
        whole = training.record
        anchors = whole.of_cells(whole.grid.sample(training.sample_size)).anomalies
        final, held_out = self._fit(training, anchors)
        if anchors.grid.size < whole.grid.size:
            early = slice(training.validation)
            final = self._extended(final, whole, anchors)
            held_out = self._extended(held_out, whole[early], anchors[early])
        return self.with_weights(final), self.with_weights(held_out)

    def _fit(self, training: TrainingSet, record: Anomalies) -> tuple[xr.Dataset, xr.Dataset]:
        own = self._resolved()
        longest = training.validation // 4
        delays = [min(own.delay, longest)] if own.delay else [d for d in DELAYS if d <= longest]
        mean, basis, lessons = own._prepare(
            record[: training.validation], own.modes or MOST_MODES, max(delays)
        )
        centred = record.series(own.anomalies) - mean[:, None]
        validation = Validation(basis, centred, record.has_map, training.validation, training.leads)
        slopes = validation.slopes() * own.remainder

        candidates = []
        for number, delay in enumerate(delays):
            step("Training eof-ann", number / (len(delays) + 1))
            candidates.append(lessons.train(delay, own.optimiser, own.steps, training.seed))
        errors = np.array([validation.errors(networks, slopes) for networks in candidates])
        if own.modes:
            errors[:, :-1] = np.inf
        best, last = np.unravel_index(errors.argmin(), errors.shape)
        modes, delay = int(last) + 1, delays[best]
        if modes < (own.modes or 0) or delay < (own.delay or 0):
            notice(f"The record allows eof-ann only {modes} modes and a delay of {delay} days.")

        step("Training eof-ann", len(delays) / (len(delays) + 1))
        trial = _pack(mean, basis, candidates[best], slopes).isel(mode=slice(modes))
        mean, basis, lessons = own._prepare(record, modes, delay)
        return (
            _pack(
                mean, basis, lessons.train(delay, own.optimiser, own.steps, training.seed), slopes
            ),
            trial,
        )

    @property
    def needs(self) -> Needs:
        return Needs(
            history=_networks(self.weights).delay, sample_cells=self.weights.sizes["anchor"]
        )

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        own, mean = self._resolved(), self.weights["mean"].to_numpy()[:, None]
        patterns = self.weights["patterns"].to_numpy().T
        components = self._components(self.weights, past.region_sample)
        forecasts = patterns @ _networks(self.weights).roll(components, issues, leads)
        remainder = past.series(own.anomalies)[:, issues] - mean - patterns @ components[:, issues]
        for lead, slope in enumerate(self.weights["slope"].to_numpy()[:, -1], 1):
            forecasts[lead - 1] += slope * remainder + mean
            if not own.anomalies:
                forecasts[lead - 1] -= past.climatology.on(past.dates[issues] + lead * DAY)
        return np.asarray(forecasts)

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset:
        """The modes, and the first components as forecast and as later observed."""
        networks, share = _networks(self.weights), self.weights["share"].to_numpy()
        anchors = record.of_cells(record.grid.sample(self.weights.sizes["anchor"]))
        components = self._components(self.weights, anchors.anomalies)
        mapped, ahead = record.has_map, np.arange(1, leads + 1, dtype=np.int32)
        predicted = np.where(mapped[issues], networks.roll(components, issues, leads), np.nan)
        seen = np.pad(
            np.where(mapped, components, np.nan), ((0, 0), (0, leads)), constant_values=np.nan
        )
        dims = ("lead", "component", "issued")
        variables = {
            "eof": (
                ("mode", "lat", "lon"),
                record.grid.to_maps(self.weights["patterns"].to_numpy()),
            ),
            "share": ("mode", share),
            "predicted": (dims, predicted[:, :SHOWN_MODES]),
            "observed": (dims, seen[:SHOWN_MODES, issues + ahead[:, None]].swapaxes(0, 1)),
            "nonlinear": ("mode", networks.layers[-1].any(axis=(1, 2))),
            "delay": networks.delay,
        }
        modes = np.arange(1, share.size + 1, dtype=np.int32)
        coords = {
            "mode": modes,
            "component": modes[:SHOWN_MODES],
            "lead": ahead,
            "issued": record.dates[issues].astype("M8[ns]"),
        }
        return xr.Dataset(variables, coords | record.grid.coords)

    def _components(self, weights: xr.Dataset, anchors: Anomalies) -> Values:
        centred = (
            anchors.series(self._resolved().anomalies) - weights["anchor_mean"].values[:, None]
        )
        return np.asarray(weights["projection"].to_numpy() @ centred)

    def _extended(self, weights: xr.Dataset, record: Record, anchors: Anomalies) -> xr.Dataset:
        """With every cell's mean, and its regression on the components as its patterns."""
        components = self._components(weights, anchors.as_known_on_last_day())[:, record.has_map]
        mean, patterns = map_tiles(self._regress, record, np.linalg.pinv(components), axes=(0, 0))
        others = weights.drop_dims("cell")
        return others.assign(mean=("cell", mean), patterns=(("mode", "cell"), patterns.T))

    def _regress(self, tile: Record, inverse: Values) -> list[Values]:
        values = tile.anomalies.as_known_on_last_day().series(self._resolved().anomalies)[
            :, tile.has_map
        ]
        mean = values.mean(axis=1)
        return [mean, (values - mean[:, None]) @ inverse]

    def _resolved(self) -> Any:
        unset = {k: v for k, v in RECIPES[self.recipe].items() if getattr(self, k) is None}
        return replace(self, **unset)

    def _prepare(self, record: Anomalies, modes: int, delay: int) -> tuple[Values, Basis, Samples]:
        """The mean, the modes and the networks' samples that some days give."""
        record = record.as_known_on_last_day()
        values, mapped = record.series(bool(self.anomalies)), record.has_map
        mean = values.mean(axis=1, where=mapped, dtype=float).astype(np.float32)
        centred, weight = (
            values - mean[:, None],
            cell_weights(record.grid.area, bool(self.weighted)),
        )
        plain = self.recipe == "paper" and not self.linear
        basis = leading_modes(centred if mapped.all() else centred[:, mapped], weight, modes)
        return (
            mean,
            basis,
            Samples(basis.project(centred), mapped, delay, bool(self.linear), plain),
        )


def _pack(mean: Values, basis: Basis, networks: Networks, slopes: Array) -> xr.Dataset:
    """Modes are independent, so cutting these arrays along `mode` gives a model of fewer."""
    layers = {
        f"layer{n}": (("mode", f"layer{n}_out", f"layer{n}_in"), layer)
        for n, layer in enumerate(networks.layers, 1)
    }
    arrays = {
        "mean": ("cell", mean),
        "anchor_mean": ("anchor", mean),
        "projection": (("mode", "anchor"), basis.patterns * basis.weight),
        "patterns": (("mode", "cell"), basis.patterns),
        "share": ("mode", basis.share),
        "limit": ("mode", networks.limit),
        "linear": (("mode", "lag"), networks.linear),
        "slope": (("lead", "mode"), slopes[:, : basis.share.size].astype(np.float32)),
    }
    return xr.Dataset(arrays | layers)


def _networks(weights: xr.Dataset) -> Networks:
    layers = [weights[f"layer{n}"].to_numpy() for n in (1, 2, 3)]
    return Networks(layers, weights["linear"].to_numpy(), weights["limit"].to_numpy())
