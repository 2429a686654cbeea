"""The name of a job, as GitHub lists it: what a generated leg's name shows, and what a listed name tells.

GitHub's list of a run's jobs has no matrix values, so a name is all that ties a real job to a planned row.
"""

import fnmatch
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from control_plane.model.expressions import Expression, Ref, Table, Template
from control_plane.model.given import input_slot
from control_plane.model.program import Job, Program
from control_plane.model.value_types import SettingType

MAX_LISTED = 97  # GitHub cuts a longer name.
CALL_SEPARATOR = " / "  # A job of a called workflow is listed as "CALLER / CALLEE".
MAX_PIECES = 5  # One word of a plan may be spelt as several, as math-libs is in "Math Libs".

_SHARD = re.compile(r"\bshard \d+(?:/| of )(\d{1,6})\b", re.IGNORECASE)
_VERSION_AFTER_A_PREFIX = re.compile(r"\b(?:py|python|v)(\d+(?:\.\d+)+)\b")
_FREE_TEXT_TYPES = (SettingType.TEXT, SettingType.URL, SettingType.CALLER, SettingType.OVERRIDES)


@dataclass(frozen=True)
class JobName:
    """A name from GitHub's list of a run's jobs."""

    text: str

    @property
    def own_part(self) -> "JobName":
        """The name without those of the jobs that called its workflow."""
        return JobName(self.text.rpartition(CALL_SEPARATOR)[2])

    def is_named(self, name: str) -> bool:
        """Tell whether this is exactly the given name, with or without callers in front."""
        return self.text == name or self.text.endswith(CALL_SEPARATOR + name)

    def fits(self, pattern: str) -> bool:
        """Tell whether the name fits a pattern with the wildcards of `fnmatch`, however its words are spaced."""
        return _compiled(pattern).match(self._tidy) is not None

    @cached_property
    def _tidy(self) -> str:
        return " ".join(self.text.split())

    def stated_group(self, groups: Collection[str]) -> str:
        """Return the job group that a name of the form "GROUP (ROW)" states, or empty text."""
        for part in self.text.split(CALL_SEPARATOR):
            opening = part.partition(" (")[0]
            if opening in groups:
                return opening
        return ""

    def words(self) -> set[str]:
        """Return each word of a plan that the name has. So py3.12 has 3.12, but hipdnn-samples lacks hipdnn."""
        pieces = [normal_word(piece) for piece in re.findall(r"[\w.+-]+", self.text)]
        joined = _joined_runs([piece for piece in pieces if piece], MAX_PIECES)
        return joined | set(_VERSION_AFTER_A_PREFIX.findall(self.text.lower()))

    def count_in_order(self, row_name: str) -> int:
        """Count the words of a row's name if this name has them all, in their order and spelling. Otherwise give 0."""
        wanted = _words_as_written(row_name)
        remaining = iter(_words_as_written(self.text))
        return len(wanted) if all(word in remaining for word in wanted) else 0

    def shard_counts(self) -> list[int]:
        """Return how many shards the name says that there are, such as 6 for "shard 1/6"."""
        return [int(count) for count in _SHARD.findall(self.text)]


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(" ".join(pattern.split())))


def normal_word(word: str) -> str:
    """Return a word as names are compared: in lower case, with no punctuation but . and +."""
    return re.sub(r"[^\w.+]|_", "", word.lower())


def normal_words(row_name: str) -> frozenset[str]:
    """Return the words of a planned name, as names are compared."""
    return frozenset(map(normal_word, row_name.split())) - {""}


def leg_name(group: str, words: Iterable[str], *, place: str = "") -> str:
    """Return the name of a generated leg: "GROUP (WORDS)" or, with its place in the matrix, "GROUP (rowN: WORDS)"."""
    inside = " ".join(words)
    if place and inside:
        inside = f"row{place}: {inside}"
    elif place:
        inside = f"row{place}"
    return f"{group} ({inside})"


def stage_job_id(group: str, stage: str) -> str:
    """Return the id of the generated job that builds one stage."""
    return f"{group}_{re.sub(r'[^A-Za-z0-9_-]', '_', stage)}"


def private_keys(program: Program, job: Job) -> set[str]:
    """Return the row keys that a generated leg's name leaves out, unless the pack's `named_by` asks for them.

    Anyone who sees a commit sees its checks' names. An artifact's URL may be signed, and free text may hold a password.
    """
    free_inputs = set()
    for name, setting in program.inputs.items():
        if setting.type in _FREE_TEXT_TYPES and not setting.choices and not setting.catalog:
            free_inputs.add(input_slot(name))

    private = set(job.consumed)
    for key, slot in job.cells.items():
        if free_inputs & _sources_of_text(program, job, slot):
            private.add(key)
    return private - set(job.named_by)


def _sources_of_text(program: Program, job: Job, start: str) -> set[str]:
    """Return the slots whose text can end up in a slot's value. A slot that is only tested passes none on."""
    loops = _loop_tables(program, job)
    found = set()
    pending = [start]
    while pending:
        slot = pending.pop()
        if slot in found or slot not in program.facts:
            continue
        found.add(slot)
        fact = program.facts[slot]
        if fact.kind.catalog:
            continue  # It holds the name of one of the catalog's entries.
        if fact.lookup and not fact.lookup.catalog:
            pending += fact.reads
        for entry in loops.get(slot, fact.table):
            if entry.loop or entry.edits or entry.members is not None:
                pending += fact.reads
            pending += _slots_in(entry.value)
    return found


def _loop_tables(program: Program, job: Job) -> dict[str, Table]:
    """Return what each of the group's loops goes through, with the loops of the group whose rows it takes."""
    inherited = _loop_tables(program, program.jobs[job.rows_from]) if job.rows_from else {}
    return inherited | {axis.slot: axis.table for axis in job.axes}


def _slots_in(value: Expression) -> Iterator[str]:
    if isinstance(value, Ref):
        yield value.slot
    elif isinstance(value, Template):
        yield from value.parts[1::2]
    elif isinstance(value, tuple):
        for item in value:
            yield from _slots_in(item)


def _joined_runs(pieces: Sequence[str], longest: int) -> set[str]:
    """Return each run of up to `longest` neighbouring pieces, joined into one word."""
    runs = set()
    for start in range(len(pieces)):
        run = ""
        for piece in pieces[start : start + longest]:
            run += piece
            runs.add(run)
    return runs


def _words_as_written(name: str) -> list[str]:
    return re.findall(r"[^\s(),|/]+", name.lower())
