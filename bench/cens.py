"""CENS and GED: accuracy on three seas, their cost against each other, and GED beside PyTorch.

The argument is the Python of the peers' environment.
"""

import sys
import time

import numpy as np

from bench.cases import load_cases
from bench.speed import PEERS, measure
from offing.models.registry import create_models
from offing.verification.backtest import Backtest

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
        trial = Backtest(case.field(), days, case.test_from, 0)
        trial.train(*create_models(["ged"], {"steps": 1}))
        _, seconds = timed(trial.train, *create_models(["ged"], {"steps": 4000, "patience": 0}))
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
        trial, seconds = Backtest(case.field(), days, case.test_from, 0), []
        trial.train(*create_models(["cens"], {"steps": 1, "levels": 1}))
        for model in create_models(["ged", "cens"], FOUR_LEVELS):
            fitted, training = timed(trial.train, model)
            seconds.append((training, timed(trial.test, model.name, fitted)[1]))
        (ged, cens), ratios = seconds, np.divide(*seconds[::-1])
        print(
            f"  {days} days ahead: train {cens[0]:.1f} s against {ged[0]:.1f} s, {ratios[0]:.1f} "
            f"times; predict {cens[1]:.2f} s against {ged[1]:.2f} s, {ratios[1]:.1f} times",
            flush=True,
        )


def accuracy(case):
    for seed in SEEDS:
        trial = Backtest(case.field(), case.days, case.test_from, seed)
        for model in create_models(["ged", "cens", "auto"], {}):
            trial.test(model.name, trial.train(model))
        print(f"{case.name}, seed {seed}: cens's gain at days {LEADS}")
        for rival in ("persistence", "ged", "auto"):
            gains = (
                "{:+.2%} ({:+.2%} to {:+.2%})".format(*trial.gain("cens", rival, k)) for k in LEADS
            )
            print(f"  over {rival:<12}", *gains, flush=True)


if __name__ == "__main__":
    cases = load_cases()
    windows_a_second(cases[CASES[0]], sys.argv[1])
    cost_of_four_levels(cases[CASES[0]])
    for name in CASES:
        accuracy(cases[name])
