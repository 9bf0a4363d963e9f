"""Probabilities and their record, and what `auto` chose, in words and figures."""

from dataclasses import replace

import numpy as np
import xarray as xr

from offing.report.shapes import GREY, Chart, Line, model_lines
from offing.report.verdict import (
    key_leads,
    models_asked,
    name_days,
    name_reference,
    pretty_units,
    unchecked_mark,
)
from offing.verification.scorecard import Scorecard

LEAST_IN_BIN = 30


def probabilities(forecast: xr.Dataset) -> dict[str, xr.DataArray]:
    """Each event of a forecast, in words, with its probability as (lead, lat, lon)."""
    last, found = forecast.isel(issued=-1), {}
    for chance in last.get("probability_above", []):
        limit = f"{float(chance['above']):g} {pretty_units(chance['above'].attrs['units'])}"
        found[f"being above {limit}"] = chance
    if "heatwave_probability" in last:
        found["a marine heatwave"] = last["heatwave_probability"]
    return {event: chance for event, chance in found.items() if chance.notnull().any()}


def describe_chances(forecast: xr.Dataset) -> list[str]:
    lines = describe_heatwave_share(forecast)
    for event, chance in probabilities(forecast).items():
        if chance.name == "heatwave_probability" and "heatwave_share" in forecast:
            continue
        last = chance.isel(lead=-1)
        mean = float(last.weighted(np.cos(np.deg2rad(last["lat"]))).mean())  # type: ignore[arg-type]
        lines.append(
            f"The chance of {event} on {last['valid'].to_numpy().astype('M8[D]')}"
            f"{unchecked_mark(last['checked'])} averages {mean:.0%} over the region, "
            f"and is {float(last.max()):.0%} at most."
        )
    return lines


def describe_heatwave_share(forecast: xr.Dataset) -> list[str]:
    """The share of the sea that is expected to be in a heatwave at the last lead, and its range."""
    last = forecast.isel(issued=-1, lead=-1)
    if not np.isfinite(last.get("heatwave_share", np.nan)):
        return []
    share, low, high = (float(last[f"heatwave_share{end}"]) for end in ("", "_lower", "_upper"))
    date = f"{last['valid'].to_numpy().astype('M8[D]')}{unchecked_mark(last['checked'])}"
    if last["heatwave_probability"].count() == 1:
        return [f"On {date}, the chance of a marine heatwave is {share:.0%}."]
    return [
        f"On {date}, {share:.0%} of the sea is expected to be in a marine heatwave "
        f"(90% interval: {low:.0%} to {high:.0%})."
    ]


def describe_skill(scorecard: Scorecard) -> list[str]:
    if scorecard.probabilities is None:
        return []
    table, lines = scorecard.probability_scores.dropna(subset="brier"), []
    asked = table[table["model"].isin(models_asked(scorecard))]
    for (model, event), rows in asked.groupby(["model", "event"]):
        judged = rows[rows["enough_events"]].dropna(subset="brier_skill").set_index("lead")
        skills = ", ".join(
            f"{judged['brier_skill'][lead]:z.2f} at day {lead} over "
            f"{name_reference(judged['reference'][lead])}"
            for lead in key_leads(judged.index.to_numpy())
        )
        parts = [f"Brier skill {skills}"] if skills else []
        if (others := rows[~rows["lead"].isin(judged.index)]).size:
            frequency = others["frequency"].mean()
            lacking = "events" if frequency < 0.5 else "days without the event"
            parts.append(
                f"too few {lacking} to judge the chances at {name_days(others['lead'].to_numpy())} "
                f"(it happened {frequency:.1%} of the time)"
            )
        lines.append(f"{model}, {event}: {'; '.join(parts)}.")
    return lines


def describe_blend(learned: xr.Dataset) -> str:
    blend = learned["blend"].to_pandas()
    parts = []
    for lead in key_leads(blend.index.to_numpy()):
        shares = blend.loc[lead].to_dict()
        mix = ", ".join(
            f"{share:.0%} {name}"
            for name, share in shares.items()
            if share > 0.005 and name != "drift"
        )
        level = shares.get("drift", 0)  # only in a model file of format 1
        drift = f", plus {level:.0%} of the two-year mean anomaly" * (level > 0.005)
        parts.append(f"day {lead} is {mix}{drift}")
    return "; ".join(parts) + "."


def reliability(scorecard: Scorecard, event: str) -> list[Chart]:
    """How often an event happened against the probability given to it, and Brier skill by lead."""
    assert scorecard.probabilities is not None
    scores = scorecard.probabilities.sel(event=event)
    asked = scores[["stated", "happened", "forecasts"]].sel(model=models_asked(scorecard))
    asked = asked.where(asked["forecasts"] >= LEAST_IN_BIN)
    curves = [
        replace(line, x=100 * stated[np.isfinite(stated)], y=line.y[np.isfinite(stated)])
        for line, stated in zip(
            model_lines(None, 100 * asked["happened"]), asked["stated"].values, strict=True
        )
    ]
    skill = model_lines(
        scores["lead"].to_numpy(), scores["brier_skill"].where(scores["enough_events"])
    )
    return [
        Chart(
            "How often it happened, %",
            "Chance given, %",
            [Line("", [0, 100], [0, 100], GREY, (), 0.8), *curves],
        ),
        Chart("Brier skill over the best free reference", "Days ahead", skill),
    ]
