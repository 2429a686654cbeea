"""Decides what may be shown. Records, summaries, logs and errors all pass their text through `hide_secrets`.

GitHub's own masks are not enough: they do not cover artifacts, text that was cut short, or a run on a laptop.
"""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

HIDDEN = "HIDDEN"
MIN_LENGTH = 4  # Anything shorter would match ordinary words.
MIN_TOKEN_LENGTH = 8

_SECRET_NAME = re.compile(
    r"(token|secret|passw(or)?d|passphrase|credentials?|(^|[_-])(pass|pat|auth)"
    r"|(api|access|secret|private|signing|deploy|license|ssh|gpg)[_-]?key)$",
    re.IGNORECASE,
)
_SLASHES = r"(?:\\?/){2}"  # JSON may escape a slash.
# What follows a scheme, up to a space or a quote. In JSON, that quote may have backslashes before it.
_URL_REST = re.compile(rf'(?<=:){_SLASHES}[^\s"]*[^\s"\\]')
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:/?#\\]*)(:\d*)?([/?#\\]|$)")

_spellings: set[str] = set()


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def keep_secret(value: str) -> None:
    """Hide a value from now on, in each spelling that a message or a plan may give it."""
    if len(value) >= MIN_LENGTH and value != HIDDEN:
        _spellings.update(_spellings_of(value))


def keep_tokens_secret(environ: Mapping[str, str]) -> None:
    """Hide the long values of the variables that are named like secrets."""
    for name, value in environ.items():
        if is_secret_name(name) and len(value.strip()) >= MIN_TOKEN_LENGTH:
            keep_secret(value.strip())


def forget_secrets() -> None:
    _spellings.clear()


def hide_secrets(text: str, more: Iterable[str] = ()) -> str:
    """Return text without the values that are kept secret, those in `more`, and the credentials and queries of URLs."""
    spellings = _spellings.union(*(_spellings_of(value) for value in more if len(value) >= MIN_LENGTH))
    present = [spelling for spelling in spellings if spelling[:MIN_LENGTH] in text]
    for spelling in sorted(present, key=lambda spelling: (-len(spelling), spelling)):
        text = text.replace(spelling, HIDDEN)
    if present:
        *cut_parts, last_part = text.split("…")
        text = "…".join([*(_without_cut_value(part, present) for part in cut_parts), last_part])
    return _URL_REST.sub(_without_url_secrets, text)


def _spellings_of(value: str) -> set[str]:
    return {value, quote(value, errors="replace"), json.dumps(value)[1:-1], repr(value)[1:-1]}


def _without_cut_value(text: str, values: list[str]) -> str:
    """Hide the start of a value at the end of text that was cut short."""
    earliest = max(len(text) - max(map(len, values)), 0)
    for start in range(earliest, len(text) - MIN_LENGTH + 1):
        if any(value.startswith(text[start:]) for value in values):
            return text[:start] + HIDDEN
    return text


def _without_url_secrets(found: re.Match[str]) -> str:
    # One word can hold several URLs, as a list does. Splitting keeps each separator at an odd position.
    parts = re.split(rf"((?:^|:){_SLASHES})", found[0])
    parts[::2] = [_without_credentials(part) for part in parts[::2]]
    address, _, query = "".join(parts).partition("?")
    if query:  # It can be a signature.
        return f"{address}?{HIDDEN}"
    return "".join(parts)


def _without_credentials(address: str) -> str:
    """Hide the user and password at the start of an address that has lost its scheme."""
    authority = re.split(r"[/?#]", address, maxsplit=1)[0]
    if "@" in authority:
        user = authority.rpartition("@")[0]
    elif authority.endswith("…"):  # It was cut short, perhaps before its @.
        return f"{HIDDEN}…"
    elif not _HOST_AND_PORT.match(address):  # What follows the colon is no port, but a password with a / or a ?.
        user = address.rpartition("@")[0]
    else:
        user = ""
    if user in ("", "git"):  # Every SSH address of a git host has that user.
        return address
    return HIDDEN + address.removeprefix(user)
