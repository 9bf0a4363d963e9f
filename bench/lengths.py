"""`auto` and `damped` against the textbook forecast, at every length of record.

Exits with 1 if a target is missed. The textbook's scores are `../shared/bench/textbook.csv`.
"""

import logging

import numpy as np
import pandas as pd
import xarray as xr

import offing
from bench.cases import SHARED
from offing.forecasting.issuing import issue_forecast
from offing.forecasting.products import Products
from offing.forecasting.training import train
from offing.models.base.training_set import TrainingSet
from offing.preprocessing.data import Data
from offing.preprocessing.record import Record

LENGTHS = (62, 240, 400, 730, 1150, 2200, 4400)
LEADS = [1, 7, 14, 30]
STARTS, DAYS_APART, ISSUE_DAYS = 6, 425, 60

KUROSHIO_LENGTHS = (62, 240, 400, 730, 1000, 1150, 1400, 2200, 4400)
WALKS, WALK_DAYS = 40, 1500


def trial(field, model, first, length):
    """Fit on so many days before day `first`. Give each lead's mean squared error and coverage."""
    days = field[first - length : first + ISSUE_DAYS + max(LEADS)]
    training = TrainingSet.of(Record.of(days[:length]), max(LEADS), seed=0)
    fitted = train(offing.create_model(model), training)
    forecast = issue_forecast(fitted, Data(days), days.time[length : length + ISSUE_DAYS])
    ahead = forecast.to_dataset(Products.of()).sel(lead=LEADS)
    truth = days.sel(time=ahead.valid).where(
        days.sel(time=ahead.issued).drop_vars("time").notnull()
    )
    inside = ((ahead.lower <= truth) & (truth <= ahead.upper)).where(truth.notnull())
    points = xr.Dataset({"squared": (ahead[field.name] - truth) ** 2, "coverage": inside})
    return points.mean(["issued", "lat", "lon"]).to_dataframe()


def pooled(field, models, first, lengths):
    """RMSE and coverage by model, length and lead, over all the starts from day `first`."""
    trials = {
        (model, length, start): trial(field, model, first + start * DAYS_APART, length)
        for model in models
        for length in lengths
        for start in range(STARTS)
    }
    table = pd.concat(trials, names=["model", "length", "start"])
    table = table.groupby(["model", "length", "lead"]).mean()
    return table.assign(rmse=np.sqrt(table.squared))


def position(field, date):
    return int((field.time < np.datetime64(date)).sum())


def temperature():
    tables = {}
    for sea in pd.read_csv(SHARED / "bench/lengths.csv").itertuples():
        field = offing.open_field(SHARED / "data" / sea.file, region=sea.region)
        first = position(field, sea.first_test_from)
        tables[sea.sea] = pooled(field, ["auto", "damped"], first, LENGTHS)
    table = pd.concat(tables, names=["sea"])
    textbook = pd.read_csv(SHARED / "bench/textbook.csv", index_col=[0, 1, 2]).textbook
    auto, damped = (table.rmse.xs(name, level="model") / textbook for name in ("auto", "damped"))
    coverage = table.coverage.xs("auto", level="model")
    means = {
        title: values.groupby(["length", "lead"]).mean().unstack()
        for title, values in {"auto": auto, "damped": damped, "coverage": coverage}.items()
    }
    print("RMSE over the textbook's, and auto's coverage, as means over the seas")
    print(pd.concat(means, axis=1).round(3).to_string(), end="\n\n")
    return [
        ("auto over the textbook, mean", auto.mean(), 0.97),
        ("auto over the textbook, worst length and lead", means["auto"].max(axis=None), 1.01),
        (f"auto over the textbook, worst of all {auto.idxmax()}", auto.max(), 1.10),
        (f"damped over the textbook, worst of all {damped.idxmax()}", damped.max(), 1.02),
        ("auto's coverage off 90%, worst", (means["coverage"] - 0.9).abs().max(axis=None), 0.05),
    ]


def kuroshio():
    field = offing.open_field(SHARED / "data/sea-level/kuroshio_15_modes.nc")
    first = len(field) - (STARTS - 1) * DAYS_APART - ISSUE_DAYS - max(LEADS)
    auto = pooled(field, ["auto"], first, KUROSHIO_LENGTHS).loc["auto"]
    persistence = pooled(field, ["persistence"], first, [62]).rmse.loc["persistence", 62]
    ratios = auto.rmse.unstack() / persistence
    print("Kuroshio: auto's RMSE over persistence's, and its coverage")
    print(pd.concat([ratios, auto.coverage.unstack()], axis=1).round(3).to_string(), end="\n\n")
    loss = (ratios - ratios.cummin()).max(axis=None)
    return [("Kuroshio, greatest loss to a shorter record", loss, 0.05)]


def random_walks():
    """SIMULATED series that nothing can forecast, labelled as temperature in the Atlantic."""
    random, rows = np.random.default_rng(0), []
    coords = {"time": pd.date_range("2001", periods=WALK_DAYS), "lat": [40.0], "lon": [-40.0]}
    for _ in range(WALKS):
        walk = 15 + random.normal(0, 0.1, (WALK_DAYS, 1, 1)).cumsum(axis=0)
        field = xr.DataArray(walk, coords, list(coords), "sst", {"units": "degC"})
        rows.append(offing.backtest(field).scores.query("model == 'auto' and lead == 7"))
    table = pd.concat(rows)
    print(f"Random walks (SIMULATED): coverage {table.coverage.mean():.1%} at day 7", end="\n\n")
    return [("random walks over persistence at day 7, mean", 1 - table.skill.mean(), 1.05)]


def main():
    logging.disable(logging.WARNING)
    targets = temperature() + kuroshio() + random_walks()
    for label, value, limit in targets:
        print(f"{label}: {value:.3f} ({'within' if value <= limit else 'MISSES'} {limit})")
    raise SystemExit(any(not value <= limit for _, value, limit in targets))


if __name__ == "__main__":
    main()
