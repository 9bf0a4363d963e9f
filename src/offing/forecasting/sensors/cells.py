"""What the maps, the weather and the guidance say about a site's grid cell, day by day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # which imports its slow `signal` only when that is used

from offing.executor.tiles import Cells, select_cells
from offing.forecasting.forecaster import Forecaster
from offing.forecasting.weather.correction import coming_innovations
from offing.forecasting.weather.inputs import WeatherInputs, expected_weather
from offing.io.dates import DAY, Dates
from offing.io.quantities import Values
from offing.models.base.history import History, map_histories
from offing.models.base.prediction import predict_blocks
from offing.models.base.tiled import TiledModel
from offing.models.base.wrapper import layers_of
from offing.models.decay import typical_rate
from offing.preprocessing.anomalies import Days
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.record import Record

# Water near a shore keeps this share of the weather's effect from one day to the next. A judgement.
MEMORY = 0.85


@dataclass(frozen=True, eq=False)
class CellSeries:
    """One cell's anomalies on consecutive days, and the forecasts from each. Lead 0 is the day."""

    dates: Dates
    climatology: Climatology  # of this cell alone
    observed: np.ndarray  # (day,)
    forecasts: Values  # (day, lead): from the maps alone
    # (day, lead, input): what the weather and the guidance add to that forecast, and then each
    # weather variable's fading sums over the days ahead, and its fading value on the day itself.
    outside: Values

    def ahead(self, days: np.ndarray, leads: np.ndarray) -> Values:
        """The forecasts from some days at any leads. Past the last lead they fade as is typical."""
        known = np.minimum(leads, self.forecasts.shape[1] - 1)
        return np.asarray(
            self.forecasts[days, known] * np.exp(typical_rate(known) - typical_rate(leads))
        )

    def outside_at(self, days: np.ndarray, leads: np.ndarray) -> Values:
        """The `outside` inputs from some days at any leads, with the inputs last."""
        known = np.minimum(leads, self.forecasts.shape[1] - 1)
        return np.asarray(self.outside[days, known] * (MEMORY ** (leads - known))[..., None])

    def filled_to(self, last: np.datetime64) -> CellSeries:
        """Give each day with no map, up to a date, the rest of the last forecast before it."""
        dates, leads = np.arange(self.dates[0], last + DAY), np.arange(self.forecasts.shape[1])
        observed = np.pad(self.observed, (0, max(dates.size - self.dates.size, 0)))[: dates.size]
        days = np.arange(dates.size)
        source = np.maximum.accumulate(np.where(observed, days, 0))[:, None]
        age = days[:, None] - source
        so_far = self.outside_at(source, age) * (age > 0)[..., None]
        fading = (MEMORY**leads)[:, None] * so_far
        forecasts = self.ahead(source, age + leads) + fading[..., 0]
        outside = self.outside_at(source, age + leads) - fading
        return CellSeries(dates, self.climatology, observed, forecasts, outside)


def cell_series(
    forecaster: Forecaster, record: Record, cells: Sequence[int], first: np.datetime64
) -> list[CellSeries]:
    """The series of some cells, from a date to the record's end. The record has its climatology."""
    model, leads = forecaster.model, forecaster.leads
    start = int(np.clip((first - record.dates[0]) // DAY, model.needs.history - 1, len(record) - 1))
    record = record[max(start - model.needs.lookback, 0) :]
    start = min(start, model.needs.lookback)
    distinct, which = np.unique(cells, return_inverse=True)
    issues = start + np.flatnonzero(record.has_map[start:])
    models = select_cells([layers_of(model)[-1], model][: len(layers_of(model))], distinct)
    values, observed = map_histories(
        _forecasts, record, model.needs, models, issues, leads, axes=(2, 0), cells=distinct
    )
    weather = _weather_inputs(forecaster, record, record.dates[start:], distinct)
    series = []
    for number, cell in zip(which, cells, strict=True):
        alone, whole = (values[index, :, number, start:].T for index in (0, -1))
        outside = np.concatenate([(whole - alone)[..., None], weather[number]], axis=-1)
        climatology = record.climatology.of_cells(np.array([cell]))
        known = CellSeries(
            record.dates[start:], climatology, observed[number, start:], alone, outside
        )
        series.append(known.filled_to(record.dates[-1]))
    return series


def with_hindsight(record: Record) -> Record:
    """For a fit, which learns the effect of the weather from the weather that really came."""
    return replace(record, weather=record.weather and replace(record.weather, hindsight=True))


def _forecasts(
    tile: History, models: Sequence[TiledModel], issues: Days, leads: int
) -> list[np.ndarray]:
    """Each model's anomalies as (model, lead from 0, cell, day), and which days were observed."""
    values = np.zeros((len(models), leads + 1, *tile.values.shape), np.float32)
    values[:, 0] = tile.values * tile.observed
    for own, model in zip(values, models, strict=True):
        for block, forecasts in predict_blocks(model, tile, issues, leads):
            own[1:, :, block] = forecasts
    return [values, tile.observed]


def _weather_inputs(forecaster: Forecaster, record: Record, dates: Dates, cells: Cells) -> Values:
    """As (cell, day, lead from 0, input). They are zero without weather."""
    leads, correction = forecaster.leads, forecaster.correction
    variables = correction.weights.sizes["variable"] if correction else 0
    if correction is None or record.weather is None:
        return np.zeros((cells.size, dates.size, leads + 1, 2 * variables), np.float32)
    response, zones = correction.weights, correction.weights["zone_of_cell"].to_numpy()[cells]
    inputs = WeatherInputs.of(response, record.weather)
    coming = expected_weather(response["persistence"].to_numpy(), inputs.past(dates))
    if (innovations := coming_innovations(response, inputs, dates)) is not None:
        coming += innovations
    coming = np.pad(coming[zones, :, :leads], [(0, 0), (0, 0), (1, 0), (0, 0)])
    today = np.nan_to_num(inputs.anomalies(dates))[zones, :, None]
    fading = today * (MEMORY ** np.arange(leads + 1))[:, None]
    both = np.concatenate([scipy.signal.lfilter([1], [1, -MEMORY], coming, axis=2), fading], axis=1)
    return np.asarray(both.transpose(0, 3, 2, 1), np.float32)
