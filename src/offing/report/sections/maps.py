"""The interactive map: of the forecast, or else of the backtest's scores."""

from collections.abc import Iterator
from dataclasses import replace

import xarray as xr

from offing.io.dates import dates_of
from offing.report.blocks import Block
from offing.report.explorers import palette_of, reference_lines, temperature_layer
from offing.report.heatwaves import category_layer
from offing.report.results import Results, event_probabilities
from offing.report.section import Section
from offing.report.shapes import (
    GREY,
    INK,
    MEDIUM,
    THIN,
    Chart,
    Explorer,
    Layer,
    Line,
    lead_chart,
)
from offing.report.wording import axis_label, name_frame, pretty_units, unchecked_mark

COVERAGE_SCALE = (80, 100)  # per cent; centred on the 90% that an interval should hold
BIAS_NOTE = "The mean of {}'s forecasts minus the observations."
COVERAGE_NOTE = "Observations inside {}'s 90% interval."


class ForecastMap(Section):
    """The forecast, its anomaly, intervals, skill and features, and `forecast.nc`."""

    title = "The forecast"

    def applies(self, report: Results) -> bool:
        return report.forecast is not None

    def content(self, report: Results) -> Iterator[Block]:
        explorer = forecast_explorer(report.latest, report.history)
        layers = [*explorer.layers, *_skill_layers(report, len(explorer.frames))]
        overlay = None
        if report.heatwaves is not None:
            layers.append(category_layer(report.heatwaves, explorer.positions))
        if report.survey is not None:
            from offing.report.eddy_overlay import eddy_overlay  # numba is slow to import

            errors = _eddy_errors(report)
            overlay = eddy_overlay(report.survey, explorer.positions, errors=errors)
            if report.temperature is not None:
                layers.append(
                    temperature_layer(report.temperature, report.latest, explorer.positions)
                )
        sites = [
            (f"{site.name}'s cell" if site.has_sensor else site.name, site.row, site.column)
            for site in report.places
        ]
        yield replace(explorer, layers=layers, sites=sites, overlay=overlay)

    def files(self, report: Results) -> dict[str, xr.Dataset]:
        return {"forecast.nc": report.subject}


class ScoreMap(Section):
    """A backtest's scores in each cell."""

    title = "Scores, cell by cell"

    def applies(self, report: Results) -> bool:
        return report.forecast is None and report.checked_leads.size > 0

    def content(self, report: Results) -> Iterator[Block]:
        yield score_explorer(report)


def forecast_explorer(latest: xr.Dataset, history: xr.Dataset | None = None) -> Explorer:
    """Make the interactive map of a forecast from one issue date, with `history` as in `Report`."""
    variable = latest.attrs["variable"]
    field, anomaly = latest[variable], latest[f"{variable}_anomaly"]
    values, low, high = field.values, latest["lower"].values, latest["upper"].values
    units, valid = pretty_units(field.attrs["units"]), latest["valid"].values.astype("M8[D]")

    note = f"Forecast {field.attrs['long_name']}."
    first = Layer.scaled("Forecast", note, values, units, palette_of(variable))
    layers = [
        replace(first, interval=(low, high)),
        Layer.scaled("Anomaly", f"The forecast's {anomaly.long_name}.", anomaly, units, "anomaly"),
    ]
    lines = [Line("forecast, 90% interval", valid, values, low=low, high=high)]
    if history is None:
        lines.append(Line("climatology", valid, values - anomaly.values, GREY, (), THIN))
    else:
        past = history["observed"].sel(time=slice(latest["issued"].values))
        note = "The change from the last map that was observed."
        layers.append(Layer.scaled("Change", note, values - past.values[-1], units, "anomaly"))
        lines.insert(0, Line("observed", dates_of(past), past.values, INK, (), MEDIUM))
        lines += reference_lines(history["normal"], history.get("threshold"))
    note = "The width of the 90% interval."
    layers.append(Layer.scaled("Interval width", note, high - low, units, "error"))
    for event, probability in event_probabilities(latest).items():
        name = (
            event.replace("a marine heatwave", "Heatwave chance")
            .replace("a cold spell", "Cold spell chance")
            .replace("being", "Chance")
        )
        note = f"The chance of {event}."
        layers.append(Layer(name, note, 100 * probability.values, "%", "probability", (0, 100)))

    days = zip(latest["lead"].values, valid, latest["checked"].values, strict=True)
    frames = [name_frame(lead, date) + unchecked_mark(checked) for lead, date, checked in days]
    chart = Chart(axis_label(field.attrs["long_name"], units), "", lines)
    return Explorer(latest, frames, layers, chart, valid)


def score_explorer(report: Results) -> Explorer:
    """Make the interactive map of a backtest's scores."""
    by_cell, units = report.scorecard.by_cell, report.units
    scores, leads = by_cell.sel(model=report.models), by_cell["lead"].values
    inside = 100 * scores["coverage"].values
    layers = _skill_layers(report, leads.size)
    for layer in (
        Layer.scaled("RMSE", "The error of {}.", scores["rmse"], units, "error"),
        Layer.scaled("Bias", BIAS_NOTE, scores["bias"], units, "anomaly"),
        Layer("Coverage", COVERAGE_NOTE, inside, "%", "skill", COVERAGE_SCALE),
    ):
        layers += _by_model(report, layer, report.models, plain=report.best_model)
    layers.sort(key=lambda layer: layer.model != report.best_model)
    chart = lead_chart(axis_label("RMSE", units), by_cell["rmse"], lowest=0)
    return Explorer(by_cell, [f"Day {lead}" for lead in leads], layers, chart, leads)


def _eddy_errors(report: Results) -> list[str]:
    """For each lead, say how well the backtest forecast eddies."""
    errors = ["Not tested"] * report.latest.sizes["lead"]
    if report.scorecard.eddies is not None:
        scores = report.scorecard.eddy_scores.query("hits > 0")
        for row in scores[scores.model == report.best_model].to_dict("records"):
            errors[row["lead"] - 1] = (
                f"{row['centre_distance_km']:.0f} km off; {row['false_alarm_ratio']:.0%} were false"
            )
    return errors


def _skill_layers(report: Results, days: int) -> list[Layer]:
    models = [model for model in report.models if model != "persistence"]
    skill = report.scorecard.by_cell["skill"].isel(lead=slice(days))
    note = "How much less error {} had than persistence, on the test days."
    layer = Layer.scaled("Skill", note, 100 * skill.sel(model=models).clip(-1), "%", "skill")
    plain = models[0] if len(models) == 1 else ""
    return _by_model(report, layer, models, plain) if report.checked_leads.size else []


def _by_model(report: Results, layer: Layer, models: list[str], plain: str) -> list[Layer]:
    """Split a layer that is (model, lead, lat, lon). All but the model `plain` are named."""
    return [
        replace(
            layer,
            name=layer.name if model == plain else f"{layer.name} of {model}",
            note=layer.note.format(model),
            values=values,
            model=model if len(report.models) > 1 else "",
        )
        for model, values in zip(models, layer.values, strict=True)
    ]
