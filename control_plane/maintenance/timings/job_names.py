"""Tells which of a plan's jobs each of a real run's jobs was, from its name and its runner."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from control_plane.actions.job_names import JobName, normal_word, normal_words, private_keys
from control_plane.clients.github_models import Job
from control_plane.common.word_index import WordIndex
from control_plane.model.processors import names_arm
from control_plane.planning.planner import Evaluation


@dataclass(frozen=True, kw_only=True)
class Planned:
    """Jobs that a plan expects, under one name."""

    group: str
    name: str
    shards: int
    on_arm: bool
    words: frozenset[str]  # All the words of its name.
    row_words: frozenset[str]  # The words that a generated leg's name takes from its row.
    telling: frozenset[str]  # The words that any real name must have.


@dataclass(frozen=True, kw_only=True)
class _RealJob:
    """What a real job's name and runner say."""

    name: JobName
    on_arm: bool
    stated_group: str
    words: set[str]
    own_words: set[str]  # Without those that only its callers' names have.


@dataclass(frozen=True, kw_only=True, order=True)
class _Fit:
    """How well a real job fits a planned one. Earlier fields weigh more."""

    same_processor: bool
    shared_words: int
    own_group_words: int
    own_words: int
    words_in_order: int


def planned_jobs(evaluation: Evaluation) -> list[Planned]:
    """List a plan's jobs, with those that were pruned or reused, since the real run may have done them."""
    program = evaluation.program
    # Only a job that has steps is named by the generator, which leaves some keys out.
    unnamed_keys = {group: private_keys(program, job) for group, job in program.jobs.items() if job.steps}

    by_group: dict[str, dict[str, Planned]] = defaultdict(dict)
    for row, cost in evaluation.costs.items():
        row_name = program.jobs[row.group].row_name
        whole_name = row_name(evaluation.finished.cells[row]).strip()
        # row.cells lacks what differs from run to run, such as a commit. A duration named by that would never be used.
        lasting_name = row_name(row.cells)
        named_cells = {key: cell for key, cell in row.cells.items() if key not in unnamed_keys.get(row.group, ())}
        row_words = normal_words(row_name(named_cells))
        unnamed_words = normal_words(lasting_name) - row_words
        for work in cost.work:
            part = work.name.removeprefix(whole_name).strip()
            name = f"{lasting_name} {part}".strip()
            words = normal_words(name) - unnamed_words
            job = Planned(
                group=row.group,
                name=name,
                shards=work.jobs,
                on_arm=names_arm(f"{name} {work.runner}"),
                words=words,
                row_words=row_words,
                telling=words,
            )
            by_group[row.group].setdefault(name.lower(), job)

    platforms = normal_words(" ".join(program.platforms))
    planned = []
    for jobs in by_group.values():
        planned += _without_implied_words(list(jobs.values()), platforms)
    return planned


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
    claims: dict[Planned, dict[int, _Fit]] = defaultdict(dict)
    for position, job in enumerate(jobs):
        real = _read(job, matcher.groups)
        chosen = matcher.best_for(real)
        if chosen:
            claims[chosen][position] = matcher.fit(real, chosen)

    matched = {}
    for chosen, fits in claims.items():
        best = max(fits.values())
        for position, fit in fits.items():
            if fit == best:
                matched[position] = chosen
    return matched


def has_other_shards(name: str, job: Planned) -> bool:
    """Tell whether the name, as in "shard 1/6", contradicts the plan."""
    return any(count != job.shards for count in JobName(name).shard_counts())


class _Matcher:
    """A plan's jobs, filed so that a real job is compared with few of them."""

    def __init__(self, planned: Sequence[Planned], platforms: Iterable[str]) -> None:
        self.groups = {job.group for job in planned}
        self._platforms = normal_words(" ".join(platforms))
        self._groups_with_arm = {job.group for job in planned if job.on_arm}
        self._by_group: dict[str, WordIndex[Planned]] = defaultdict(WordIndex)
        self._by_words: WordIndex[Planned] = WordIndex()
        for job in planned:
            self._by_group[job.group].add(job.telling | job.row_words, job)
            for words in self._ways_to_name(job):
                self._by_words.add(job.telling | words, job)

    def best_for(self, real: _RealJob) -> Planned | None:
        """Return the planned job that fits best, unless several do."""
        fits = {job: self.fit(real, job) for job in self._candidates(real)}
        unordered = {job: replace(fit, words_in_order=0) for job, fit in fits.items()}
        best = max(unordered.values(), default=None)
        tied = [job for job in fits if unordered[job] == best]
        if len({(job.group, job.words) for job in tied}) == 1:
            # "x86 arm" and "arm x86", or "c" and "c#", have the same words. Only then does their order decide.
            best_in_order = max(fits[job] for job in tied)
            tied = [job for job in tied if fits[job] == best_in_order]
        return tied[0] if len(tied) == 1 else None

    def fit(self, real: _RealJob, job: Planned) -> _Fit:
        """Measure how well a real job fits a planned one."""
        return _Fit(
            same_processor=job.on_arm or not real.on_arm,
            shared_words=len(job.words & real.words),
            own_group_words=len(real.own_words.intersection(_group_words(job.group))),
            own_words=len((job.words - self._platforms) & real.own_words),
            words_in_order=real.name.count_in_order(job.name),
        )

    def _candidates(self, real: _RealJob) -> list[Planned]:
        """Return the planned jobs whose telling words the real name has, and whose processor it may have."""
        if real.stated_group:
            named = list(self._by_group[real.stated_group].within(real.words))
        else:
            named = [job for job in set(self._by_words.within(real.words)) if self._is_named(real, job)]
        if real.on_arm:
            return [job for job in named if job.on_arm or job.group not in self._groups_with_arm]
        return named

    def _ways_to_name(self, job: Planned) -> Iterator[set[str]]:
        """Yield sets of words, of which any name that `_is_named` accepts has one."""
        group_words = _group_words(job.group)
        yield {group_words[0], group_words[-1]}
        for job_word in self._particular_word(job) or job.words - self._platforms:
            for group_word in group_words:
                yield {group_word, job_word}

    def _is_named(self, real: _RealJob, job: Planned) -> bool:
        """Tell whether a name that does not state its group is that of the job, and not of one that serves it."""
        group_words = _group_words(job.group)
        if {group_words[0], group_words[-1]} <= real.own_words:
            return True
        if real.words.isdisjoint(group_words):
            return False
        # A helper such as "Test rpm on rhel8 / Prepare rpm" has the most particular word in its caller's name only.
        shared = (job.words - self._platforms) & real.own_words
        return bool(shared) and shared >= self._particular_word(job)

    def _particular_word(self, job: Planned) -> set[str]:
        """Return the last word that tells the job from the others of its group, if there is one."""
        telling = job.telling - self._platforms
        words = [word for word in map(normal_word, job.name.split()) if word in telling]
        return set(words[-1:])


def _read(job: Job, groups: Collection[str]) -> _RealJob:
    name = JobName(job.name)
    return _RealJob(
        name=name,
        on_arm=names_arm(" ".join([job.name, *job.labels])),
        stated_group=name.stated_group(groups),
        words=name.words(),
        own_words=name.own_part.words(),
    )


def _group_words(group: str) -> list[str]:
    return [normal_word(word) for word in re.split(r"[_-]", group)]
