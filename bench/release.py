"""Time the main job beside the last release's, and `fit` and `forecast` beside mlforecast.

The arguments are the Python of the peers' environment, and any names of cases or of `LARGE` seas.
"""

import json
import logging
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import offing
from bench.cases import Case, load_cases
from bench.seas import tiled
from bench.speed import PEERS, export, measure

RELEASE = "28c0e5d"
RUN_FROM = "import runpy, sys; sys.path[:0] = [{!r}]; runpy.run_module('offing', None, '__main__')"
BESIDE_MLFORECAST = ("gulf-of-maine", "tasman")
LARGE = {"basin": (20_000, 20), "ocean": (100_000, 20)}  # cells and years; they run only if named


def compare_with_release(case, folder):
    repeats = 3 if case.name == "gulf-of-maine" else 1
    then, now = (
        measure(
            [
                sys.executable,
                *("-c", RUN_FROM.format(str(root / "src"))),
                *("forecast", *case.arguments(), f"--out={folder / root.name / case.name}"),
            ],
            repeats,
        )
        for root in (folder / "release", Path(__file__).parents[1])
    )
    print(
        f"{case.name:<20}{now.seconds:6.1f} s{now.megabytes:6.0f} MB; the release "
        f"{then.seconds:6.1f} s{then.megabytes:6.0f} MB; {then.seconds / now.seconds:.2f} times",
        flush=True,
    )


def compare_with_mlforecast(case, peer_python, folder):
    field, data = case.field(), export(case, folder / "case.npz")
    peer = json.loads(measure([peer_python, PEERS / "mlforecast_run.py", data]).output)
    ours = median_seconds(case, field)
    print(
        f"{case.name:<20}{ours:6.1f} s in Python; mlforecast {peer['seconds']:.1f} s, with an RMSE "
        f"of {peer['rmse']:.3f} at day 1; {peer['seconds'] / ours:.2f} times",
        flush=True,
    )


def compare_with_clouds(case):
    """Clouds are simulated. They hide 30% of the sea, in patches that last a day or two."""
    field = case.field()
    noise = np.random.default_rng(0).standard_normal(field.shape, np.float32)
    noise = gaussian_filter(noise, (0.7, 3, 3))
    cloudy = field.where(noise < np.quantile(noise, 0.7))
    complete, with_gaps = (median_seconds(case, each) for each in (field, cloudy))
    print(f"{case.name:<20}{with_gaps / complete:.2f} times as long under clouds", flush=True)


def median_seconds(case, field):
    def job():
        offing.fit(field, days=case.days, test_from=case.test_from).forecast(field)

    return statistics.median(timeit.repeat(job, number=1, repeat=3))


def main(folder, peer_python, *names):
    archive = subprocess.check_output(["git", "archive", "--prefix=release/", RELEASE, "src"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for name, case in load_cases().items():
        if name in names or not names:
            compare_with_release(case, folder)
            if name in BESIDE_MLFORECAST:
                compare_with_mlforecast(case, peer_python, folder)
                compare_with_clouds(case)
    for name in set(names) & set(LARGE):
        path = tiled("sst", *LARGE[name], folder / "large.nc")
        compare_with_release(Case(name, path, {}, "", 7), folder)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
