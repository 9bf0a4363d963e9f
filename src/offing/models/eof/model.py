"""`eof-ann`: forecast a field's leading components with small networks, and rebuild the field."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import xarray as xr
from msgspec import Meta

from offing.executor.tiles import map_tiles
from offing.io.quantities import Values
from offing.models.base.history import History, Needs
from offing.models.base.tiled import Choices, TiledModel
from offing.models.base.training_set import TrainingSet
from offing.models.eof.basis import Basis, cell_weights, leading_modes
from offing.models.eof.components import Networks, Samples
from offing.models.eof.remainder import Array, Validation
from offing.models.neural.networks.perceptrons import Layers
from offing.models.windows import longest_window
from offing.preprocessing.anomalies import Anomalies, Days
from offing.preprocessing.record import Record
from offing.progress import notice, step

# Validation chooses the number of modes up to this, and one of these delays. The paper gives no
# delay. Both are judgements.
MAX_CHOSEN_MODES = 100
DELAYS = (2, 5, 10, 20)

SHOWN_MODES = 3  # a backtest keeps the forecasts of so many components, for the report

LAYER_NAMES = ("layer1", "layer2", "layer3")  # in model files


class Recipe(NamedTuple):
    """The values of the settings that are left at None. docs/methods/eof-ann.md gives reasons."""

    modes: int | None = None  # None is chosen on the validation days, as is the delay
    delay: int | None = None
    optimiser: str = "levenberg-marquardt"
    steps: int = 1000  # at most
    linear: bool = True
    remainder: bool = True
    weighted: bool = True
    anomalies: bool = True


PAPER_RECIPE = Recipe(modes=35, linear=False, remainder=False, weighted=False, anomalies=False)


@dataclass
class EofAnn(TiledModel):
    """The model of the Luzon Strait paper.

    On a record too large for memory, the components come from a sample of the cells, and every
    cell's patterns are its regression on them. Model files call the sampled cells anchors.
    """

    name = "eof-ann"

    recipe: Literal["offing", "paper"] = "offing"
    modes: Annotated[int, Meta(ge=1, le=1000)] | None = None
    delay: Annotated[int, Meta(ge=1, le=120)] | None = None  # the days that a network reads
    optimiser: Literal["levenberg-marquardt", "adam", "momentum"] | None = None
    steps: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    linear: bool | None = None  # add a linear term to each network
    remainder: bool | None = None  # carry forward what the modes leave out, damped
    weighted: bool | None = None  # weight the cells by their area
    anomalies: bool | None = None  # remove the climatology first

    choices: ClassVar[Choices] = {
        "modes": (10, 20, 35, 60, 100, 200),
        "delay": (3, 5, 10, 20, 40),
    }

    @property
    def resolved(self) -> Recipe:
        """The settings that were given, and the recipe's for the rest."""
        given = {name: getattr(self, name) for name in Recipe._fields}
        recipe = PAPER_RECIPE if self.recipe == "paper" else Recipe()
        return recipe._replace(**{k: value for k, value in given.items() if value is not None})

    @property
    def needs(self) -> Needs:
        return Needs(history=self.weights.sizes["lag"], sample_cells=self.weights.sizes["anchor"])

    def fit_tiles(self, training: TrainingSet) -> tuple[Self, Self]:
        whole, early = training.record, slice(training.validation)
        sample = whole.of_cells(whole.grid.sample(training.sample_size)).anomalies
        held_out = self._validate(training, sample)

        step("Training eof-ann on all days")
        modes, delay = held_out.sizes["mode"], held_out.sizes["lag"]
        mean, basis, samples = self._decompose(sample, modes, delay)
        networks = self._train(samples, delay, training.seed)
        if self.resolved.linear and not held_out[LAYER_NAMES[-1]].any():
            networks = networks.only_linear()
        final = _pack(mean, basis, networks, held_out["slope"].to_numpy())
        if sample.grid.size < whole.grid.size:
            final = self._for_all_cells(final, whole, sample)
            held_out = self._for_all_cells(held_out, whole[early], sample[early])
        return self.with_weights(final), self.with_weights(held_out)

    def predict_tile(self, past: History, issues: Days, leads: int) -> Values:
        anomalies, mean = self.resolved.anomalies, self.weights["mean"].to_numpy()[:, None]
        patterns = self.weights["patterns"].to_numpy().T
        components = self._components(self.weights, past.region_sample)
        forecasts = patterns @ self._networks().forecast(components, issues, leads)
        remainder = past.series(anomalies)[:, issues] - mean - patterns @ components[:, issues]
        # The last mode's slopes are those of the remainder that all the kept modes leave.
        slopes = self.weights["slope"].isel(mode=-1).to_numpy()
        for forecast, slope in zip(forecasts, slopes, strict=True):
            forecast += slope * remainder + mean
        if not anomalies:
            forecasts -= past.climatology_ahead(issues, leads)
        return np.asarray(forecasts)

    def explain(self, record: Record, issues: Days, leads: int) -> xr.Dataset:
        """The modes, and the first components as forecast and as later observed."""
        networks, grid = self._networks(), record.grid
        sample = record.of_cells(grid.sample(self.weights.sizes["anchor"]))
        components = self._components(self.weights, sample.anomalies)
        predicted = networks.forecast(components, issues, leads)[:, :SHOWN_MODES]
        observed = np.where(record.has_map, components[:SHOWN_MODES], np.nan)
        observed = np.pad(observed, ((0, 0), (0, leads)), constant_values=np.nan)
        ahead = np.arange(1, leads + 1, dtype=np.int32)
        modes = np.arange(1, self.weights.sizes["mode"] + 1, dtype=np.int32)
        dims = ("lead", "component", "issued")
        variables = {
            "eof": (("mode", "lat", "lon"), grid.to_maps(self.weights["patterns"].to_numpy())),
            "share": ("mode", self.weights["share"].to_numpy()),
            "predicted": (dims, np.where(record.has_map[issues], predicted, np.nan)),
            "observed": (dims, observed[:, issues + ahead[:, None]].swapaxes(0, 1)),
            "nonlinear": ("mode", networks.layers.output.any(axis=(1, 2))),
            "delay": networks.delay,
        }
        issued = record.dates[issues].astype("M8[ns]")
        coords = {"mode": modes, "component": modes[:SHOWN_MODES], "lead": ahead, "issued": issued}
        return xr.Dataset(variables, coords | grid.coords)

    def _validate(self, training: TrainingSet, record: Anomalies) -> xr.Dataset:
        """Fit without the validation days, with the delay and modes that do best on them."""
        wanted, longest, start = self.resolved, longest_window(training), training.validation
        delays = [delay for delay in DELAYS if delay <= longest]
        if wanted.delay:
            delays = [min(wanted.delay, longest)]
        most_modes = wanted.modes or MAX_CHOSEN_MODES
        mean, basis, samples = self._decompose(record[:start], most_modes, max(delays))
        centred = record.series(wanted.anomalies) - mean[:, None]
        validation = Validation(basis, centred, record.has_map, start, training.leads)
        slopes = validation.slopes() if wanted.remainder else np.zeros_like(validation.slopes())

        candidates = []
        for number, delay in enumerate(delays):
            step("Training eof-ann", number / len(delays))
            candidates.append(self._train(samples, delay, training.seed))
        if wanted.linear:  # a network that helps for one day can still do harm over many
            candidates = [*(networks.only_linear() for networks in candidates), *candidates]
        errors = np.array([validation.errors(networks, slopes) for networks in candidates])
        modes = basis.share.size if wanted.modes else 1 + int(errors.min(axis=0).argmin())
        best = errors[:, modes - 1].argmin()
        delay = candidates[best].delay
        if modes < (wanted.modes or 0) or delay < (wanted.delay or 0):
            notice(f"The record allows eof-ann only {modes} modes and a delay of {delay} days.")
        return _pack(mean, basis, candidates[best], slopes).isel(mode=slice(modes))

    def _decompose(self, days: Anomalies, modes: int, delay: int) -> tuple[Values, Basis, Samples]:
        """The mean and the modes of some days, and the training samples of their components."""
        values, has_map = days.as_known_on_last_day().series(self.resolved.anomalies), days.has_map
        mean = values.mean(axis=1, where=has_map, dtype=float).astype(np.float32)
        centred = values - mean[:, None]
        weight = cell_weights(days.grid.area, self.resolved.weighted)
        basis = leading_modes(centred if has_map.all() else centred[:, has_map], weight, modes)
        raw = self.recipe == "paper" and not self.resolved.linear
        return mean, basis, Samples(basis.project(centred), has_map, delay, raw=raw)

    def _train(self, samples: Samples, delay: int, seed: int) -> Networks:
        recipe = self.resolved
        return samples.train(delay, recipe.optimiser, recipe.steps, seed, linear=recipe.linear)

    def _networks(self) -> Networks:
        layers = Layers(*(self.weights[name].to_numpy() for name in LAYER_NAMES))
        return Networks(layers, self.weights["linear"].to_numpy(), self.weights["limit"].to_numpy())

    def _components(self, weights: xr.Dataset, sample: Anomalies) -> Values:
        """The principal components as (mode, day), from the sampled cells."""
        centred = sample.series(self.resolved.anomalies) - weights["anchor_mean"].values[:, None]
        return np.asarray(weights["projection"].to_numpy() @ centred)

    def _for_all_cells(self, weights: xr.Dataset, record: Record, sample: Anomalies) -> xr.Dataset:
        """Replace the sampled cells' means and patterns by those of every cell."""
        components = self._components(weights, sample.as_known_on_last_day())[:, record.has_map]
        mean, patterns = map_tiles(self._regress, record, np.linalg.pinv(components), axes=(0, 0))
        others = weights.drop_dims("cell")
        return others.assign(mean=("cell", mean), patterns=(("mode", "cell"), patterns.T))

    def _regress(self, tile: Record, pseudoinverse: Values) -> list[Values]:
        known = tile.anomalies.as_known_on_last_day()
        values = known.series(self.resolved.anomalies)[:, tile.has_map]
        mean = values.mean(axis=1)
        return [mean, (values - mean[:, None]) @ pseudoinverse]


def _pack(mean: Values, basis: Basis, networks: Networks, slopes: Array) -> xr.Dataset:
    """The fitted arrays. Modes are independent, so a cut along `mode` gives a model of fewer."""
    arrays: dict[str, Any] = {
        "mean": ("cell", mean),
        "anchor_mean": ("anchor", mean),
        "projection": (("mode", "anchor"), basis.patterns * basis.weight),
        "patterns": (("mode", "cell"), basis.patterns),
        "share": ("mode", basis.share),
        "limit": ("mode", networks.limit),
        "linear": (("mode", "lag"), networks.linear),
        "slope": (("lead", "mode"), slopes[:, : basis.share.size].astype(np.float32)),
    }
    for name, layer in zip(LAYER_NAMES, networks.layers, strict=True):
        arrays[name] = ("mode", f"{name}_out", f"{name}_in"), layer
    return xr.Dataset(arrays)
