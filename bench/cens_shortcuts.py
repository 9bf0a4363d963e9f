"""Does one of Offing's departures from the CENS paper hide its gain over GED?

Each variant is fitted with three seeds on two seas, for 1-day forecasts. The paper's recipe is also
fitted for 7 days. GED is the first level of CENS.

The fits run side by side, one on each core, and take about an hour of processor time.

The last columns are a DIAGNOSTIC THAT USES THE FUTURE: each sample takes the level whose forecast
turned out best. No real forecast can do that.
"""

import multiprocessing
import os
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from bench.cases import load_cases
from offing.models.base.training_set import TrainingSet
from offing.models.neural.cens.model import Cens
from offing.models.neural.networks import compiled, ged
from offing.models.neural.training import unpack
from offing.models.windows import Split, Windows
from offing.preprocessing.record import Record

CASES, SEEDS = ("gulf-of-maine", "east-china-sea"), (0, 1, 2)

RANDOM_SPLIT = "paper, random split"
VARIANTS = {
    "default": {},
    "full training": {"refinement": 1},
    "raw values": {"anomalies": False},
    "paper": {"recipe": "paper"},
    RANDOM_SPLIT: {"recipe": "paper"},
    "paper, 1000 steps": {"recipe": "paper", "steps": 1000},  # too few for GED to converge
}

# The paper does not say how it splits its windows. These shares of them train, validate and test.
RANDOM_SHARES = (0.7, 0.1, 0.2)


class RandomWindows(Windows):
    """Windows that are split at random, so that test windows overlap training windows."""

    def parts(self, training, first_day=0):
        points = np.concatenate(super().split(training, first_day))
        part = np.random.default_rng(training.seed).choice(3, self.series.size, p=RANDOM_SHARES)
        return [points[part[points] == number] for number in range(3)]

    def split(self, training, first_day=0):
        return Split(*self.parts(training, first_day)[:2])


@dataclass
class RandomSplitCens(Cens):
    def windows(self, record, leads):
        return RandomWindows(**vars(super().windows(record, leads)))


def fit_and_score(job):
    days, variant, name, seed = job
    case, at_random = load_cases()[name], variant == RANDOM_SPLIT
    record = Record.of(case.field())
    first = (
        len(record) if at_random else np.searchsorted(record.dates, np.datetime64(case.test_from))
    )
    training = TrainingSet.of(record[:first], days, seed)
    unfitted = (RandomSplitCens if at_random else Cens)().with_settings(VARIANTS[variant])
    model, _ = unfitted.fit_tiles(training)
    windows = model.windows(record.with_climatology(training.record.climatology).anomalies, days)
    if at_random:
        points = windows.parts(training, model.needs.history)[2]
    else:
        points = windows.points(np.arange(record.grid.size), np.arange(first, len(record) - days))

    truth, networks = windows.truth(points), unpack(model.weights, "value")
    levels = np.stack([compiled.predict(ged.forward, n, windows, points) - truth for n in networks])
    errors = {
        "cens": (model.predict_windows(windows, points) - truth)[-1],
        "true error": np.choose(np.abs(levels).mean(axis=1).argmin(axis=0), levels[:, -1]),
    }
    scale, of_ged = float(model.weights["scale"]), levels[0, -1]
    row = {"days": days, "variant": variant, "case": name, "seed": seed, "levels": len(networks)}
    row["ged rmse"] = scale * np.sqrt(np.nanmean(of_ged**2))
    for label, error in errors.items():
        row[f"{label} rmse %"] = 100 - 100 * np.sqrt(np.nanmean(error**2) / np.nanmean(of_ged**2))
        row[f"{label} mae %"] = 100 - 100 * np.nanmean(np.abs(error)) / np.nanmean(np.abs(of_ged))
    return row


def take_a_core(cores):
    os.sched_setaffinity(0, [cores.get()])


def run(jobs):
    """Print each fit's row as it ends, and return them all."""
    context, rows = multiprocessing.get_context("spawn"), []
    cores = context.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with context.Pool(len(os.sched_getaffinity(0)), take_a_core, [cores]) as pool:
        for row in pool.imap_unordered(fit_and_score, jobs):
            print(*(f"{v:.3f}" if isinstance(v, np.floating) else v for v in row.values()), sep=",")
            rows.append(row)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    jobs = [*product([1], VARIANTS, CASES, SEEDS), *product([7], ["paper"], CASES, SEEDS[:2])]
    table = run(jobs).drop(columns="seed")
    print("Gains over GED. `true error` USES THE FUTURE.")
    print(
        table.groupby(["days", "variant", "case"]).agg(["mean", "min", "max"]).round(2).to_string()
    )
