"""The `Source` protocol, and the parts that sources share. See docs/adding-a-source.md."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.dates import DAY, Dates, Period, list_dates, runs
from offing.io.regions import Region, parse_region
from offing.io.writing.atomic import check_file, write_dataset
from offing.progress import notice
from offing.sources.store import MapStore, Product, stored_request
from offing.sources.web import Web

LARGE_BYTES = 5 * 10**9  # a larger download must be confirmed. A judgement


class LargeDownload(InputError):
    """A download that the user has yet to confirm."""


@dataclass(frozen=True)
class Request:
    """What the user asked `offing.fetch` for. None stands for an option that was not given."""

    folder: Path
    region: Region | None
    period: Period
    today: np.datetime64
    web: Web
    server: str | None = None
    ncei: str | None = None
    datasets: Sequence[str] | None = None
    station: str | None = None
    large: bool = False  # whether a download of any size is confirmed
    is_check: bool = False  # then a fault is raised, and no other service makes up for it

    def days_from(self, start: np.datetime64) -> Dates:
        """Every day from `start` to the end of the period, but none after today."""
        end = self.today if self.period.end is None else min(self.period.end, self.today)
        return np.arange(start, end + DAY)


@dataclass
class Fetched:
    """What a fetch did, and what its folder or file now holds.

    Attributes
    ----------
    path
        The folder of maps, or the one file.
    credit
        The acknowledgement that the provider asks for.
    requests
        How many requests were sent.
    added, replaced
        How many days are new, and how many were replaced. For storms, `added` counts positions.
    first, last
        The first and last day that is now stored, for products that have days.
    provisional
        How many stored days a later fetch will replace.
    gaps
        The runs of days between `first` and `last` that the service could not supply.
    """

    path: str
    credit: str
    requests: int
    added: int = 0
    replaced: int = 0
    first: str | None = None
    last: str | None = None
    provisional: int = 0
    gaps: list[str] = field(default_factory=list)


class Source(Protocol):
    """A product that `offing.fetch` can download."""

    def update(self, request: Request) -> Fetched:
        """Download what `request.folder` lacks. The folder exists and no other fetch is in it."""
        ...


class MapSource(ABC):
    """A source of daily maps. A subclass sets `product` and writes `download`."""

    product: Product

    @abstractmethod
    def download(self, request: Request, region: Region, store: MapStore, days: Dates) -> None:
        """Add to `store` those of the `days` that it lacks, which `store.lacking` gives.

        `region` is the one asked for, or else the folder's. At least one day has no final map.
        """

    def update(self, request: Request) -> Fetched:
        """Download the days that are missing or provisional, as a file for each month."""
        store = MapStore(request.folder, self.product, request.today)
        region = _choose_region(request.region, store.request_attrs.get("region"), request.folder)
        start = _choose_start(request, store.request_attrs.get("start"))
        store.request_attrs = {"region": str(region), "start": str(start)}
        days = request.days_from(max(start, self.product.first_day))
        spans = region.north - region.south, width_in_degrees(region)
        check_size(days.size, *(round(span / self.product.step) for span in spans))
        size = download_size(self.product, region, store.lacking(days).size)
        if size > LARGE_BYTES and not request.large:
            raise LargeDownload(f"This download is about {size / 1e9:,.0f} GB.")

        incomplete_before = store.incomplete
        if store.lacking(days, final=True).size:
            self.download(request, region, store, days)
        if store.incomplete - incomplete_before:  # ask once more for maps that came incomplete
            self.download(request, region, store, days)
        return _summarize(store, days, request.web.requests)


class StoredFile:
    """A download that is one NetCDF file, such as the depth. It can share a folder with maps.

    Parameters
    ----------
    request
        Without a region, that of the folder's maps is used, or else the file's.
    name
        The file's name in the folder.
    kind
        What the file holds, in a few words. A file of any other kind is never overwritten.
    """

    def __init__(self, request: Request, name: str, kind: str) -> None:
        self.path, self.kind = request.folder / name, kind
        check_file(self.path, kind)
        self.dataset = None
        if self.path.exists():
            self.dataset = xr.load_dataset(self.path, decode_timedelta=False)
        self.attrs = {} if self.dataset is None else self.dataset.attrs  # before this fetch
        asked = request.region
        if asked is None and (of_maps := stored_request(request.folder)):
            asked = parse_region(of_maps["region"])
        self.region = _choose_region(asked, self.attrs.get("region"), self.path)

    def write(self, dataset: xr.Dataset) -> xr.Dataset:
        """Replace the file with `dataset`, labelled with the region, and return that."""
        self.dataset = dataset.assign_attrs(region=str(self.region))
        write_dataset(self.path, self.kind, self.dataset)
        return self.dataset


def download_size(product: Product, region: Region, days: int) -> int:
    """About how many bytes the maps of so many days take, land included."""
    spans = region.north - region.south, width_in_degrees(region)
    return 4 * days * math.prod(max(round(span / product.step), 1) for span in spans)


def width_in_degrees(region: Region) -> float:
    """The degrees of longitude that a region spans, even if it crosses the dateline."""
    width = region.east - region.west
    return width + 360 if width < 0 else width


def _choose_region(asked: Region | None, stored: str | None, path: Path) -> Region:
    if asked is None:
        if stored is None:
            raise InputError("Give --region: a name, or west,east,south,north.")
        return parse_region(stored)
    if stored not in (None, str(asked)):
        raise InputError(f"{path} holds region {stored}, not {asked}. Choose another --out.")
    return asked


def _choose_start(request: Request, stored: str | None) -> np.datetime64:
    if request.period.start is None and stored is None:
        raise InputError(
            "Give --start. Two months are enough to forecast; heatwaves need ten years."
        )
    start = np.datetime64(stored) if request.period.start is None else request.period.start
    if start > request.today:
        raise InputError(f"The start, {start}, is in the future.")
    return start


def _summarize(store: MapStore, days: Dates, requests: int) -> Fetched:
    absent = np.setdiff1d(days, np.array(list(store.maps), "M8[D]"))
    if absent.size == days.size:
        period = Period(days[0], days[-1]) if days.size else "those dates"
        raise InputError(
            f"{store.product.name} has no data in region {store.request_attrs['region']} for "
            f"{period}: those days lie in a gap or outside its record, or the region is all land."
        )
    first, last = min(store.maps), max(store.maps)
    if (gaps := absent[(absent > first) & (absent < last)]).size:
        notice(f"The service had no map for {list_dates(gaps)}. A later fetch asks again.")
    if store.incomplete:
        notice(
            f"The maps of {list_dates(np.array(sorted(store.incomplete)))} lack part of the sea, "
            "so they are not final. A later fetch asks again."
        )
    return Fetched(
        str(store.folder),
        store.product.credit,
        requests,
        added=len(store.added),
        replaced=len(store.replaced),
        first=str(first),
        last=str(last),
        provisional=sum(not store.is_final(day) for day in store.maps),
        gaps=runs(gaps),
    )
