"""`offing fetch`: bring a folder of downloads up to date."""

import pkgutil
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from offing.errors import InputError
from offing.io.dates import DateLike, Period
from offing.io.files.finding import PathLike
from offing.io.regions import RegionLike, parse_region
from offing.io.writing.atomic import SCRATCH, check_file
from offing.sources.base import Fetched, Request, Source
from offing.sources.registry import PRODUCTS
from offing.sources.web import PAUSE, Web

__all__ = ["Fetched", "fetch"]


def fetch(
    product: str | Source,
    out: PathLike,
    region: RegionLike | None = None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    *,
    server: str | None = None,
    ncei: str | None = None,
    datasets: Sequence[str] | None = None,
    station: str | None = None,
    pause: float = PAUSE,
    large: bool = False,
) -> Fetched:
    """Download a product for a region, or bring an earlier download up to date.

    Only what the folder lacks is requested, so an interrupted fetch resumes where it stopped.
    Provisional days are replaced once the provider has published final ones.

    Parameters
    ----------
    product : str or Source
        "oisst", "crw", "mur" or "ostia" for temperature, "duacs" or "noaa-sla" for sea level,
        "weather", "guidance", "ndbc", "depth" or "storms". It can also be an instance of a source
        class that you wrote.
    out : path
        The folder. It holds one region of one product of daily maps, and any of the others.
    region : str or four numbers, optional
        A name such as "bohai", or west, east, south and north. By default, the folder's.
    start : date, optional
        The first day. By default, that of the folder's earlier fetch.
    end : date, optional
        The last day. By default, the newest that the provider has.
    server : str, optional
        The address of a mirror of the product's server.
    ncei : str, optional
        For "oisst", the address of a mirror of NCEI's daily files.
    datasets : sequence of str, optional
        For "duacs", the ids of the delayed-time and the near-real-time dataset. For
        "guidance", those of the temperature and the sea level, as far as they are fetched.
    station : str, optional
        For "ndbc", the station's id, such as "44013".
    pause : float
        The seconds to wait between requests.
    large : bool, default False
        Whether to allow a download of over 5 GB, which is otherwise refused with its size.

    Returns
    -------
    Fetched
        The `path` written, the `first` and `last` day stored, how many days were `added`,
        `replaced` or are still `provisional`, any `gaps`, and the provider's `credit`.

    Raises
    ------
    ServiceError
        If the service cannot be reached or keeps failing. What has arrived is kept.

    Examples
    --------
    Download two years of temperature, which needs a network connection:

    >>> import offing
    >>> offing.fetch("oisst", "bohai/", "bohai", "2023", "2024")  # doctest: +SKIP

    A source can also be a class of yours. This one serves a simulated sea:

    >>> import tempfile
    >>> from offing.sources.base import MapSource
    >>> from offing.sources.store import Product
    >>> class Simulated(MapSource):
    ...     product = Product("simulated", "A simulated sea", credit="Offing")
    ...     def download(self, request, region, store, days):
    ...         maps = offing.simulate_sea(days=30).sst.to_dataset()
    ...         store.add(maps.reindex(time=store.lacking(days)), final=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fetched = offing.fetch(Simulated(), folder, "-45,-37,30,36", "2020-09", "2020-09")
    >>> fetched.added, fetched.last
    (15, '2020-09-15')
    """
    source = create_source(product) if isinstance(product, str) else product
    folder, period = Path(out).expanduser(), Period.parse(start, end)
    box = None if region is None else parse_region(region)
    web = Web(folder / f"{SCRATCH}fetch", pause)
    with web.client, _locked(folder, web.scratch):
        return source.update(
            Request(folder, box, period, today(), web, server, ncei, datasets, station, large)
        )


def today() -> np.datetime64:
    """Today's date in UTC."""
    return np.datetime64("now", "D")


def create_source(product: str) -> Source:
    """The source of a product, by its name."""
    if product not in PRODUCTS:
        raise InputError(f"Cannot fetch {product!r}. Choose one of: {', '.join(PRODUCTS)}.")
    source: Source = pkgutil.resolve_name(PRODUCTS[product])()
    return source


@contextmanager
def _locked(folder: Path, scratch: Path) -> Iterator[None]:
    """Keep other fetches out of a folder, and keep the folder `scratch` in it for that long."""
    check_file(folder / "download", "download")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / f"{SCRATCH}fetch.lock", blocking=False):
            try:
                yield
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another fetch is writing to {folder}. Wait for it to end.") from None
