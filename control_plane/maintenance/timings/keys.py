"""Names one duration in a pack's `minutes`, and tells which names mean the same job."""

from dataclasses import dataclass, replace

from control_plane.planning.estimate import IN_ORDER, exact_word

ANY_JOB = "*"  # The name of a duration that is for every job of its group.


@dataclass(frozen=True, kw_only=True)
class JobWords:
    """What all the spellings of one key share: its group, and its words in any order and case."""

    group: str
    words: frozenset[str]


@dataclass(frozen=True, kw_only=True, order=True)
class DurationKey:
    """The place of a duration in a pack: `minutes.GROUP.NAME`."""

    group: str
    name: str

    def job_words(self) -> JobWords:
        words = frozenset(self.name.lower().split())
        return JobWords(group=self.group, words=words - {ANY_JOB})

    def in_fixed_order(self) -> "DurationKey":
        """Return the key that fits these words in this order only, as `x86>arm` does."""
        return replace(self, name=exact_word(self.name))

    def in_any_order(self) -> "DurationKey":
        """Return the key that fits these words in any order, as `x86 arm` does."""
        return replace(self, name=self.name.replace(IN_ORDER, " "))
