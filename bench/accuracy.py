"""Backtest every case, beside the reference and Chronos-2. Exits with 1 if a target is missed."""

import logging

import numpy as np
import pandas as pd
from scipy.stats import norm

import offing
from bench.cases import SHARED, load_cases
from bench.textbook import textbook_rmse

SAMPLED_EVERY = 7  # issue dates, for the CRPS of constant widths


def area_mean(values):
    return values.weighted(np.cos(np.deg2rad(values.lat))).mean(["issued", "lat", "lon"])


def score(case, field, first):
    result, reference = offing.backtest(field, "auto", case.days, case.test_from), case.reference()
    own = result.by_lead.sel(model="auto")
    seasons = result.by_date.coverage.sel(model="auto").groupby("issued.season").mean()
    print(
        f"{case.name}: coverage {own.coverage.min():.1%} to {own.coverage.max():.1%} by lead, and "
        f"{seasons.min():.0%} to {seasons.max():.0%} by lead and season",
        flush=True,
    )
    rows = own[["rmse", "gain", "coverage"]].to_dataframe().loc[reference.index]
    persistence = result.by_lead.rmse.sel(model="persistence").to_series()
    if field.name == "sst":
        damped = result.by_lead.rmse.sel(model="damped").to_series()
        rows["damped_vs_textbook"] = damped / textbook_rmse(field, first, case.days) - 1
    return rows.drop(columns="model").assign(
        case=case.name + (" (SIMULATED)" if "simulated" in field.attrs else ""),
        temperature=field.name == "sst",
        vs_reference=rows.rmse / reference.reference - 1,
        persistence_off=persistence / reference.persistence - 1,
    )


def errors_of(model, field, issued):
    """Errors and their intervals' half widths, where the issue day and the truth have values."""
    ahead = model.forecast(field, issued)
    seen = field.sel(time=ahead.issued).drop_vars("time").notnull()
    error = (ahead[field.name] - field.sel(time=ahead.valid)).where(seen)
    return error, (ahead.upper - ahead.lower) / 2


def crps_gain(model, field, first):
    """Against a Gaussian for each lead and cell, as wide as the training days' backtest says."""
    error, reach = errors_of(
        model, field, field.time[first : -model.forecaster.leads : SAMPLED_EVERY]
    )
    unit, sigma = reach / np.log(19), model.backtest.by_cell.rmse.sel(model="auto")
    ours = np.abs(error) + unit * (2 * np.log1p(np.exp(-np.abs(error) / unit)) - 1)
    z = error / sigma
    constant = sigma * (
        z * (2 * z.copy(data=norm.cdf(z)) - 1)
        + 2 * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        - np.pi**-0.5
    )
    return (1 - area_mean(ours.where(z.notnull())) / area_mean(constant)).to_series()


def against_chronos(case, model, field, first):
    rows = pd.read_csv(SHARED / "bench/chronos.csv").query("case == @case.name").set_index("lead")
    if rows.empty:
        return rows
    error, _ = errors_of(model, field, field.time[first : -case.days : rows.every.iloc[0]])
    west, east, south, north = map(float, rows.box.iloc[0].split(","))
    squared = error.sel(lat=slice(south, north), lon=slice(west, east)) ** 2
    return rows.assign(auto=np.sqrt(area_mean(squared)).to_series())


def main():
    logging.disable(logging.WARNING)
    tables, boxes = [], []
    for case in load_cases().values():
        field = case.field()
        first = int((field.time < np.datetime64(case.test_from)).sum())
        tables.append(score(case, field, first))
        if first > 3650:
            model = offing.fit(field[:first], days=case.days)
            tables[-1]["crps_gain"] = crps_gain(model, field, first)
            boxes.append(against_chronos(case, model, field, first))
    table, boxes = pd.concat(tables).reset_index().set_index(["case", "lead"]), pd.concat(boxes)
    formats = dict.fromkeys(table, "{:.2%}".format) | {"rmse": "{:.5f}".format}
    print(table.drop(columns="temperature").to_string(formatters=formats), end="\n\n")
    excess = table.vs_reference[table.temperature]
    targets = [
        ("persistence off the reference's, at worst", table.persistence_off.abs().max(), 0.001),
        ("damped over the textbook, worst", table.damped_vs_textbook.max(), 0.02),
        ("auto over the reference on temperature, mean", excess.mean(), -0.01),
        ("auto over the reference on temperature, worst", excess.max(), 0.01),
        (
            "auto over damped on Chronos-2's rows, mean",
            (boxes.auto / boxes.damped - 1).mean(),
            -0.07,
        ),
        ("share of those rows that Chronos-2 wins", (boxes.auto > boxes.chronos_2).mean(), 4 / 22),
    ]
    for label, value, limit in targets:
        print(f"{label}: {value:+.3%} ({'within' if value <= limit else 'MISSES'} {limit:.1%})")
    raise SystemExit(any(not value <= limit for _, value, limit in targets))


if __name__ == "__main__":
    main()
