"""Failures that are shown as a message and an exit status, never as a traceback."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

CLOSE = 0.7  # How alike two names must be for one to be offered in place of the other.
VERY_CLOSE = 0.9
MAX_LISTED = 20


class ControlPlaneError(Exception):
    """A failure reported to the user; exit status 1. Each argument is one line of the message."""

    exit_status = 1

    def __str__(self) -> str:
        return "\n".join(self.args)


class InputError(ControlPlaneError):
    """The caller gave something that cannot be used. The message names the cause and the fix."""

    exit_status = 2


class ServiceError(ControlPlaneError):
    """git, GitHub or another server could not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class CutOff(ServiceError):
    """A list is too long to be given whole."""


def system_error(failure: str, error: OSError) -> ControlPlaneError:
    """Explain why the system refused a file. `failure` says what could not be done, such as "cannot write X"."""
    message = f"{failure}: {error.strerror or error}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return ControlPlaneError(f"{message}; free some disk space, and try again")
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return InputError(f"{message}; check the permissions, or use another place")
    if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG):
        return InputError(f"{message}; check the path")
    return ControlPlaneError(f"{message}; check the machine, and try again")


def clip(text: str, length: int = 200) -> str:
    """Cut text to a length, with a mark where it was cut."""
    if len(text) <= length:
        return text
    return text[: length - 1] + "…"


def nearest(word: str, options: Iterable[str], cutoff: float = CLOSE) -> str:
    """Return the option that looks most like `word`, or empty text if none is close."""
    return _nearest(word.lower()[:100], tuple(options), cutoff)


@lru_cache(maxsize=4096)
def _nearest(word: str, options: tuple[str, ...], cutoff: float) -> str:
    by_name = {option.lower(): option for option in options}
    prefix = word[: word.rfind(":") + 1]
    if not prefix:  # The word may be a label that lacks its prefix.
        for name, option in by_name.items():
            if name.endswith(f":{word}"):
                return option

    # A prefix such as "ci:" would make any two labels look alike, so it is left out where both have it.
    by_rest = {name.removeprefix(prefix): option for name, option in by_name.items() if name.startswith(prefix)}
    if not by_rest:
        return _closest(word, by_name, cutoff)
    return _closest(word.removeprefix(prefix), by_rest, cutoff) or _closest(word, by_name, VERY_CLOSE)


def _closest(word: str, options_by_name: dict[str, str], cutoff: float) -> str:
    matches = get_close_matches(word, options_by_name, n=1, cutoff=cutoff)
    if not matches:
        return ""
    return options_by_name[matches[0]]


def suggestion(word: str, options: Iterable[str], cutoff: float = CLOSE) -> str:
    """Return the end of a sentence that offers the nearest option, or empty text if none is close."""
    meant = nearest(word, options, cutoff)
    if not meant:
        return ""
    return f"; did you mean {meant!r}?"


def unknown(kind: str, word: str, options: Iterable[str], *, always_suggest: bool = False) -> str:
    """Return the message for a name that is not one of `options`."""
    options = [option for option in dict.fromkeys(options) if option]
    message = f"unknown {kind} {clip(word, 80)!r}"
    if not options:
        return f"{message}; none is defined."
    hint = suggestion(word, options)
    listed = ", ".join(options[:MAX_LISTED])
    if len(options) <= MAX_LISTED:
        return f"{message}{hint or '.'} Valid: {listed}."
    if hint:
        return message + hint
    if always_suggest:
        return f"{message}. The nearest name is {nearest(word, options, 0)!r}."
    return f"{message}. Valid: {listed} and {len(options) - MAX_LISTED} more."
