"""Results on standard output, for people or as JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer

if TYPE_CHECKING:
    from offing.workflows.fetch import Fetched
    from offing.workflows.papers.cens_experiment import CensExperiment
    from offing.workflows.runs import Outcome
    from offing.workflows.tune import Tuning


STALE_AGE = 3  # days

NO_SETTINGS = "Every trial diverged or had no score, so there are no settings to recommend."


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return _print_json(summary)
    gaps = summary["gaps"]
    listed = f" ({', '.join(gaps[:6])}{', ...' if gaps[6:] else ''})" if gaps else ""
    unit = ("step" if summary["refusal"] else "day") + "s" * (summary["days"] != 1)
    steps = f"{summary['days']:,} {unit}"
    rows = {
        "Variable": f"{summary['variable']} ({summary['long_name']})",
        "Units": summary["units"],
        "Values": "{:g} to {:g}".format(*summary["range"]),
        "Latitude": _axis(summary["lat"]),
        "Longitude": _axis(summary["lon"]),
        "Sea cells": f"{summary['sea_cells']:,}, of which {summary['cells_with_gaps']:,} have gaps",
        "Dates": summary["start"] and f"{summary['start']} to {summary['end']} ({steps})",
        "Missing days": not summary["refusal"] and f"{summary['missing_days']:,}{listed}",
        "Source": summary["source"],
        "Stream": summary["stream"],
        "Not usable": summary["refusal"],
    }
    return typer.echo("\n".join(f"{label:<14}{text}" for label, text in rows.items() if text))


def print_outcome(outcome: "Outcome", as_json: bool, alerts: Sequence[dict[str, Any]] = ()) -> None:
    from offing.report import verdict
    from offing.workflows.watch import age_days

    report = outcome.report
    scorecard, forecast = report.scorecard, report.forecast
    cautions, findings = verdict.judge(scorecard, forecast)
    files, age = list(map(str, outcome.files)), None if forecast is None else age_days(report)
    if age is not None and age > STALE_AGE and not verdict.is_simulated(scorecard, forecast):
        cautions.append(f"This forecast is stale: its data ended {age:,} days ago.")
    if as_json:
        attrs = (scorecard.by_lead if forecast is None else forecast).attrs
        return _print_json(
            {
                "issued": None if forecast is None else str(forecast["issued"].values[-1])[:10],
                "age_days": age,
                "alerts": alerts,
                "simulated": verdict.is_simulated(scorecard, forecast),
                "hindsight": "hindsight" in attrs,
                "cautions": cautions,
                "findings": findings,
                "features": report.outlook(),
                "sites": report.sites.to_dict("records"),
                "notices": attrs.get("notices", "").splitlines(),
                "scores": scorecard.scores.to_dict("records"),
                "remarks": report.remarks(),
                "files": files,
            }
        )
    outlook = [] if forecast is None else [own.text for own in report.answers[:2]]
    outlook += report.outlook() + report.at_sites()
    outlook += [
        "ALERT in the cell of {site}: {event} has a {probability:.0%} chance on some day of the "
        "forecast, and reaches the limit by {first}.".format(**own)
        for own in alerts
    ]
    details = [f"  {line}" for line in verdict.describe_leads(scorecard)]
    lines = [*cautions, *outlook, verdict.describe_test(scorecard), *findings, *details]
    lines += report.remarks()
    return typer.echo("\n".join([*lines, f"Wrote {', '.join(files)}"]))


def print_tuning(tuning: "Tuning", out: Path, as_json: bool) -> None:
    from offing.report.verdict import SIMULATED
    from offing.verification.tuning import best_of
    from offing.workflows.tune import FILES, as_options

    if as_json:
        return _print_json(tuning)
    default, best = (
        "none" if trial.skill is None else f"{trial.skill:.1%}"
        for trial in (tuning.trials[0], best_of(tuning.trials))
    )
    state = "The search is complete" if tuning.finished else "Time is up; run this again to go on"
    options = f"--model {tuning.model} --days {tuning.search['days']} {as_options(tuning.settings)}"
    lines = [
        *([SIMULATED] if tuning.simulated else []),
        f"{state}. Trials so far: {len(tuning.trials)}.",
        f"Mean skill on validation days: {best} at best, and {default} with the defaults.",
        NO_SETTINGS if best == "none" else f"Train with: {options}".rstrip(),
        f"Wrote {', '.join(str(out / name) for name in FILES)}",
    ]
    return typer.echo("\n".join(lines))


def print_experiment(experiment: "CensExperiment", out: Path, as_json: bool) -> None:
    from offing.workflows.papers.cens_page import judge_levels
    from offing.workflows.papers.reproduce import CENS_FILES

    (cautions, findings), files = judge_levels(experiment), [str(out / name) for name in CENS_FILES]
    if as_json:
        scores = experiment.scores.to_dict("records")
        return _print_json(
            {"cautions": cautions, "findings": findings, "scores": scores, "files": files}
        )
    return typer.echo("\n".join([*cautions, *findings, f"Wrote {', '.join(files)}"]))


def print_fetched(fetched: "Fetched", as_json: bool) -> None:
    if as_json:
        return _print_json(fetched)
    held = "is up to date."
    if fetched.first:
        held = (
            f"holds {fetched.first} to {fetched.last}. Days new: {fetched.added:,}; "
            f"replaced: {fetched.replaced:,}; still provisional: {fetched.provisional:,}."
        )
    return typer.echo(f"{fetched.path} {held}\n{fetched.credit}")


def print_findings(
    attrs: dict[Any, Any], lines: list[str], paths: list[Path], as_json: bool, **facts: object
) -> None:
    from offing.report.cautions import cautions_in

    cautions, files = cautions_in(attrs), list(map(str, paths))
    if as_json:
        told = {"cautions": cautions, "findings": lines, "files": files}
        return _print_json({"simulated": "simulated" in attrs, **facts, **told})
    return typer.echo("\n".join([*cautions, *lines, f"Wrote {', '.join(files)}"]))


def _print_json(result: object) -> None:
    typer.echo(
        msgspec.json.format(msgspec.json.encode(result, enc_hook=_date)).decode()
    )  # NaN becomes null


def _date(stamp: Any) -> str:
    return str(stamp.date())


def _axis(axis: dict[str, Any]) -> str:
    if axis["size"] == 1:
        return f"{axis['first']:g}"
    return "{first:g} to {last:g}, {size} steps of {step:.4g}°".format(**axis)
