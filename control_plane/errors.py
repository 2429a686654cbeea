"""Failures that are shown as a message and an exit status, never as a traceback."""

from collections.abc import Iterable


class ControlPlaneError(Exception):
    """The answer is no. Each argument is one line of the message."""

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


def clip(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def nearest(word: str, options: Iterable[str], cutoff: float = 0.0) -> str:
    """The option that looks most like `word`, or "" if none is within `cutoff`."""
    from difflib import get_close_matches

    spellings = {option.lower(): option for option in options}
    found = get_close_matches(word.lower()[:100], spellings, n=1, cutoff=cutoff)
    return spellings[found[0]] if found else ""


def unknown(kind: str, word: str, options: Iterable[str]) -> str:
    """The message for a name that is not one of `options`."""
    options = list(dict.fromkeys(options))
    message = f"unknown {kind} {clip(word, 80)!r}"
    if not options:
        return f"{message}; none is defined"
    message += f"; did you mean {nearest(word, options)!r}?"
    return f"{message} Valid: {', '.join(filter(None, options))}" if 1 < len(options) <= 16 else message
