"""Find a field's empirical orthogonal functions (EOFs), and rebuild the field from them."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import build_maps
from offing.executor.limits import is_large
from offing.executor.tiles import ByCell, map_tiles
from offing.io.field import DIMS, as_field
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.models.eof.basis import Basis, cell_weights, leading_modes, streamed_modes
from offing.preprocessing.gaps import fill_gaps
from offing.preprocessing.record import Record
from offing.progress import notice, step

MAX_MODES = 1000

# On a large record, the first guess comes from at least so many cells. It has twice the modes asked
# for and so many more, since the last modes of a guess converge slowly. Both are judgements.
GUESS_CELLS, EXTRA_GUESSED_MODES = 1000, 20


class _Centred(NamedTuple):
    values: Values  # (cell, day with a map), less the mean
    mean: Values  # (cell,)
    filled: int  # the number of missing values that were interpolated


def find_eofs(
    field: xr.DataArray, modes: int = 35, *, weighted: bool = True, anomalies: bool = False
) -> xr.Dataset:
    """Find the spatial patterns that explain most of a field's variance, and their time series.

    The patterns are called empirical orthogonal functions (EOFs), or modes. Each cell's time mean
    is removed first. Days with no map are left out, and other gaps are interpolated in time.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps, from `open_field` or an array of your own.
    modes : int, default 35
        How many modes to find, from 1 to 1,000. If the field has fewer, you get those and a notice.
    weighted : bool, default True
        Weight each cell by its area. With False, all cells count equally.
    anomalies : bool, default False
        Remove the trend and the seasonal cycle first.

    Returns
    -------
    xarray.Dataset
        The modes, numbered from 1 in order of falling variance:

        - ``eof`` (mode, lat, lon): the patterns. Each has a weighted mean square of one, and its
          value of largest magnitude is positive.
        - ``pc`` (time, mode): the principal components, in the field's units. They are NaN on days
          with no map.
        - ``share`` (mode): each mode's fraction of the variance.
        - ``mean`` (lat, lon): the time mean that was removed.

    Raises
    ------
    InputError
        If `modes` is out of range, or the field has fewer than two maps or never changes.

    See Also
    --------
    reconstruct : Rebuild the field from its modes.

    Examples
    --------
    The seasonal cycle is the first mode of temperature:

    >>> import offing
    >>> field = offing.simulate_sea(days=365, shape=(6, 8)).sst
    >>> eofs = offing.find_eofs(field, modes=3)
    >>> eofs["eof"].shape, eofs["pc"].shape
    ((3, 6, 8), (365, 3))
    >>> float(eofs["share"].sel(mode=1)) > 0.8
    True
    """
    return eofs_of(as_field(field), modes, weighted=weighted, anomalies=anomalies)


def eofs_of(field: xr.DataArray, modes: int, *, weighted: bool, anomalies: bool) -> xr.Dataset:
    """As `find_eofs`, for a field that is already validated and cleaned."""
    if not isinstance(modes, Integral) or not 1 <= modes <= MAX_MODES:
        raise InputError(f"Modes must be a whole number from 1 to {MAX_MODES}, not {modes!r}.")
    step("Finding the modes")
    record = Record.of(field)
    has_map, grid = record.has_map, record.grid
    if has_map.sum() < 2:
        raise InputError(f"Too few days for EOFs: {has_map.sum()} with data.")
    name, long_name, units = field.name, field.attrs["long_name"], field.attrs["units"]
    if anomalies:
        record = record.with_climatology(record.fit_climatology(whole_trend=True))
        name, long_name = f"{name}_anomaly", f"{long_name}, less its trend and seasons"
    weight = cell_weights(grid.area, weighted)
    if is_large(grid.size * len(record)):
        basis = _modes_by_tiles(record, anomalies, weight, int(modes))
        projection, axes = ByCell(basis.patterns * weight, 1), (None, 0, None)
        series, mean, filled = map_tiles(_project, record, anomalies, projection, axes=axes)
    else:
        centred = _centre(record, anomalies)
        basis = leading_modes(centred.values, weight, int(modes))
        series, mean, filled = basis.project(centred.values), centred.mean, np.array(centred.filled)
    if not basis.share.any():
        raise InputError("The field never changes, so it has no modes.")

    found, notices = basis.share.size, []
    if filled or not has_map.all():
        notices.append(
            f"Missing values interpolated in time: {int(filled):,}. "
            f"Days with no map, left out: {(~has_map).sum():,}."
        )
    if found < modes:
        notices.append(f"The field has only {found} of the {modes} modes asked for.")
    for text in notices:
        notice(text)

    components = np.full((len(record), found), np.nan, np.float32)
    components[has_map] = series.T
    patterns = grid.to_maps(basis.patterns)
    variables = {
        "eof": (("mode", "lat", "lon"), patterns, {"long_name": "pattern", "units": "1"}),
        "pc": (("time", "mode"), components, {"long_name": "principal component", "units": units}),
        "share": ("mode", basis.share, {"long_name": "share of the variance", "units": "1"}),
        "mean": (("lat", "lon"), grid.to_maps(mean), {"long_name": "time mean", "units": units}),
    }
    coords = {"mode": np.arange(1, found + 1, dtype=np.int32), "time": field["time"].variable}
    attrs = {
        "Conventions": "CF-1.8",
        "variable": name,
        "long_name": long_name,
        "weights": "area" if weighted else "none",
    }
    return xr.Dataset(variables, coords | grid.coords, attrs | provenance(field, notices))


def reconstruct(eofs: xr.Dataset) -> xr.DataArray:
    """Rebuild a field from its modes, as the time mean plus each pattern times its component.

    Parameters
    ----------
    eofs : xarray.Dataset
        The result of `find_eofs`, or the file ``eofs.nc`` that ``offing eof`` writes. To use only
        some of the modes, select them first, as in ``eofs.sel(mode=[1, 2])``.

    Returns
    -------
    xarray.DataArray
        Maps as (time, lat, lon), in the field's units. They are NaN on land and on the days that
        had no map. If the modes were found with ``anomalies=True``, these are anomalies.

    See Also
    --------
    find_eofs : Find the modes.

    Examples
    --------
    More modes give a closer match:

    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(6, 8)).sla
    >>> eofs = offing.find_eofs(field, modes=10)
    >>> smooth = offing.reconstruct(eofs.sel(mode=[1, 2]))
    >>> detailed = offing.reconstruct(eofs)
    >>> bool(abs(detailed - field).mean() < abs(smooth - field).mean())
    True
    """
    eofs = eofs if "mode" in eofs.dims else eofs.assign(eofs[["eof", "pc"]].expand_dims("mode"))
    series = eofs["pc"].transpose("time", "mode").to_numpy()
    patterns, mean = eofs["eof"].transpose("mode", ...).to_numpy(), eofs["mean"].to_numpy()

    def maps(days: slice) -> Values:
        return np.asarray(np.tensordot(series[days], patterns, 1) + mean)

    values = xr.Variable(DIMS, build_maps(maps, (len(series), *mean.shape)))
    field = xr.DataArray(values, {axis: eofs[axis].variable for axis in DIMS})
    labels = {"long_name": eofs.attrs["long_name"], "units": eofs["mean"].attrs["units"]}
    field.attrs = labels | provenance(eofs)
    return field.rename(eofs.attrs["variable"])


def _centre(tile: Record, anomalies: bool) -> _Centred:
    """Fill a tile's gaps, drop the days with no map, and remove each cell's mean."""
    values = tile.values() - tile.climatology.on(tile.dates) if anomalies else tile.values()
    observed = np.isfinite(values)
    if not observed.all():
        values = fill_gaps(values.copy(), observed, tile.has_map)[1][:, tile.has_map]
    mean = values.mean(axis=1, dtype=float).astype(np.float32)
    return _Centred(values - mean[:, None], mean, values.size - int(np.count_nonzero(observed)))


def _modes_by_tiles(record: Record, anomalies: bool, weight: Values, modes: int) -> Basis:
    """Guess the components from a sample of the cells, and refine them on all the tiles."""
    cells = record.grid.sample(max(GUESS_CELLS, 2 * modes))
    sample = _centre(record.of_cells(cells), anomalies).values
    guess = leading_modes(sample, weight[cells], 2 * modes + EXTRA_GUESSED_MODES).project(sample)

    def multiply(series: Values) -> list[np.ndarray]:
        return map_tiles(_products, record, anomalies, ByCell(weight), series, axes=(0, None, None))

    return streamed_modes(multiply, guess.T, weight, modes)


def _products(tile: Record, anomalies: bool, weight: Values, series: Values) -> list[np.ndarray]:
    """One tile's part of the products that `streamed_modes` needs."""
    scaled = _centre(tile, anomalies).values * np.sqrt(weight)[:, None]
    spanned = scaled @ series
    return [spanned, scaled.T @ spanned, np.array(np.vecdot(scaled, scaled).sum(dtype=float))]


def _project(tile: Record, anomalies: bool, projection: Values) -> list[np.ndarray]:
    centred = _centre(tile, anomalies)
    return [projection @ centred.values, centred.mean, np.array(centred.filled)]
