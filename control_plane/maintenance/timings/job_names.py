"""Tells which of a plan's jobs each of a real run's jobs was, from its name and its runner."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from control_plane.actions.job_names import CALL_SEPARATOR, JobName, normal_word, normal_words, private_keys
from control_plane.clients.github_models import Job
from control_plane.common.word_index import WordIndex
from control_plane.maintenance.timings.keys import DurationKey
from control_plane.model.processors import names_arm
from control_plane.planning.outputs.job_patterns import name_pattern
from control_plane.planning.planner import Evaluation


@dataclass(frozen=True, kw_only=True)
class Planned:
    """A job that a plan expects, with all its shards."""

    group: str
    name: str
    shards: int
    on_arm: bool
    words: frozenset[str]  # All the words of its name.
    row_words: frozenset[str]  # The words that a generated leg's name takes from its row.
    required_words: frozenset[str]  # The words that a real job's name must have to be this job.
    opening: str = ""  # A pattern for how its real name starts, if the pack gives its group a `name`.

    @property
    def key(self) -> DurationKey:
        return DurationKey(group=self.group, name=self.name)


@dataclass(frozen=True, kw_only=True)
class _RealJob:
    """What a real job's name and runner say."""

    name: JobName
    on_arm: bool
    stated_group: str  # Empty if the name does not state its job group.
    words: set[str]
    own_words: set[str]  # Without those that only its callers' names have.


@dataclass(frozen=True, kw_only=True, order=True)
class _Fit:
    """How well a real job fits a planned one. Earlier fields weigh more."""

    same_processor: bool
    shared_words: int  # The words of the planned name that the real name has.
    own_group_words: int  # The words of the group's name among the real job's own words.
    own_words: int  # The words of the planned name, other than platforms, among the real job's own words.
    words_in_order: int


def planned_jobs(evaluation: Evaluation) -> list[Planned]:
    """List a plan's jobs, with those that were pruned or reused, since the real run may have done them."""
    by_group: dict[str, dict[str, Planned]] = defaultdict(dict)
    for job in _jobs_of_rows(evaluation):
        by_group[job.group].setdefault(job.name.lower(), job)

    platforms = normal_words(" ".join(evaluation.program.platforms))
    planned = []
    for jobs in by_group.values():
        planned += _without_implied_words(list(jobs.values()), platforms)
    return planned


def _jobs_of_rows(evaluation: Evaluation) -> Iterator[Planned]:
    """Yield the jobs that each row of a plan starts. Several may have the same name."""
    program = evaluation.program
    # Only a job that has steps is named by the generator, which leaves some keys out.
    unnamed_keys = {group: private_keys(program, job) for group, job in program.jobs.items() if job.steps}

    for row, cost in evaluation.costs.items():
        row_name = program.jobs[row.group].row_name
        whole_name = row_name(evaluation.finished.cells[row]).strip()
        # row.cells lacks what differs from run to run, such as a commit. A duration named by that would never be used.
        lasting_name = row_name(row.cells)
        named_cells = {key: cell for key, cell in row.cells.items() if key not in unnamed_keys.get(row.group, ())}
        row_words = normal_words(row_name(named_cells))
        unnamed_words = normal_words(lasting_name) - row_words
        opening = name_pattern(program.jobs[row.group].steps.get("name", ""), row.cells)
        for work in cost.work:
            part = work.name.removeprefix(whole_name).strip()
            name = f"{lasting_name} {part}".strip()
            words = normal_words(name) - unnamed_words
            yield Planned(
                group=row.group,
                name=name,
                shards=work.jobs,
                on_arm=names_arm(f"{name} {work.runner}"),
                words=words,
                row_words=row_words,
                required_words=words,
                opening=opening,
            )


def _without_implied_words(jobs: Sequence[Planned], platforms: frozenset[str]) -> list[Planned]:
    """Stop requiring the words that all the jobs of a group share, except platforms and versions."""
    shared = frozenset.intersection(*(job.words for job in jobs))
    implied = {word for word in shared - platforms if not re.search(r"\d", word)}
    return [replace(job, required_words=job.words - implied) for job in jobs]


def match(jobs: Sequence[Job], planned: Sequence[Planned], platforms: Iterable[str]) -> dict[int, Planned]:
    """Return the planned job that each real job was, by the real job's position in `jobs`.

    A job is left out if it fits nothing, or two planned jobs equally, or worse than another real job does.
    """
    matcher = _Matcher(planned, platforms)
    claims: dict[Planned, dict[int, _Fit]] = defaultdict(dict)  # The real jobs that chose each planned one.
    for position, job in enumerate(jobs):
        real = _read_real_job(job, matcher.groups)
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
    """Tell whether a name gives another number of shards than the plan, as "shard 1/6" may."""
    return any(count != job.shards for count in JobName(name).shard_counts())


class _Matcher:
    """A plan's jobs, filed so that a real job is compared with few of them."""

    def __init__(self, planned: Sequence[Planned], platforms: Iterable[str]) -> None:
        self.groups = {job.group for job in planned}
        self._platforms = normal_words(" ".join(platforms))
        self._groups_with_arm = {job.group for job in planned if job.on_arm}
        self._by_group: dict[str, WordIndex[Planned]] = defaultdict(WordIndex)
        self._by_words: WordIndex[Planned] = WordIndex()
        self._by_opening: dict[str, list[Planned]] = defaultdict(list)
        for job in planned:
            if job.opening:
                self._by_opening[job.opening].append(job)
            self._by_group[job.group].add(job.required_words | job.row_words, job)
            for words in self._ways_to_name(job):
                self._by_words.add(job.required_words | words, job)

    def best_for(self, real: _RealJob) -> Planned | None:
        """Return the planned job that fits a real one best, or None if none fits or several fit equally."""
        fits = {job: self.fit(real, job) for job in self._candidates(real)}
        fits_in_any_order = {job: replace(fit, words_in_order=0) for job, fit in fits.items()}
        best = max(fits_in_any_order.values(), default=None)
        tied = [job for job in fits if fits_in_any_order[job] == best]
        have_same_words = len({(job.group, job.words) for job in tied}) == 1
        if have_same_words:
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
        """Return the planned jobs whose required words the real name has, and whose processor it may have."""
        named_by_pack = self._named_by_pack(real)
        if named_by_pack:
            named = named_by_pack
        elif real.stated_group:
            named = list(self._by_group[real.stated_group].within(real.words))
        else:
            named = [job for job in set(self._by_words.within(real.words)) if self._is_named(real, job)]
        if real.on_arm:
            return [job for job in named if job.on_arm or job.group not in self._groups_with_arm]
        return named

    def _named_by_pack(self, real: _RealJob) -> list[Planned]:
        """Return the planned jobs whose group's `name` the real job has. Of several such names, the longest counts."""
        endings = ("", " (*", f"{CALL_SEPARATOR}*")
        fitting = [opening for opening in self._by_opening if any(real.name.fits(opening + end) for end in endings)]
        if not fitting:
            return []
        named = self._by_opening[max(fitting, key=len)]
        if len(named) == 1:
            return named
        return [job for job in named if job.required_words & real.words]

    def _ways_to_name(self, job: Planned) -> Iterator[set[str]]:
        """Yield the sets of words to file a job under. Each name that `_is_named` accepts has all of one set."""
        group_words = _group_words(job.group)
        yield {group_words[0], group_words[-1]}
        particular_word = self._particular_word(job)
        job_words = {particular_word} if particular_word else job.words - self._platforms
        for job_word in job_words:
            for group_word in group_words:
                yield {group_word, job_word}

    def _is_named(self, real: _RealJob, job: Planned) -> bool:
        """Tell whether a real job whose name states no group is the planned job itself, and not one that serves it."""
        group_words = _group_words(job.group)
        if {group_words[0], group_words[-1]} <= real.own_words:
            return True
        if real.words.isdisjoint(group_words):
            return False
        # A helper such as "Test rpm on rhel8 / Prepare rpm" has the most particular word in its caller's name only.
        shared = (job.words - self._platforms) & real.own_words
        particular_word = self._particular_word(job)
        if particular_word:
            return particular_word in shared
        return bool(shared)

    def _particular_word(self, job: Planned) -> str:
        """Return the last word that tells the job from the others of its group, or empty text if there is none."""
        telling_words = job.required_words - self._platforms
        for written in reversed(job.name.split()):
            word = normal_word(written)
            if word in telling_words:
                return word
        return ""


def _read_real_job(job: Job, groups: Collection[str]) -> _RealJob:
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
