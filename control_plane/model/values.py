"""The values that facts hold."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

if TYPE_CHECKING:
    from control_plane.model.timed_regex import TimedRegex


class Url(str):
    """Text that is already percent-encoded."""

    __slots__ = ()


class TruthText(str):
    """The text `true`, `false` or `0`, as picked from a file. It stays text in a row.

    A condition takes the last two for false, and compares in any case, since the file may have said `True`.
    """

    __slots__ = ()


class Chunk(tuple[str, ...]):
    """One of the lists into which `chunks` cuts a longer one."""

    __slots__ = ()


class JsonInput(dict[str, Any]):
    """An input that is a JSON object. Rules `pick` its keys; as text it only says whether it is set."""

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return "true"


class Pool:
    """Runners to draw from, each a `label` with a `count` or a `weight`. With no weight at all, it is empty."""

    def __init__(self, runners: Sequence[Mapping[str, Any]] = ()) -> None:
        self.runners = runners
        self._weights: list[tuple[str, float]] = []
        for runner in runners:
            weight = runner.get("count", runner.get("weight", 1))
            if weight > 0:
                self._weights.append((runner["label"], weight))
        self._name = " | ".join(sorted(label for label, _ in self._weights))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and list(self.runners) == list(other.runners)

    def __hash__(self) -> int:
        return hash(self._name)

    def __bool__(self) -> bool:
        return bool(self._weights)

    def __str__(self) -> str:
        return self._name

    def draw(self, seed: str) -> str:
        """Draw one runner, by weight. The same seed always gives the same one."""
        if len(self._weights) < 2:
            return self._name
        point = int.from_bytes(sha256(seed.encode()).digest()[:6]) / 2**48
        point *= sum(weight for _, weight in self._weights)
        for label, weight in self._weights:
            point -= weight
            if point < 0:
                return label
        return self._weights[-1][0]


# A list is a tuple. Its items are text or chunks, except in the JSON of an output, where they may be objects.
Value = str | bool | int | Pool | tuple[Any, ...] | dict[str, Any]


def is_true(value: Value) -> bool:
    """Tell whether a value counts as true: it is not empty, 0 or false."""
    if isinstance(value, TruthText):
        return value == "true"
    return bool(value)


def text(value: Value) -> str:
    """Return a value as it reads inside other text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        return ",".join(map(text, value))
    return str(value)


def as_list(value: Value) -> tuple[Any, ...]:
    """Return a list as it is, no items for empty text, and anything else as one item."""
    if isinstance(value, tuple):
        return value
    if value == "":
        return ()
    return (text(value),)


class PathRegex(str):
    """A regular expression that was made from a path pattern."""

    path_pattern = ""


@lru_cache(maxsize=4096)
def regex(pattern: str) -> "TimedRegex":
    """Compile a regular expression on its first use. Every one that a user wrote must come through here."""
    from control_plane.model.timed_regex import TimedRegex  # The Action does not install its library for `gate`.

    if isinstance(pattern, PathRegex):
        return TimedRegex(pattern, pattern.path_pattern)
    return TimedRegex(pattern)


def extracted(pattern: str, source: str) -> str:
    """Return the first match of a regular expression, or its first group if it has one; empty text without a match."""
    expression = regex(pattern)
    found = expression.search(source)
    if found is None:
        return ""
    if expression.groups:
        return found[1] or ""
    return found[0]


def web_url(address: str) -> Url:
    """Check an address from outside, and encode what its path left bare. S3 reads a bare `+` as a space."""
    if re.search(r"[\x00-\x20\x7f-\x9f<>\"`\\]", address):
        raise ValueError("it holds a space, a quote or a control character; percent-encode it")
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must start with http:// or https:// and a host")
    if "@" in parts.netloc:
        raise ValueError("it holds a user name or password, which would reach logs; presign it instead")
    return Url(parts._replace(path=quote(parts.path, safe="/%{}:@=,")).geturl())
