"""Puts facts into a URL, so that each stays in its place."""

from collections.abc import Sequence
from urllib.parse import quote

from control_plane.errors import InputError, clip
from control_plane.model.values import Url, Value, text

_STAND_IN = "x"


def filled_url(texts: Sequence[str], values: Sequence[Value]) -> Url:
    """Return the URL that has one of the values between each two of the texts."""
    url = texts[0]
    written = texts[0]  # The same URL, with nothing that comes from outside the pack.
    for value, following in zip(values, texts[1:], strict=True):
        if isinstance(value, Url):
            url += value
            written += value
        else:
            unquoted = "" if _is_inside_host(url, following) else "/"
            url += quote(text(value), safe=unquoted)
            written += _STAND_IN
        url += following
        written += following
    if _climbs(url) > _climbs(written):
        culprit = _culprit(values)
        raise InputError(
            f"{clip(culprit, 80)!r} cannot go into a URL, since .. would lead out of the folder that the rules name. "
            "Correct the label, input or branch that gave it."
        )
    return Url(url)


def _culprit(values: Sequence[Value]) -> str:
    """Return the value that brought a `..` into a URL, or else the first that brought a part of one."""
    for value in values:
        if ".." in text(value):
            return text(value)
    return next(text(value) for value in values if "." in text(value) and not isinstance(value, Url))


def _is_inside_host(before: str, after: str) -> bool:
    """Tell whether the host's name goes on after a value, so that a slash in the value would cut it short."""
    has_path = "/" in before.partition("://")[2]
    return not has_path and after != "" and not after.startswith(("/", "?", "#"))


def _climbs(url: str) -> int:
    """Count the `..` in a URL's path."""
    path = url.partition("#")[0].partition("?")[0]
    return path.split("/").count("..")
