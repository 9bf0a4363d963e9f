"""Requests to outside services: one at a time, with a pause between them, retries and back-off."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import httpx
import tenacity

from offing.errors import InputError, ServiceError
from offing.progress import step
from offing.version import __version__

Result = TypeVar("Result")

PAUSE = 2.0  # seconds between requests, as ERDDAP asks
ATTEMPTS, LONGEST_WAIT = 6, 120
COSTLY_ATTEMPTS = 2  # of a request that timed out or was too large; more risk ERDDAP's blacklist
TIMEOUT = httpx.Timeout(180, connect=4)  # ERDDAP queues a request for up to 120 s
MAX_REPLY = 2**31  # bytes


class Passing(ServiceError):
    """A failure that may pass, so the request is worth repeating."""

    def __init__(self, message: str, attempts: int = ATTEMPTS) -> None:
        super().__init__(message)
        self.attempts, self.retry_after = attempts, 0.0


class TooMuch(Passing):
    """A smaller request may succeed."""


class Updating(TooMuch):
    """The service is remaking its newest days. A request that ends before them succeeds."""


class Absent(ServiceError):
    """The service does not have it."""


class Unreachable(ServiceError):
    pass


class Web:
    def __init__(self, pause: float = PAUSE) -> None:
        if not 0 <= pause <= LONGEST_WAIT:
            raise InputError(f"The pause must be 0 to {LONGEST_WAIT} seconds, not {pause}.")
        headers = {"User-Agent": f"offing/{__version__} (sea surface forecasts; Python)"}
        self.client = httpx.Client(headers=headers, timeout=TIMEOUT, follow_redirects=True)
        self.pause, self.requests, self._free_at = pause, 0, 0.0
        self._answered: set[str] = set()

    def persist(self, attempt: Callable[[], Result], *, splittable: bool = False) -> Result:
        """Repeat an attempt while its failure may pass. A large one is split instead."""

        def failure(state: tenacity.RetryCallState) -> Passing:
            error = state.outcome.exception() if state.outcome else None
            assert isinstance(error, Passing)
            return error

        def wait(state: tenacity.RetryCallState) -> float:
            seconds = max(self.pause * 2**state.attempt_number, failure(state).retry_after)
            return float(min(seconds, LONGEST_WAIT))

        def stop(state: tenacity.RetryCallState) -> bool:
            if splittable and isinstance(failure(state), TooMuch):
                self.rest(wait(state))  # before the smaller request
                return True
            return state.attempt_number >= failure(state).attempts

        return tenacity.Retrying(
            stop=stop,
            wait=wait,
            retry=tenacity.retry_if_exception_type(Passing),
            before_sleep=lambda state: step(f"Waiting to try again: {failure(state)}"),
            reraise=True,
        )(attempt)

    def rest(self, seconds: float) -> None:
        """Send nothing for so long, if that is longer than the pause."""
        self._free_at = max(self._free_at, time.monotonic() + seconds)

    def download(self, url: str, target: Path, since: str = "") -> httpx.Response:
        """One attempt. With `since`, a `Last-Modified` date, an unchanged file gives status 304."""
        host = _host(url)
        time.sleep(max(0, self._free_at - time.monotonic()))
        self.requests += 1
        logging.getLogger("httpx").addFilter(_silence)  # it logs whole addresses, keys and all
        try:
            headers = {"If-Modified-Since": since} if since else {}
            with self.client.stream("GET", url, headers=headers) as reply:
                self._answered.add(host)
                if reply.is_error:
                    raise _refusal(host, reply)
                with target.open("wb") as file:
                    for block in reply.iter_bytes():
                        if file.write(block) + file.tell() > MAX_REPLY:
                            raise ServiceError(f"{host} sent over {MAX_REPLY >> 30} GB.")
                return reply
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            # Once a service has answered, a failure to connect is more likely a hiccup.
            kind = Passing if host in self._answered else Unreachable
            raise kind(f"Cannot reach {host}. Check the network connection.") from None
        except httpx.TimeoutException:
            raise TooMuch(f"{host} did not answer in time.", COSTLY_ATTEMPTS) from None
        except httpx.HTTPError:
            raise Passing(f"The reply from {host} was cut off.") from None
        finally:
            logging.getLogger("httpx").removeFilter(_silence)
            self._free_at = time.monotonic() + self.pause


def _silence(record: logging.LogRecord) -> bool:
    return False


def _host(url: str) -> str:
    """All of an address that a message may show: the rest can hold a password or a key."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError("A server's address must be like https://host/path.")
    return address.host


def _refusal(host: str, reply: httpx.Response) -> ServiceError:
    """ERDDAP and Open-Meteo each explain themselves in a quoted string."""
    body, status = next(reply.iter_text(4000), ""), reply.status_code
    told = re.search(r'(?:message=|"reason": ?)"(.*)"', body)
    reason = " ".join(told[1].split())[:300] if told else reply.reason_phrase
    message = f"{host} answered {status}: {reason}".rstrip(". ") + "."
    if status == 404 and "unknown datasetID" not in reason:
        return Absent(message)
    if status == 403 and "blacklist" in reason:
        return ServiceError(f"{message} Ask the server's keepers to lift that, or use a mirror.")
    if status == 429 and re.match("Hourly|Daily", reason):
        return ServiceError(f"{message} What has come so far is kept.")
    if status not in (404, 408, 413, 429) and status < 500:
        return ServiceError(message)
    kind = TooMuch if status in (408, 413, 502, 504) else Passing
    error = kind(message, COSTLY_ATTEMPTS if status in (408, 413) else ATTEMPTS)
    error.retry_after = 61.0 * reason.startswith("Minutely")
    if (after := reply.headers.get("Retry-After", "")).isdigit():
        error.retry_after = float(after)
    return error
