"""Reads pages over HTTP, with time limits and a few retries. No message shows a URL's query."""

import ssl
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from control_plane.clients.deadline import within
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError

ATTEMPTS = 3
MAX_BYTES = 64 * 2**20
UNTRUSTED = "its certificate is not trusted; if a private authority signed it, name its PEM file in SSL_CERT_FILE"
_RETRY = Retry(
    total=ATTEMPTS - 1,
    backoff_factor=0.25,
    status_forcelist={408, 429, *range(500, 600)},
    respect_retry_after_header=False,
    raise_on_status=False,
)
_HINTS = {
    403: ", which from S3 means missing or forbidden: it hides missing files from those who may not list the "
    "bucket. Check the upload, the bucket's policy and any signature's expiry",
    404: ": nothing is there. Check the address and the upload",
    416: ": the file is empty",
}


@dataclass(frozen=True, kw_only=True)
class Page:
    url: str
    content_type: str
    body: bytes


class _SystemTrust(HTTPAdapter):
    """Trusts the authorities of the system, SSL_CERT_FILE and SSL_CERT_DIR. requests adds its own to them."""

    _context: ssl.SSLContext | None = None

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if self._context is None:
            self._context = ssl.create_default_context()
        return host, {**pool, "ssl_context": self._context}


def new_session(retry: Retry) -> requests.Session:
    """Make the session that every client sends its requests through."""
    session = requests.Session()
    session.mount("https://", _SystemTrust(max_retries=retry))
    session.mount("http://", HTTPAdapter(max_retries=retry))
    session.auth = lambda request: request  # Without one, requests would send what ~/.netrc holds.
    return session


def is_untrusted(error: Exception) -> bool:
    """Say whether a request failed because the server's certificate could not be verified."""
    return isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error)


def is_timeout(error: Exception) -> bool:
    """Say whether a request failed because the server was too slow."""
    return isinstance(error, requests.Timeout) or "timed out" in str(error)


def fetch(url: str, *, timeout: float = 10, accept: str = "*/*", first_byte: bool = False) -> Page:
    """Read a page. `first_byte` probes with a ranged GET, because a URL presigned for GET refuses HEAD."""
    headers = {"Accept": accept}
    if first_byte:
        headers |= {"Range": "bytes=0-0", "Accept-Encoding": "identity"}
    # Each attempt may use up `timeout`, and the body needs time of its own.
    seconds = (ATTEMPTS + 2) * timeout + 1
    return within(seconds, hide_secrets(url), lambda: _get(url, headers, timeout, first_byte))


def _get(url: str, headers: dict[str, str], timeout: float, first_byte: bool) -> Page:
    shown = hide_secrets(url)
    try:
        # urllib3 retries only until an answer starts, and not one that breaks off.
        for _ in range(ATTEMPTS - 1):
            with suppress(requests.exceptions.ChunkedEncodingError, urllib3.exceptions.ProtocolError):
                return _get_once(url, headers, timeout, first_byte)
        return _get_once(url, headers, timeout, first_byte)
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        # The library's own message quotes the query.
        cause = type(error).__name__
        if is_untrusted(error):
            cause = UNTRUSTED
        elif is_timeout(error):
            cause = f"no answer within {timeout:g} seconds"
        raise ServiceError(f"{shown} cannot be reached ({cause})") from None


def _get_once(url: str, headers: dict[str, str], timeout: float, first_byte: bool) -> Page:
    shown = hide_secrets(url)
    with new_session(_RETRY) as session, session.get(url, headers=headers, timeout=timeout, stream=True) as response:
        status = response.status_code
        if status not in (200, 206):
            raise ServiceError(f"{shown} answered {status}{_HINTS.get(status, '')}", status)
        body = _first_byte(response, shown) if first_byte else _whole_body(response, shown)
        return Page(url=response.url, content_type=response.headers.get("Content-Type", "").lower(), body=body)


def _first_byte(response: requests.Response, shown: str) -> bytes:
    # A store sends a file that was uploaded gzip-encoded as it is, and one byte of that decodes to nothing.
    byte = response.raw.read(1, decode_content=False)
    if not byte:
        raise ServiceError(f"{shown} answered {response.status_code}{_HINTS[416]}", response.status_code)
    return byte


def _whole_body(response: requests.Response, shown: str) -> bytes:
    body = bytearray()
    for chunk in response.iter_content(2**16):
        body += chunk
        if len(body) > MAX_BYTES:
            raise ServiceError(f"{shown} is larger than {MAX_BYTES // 2**20} MiB", response.status_code)
    return bytes(body)
