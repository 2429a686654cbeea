"""GitHub's REST API. Reads are retried a few times; a write is never retried."""

import datetime
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from pydantic import BaseModel, ConfigDict, ValidationError

from control_plane.clients.http import UNTRUSTED, fetch, is_timeout, is_untrusted, new_session
from control_plane.common.environment import Environment
from control_plane.errors import InputError, ServiceError, clip
from control_plane.model.base import complaints
from control_plane.model.key_paths import dotted

TIMEOUT_SECONDS = 15
MAX_WAIT_SECONDS = 5
MAX_PAGES = 200
MAX_REDIRECTS = 3
PAGE_SIZE = 100
JOBS_PAGE_SIZE = 50  # A larger page of a large run's jobs can answer 502.
RETRY_SECONDS = (0.1, 0.5)  # The pause before each further try of a read.
WRITE_SECONDS = 1  # GitHub asks for this pause between writes.
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": "control-plane",
}
_READ_PERMISSIONS = {"actions": "actions", "issues": "pull-requests", "pulls": "pull-requests"}


class Answer(BaseModel):
    """The fields of an answer that are used. A missing one is an error, never a default."""

    model_config = ConfigDict(extra="ignore", frozen=True)

    @classmethod
    def read(cls, data: Any, subject: str) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            where = dotted(next(complaints(error))[0]) or "the whole"
            raise ServiceError(f"GitHub's answer for {subject} has a missing or malformed field: {where}") from None


A = TypeVar("A", bound=Answer)


class RateLimited(ServiceError):
    def __init__(self, message: str, status: int | None = None, seconds: float = 0) -> None:
        """`seconds` is how long GitHub asks to be left alone, if it says."""
        super().__init__(message, status)
        self.seconds = seconds


class GitHub:
    def __init__(self, environment: Environment, variable: str = "") -> None:
        """Uses the first token found in `variable`, GITHUB_TOKEN and GH_TOKEN, or none."""
        names = [name for name in (variable, "GITHUB_TOKEN", "GH_TOKEN") if environment.variables.get(name, "").strip()]
        self.variable = names[0] if names else ""
        self._token = environment.variables[self.variable].strip() if names else ""
        if not re.fullmatch(r"[!-~]*", self._token):
            raise InputError(f"{self.variable} holds a space or a control character; set it to the token alone")
        self.url = (environment.api_url or "https://api.github.com").rstrip("/")
        if not re.fullmatch(r"https?://[\w.\[\]:-]+(/[\w./-]*)?", self.url):
            raise InputError("GITHUB_API_URL must be an http or https address, such as https://api.github.com")
        self._session = new_session()
        self._next_write = 0.0
        self._session.headers.update(_HEADERS | ({"Authorization": f"token {self._token}"} if self._token else {}))

    def get(self, model: type[A], path: str, **query: Any) -> A:
        return model.read(self._send("GET", path, query, None)[1], path)

    def find(self, model: type[A], path: str, **query: Any) -> A | None:
        try:
            return self.get(model, path, **query)
        except ServiceError as error:
            if error.status != 404:
                raise
            return None

    def pages(self, model: type[A], path: str, key: str = "", /, **query: Any) -> Iterator[A]:
        """Every item of a list, which lies under `key` if the answer is an object."""
        size = JOBS_PAGE_SIZE if key == "jobs" else PAGE_SIZE
        url, parameters, count = path, {"per_page": size, **query}, 0
        for _ in range(MAX_PAGES):
            response, data = self._send("GET", url, parameters, None)
            items = (data.get(key) if isinstance(data, dict) else None) if key else data
            if not isinstance(items, list):
                raise ServiceError(f"GitHub's answer for {path} is not a list")
            count += len(items)
            yield from (model.read(item, path) for item in items)
            if "next" not in response.links:
                if key and isinstance(total := data.get("total_count"), int) and count < total:
                    raise ServiceError(f"GitHub's list for {path} is cut off at {count} of {total}")
                return
            url, parameters = self._relative(response.links["next"]["url"]), {}
        raise ServiceError(f"GitHub's list for {path} is longer than {MAX_PAGES} pages")

    def download(self, path: str) -> bytes:
        """The file that `path` redirects to. That address is signed, and is asked without the token."""
        address = self._send("GET", path, {}, None)[0].headers.get("location", "")
        if not address.startswith(("https://", self.url.partition("/")[0])):
            raise ServiceError(f"GitHub's answer to GET {path} names no secure address to download from")
        return fetch(address).body

    def write(self, method: str, path: str, permission: str, /, **body: Any) -> Any:
        """`permission` is the one that the request needs, to name if it is refused."""
        try:
            return self._send(method, path, {}, body or None)[1]
        except ServiceError as error:
            if error.status not in (403, 404) or isinstance(error, RateLimited):
                raise
            lacks = f"the token in {self.variable} lacks the permission {permission}: write; grant it"
            raise ServiceError(f"{error}. Most likely {lacks}", error.status) from None

    def _send(self, method: str, url: str, query: dict[str, Any], body: Any) -> tuple[requests.Response, Any]:
        request = f"{method} {url.partition('?')[0]}"
        try:
            response = self._follow(method, url, query, body)
            if response.status_code == 302 and url.endswith("/zip"):  # For `download`, which leaves the token behind.
                return response, None
            if not 200 <= response.status_code < 300 or (method == "GET" and _is_temporary(response)):
                raise self._refusal(response, request)
            return response, json.loads(response.content or "null")
        except (ValueError, RecursionError):
            raise ServiceError(f"GitHub's answer to {request} cannot be read") from None
        except OSError as error:
            if is_untrusted(error):
                raise ServiceError(f"GitHub at {self.url} cannot be reached ({UNTRUSTED})") from None
            cause = "timed out" if is_timeout(error) else "was refused or dropped"
            raise ServiceError(f"the connection to GitHub at {self.url} {cause} during {request}") from None

    def _follow(self, method: str, url: str, query: dict[str, Any], body: Any) -> requests.Response:
        """Follows a renamed repository's redirects. requests would turn a redirected write into a read."""
        query = {name: str(value).lower() if isinstance(value, bool) else value for name, value in query.items()}
        for _ in range(MAX_REDIRECTS + 1):
            response = self._read(url, query) if method == "GET" else self._write(method, url, body)
            if response.status_code not in (301, 307, 308) or "location" not in response.headers:
                break
            if not (target := urljoin(self.url + url, response.headers["location"])).startswith(f"{self.url}/"):
                break
            url, query = self._relative(target), {}
        return response

    def _read(self, url: str, query: dict[str, Any]) -> requests.Response:
        for pause in RETRY_SECONDS:
            wait = None
            with suppress(OSError):
                response = self._request("GET", url, params=query)
                wait = _asked_wait(response)
                is_final = not _is_temporary(response) if wait is None else wait > MAX_WAIT_SECONDS
                if is_final:
                    return response
            time.sleep(max(pause, wait or 0))
        return self._request("GET", url, params=query)

    def _write(self, method: str, url: str, body: Any) -> requests.Response:
        if self.url.startswith("https:"):  # A plain-HTTP server is not GitHub.
            time.sleep(max(self._next_write - time.monotonic(), 0))
        try:
            return self._request(method, url, json=body)
        finally:
            self._next_write = time.monotonic() + WRITE_SECONDS

    def _request(self, method: str, url: str, **content: Any) -> requests.Response:
        return self._session.request(method, self.url + url, timeout=TIMEOUT_SECONDS, allow_redirects=False, **content)

    def _relative(self, address: str) -> str:
        """Only the path and query are used, so the token goes to no other server."""
        parts = urlsplit(address)
        return f"{parts.path.removeprefix(urlsplit(self.url).path)}?{parts.query}".removesuffix("?")

    def _refusal(self, response: requests.Response, request: str) -> ServiceError:
        status, said = response.status_code, _message(response)
        said = clip(said.replace(self._token, "***") if self._token else said)
        if status == 429 or "rate limit" in said.lower() or (status >= 400 and "retry-after" in response.headers):
            fix, seconds = "try later", _asked_wait(response)
            if seconds is not None and "retry-after" in response.headers:
                fix = f"try again in {seconds:.0f} seconds"
            elif seconds is not None:
                reset = datetime.datetime.fromtimestamp(int(response.headers["x-ratelimit-reset"]), datetime.UTC)
                fix = f"try again at {reset:%H:%M} UTC"
            fix += "" if self._token else ", or set GITHUB_TOKEN for a higher limit"
            return RateLimited(f"GitHub's rate limit was reached at {request}; {fix}", status, seconds or 0)
        if request.startswith("GET ") and _is_temporary(response):
            return ServiceError(f"GitHub kept answering {status} to {request}")
        if status < 400:
            said = "a redirect that cannot be followed; check the repository's name and GITHUB_API_URL"
        fix = f"; check the token in {self.variable or 'GITHUB_TOKEN'}" if status == 401 else ""
        if status == 403 and self.variable and request.startswith("GET /repos/"):
            permission = _READ_PERMISSIONS.get("".join(request.split("/")[4:5]), "contents")
            fix = f". Most likely the token in {self.variable} lacks the permission {permission}: read; grant it"
        return ServiceError(f"GitHub answered {status} to {request}: {said or 'no message'}{fix}", status)


def _is_temporary(response: requests.Response) -> bool:
    """Whether a read may fare better if it is sent again. 202 says that the answer is not ready."""
    return response.status_code >= 500 or response.status_code == 202


def _asked_wait(response: requests.Response) -> float | None:
    """The seconds for which a refusal asks to be left alone, if it says."""
    headers = response.headers
    if response.status_code < 400:
        return None
    if re.fullmatch(r"[0-9]{1,10}", wait := headers.get("retry-after", "")):
        return float(wait)
    # Every answer says when the hourly limit is reset, so that counts only if this limit is the one that was reached.
    said = _message(response).lower()
    is_spent = response.status_code in (403, 429) and headers.get("x-ratelimit-remaining") == "0"
    is_hourly = is_spent or ("rate limit" in said and "secondary" not in said)
    if is_hourly and re.fullmatch(r"[0-9]{1,10}", reset := headers.get("x-ratelimit-reset", "")):
        return max(int(reset) + 1 - time.time(), 0)
    return None


def _message(response: requests.Response) -> str:
    """What a refusal says, or empty text if it is not in GitHub's form, as a proxy's page is not."""
    try:
        data = json.loads(response.content)
        details = [item.get("message") for item in data.get("errors") or () if isinstance(item, dict)]
        return "; ".join(str(part) for part in (data.get("message"), *details) if part)
    except (ValueError, RecursionError, AttributeError, TypeError):
        return ""
