"""The values that facts hold, and `{name}` substitution."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from urllib.parse import quote, urlsplit

from control_plane.engine.rules import Runner
from control_plane.errors import InputError

# Stands for the run id until the last step, so that the fingerprint cannot depend on it.
RUN_ID = "RUNID5c0f7e1b9d"

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)\}")


class Url(str):
    """Text that is already percent-encoded."""

    __slots__ = ()


class Pool:
    """Weighted runners. It counts as empty when no runner has any weight."""

    def __init__(self, runners: Sequence[Runner]) -> None:
        self.runners = runners
        weights = [(r.label, next(w for w in (r.count, r.weight, 1) if w is not None)) for r in runners]
        self._weights = [(label, weight) for label, weight in weights if weight > 0]

    def __bool__(self) -> bool:
        return bool(self._weights)

    def __str__(self) -> str:
        return " | ".join(sorted(label for label, _ in self._weights))

    def draw(self, seed: str) -> str:
        if len(self._weights) < 2:
            return self._weights[0][0] if self._weights else ""
        point = int.from_bytes(sha256(seed.encode()).digest()[:6]) / 2**48
        point *= sum(weight for _, weight in self._weights)
        for label, weight in self._weights:
            point -= weight
            if point < 0:
                return label
        return self._weights[-1][0]


Value = str | bool | int | list[str] | Pool


def text(value: Value) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return ",".join(value) if isinstance(value, list) else str(value)


@lru_cache(maxsize=4096)
def _parts(template: str) -> list[str]:
    """Literal text at even positions, names at odd ones."""
    return _PLACEHOLDER.split(template)


def names_in(template: str) -> list[str]:
    return _parts(template)[1::2] if "{" in template else []


def fill(template: str, facts: Mapping[str, Value], *, encode: bool = False) -> str:
    if "{" not in template:
        return template
    parts = _parts(template).copy()
    for index in range(1, len(parts), 2):
        value = facts[parts[index]]
        parts[index] = quote(text(value)) if encode and not isinstance(value, Url) else text(value)
    return "".join(parts)


def fill_url(template: str, facts: Mapping[str, Value]) -> Url:
    return Url(fill(template, facts, encode=True))


def expand(value: Value, facts: Mapping[str, Value]) -> Value:
    """Like `fill`, but a lone `{name}` keeps the fact's type."""
    if isinstance(value, list):
        return [fill(item, facts) for item in value]
    if not isinstance(value, str) or "{" not in value:
        return value
    parts = _parts(value)
    return facts[parts[1]] if len(parts) == 3 and not parts[0] and not parts[2] else fill(value, facts)


def regex(pattern: str) -> re.Pattern[str]:
    """Compiled on first use: most runs need few of a pack's patterns. `check` compiles them all."""
    try:
        return re.compile(pattern, re.ASCII)
    except re.error as error:
        raise InputError(f"the rules hold a broken regular expression {pattern!r}: {error}") from None


def as_list(value: Value) -> list[str]:
    return value if isinstance(value, list) else [text(value)] if value != "" else []


def web_url(address: str) -> Url:
    """Checks an address from outside, and encodes what its path left bare. S3 reads a bare `+` as a space."""
    if re.search(r"[\x00-\x20\x7f-\x9f<>\"`\\]", address):
        raise ValueError("it holds a space, a quote or a control character; percent-encode it")
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must start with http:// or https:// and a host")
    if "@" in parts.netloc:
        raise ValueError("it holds a user name or password, which would reach logs; presign it instead")
    return Url(parts._replace(path=quote(parts.path, safe="/%{}:@=,")).geturl())
