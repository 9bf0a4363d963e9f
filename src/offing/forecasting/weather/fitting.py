"""Fit the sea's response to the weather, by regressing a model's errors on it."""

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.tiles import ByCell
from offing.forecasting.weather.inputs import WeatherInputs, expected_weather, future_inputs
from offing.forecasting.weather.predictability import calibrate_forecasts, fit_persistence
from offing.forecasting.weather.regression import BOTH, TRAINING, Regression, Ridges
from offing.io.ancillary.weather import Weather, blocks_of
from offing.io.dates import Dates
from offing.io.quantities import Values
from offing.models.base.history import History, Needs, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.climatology import TREND
from offing.preprocessing.climatology_fit import fit_climatology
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
    sites = _describe_sites(record.weather, record)
    inputs, site = WeatherInputs.of(sites, record.weather), sites["site_of_cell"].to_numpy()
    persistence = fit_persistence(inputs, record.dates, training.leads + 1)

    def regressions(model: TiledModel) -> Regressions:
        needs, axes = model.needs.including(Needs(weather=True)), (None, 2, None, 2) * 2
        arguments = model, inputs, persistence, ByCell(site), training.validation, site.size
        sums = map_histories(_tile_sums, record, needs, *arguments, axes=axes)
        return Regression(site, *sums[:4]), Regression(site, *sums[4:])

    on_past, on_future = of_held_out = regressions(held_out)
    past_ridges = on_past.best_ridges(PAST_RIDGES)
    future_ridges = on_future.best_ridges(FUTURE_RIDGES)

    def response(fitted: Regressions, periods: slice, dates: Dates) -> xr.Dataset:
        share, bias = calibrate_forecasts(inputs, persistence, dates)
        return sites.assign(
            persistence=(("variable", "ahead", "weather_input"), persistence),
            trust=(("variable", "weather_lead"), share),
            bias=(("site", "variable"), bias),
            to_past=(("lead", "cell", "past_input"), fitted[0].solve(periods, past_ridges)),
            to_coming=(("lead", "cell", "coming_input"), fitted[1].solve(periods, future_ridges)),
        )

    of_final = of_held_out if final is held_out else regressions(final)
    early_dates = record.dates[: training.validation]
    return response(of_final, BOTH, record.dates), response(of_held_out, TRAINING, early_dates)


def _tile_sums(
    tile: History,
    model: TiledModel,
    inputs: WeatherInputs,
    persistence: Values,
    site: np.ndarray,
    validation: int,
    all_cells: int,
) -> list[np.ndarray]:
    """The sums of both regressions. Those that every tile repeats are cut to its share of cells."""
    days, issues = persistence.shape[1], np.arange(model.needs.history - 1, len(tile) - 1)
    regressions: list[Regression] = []
    for block, forecasts in predict_blocks(model, tile, issues, days - 1):
        dates, split = tile.dates[block], max(validation - block[0], 0)
        past = inputs.past(dates)
        innovations = inputs.outcome(dates, days) - expected_weather(persistence, past)
        innovations, past = np.nan_to_num(innovations), inputs.with_sea(past, tile, block)
        for lead, forecast in enumerate(forecasts, 1):
            targets, valid = tile.targets(block, lead)
            count, both = targets.shape[1], (past, future_inputs(innovations, dates, lead))
            errors = (targets - forecast[:, :count]) * valid
            has_maps = tile.has_map[block[:count]] & tile.has_map[block[:count] + lead]
            regressions = regressions or [
                Regression.empty(site, days - 1, *x.shape[:2]) for x in both
            ]
            for regression, x in zip(regressions, both, strict=True):
                regression.add(lead, x[..., :count], errors, valid, has_maps, split)
    share = site.size / all_cells
    return [a for r in regressions for a in (share * r.gram, r.cross, share * r.days, r.pairs)]


def _describe_sites(weather: Weather, record: Record) -> xr.Dataset:
    """The variables that can be learned from, the distinct sites, and their climatologies."""
    grid, least = record.grid, min(LEAST_DAYS, record.has_map.sum() // 2)
    blocks, block_of_cell = np.unique(
        blocks_of(grid.lat, grid.lon)[0][grid.sea], return_inverse=True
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

    # Blocks that take their weather from the same point make one site.
    first_with: dict[bytes, int] = {}
    twins = [first_with.setdefault(block.tobytes(), number) for number, block in enumerate(series)]
    sites, site_of_block = np.unique(twins, return_inverse=True)
    site_of_cell = site_of_block[block_of_cell]
    block_weights = np.zeros((sites.size, weather.blocks), np.float32)
    block_weights[site_of_block, blocks] = 1 / np.bincount(site_of_cell)[site_of_block]

    rows, shape = series[sites][:, usable].reshape(-1, len(record)), (sites.size, usable.sum())
    climatology = fit_climatology(rows, record.dates)
    climatology.coefficients[:, TREND] = 0  # the sea's own climatology already has a trend
    deviation = np.nanstd(rows - climatology.on(record.dates), axis=1)
    variables = {
        "block": ("site", blocks[sites]),
        "members": (("site", "any_block"), block_weights),
        "site_of_cell": ("cell", site_of_cell),
        "normal": (("site", "variable", "term"), climatology.coefficients.reshape(*shape, -1)),
        "spread": (("site", "variable"), deviation.reshape(shape)),
    }
    attrs = {"start": str(climatology.start), "end": str(climatology.end)}
    return xr.Dataset(variables, {"variable": names[usable]}, attrs)
