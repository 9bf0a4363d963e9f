"""`open_field`: from files as providers publish them to a field."""

import re
from dataclasses import replace

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.fields.assemble import assemble
from offing.fields.dates import DateLike, Period
from offing.fields.files import OUTPUT_MARK, Inputs, find_files, input_names, open_file
from offing.fields.piece import read_piece
from offing.fields.quantities import choose_variable
from offing.fields.regions import RegionLike, parse_region
from offing.progress import step


def open_field(
    inputs: Inputs,
    var: str | None = None,
    region: RegionLike | None = None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    *,
    units: str | None = None,
) -> xr.DataArray:
    """Read NetCDF files, folders, globs or Zarr stores as one field.

    `region` is a name or west, east, south, north; it and the dates include both ends. `var` and
    `units` are needed only where the files leave them in doubt.
    """
    box = None if region is None else parse_region(region)
    period = Period.parse(start, end)
    paths, names = find_files(inputs), ", ".join(input_names(inputs))
    pieces = []
    for number, path in enumerate(paths):
        step("Reading", number / len(paths))
        with open_file(path) as dataset:
            if OUTPUT_MARK in dataset.attrs and dataset.attrs[OUTPUT_MARK] != "field":
                continue  # results of an earlier run, kept beside the data
            variable, notices = choose_variable(dataset, var)
            piece = read_piece(variable, str(path), box, period, units)
        attrs = piece.attrs | _provenance(dataset) | {"inputs": names}
        pieces.append(replace(piece, attrs=attrs, notices=notices + piece.notices))
    if not pieces:
        raise InputError(f"{names} holds only Offing's own results, not daily maps.")
    field = assemble(pieces, period)
    if np.isnan(np.fmax.reduce(field.to_numpy(), axis=None)):
        where = f" in region {box}" if box else ""
        raise InputError(f"{names} holds no data{where} ({period}): only land or missing values.")
    return field


def _provenance(dataset: xr.Dataset) -> dict[str, str]:
    """Whose data this is, and whether its title calls it simulated."""
    keys = ("title", "source_product", "institution")
    source = "; ".join(str(dataset.attrs[key]) for key in keys if dataset.attrs.get(key))
    simulated = re.search(r"\bsimulated\b", str(dataset.attrs.get("title")), re.IGNORECASE)
    return ({"source": source} if source else {}) | ({"simulated": "true"} if simulated else {})
