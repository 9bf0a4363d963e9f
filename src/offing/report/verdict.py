"""Whether a model can be trusted: the cautions and the findings of its backtest, in words.

A caution's first sentence must stand alone, because the summary of a forecast shows no more of it.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from offing.io.files.origins import DELAYED_TIME
from offing.report.results import Results
from offing.report.wording import counted, name_days, name_event
from offing.verification.probabilities import FREQUENCY
from offing.verification.scorecard import Scorecard
from offing.verification.significance import TIE

# A baseline counts as exact if a model has EXACT_RATIO times its error, and an RMSE above
# ROUNDING_ERROR, which is about the precision of single-precision temperatures.
EXACT_RATIO, ROUNDING_ERROR = 1000, 1e-5

# The limits below are judgements of when a reader should be cautioned. None was tuned.
BRIER_TIE = 0.05  # a Brier skill below minus this is a loss
MAX_PROBABILITY_BIAS = 0.03  # between the mean probability and the observed frequency,
MAX_ODDS_RATIO = 1.6  # and between their odds; a caution needs both to be passed
MIN_COVERAGE = 0.8  # of the 90% interval
MAX_MISSING = 0.1  # as a fraction of the values
MAX_CREDIBLE_GAIN = 0.95  # over the best baseline at the last lead; more suggests a leak
MAX_AGE_DAYS = 3  # a forecast from older data is called stale

SIMULATED = "This sea is SIMULATED: nothing here describes a real one."


class Verdict(NamedTuple):
    """What should lower the reader's trust, and how each model did against the baselines."""

    cautions: list[str]
    findings: list[str]


def judge(scorecard: Scorecard, forecast: xr.Dataset | None = None) -> Verdict:
    """Judge each model that was asked for against the best baseline at each lead."""
    results = Results(scorecard, forecast)
    return Verdict(find_cautions(results), find_standings(results))


def find_cautions(results: Results) -> list[str]:
    """List all that should lower the reader's trust: in the data, the models and the leads."""
    cautions = list(_data_cautions(results))
    for model, scores in results.checked_scores.items():
        cautions += describe_losses(model, scores)
        cautions += [*_score_cautions(model, scores), *_probability_cautions(results, model)]
    cautions += _sensor_cautions(results)
    return list(dict.fromkeys([*cautions, *_lead_cautions(results), *cautions_in(results.attrs)]))


def find_standings(results: Results) -> list[str]:
    """Say how each model that could be tested did against the baselines."""
    tested = results.checked_scores.items()
    return [describe_standing(model, scores) for model, scores in tested if scores.size]


def cautions_in(attrs: Mapping[Any, Any]) -> list[str]:
    """List the cautions that data or a forecast carries in its attributes `attrs`."""
    simulated = [SIMULATED] if "simulated" in attrs else []
    return list(dict.fromkeys(simulated + attrs.get("cautions", "").splitlines()))


def staleness(results: Results) -> list[str]:
    """Caution if a real forecast is stale today. The page does so itself when it is opened."""
    if results.forecast is None or "simulated" in results.attrs or results.age_days <= MAX_AGE_DAYS:
        return []
    return [f"This forecast is stale: its data ended {counted(results.age_days, 'day')} ago."]


def describe_standing(model: str, scores: pd.DataFrame) -> str:
    """Say at which leads `model` beat every baseline. `scores` are its rows, indexed by lead."""
    if (scores.baseline == model).all():
        return f"{model} was the best of the baselines."
    significant = scores.index[scores.gain_low > 0]
    uncertain = scores.index[scores.gain > TIE].difference(significant)
    wins = [
        f"{name_days(leads)}, {confidence}"
        for leads, confidence in (
            (significant, "with 95% confidence"),
            (uncertain, "but by a margin that could be chance"),
        )
        if leads.size
    ]
    if not wins:
        return f"{model} did no better than the best baseline."
    return f"{model} beat every baseline at {'; and at '.join(wins)}."


def describe_losses(model: str, scores: pd.DataFrame) -> list[str]:
    """Say at which leads `model` lost to a baseline. `scores` are its rows, indexed by lead."""
    losses = scores[scores.gain.between(-EXACT_RATIO, -TIE)]
    exact = scores[~(scores.gain > -EXACT_RATIO) & (scores.rmse > ROUNDING_ERROR)]
    return [
        f"{model} lost to a baseline ({' or '.join(rows.baseline.unique())}) at "
        f"{name_days(rows.index)}, {margin}."
        for rows, margin in (
            (losses, f"with up to {-losses.gain.min():.1%} more error"),
            (exact, "where that had almost no error by comparison"),
        )
        if rows.size
    ]


def describe_split(scorecard: Scorecard) -> str:
    """Say which days trained the models and which tested them, and against what."""
    attrs = scorecard.by_lead.attrs
    sentences = [
        f"The backtest was trained on {attrs['training_start']} to {attrs['training_end']} only, "
        f"and tested on {attrs['test_start']} to {attrs['test_end']}.",
        f"The truth is from {attrs['truth']}." if "truth" in attrs else "",
        attrs.get("weather_use", ""),
        attrs.get("guidance_use", ""),
    ]
    return " ".join(filter(None, sentences))


def name_reference(reference: str) -> str:
    """Write the name of the forecast that a Brier skill score is measured against."""
    return "the event's frequency on the test days" if reference == FREQUENCY else reference


def _data_cautions(results: Results) -> Iterator[str]:
    attrs = results.scorecard.by_lead.attrs
    if "simulated" in results.attrs:
        yield SIMULATED
    if "hindsight" in attrs:
        yield attrs["hindsight"]
    for source in ("weather", "guidance"):
        if f"simulated_{source}" in attrs | results.attrs:
            yield f"The {source} is SIMULATED, and so is whatever it adds to the scores."
    if "guidance_untested" in attrs:
        yield attrs["guidance_untested"]
    if DELAYED_TIME in attrs.get("stream", ""):
        yield (
            "These scores are too optimistic, because the input is delayed-time altimetry. Each "
            "map draws on observations from weeks after its date, so it already holds part of the "
            "answer. A live forecast starts from near-real-time maps, and will do worse."
        )
    if (missing := attrs["missing_share"]) > MAX_MISSING:
        yield f"The data is full of gaps: {missing:.0%} of its values are missing."
    if (missing := results.attrs.get("recent_missing_share", 0)) > MAX_MISSING:
        yield f"In the month before this forecast, {missing:.0%} of the values are missing."


def _score_cautions(model: str, scores: pd.DataFrame) -> Iterator[str]:
    if (narrow := scores.coverage[scores.coverage < MIN_COVERAGE]).size:
        yield (
            f"The 90% interval of {model} was too narrow at {name_days(narrow.index)}. It held "
            f"as few as {narrow.min():.0%} of the test values."
        )
    if scores.size and scores.gain.iloc[-1] > MAX_CREDIBLE_GAIN:
        yield f"{model} is too good to be true. Did it see the days that it forecast?"


def _probability_cautions(results: Results, model: str) -> Iterator[str]:
    if results.scorecard.probabilities is None:
        return
    table = results.scorecard.probability_scores
    for event, rows in table[(table.model == model) & table.enough_events].groupby("event"):
        subject = f"For {name_event(str(event), results.units)}, the probabilities from {model}"
        if (losses := rows[rows.brier_skill < -BRIER_TIE]).size:
            better = " or ".join(map(name_reference, losses.reference.unique()))
            yield f"{subject} lost to a baseline ({better}) at {name_days(losses.lead)}."
        stated, seen = rows.mean_probability, rows.frequency
        odds_ratio = stated * (1 - seen) / (seen * (1 - stated))
        bias = (stated - seen).abs().where(~odds_ratio.between(1 / MAX_ODDS_RATIO, MAX_ODDS_RATIO))
        if (biased := bias > MAX_PROBABILITY_BIAS).any():
            worst: Any = rows.iloc[bias.argmax()]
            yield (
                f"{subject} were far from what happened at {name_days(rows.lead[biased])}. "
                f"At day {worst.lead}, {worst.mean_probability:.0%} was stated on average and "
                f"{worst.frequency:.0%} was seen."
            )


def _sensor_cautions(results: Results) -> Iterator[str]:
    if "site" not in results.scorecard.further:
        return
    table = results.scorecard.site_scores.query("model == 'sensor' and n > 0")
    for site, rows in table.groupby("site", sort=False):
        subject, scores = f"The forecast for the sensor of {site}", rows.set_index("lead")
        yield from describe_losses(subject, scores[scores.gain_high < 0])
        yield from _score_cautions(subject.replace("The", "the", 1), scores)


def _lead_cautions(results: Results) -> Iterator[str]:
    attrs, forecast = results.scorecard.by_lead.attrs, results.forecast
    if (unchecked := results.unchecked_leads).size:
        yield (
            f"The forecast is unchecked at {name_days(unchecked)}. The test days, "
            f"{attrs['test_start']} to {attrs['test_end']}, are too few to test that far ahead."
        )
    if forecast is not None and "heatwave_probability" in forecast:
        lacking = forecast["heatwave_probability"].isnull() & forecast["lower"].notnull()
        if (leads := forecast["lead"].to_numpy()[lacking.any(["issued", "lat", "lon"])]).size:
            yield (
                f"In some cells, heatwaves are not watched for at {name_days(leads)}. The baseline "
                "period has too few values at that time of year."
            )
