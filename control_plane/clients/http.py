"""Plain HTTP reads with time-outs and bounded retries. Messages never show a URL's query."""

import time
from dataclasses import dataclass

import requests

from control_plane.clients.deadline import within
from control_plane.common.escaping import hide_queries
from control_plane.errors import ServiceError

ATTEMPTS = 3
MAX_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Page:
    url: str
    content_type: str
    body: bytes


def fetch(url: str, *, timeout: float = 10, accept: str = "*/*", first_byte: bool = False) -> Page:
    """`first_byte` probes with a ranged GET, because a URL presigned for GET refuses HEAD."""
    headers = {"Accept": accept} | ({"Range": "bytes=0-0"} if first_byte else {})
    attempt = 1  # Not urllib3's Retry: that stops at the headers, so a page that is cut short would get one try.
    while True:
        try:
            return within(3 * timeout, hide_queries(url), lambda: _get(url, headers, timeout, first_byte))
        except ServiceError as error:
            lasting = error.status is not None and error.status < 500 and error.status not in (408, 429)
            if lasting or attempt == ATTEMPTS:
                raise
        time.sleep(0.25 * attempt)
        attempt += 1


def _get(url: str, headers: dict[str, str], timeout: float, first_byte: bool) -> Page:
    shown = hide_queries(url)
    try:
        # An auth that does nothing keeps requests from sending what ~/.netrc holds.
        with requests.get(url, headers=headers, timeout=timeout, stream=True, auth=lambda r: r) as response:
            if (status := response.status_code) not in (200, 206):
                raise ServiceError(f"{shown} answered {status}{_HINTS.get(status, '')}", status)
            body = bytearray()
            for chunk in response.iter_content(1 if first_byte else 2**16):
                body += chunk
                if first_byte:
                    break
                if len(body) > MAX_BYTES:
                    raise ServiceError(f"{shown} is larger than {MAX_BYTES // 2**20} MiB", status)
            if first_byte and not body:
                raise ServiceError(f"{shown} answered {status}{_HINTS[416]}", status)
            return Page(response.url, response.headers.get("Content-Type", "").lower(), bytes(body))
    except (OSError, ValueError) as error:
        # The library's own message quotes the query.
        slow = isinstance(error, requests.Timeout) or "timed out" in str(error)
        cause = f"no answer within {timeout:g} seconds" if slow else type(error).__name__
        raise ServiceError(f"{shown} cannot be reached ({cause})") from None


_HINTS = {
    403: ", which from S3 means missing or forbidden: it hides missing files from those who may not list the "
    "bucket. Check the upload, the bucket's policy and any signature's expiry",
    404: ": nothing is there. Check the address and the upload",
    416: ": the file is empty",
}
