"""Puts numbers and lists into English."""

from collections.abc import Iterable, Sequence


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 job` or `2,000 jobs`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural(noun)}"


def plural(noun: str) -> str:
    """Return the plural of a regular noun."""
    letter_before_last = noun[-2:-1]
    if noun.endswith("y") and letter_before_last not in "aeiou":
        return noun.removesuffix("y") + "ies"
    if noun.endswith(("s", "x", "ch", "sh")):
        return noun + "es"
    return noun + "s"


def singular(noun: str) -> str:
    """Return the singular of a regular noun, such as the name of a catalog."""
    if noun.endswith("ies"):
        return noun.removesuffix("ies") + "y"
    if noun.endswith(("ss", "us")):
        return noun
    return noun.removesuffix("s")


def capitalized(words: str) -> str:
    """Make the first letter a capital, and leave the others as they are."""
    return words[:1].upper() + words[1:]


def hours(minutes: float) -> str:
    """Return minutes as a number of hours, with enough decimals that a little work is not shown as none."""
    if abs(minutes) >= 6000:
        decimals = 0
    elif 0 < abs(minutes) < 6:
        decimals = 2
    else:
        decimals = 1
    return f"{minutes / 60:,.{decimals}f}"


def duration(minutes: float) -> str:
    """Return minutes as a time on the clock, such as `1 h 05 min`."""
    rounded = round(minutes)
    if minutes > 0:
        rounded = max(rounded, 1)
    whole_hours, rest = divmod(rounded, 60)
    if whole_hours:
        return f"{whole_hours} h {rest:02} min"
    return f"{rest} min"


def first(items: Sequence[str], limit: int) -> list[str]:
    """Return the first items, followed by a count of any that are left out."""
    shown = list(items[:limit])
    if len(items) > limit:
        shown.append(f"and {len(items) - limit:,} more")
    return shown


def listed(names: Iterable[str], limit: int = 8) -> str:
    """Join names with commas. If two or more are past the limit, count those instead."""
    shown = list(names)
    if len(shown) > limit + 1:
        shown = first(shown, limit)
    return ", ".join(shown)


def without_repeats(words: Iterable[str]) -> list[str]:
    """Return each word once, in the order in which they first appear."""
    return list(dict.fromkeys(words))
