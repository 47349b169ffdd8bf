"""HTTP transfers that wait, retry and resume."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader, MaxRetryError, ProtocolError, ReadTimeoutError
from urllib3.util import Retry

from crosscohort.errors import DataUnavailable, UserError

TIMEOUT_SECONDS = (10.0, 60.0)
"""To connect, and between two pieces of the answer."""
RETRY = Retry(total=5, backoff_factor=1, status_forcelist=(408, 429, 500, 502, 503, 504))
LONGEST_WAIT_SECONDS = 300
BARRED = (401, 403, 407, 451)

T = TypeVar("T")
# A host that took a request and then fails has broken off. It is not out of reach.
_reached: set[str] = set()


class Damaged(requests.RequestException):
    """What arrived is short or wrong, and may be whole on another try."""


def get(url: str, **options: Any) -> requests.Response:
    """One request, to be made within `patiently`."""
    response = requests.get(url, timeout=TIMEOUT_SECONDS, **options)
    if response.status_code not in BARRED or _is_throttled(response):
        _reached.add(urlsplit(url).netloc)
    if not response.ok:
        response.close()
    response.raise_for_status()
    return response


def resume(url: str, path: Path) -> None:
    """Fetch what `path` still lacks of `url`."""
    headers = {"Accept-Encoding": "identity"}
    if path.exists() and path.stat().st_size:
        headers["Range"] = f"bytes={path.stat().st_size}-"
    response = get(url, headers=headers, stream=True)
    # A server that ignores Range answers 200, with the whole file.
    with response, path.open("ab" if response.status_code == 206 else "wb") as stream:
        stream.writelines(response.iter_content(1 << 16))


def patiently(action: Callable[[], T], url: str) -> T:
    """Repeat a transfer from `url` through failures that may pass, honouring Retry-After.

    Raises DataUnavailable only if the host cannot be reached or bars access, else UserError.
    """
    retry, host = RETRY, urlsplit(url).netloc
    while True:
        try:
            return action()
        except requests.RequestException as error:
            response, cause = error.response, _cause(error)
            # requests wraps a failure to connect in MaxRetryError, and these it does not.
            if error.args and isinstance(error.args[0], ProtocolError | ReadTimeoutError):
                _reached.add(host)
        # Someone with no network should not wait through every pause.
        if host not in _reached and (response is not None or retry.history):
            raise DataUnavailable(f"Could not get {url} ({cause}).")
        wait = _wait_asked(response)
        if wait > LONGEST_WAIT_SECONDS:
            raise UserError(f"Could not get {url} ({cause}: asked to wait {wait:,.0f} seconds).")
        if response is not None and not _may_pass(response):
            raise UserError(f"Could not get {url} ({cause}).")
        try:
            retry = retry.increment()
        except MaxRetryError:
            raise UserError(f"Could not get {url} ({cause}).") from None
        retry.sleep(response.raw if response is not None and wait else None)


def _cause(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"status {error.response.status_code}"
    return str(error) if isinstance(error, Damaged) else type(error).__name__


def _is_throttled(response: requests.Response) -> bool:
    """GitHub can answer 403, not 429, to too many requests."""
    return "Retry-After" in response.headers or response.headers.get("X-RateLimit-Remaining") == "0"


def _may_pass(response: requests.Response) -> bool:
    status = response.status_code
    return RETRY.is_retry("GET", status) or (status == 403 and _is_throttled(response))


def _wait_asked(response: requests.Response | None) -> float:
    with suppress(InvalidHeader):
        return (response is not None and RETRY.get_retry_after(response.raw)) or 0.0
    return 0.0
