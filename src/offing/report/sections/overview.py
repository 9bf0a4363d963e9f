"""The top of the page: the cautions, then the answers to what a reader asks first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from offing.report.blocks import (
    Answer,
    Answers,
    Block,
    StaleWarning,
    caution_paragraphs,
    finding_paragraphs,
    notice_paragraphs,
)
from offing.report.heatwaves import describe_now
from offing.report.results import Results, event_probabilities
from offing.report.section import Section
from offing.report.verdict import (
    MAX_AGE_DAYS,
    describe_standing,
    find_cautions,
    find_standings,
)
from offing.report.wording import formatted, name_days, unchecked_mark, with_units
from offing.verification.significance import TIE

# An anomaly under this fraction of the interval's width is not worth stating. A judgement.
NEGLIGIBLE_ANOMALY = 0.01


class Cautions(Section):
    """The reasons to trust the page less."""

    def content(self, report: Results) -> Iterator[Block]:
        if report.forecast is not None and "simulated" not in report.attrs:
            yield StaleWarning(str(report.issued), report.forecast.sizes["lead"], MAX_AGE_DAYS)
        yield from caution_paragraphs(find_cautions(report))


class Overview(Section):
    """Three answers for the whole region, and what the forecast holds."""

    def applies(self, report: Results) -> bool:
        return not report.places

    def content(self, report: Results) -> Iterator[Block]:
        yield Answers(find_answers(report))
        yield from finding_paragraphs(describe_features(report) + describe_probabilities(report))
        if len(report.models) > 1:
            yield from finding_paragraphs(find_standings(report))
        yield from notice_paragraphs(report.attrs)


class OverviewAfterSites(Overview):
    """The same, further down, where the region's numbers cannot be taken for a site's."""

    title = "The whole region"

    def applies(self, report: Results) -> bool:
        return bool(report.places)


def find_answers(report: Results) -> list[Answer]:
    """Say what will happen or how large the error is, how sure that is, and how skilful."""
    scores = report.checked_scores[report.best_model]
    skill = _skill_answer(report.best_model, scores)
    if report.forecast is not None:
        return [forecast_answer(report), interval_answer(report), skill]
    return [*_backtest_answers(report, scores), skill] if scores.size else [skill]


def forecast_answer(report: Results) -> Answer:
    """Give the regional mean on the last day of the forecast, and its anomaly."""
    latest, units = report.latest, report.units
    values, anomalies = latest[report.variable], latest[f"{report.variable}_anomaly"]
    anomaly, width = _area_mean(anomalies)[-1], _area_mean(latest["upper"] - latest["lower"])[-1]
    departure = f"{with_units(abs(anomaly), units, 2)} {'below' if anomaly < 0 else 'above'}"
    if abs(anomaly) < NEGLIGIBLE_ANOMALY * width:
        departure = "about the same as"
    headline = with_units(_area_mean(values)[-1], units)
    text = (
        f"On {report.last_date}, {report.quantity} should average {headline} over the region, "
        f"{departure} {anomalies.attrs['long_name'].removeprefix('departure from ')}."
    )
    if report.is_sea_level:  # eddies cancel in a mean, so the range says more
        low, high = (formatted(float(end), "+.2f") for end in (values[-1].min(), values[-1].max()))
        headline = f"{low} to {high} {units}"
        text += f" From place to place, it should range from {headline}."
    return Answer("What will happen?", headline, text, _at_last_lead(latest))


def interval_answer(report: Results) -> Answer:
    """Give the size of the forecast's intervals, and how often such intervals held."""
    half = _area_mean(report.latest["upper"] - report.latest["lower"]) / 2
    margins = {lead: f"±{with_units(half[lead - 1], report.units, 2)}" for lead in (1, half.size)}
    sizes = " and ".join(f"{margin} at day {lead}" for lead, margin in margins.items())
    text = f"A cell's 90% intervals are about {sizes}. {_describe_coverage(report)}"
    return Answer("How sure is that?", margins[half.size], text, _at_last_lead(report.latest))


def describe_features(report: Results) -> list[str]:
    """Describe the heatwaves on the issue date, or the eddies that are forecast."""
    if report.survey is not None:
        from offing.report.eddies import describe_survey  # numba is slow to import

        return describe_survey(report.survey)
    return [] if report.heatwaves is None else [describe_now(report.heatwaves)]


def describe_probabilities(report: Results) -> list[str]:
    """Give the probability of each event on the last day of the forecast."""
    if report.forecast is None:
        return []
    lines = []
    for event, probability in event_probabilities(report.latest).items():
        if probability.name == "heatwave_probability" and "heatwave_share" in report.latest:
            lines += _describe_heatwave_extent(report)
        else:
            lines.append(
                f"The chance of {event} on {report.last_date} averages "
                f"{_area_mean(probability)[-1]:.0%} over the region, "
                f"and is {float(probability[-1].max()):.0%} at most."
            )
    return lines


def _describe_heatwave_extent(report: Results) -> list[str]:
    last = report.latest.isel(lead=-1)
    mean, low, high = (float(last[f"heatwave_share{end}"]) for end in ("", "_lower", "_upper"))
    if not np.isfinite(mean):
        return []
    if last["heatwave_probability"].count() == 1:
        return [f"On {report.last_date}, the chance of a marine heatwave is {mean:.0%}."]
    return [
        f"On {report.last_date}, {mean:.0%} of the sea is expected to be in a marine heatwave "
        f"(90% interval: {low:.0%} to {high:.0%})."
    ]


def _backtest_answers(report: Results, scores: pd.DataFrame) -> list[Answer]:
    model, lead = report.best_model, scores.index[-1]
    which = f"{model}, the best of those compared," if len(report.models) > 1 else model
    rmse = f"That is the root mean square error (RMSE) of {which} at day {lead}."
    margin, intervals = "Unknown", f"{model} gives no intervals."
    if np.isfinite(width := scores.width[lead]):
        margin = f"±{with_units(width / 2, report.units, 2)}"
        intervals = f"Those are its 90% intervals at day {lead}. {_describe_coverage(report)}"
    return [
        Answer("How large is the error?", with_units(scores.rmse[lead], report.units), rmse),
        Answer("How sure is it?", margin, intervals),
    ]


def _skill_answer(model: str, scores: pd.DataFrame) -> Answer:
    question = "Is it better than the simple baselines?"
    if scores.empty:
        return Answer(question, "Unknown", "The record is too short to test any lead.")
    headline, text = "No", describe_standing(model, scores)
    if significant_days := int((scores.gain_low > 0).cumprod().sum()):
        headline = f"Yes, to day {significant_days}"
    elif better_days := int((scores.gain > TIE).cumprod().sum()):
        headline = f"Perhaps, to day {better_days}"
    elif (scores.gain > TIE).any():
        headline = "Not at day 1"
    if scores.gain.iloc[0] > TIE:
        gains = " and ".join(
            f"{abs(gain):.0%} {'more' if gain < 0 else 'less'} at day {lead}"
            for lead, gain in scores.gain[scores.index[[0, -1]].unique()].dropna().items()
        )
        text += f" Against the best of them, its error was {gains}."
    return Answer(question, headline, text)


def _describe_coverage(report: Results) -> str:
    coverage = report.checked_scores[report.best_model].coverage
    if coverage.isna().all():
        return "They could not be tested."
    text = f"On the test days, {coverage.mean():.0%} of the values fell inside them"
    if (untested := report.unchecked_leads).size:
        text += f" at {name_days(coverage.index)}; they were not tested at {name_days(untested)}"
    return f"{text}."


def _area_mean(maps: xr.DataArray) -> np.ndarray:
    area = maps["lat"].copy(data=np.cos(np.deg2rad(maps["lat"].values)))
    return maps.weighted(area).mean(["lat", "lon"]).to_numpy()


def _at_last_lead(latest: xr.Dataset) -> str:
    return f"at day {latest.sizes['lead']}{unchecked_mark(latest['checked'][-1])}"
