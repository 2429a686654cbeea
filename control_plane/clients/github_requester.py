"""Sends requests through PyGithub, and guards the cases in which it would go on for ever or report a false success."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urljoin, urlsplit

import requests
from github import Auth
from github.PaginatedList import PaginatedList
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from control_plane.clients.github_refusals import BAD_REDIRECT, Token, refusal
from control_plane.clients.http import ATTEMPTS, UNTRUSTED, fetch, is_timeout, is_untrusted, new_session
from control_plane.errors import ServiceError

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 15
MAX_WAIT_SECONDS = 5  # A rate limit that lasts longer is reported, and not waited for.
MAX_PAGES = 200
MAX_REDIRECTS = 3
WRITE_PAUSE_SECONDS = 1  # GitHub asks for this pause between writes.
NOT_READY = 202


@dataclass(frozen=True, kw_only=True)
class Reply:
    headers: dict[str, str]  # The names are in lower case.
    data: Any


class _ReadRetry(Retry):
    """Takes the place of PyGithub's GithubRetry, which sleeps for as long as a Retry-After header says."""

    RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})

    def increment(self, method: Any = None, url: Any = None, response: Any = None, *args: Any, **kwargs: Any) -> Any:
        if response is not None and (self.get_retry_after(response) or 0) > MAX_WAIT_SECONDS:
            raise MaxRetryError(kwargs["_pool"], url)  # urllib3 then hands the response on.
        return super().increment(method, url, response, *args, **kwargs)


_RETRY = _ReadRetry(
    total=ATTEMPTS - 1,
    other=0,  # Such an error may come after a write has arrived.
    backoff_factor=0.25,
    allowed_methods={"GET"},
    status_forcelist={NOT_READY, *range(500, 600)},
    raise_on_status=False,
)


class _EndlessAnswers(Exception):
    """GitHub keeps giving an answer that PyGithub would follow up without limit."""

    def __init__(self, status: int) -> None:
        self.status = status


def _bounded_session() -> requests.Session:
    """Make a session that trusts the machine's authorities, and that ends PyGithub's loops over 202 and 301."""
    redirects_in_a_row = 0

    def stop_loops(response: requests.Response, **_: Any) -> None:
        nonlocal redirects_in_a_row
        status = response.status_code
        redirects_in_a_row = redirects_in_a_row + 1 if status == 301 else 0
        is_still_not_ready = status == NOT_READY and response.request.method == "GET"
        if is_still_not_ready or redirects_in_a_row > MAX_REDIRECTS:
            redirects_in_a_row = 0
            raise _EndlessAnswers(status)

    session = new_session(_RETRY)
    session.hooks["response"].append(stop_loops)
    return session


class _HttpConnection(HTTPRequestsConnectionClass):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.session = _bounded_session()


class _HttpsConnection(HTTPSRequestsConnectionClass):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.session = _bounded_session()


class GuardedRequester(Requester):
    """Asks only the server at `api_url`: of any other address, PyGithub is left to use the path alone."""

    # `injectConnectionClasses` sets these too, but also makes PyGithub open a new connection for each request.
    _Requester__httpConnectionClass = _HttpConnection
    _Requester__httpsConnectionClass = _HttpsConnection

    def __init__(self, api_url: str, token: Token) -> None:
        is_real_github = api_url.startswith("https:")
        super().__init__(
            auth=Auth.Token(token.secret) if token.secret else None,
            base_url=api_url,
            api_version=API_VERSION,
            user_agent="control-plane",
            timeout=TIMEOUT_SECONDS,
            seconds_between_writes=WRITE_PAUSE_SECONDS if is_real_github else None,
            per_page=100,
            verify=True,
            retry=None,  # The session has its own.
            pool_size=None,
        )
        self.injectLogger(logging.getLogger(__name__))  # PyGithub's own logger prints to standard error.
        self._token = token

    def ask(self, method: str, url: str, query: dict[str, Any] | None = None, body: Any = None) -> Reply:
        """Send a request, and return its answer only if that is a success."""
        request = f"{method} {self._path_of(url)}"
        status, headers, text = self._send(request, method, url, query, body)
        if not 200 <= status < 300:
            raise refusal(request, status, headers, text, self._token)
        try:
            return Reply(headers=headers, data=json.loads(text or "null"))
        except (ValueError, RecursionError):
            raise ServiceError(f"GitHub's answer to {request} cannot be read") from None

    def list_items(self, path: str, key: str, query: dict[str, Any]) -> Iterator[Any]:
        """Yield the items of every page of a list. `key` holds them if a page is an object."""
        checker = _PageChecker(self, path, key)
        try:
            yield from PaginatedList(cast(Any, _plain_item), cast(Requester, checker), path, query, list_item=key)
        except ValueError:
            raise ServiceError(f"GitHub's link to the next page of {path} cannot be read") from None

    def download(self, path: str) -> bytes:
        """Return the file that `path` redirects to. That address is signed, and is asked without the token."""
        request = f"GET {path}"
        status, headers, text = self._send(request, "GET", path, None, None)
        if status != 302 and not 200 <= status < 300:
            raise refusal(request, status, headers, text, self._token)
        address = headers.get("location", "")
        if not address.startswith(("https://", f"{self.scheme}://")):
            raise ServiceError(f"GitHub's answer to {request} names no secure address to download from")
        return fetch(address).body

    def _send(
        self, request: str, method: str, url: str, query: dict[str, Any] | None, body: Any
    ) -> tuple[int, dict[str, str], str]:
        """Return an answer's status, headers and text. `request` names the request in errors."""
        try:
            return self._read_whole(method, url, query, body)
        except _EndlessAnswers as error:
            raise ServiceError(f"GitHub kept answering {error.status} to {request}") from None
        except RuntimeError:  # PyGithub raises this for a 301 that leads to another server, or to itself.
            raise ServiceError(f"GitHub answered 301 to {request}: {BAD_REDIRECT}", 301) from None
        except (ValueError, OverflowError):
            raise ServiceError(f"GitHub's answer to {request} cannot be read") from None
        except OSError as error:
            if is_untrusted(error):
                raise ServiceError(f"GitHub at {self.base_url} cannot be reached ({UNTRUSTED})") from None
            cause = "timed out" if is_timeout(error) else "was refused or dropped"
            raise ServiceError(f"the connection to GitHub at {self.base_url} {cause} during {request}") from None

    def _read_whole(
        self, method: str, url: str, query: dict[str, Any] | None, body: Any
    ) -> tuple[int, dict[str, str], str]:
        """Send a request, and repeat a read whose answer breaks off. urllib3 retries only until an answer starts."""
        further_attempts = ATTEMPTS - 1 if method == "GET" else 0
        for _ in range(further_attempts):
            with suppress(requests.exceptions.ChunkedEncodingError):
                return self._follow_rename(method, url, query, body)
        return self._follow_rename(method, url, query, body)

    def _follow_rename(
        self, method: str, url: str, query: dict[str, Any] | None, body: Any
    ) -> tuple[int, dict[str, str], str]:
        """Send a request. A renamed repository turns a write away with 307, which PyGithub does not follow."""
        accept = {"Accept": "application/vnd.github+json"}
        status, headers, text = self.requestJson(method, url, query, accept, body)
        if status in (307, 308):
            new_url = urljoin(self.base_url, headers.get("location", ""))
            if new_url.startswith(f"{self.base_url}/"):
                return self.requestJson(method, new_url, None, accept, body)
        return status, headers, text

    def _path_of(self, url: str) -> str:
        """Return the path below the API's address. The link to a further page is a whole address."""
        if url.startswith("/"):
            return url
        return urlsplit(url).path.removeprefix(urlsplit(self.base_url).path)


class _PageChecker:
    """Fetches pages for PaginatedList, which by itself takes a missing or malformed page for the end of the list."""

    def __init__(self, requester: GuardedRequester, path: str, key: str) -> None:
        self._requester = requester
        self._path = path
        self._key = key
        self._page_count = 0
        self._item_count = 0

    def requestJsonAndCheck(self, method: str, url: str, parameters: dict[str, Any], **_: Any) -> tuple[Any, Any]:
        self._page_count += 1
        if self._page_count > MAX_PAGES:
            raise ServiceError(f"GitHub's list for {self._path} is longer than {MAX_PAGES} pages")
        reply = self._requester.ask(method, url, parameters)
        items = self._items_of(reply.data)
        self._item_count += len(items)

        has_next_page = 'rel="next"' in reply.headers.get("link", "")
        total = reply.data.get("total_count") if self._key else None
        if has_next_page and not reply.data:
            raise ServiceError(f"GitHub's list for {self._path} is cut off at {self._item_count}")
        if not has_next_page and isinstance(total, int) and self._item_count < total:
            raise ServiceError(f"GitHub's list for {self._path} is cut off at {self._item_count} of {total}")
        return reply.headers, reply.data

    def _items_of(self, page: Any) -> list[Any]:
        items = page
        if self._key:
            items = page.get(self._key) if isinstance(page, dict) else None
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ServiceError(f"GitHub's answer for {self._path} is not a list")
        return items


def _plain_item(requester: Any, headers: Any, item: Any) -> Any:
    """Keep an item as JSON data. PyGithub's own objects send a hidden request for each field that they lack."""
    return item
