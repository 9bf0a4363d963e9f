"""A backtest's record, as charts and maps."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from offing.io.dates import DAY
from offing.report.shapes import GREY, Chart, Layer, Line, Maps, model_lines
from offing.report.verdict import checked_leads, models_asked, shown_lead, units_label
from offing.verification.scorecard import Scorecard

AHEAD = "Days ahead"


def error_by_lead(scorecard: Scorecard) -> list[Chart]:
    scores, leads = scorecard.by_lead, scorecard.by_lead["lead"].to_numpy()
    skill, low, high = (100 * scores[f"skill{end}"] for end in ("", "_low", "_high"))
    gains = model_lines(leads, skill, low, high, skip="climatology")  # it would squash the rest
    bounds = (-100, 100) if bool((low.drop_sel(model="climatology") < -100).any()) else (None, None)
    return [
        Chart(_rmse(scorecard), AHEAD, model_lines(leads, scores["rmse"]), (0, None)),
        Chart("Less error than persistence, %", AHEAD, gains, bounds),
    ]


def error_through_time(scorecard: Scorecard) -> list[Chart]:
    """At one lead: over the test days, and by calendar month if they hold half a year."""
    lead = shown_lead(scorecard)
    scores = scorecard.by_date.sel(lead=lead).drop_sel(
        model=["climatology"] * ("climatology" not in models_asked(scorecard))
    )
    valid = scores["issued"].to_numpy().astype("M8[D]") + lead * DAY
    weight = scores["n"].to_numpy()[0]
    squared = np.nan_to_num(scores["rmse"].to_numpy() ** 2) * weight

    def by(group: np.ndarray, size: int) -> xr.DataArray:
        totals = np.array([np.bincount(group, own, size) for own in (weight, *squared)])
        means = totals[1:] / np.where(totals[0] > 0, totals[0], np.nan)
        return xr.DataArray(np.sqrt(means), {"model": scores["model"].values}, ("model", "x"))

    days = max(valid.size // 50, 1)
    title, starts = f"{_rmse(scorecard)}, day {lead}", valid[::days]
    spans = by(np.arange(valid.size) // days, starts.size)
    charts = [Chart(title, "", model_lines(starts + days // 2 * DAY, spans), (0, None))]
    if valid.size > 180:
        months = model_lines(np.arange(1, 13), by(valid.astype("M8[M]").astype(int) % 12, 12))
        charts.append(
            Chart("The same, by month", "", months, (0, None), ticks=list("JFMAMJJASOND"))
        )
    return charts


def intervals(scorecard: Scorecard) -> list[Chart]:
    scores = scorecard.by_lead.sel(model=models_asked(scorecard))
    leads, held = scores["lead"].to_numpy(), 100 * scores["coverage"]
    promised = Line("promised", leads, np.full(leads.size, 90), GREY, (5, 3), 1)
    bounds = (min(80, float(held.fillna(90).min()) - 2), 100)
    widths = model_lines(leads, scores["width"])
    return [
        Chart(
            "Values inside the 90% interval, %",
            AHEAD,
            [*model_lines(leads, held), promised],
            bounds,
        ),
        Chart(f"Its width, {units_label(scorecard)}".strip(", "), AHEAD, widths, (0, None)),
    ]


def best_and_worst(scorecard: Scorecard) -> Maps:
    assert scorecard.examples is not None
    shown = scorecard.examples.sel(lead=(lead := shown_lead(scorecard)))
    dates = shown["issued"].to_numpy().astype("M8[D]") + lead * DAY
    titles = [
        title
        for case, date in zip(("Best", "Worst"), dates, strict=True)
        for title in (f"{case}: day {lead} forecast", f"Observed, {date}")
    ]
    values = np.stack([shown["forecast"], shown["observed"]], 1).reshape(
        4, *shown["forecast"].shape[1:]
    )
    layer = Layer.of("Anomaly", "", values, units_label(scorecard), "signed")
    return Maps(shown["lat"].to_numpy(), shown["lon"].to_numpy(), titles, layer)


def error_maps(scorecard: Scorecard, models: Sequence[str], lead: int) -> Maps:
    """Each model's RMSE in each cell, on one scale."""
    maps = scorecard.by_cell["rmse"].sel(model=list(models), lead=lead)
    layer = Layer.of("RMSE", "", maps, units_label(scorecard), "doubt")
    return Maps(maps["lat"].to_numpy(), maps["lon"].to_numpy(), list(models), layer)


def skill_layers(scorecard: Scorecard) -> list[Layer]:
    names = [name for name in models_asked(scorecard) if name != "persistence"]
    return [
        Layer.of(
            f"Skill of {name}" if names[1:] else "Skill",
            f"How much less error {name} had than persistence, on the test days.",
            100 * scorecard.by_cell["skill"].sel(model=name).clip(-1),
            "%",
            "gain",
        )
        for name in names
        if checked_leads(scorecard).size
    ]


def _rmse(scorecard: Scorecard) -> str:
    return f"RMSE, {units_label(scorecard)}".strip(", ")
