"""Drift beside Parcels and OpenDrift, and regional heatwaves beside ocetrac.

The argument is the Python of the peers' environment.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_erosion

import offing
from bench.features import MEDITERRANEAN, TASMAN
from bench.speed import OFFING, PEERS, measure, median_seconds
from offing.diagnostics.drift.advection import Tracks
from offing.diagnostics.drift.drifters import carried
from offing.diagnostics.heatwaves.events import detect
from offing.diagnostics.heatwaves.regional import catalogue
from offing.io.sphere import to_points

DRIFTERS, DAYS = 10_000, 30


def drift(python, folder):
    field, random = offing.open_field(MEDITERRANEAN)[: DAYS + 1], np.random.default_rng(0)
    offshore = np.argwhere(binary_erosion(field[0].notnull(), iterations=4))
    rows, columns = random.choice(offshore, DRIFTERS).T
    lat, lon = (
        axis + random.uniform(-0.05, 0.05, DRIFTERS)
        for axis in (field.lat.values[rows], field.lon.values[columns])
    )
    starts = dict(enumerate(zip(lat, lon, strict=True)))
    whole = median_seconds(lambda: offing.drift(field, starts))
    alone = median_seconds(lambda: carried(field, Tracks.starting_at(lat, lon)))
    ends = offing.drift(field, starts).drop_duplicates("name", keep="last")
    print(f"{DRIFTERS:,} drifters for {DAYS} days: {whole:.2f} s, of which {alone:.2f} s to carry")
    measure([OFFING, "drift", MEDITERRANEAN, "--from=37.5,5", f"--days={DAYS}", f"--out={folder}"])
    np.savez(path := folder / "starts.npz", lat=lat, lon=lon, days=DAYS)
    measure([python, PEERS / "trackers.py", folder / "daily_currents.nc", path])
    theirs = np.load(path)
    for name in ("Parcels", "OpenDrift"):
        km = np.linalg.norm(to_points(*theirs[name]) - to_points(ends.lat, ends.lon), axis=1)
        median, most = np.nanquantile(km[ends.state == "drifting"], [0.5, 0.9])
        seconds = float(theirs[f"{name} seconds"])
        print(f"  {name}: {seconds:.2f} s, {seconds / whole:.1f} times (target: 5)")
        print(f"    half end within {median:.2f} km of ours, and nine tenths within {most:.2f} km")


def regional_heatwaves(python, folder):
    found = detect(offing.open_field(TASMAN), None, None, False, None)
    ours, top = median_seconds(lambda: catalogue(found)), catalogue(found).events.iloc[0]
    found.maps.to_netcdf(path := folder / "maps.nc")
    first, last, seconds = measure([python, PEERS / "ocetrac_run.py", path]).output.split()[-3:]
    print(f"Regional heatwaves: {ours:.2f} s; the greatest is {top.start:%F} to {top.end:%F}")
    print(f"  ocetrac: {float(seconds) / ours:.0f} times as long (target: 5); {first} to {last}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        drift(sys.argv[1], Path(scratch))
        regional_heatwaves(sys.argv[1], Path(scratch))
