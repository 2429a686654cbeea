"""Failures that are shown as a message and an exit status, never as a traceback."""

import errno
from collections.abc import Iterable
from functools import lru_cache

CLOSE = 0.7  # How alike two names must be for one to be offered in place of the other.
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
    """A list is longer than the server will give."""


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
    return text if len(text) <= length else text[: length - 1] + "…"


@lru_cache(maxsize=4096)
def _nearest(word: str, options: tuple[str, ...], cutoff: float) -> str:
    from difflib import get_close_matches

    # A prefix such as "ci:" would make any two labels look alike, so it is left out where both have it.
    word = word.lower()[:100]
    prefix = word[: word.rfind(":") + 1]
    spellings = {option.lower(): option for option in options}
    if not prefix and (unprefixed := [option for name, option in spellings.items() if name.endswith(f":{word}")]):
        return unprefixed[0]
    alike = {name.removeprefix(prefix): option for name, option in spellings.items() if name.startswith(prefix)}
    for wanted, among in ((word.removeprefix(prefix), alike), (word, spellings)):
        if found := get_close_matches(wanted, among, n=1, cutoff=cutoff if among is alike or not alike else 0.9):
            return among[found[0]]
    return ""


def nearest(word: str, options: Iterable[str], cutoff: float = CLOSE) -> str:
    """The option that looks most like `word`, or empty text if none is close."""
    return _nearest(word, tuple(options), cutoff)


def suggestion(word: str, options: Iterable[str], cutoff: float = CLOSE) -> str:
    """The end of a sentence that offers the nearest option, if one is close."""
    meant = nearest(word, options, cutoff)
    return meant and f"; did you mean {meant!r}?"


def unknown(kind: str, word: str, options: Iterable[str], *, always_suggest: bool = False) -> str:
    """The message for a name that is not one of `options`."""
    options = [option for option in dict.fromkeys(options) if option]
    message = f"unknown {kind} {clip(word, 80)!r}"
    if not options:
        return f"{message}; none is defined."
    hint = suggestion(word, options)
    if len(options) <= MAX_LISTED:
        return f"{message}{hint or '.'} Valid: {', '.join(options)}."
    if not hint and always_suggest:
        return f"{message}. The nearest name is {nearest(word, options, 0)!r}."
    return message + (hint or f". Valid: {', '.join(options[:MAX_LISTED])} and {len(options) - MAX_LISTED} more.")
