"""Checks the times of a `schedule`, as GitHub reads them."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class _Field:
    meaning: str
    lowest: int
    highest: int
    names: tuple[str, ...] = ()  # They stand for the numbers from the lowest on.

    def accepts(self, item: str) -> bool:
        """Tell whether one item of the field's list is valid, such as `*/15` or `mon-fri`."""
        found = re.fullmatch(r"(\*|(?P<first>\w+)(-(?P<last>\w+))?)(/0*[1-9][0-9]?)?", item, re.ASCII)
        if not found:
            return False
        ends = [self._number(end) for end in (found["first"], found["last"]) if end]
        return ends == sorted(ends) and all(self.lowest <= end <= self.highest for end in ends)

    def _number(self, word: str) -> int:
        """Return the number that a word stands for, or -1."""
        if word.lower() in self.names:
            return self.lowest + self.names.index(word.lower())
        return int(word) if re.fullmatch(r"[0-9]{1,4}", word) else -1


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    _Field(meaning="minute", lowest=0, highest=59),
    _Field(meaning="hour", lowest=0, highest=23),
    _Field(meaning="day of the month", lowest=1, highest=31),
    _Field(meaning="month", lowest=1, highest=12, names=_MONTHS),
    _Field(meaning="day of the week", lowest=0, highest=6, names=("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)
FIELD_COUNT = len(_FIELDS)


def cron_problems(cron: str) -> list[str]:
    """Return a sentence for each of a time's five fields that GitHub would reject."""
    problems = []
    for field, given in zip(_FIELDS, cron.split(), strict=True):
        if not all(map(field.accepts, given.split(","))):
            problems.append(f"In {cron!r}, {given} is no {field.meaning}. Use {field.lowest} to {field.highest}.")
    return problems
