"""The summary of a forecast or a backtest that a command prints."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offing.report.results import Results
from offing.report.sections.overview import (
    describe_features,
    describe_probabilities,
    forecast_answer,
    interval_answer,
)
from offing.report.sections.sites import describe_sites
from offing.report.verdict import (
    SIMULATED,
    describe_losses,
    describe_split,
    describe_standing,
    find_cautions,
    find_standings,
    staleness,
)
from offing.report.wording import counted, key_leads, with_units

# Both are judgements of what is read at a glance. The command adds an eighth line, on the files.
MAX_LINES, MAX_CAUTIONS = 7, 3


def summarise_forecast(report: Results, alerts: Sequence[Mapping[str, Any]] = ()) -> list[str]:
    """Summarise a forecast in at most `MAX_LINES` lines. The page has the rest.

    The answer comes first, then any alert, the sites and the events. How the model did against the
    baselines follows, with any loss before any win, and then its intervals and the cautions.
    """
    label = "SIMULATED data. " if "simulated" in report.attrs else ""
    opening = [label + forecast_answer(report).text, *_alert_line(alerts)]
    model, scores = report.best_model, report.checked_scores[report.best_model]
    losses, standing = describe_losses(model, scores), "The record is too short to test the model."
    if scores.size:
        standing = " ".join([*losses, describe_standing(model, scores)])
    closing = [standing, interval_answer(report).text, *_caution_line(report, [SIMULATED, *losses])]

    room = MAX_LINES - len(opening) - len(closing)
    sites, events = (
        describe_sites(report),
        describe_probabilities(report) + describe_features(report),
    )
    shown = sites[: room - 1 if events else room]
    if hidden := len(sites) - len(shown):
        shown[-1] += f" The page has {counted(hidden, 'more site')}."
    lines = [*opening, *[*shown, *events][:room], *closing]
    return [" ".join(line.split()) for line in lines]  # a user's name may hold a line break


def summarise_backtest(report: Results) -> list[str]:
    """Summarise a backtest: its cautions, its split, and how each model did at a few leads."""
    lines = [*find_cautions(report), describe_split(report.scorecard), *find_standings(report)]
    for model, scores in report.checked_scores.items():
        for lead in key_leads(scores.index.to_numpy()):
            row: Any = scores.loc[lead]
            parts = [f"  {model}, day {lead}: RMSE {with_units(row.rmse, report.units)}"]
            for baseline, gain in {"persistence": row.skill, row.baseline: row.gain}.items():
                if baseline != model and np.isfinite(gain):
                    parts.append(f"{abs(gain):.1%} {'over' if gain < 0 else 'under'} {baseline}")
            lines.append(", ".join(parts))
    return lines


def summary_facts(report: Results) -> dict[str, Any]:
    """Return the summary as data, for `--json`."""
    has_forecast = report.forecast is not None
    return {
        "issued": str(report.issued) if has_forecast else None,
        "age_days": report.age_days if has_forecast else None,
        "simulated": "simulated" in report.attrs,
        "hindsight": "hindsight" in report.attrs,
        "cautions": find_cautions(report) + staleness(report),
        "findings": find_standings(report),
        "features": describe_features(report) + describe_probabilities(report),
        "sites": report.sites.to_dict("records"),
        "notices": report.attrs.get("notices", "").splitlines(),
        "scores": report.scores.to_dict("records"),
    }


def _alert_line(alerts: Sequence[Mapping[str, Any]]) -> list[str]:
    if not alerts:
        return []
    line = (
        "ALERT for the {source} of {site}: {event} has a {probability:.0%} chance on some day "
        "of the forecast, and reaches the limit by {first}."
    ).format(**max(alerts, key=lambda alert: alert["probability"]))
    return [f"{line} --json lists all {len(alerts)} alerts." if len(alerts) > 1 else line]


def _caution_line(report: Results, said: Sequence[str]) -> list[str]:
    """Join the first sentences of the cautions that have not been `said` already."""
    cautions = [*staleness(report), *find_cautions(report)]
    briefs = [re.split(r"(?<=\.) (?=[A-Z])", text)[0] for text in cautions if text not in said]
    if hidden := briefs[MAX_CAUTIONS:]:
        briefs[MAX_CAUTIONS:] = [f"The page has {counted(len(hidden), 'more caution')}."]
    return [f"Caution: {' '.join(briefs)}"] if briefs else []
