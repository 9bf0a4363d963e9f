"""Read each of an input's files as a slice of one field."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path

import xarray as xr

from offing.errors import NoSuchData
from offing.executor.limits import is_large
from offing.io.ancillary.topography import Topography
from offing.io.dates import Dates, Period
from offing.io.files.file_dates import stamps_for_undated
from offing.io.files.finding import OUTPUT_MARK, Inputs, find_files, input_names
from offing.io.files.formats import errors_naming, format_of, open_file
from offing.io.files.origins import with_origin
from offing.io.files.templates import Template, read_ahead, read_with_templates
from offing.io.grids.axes import grid_axes
from offing.io.grids.file_slice import FileSlice, Recipe, read_slice
from offing.io.quality.flags import with_flags
from offing.io.quantities import choose_variable
from offing.io.regions import Region, RegionLike, parse_region
from offing.io.sphere import circles_globe
from offing.io.tables.reader import NO_POSITION
from offing.progress import notice, step

# These outputs of Offing's hold observations. Any other is a result, and is not read as an input.
OBSERVATIONS = ("field", "download", "set of readings")

# These three are judgements.
MAX_TEMPLATES = 3  # the latest layouts that a file is compared with
MAX_NAMES = 5  # the inputs that a message names
PROGRESS_STEPS = 500  # about how often the progress is updated, at the most


class TooLargeError(Exception):
    """The files hold more values than are kept in memory."""


UNPLACED = "The table gives no position"  # starts a notice


@dataclass
class Archive:
    """An input's files, and the options of `open_field` that they are read with."""

    paths: list[Path]
    label: str  # what messages call the input
    var: str | None
    region: Region | None
    units: str | None
    clean: bool

    @classmethod
    def find(
        cls,
        inputs: Inputs,
        var: str | None,
        region: RegionLike | None,
        units: str | None,
        clean: bool = True,
    ) -> Archive:
        """Find the files that paths, folders and globs name."""
        box, names = None if region is None else parse_region(region), input_names(inputs)
        more = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
        return cls(find_files(inputs), ", ".join(names[:MAX_NAMES]) + more, var, box, units, clean)

    def subset(self, paths: list[Path]) -> Archive:
        """Some of the files, with the same options."""
        return replace(self, paths=paths)

    def times_in(self, paths: list[Path]) -> list[Dates]:
        """The times of each of these files that holds the variable. No values are read."""
        try:
            return [header.stored.times for header in self.subset(paths).read(Period.nothing())]
        except NoSuchData:
            return []

    def read(self, period: Period, *, only_if_small: bool = False) -> list[FileSlice]:
        """Read a period from each file.

        A file that lacks the variable is left out with a notice, unless all of them lack it. With
        `only_if_small`, `TooLargeError` is raised before more is read than fits in memory.
        """
        self._templates, self._topography = list[Template](), Topography()
        self._only_if_small, self._values_read = only_if_small, 0
        slices, refusals, results = list[FileSlice](), list[NoSuchData](), list[Path]()
        ahead: Iterator[FileSlice | None] = repeat(None)
        for number, path in enumerate(self.paths):
            if only_if_small and number % (1 + len(self.paths) // PROGRESS_STEPS) == 0:
                step("Reading", number / len(self.paths))
            try:
                part = self._read_file(path, period, next(ahead))
            except NoSuchData as refusal:
                refusals.append(refusal)
                continue
            if part is None:
                results.append(path)
                continue
            self._values_read += part.values.size
            self._check_room(0)
            if not slices:
                ahead = read_ahead(self._templates, self.paths[number + 1 :], period)
            slices.append(replace(part, attrs=part.attrs | {"inputs": self.label}))
        if not slices:
            only_results = f"{self.label} holds only Offing's own results, not daily maps."
            raise refusals[0] if refusals else NoSuchData(only_results)
        _report_left_out(results, refusals)
        return slices

    def _read_file(self, path: Path, period: Period, part: FileSlice | None) -> FileSlice | None:
        """`part` is what another process has read of the file, if any has. None means a result."""
        with errors_naming(path):
            part = part or read_with_templates(self._templates, path, period)
        if part is not None and not self._topography.wants(part):
            return part
        with open_file(path) as dataset:
            is_result = dataset.attrs.get(OUTPUT_MARK, "field") not in OBSERVATIONS
            return None if is_result else self._read_dataset(path, dataset, period)

    def _read_dataset(self, path: Path, dataset: xr.Dataset, period: Period) -> FileSlice:
        """Work out a file's layout, keep it as a template for later files, and read the file."""
        if stamps := stamps_for_undated(dataset, path):
            dataset = dataset.assign_coords(valid_time=stamps.times[0].astype("M8[s]"))
        variable, notices = choose_variable(dataset, self.var)
        variable = with_flags(variable, dataset)
        if NO_POSITION in dataset.attrs:
            variable = _place_in_region(variable, self.region, notices)
        recipe = Recipe.of(variable, self.region, self.units, self.clean)
        recipe = replace(recipe, notices=notices + recipe.notices)
        if self.region is None and circles_globe(lon := recipe.layout.lon):
            # Other global files may start at another meridian. This region aligns them.
            self.region = Region(lon[0], lon[0] + 359.999, -90, 90)
        if format_of(path).startswith("NetCDF"):
            template = Template.of(path, variable, recipe, has_time_axis=not stamps)
            self._templates = [template, *self._templates][:MAX_TEMPLATES]
        bounds = dataset.get(str(grid_axes(variable)[0].attrs.get("bounds")))
        if self._only_if_small and is_large(self._values_read + variable.size):
            header = read_slice(variable, str(path), recipe, Period.nothing(), bounds)
            steps = int(period.holds(header.stored.times).sum())
            self._check_room(steps * header.lat.size * header.lon.size)
        part = read_slice(variable, str(path), recipe, period, bounds)
        if self._topography.wants(part):
            part = self._topography.add_to(part, dataset, self.region)
        return with_origin(replace(part, stored=stamps or part.stored), path, dataset.attrs)

    def _check_room(self, more_values: int) -> None:
        if self._only_if_small and is_large(self._values_read + more_values):
            raise TooLargeError


def _place_in_region(
    series: xr.DataArray, region: Region | None, notices: list[str]
) -> xr.DataArray:
    """Put a table that has no position at the centre of the region, and add a notice of that."""
    west, east, south, north = region or (0, 0, 0, 0)
    lat, lon = (south + north) / 2, west + (east - west) % 360 / 2
    advice = "" if region else " Give it with --region: a short record then forecasts better."
    notices.append(f"{UNPLACED}, and is placed at lat {lat:g}, lon {lon:g}.{advice}")
    return series.assign_coords(lat=[lat], lon=[lon])


def _report_left_out(results: list[Path], refusals: list[NoSuchData]) -> None:
    if results:
        more = f", and {len(results) - 1:,} more" if results[1:] else ""
        notice(f"Left out Offing's own results, which are not observations: {results[0]}{more}.")
    if refusals:
        more = f" So were {len(refusals) - 1:,} more files." if refusals[1:] else ""
        notice(f"Left out. {refusals[0]}{more}")
