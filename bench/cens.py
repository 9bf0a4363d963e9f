"""CENS and GED: accuracy on three seas, their cost against each other, and GED beside PyTorch.

The argument is the Python of the peers' environment.
"""

import sys
import time

import numpy as np

from bench.cases import load_cases
from bench.speed import PEERS, measure
from offing.forecasting.training import train
from offing.models.registry import create_models
from offing.preprocessing.data import Data
from offing.verification.backtest import Backtest
from offing.verification.plan import Plan

CASES = ("gulf-of-maine", "east-china-sea", "taiwan-strait")
SEEDS = (0, 1, 2)
LEADS = (1, 3, 7)
FOUR_LEVELS = {"levels": 4, "stayed_target": 1, "error_target": 0}


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def windows_a_second(case, peer_python):
    """A whole fit through the library, with its validation and intervals, once it is compiled."""
    print("GED training, windows a second")
    for days, window in ((1, 30), (3, 45), (7, 75)):
        backtest = Backtest.of(Data(case.field()), Plan([], days, 0, case.test_from))
        train(*create_models(["ged"], {"steps": 1}), backtest.training)
        _, seconds = timed(
            train, *create_models(["ged"], {"steps": 4000, "patience": 0}), backtest.training
        )
        ours = 4000 * 128 / seconds
        peer = float(measure([peer_python, PEERS / "ged_torch.py", str(window), str(days)]).output)
        print(
            f"  window {window}: {ours:,.0f} against PyTorch's {peer:,.0f}: "
            f"{ours / peer:.1f} times (target: 4)",
            flush=True,
        )


def cost_of_four_levels(case):
    print(
        "Four levels of CENS against GED, once compiled (targets: train under 3, predict under 8)"
    )
    for days in LEADS:
        backtest, seconds = Backtest.of(Data(case.field()), Plan([], days, 0, case.test_from)), []
        train(*create_models(["cens"], {"steps": 1, "levels": 1}), backtest.training)
        for model in create_models(["ged", "cens"], FOUR_LEVELS):
            fitted, training = timed(train, model, backtest.training)
            seconds.append((training, timed(backtest.test, model.name, fitted)[1]))
        (ged, cens), ratios = seconds, np.divide(*seconds[::-1])
        print(
            f"  {days} days ahead: train {cens[0]:.1f} s against {ged[0]:.1f} s, {ratios[0]:.1f} "
            f"times; predict {cens[1]:.2f} s against {ged[1]:.2f} s, {ratios[1]:.1f} times",
            flush=True,
        )


def accuracy(case):
    for seed in SEEDS:
        backtest = Backtest.of(Data(case.field()), Plan([], case.days, seed, case.test_from))
        for model in create_models(["ged", "cens", "auto"], {}):
            backtest.train_and_test(model)
        print(f"{case.name}, seed {seed}: cens's gain at days {LEADS}")
        for other in ("persistence", "ged", "auto"):
            gains = (
                "{:+.2%} ({:+.2%} to {:+.2%})".format(*backtest.gain("cens", other, k))
                for k in LEADS
            )
            print(f"  over {other:<12}", *gains, flush=True)


if __name__ == "__main__":
    cases = load_cases()
    windows_a_second(cases[CASES[0]], sys.argv[1])
    cost_of_four_levels(cases[CASES[0]])
    for name in CASES:
        accuracy(cases[name])
