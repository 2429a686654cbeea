"""Turns an answer of GitHub's that is not a success into an error that names the cause and the fix."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from control_plane.errors import ServiceError, clip

BAD_REDIRECT = "a redirect that cannot be followed; check the repository's name and GITHUB_API_URL"
_REPOSITORY_READ = re.compile(r"GET /repos/[^/]+/[^/]+/?(?P<section>[^/]*)")
_READ_PERMISSIONS = {"actions": "actions", "issues": "pull-requests", "pulls": "pull-requests"}


@dataclass(frozen=True, kw_only=True)
class Token:
    """A token and the environment variable that holds it. Both are empty if there is none."""

    variable: str = ""
    secret: str = field(default="", repr=False)


class RateLimited(ServiceError):
    def __init__(self, message: str, status: int | None = None, seconds: float = 0) -> None:
        super().__init__(message, status)
        self.seconds = seconds  # How long GitHub asks to be left alone, if it says.


def refusal(request: str, status: int, headers: Mapping[str, str], body: str, token: Token) -> ServiceError:
    """Explain the answer to a request such as "GET /user". The names in `headers` are in lower case."""
    if status < 400:
        return ServiceError(f"GitHub answered {status} to {request}: {BAD_REDIRECT}", status)

    message = _message_in(body)
    if token.secret:
        message = message.replace(token.secret, "***")
    if status == 429 or "retry-after" in headers or "rate limit" in message.lower():
        return _rate_limit(request, status, headers, message, token)
    if status >= 500 and request.startswith("GET "):
        return ServiceError(f"GitHub kept answering {status} to {request}")
    advice = _token_advice(request, status, token)
    return ServiceError(f"GitHub answered {status} to {request}: {clip(message) or 'no message'}{advice}", status)


def _message_in(body: str) -> str:
    """Return what a refusal says, or empty text if it is not in GitHub's form, as a proxy's page is not."""
    try:
        data = json.loads(body)
        parts = [data.get("message")]
        parts += [error.get("message") for error in data.get("errors") or () if isinstance(error, dict)]
    except (ValueError, RecursionError, AttributeError, TypeError):
        return ""
    return "; ".join(str(part) for part in parts if part)


def _token_advice(request: str, status: int, token: Token) -> str:
    if status == 401:
        return f"; check the token in {token.variable or 'GITHUB_TOKEN'}"
    read = _REPOSITORY_READ.match(request)
    if status == 403 and token.variable and read:
        permission = _READ_PERMISSIONS.get(read["section"], "contents")
        return f". Most likely the token in {token.variable} lacks the permission {permission}: read; grant it"
    return ""


def _rate_limit(request: str, status: int, headers: Mapping[str, str], message: str, token: Token) -> RateLimited:
    retry_after = _number_in(headers, "retry-after")
    reset = _number_in(headers, "x-ratelimit-reset")
    seconds: float
    if retry_after is not None:
        seconds = retry_after
        advice = f"try again in {retry_after} seconds"
    elif reset is not None and _is_hourly_limit(headers, message):
        seconds = max(reset + 1 - time.time(), 0)
        advice = f"try again at {datetime.fromtimestamp(reset, UTC):%H:%M} UTC"
    else:
        seconds = 0
        advice = "try later"
    if not token.secret:
        advice += ", or set GITHUB_TOKEN for a higher limit"
    return RateLimited(f"GitHub's rate limit was reached at {request}; {advice}", status, seconds)


def _is_hourly_limit(headers: Mapping[str, str], message: str) -> bool:
    """Say whether the hourly limit is the one that was reached. Every answer says when that one is reset."""
    if headers.get("x-ratelimit-remaining") == "0":
        return True
    return "rate limit" in message.lower() and "secondary" not in message.lower()


def _number_in(headers: Mapping[str, str], name: str) -> int | None:
    value = headers.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,10}", value) else None
