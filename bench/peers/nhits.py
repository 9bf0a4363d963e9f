"""Fit and backtest neuralforecast's NHITS on one case, and print its RMSE by lead as JSON.

Runs in the peers' own environment. The argument is an .npz that `bench/speed.py` writes.
"""

import json
import sys

import numpy as np
import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MSE
from neuralforecast.models import NHITS

case = np.load(sys.argv[1])
values, dates, days = case["values"], case["dates"], int(case["days"])
table = pd.DataFrame(
    {
        "unique_id": np.repeat(np.arange(len(values)), len(dates)),
        "ds": np.tile(dates, len(values)),
        "y": values.ravel(),
    }
)
model = NHITS(
    h=days,
    input_size=75,
    loss=MSE(),
    max_steps=1000,
    logger=False,
    enable_progress_bar=False,
    enable_model_summary=False,
    enable_checkpointing=False,
)
# Its first forecast is issued on the day before its test days, ours on the first of them.
test_days = int((dates > case["test_from"]).sum())
result = NeuralForecast([model], freq="D").cross_validation(
    table, n_windows=None, test_size=test_days, step_size=1
)
result["weight"] = case["weights"][result.unique_id]
result["squared"] = result.weight * (result.NHITS - result.y) ** 2
sums = result.groupby((result.ds - result.cutoff).dt.days)[["squared", "weight"]].sum()
print(json.dumps(np.sqrt(sums.squared / sums.weight).to_dict()))
