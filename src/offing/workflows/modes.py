"""`offing eof`: a field's modes as NetCDF and as a page of figures."""

from pathlib import Path

import xarray as xr

from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.eof.analysis import find_eofs, reconstruct
from offing.progress import step
from offing.report.modes import mode_page
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

FILES = ("eofs.nc", "reconstruction.nc", "report.html")


def run_eof(
    source: Source, modes: int, weighted: bool, anomalies: bool, out: Path, figures: Path | None
) -> tuple[xr.Dataset, list[Path]]:
    """Find the modes and write them into the folder `out`. Return them, and the paths."""
    check_folder(out, "eof", FILES)
    check_figure_folder(figures)
    eofs = find_eofs(source.read().field, modes, weighted=weighted, anomalies=anomalies)
    step("Writing the modes")
    rebuilt = reconstruct(eofs).to_dataset().assign_attrs(Conventions="CF-1.8")
    page = mode_page(eofs)
    output = Output(out, dict(zip(FILES, (eofs, rebuilt, page.html), strict=True)))
    return eofs, write_outputs("eof", output, figure_output(figures, "eof", page))
