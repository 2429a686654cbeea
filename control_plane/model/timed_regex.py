"""Regular expressions with a time limit. Some that look harmless take years on a text that nearly matches."""

import math
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

import regex

from control_plane.errors import InputError, clip

SPARE_SECONDS = 2.0
SECONDS_FOR_A_TEXT = 0.0001
SECONDS_FOR_A_CHARACTER = 0.000001
MAX_REPEATS = 100_000

# Some commands go on after a timeout. This is enough for a sound expression, and the slow one soon fails again.
_SPARE_SECONDS_AFTER_A_FAILURE = 0.02

Match = re.Match[str]  # The library's matches have the same interface.
Result = TypeVar("Result")


class _Clock:
    """The processor time that all expressions share.

    Each text brings an allowance, far above what a sound expression takes, and any excess comes out of the spare time.
    So the total is linear in the input, and no number of quick matches runs out of time.
    """

    def __init__(self) -> None:
        self._spare = SPARE_SECONDS

    def run(self, operation: Callable[[float], Result], characters: int) -> Result:
        """Call the operation with the seconds that it may take. Raise TimeoutError if it takes more."""
        allowance = SECONDS_FOR_A_TEXT + SECONDS_FOR_A_CHARACTER * characters
        limit = self._spare + allowance
        self._spare = _SPARE_SECONDS_AFTER_A_FAILURE  # This stays if the operation raises.
        start = time.process_time()
        result = operation(limit)
        elapsed = time.process_time() - start
        left = limit - elapsed
        if left < 0:  # The library looks at the time only now and then.
            raise TimeoutError
        self._spare = min(left, SPARE_SECONDS)
        return result


_clock = _Clock()


class TimedRegex:
    """A compiled expression, with the methods of `re.Pattern`. Each raises InputError when the time runs out."""

    def __init__(self, pattern: str, path_pattern: str = "") -> None:
        """Compile `pattern`. If it was made from a path pattern, messages name that in its place."""
        self.pattern = pattern
        self._path_pattern = path_pattern
        self._compiled = _compile(pattern)
        self.groups = self._compiled.groups

    def search(self, text: str) -> Match | None:
        found: Match | None = self._timed(text, lambda limit: self._compiled.search(text, timeout=limit))
        return found

    def match(self, text: str) -> Match | None:
        found: Match | None = self._timed(text, lambda limit: self._compiled.match(text, timeout=limit))
        return found

    def fullmatch(self, text: str) -> Match | None:
        found: Match | None = self._timed(text, lambda limit: self._compiled.fullmatch(text, timeout=limit))
        return found

    def finditer(self, text: str) -> list[Match]:
        found: list[Match] = self._timed(text, lambda limit: list(self._compiled.finditer(text, timeout=limit)))
        return found

    def findall(self, text: str) -> list[Any]:
        found: list[Any] = self._timed(text, lambda limit: self._compiled.findall(text, timeout=limit))
        return found

    def split(self, text: str) -> list[str]:
        parts: list[str] = self._timed(text, lambda limit: self._compiled.split(text, timeout=limit))
        return parts

    def sub(self, replacement: str | Callable[[Any], str], text: str) -> str:
        edited: str = self._timed(text, lambda limit: self._compiled.sub(replacement, text, timeout=limit))
        return edited

    def _timed(self, text: str, operation: Callable[[float], Any]) -> Any:
        try:
            return _clock.run(operation, len(text))
        except TimeoutError:
            raise InputError(self._too_slow(text)) from None

    def _too_slow(self, text: str) -> str:
        # The text itself is not shown, since it may be a secret.
        if self._path_pattern:
            return (
                f"The pattern {clip(self._path_pattern)!r} ran out of time on a name of {len(text):,} characters. "
                "Write it with fewer wildcards around its ? and +, or list the alternatives, as in {a,b}."
            )
        return (
            f"The regular expression '{clip(self.pattern)}' ran out of time on a text of {len(text):,} characters. "
            "Rewrite it so that a text can match in one way only: put no repeat inside another, as in (a+)+, "
            "and repeat no alternatives that overlap, as in (a|aa)+."
        )


def _compile(pattern: str) -> "regex.Pattern[str]":
    try:
        if _most_repeats(pattern) > MAX_REPEATS:
            raise ValueError(f"its counts in braces ask for more than {MAX_REPEATS:,} repeats")
        return regex.compile(pattern, regex.ASCII)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"The regular expression {clip(pattern)!r} is broken: {error}. Correct it.") from None


def _most_repeats(pattern: str) -> int:
    """Return a bound on the copies that compiling makes of any one part. The time limit does not cover compiling."""
    group_counts = _counts(r"\)\{(\d+)", pattern)  # As in (ab){3}. Groups may nest, so their counts multiply.
    character_counts = _counts(r"[^)]\{(\d+)", pattern)  # As in a{3}.
    return math.prod(group_counts) * max(character_counts, default=1)


def _counts(count_pattern: str, pattern: str) -> list[int]:
    """Return the numbers that `count_pattern` finds in a pattern. A part with a count of 0 is still compiled once."""
    return [max(int(count), 1) for count in re.findall(count_pattern, pattern)]
