"""Time the main job beside the last release's, and `fit` and `forecast` beside mlforecast.

The arguments are the Python of the peers' environment, and any names of cases.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import offing
from bench.cases import load_cases
from bench.speed import PEERS, export, measure

RELEASE = "28c0e5d"
RUN_FROM = "import runpy, sys; sys.path[:0] = [{!r}]; runpy.run_module('offing', None, '__main__')"
BESIDE_MLFORECAST = ("gulf-of-maine", "tasman")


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

    def job():
        offing.fit(field, days=case.days, test_from=case.test_from).forecast(field)

    ours = statistics.median(timeit.repeat(job, number=1, repeat=3))
    print(
        f"{case.name:<20}{ours:6.1f} s in Python; mlforecast {peer['seconds']:.1f} s, with an RMSE "
        f"of {peer['rmse']:.3f} at day 1; {peer['seconds'] / ours:.2f} times",
        flush=True,
    )


def main(folder, peer_python, *names):
    archive = subprocess.check_output(["git", "archive", "--prefix=release/", RELEASE, "src"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for name, case in load_cases().items():
        if name in names or not names:
            compare_with_release(case, folder)
            if name in BESIDE_MLFORECAST:
                compare_with_mlforecast(case, peer_python, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
