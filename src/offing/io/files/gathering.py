"""Read each of an input's files as a piece of one field."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import xarray as xr

from offing.errors import NotThere
from offing.executor.limits import is_large
from offing.io.ancillary.topography import Topography
from offing.io.dates import Period
from offing.io.files.file_dates import stamps_for_undated
from offing.io.files.finding import OUTPUT_MARK
from offing.io.files.formats import format_of, naming, open_file
from offing.io.files.lookalikes import Pattern, read_ahead, read_alike
from offing.io.files.origins import with_origin
from offing.io.grids.axes import grid_axes
from offing.io.grids.file_slice import FileSlice, Recipe, read_slice
from offing.io.quality.flags import with_flags
from offing.io.quantities import choose_variable
from offing.io.regions import Region
from offing.io.sphere import Array, circles_globe
from offing.io.tables.reader import NO_PLACE
from offing.progress import notice, step

OUR_FIELDS = ("field", "download")  # any other output of Offing's is a result, and is passed over


class TooLarge(Exception):
    """The files hold more than is kept in memory."""


def gather(
    paths: Sequence[Path],
    var: str | None,
    region: Region | None,
    period: Period,
    units: str | None,
    *,
    bounded: bool = False,
    clean: bool = True,
) -> list[FileSlice]:
    """A file with no daily maps, or without the variable asked for, is left out if others serve.

    If `bounded`, it raises `TooLarge` before it reads too much.
    """
    reader = _Reader(var, region, units, bounded, clean)
    pieces, others, results = list[FileSlice](), list[NotThere](), list[Path]()
    ahead: Iterator[FileSlice | None] = repeat(None)
    for number, path in enumerate(paths):
        if bounded and (not number % 50 or len(paths) < 500):
            step("Reading", number / len(paths))
        try:
            piece = reader.read(path, period, next(ahead))
        except NotThere as lacking:
            others.append(lacking)
            continue
        if piece is None:
            results.append(path)
            continue
        if not pieces:
            ahead = read_ahead(reader.patterns, paths[number + 1 :], period)
        pieces.append(piece)
    if results and pieces:
        more = f", and {len(results) - 1:,} more" * (len(results) > 1)
        notice(f"Left out Offing's own results, which are not observations: {results[0]}{more}.")
    if others and not pieces:
        raise others[0]
    if others:
        more = f" So were {len(others) - 1:,} more files." * (len(others) > 1)
        notice(f"Left out. {others[0]}{more}")
    return pieces


def whole_globe(lon: Array) -> Region:
    """The region that brings files with another seam to these longitudes."""
    return Region(lon[0], lon[0] + 359.999, -90, 90)


class _Reader:
    def __init__(
        self, var: str | None, region: Region | None, units: str | None, bounded: bool, clean: bool
    ) -> None:
        self.var, self.region, self.units, self.bounded = var, region, units, bounded
        self.clean = clean
        self.patterns: list[Pattern] = []
        self.topography, self.values = Topography(), 0

    def read(self, path: Path, period: Period, piece: FileSlice | None = None) -> FileSlice | None:
        """`piece` is what another process has read of the file, if anything."""
        with naming(path):
            piece = piece or read_alike(self.patterns, path, period)
        if piece is None or self.topography.wants(piece):
            with open_file(path) as dataset:
                piece = self._read_anew(path, dataset, period)
        if piece is not None:
            self.values += piece.values.size
            self._check_room(0)
        return piece

    def _check_room(self, more: int) -> None:
        if self.bounded and is_large(self.values + more):
            raise TooLarge

    def _read_anew(self, path: Path, dataset: xr.Dataset, period: Period) -> FileSlice | None:
        if dataset.attrs.get(OUTPUT_MARK, "field") not in OUR_FIELDS:
            return None
        if stamps := stamps_for_undated(dataset, path):
            dataset = dataset.assign_coords(valid_time=stamps.times[0].astype("M8[s]"))
        variable, notices = choose_variable(dataset, self.var)
        variable = with_flags(variable, dataset)
        if NO_PLACE in dataset.attrs:
            box = self.region or Region(0, 0, 0, 0)
            lat, lon = (box.south + box.north) / 2, box.west + (box.east - box.west) % 360 / 2
            variable = variable.assign_coords(lat=[lat], lon=[lon])
            notices.append(
                f"The table gives no position, and is placed at lat {lat:g}, lon {lon:g}."
                + " Give it with --region: a short record then forecasts better."
                * (not self.region)
            )
        recipe = Recipe.of(variable, self.region, self.units, self.clean)
        recipe = replace(recipe, notices=notices + recipe.notices)
        if self.region is None and circles_globe(ring := recipe.layout.lon):
            self.region = whole_globe(ring)
        if format_of(path).startswith("NetCDF"):
            self.patterns = [Pattern.of(path, variable, recipe, bool(stamps)), *self.patterns[:2]]
        bounds = dataset.get(str(grid_axes(variable)[0].attrs.get("bounds")))
        if self.bounded and is_large(self.values + variable.size):
            outline = read_slice(variable, str(path), recipe, Period.nothing(), bounds)
            steps = int(period.holds(outline.stored.times).sum())
            self._check_room(steps * outline.lat.size * outline.lon.size)
        piece = read_slice(variable, str(path), recipe, period, bounds)
        if self.topography.wants(piece):
            piece = self.topography.add_to(piece, dataset, self.region)
        return with_origin(replace(piece, stored=stamps or piece.stored), path, dataset.attrs)
