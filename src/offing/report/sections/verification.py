"""The backtest's errors and intervals: by lead, through time, and at their best and worst."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr

from offing.io.dates import DAY
from offing.io.writing.folders import Content
from offing.report.blocks import Block, Cell, Heading, Plot, Table
from offing.report.results import Results
from offing.report.section import Section
from offing.report.shapes import (
    DASHED,
    GREY,
    LEAD_AXIS,
    THIN,
    Chart,
    Layer,
    Line,
    Maps,
    lead_chart,
    model_lines,
)
from offing.report.verdict import describe_split
from offing.report.wording import axis_label, percent, rounded
from offing.verification.kept_forecasts import forecasts_file

BASELINE_NOTE = (
    "Every model is compared with three simple baselines. Persistence says that nothing changes. "
    "Climatology follows the seasons, at the level of the last year. Damped says that today's "
    "anomaly fades."
)

# Both are judgements of what makes a legible chart.
POINTS_THROUGH_TIME = 50  # the test days are pooled into at least this many spans
MIN_DAYS_BY_MONTH = 180  # with no more test days than this, there is no chart by month


class Verification(Section):
    """The scores of every report, and their files."""

    title = "How it did in the backtest"

    def content(self, report: Results) -> Iterator[Block]:
        yield describe_split(report.scorecard)
        yield BASELINE_NOTE
        if report.checked_leads.size:
            yield error_by_lead(report)
            yield Heading("The error through time")
            yield error_through_time(report)
            yield Heading("Whether the intervals hold")
            yield intervals(report)
            yield Heading("Its best and worst forecast")
            yield best_and_worst(report)
        yield Heading("Scores by lead")
        yield _score_table(report)

    def files(self, report: Results) -> dict[str, Content]:
        scorecard = report.scorecard
        return {
            "scores.csv": report.scores,
            "scores_by_cell.nc": scorecard.by_cell,
            "scores_by_date.nc": scorecard.by_date,
            **{f"learned_{model}.nc": learned for model, learned in scorecard.learned.items()},
            **{forecasts_file(k): kept for k, kept in scorecard.forecasts.items()},
        }


def error_by_lead(report: Results) -> Plot:
    """Chart each model's RMSE, and its skill with a confidence interval."""
    scores = report.scorecard.by_lead
    skill, low, high = (100 * scores[name] for name in ("skill", "skill_low", "skill_high"))
    # Climatology's skill is so low that it would flatten the other lines.
    lines = model_lines(scores["lead"].values, skill, (low, high), skip="climatology")
    ylim = (-100, 100) if (low.drop_sel(model="climatology") < -100).any() else (None, None)
    charts = [
        lead_chart(axis_label("RMSE", report.units), scores["rmse"], lowest=0),
        Chart("Less error than persistence, %", LEAD_AXIS, lines, ylim),
    ]
    caption = "Root mean square error (RMSE) by lead. Shading is the 95% confidence interval."
    return Plot(charts, caption, "error by lead")


def error_through_time(report: Results) -> Plot:
    """Chart the RMSE at one lead over the test days, and by month if there are enough of them."""
    lead = report.shown_lead
    scores = report.scorecard.by_date.sel(lead=lead)
    if "climatology" not in report.models:
        scores = scores.drop_sel(model="climatology")
    valid, counts = scores["issued"].values.astype("M8[D]") + lead * DAY, scores["n"].values[0]
    squared = np.nan_to_num(scores["rmse"].values ** 2) * counts

    def pooled(groups: np.ndarray, size: int) -> xr.DataArray:
        count, *sums = (np.bincount(groups, weights, size) for weights in (counts, *squared))
        rmse = np.sqrt(sums / np.where(count > 0, count, np.nan))
        return xr.DataArray(rmse, {"model": scores["model"].values}, ("model", "group"))

    span = max(valid.size // POINTS_THROUGH_TIME, 1)
    middles = valid[::span] + span // 2 * DAY
    lines = model_lines(middles, pooled(np.arange(valid.size) // span, middles.size))
    charts = [Chart(f"{axis_label('RMSE', report.units)}, day {lead}", "", lines, (0, None))]
    if valid.size > MIN_DAYS_BY_MONTH:
        lines = model_lines(np.arange(1, 13), pooled(valid.astype("M8[M]").astype(int) % 12, 12))
        charts.append(Chart("The same, by month", "", lines, (0, None), ticks=list("JFMAMJJASOND")))
    return Plot(charts, "The error by the date that was forecast.", "error through time")


def intervals(report: Results) -> Plot:
    """Chart the coverage and the width of the 90% interval."""
    scores = report.scorecard.by_lead.sel(model=report.models)
    leads, coverage = scores["lead"].values, 100 * scores["coverage"]
    lines = model_lines(leads, coverage)
    lines.append(Line("target", leads, np.full(leads.size, 90), GREY, DASHED, THIN))
    lowest = min(80, float(coverage.fillna(90).min()) - 2)
    charts = [
        Chart("Values inside the 90% interval, %", LEAD_AXIS, lines, (lowest, 100)),
        lead_chart(axis_label("its width", report.units), scores["width"], lowest=0),
    ]
    return Plot(charts, "A reliable 90% interval holds 90% of the observed values.", "intervals")


def best_and_worst(report: Results) -> Plot:
    """Map the best model's best and worst forecast, each beside what was observed."""
    assert report.scorecard.examples is not None
    cases = report.scorecard.examples.sel(lead=(lead := report.shown_lead))
    best, worst = cases["issued"].values.astype("M8[D]") + lead * DAY
    titles = [f"Best: day {lead} forecast", f"Observed, {best}"]
    titles += [f"Worst: day {lead} forecast", f"Observed, {worst}"]
    maps = [cases[name].values[case] for case in (0, 1) for name in ("forecast", "observed")]
    caption = (
        f"The forecasts of {report.best_model} with the least and the most error over all leads, "
        "each beside what happened."
    )
    layer = Layer.scaled("Anomaly", "", maps, report.units, "anomaly")
    return Plot(Maps(cases, titles, layer), caption, "best and worst")


def error_maps(report: Results, models: Sequence[str], lead: int) -> Maps:
    """Map the RMSE of each of the `models` at one lead, on one colour scale."""
    rmse = report.scorecard.by_cell["rmse"].sel(model=list(models), lead=lead)
    return Maps(rmse, list(models), Layer.scaled("RMSE", "", rmse, report.units, "error"))


def _score_table(report: Results) -> Table:
    rmse = report.scorecard.by_lead["rmse"].to_pandas()
    header = ["Day", *rmse.index, "Gain on best baseline", "95% confidence", "In 90% interval"]
    rows: list[list[str | Cell]] = []
    row: Any
    for row in report.scores[report.scores.model == report.best_model].itertuples():
        cells: list[str | Cell] = [Cell("", "unchecked", columns=len(header) - 1)]
        if row.checked:
            errors, interval = (
                rmse[row.lead],
                f"{percent(row.gain_low)} to {percent(row.gain_high)}",
            )
            cells = [Cell(rounded(error), bold=error == errors.min()) for error in errors]
            cells += [percent(row.gain), interval if np.isfinite(row.gain_low) else "too few days"]
            cells.append(percent(row.coverage))
        rows.append([str(row.lead), *cells])
    errors_heading = Cell(axis_label("RMSE", report.units), columns=len(rmse))
    return Table(header, rows, [Cell(""), errors_heading, Cell(report.best_model, columns=3)])
