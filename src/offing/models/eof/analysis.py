"""EOFs of a field as a result of their own."""

from numbers import Integral

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import built
from offing.executor.limits import is_large
from offing.executor.tiles import ByCell, map_tiles
from offing.io.field import DIMS, as_field
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.models.eof.basis import Basis, cell_weights, leading_modes, streamed_modes
from offing.preprocessing.gaps import interpolated
from offing.preprocessing.record import Record
from offing.progress import notice, step

MAX_MODES = 1000
GUESSING_CELLS = 1000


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
    record = Record.of(field)
    dates, mapped, grid = record.dates, record.has_map, record.grid
    if mapped.sum() < 2:
        raise InputError(f"Too few days for EOFs: {mapped.sum()} with data.")
    if anomalies:
        record = record.with_climatology(record.fit_climatology(whole_trend=True))
    find = _streamed if is_large(grid.size * dates.size) else _at_once
    basis, series, mean, filled = find(record, cell_weights(grid.area, weighted), int(modes))
    notices = []
    if filled or not mapped.all():
        notices.append(
            f"Missing values interpolated in time: {filled:,}. "
            f"Days with no map, left out: {(~mapped).sum():,}."
        )
    if not basis.share[0] > 0:
        raise InputError("The field never changes, so it has no modes.")
    if basis.share.size < modes:
        notices.append(f"The field has only {basis.share.size} of the {modes} modes asked for.")
    for text in notices:
        notice(text)

    components = np.full((dates.size, basis.share.size), np.nan, np.float32)
    components[mapped] = series.T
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
    series, patterns = (
        eofs["pc"].transpose("time", "mode"),
        eofs["eof"].transpose("mode", ...).values,
    )

    def maps(days: slice) -> Values:
        return np.asarray(np.tensordot(series.values[days], patterns, 1) + eofs["mean"].values)

    values = built(maps, (len(series), *patterns.shape[1:]))
    field = xr.DataArray(xr.Variable(DIMS, values), {axis: eofs[axis].variable for axis in DIMS})
    labels = {"long_name": eofs.attrs["long_name"], "units": eofs["mean"].attrs["units"]}
    field.attrs = labels | provenance(eofs)
    return field.rename(eofs.attrs["variable"])


def _centred(tile: Record) -> tuple[Values, Values, int]:
    """The days with a map, less each cell's mean; that mean; and the count of values filled."""
    values = tile.values()
    if tile.climatology.coefficients.any():
        values = tile.climatology.subtract(values, tile.dates)
    if not (observed := np.isfinite(values)).all():
        values, observed = (
            interpolated(values, observed)[:, tile.has_map],
            observed[:, tile.has_map],
        )
    mean = values.mean(axis=1, dtype=float).astype(np.float32)
    return values - mean[:, None], mean, observed.size - int(np.count_nonzero(observed))


def _at_once(record: Record, weight: Values, modes: int) -> tuple[Basis, Values, Values, int]:
    values, mean, filled = _centred(record)
    basis = leading_modes(values, weight, modes)
    return basis, basis.project(values), mean, filled


def _streamed(record: Record, weight: Values, modes: int) -> tuple[Basis, Values, Values, int]:
    """A sample of cells gives the first guess."""
    some = record.grid.sample(max(GUESSING_CELLS, 2 * modes))
    guess = _at_once(record.of_cells(some), weight[some], 2 * modes + 20)[1].T

    def multiply(series: Values) -> list[np.ndarray]:
        return map_tiles(_products, record, ByCell(weight), series, axes=(0, None, None))

    basis = streamed_modes(multiply, guess, weight, modes)
    projection = ByCell(basis.patterns * weight, 1)
    series, mean, filled = map_tiles(_projected, record, projection, axes=(None, 0, None))
    return basis, series, mean, int(filled)


def _products(tile: Record, weight: Values, series: Values) -> list[np.ndarray]:
    scaled = _centred(tile)[0] * np.sqrt(weight)[:, None]
    spanned = scaled @ series
    return [spanned, scaled.T @ spanned, np.array(np.vecdot(scaled, scaled).sum(dtype=float))]


def _projected(tile: Record, projection: Values) -> list[np.ndarray]:
    values, mean, filled = _centred(tile)
    return [projection @ values, mean, np.array(filled)]
