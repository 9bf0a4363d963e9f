"""Carry drifters with Parcels and with OpenDrift, through a `daily_currents.nc` as it is.

The arguments are that file and an .npz file with the starts, which gets the ends and the seconds.
"""

import sys
import time
from datetime import timedelta

import numpy as np
import parcels
from opendrift.models.oceandrift import OceanDrift
from opendrift.readers.reader_netCDF_CF_generic import Reader

path, starts = sys.argv[1], dict(np.load(sys.argv[2]))
lat, lon, days = starts["lat"], starts["lon"], timedelta(days=int(starts["days"]))
STEP = timedelta(hours=3)


def stop(particle, fieldset, time):
    if particle.state >= 50:  # Parcels' codes for errors, such as leaving the grid
        particle.delete()


def with_parcels():
    names = {"lon": "lon", "lat": "lat", "time": "time"}
    fields = parcels.FieldSet.from_netcdf(path, {"U": "u", "V": "v"}, names, deferred_load=False)
    particles = parcels.ParticleSet(fields, parcels.JITParticle, lon=lon, lat=lat)
    first, kernels = particles.id[0], particles.Kernel([parcels.AdvectionRK4, stop])
    particles.execute(kernels, runtime=STEP, dt=STEP, verbose_progress=False)  # this compiles
    started = time.perf_counter()
    particles.execute(kernels, runtime=days - STEP, dt=STEP, verbose_progress=False)
    seconds, ends = time.perf_counter() - started, np.full((2, lat.size), np.nan)
    ends[:, particles.id - first] = particles.lat_nextloop, particles.lon_nextloop
    return ends, seconds


def with_opendrift():
    started, reader, model = time.perf_counter(), Reader(path), OceanDrift(loglevel=50)
    model.add_reader(reader)
    model.set_config("drift:advection_scheme", "runge-kutta4")
    model.set_config("general:use_auto_landmask", False)
    model.set_config("environment:constant:land_binary_mask", 0)
    model.seed_elements(lon=lon, lat=lat, time=reader.start_time)
    result = model.run(duration=days, time_step=STEP, time_step_output=timedelta(days=1))
    return np.array([result.lat[:, -1], result.lon[:, -1]]), time.perf_counter() - started


for name, carry in {"Parcels": with_parcels, "OpenDrift": with_opendrift}.items():
    starts[name], starts[f"{name} seconds"] = carry()
np.savez(sys.argv[2], **starts)
