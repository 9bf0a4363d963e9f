"""Requests to outside services: one at a time, with a pause between them, retries and back-off."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast

import httpx
import tenacity

from offing.errors import InputError, ServiceError
from offing.progress import step
from offing.version import __version__

PAUSE = 2.0  # seconds between requests, as ERDDAP's documentation suggests

# Both are chosen by judgement. With the default pause, six attempts span two minutes.
ATTEMPTS = 6
MAX_WAIT = 120  # seconds

# For a request that timed out or was too large. ERDDAP blacklists those who keep repeating one.
COSTLY_ATTEMPTS = 2

TIMEOUT = httpx.Timeout(180, connect=4)  # seconds; ERDDAP queues a request for up to 120
MAX_REPLY_BYTES = 2**31  # ERDDAP's own limit for a NetCDF file
MINUTE_LIMIT_WAIT = 61  # seconds; Open-Meteo resets its count of calls each minute


class TransientError(ServiceError):
    """A failure that may not last, so the request is sent up to `attempts` times in all."""

    def __init__(self, message: str, attempts: int = ATTEMPTS) -> None:
        super().__init__(message)
        self.attempts = attempts


class RequestTooLarge(TransientError):
    """A smaller request may succeed."""


class DatasetUpdating(RequestTooLarge):
    """The service is reprocessing its newest days. A request that ends before them succeeds."""


class NotFound(ServiceError):
    """The service does not have what was asked for."""


class Forbidden(ServiceError):
    """The service refuses this user."""


class Reply(NamedTuple):
    """A downloaded file. The next download may overwrite it."""

    path: Path
    unchanged: bool  # the server sent nothing, as the file has not changed since the given date
    last_modified: str


class Web:
    """An HTTP client that paces and counts its requests, and saves replies in `scratch`."""

    def __init__(self, scratch: Path, pause: float = PAUSE, most_attempts: int = ATTEMPTS) -> None:
        if not 0 <= pause <= MAX_WAIT:
            raise InputError(f"The pause must be 0 to {MAX_WAIT} seconds, not {pause}.")
        headers = {"User-Agent": f"offing/{__version__} (sea surface forecasts; Python)"}
        self.client = httpx.Client(headers=headers, timeout=TIMEOUT, follow_redirects=True)
        self.scratch, self.pause, self.requests = scratch, pause, 0
        self.most_attempts, self._next_request_at = most_attempts, 0.0
        self._hosts_reached: set[str] = set()

    def retry[Result](self, action: Callable[[], Result], *, splittable: bool = False) -> Result:
        """Call `action` until it raises no `TransientError`, waiting twice as long each time.

        If the request is `splittable`, `RequestTooLarge` is raised at once for the caller to split.
        """
        never_repeated = RequestTooLarge if splittable else ()
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError)
            & tenacity.retry_if_not_exception_type(never_repeated),
            stop=lambda state: (
                state.attempt_number >= min(_last_error(state).attempts, self.most_attempts)
            ),
            wait=tenacity.wait_exponential(2 * self.pause, MAX_WAIT),
            before_sleep=lambda state: step(f"Waiting to try again: {_last_error(state)}"),
            reraise=True,
        )(action)

    def delay_next_request(self, seconds: float) -> None:
        """Send nothing for at least so long."""
        self._next_request_at = max(self._next_request_at, time.monotonic() + seconds)

    def download(self, url: str, suffix: str = ".nc", modified_since: str = "") -> Reply:
        """Make one attempt to save a URL to a file whose name ends in `suffix`.

        `modified_since` is the `last_modified` of an earlier reply, to skip an unchanged file.
        """
        host, path = _host(url), self.scratch / f"reply{suffix}"
        headers = {"If-Modified-Since": modified_since} if modified_since else {}
        time.sleep(max(0, self._next_request_at - time.monotonic()))
        self.requests += 1
        logging.getLogger("httpx").addFilter(_drop_log_record)  # it logs URLs, which can hold keys
        try:
            with self.client.stream("GET", url, headers=headers) as response:
                self._hosts_reached.add(host)
                if response.is_error:
                    raise self._error_for(host, response)
                with path.open("wb") as file:
                    for block in response.iter_bytes():
                        file.write(block)
                        if file.tell() > MAX_REPLY_BYTES:
                            raise ServiceError(f"{host} sent over {MAX_REPLY_BYTES >> 30} GB.")
                unchanged = response.status_code == httpx.codes.NOT_MODIFIED
                return Reply(path, unchanged, response.headers.get("Last-Modified", ""))
        except httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError:
            # A host that has already answered is probably only briefly out of reach.
            kind = TransientError if host in self._hosts_reached else ServiceError
            raise kind(f"Cannot reach {host}. Check the network connection.") from None
        except httpx.TimeoutException:
            raise RequestTooLarge(f"{host} did not answer in time.", COSTLY_ATTEMPTS) from None
        except httpx.HTTPError:
            raise TransientError(f"The reply from {host} was cut off.") from None
        finally:
            logging.getLogger("httpx").removeFilter(_drop_log_record)
            self.delay_next_request(self.pause)

    def _error_for(self, host: str, response: httpx.Response) -> ServiceError:
        """The error that an HTTP status stands for. Any wait that the reply asks for is kept."""
        status = response.status_code
        # ERDDAP and Open-Meteo each give their reason in a quoted string.
        quoted = re.search(r'(?:message=|"reason": ?)"(.*)"', next(response.iter_text(4000), ""))
        reason = " ".join(quoted[1].split())[:300] if quoted else response.reason_phrase
        message = f"{host} answered {status}: {reason}".rstrip(". ") + "."
        if status == 404 and "unknown datasetID" not in reason:  # ERDDAP's ids drop out for a while
            return NotFound(message)
        if status == 403:
            advice = " Ask its administrators to lift that, or use a mirror."
            return Forbidden(message + advice if "blacklist" in reason else message)
        if status == 429 and reason.startswith(("Hourly", "Daily")):
            return ServiceError(f"{message} What has arrived is kept. Run the fetch again later.")
        if status not in (404, 408, 413, 429) and status < 500:
            return ServiceError(message)
        if (seconds := response.headers.get("Retry-After", "")).isdecimal():
            self.delay_next_request(min(int(seconds), MAX_WAIT))
        elif reason.startswith("Minutely"):
            self.delay_next_request(MINUTE_LIMIT_WAIT)
        if status in (408, 413):
            return RequestTooLarge(message, COSTLY_ATTEMPTS)
        return RequestTooLarge(message) if status in (502, 504) else TransientError(message)


def _last_error(state: tenacity.RetryCallState) -> TransientError:
    return cast(TransientError, state.outcome and state.outcome.exception())


def _drop_log_record(record: logging.LogRecord) -> bool:
    return False


def _host(url: str) -> str:
    """The only part of a URL that a message may show: the rest can hold a password or a key."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError("A server's address must be like https://host/path.")
    return address.host
