"""Translates the path patterns of GitHub and of the picomatch library into those of a fact's `paths`."""

import re
from collections.abc import Collection, Sequence

from control_plane.errors import clip
from control_plane.pack.compile.patterns import compile_pattern

EVERY_PATH = "**"

# GitHub takes braces as plain text, and does not say what a closing slash, a backslash or `c++` means.
_UNLIKE_GITHUB = re.compile(r"[{}\\+]|/$")
_NAME_CHARACTER = r"[\w.@ -]"
_ALTERNATIVES = rf"\{{{_NAME_CHARACTER}+(?:,{_NAME_CHARACTER}+)+\}}"
_PICOMATCH_NAME = re.compile(rf"\*\*|(?:{_NAME_CHARACTER}|{_ALTERNATIVES}|\*(?!\*))+")
_ENDING_ANYWHERE = re.compile(r"\*\*\.\w+", re.ASCII)  # In any other name, picomatch reads ** as *.


class Untranslatable(Exception):
    """No rule would mean the same. The message completes a sentence that ends in "because"."""


def from_github(texts: Sequence[str], *, are_ignored: bool) -> tuple[str, ...]:
    """Return the patterns of the paths that start a workflow, given its `paths` or its `paths-ignore`."""
    for text in texts:
        if _UNLIKE_GITHUB.search(text):
            raise _unlike(text)
        _check(text)
    if are_ignored:
        return (EVERY_PATH, *map(_opposite, texts))
    return _from_first_positive(texts)


def from_any_of(texts: Sequence[str], folders: Collection[str]) -> tuple[str, ...]:
    """Return the patterns of the paths that picomatch matches with any of these. To it, `!a` is every path but `a`."""
    positive, negative = _by_sign(texts)
    if len(negative) > 1:
        raise Untranslatable("each of its patterns with ! matches every other path, so it matches nearly any change")
    if negative:
        return from_ordered([EVERY_PATH, *negative, *positive], folders)
    return from_ordered(positive, folders)


def from_all_of(texts: Sequence[str], folders: Collection[str]) -> tuple[str, ...]:
    """Return the patterns of the paths that picomatch matches with all of these."""
    positive, negative = _by_sign(texts)
    narrowing = [text for text in positive if text != EVERY_PATH]
    if len(narrowing) > 1:
        raise Untranslatable("a path must match several of its patterns at once")
    return from_ordered([*(narrowing or [EVERY_PATH]), *negative], folders)


def from_ordered(texts: Sequence[str], folders: Collection[str]) -> tuple[str, ...]:
    """Return the patterns for a list of micromatch's, where the last that matches decides.

    `folders` are those of the checkout.
    """
    patterns = [pattern for text in texts for pattern in _from_picomatch(text, folders)]
    if patterns and all(pattern.startswith("!") for pattern in patterns):
        return (EVERY_PATH, *patterns)
    return _from_first_positive(patterns)


def check_quoted_names(patterns: Sequence[str]) -> None:
    """Raise Untranslatable if the patterns could take in a name in git's quotes, and leave out the name itself.

    Only a pattern with a wildcard at each end matches the quotes. One like `!docs/**` then fails to take the name out.
    """
    takes_quotes = False
    for pattern in patterns:
        if pattern.startswith("*") and pattern.endswith("*"):
            takes_quotes = True
        elif takes_quotes and pattern.startswith("!"):
            raise Untranslatable(
                f"without `quotepath: false`, {clip(pattern, 80)!r} does not take out a name that is not ASCII"
            )


def _from_picomatch(text: str, folders: Collection[str]) -> list[str]:
    body = text.removeprefix("!")
    if _ENDING_ANYWHERE.fullmatch(text):
        return [text]
    if ".." in body or "**/**" in body or not all(map(_PICOMATCH_NAME.fullmatch, body.split("/"))):
        raise _unlike(text)
    if body in folders:
        raise Untranslatable(f"the pattern {clip(text, 80)!r} names a folder, and not the files in it")
    _check(text)

    # To picomatch, `a/**` also matches `a` itself, which may be a file, a link or a submodule.
    above = body.removesuffix("/**")
    if above == body or above in folders or above.endswith("*"):
        return [text]
    return [text.removesuffix("/**"), text]


def _by_sign(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    positive = [text for text in texts if not text.startswith("!")]
    negative = [text for text in texts if text.startswith("!")]
    return positive, negative


def _opposite(text: str) -> str:
    return text.removeprefix("!") if text.startswith("!") else f"!{text}"


def _from_first_positive(texts: Sequence[str]) -> tuple[str, ...]:
    """Leave out the patterns with ! at the start, which have nothing to take out."""
    for position, text in enumerate(texts):
        if not text.startswith("!"):
            return tuple(texts[position:])
    raise Untranslatable("none of its patterns takes a path in")


def _check(text: str) -> None:
    if text.startswith("!!"):
        raise _unlike(text)
    try:
        compile_pattern(text)
    except ValueError:
        raise _unlike(text) from None


def _unlike(text: str) -> Untranslatable:
    return Untranslatable(f"no pattern of the rules means exactly what {clip(text, 80)!r} does")
