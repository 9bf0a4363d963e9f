"""EOFs of a field as a result of their own."""

from numbers import Integral

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.fields.assemble import as_field
from offing.fields.dates import dates_of
from offing.fields.piece import provenance
from offing.models.anomalies import Grid
from offing.models.eof.basis import cell_weights, leading_modes
from offing.models.gaps import bridged
from offing.models.normal import fit_normal
from offing.progress import notice, step

MAX_MODES = 1000


def find_eofs(
    field: xr.DataArray, modes: int = 35, *, weighted: bool = True, anomalies: bool = False
) -> xr.Dataset:
    """A field's leading modes: `eof`, `pc`, `share` of the variance, and the `mean` removed.

    Cells are weighted by their area unless `weighted` is false. With `anomalies`, the trend and
    the seasons are removed first.
    """
    if not isinstance(modes, Integral) or not 1 <= modes <= MAX_MODES:
        raise InputError(f"Modes must be a whole number from 1 to {MAX_MODES}, not {modes!r}.")
    field = as_field(field)
    step("Finding the modes")
    grid, dates = Grid.of(field), dates_of(field)
    values, notices = grid.to_cells(field.to_numpy()), []
    observed = np.isfinite(values)
    mapped = np.asarray(observed.any(axis=0))
    if mapped.sum() < 2:
        raise InputError(f"Too few days for EOFs: {mapped.sum()} with data.")
    if anomalies:
        if not (normal := fit_normal(values, dates)).seasonal:
            raise InputError("The seasons cannot be removed from under three years of data.")
        values -= normal.on(dates)
    if not observed.all():
        values = bridged(values, observed)[:, mapped]
        notices.append(
            f"Missing values interpolated in time: {(~observed[:, mapped]).sum():,}. "
            f"Days with no map, left out: {(~mapped).sum():,}."
        )
    mean = values.mean(axis=1, dtype=float).astype(np.float32)
    values -= mean[:, None]
    basis = leading_modes(values, cell_weights(grid.area, weighted), int(modes))
    if not basis.share[0] > 0:
        raise InputError("The field never changes, so it has no modes.")
    if basis.share.size < modes:
        notices.append(f"The field has only {basis.share.size} of the {modes} modes asked for.")
    for text in notices:
        notice(text)

    components = np.full((dates.size, basis.share.size), np.nan, np.float32)
    components[mapped] = basis.project(values).T
    units, name = field.attrs["units"], f"{field.name}_anomaly" if anomalies else field.name
    variables = {
        "eof": (
            ("mode", "lat", "lon"),
            grid.to_maps(basis.patterns),
            {"long_name": "pattern", "units": "1"},
        ),
        "pc": (("time", "mode"), components, {"long_name": "principal component", "units": units}),
        "share": ("mode", basis.share, {"long_name": "share of the variance", "units": "1"}),
        "mean": (("lat", "lon"), grid.to_maps(mean), {"long_name": "time mean", "units": units}),
    }
    coords = {
        "mode": np.arange(1, basis.share.size + 1, dtype=np.int32),
        "time": field["time"].variable,
    }
    attrs = {
        "Conventions": "CF-1.8",
        "variable": name,
        "long_name": field.attrs["long_name"] + ", less its trend and seasons" * anomalies,
        "weights": "area" if weighted else "none",
        **provenance(field, notices),
    }
    return xr.Dataset(variables, coords | grid.coords, attrs)


def reconstruct(eofs: xr.Dataset) -> xr.DataArray:
    """The field that the modes give back. Select some first to use fewer."""
    eofs = eofs if "mode" in eofs.dims else eofs.assign(eofs[["eof", "pc"]].expand_dims("mode"))
    field: xr.DataArray = xr.dot(eofs["pc"], eofs["eof"], dim="mode", optimize=True) + eofs["mean"]
    labels = {"long_name": eofs.attrs["long_name"], "units": eofs["mean"].attrs["units"]}
    field.attrs = labels | provenance(eofs)
    return field.rename(eofs.attrs["variable"])
