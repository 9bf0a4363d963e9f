"""The three things that a reader asks first, answered in plain words."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.io.quantities import SEA_LEVELS
from offing.report.verdict import (
    TIE,
    models_asked,
    name_days,
    pretty_units,
    rounded,
    standing,
    unchecked_mark,
    units_label,
)
from offing.verification.scorecard import Scorecard


class Answer(NamedTuple):
    question: str
    headline: str
    text: str
    when: str = ""


def answers(scorecard: Scorecard, forecast: xr.Dataset | None) -> list[Answer]:
    model, scores = scorecard.best_model, scorecard.scores[scorecard.scores.checked]
    rows = scores[scores.model == model].set_index("lead")
    held = "They could not be tested."
    if rows.coverage.notna().any():
        held = f"On the test days, {rows.coverage.mean():.0%} of the values fell inside them"
        untested = np.setdiff1d(scorecard.by_lead["lead"], rows.index)
        if untested.size:
            held += f" at {name_days(rows.index)}; they were not tested at {name_days(untested)}"
        held += "."
    if forecast is not None:
        return [
            _what(forecast),
            _how_sure(forecast, held),
            _how_far(model, rows, scores.lead.max()),
        ]
    if rows.empty:
        return [_how_far(model, rows, 0)]
    units, lead = units_label(scorecard), rows.index[-1]
    error = f"{rounded(rows.rmse[lead])} {units}".strip()
    which = f"{model}, the best of those compared," if models_asked(scorecard)[1:] else model
    sure = Answer("How sure is it?", "Unknown", f"{model} gives no intervals.")
    if np.isfinite(reach := rows.width[lead] / 2):
        sure = sure._replace(
            headline=f"±{rounded(reach, 2)} {units}",
            text=f"Those are its 90% intervals at day {lead}. {held}",
        )
    return [
        Answer("How large is the error?", error, f"That is the RMSE of {which} at day {lead}."),
        sure,
        _how_far(model, rows, lead),
    ]


def _regional(maps: xr.DataArray) -> np.ndarray:
    """The newest forecast's mean over the region, by lead."""
    area = maps["lat"].copy(data=np.cos(np.deg2rad(maps["lat"].values)))
    return maps.isel(issued=-1).weighted(area).mean(["lat", "lon"]).to_numpy()


def _last_day(forecast: xr.Dataset) -> str:
    return f"at day {forecast.sizes['lead']}{unchecked_mark(forecast['checked'][-1])}"


def _what(forecast: xr.Dataset) -> Answer:
    name = forecast.attrs["variable"]
    value, anomaly = (float(_regional(forecast[key])[-1]) for key in (name, f"{name}_anomaly"))
    units = pretty_units(forecast[name].attrs["units"])
    base = forecast[f"{name}_anomaly"].attrs["long_name"].removeprefix("departure from ")
    date = f"{forecast['valid'].to_numpy()[-1, -1].astype('M8[D]')}"
    date += unchecked_mark(forecast["checked"][-1])
    departure = f"{rounded(abs(anomaly), 2)} {units} {'below' if anomaly < 0 else 'above'}"
    if abs(anomaly) < 0.01 * _regional(forecast["upper"] - forecast["lower"])[-1]:
        departure = "about the same as"
    text = (
        f"On {date}, {forecast[name].attrs['long_name']} should "
        f"average {rounded(value)} {units} over the region, "
        f"{departure} {base}."
    )
    headline = f"{rounded(value)} {units}"
    if name in SEA_LEVELS:  # its eddies cancel in a mean
        low, high = (f"{own(forecast[name].values[-1, -1]):+.2f}" for own in (np.nanmin, np.nanmax))
        headline = f"{low} to {high} {units}"
        text += f" From place to place, it should range from {headline}."
    text, headline = (" ".join(f" {own}".replace(" -", " −").split()) for own in (text, headline))
    return Answer("What will happen?", headline, text, _last_day(forecast))


def _how_sure(forecast: xr.Dataset, held: str) -> Answer:
    units = pretty_units(forecast["lower"].attrs["units"])
    reach = _regional(forecast["upper"] - forecast["lower"]) / 2
    days = {day: f"±{rounded(reach[day - 1], 2)} {units}".strip() for day in (1, reach.size)}
    widths = " and ".join(f"{text} at day {day}" for day, text in days.items())
    return Answer(
        "How sure is that?",
        days[reach.size],
        f"A cell's 90% intervals are about {widths}. {held}",
        _last_day(forecast),
    )


def _how_far(model: str, rows: pd.DataFrame, last: int) -> Answer:
    question = "Is it better than the free baselines?"
    if rows.empty:
        return Answer(question, "Unknown", "The record is too short to test any lead.")
    clear, ahead = (int(own.cumprod().sum()) for own in (rows.gain_low > 0, rows.gain > TIE))
    headline = "Not at day 1" if (rows.gain > TIE).any() else "No"
    if clear or ahead:
        headline = f"Yes, to day {clear}" if clear else f"Perhaps, to day {ahead}"
    gains = " and ".join(
        f"{abs(gain):.0%} {'more' if gain < 0 else 'less'} at day {day}"
        for day, gain in rows.gain[sorted({1, last})].dropna().items()
    )
    return Answer(
        question,
        headline,
        standing(model, rows)
        + f" Against the best of them, its error was {gains}." * bool(gains and ahead),
    )
