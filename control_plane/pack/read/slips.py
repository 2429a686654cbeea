"""Tells whether one name is a slip of the keyboard for another."""

from collections.abc import Iterable
from os.path import commonprefix

MIN_LENGTH = 5  # Shorter names, such as asan and tsan, are often one letter apart on purpose.


def one_slip_from(word: str, options: Iterable[str]) -> str:
    """Return the first option for which the word may be a slip, or empty text."""
    for option in options:
        if _is_slip(word, option):
            return option
    return ""


def _is_slip(word: str, meant: str) -> bool:
    """Tell whether one character was added, lost or changed, or two were swapped."""
    if abs(len(word) - len(meant)) > 1:
        return False
    # Take away what the two share at each end, which leaves the slip.
    start = commonprefix([word, meant])  # noqa: RUF071
    typed = word.removeprefix(start)
    wanted = meant.removeprefix(start)
    end = commonprefix([typed[::-1], wanted[::-1]])[::-1]  # noqa: RUF071
    typed = typed.removesuffix(end)
    wanted = wanted.removesuffix(end)
    if any(character.isdigit() for character in start + typed + wanted):
        return False  # From a digit on, it is a version or a model.
    if len(typed) == 2:
        return typed == wanted[::-1]
    differs_by_one = max(len(typed), len(wanted)) == 1
    return differs_by_one and len(meant) >= MIN_LENGTH
