"""`offing fetch`: bring a folder of downloads up to date."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from filelock import FileLock, Timeout

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.dates import DAY, DateLike, Dates, Period, list_dates, runs
from offing.io.files.finding import PathLike
from offing.io.regions import Region, RegionLike, parse_region
from offing.io.writing.atomic import SCRATCH, check_file, write_dataset
from offing.progress import notice
from offing.sources import altimetry, ibtracs, oisst, open_meteo, relief, weather_store
from offing.sources.erddap import COASTWATCH_WEST, Box
from offing.sources.store import Store, request_of_maps
from offing.sources.web import PAUSE, Web

MAPS = {product.name: product for product in (oisst.OISST, altimetry.DUACS, altimetry.NOAA_SLA)}
PRODUCTS = (*MAPS, "depth", "storms", "weather")

EARLIEST = np.datetime64("1840-01-01")


@dataclass
class Fetched:
    """What a fetch did, and what its folder or file now holds."""

    path: str
    credit: str
    requests: int
    added: int = 0  # days, or a storm's fixes
    replaced: int = 0
    first: str | None = None
    last: str | None = None
    provisional: int = 0  # days that a later fetch will replace
    gaps: list[str] = field(default_factory=list)


def fetch(
    product: str,
    out: PathLike,
    region: RegionLike | None = None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    *,
    server: str | None = None,
    ncei: str = oisst.NCEI,
    datasets: Sequence[str] = altimetry.DUACS_DATASETS,
    pause: float = PAUSE,
) -> Fetched:
    """Download what the folder `out` lacks of `oisst`, `duacs`, `noaa-sla`, `depth`, `storms` or
    `weather`.

    `region` and `start` are by default those of the folder's first fetch, and `end` is today.
    `server` and `ncei` name mirrors, and `datasets` DUACS's delayed-time and near-real-time ids.
    """
    if product not in PRODUCTS:
        raise InputError(f"Cannot fetch {product!r}. Choose one of: {', '.join(PRODUCTS)}.")
    folder, period = Path(out).expanduser(), Period.parse(start, end)
    box = None if region is None else parse_region(region)
    with closing((web := Web(pause)).client), _alone_in(folder) as scratch:
        if product not in MAPS and box is None:
            box = parse_region(held["region"]) if (held := request_of_maps(folder)) else None
        if product == "depth":
            return _depth(web, scratch, folder / "depth.nc", box, server or COASTWATCH_WEST)
        if product == "storms":
            return _storms(
                web, scratch, folder / "storms.nc", box, period, server or ibtracs.IBTRACS
            )
        if product == "weather":
            return _weather(web, scratch, folder, box, period, server)
        store = Store.open(folder, MAPS[product], today())
        box, days = _request(store, box, period)
        if product == "oisst":
            erddap = server or COASTWATCH_WEST
            update = partial(
                oisst.fetch_oisst, web, scratch, store, Box.of(box), days, erddap, ncei
            )
        elif product == "noaa-sla":
            erddap = server or altimetry.COASTWATCH
            update = partial(
                altimetry.fetch_noaa_sla, web, scratch, store, Box.of(box), days, erddap
            )
        else:
            update = partial(altimetry.fetch_duacs, web, store, box, days, tuple(datasets))
        incomplete_before = store.incomplete
        update()
        if store.incomplete - incomplete_before:
            update()
    return _account(store, days, web.requests)


def today() -> np.datetime64:
    return np.datetime64("now", "D")  # in UTC


@contextmanager
def _alone_in(folder: Path) -> Iterator[Path]:
    """Hold a folder against other fetches, and give a path in it for replies."""
    check_file(folder / "download", "download")
    scratch = folder / f"{SCRATCH}fetch"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / f"{SCRATCH}fetch.lock", blocking=False):
            try:
                yield scratch / "reply.nc"
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another fetch is writing to {folder}. Wait for it to end.") from None


def _region(asked: Region | None, held: str | None, path: Path) -> Region:
    if asked is None and held is None:
        raise InputError("Give --region: a name, or west,east,south,north.")
    if asked is not None and held not in (None, str(asked)):
        raise InputError(f"{path} holds region {held}, not {asked}. Choose another --out.")
    return asked or parse_region(str(held))


def _request(store: Store, region: Region | None, period: Period) -> tuple[Region, Dates]:
    region = _region(region, store.request.get("region"), store.folder)
    if period.start is None and not store.request:
        raise InputError(
            "Give --start. Two months are enough to forecast; heatwaves need ten years."
        )
    start = np.datetime64(store.request["start"]) if period.start is None else period.start
    if start > today():
        raise InputError(f"The start, {start}, is in the future.")
    days = np.arange(
        max(start, EARLIEST), min(today(), today() if period.end is None else period.end) + DAY
    )
    check_size(days.size, *(axis.size for axis in Box.of(region)))
    store.request = {"region": str(region), "start": str(start)}
    return region, days


def _account(store: Store, days: Dates, requests: int) -> Fetched:
    if (missing := store.absent(days)).size == days.size:
        period = Period(days[0], days[-1]) if days.size else "those dates"
        raise InputError(
            f"{store.product.name} has no data in region {store.request['region']} for {period}: "
            "those days lie in a gap or outside its record, or the region is all land."
        )
    first, last = min(store.held), max(store.held)
    if (gaps := missing[(missing > first) & (missing < last)]).size:
        notice(f"No map could be had for {list_dates(gaps)}. A later fetch asks again.")
    if store.incomplete:
        notice(
            f"The maps of {list_dates(np.array(sorted(store.incomplete)))} lack part of the sea, "
            "so they are not final. A later fetch asks again."
        )
    counts = len(store.added), len(store.replaced)
    provisional = sum(not store.is_final(day) for day in store.held)
    span = str(first), str(last)
    return Fetched(
        str(store.folder), store.product.credit, requests, *counts, *span, provisional, runs(gaps)
    )


def _held(path: Path, kind: str) -> xr.Dataset | None:
    check_file(path, kind)
    return xr.load_dataset(path) if path.exists() else None


def _depth(web: Web, scratch: Path, path: Path, asked: Region | None, server: str) -> Fetched:
    held = _held(path, "map of depth")
    region = _region(asked, None if held is None else held.attrs["region"], path)
    if held is None:
        found = relief.fetch_relief(web, scratch, region, server)
        write_dataset(path, "map of depth", found.assign_attrs(region=str(region)))
    return Fetched(str(path), relief.CREDIT, web.requests, int(held is None))


def _storms(
    web: Web, scratch: Path, path: Path, asked: Region | None, period: Period, server: str
) -> Fetched:
    """The end of the period is passed over, so that the file never has a hole in it."""
    held = _held(path, "set of storms")
    region = _region(asked, None if held is None else held.attrs["region"], path)
    starts = [period.start, None if held is None else np.datetime64(held.attrs["start"])]
    start = min((day for day in starts if day is not None), default=np.datetime64("1980-01-01"))
    before = 0 if held is None else held.sizes["fix"]
    found = ibtracs.fetch_storms(web, scratch, held, region, Period(start), today(), server)
    if found is not None:
        write_dataset(
            path, "set of storms", found.assign_attrs(region=str(region), start=str(start))
        )
    added = 0 if found is None else max(found.sizes["fix"] - before, 0)
    return Fetched(str(path), ibtracs.CREDIT, web.requests, added)


def _weather(
    web: Web, scratch: Path, folder: Path, asked: Region | None, period: Period, server: str | None
) -> Fetched:
    held = weather_store.held_weather(path := folder / weather_store.PAST)
    before = {} if held is None else held.attrs
    region = _region(asked, before.get("region"), path)
    first = (
        period.start
        if period.start is not None
        else (before or request_of_maps(folder)).get("start")
    )
    if first is None:
        raise InputError("Give --start: the first day of the sea's record.")
    start, end = (
        max(np.datetime64(first), oisst.FIRST_DAY),
        today() if period.end is None else period.end,
    )
    if start >= today() or start > end:
        raise InputError(f"There is no past weather to fetch from {start} on.")
    service, days = (
        open_meteo.OpenMeteo(web, scratch, region, server),
        np.arange(start, min(end, today()) + DAY),
    )
    past = weather_store.update_weather(
        service, folder, days, today(), {"region": str(region), "start": str(start)}
    )
    dates, added = (
        past["time"].to_numpy().astype("M8[D]"),
        past.sizes["time"] - (held.sizes["time"] if held else 0),
    )
    if not dates.size:
        raise InputError(f"Open-Meteo has no weather yet for the days from {start}.")
    span, provisional = (str(dates[0]), str(dates[-1])), int((past["final"] == 0).sum())
    return Fetched(str(path), open_meteo.CREDIT, web.requests, added, 0, *span, provisional)
