"""Prints results on standard output, for people or as JSON.

Each function imports what it needs, so that `offing --help` loads no numerical library.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer

if TYPE_CHECKING:
    from offing.workflows.check_services import Check
    from offing.workflows.fetch import Fetched
    from offing.workflows.papers.cens_experiment import CensExperiment
    from offing.workflows.runs import Outcome
    from offing.workflows.service.morning import Morning
    from offing.workflows.tune import Tuning

LISTED_GAPS = 6  # as many dates as fit on a line

NO_SETTINGS = "Every trial diverged or had no score, so there are no settings to recommend."


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    """Print what `offing inspect` found."""
    if as_json:
        return _print_json(summary)
    lines = _describe_field(summary) if "variable" in summary else []
    lines += _describe_weather(summary["weather"]) if "weather" in summary else []
    return typer.echo("\n".join(lines))


def _describe_weather(weather: dict[str, Any]) -> list[str]:
    lines = []
    for row in weather["variables"]:
        leads = ", leads {} to {}".format(*row["leads"]) if "leads" in row else ""
        lines += [
            "{variable}: {range[0]:g} to {range[1]:g} {units}".format(**row),
            "  {start} to {end} ({days:,} days)".format(**row) + leads,
            "  from {read_from}".format(**row),
        ]
    lines += [f"Source of forecasts: {source}" for source in weather["sources"]]
    return lines + [f"Left out: {text}" for text in weather["left_out"]]


def _describe_field(summary: dict[str, Any]) -> list[str]:
    from offing.report.wording import counted

    gaps = [*summary["gaps"][:LISTED_GAPS], *(["..."] if summary["gaps"][LISTED_GAPS:] else [])]
    listed = f" ({', '.join(gaps)})" if gaps else ""
    steps = counted(summary["days"], "step" if summary["refusal"] else "day")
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
    return [f"{label:<14}{text}" for label, text in rows.items() if text]


def print_outcome(outcome: "Outcome", as_json: bool, alerts: Sequence[dict[str, Any]] = ()) -> None:
    """Print the summary of a forecast, which is at most eight lines, or of a backtest."""
    from offing.report.summary import summarise_backtest, summarise_forecast, summary_facts

    report, paths = outcome.report, outcome.files
    if as_json:
        facts = summary_facts(report) | {"alerts": alerts, "remarks": report.remarks()}
        return _print_json(facts | {"files": list(map(str, paths))})
    if report.forecast is None:
        return _print_lines([*summarise_backtest(report), *report.remarks()], paths)
    page = next(path for path in paths if path.name == "report.html")
    written = f"Wrote {len(paths)} files. Open {page} for the maps and the details."
    return typer.echo("\n".join([*summarise_forecast(report, alerts), written]))


def print_tuning(tuning: "Tuning", out: Path, as_json: bool) -> None:
    """Print the state of a search for settings, and the best of them."""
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
    ]
    return _print_lines(lines, [out / name for name in FILES])


def print_experiment(experiment: "CensExperiment", paths: list[Path], as_json: bool) -> None:
    """Print the findings of the CENS paper's experiment."""
    from offing.workflows.papers.cens_page import judge_levels

    (cautions, findings), files = judge_levels(experiment), list(map(str, paths))
    if as_json:
        scores = experiment.scores.to_dict("records")
        return _print_json(
            {"cautions": cautions, "findings": findings, "scores": scores, "files": files}
        )
    return _print_lines([*cautions, *findings], files)


def print_fetched(fetched: "Fetched", as_json: bool) -> None:
    """Print what a folder of downloads now holds."""
    if as_json:
        return _print_json(fetched)
    state = "is up to date."
    if fetched.first:
        state = (
            f"holds {fetched.first} to {fetched.last}. Days new: {fetched.added:,}; "
            f"replaced: {fetched.replaced:,}; still provisional: {fetched.provisional:,}."
        )
    return typer.echo(f"{fetched.path} {state}\n{fetched.credit}")


def print_checks(checks: Sequence["Check"], as_json: bool) -> None:
    """Print how each service answered."""
    if as_json:
        return _print_json([check._asdict() for check in checks])
    return typer.echo(
        "\n".join(f"{each.product:<10}{each.result:<9}{each.detail}" for each in checks)
    )


def print_morning(morning: "Morning", as_json: bool) -> None:
    """Print what `offing run` did, with the state of each alert."""
    from offing.report.live import describe_alert
    from offing.report.summary import summarise_forecast, summary_facts

    report = morning.report
    if as_json:
        facts = (
            summary_facts(report)
            if report
            else {"issued": str(morning.issued), "age_days": morning.age_days}
        )
        own = {name: getattr(morning, name) for name in ("alerts", "stored", "failures")}
        return _print_json(facts | own | {"page": str(morning.page)})
    lines = [describe_alert(alert, morning.units) for alert in morning.alerts]
    lines += (
        summarise_forecast(report)
        if report
        else [f"The forecast from {morning.issued} is stored already."]
    )
    stored = f"Stored {', '.join(morning.stored)}. " if morning.stored else ""
    return typer.echo(
        "\n".join(
            [*(" ".join(line.split()) for line in lines), f"{stored}The page is {morning.page}."]
        )
    )


def print_findings(
    attrs: dict[Any, Any], lines: list[str], paths: list[Path], as_json: bool, **facts: object
) -> None:
    """Print the cautions in `attrs`, then the findings in `lines`. `facts` go only into JSON."""
    from offing.report.verdict import cautions_in

    cautions, files = cautions_in(attrs), list(map(str, paths))
    if as_json:
        result = {"cautions": cautions, "findings": lines, "files": files}
        return _print_json({"simulated": "simulated" in attrs, **facts, **result})
    return _print_lines([*cautions, *lines], files)


def _print_lines(lines: Sequence[str], written: Sequence[Path | str]) -> None:
    typer.echo("\n".join([*lines, *[f"Wrote {', '.join(map(str, written))}"] * bool(written)]))


def _print_json(result: object) -> None:
    encoded = msgspec.json.encode(result, enc_hook=_date)  # NaN becomes null
    typer.echo(msgspec.json.format(encoded).decode())


def _date(stamp: Any) -> str:
    return str(stamp.date())


def _axis(axis: dict[str, Any]) -> str:
    if axis["size"] == 1:
        return f"{axis['first']:g}"
    return "{first:g} to {last:g}, {size} steps of {step:.4g}°".format(**axis)
