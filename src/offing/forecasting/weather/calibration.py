"""Compare each source's archived weather forecasts with the past weather that a model learns from.

The two seldom come from the same place or system, so their difference follows the seasons. That
bias is fitted first. The innovations that came true are then regressed on those that were forecast.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from offing.forecasting.weather.inputs import WeatherInputs, expected_weather
from offing.forecasting.weather.persistence import years
from offing.io.dates import DAY, Dates, month_of
from offing.io.quantities import Values
from offing.io.runs import Runs
from offing.preprocessing.climatology import season_terms

UNKNOWN_SOURCE = ""  # its calibration serves for every source that had no archive

# The bias has a mean and two harmonics, with these ridges in forecasts. All the leads share one
# bias, from which each departs under the second ridges. They are judgements.
BIAS_HARMONICS = 2
SHARED_RIDGES, LEAD_RIDGES = (0.5, 5, 15, 5, 15), (30, 300, 600, 300, 600)

# With no archive, this share of a forecast innovation is taken to come true, times
# exp(-(lead / FADING_LEAD)²). An archive of so many forecasts counts as much as that rule. They
# are judgements, near what forecasts for shore cities gave for the Gulf of Maine before 2016.
FIRST_SHARE, FADING_LEAD, PRIOR_FORECASTS = 0.6, 8, 15

# The regression reads the forecast innovation of the day, those of the days on either side, since
# a provider's day may be a local one, and what the past weather suggested.
SLOPE_TERMS, NEIGHBOUR_PRIOR_FORECASTS = 4, 40

# Chance alone explains about as much as so many perfect forecasts would. That test has half its
# weight on an archive of so many runs. Both are judgements.
CHANCE_FORECASTS, JUDGED_RUNS = 6, 60

CHECKED_LEADS = 3  # the first days ahead, by which a source's recent skill is judged


class SourceCalibration(NamedTuple):
    """What an archive showed about one source. A lead is an index, from 0."""

    bias: Values  # (block, variable, lead, season term), in standard deviations
    slopes: Values  # (variable, lead, slope term)
    early_slope: Values  # (variable,): on the innovation alone, at the `CHECKED_LEADS`
    archived: Values  # (variable, month): the number of runs

    @classmethod
    def of(cls, response: xr.Dataset, source: str) -> SourceCalibration:
        """A source's part of a fitted response."""
        sources = response["source"].to_numpy().tolist()
        number = sources.index(source if source in sources else UNKNOWN_SOURCE)
        return cls(*(response[name].to_numpy()[number] for name in cls._fields))


# The dimensions of those arrays in a response, after `source`.
DIMS = (
    ("any_block", "variable", "weather_lead", "bias_term"),
    ("variable", "weather_lead", "slope_term"),
    ("variable",),
    ("variable", "month"),
)


def calibrate_sources(inputs: WeatherInputs, persistence: Values, dates: Dates) -> xr.Dataset:
    """The `SourceCalibration` of each source, from its runs whose outcome lies within the dates."""
    known = inputs.until(dates[-1])
    sources = {UNKNOWN_SOURCE: _calibrate(known, persistence, None, dates[:0])}
    for source, runs in known.by_block.forecasts.items():
        sources[source] = _calibrate(known, persistence, runs, np.intersect1d(runs.issued, dates))
    return as_dataset(sources)


def as_dataset(sources: dict[str, SourceCalibration]) -> xr.Dataset:
    """The calibrations as the variables of a response."""
    arrays = (np.array(parts, np.float32) for parts in zip(*sources.values(), strict=True))
    variables = zip(SourceCalibration._fields, DIMS, arrays, strict=True)
    return xr.Dataset({n: (("source", *d), a) for n, d, a in variables}, {"source": list(sources)})


def unbiased(
    inputs: WeatherInputs, bias: Values, values: Values, leads: np.ndarray, dates: Dates
) -> Values:
    """Turn a source's (block, variable, day ahead, issue) forecasts into the zones' anomalies."""
    anomalies = inputs.standardised_blocks(values, dates)
    for day, lead in enumerate(np.clip(leads, 0, bias.shape[2] - 1)):
        terms = season_terms(dates + (day + 1) * DAY, BIAS_HARMONICS)
        anomalies[:, :, day] -= np.vecdot(bias[:, :, lead], terms.T)
    return inputs.zone_means(anomalies)


def slope_inputs(innovations: Values, expected: Values) -> Values:
    """The regression's inputs, as (zone, variable, day ahead, issue, slope term)."""
    padded = np.pad(innovations, [(0, 0), (0, 0), (1, 1), (0, 0)])
    before, after = np.nan_to_num(padded[:, :, :-2]), np.nan_to_num(padded[:, :, 2:])
    return np.stack([innovations, before, after, expected], axis=-1)


def _calibrate(
    inputs: WeatherInputs, persistence: Values, runs: Runs | None, issued: Dates
) -> SourceCalibration:
    variables, days, _ = persistence.shape

    def archive() -> Iterator[tuple[Dates, Values, np.ndarray, Values]]:
        for year in years(issued):
            assert runs is not None
            yield year, *runs.ahead(year, days), inputs.outcome(year, days)

    terms = len(SHARED_RIDGES)
    gram = np.zeros((len(inputs.zone_of_block), variables, days, terms, terms))
    cross, archived = np.zeros(gram.shape[:-1]), np.zeros((variables, 12))
    for year, values, _, outcome in archive():
        errors = inputs.standardised_blocks(values, year) - outcome[inputs.zone_of_block]
        valid = year + np.arange(1, days + 1)[:, None] * DAY
        seasons = season_terms(valid.ravel(), BIAS_HARMONICS).reshape(terms, *valid.shape)
        gram += np.einsum(
            "bvdi,sdi,tdi->bvdst", np.isfinite(errors), seasons, seasons, optimize=True
        )
        cross += np.einsum("bvdi,sdi->bvds", np.nan_to_num(errors), seasons, optimize=True)
        archived += np.isfinite(errors).any(axis=(0, 2)) @ np.eye(12)[month_of(year)]
    bias = _from_lead_zero(_solve_bias(gram, cross), axis=2)

    gram = np.zeros((variables, days, SLOPE_TERMS + 1, SLOPE_TERMS + 1))
    for year, values, leads, outcome in archive():
        expected = expected_weather(persistence, inputs.past(year))
        x = slope_inputs(unbiased(inputs, bias, values, leads, year) - expected, expected)
        rows = np.concatenate([x, (outcome - expected)[..., None]], axis=-1)
        rows = np.where(np.isfinite(rows).all(axis=-1, keepdims=True), rows, 0)
        gram += (rows.mT @ rows).mean(axis=0)
    prior = FIRST_SHARE * np.exp(-((np.arange(1, days + 1) / FADING_LEAD) ** 2))
    ridge = np.diag([PRIOR_FORECASTS, *[NEIGHBOUR_PRIOR_FORECASTS] * (SLOPE_TERMS - 1)])
    target = gram[..., :-1, -1] + prior[:, None] * ridge[0]
    slopes = np.linalg.solve(gram[..., :-1, :-1] + ridge, target[..., None])[..., 0]
    slopes *= _support(gram, slopes, archived.sum(axis=1))[:, None, None]
    early = np.s_[:, :CHECKED_LEADS, 0]
    early_slope = target[early].sum(axis=1) / (gram[..., 0][early] + PRIOR_FORECASTS).sum(axis=1)
    return SourceCalibration(
        bias, _from_lead_zero(slopes, axis=1), early_slope, archived.astype(np.float32)
    )


def _support(gram: np.ndarray, slopes: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """By variable, a factor that is zero if a long archive explains no more than chance would."""
    explained = np.vecdot(slopes, gram[..., :-1, -1]).sum(axis=1)
    share = explained / np.maximum(gram[..., -1, -1].sum(axis=1), 1e-30)
    supported = np.maximum(1 - (CHANCE_FORECASTS / np.maximum(runs * share, 1e-9)) ** 2, 0)
    return np.asarray(1 - (1 - supported) * runs**2 / (runs**2 + JUDGED_RUNS**2))


def _solve_bias(gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
    leads = np.maximum((gram[..., 0, 0] > 0).sum(axis=2), 1)[..., None, None]
    pooled = gram.sum(axis=2) + leads * np.diag(SHARED_RIDGES)
    shared = np.linalg.solve(pooled, cross.sum(axis=2)[..., None])[:, :, None]
    own = np.linalg.solve(gram + np.diag(LEAD_RIDGES), cross[..., None] - gram @ shared)
    return np.asarray(shared + own)[..., 0]


def _from_lead_zero(by_day_ahead: np.ndarray, axis: int) -> Values:
    """Lead 0, which only a live forecast reads, is treated as lead 1."""
    return np.asarray(by_day_ahead.take([0, *range(by_day_ahead.shape[axis])], axis), np.float32)
