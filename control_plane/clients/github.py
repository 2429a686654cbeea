"""GitHub's REST API through PyGithub. Reads are retried a few times; a write is never retried."""

import datetime
import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import urljoin, urlsplit

from github import Auth, Github, GithubException, GithubRetry
from pydantic import BaseModel, ConfigDict, ValidationError
from requests.exceptions import RetryError, Timeout
from requests.utils import parse_header_links

from control_plane.clients.http import fetch
from control_plane.errors import InputError, ServiceError, clip
from control_plane.model.base import complaints
from control_plane.model.key_paths import dotted

TIMEOUT_SECONDS = 15
MAX_WAIT_SECONDS = 5
MAX_PAGES = 200
MAX_REDIRECTS = 3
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


class _Retry(GithubRetry):
    def get_retry_after(self, response: Any) -> float | None:
        # urllib3 would sleep for as long as the server says.
        wait = super().get_retry_after(response)
        if wait is not None and wait > MAX_WAIT_SECONDS:
            raise GithubException(response.status, {"message": "rate limit"}, {"retry-after": f"{wait:.0f}"})
        return wait


class GitHub:
    def __init__(self, environ: Mapping[str, str], variable: str = "") -> None:
        """Uses the first token found in `variable`, GITHUB_TOKEN and GH_TOKEN, or none."""
        names = [name for name in (variable, "GITHUB_TOKEN", "GH_TOKEN") if environ.get(name, "").strip()]
        self.variable = names[0] if names else ""
        self._token = environ[self.variable].strip() if names else ""
        if not re.fullmatch(r"[!-~]*", self._token):
            raise InputError(f"{self.variable} holds a space or a control character; set it to the token alone")
        self.url = (environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        if not re.fullmatch(r"https?://[\w.\[\]:-]+(/[\w./-]*)?", self.url):
            raise InputError("GITHUB_API_URL must be an http or https address, such as https://api.github.com")
        self._requester = Github(
            auth=Auth.Token(self._token) if self._token else None,
            base_url=self.url,
            timeout=TIMEOUT_SECONDS,
            seconds_between_requests=None,
            # GitHub asks for a pause between writes. A plain-HTTP server is not GitHub.
            seconds_between_writes=1 if self.url.startswith("https:") else None,
            api_version="2022-11-28",
            retry=_Retry(total=2, backoff_factor=0.3, allowed_methods={"GET"}, max_rate_limit_wait=MAX_WAIT_SECONDS),
        ).requester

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
        url, parameters, count = path, {"per_page": 100, **query}, 0
        for _ in range(MAX_PAGES):
            headers, data = self._send("GET", url, parameters, None)
            items = (data.get(key) if isinstance(data, dict) else None) if key else data
            if not isinstance(items, list):
                raise ServiceError(f"GitHub's answer for {path} is not a list")
            count += len(items)
            yield from (model.read(item, path) for item in items)
            links = {link.get("rel"): link["url"] for link in parse_header_links(headers.get("link", ""))}
            if "next" not in links:
                if key and isinstance(total := data.get("total_count"), int) and count < total:
                    raise ServiceError(f"GitHub's list for {path} is cut off at {count} of {total}")
                return
            url, parameters = self._relative(links["next"]), {}
        raise ServiceError(f"GitHub's list for {path} is longer than {MAX_PAGES} pages")

    def download(self, path: str) -> bytes:
        """The file that `path` redirects to. That address is signed, and is asked without the token."""
        address = self._send("GET", path, {}, None)[0].get("location", "")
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

    def _send(self, method: str, url: str, query: dict[str, Any], body: Any) -> tuple[dict[str, Any], Any]:
        request = f"{method} {url.partition('?')[0]}"
        try:
            return self._follow(method, url, query, body)
        except GithubException as error:
            raise self._refusal(error, request) from None
        except RetryError as error:
            if status := re.search(r"too many (403|429) error", str(error)):
                raise RateLimited(f"GitHub's rate limit was reached at {request}; try later", int(status[1])) from None
            status = re.search(r"too many (\d+) error", str(error))
            answer = status[1] if status else "with an error"
            raise ServiceError(f"GitHub kept answering {answer} to {request}") from None
        except OSError as error:
            slow = isinstance(error, Timeout) or "timed out" in str(error)
            cause = "timed out" if slow else "was refused or dropped"
            raise ServiceError(f"the connection to GitHub at {self.url} {cause} during {request}") from None
        except (ValueError, AssertionError, RuntimeError, AttributeError, TypeError):
            raise ServiceError(f"GitHub's answer to {request} cannot be read") from None

    def _follow(self, method: str, url: str, query: dict[str, Any], body: Any) -> tuple[dict[str, Any], Any]:
        """Follows a renamed repository's 307. PyGithub follows only 301, and takes other redirects for success."""
        for _ in range(MAX_REDIRECTS + 1):
            status, headers, text = self._requester.requestJson(method, url, query or None, input=body)
            if 200 <= status < 300:
                return headers, json.loads(text or "null")
            if status == 302 and url.endswith("/zip"):  # For `download`, which leaves the token behind.
                return headers, None
            target = urljoin(self.url + url, headers.get("location", ""))
            if status not in (307, 308) or "location" not in headers or not target.startswith(f"{self.url}/"):
                break
            url, query = self._relative(target), {}
        if status < 400:
            message = "a redirect that cannot be followed; check the repository's name and GITHUB_API_URL"
            raise GithubException(status, {"message": message})
        raise GithubException(status, json.loads(text) if text.startswith("{") else None, headers)

    def _relative(self, address: str) -> str:
        """Only the path and query are used, so the token goes to no other server."""
        parts = urlsplit(address)
        return f"{parts.path.removeprefix(urlsplit(self.url).path)}?{parts.query}".removesuffix("?")

    def _refusal(self, error: GithubException, request: str) -> ServiceError:
        data = error.data if isinstance(error.data, dict) else {}
        details = [item.get("message") for item in data.get("errors") or () if isinstance(item, dict)]
        said = "; ".join(str(part) for part in (data.get("message"), *details) if part)
        said = clip(said.replace(self._token, "***") if self._token else said)
        if error.status == 429 or "rate limit" in said.lower():
            headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
            fix, seconds = "try later", 0.0
            if (wait := headers.get("retry-after", "")).isdigit():
                fix, seconds = f"try again in {wait} seconds", float(wait)
            elif re.fullmatch(r"\d{1,10}", reset := headers.get("x-ratelimit-reset", "")):
                fix = f"try again at {datetime.datetime.fromtimestamp(int(reset), datetime.UTC):%H:%M} UTC"
                seconds = max(int(reset) - time.time(), 0)
            fix += "" if self._token else ", or set GITHUB_TOKEN for a higher limit"
            return RateLimited(f"GitHub's rate limit was reached at {request}; {fix}", error.status, seconds)
        fix = f"; check the token in {self.variable or 'GITHUB_TOKEN'}" if error.status == 401 else ""
        if error.status == 403 and self.variable and request.startswith("GET /repos/"):
            permission = _READ_PERMISSIONS.get("".join(request.split("/")[4:5]), "contents")
            fix = f". Most likely the token in {self.variable} lacks the permission {permission}: read; grant it"
        return ServiceError(f"GitHub answered {error.status} to {request}: {said or 'no message'}{fix}", error.status)
