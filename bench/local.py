"""`local`'s fit, against scikit-learn's `Ridge` cell by cell, and its bare Gram products."""

import time

import numpy as np
from sklearn.linear_model import Ridge

from bench.cases import load_cases
from bench.speed import median_seconds
from offing.executor.parallel import batches, thread_map
from offing.models.base.history import History
from offing.models.base.training_set import TrainingSet
from offing.models.ridge import inputs
from offing.models.ridge.cells import SHARES
from offing.models.ridge.model import Local
from offing.preprocessing.record import Record

LEADS = 7


def by_ridge(training):
    """The same inputs, as many penalties tried on the same validation days, and a refit."""
    record, first = History.of(training.sampled_anomalies), inputs.WINDOW - 1
    days, split = np.arange(first, len(record) - LEADS), training.validation - first
    built = inputs.Inputs(record, slice(days[0], days[-1] + 1), inputs.Layout())
    for cell, series in enumerate(record.values):
        x = built.of(slice(cell, cell + 1))[0].T.astype(float)
        y = series[days[:, None] + np.arange(1, LEADS + 1)] - series[days, None]

        def error(penalty, x=x, y=y):
            return np.square(
                Ridge(penalty).fit(x[:split], y[:split]).predict(x[split:]) - y[split:]
            ).sum()

        Ridge(min(np.logspace(-1, 3, SHARES.size), key=error)).fit(x, y)


def bare_products(training):
    cells, days = training.record.grid.size, len(training.record)
    size = max(inputs.BATCH_SIZE // days, 1)
    x, y = np.split(
        np.random.default_rng(0).random((size, len(inputs.Layout().inputs) + LEADS, days), "f4"),
        [-LEADS],
        1,
    )
    return median_seconds(lambda: thread_map(lambda _: (x @ x.mT, x @ y.mT), batches(cells, size)))


for name in ("gulf-of-maine", "tasman"):
    training = TrainingSet.of(Record.of(load_cases()[name].field()), LEADS, 0)
    ours, floor = (
        median_seconds(lambda training=training: Local().fit_tiles(training)),
        bare_products(training),
    )
    started = time.perf_counter()
    by_ridge(training)
    peer = time.perf_counter() - started
    print(
        f"{name}: {ours:.2f} s; Ridge {peer:.1f} s ({peer / ours:.0f} times); "
        f"products {floor:.2f} s ({ours / floor:.1f} times)"
    )
