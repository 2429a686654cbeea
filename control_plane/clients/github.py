"""The one client for GitHub's REST API. It turns each answer into a pydantic model.

A read is tried a few times, and a write only once. A list is either whole or an error.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from control_plane.clients.github_refusals import RateLimited, Token
from control_plane.common.environment import Environment
from control_plane.errors import InputError, ServiceError
from control_plane.model.base import complaints
from control_plane.model.key_paths import dotted

if TYPE_CHECKING:
    from control_plane.clients.github_requester import GuardedRequester

__all__ = ["Answer", "GitHub", "RateLimited"]

DEFAULT_API_URL = "https://api.github.com"
PAGE_SIZE = 100
JOBS_PAGE_SIZE = 50  # A larger page of a large run's jobs can answer 502.


class Answer(BaseModel):
    """The fields of an answer that are used. A missing one is an error, unless the model gives a default."""

    model_config = ConfigDict(extra="ignore", frozen=True)

    @classmethod
    def read(cls, data: Any, subject: str) -> Self:
        """Validate JSON data. `subject` says in an error what was asked for."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            location, _ = next(complaints(error))
            field = dotted(location) or "the whole"
            raise ServiceError(f"GitHub's answer for {subject} has a missing or malformed field: {field}") from None


A = TypeVar("A", bound=Answer)


class GitHub:
    def __init__(self, environment: Environment, variable: str = "") -> None:
        """Use the first token that is found in `variable`, GITHUB_TOKEN or GH_TOKEN, or else none."""
        self._token = _find_token(environment, variable)
        self.variable = self._token.variable  # Empty if there is no token.
        self.url = (environment.api_url or DEFAULT_API_URL).rstrip("/")
        if not re.fullmatch(r"https?://[\w.-]+(:[0-9]{1,5})?(/[\w./-]*)?", self.url):
            raise InputError(f"GITHUB_API_URL must be an http or https address, such as {DEFAULT_API_URL}")

    def get(self, model: type[A], path: str, **query: Any) -> A:
        """Read one object."""
        return model.read(self._requester.ask("GET", path, query).data, path)

    def find(self, model: type[A], path: str, **query: Any) -> A | None:
        """Read one object, or return None if GitHub says that there is none."""
        try:
            return self.get(model, path, **query)
        except ServiceError as error:
            if error.status != 404:
                raise
            return None

    def pages(self, model: type[A], path: str, key: str = "", /, **query: Any) -> Iterator[A]:
        """Yield every item of a list, which lies under `key` if the answer is an object. Pages are read on demand."""
        query.setdefault("per_page", JOBS_PAGE_SIZE if key == "jobs" else PAGE_SIZE)
        for item in self._requester.list_items(path, key, query):
            yield model.read(item, path)

    def download(self, path: str) -> bytes:
        """Return the file that `path` redirects to."""
        return self._requester.download(path)

    def write(self, method: str, path: str, permission: str, /, **body: Any) -> Any:
        """Send a change and return GitHub's answer. If it is refused, the error names `permission` as the cause."""
        try:
            return self._requester.ask(method, path, body=body or None).data
        except ServiceError as error:
            if error.status not in (403, 404) or isinstance(error, RateLimited):
                raise
            cause = f"the token in {self.variable} lacks the permission {permission}: write; grant it"
            raise ServiceError(f"{error}. Most likely {cause}", error.status) from None

    @cached_property
    def _requester(self) -> "GuardedRequester":
        # PyGithub is slow to import, and most runs make no request.
        from control_plane.clients.github_requester import GuardedRequester

        try:
            return GuardedRequester(self.url, self._token)
        except ValueError as error:
            raise InputError(f"GITHUB_API_URL is not a usable address: {error}") from None


def _find_token(environment: Environment, preferred_variable: str) -> Token:
    for variable in (preferred_variable, "GITHUB_TOKEN", "GH_TOKEN"):
        secret = environment.variables.get(variable, "").strip()
        if not secret:
            continue
        if not re.fullmatch(r"[!-~]+", secret):
            raise InputError(f"{variable} holds a space or a control character; set it to the token alone")
        return Token(variable=variable, secret=secret)
    return Token()
