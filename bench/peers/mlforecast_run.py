"""Backtest, refit and forecast with mlforecast and `Ridge`, and print the time and the RMSE.

The argument is a case from `bench.speed.export`. The anomalies are made first, and are not timed.
"""

import json
import statistics
import sys
import timeit

import numpy as np
import pandas as pd
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from sklearn.linear_model import Ridge

case = np.load(sys.argv[1])
values, dates, days = case["values"], case["dates"], int(case["days"])
first = int(np.searchsorted(dates, case["test_from"]))
years = np.arange(dates.size) / 365.25
waves = [wave(2 * np.pi * k * years) for k in (1, 2, 3) for wave in (np.sin, np.cos)]
terms = np.column_stack([np.ones(dates.size), years, *waves])
anomalies = values - (terms @ np.linalg.lstsq(terms[:first], values.T[:first])[0]).T
cells = np.arange(len(values))
table = pd.DataFrame(
    {
        "unique_id": cells.repeat(dates.size),
        "ds": np.tile(np.arange(dates.size), cells.size),
        "y": anomalies.ravel().astype(np.float32),
    }
)
means = {1: [RollingMean(30), RollingMean(75)]}
model = MLForecast([Ridge()], 1, lags=range(1, 11), lag_transforms=means, num_threads=2)
tested = []


def job():
    """The backtest builds every day's inputs in one call, which is far faster than day by day."""
    model.fit(table[table.ds < first], max_horizon=days)
    recent = table[table.ds >= first - 75]
    fitted = model.models_["Ridge"]
    inputs = model.preprocess(recent).drop(columns=["unique_id", "ds", "y"])
    tested[:] = [fitted[lead].predict(inputs).reshape(cells.size, -1) for lead in range(days)]
    model.fit(table, max_horizon=days).predict(days)


seconds = statistics.median(timeit.repeat(job, number=1, repeat=3))
squared = (tested[0] - anomalies[:, first:]) ** 2
rmse = np.sqrt(np.average(squared.mean(axis=1), weights=case["weights"]))
print(json.dumps({"seconds": seconds, "rmse": float(rmse)}))
