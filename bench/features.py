"""Eddies beside py-eddy-tracker, and heatwaves beside heatwave3.

The arguments are the Pythons of the peers' environment and of py-eddy-tracker's.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import offing
from bench.cases import SHARED
from bench.speed import OFFING, PEERS, measure, median_seconds
from offing.io.sphere import to_points

DATA = SHARED / "data"
GLOBE = DATA / "formats/nrt_global_allsat_phy_l4_20190223_20190226.nc"
MEDITERRANEAN = DATA / "sea-level/mediterranean_2005q2.nc"
TASMAN = DATA / "sst/tasman_sea.nc"
FIRST_CALL = (
    "import offing, sys, time; field = offing.open_field(sys.argv[1]); t = time.perf_counter();"
    "offing.find_eddies(field); print(time.perf_counter() - t)"
)


def agreement(ours, theirs):
    km = cdist(*(to_points(own.lat, own.lon) for own in (ours, theirs)))
    match = km <= np.maximum(theirs.effective_radius_km.to_numpy() / 2, 30)
    match &= ours.polarity.to_numpy()[:, None] == theirs.polarity.to_numpy()
    found = match.any(axis=0)[theirs.amplitude_m >= 0.02].mean()
    known = match.any(axis=1)[ours.amplitude_m >= 0.02].mean()
    return f"{found:.1%} of theirs found, {known:.1%} of ours among them"


def eddies(python, folder):
    table = folder / "peer.csv"
    for path, axes, day in (
        (GLOBE, ("longitude", "latitude"), 0),
        (MEDITERRANEAN, ("lon", "lat"), 45),
    ):
        run = measure([python, PEERS / "eddy_tracker.py", path, *axes, str(day), table])
        one, peer = offing.open_field(path)[day], float(run.output.split()[-1])
        ours = median_seconds(lambda one=one: offing.find_eddies(one))
        print(
            f"{path.name}: {ours:.3f} s against {peer:.2f} s, {peer / ours:.0f} times (target: 20)"
        )
        print(f"  {agreement(offing.find_eddies(one), pd.read_csv(table))}", flush=True)
    atlas = pd.read_csv(DATA / "eddies/global_20190223_eddies.csv")
    print(f"The published atlas: {agreement(offing.find_eddies(offing.open_field(GLOBE)), atlas)}")

    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    for state in ("compiling", "cached"):
        seconds = float(measure([sys.executable, "-c", FIRST_CALL, GLOBE]).output)
        print(f"First call of a process, {state}: {seconds:.2f} s")
    del os.environ["NUMBA_CACHE_DIR"]

    for path in (MEDITERRANEAN, DATA / "sea-level/luzon_simulated.nc"):
        field = offing.open_field(path)
        found = offing.find_eddies(field)
        finding = median_seconds(lambda field=field: offing.find_eddies(field))
        tracking = median_seconds(lambda found=found: offing.track_eddies(found))
        whole = measure([OFFING, "eddies", path, f"--out={folder}"], 3).seconds
        print(f"{path.name}: find {finding:.2f} s, track {tracking:.2f} s, command {whole:.1f} s")


def heatwaves(python, folder):
    field = offing.open_field(TASMAN)
    alone = median_seconds(lambda: offing.find_heatwaves(field, (1983, 2012)))
    ours = median_seconds(lambda: offing.find_heatwaves(offing.open_field(TASMAN), (1983, 2012)))
    peer = float(measure([python, PEERS / "heatwave3_run.py", TASMAN]).output.split()[-1])
    whole = measure([OFFING, "heatwaves", TASMAN, f"--out={folder}"], 3).seconds
    each = 1000 * alone / int(field[0].count())
    print(
        f"Heatwaves: {each:.2f} ms a cell; from the file {ours:.2f} s "
        f"against heatwave3's {peer:.2f} s, {peer / ours:.1f} times; command {whole:.1f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        heatwaves(sys.argv[1], Path(scratch))
        eddies(sys.argv[2], Path(scratch))
