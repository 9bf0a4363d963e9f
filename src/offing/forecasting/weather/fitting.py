"""Fit the sea's response to the weather, by regressing a model's errors on it."""

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.tiles import ByCell
from offing.forecasting.weather.calibration import calibrate_sources
from offing.forecasting.weather.inputs import WeatherInputs, expected_weather, future_inputs
from offing.forecasting.weather.outlook import ensemble_variance
from offing.forecasting.weather.persistence import fit_covariance, fit_persistence
from offing.forecasting.weather.regression import BOTH, TRAINING, Regression, Ridges
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.io.weather.blocks import blocks_of
from offing.io.weather.weather import Weather
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.climatology import TREND
from offing.preprocessing.climatology_fit import fit_climatology
from offing.preprocessing.outcomes import Outcomes
from offing.preprocessing.record import Record
from offing.progress import notice

LEAST_DAYS = 180  # of weather among the training days, or half of them if fewer. A judgement

# The first share leaves that weather out. The effect of past weather fades with the lead, so its
# penalty grows faster. The powers are judgements.
PAST_RIDGES = Ridges((1e6, 3, 1, 0.3, 0.1, 0.02), lead_power=2)
FUTURE_RIDGES = Ridges((1e6, 1, 0.3, 0.1, 0.03, 0.01), lead_power=0.5)

Regressions = tuple[Regression, Regression]  # on the past weather, and on the future


def fit_response(
    final: TiledModel, held_out: TiledModel, training: TrainingSet
) -> tuple[xr.Dataset, xr.Dataset]:
    """A response for each of the two fitted models. The held-out one chooses the ridges of both."""
    record = training.record
    assert record.weather is not None
    zones = _describe_zones(record.weather, record)
    inputs, zone = WeatherInputs.of(zones, record.weather), zones["zone_of_cell"].to_numpy()
    persistence = fit_persistence(inputs, record.dates, training.leads + 1)
    covariance = fit_covariance(inputs, persistence, record.dates)

    def regressions(model: TiledModel) -> Regressions:
        needs, axes = model.needs.including(Needs(weather=True)), (None, 2, None, 2, None) * 2
        arguments = model, inputs, persistence, ByCell(zone), training.validation, zone.size
        sums = map_histories(_tile_sums, record, needs, *arguments, axes=axes)
        return Regression(zone, *sums[:5]), Regression(zone, *sums[5:])

    on_past, on_future = of_held_out = regressions(held_out)
    past_ridges = on_past.best_ridges(PAST_RIDGES)
    future_ridges = on_future.best_ridges(FUTURE_RIDGES)

    def response(fitted: Regressions, periods: slice, dates: Dates) -> xr.Dataset:
        to_coming = fitted[1].solve(periods, future_ridges)
        variance = ensemble_variance(inputs, covariance, dates, training.leads + 1)
        usual = np.nansum(variance, axis=1) / np.maximum(np.isfinite(variance).sum(axis=1), 1)
        return zones.merge(calibrate_sources(inputs, persistence, dates)).assign(
            persistence=(("variable", "ahead", "weather_input"), persistence),
            covariance=(("innovation", "other_innovation"), covariance),
            usual_variance=("ahead", usual),
            explained=("lead", fitted[1].explained_share(to_coming)),
            to_past=(("lead", "cell", "past_input"), fitted[0].solve(periods, past_ridges)),
            to_coming=(("lead", "cell", "coming_input"), to_coming),
        )

    of_final = of_held_out if final is held_out else regressions(final)
    early_dates = record.dates[: training.validation]
    return response(of_final, BOTH, record.dates), response(of_held_out, TRAINING, early_dates)


def _tile_sums(
    tile: History,
    model: TiledModel,
    inputs: WeatherInputs,
    persistence: Values,
    zone: np.ndarray,
    validation: int,
    all_cells: int,
) -> list[np.ndarray]:
    """The sums of both regressions. Those that every tile repeats are cut to its share of cells."""
    days, issues = persistence.shape[1], np.arange(model.needs.history - 1, len(tile) - 1)
    regressions: list[Regression] = []
    has_map = np.pad(tile.has_map, (0, days))
    for block, forecasts in predict_blocks(model, tile, issues, days - 1):
        dates, split = tile.dates[block], max(validation - block[0], 0)
        past = inputs.past(dates)
        innovations = inputs.outcome(dates, days) - expected_weather(persistence, past)
        innovations, past = np.nan_to_num(innovations), inputs.with_sea(past, tile, block)
        outcomes = Outcomes(tile, block, days - 1)
        for lead, forecast in enumerate(forecasts, 1):
            both = past, future_inputs(innovations, dates, lead)
            errors = -outcomes.errors(forecast, lead)
            has_maps = has_map[block] & has_map[block + lead]
            regressions = regressions or [
                Regression.empty(zone, days - 1, *x.shape[:2]) for x in both
            ]
            for regression, x in zip(regressions, both, strict=True):
                regression.add(lead, x, errors, outcomes.known(lead), has_maps, split)
    share = zone.size / all_cells
    sums = ((share * r.gram, r.cross, share * r.days, r.pairs, r.squares) for r in regressions)
    return [array for arrays in sums for array in arrays]


def _describe_zones(weather: Weather, record: Record) -> xr.Dataset:
    """The variables that can be learned from, the distinct zones, and their climatologies."""
    grid, least = record.grid, min(LEAST_DAYS, record.has_map.sum() // 2)
    blocks, block_of_cell = np.unique(
        blocks_of(grid.lat, grid.lon).of_cell[grid.sea], return_inverse=True
    )
    series = weather.observed_on(record.dates)[blocks]
    varies = np.fmax.reduce(series, axis=-1) > np.fmin.reduce(series, axis=-1)
    usable = (varies & (np.isfinite(series).sum(axis=-1) >= least)).all(axis=0)
    if not usable.any():
        raise InputError(
            f"The weather must have {least} of the training days, {record.dates[0]} to "
            f"{record.dates[-1]}. Forecasts alone give nothing to learn from."
        )
    names = np.array(weather.names)
    if not usable.all():
        notice(f"Weather left out, as constant or too sparse: {', '.join(names[~usable])}.")

    # Blocks that take their weather from the same point make one zone.
    first_with: dict[bytes, int] = {}
    twins = [first_with.setdefault(block.tobytes(), number) for number, block in enumerate(series)]
    zones, zone_of_block = np.unique(twins, return_inverse=True)
    zone_of_cell = zone_of_block[block_of_cell]
    block_weights = np.zeros((zones.size, weather.blocks), np.float32)
    block_weights[zone_of_block, blocks] = 1 / np.bincount(zone_of_cell)[zone_of_block]
    cells_in_block = np.bincount(blocks[block_of_cell], minlength=weather.blocks)

    rows, shape = series[zones][:, usable].reshape(-1, len(record)), (zones.size, usable.sum())
    climatology = fit_climatology(rows, record.dates)
    climatology.coefficients[:, TREND] = 0  # the sea's own climatology already has a trend
    deviation = np.nanstd(rows - climatology.on(record.dates), axis=1)
    variables = {
        "block": ("zone", blocks[zones]),
        "members": (("zone", "any_block"), block_weights),
        "block_share": (("zone", "any_block"), (block_weights * cells_in_block).astype(np.float32)),
        "zone_of_cell": ("cell", zone_of_cell),
        "normal": (("zone", "variable", "term"), climatology.coefficients.reshape(*shape, -1)),
        "spread": (("zone", "variable"), deviation.reshape(shape)),
    }
    attrs = {"start": str(climatology.start), "end": str(climatology.end)}
    return xr.Dataset(variables, {"variable": names[usable]}, attrs)
