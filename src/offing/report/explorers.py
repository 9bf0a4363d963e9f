"""The map with a slider, for each kind of result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.events import CATEGORIES, Heatwaves
from offing.io.dates import dates_of, mapped_days
from offing.report.probabilities import probabilities
from offing.report.record import AHEAD, skill_layers
from offing.report.shapes import GREY, INK, ORANGE, Chart, Explorer, Layer, Line, Maps, model_lines
from offing.report.verdict import key_leads, pretty_units, unchecked_mark, units_label
from offing.verification.scorecard import Scorecard

FRAMES, CHART_DAYS = 30, 90  # of an observed record
SMOOTH_STEP = 5  # days between the points of a normal or a threshold


def of_forecast(
    forecast: xr.Dataset, scorecard: Scorecard | None = None, history: xr.Dataset | None = None
) -> Explorer:
    last, name = forecast.isel(issued=-1), forecast.attrs["variable"]
    value, anomaly, low, high = (
        last[key].values for key in (name, f"{name}_anomaly", "lower", "upper")
    )
    units, valid = pretty_units(last[name].attrs["units"]), last["valid"].to_numpy().astype("M8[D]")
    quantity, base = last[name].attrs["long_name"], last[f"{name}_anomaly"].attrs["long_name"]
    layers = [
        Layer.of(
            "Forecast",
            f"Forecast {quantity}.",
            value,
            units,
            palette_of(name),
            interval=(low, high),
        ),
        Layer.of("Anomaly", f"The forecast's {base}.", anomaly, units, "signed"),
    ]
    lines = [Line("forecast, 90% interval", valid, value, low=low, high=high)]
    if history is None:
        lines.append(Line("normal", valid, value - anomaly, GREY, (), 1.2))
    else:
        past = history["observed"].sel(time=slice(last["issued"].values))
        layers.append(
            Layer.of(
                "Change",
                "The change from the last map observed.",
                value - past.values[-1],
                units,
                "signed",
            )
        )
        lines = [
            Line("observed", dates_of(past), past.values, INK, (), 1.6),
            *lines,
            *_usual(history),
        ]
    layers.append(
        Layer.of("Interval width", "The width of the 90% interval.", high - low, units, "doubt")
    )
    layers += skill_layers(scorecard.up_to(valid.size)) if scorecard else []
    for event, chance in probabilities(forecast).items():
        title = event.replace("a marine heatwave", "Heatwave chance").replace("being a", "Chance a")
        layers.append(
            Layer(title, f"The chance of {event}.", 100 * chance.values, "%", "chance", (0, 100))
        )
    frames = [
        f"Day {lead}, {date}{unchecked_mark(checked)}"
        for lead, date, checked in zip(
            last["lead"].values, valid, last["checked"].values, strict=True
        )
    ]
    chart = Chart(f"{quantity[:1].upper()}{quantity[1:]}, {units}".strip(", "), "", lines)
    return Explorer(last["lat"].values, last["lon"].values, frames, layers, chart, list(valid))


def of_backtest(scorecard: Scorecard) -> Explorer:
    scores, units, model = scorecard.by_cell, units_label(scorecard), scorecard.best_model
    own, leads = scores.sel(model=model), scores["lead"].to_numpy()
    layers = [
        *skill_layers(scorecard),
        Layer.of("RMSE", f"The error of {model}.", own["rmse"], units, "doubt"),
        Layer.of(
            "Bias", f"The mean of {model}'s forecasts less the truth.", own["bias"], units, "signed"
        ),
        Layer(
            "Coverage",
            f"Values inside {model}'s 90% interval.",
            100 * own["coverage"].values,
            "%",
            "gain",
            (80, 100),
        ),
    ]
    chart = Chart(
        f"RMSE, {units}".strip(", "), AHEAD, model_lines(leads, scores["rmse"]), (0, None)
    )
    frames = [f"Day {lead}" for lead in leads]
    return Explorer(scores["lat"].values, scores["lon"].values, frames, layers, chart, list(leads))


def of_record(line: xr.DataArray) -> Explorer:
    """A field's last days, with any forecast that follows them."""
    recent = last_days(line)
    shown, units, quantity = (
        recent[-FRAMES:],
        pretty_units(line.attrs["units"]),
        line.attrs["long_name"],
    )
    leads = shown["lead"].values if "lead" in shown.coords else np.zeros(len(shown), int)
    frames = [
        f"{f'Day {lead}' if lead else 'Observed'}, {date}"
        for lead, date in zip(leads, dates_of(shown), strict=True)
    ]
    title = f"{quantity[:1].upper()}{quantity[1:]}"
    layer = Layer.of(title, "", shown, units, palette_of(str(line.name)))
    marks = [(line["issued"].values.astype("M8[D]"), "issued")] if leads.any() else []
    chart = Chart(
        f"{title}, {units}",
        "",
        [Line(str(line.name), dates_of(recent), recent.values, INK)],
        marks=marks,
    )
    return Explorer(
        line["lat"].values,
        line["lon"].values,
        frames,
        [layer],
        chart,
        list(dates_of(shown)),
        len(shown) - 1,
    )


def of_heatwaves(found: Heatwaves) -> Explorer:
    plain, recent = of_record(found.line), last_days(found.line)
    usual = found.thresholds_on(recent["time"]).rename(climatology="normal")
    departure = (recent.values - usual["normal"].values)[-FRAMES:]
    layers = [
        category_layer(found, plain.places),
        Layer.of(
            "Anomaly",
            "The departure from the climatology.",
            departure,
            plain.layers[0].units,
            "signed",
        ),
        *plain.layers,
    ]
    return replace(
        plain, layers=layers, chart=replace(plain.chart, lines=[*plain.chart.lines, *_usual(usual)])
    )


def category_layer(found: Heatwaves, dates: Sequence[np.datetime64]) -> Layer:
    category, kind = (
        found.maps["category"].sel(time=list(dates)).to_numpy(),
        found.maps.attrs["kind"],
    )
    names = CATEGORIES[: max(int(category.max()) + 1, 5)]
    limit = f"the {found.maps.attrs['percentile']}th percentile for the time of year"
    note = f"Where there is a {kind}: five days or more past {limit}."
    values = np.where(category < 0, np.nan, category)
    return Layer(
        kind.removeprefix("marine ").capitalize(), note, values, "", kind, (0, len(names)), names
    )


def at_key_frames(explorer: Explorer, layer: Layer) -> Maps:
    leads = key_leads(np.arange(len(explorer.frames)) + 1)
    return explorer.maps(layer, [lead - 1 for lead in leads])


def last_days(line: xr.DataArray) -> xr.DataArray:
    return line[: mapped_days(line)[-1] + 1][-CHART_DAYS:].compute()


def palette_of(name: str) -> str:
    return {"sst": "heat", "sla": "signed", "adt": "level"}.get(name, "amount")


def _usual(curves: xr.Dataset) -> list[Line]:
    size = curves.sizes["time"]
    some = curves.isel(time=np.union1d(np.arange(0, size, SMOOTH_STEP), [size - 1]))
    styles = {"normal": (GREY, ()), "threshold": (ORANGE, (4, 3))}
    return [
        Line(name, dates_of(some[name]), some[name].values, *style, 1.2)
        for name, style in styles.items()
        if name in some
    ]
