"""`offing eof`: a field's modes as NetCDF and as a page of figures."""

from pathlib import Path

import xarray as xr

from offing.jobs.outputs import check_targets, netcdf_writer, text_writer, write_outputs
from offing.jobs.source import Source
from offing.models.eof.analysis import find_eofs, reconstruct
from offing.progress import step
from offing.report.page import render


def eof_files(out: Path) -> dict[Path, str]:
    kinds = {
        "eofs.nc": "set of modes",
        "reconstruction.nc": "reconstruction",
        "report.html": "report",
    }
    return {out.expanduser() / name: kind for name, kind in kinds.items()}


def run_eof(source: Source, modes: int, weighted: bool, anomalies: bool, out: Path) -> xr.Dataset:
    check_targets(targets := eof_files(out))
    eofs = find_eofs(source.read().field, modes, weighted=weighted, anomalies=anomalies)
    step("Writing the modes")
    rebuilt = reconstruct(eofs).to_dataset().assign_attrs(Conventions="CF-1.8")
    writers = [
        netcdf_writer("set of modes", eofs),
        netcdf_writer("reconstruction", rebuilt),
        text_writer(render("eofs.html", eofs)),
    ]
    write_outputs(targets, writers)
    return eofs
