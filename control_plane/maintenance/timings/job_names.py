"""Tells which of a plan's jobs each of a real run's jobs was, from its name and its runner."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from control_plane.clients.github_models import Job
from control_plane.common.word_index import WordIndex
from control_plane.model.processors import names_arm
from control_plane.planning.planner import Evaluation

MAX_PIECES = 5  # One word of a plan may be spelt as several, as math-libs is in "Math Libs".
_SHARD = re.compile(r"(?i)\bshard \d+(?:/| of )(\d{1,6})\b")


@dataclass(frozen=True, kw_only=True)
class Planned:
    """Jobs that a plan expects, under one name."""

    group: str
    name: str
    shards: int
    on_arm: bool
    row_words: frozenset[str]  # Those that come from its row's name.
    words: frozenset[str]
    telling: frozenset[str]  # Those that a real name must have.


@dataclass(frozen=True, kw_only=True)
class _Real:
    """A real job. GitHub names one in a called workflow "caller / callee", and the last part is its own."""

    name: str
    on_arm: bool
    stated_group: str  # A generated workflow calls a job "GROUP (ROW)".
    words: set[str]
    own_words: set[str]


@dataclass(frozen=True, kw_only=True, order=True)
class _Fit:
    """How well a real job fits a planned one. Earlier fields weigh more."""

    same_processor: bool
    shared_words: int
    own_group_words: int
    own_words: int


def planned_jobs(evaluation: Evaluation) -> list[Planned]:
    """List a plan's jobs, with those that were pruned or reused, since the real run may have done them."""
    program = evaluation.program
    by_group: dict[str, dict[str, Planned]] = defaultdict(dict)
    for row, cost in evaluation.costs.items():
        row_name = program.jobs[row.group].row_name
        whole = row_name(evaluation.finished.cells[row]).strip()
        # row.cells lacks what differs from run to run, such as a commit. A duration named by that would never be used.
        lasting = row_name(row.cells)
        for work in cost.work:
            name = f"{lasting} {work.name.removeprefix(whole).strip()}".strip()
            job = Planned(
                group=row.group,
                name=name,
                shards=work.jobs,
                on_arm=names_arm(f"{name} {work.runner}"),
                row_words=_words(lasting),
                words=_words(name),
                telling=_words(name),
            )
            by_group[row.group].setdefault(name.lower(), job)
    platforms = _words(" ".join(program.platforms))
    return [job for jobs in by_group.values() for job in _without_implied_words(list(jobs.values()), platforms)]


def _without_implied_words(jobs: Sequence[Planned], platforms: frozenset[str]) -> list[Planned]:
    """Let a name leave out what all the jobs of a group share, unless that is a platform or a version."""
    shared = frozenset.intersection(*(job.words for job in jobs))
    implied = {word for word in shared - platforms if not re.search(r"\d", word)}
    return [replace(job, telling=job.words - implied) for job in jobs]


def match(jobs: Sequence[Job], planned: Sequence[Planned], platforms: Iterable[str]) -> dict[int, Planned]:
    """Give each real job its planned one, by position.

    A job is left out if it fits nothing, or two planned jobs equally, or worse than another real job does.
    """
    matcher = _Matcher(planned, platforms)
    claims: dict[Planned, dict[int, tuple[_Fit, int]]] = defaultdict(dict)
    for index, job in enumerate(jobs):
        found = matcher.best_for(job)
        if found:
            chosen, fit = found
            claims[chosen][index] = fit, _words_in_order(job.name, chosen)
    matched: dict[int, Planned] = {}
    for chosen, scores in claims.items():
        best = max(scores.values())
        matched |= {index: chosen for index, score in scores.items() if score == best}
    return matched


def has_other_shards(name: str, job: Planned) -> bool:
    """Say whether the name, as in "shard 1/6", contradicts the plan."""
    return any(int(count) != job.shards for count in _SHARD.findall(name))


class _Matcher:
    """A plan's jobs, filed so that a real job is compared with few of them."""

    def __init__(self, planned: Sequence[Planned], platforms: Iterable[str]) -> None:
        self._platforms = _words(" ".join(platforms))
        self._groups_with_arm = {job.group for job in planned if job.on_arm}
        self._by_group: dict[str, WordIndex[Planned]] = defaultdict(WordIndex)
        self._by_words: WordIndex[Planned] = WordIndex()
        for job in planned:
            self._by_group[job.group].add(job.telling | job.row_words, job)
            for words in self._ways_to_name(job):
                self._by_words.add(job.telling | words, job)

    def _ways_to_name(self, job: Planned) -> Iterator[set[str]]:
        """Yield sets of words, of which any name that `_is_named` accepts has one."""
        group = _group_words(job.group)
        yield {group[0], group[-1]}
        for own in self._particular_word(job) or job.words - self._platforms:
            yield from ({word, own} for word in group)

    def best_for(self, job: Job) -> tuple[Planned, _Fit] | None:
        real = _read(job, self._by_group.keys())
        fits = {planned: self._fit(real, planned) for planned in self._candidates(real)}
        if not fits:
            return None
        best = max(fits.values())
        tied = [planned for planned, fit in fits.items() if fit == best]
        if len(tied) > 1 and len({(planned.group, planned.words) for planned in tied}) == 1:
            # "x86 arm" and "arm x86", or "c" and "c#", have the same words.
            most = max(_words_in_order(real.name, planned) for planned in tied)
            tied = [planned for planned in tied if _words_in_order(real.name, planned) == most]
        return (tied[0], best) if len(tied) == 1 else None

    def _candidates(self, real: _Real) -> list[Planned]:
        if real.stated_group:
            named = list(self._by_group[real.stated_group].within(real.words))
        else:
            named = [job for job in set(self._by_words.within(real.words)) if self._is_named(real, job)]
        if real.on_arm:
            return [job for job in named if job.on_arm or job.group not in self._groups_with_arm]
        return named

    def _is_named(self, real: _Real, job: Planned) -> bool:
        """Say whether a name that does not state its group is that of the job, and not of one that serves it."""
        group = _group_words(job.group)
        if {group[0], group[-1]} <= real.own_words:
            return True
        # A helper such as "Test rpm on rhel8 / Prepare rpm" has the most particular word in its caller's name only.
        own = (job.words - self._platforms) & real.own_words
        return bool(own) and own >= self._particular_word(job) and not real.words.isdisjoint(group)

    def _particular_word(self, job: Planned) -> set[str]:
        """Return the last word that tells the job from the others of its group, if there is one."""
        telling = job.telling - self._platforms
        words = [word for word in map(_squashed, job.name.split()) if word in telling]
        return set(words[-1:])

    def _fit(self, real: _Real, job: Planned) -> _Fit:
        return _Fit(
            same_processor=job.on_arm or not real.on_arm,
            shared_words=len(job.words & real.words),
            own_group_words=len(real.own_words.intersection(_group_words(job.group))),
            own_words=len((job.words - self._platforms) & real.own_words),
        )


def _read(job: Job, groups: Collection[str]) -> _Real:
    parts = job.name.split(" / ")
    openings = (part.partition(" (")[0] for part in parts)
    return _Real(
        name=job.name,
        on_arm=names_arm(" ".join([job.name, *job.labels])),
        stated_group=next((opening for opening in openings if opening in groups), ""),
        words=_spellings(job.name),
        own_words=_spellings(parts[-1]),
    )


def _words_in_order(name: str, job: Planned) -> int:
    """Count the job's words if the name has them all, in their order and spelling. Otherwise return 0."""
    wanted, remaining = _as_written(job.name), iter(_as_written(name))
    return len(wanted) if all(word in remaining for word in wanted) else 0


def _as_written(name: str) -> list[str]:
    return re.findall(r"[^\s(),|/]+", name.lower())


def _group_words(group: str) -> list[str]:
    return [_squashed(word) for word in re.split(r"[_-]", group)]


def _squashed(text: str) -> str:
    return re.sub(r"[^\w.+]|_", "", text.lower())


def _words(name: str) -> frozenset[str]:
    return frozenset(filter(None, map(_squashed, name.split())))


def _spellings(name: str) -> set[str]:
    """List each word of a plan that a name can be said to have. hipdnn-samples lacks hipdnn; py3.12 has 3.12."""
    pieces = [piece for piece in map(_squashed, re.findall(r"[\w.+-]+", name)) if piece]
    joined = {
        "".join(pieces[start : start + size]) for start in range(len(pieces)) for size in range(1, MAX_PIECES + 1)
    }
    return joined | set(re.findall(r"(?:\bpy|\bpython|\bv)(\d+(?:\.\d+)+)\b", name.lower()))
