"""Regress a model's errors on the weather, for each cell and lead."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.parallel import batches
from offing.executor.tiles import ByCell
from offing.forecasting.weather.inputs import Inputs, expected_weather
from offing.io.ancillary.weather import Weather, blocks_of
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.climatology import TREND
from offing.preprocessing.climatology_fit import fit_climatology
from offing.progress import notice

LEAST_DAYS = 180  # of weather among the training days, or half of them if that is fewer

# Shares of the diagonal at lead 1, among which validation chooses, and the power of the lead by
# which they grow. The first share leaves the weather out.
PAST, COMING = ((1e6, 3, 1, 0.3, 0.1, 0.02), 2), ((1e6, 1, 0.3, 0.1, 0.03, 0.01), 0.5)
OWN_SHARE = 0.8  # of a cell's weights; the rest are the mean of its site's

# With no archive, trust in a weather forecast falls to 1/e at this lead. An archive of so many
# forecasts counts as much as that guess.
FADING_LEAD, PRIOR_FORECASTS = 8, 30


def fit_response(
    final: TiledModel, trial: TiledModel, training: TrainingSet
) -> tuple[xr.Dataset, xr.Dataset]:
    """Each response is fitted to its own model's errors. The trial's choose the ridges for both."""
    record = training.record
    assert record.weather is not None
    described = _described(record.weather, training)
    inputs, site = Inputs.of(described, record.weather), described["site_of_cell"].to_numpy()
    persistence = _persistence(inputs, record.dates, training.leads + 1)

    def stages(base: TiledModel) -> list[_Stage]:
        arguments = base, inputs, persistence, ByCell(site), training.validation, site.size
        sums = map_histories(
            _sums,
            record,
            base.needs._replace(weather=True),
            *arguments,
            axes=(None, 2, None, 2) * 2,
        )
        return [_Stage(site, *sums[:4]), _Stage(site, *sums[4:])]

    def response(fitted: list[_Stage], parts: slice, dates: Dates) -> xr.Dataset:
        past, coming = (
            stage.solved(parts, ridge) for stage, ridge in zip(fitted, ridges, strict=True)
        )
        trust, bias = _trust(inputs, persistence, dates)
        return described.assign(
            persistence=(("variable", "ahead", "weather_input"), persistence),
            trust=(("variable", "weather_lead"), trust),
            bias=(("site", "variable"), bias),
            to_past=(("lead", "cell", "past_input"), past),
            to_coming=(("lead", "cell", "coming_input"), coming),
        )

    of_trial = stages(trial)
    ridges = [
        stage.best_ridges(*choice) for stage, choice in zip(of_trial, (PAST, COMING), strict=True)
    ]
    of_final = of_trial if final.weights is trial.weights else stages(final)
    return (
        response(of_final, slice(None), record.dates),
        response(of_trial, slice(1), record.dates[: training.validation]),
    )


def _sums(
    tile: History,
    base: TiledModel,
    inputs: Inputs,
    persistence: Values,
    site: np.ndarray,
    validation: int,
    cells: int,
) -> list[np.ndarray]:
    """Both stages' arrays. Those that every tile has alike are cut to its share of the `cells`."""
    record, days = tile, persistence.shape[1]
    stages: list[_Stage] = []
    for block, forecasts in predict_blocks(
        base, record, np.arange(base.needs.history - 1, len(record) - 1), days - 1
    ):
        dates = record.dates[block]
        behind = inputs.behind(dates)
        surprises = np.nan_to_num(
            _ahead(inputs, dates, days) - expected_weather(persistence, behind)
        )
        past = inputs.with_sea(behind, record, block)
        for lead, forecast in enumerate(forecasts, 1):
            truth, known = record.targets(block, lead)
            count = truth.shape[1]
            misses = (truth - forecast[:, :count]) * known
            mapped = record.has_map[block[:count]] & record.has_map[block[:count] + lead]
            both = past, inputs.ahead(surprises, dates, lead)
            stages = stages or [_Stage.blank(site, days - 1, *own.shape[:2]) for own in both]
            for stage, own in zip(stages, both, strict=True):
                stage.add(lead, own[..., :count], misses, known, mapped, validation - block[0])
    share = site.size / cells
    return [
        array
        for own in stages
        for array in (share * own.gram, own.cross, share * own.days, own.pairs)
    ]


def _described(weather: Weather, training: TrainingSet) -> xr.Dataset:
    """The variables that can be learned from, the distinct sites, and their normals."""
    record = training.record
    series, least = weather.observed_on(record.dates), min(LEAST_DAYS, record.has_map.sum() // 2)
    blocks, block_of_cell = np.unique(
        blocks_of(record.grid.lat, record.grid.lon)[0][record.grid.sea], return_inverse=True
    )
    members = np.zeros((blocks.size, weather.blocks), np.float32)
    series = series[blocks]
    varying = np.fmax.reduce(series, axis=-1) > np.fmin.reduce(series, axis=-1)
    usable = (varying & (np.isfinite(series).sum(axis=-1) >= least)).all(axis=0)
    if not usable.any():
        raise InputError(
            f"The weather must have {least} of the training days, {record.dates[0]} to "
            f"{record.dates[-1]}. Forecasts alone give nothing to learn from."
        )
    names = np.array(weather.names)
    if not usable.all():
        notice(f"Weather left out, as constant or too sparse: {', '.join(names[~usable])}.")
    first: dict[bytes, int] = {}
    same = [first.setdefault(own.tobytes(), number) for number, own in enumerate(series)]
    sites, site_of_block = np.unique(same, return_inverse=True)
    rows = series[sites][:, usable].reshape(-1, len(record))
    normal = fit_climatology(rows, record.dates)
    normal.coefficients[:, TREND] = 0  # the sea's normal already has the trend
    members[site_of_block, blocks] = 1 / np.bincount(site_of_block[block_of_cell])[site_of_block]
    shape = (sites.size, int(usable.sum()))
    return xr.Dataset(
        {
            "block": ("site", blocks[sites]),
            "members": (("site", "any_block"), members[: sites.size]),
            "site_of_cell": ("cell", site_of_block[block_of_cell]),
            "normal": (("site", "variable", "term"), normal.coefficients.reshape(*shape, -1)),
            "spread": (
                ("site", "variable"),
                np.nanstd(rows - normal.on(record.dates), axis=1).reshape(shape),
            ),
        },
        {"variable": names[usable]},
        {"start": str(normal.start), "end": str(normal.end)},
    )


def _ahead(inputs: Inputs, dates: Dates, days: int) -> Values:
    """What the weather really did, as (site, variable, day ahead, issue)."""
    return replace(inputs, weather=replace(inputs.weather, hindsight=True)).forecast(dates, days)[0]


def _years(dates: Dates) -> Iterator[Dates]:
    return (dates[part] for part in batches(dates.size, 366))


def _persistence(inputs: Inputs, dates: Dates, days: int) -> Values:
    """Weights from the weather behind to that ahead, as (variable, day ahead, input)."""
    gram, cross = 0.0, 0.0
    for year in _years(dates):
        behind, ahead = inputs.behind(year), np.nan_to_num(_ahead(inputs, year, days))
        gram = gram + (behind @ behind.mT).sum(axis=0, dtype=float)
        cross = cross + (ahead @ behind[:, None].mT).sum(axis=0, dtype=float)
    return np.asarray(cross @ np.linalg.inv(_with_ridge(np.asarray(gram), 0.1)), np.float32)


def _trust(inputs: Inputs, persistence: Values, dates: Dates) -> tuple[Values, Values]:
    """The share of a forecast surprise that comes true, by (variable, lead), and the bias."""
    variables, days, _ = persistence.shape
    sums, offsets = np.zeros((2, variables, days + 1)), np.zeros((2, *inputs.spread.shape))
    archive = replace(inputs, weather=replace(inputs.weather, hindsight=False))
    pairs = []
    for year in (year for year in _years(dates) if archive.weather.horizons(year, days).any()):
        usual = expected_weather(persistence, inputs.behind(year))
        (claimed, leads), real = archive.forecast(year, days), _ahead(inputs, year, days)
        offsets += (
            np.nansum(claimed - real, axis=(2, 3)),
            np.isfinite(claimed - real).sum(axis=(2, 3)),
        )
        pairs.append((claimed - usual, real - usual, np.clip(leads, 0, days).ravel()))
    bias = offsets[0] / (offsets[1] + PRIOR_FORECASTS * days)
    for claimed, real, leads in pairs:
        claimed = claimed - bias[..., None, None] + 0 * real
        for which, product in enumerate((claimed * real, claimed**2)):
            for variable, own in enumerate(np.nan_to_num(product).mean(axis=0)):
                sums[which, variable] += np.bincount(leads, own.ravel(), days + 1)
    guess = np.exp(-((np.arange(days + 1) / FADING_LEAD) ** 2)) * 0.95
    trust = (sums[0] + PRIOR_FORECASTS * guess) / (sums[1] + PRIOR_FORECASTS)
    return np.clip(trust, 0, 1.2).astype(np.float32), bias.astype(np.float32)


def _with_ridge(gram: np.ndarray, ridge: float) -> np.ndarray:
    return np.asarray(gram + np.eye(gram.shape[-1]) * (ridge * gram + 1e-6))


@dataclass
class _Stage:
    """Sums for one set of inputs, before and on the validation days."""

    site: np.ndarray  # of each cell
    gram: np.ndarray  # (part, lead, site, input, input)
    cross: np.ndarray  # (part, lead, cell, input)
    days: np.ndarray  # the terms in `gram`
    pairs: np.ndarray  # the terms in `cross`

    @classmethod
    def blank(cls, site: np.ndarray, leads: int, sites: int, size: int) -> "_Stage":
        shapes = (sites, size, size), (site.size, size), (1, 1), (site.size, 1)
        return cls(site, *(np.zeros((2, leads, *shape), np.float32) for shape in shapes))

    @cached_property
    def cells(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.site == number) for number in range(self.gram.shape[2])]

    def add(
        self,
        lead: int,
        inputs: Values,
        misses: Values,
        known: np.ndarray,
        has_map: np.ndarray,
        split: int,
    ) -> None:
        for part, days in enumerate((slice(max(split, 0)), slice(max(split, 0), None))):
            own, mapped = inputs[..., days], has_map[days]
            self.gram[part, lead - 1] += (own * mapped) @ own.mT
            self.days[part, lead - 1] += mapped.sum()
            self.pairs[part, lead - 1, :, 0] += known[:, days].sum(axis=1)
            for number, cells in enumerate(self.cells):
                self.cross[part, lead - 1, cells] += misses[cells, days] @ own[number].T

    @cached_property
    def matched_cross(self) -> np.ndarray:
        """`cross`, scaled up to as many terms as `gram` has."""
        terms = np.maximum(self.pairs, np.maximum(self.days / 4, 1))
        return np.asarray(self.cross * (self.days / terms))

    def solved(self, parts: slice, ridges: np.ndarray) -> Values:
        """Weights as (lead, cell, input), from the early part or both, with a ridge by lead."""
        sums = self.gram[parts].sum(axis=0), self.matched_cross[parts].sum(axis=0)
        return np.array(list(map(self._weights, *sums, ridges)), np.float32)

    def best_ridges(self, choices: tuple[float, ...], growth: float) -> np.ndarray:
        """By lead. One choice serves all: a year or two of weather cannot tell the leads apart."""
        (early, late), later = self.gram, self.matched_cross[1]
        leads = np.arange(1, len(early) + 1)

        def error(ridge: float) -> float:
            w = self.solved(slice(1), ridge * leads**growth)
            parts = (
                w[:, c] * (w[:, c] @ late[:, k] - 2 * later[:, c]) for k, c in enumerate(self.cells)
            )
            return float(sum(part.sum(axis=(1, 2)) for part in parts) @ (1 / leads**2))

        best = min(choices, key=error) if late.any() and early.any() else choices[len(choices) // 2]
        return np.asarray(best * leads**growth)

    def _weights(self, gram: np.ndarray, cross: np.ndarray, ridge: float) -> np.ndarray:
        weights = np.empty(cross.shape)
        for own, cells in zip(_with_ridge(gram.astype(float), ridge), self.cells, strict=True):
            alone = np.linalg.solve(own, cross[cells].T).T
            weights[cells] = OWN_SHARE * alone + (1 - OWN_SHARE) * alone.mean(axis=0)
        return weights
