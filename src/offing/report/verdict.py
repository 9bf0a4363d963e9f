"""What a backtest says, in words. Whatever should lower the reader's trust comes first."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.io.files.origins import DELAYED_TIME
from offing.io.quantities import SEA_LEVELS
from offing.verification.probabilities import FREQUENCY
from offing.verification.scorecard import Scorecard

# A loss smaller than this rounds to 0.0% and counts as a tie.
TIE = 0.0005

# A baseline is exact, to rounding, if a model has this many times its error.
EXACT, ROUNDING = 1000, 1e-5

BRIER_TIE = 0.05

# Stated chances are far off if their mean misses the frequency by this much, and its odds by this
# factor.
FAR_OFF, FAR_OFF_ODDS = 0.03, 1.6

LEAST_COVERAGE = 0.8
MANY_GAPS = 0.1  # as a share of the values


SIMULATED = "This sea is SIMULATED: nothing here describes a real one."


class Verdict(NamedTuple):
    cautions: list[str]
    findings: list[str]


def judge(scorecard: Scorecard, forecast: xr.Dataset | None = None) -> Verdict:
    """Judge each model that was asked for against the best free baseline at each lead."""
    attrs, scores = scorecard.by_lead.attrs, scorecard.scores
    cautions, findings = [], []
    if is_simulated(scorecard, forecast):
        cautions.append(SIMULATED)
    if "hindsight" in attrs:
        cautions.append(attrs["hindsight"])
    if "simulated_weather" in attrs:
        cautions.append("The weather is SIMULATED, and so is whatever it adds to the scores.")
    if DELAYED_TIME in attrs.get("stream", ""):
        cautions.append(
            "These scores flatter. The input is delayed-time altimetry: each map draws on "
            "observations from weeks after its date, so it already holds part of the answer. "
            "A live forecast starts from near-real-time maps, and will do worse."
        )
    if attrs["missing_share"] > MANY_GAPS:
        cautions.append(
            f"The data is full of gaps: {attrs['missing_share']:.0%} of its values are missing."
        )
    if forecast is not None and (share := forecast.attrs["recent_missing_share"]) > MANY_GAPS:
        cautions.append(
            f"In the month before this forecast, {share:.0%} of the values are missing."
        )
    for model in models_asked(scorecard):
        rows = scores[(scores.model == model) & scores.checked].set_index("lead")
        exact = rows[~(rows.gain > -EXACT) & (rows.rmse > ROUNDING)]
        if (losses := rows[rows.gain.between(-EXACT, -TIE)]).size:
            cautions.append(
                f"{model} lost to a free baseline ({' or '.join(losses.baseline.unique())}) at "
                f"{name_days(losses.index)}, with up to {-losses.gain.min():.1%} more error."
            )
        if exact.size:
            cautions.append(
                f"{model} lost to a free baseline ({' or '.join(exact.baseline.unique())}) at "
                f"{name_days(exact.index)}, where that had no error at all."
            )
        if (narrow := rows[rows.coverage < LEAST_COVERAGE]).size:
            cautions.append(
                f"The 90% interval of {model} was too narrow at {name_days(narrow.index)}: it held "
                f"as few as {narrow.coverage.min():.0%} of the test values."
            )
        if rows.size > 1 and rows.gain.iloc[-1] > 0.95:
            cautions.append(
                f"{model} is too good to be true. Did it see the days that it forecast?"
            )
        cautions += _poor_chances(scorecard, model)
        if rows.size:
            findings.append(standing(model, rows))
    if (unchecked := scores.lead[~scores.checked].unique()).size:
        cautions.append(
            f"The forecast is unchecked at {name_days(unchecked)}: the test days, "
            f"{attrs['test_start']} to {attrs['test_end']}, are too few to test that far ahead."
        )
    if forecast is not None and "heatwave_probability" in forecast:
        lacking = forecast["heatwave_probability"].isnull() & forecast["lower"].notnull()
        if (leads := forecast["lead"].to_numpy()[lacking.any(["issued", "lat", "lon"])]).size:
            cautions.append(
                f"In some cells, heatwaves are not watched for at {name_days(leads)}: the baseline "
                "has too few values at that time of year."
            )
    cautions += (attrs if forecast is None else forecast.attrs).get("cautions", "").splitlines()
    return Verdict(list(dict.fromkeys(cautions)), findings)


def describe_leads(scorecard: Scorecard) -> list[str]:
    """A line on each of a few leads, for each model that was asked for."""
    scores, units = scorecard.scores, units_label(scorecard)
    lines = []
    for model in models_asked(scorecard):
        rows = scores[(scores.model == model) & scores.checked].set_index("lead")
        for lead in key_leads(rows.index.to_numpy()):
            row: Any = rows.loc[lead]
            rivals = {"persistence": row.skill, row.baseline: row.gain}
            against = [
                f"{abs(gain):.1%} {'over' if gain < 0 else 'under'} {rival}"
                for rival, gain in rivals.items()
                if rival != model and np.isfinite(gain)
            ]
            error = f"{model}, day {lead}: RMSE {rounded(row.rmse)} {units}".rstrip()
            lines.append(", ".join([error, *against]))
    return lines


def describe_test(scorecard: Scorecard) -> str:
    attrs = scorecard.by_lead.attrs
    return (
        f"Tested on {attrs['test_start']} to {attrs['test_end']}, "
        f"after learning from {attrs['training_start']} to {attrs['training_end']} only."
        + (f" The truth is from {attrs['truth']}." if "truth" in attrs else "")
        + (f" {attrs['weather_use']}" if "weather_use" in attrs else "")
    )


def shown_lead(scorecard: Scorecard) -> int:
    """The lead of a figure that shows one: the Luzon paper's day 15, or the last checked before."""
    return int(min(15, checked_leads(scorecard)[-1]))


def stamp_of(subject: xr.Dataset | xr.DataArray) -> str:
    """What each figure must say of its data."""
    labels = {"simulated": "SIMULATED", "hindsight": "HINDSIGHT: AN UPPER BOUND"}
    return ", ".join(label for key, label in labels.items() if key in subject.attrs)


def is_simulated(scorecard: Scorecard, forecast: xr.Dataset | None) -> bool:
    return "simulated" in (scorecard.by_lead if forecast is None else forecast).attrs


def checked_leads(scorecard: Scorecard) -> np.ndarray:
    leads: np.ndarray = scorecard.by_lead["lead"].values[scorecard.by_lead["checked"].values[0]]
    return leads


def is_sea_level(scorecard: Scorecard) -> bool:
    return scorecard.by_lead.attrs["variable"] in SEA_LEVELS


def models_asked(scorecard: Scorecard) -> list[str]:
    return str(scorecard.by_lead.attrs["model"]).split(",")


def key_leads(leads: np.ndarray) -> list[int]:
    """The first lead, the last, and a round one between them."""
    between = [lead for lead in (2, 3, 7) if lead in leads and lead <= (leads[-1] + 1) / 2]
    return sorted({int(lead) for lead in (*leads[:1], *between[-1:], *leads[-1:])})


def name_days(leads: pd.Index | np.ndarray) -> str:
    """Leads in words, such as "days 1–3, 7"."""
    parts = np.split(np.asarray(leads), np.flatnonzero(np.diff(leads) > 1) + 1)
    spans = ", ".join(f"{part[0]}–{part[-1]}" if part.size > 1 else str(part[0]) for part in parts)
    return f"day{'s' if len(leads) > 1 else ''} {spans}"


def unchecked_mark(checked: object) -> str:
    """What follows a figure for a lead that the backtest could not test."""
    return "" if checked else " (unchecked)"


def rounded(value: float, digits: int = 3) -> str:
    """A number to so many significant digits, with no exponent."""
    size = np.floor(np.log10(abs(value))) if value and np.isfinite(value) else 0
    return f"{value:.{max(digits - 1 - int(size), 0)}f}"


def percent(share: float) -> str:
    return f"{share:z.1%}".replace("-", "−") if np.isfinite(share) else "–"


def pretty_units(units: str) -> str:
    return {"degC": "°C", "1e-3": "psu"}.get(units, units)


def units_label(scorecard: Scorecard) -> str:
    return pretty_units(scorecard.by_lead.attrs["units"])


def _poor_chances(scorecard: Scorecard, model: str) -> list[str]:
    if scorecard.probabilities is None:
        return []
    table, cautions = scorecard.probability_scores, []
    for event, rows in table[(table.model == model) & table.enough_events].groupby("event"):
        subject = f"For {name_event(scorecard, str(event))}"
        if (losses := rows[rows.brier_skill < -BRIER_TIE]).size:
            better = " or ".join(map(name_reference, losses.reference.unique()))
            cautions.append(
                f"{subject}, a free reference ({better}) gave better chances than {model} at "
                f"{name_days(losses.lead.to_numpy())}."
            )
        stated, seen = rows.mean_probability, rows.frequency
        odds = stated * (1 - seen) / (seen * (1 - stated))
        miss = (stated - seen).abs().where(~odds.between(1 / FAR_OFF_ODDS, FAR_OFF_ODDS))
        if (far := miss > FAR_OFF).any():
            worst: Any = rows.iloc[miss.argmax()]
            cautions.append(
                f"{subject}, the chances from {model} were far from what happened at "
                f"{name_days(rows.lead[far].to_numpy())}: {worst.mean_probability:.0%} was stated "
                f"on average and {worst.frequency:.0%} was seen at day {worst.lead}."
            )
    return cautions


def name_reference(reference: str) -> str:
    return "the test days' own frequency" if reference == FREQUENCY else reference


def name_event(scorecard: Scorecard, event: str) -> str:
    return (
        "a heatwave" if event == "heatwave" else f"being {event} {units_label(scorecard)}".strip()
    )


def standing(model: str, rows: pd.DataFrame) -> str:
    if (rows.baseline == model).all():
        return f"{model} was the best of the free baselines."
    clear, ahead = rows.index[rows.gain_low > 0], rows.index[rows.gain > TIE]
    unsure = ahead.difference(clear)
    if not (clear.size or unsure.size):
        return f"{model} did no better than the best free baseline."
    parts = [f"{name_days(clear)}, with 95% confidence"] if clear.size else []
    parts += [f"{name_days(unsure)}, but by a margin that could be chance"] if unsure.size else []
    return f"{model} beat every free baseline at {'; and at '.join(parts)}."
