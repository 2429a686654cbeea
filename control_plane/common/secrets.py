"""Decides what may be shown. Records, summaries, logs and errors all pass their text through `hide_secrets`.

GitHub's own masks are not enough: they do not cover artifacts, text that was cut short, or a run on a laptop.
"""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from control_plane.common.url_secrets import CUT_MARK, credentials_in, hide_url_secrets
from control_plane.common.url_secrets import HIDDEN as HIDDEN

MIN_LENGTH = 4  # Anything shorter would match ordinary words.
MIN_TOKEN_LENGTH = 8

_SECRET_NAME = re.compile(
    r"(token|secret|passw(or)?d|passphrase|credentials?|(^|[_-])(pass|pat|auth)"
    r"|(api|access|secret|private|signing|deploy|license|ssh|gpg)[_-]?key)$",
    re.IGNORECASE,
)
# NAME=VALUE, as in a connection string. The value may hold spaces if it is in braces or quotes, or follows a semicolon.
_SETTING = re.compile(
    r"""(?P<semicolon>;\ *)? (?<![\w-]) (?P<setting> (?P<name>[\w-]++) =
    (?P<value> \{[^}]*\} | "[^"]*" | '[^']*' | (?(semicolon) [^;\n]+ | [^;\s]+ ) ) )""",
    re.VERBOSE,
)
_CONNECTION_SECRETS = ("pwd", "accountkey", "sharedaccesskey", "sharedaccesssignature")
_SWITCH_VALUES = ("true", "false", "on", "off", "yes", "no", "0", "1")

_kept_spellings: set[str] = set()


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def keep_secret(value: str) -> None:
    """Hide a value from now on, in each spelling that a message or a plan may give it."""
    if value != HIDDEN:
        _kept_spellings.update(_spellings_of(value))


def keep_passwords_secret(value: str) -> None:
    """Hide the passwords in a URL or a connection string. In a longer text, their ends cannot be told."""
    for credentials in credentials_in(value):
        if re.search(r'[\s"]', credentials):
            keep_secret(credentials)
    for found in _SETTING.finditer(value):
        is_secret = is_secret_name(found["name"]) or found["name"].lower() in _CONNECTION_SECRETS
        if is_secret and found["value"].lower() not in _SWITCH_VALUES:
            keep_secret(found["setting"])


def keep_tokens_secret(variables: Mapping[str, str]) -> None:
    """Hide the long values of the variables that are named like secrets."""
    for name, value in variables.items():
        if is_secret_name(name) and len(value.strip()) >= MIN_TOKEN_LENGTH:
            keep_secret(value.strip())


def forget_secrets() -> None:
    _kept_spellings.clear()


def hide_secrets(text: str, more: Iterable[str] = ()) -> str:
    """Return text without the values that are kept secret, those in `more`, and the secret parts of URLs."""
    spellings = set(_kept_spellings)
    for value in more:
        spellings |= _spellings_of(value)
    present = [spelling for spelling in spellings if spelling[:MIN_LENGTH] in text]
    if present:
        text = _without_values(text, present)
    return hide_url_secrets(text)


def _spellings_of(value: str) -> set[str]:
    """Return a value as it is, and as a URL, JSON and Python spell it. One that is too short to search for has none."""
    if len(value) < MIN_LENGTH:
        return set()
    return {value, quote(value, errors="replace"), json.dumps(value)[1:-1], repr(value)[1:-1]}


def _without_values(text: str, values: list[str]) -> str:
    longest_first = sorted(values, key=lambda value: (-len(value), value))
    for value in longest_first:
        text = text.replace(value, HIDDEN)
    *cut_parts, last_part = text.split(CUT_MARK)
    parts = [_without_cut_value(part, values) for part in cut_parts]
    return CUT_MARK.join([*parts, last_part])


def _without_cut_value(text: str, values: list[str]) -> str:
    """Hide the start of a value at the end of text that was cut short."""
    longest = max(map(len, values))
    earliest_start = max(len(text) - longest, 0)
    latest_start = len(text) - MIN_LENGTH
    for start in range(earliest_start, latest_start + 1):
        if any(value.startswith(text[start:]) for value in values):
            return text[:start] + HIDDEN
    return text
