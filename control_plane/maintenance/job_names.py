"""Tells which of a plan's jobs each of a real run's jobs was, from its name alone."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from control_plane.planning.planner import Evaluation

MAX_PIECES = 5  # One word of a plan may be spelt as several, as math-libs is in "Math Libs".
_SHARD = re.compile(r"(?i)\bshard \d+(?:/| of )(\d{1,6})\b")


class Planned(NamedTuple):
    """Jobs that a plan expects, under one name."""

    group: str
    name: str
    shards: int
    row_words: frozenset[str]  # Those that come from its row's name.
    words: frozenset[str]
    telling: frozenset[str]  # Those that a real name must have.


class _Name(NamedTuple):
    """GitHub names a job in a called workflow "caller / callee". The last part is the job itself."""

    parts: list[str]
    words: set[str]
    own_words: set[str]


def planned_jobs(evaluation: Evaluation) -> list[Planned]:
    """With those that were pruned or reused, since the real run may have done them."""
    program, by_group = evaluation.program, dict[str, dict[frozenset[str], Planned]]()
    for row, cost in evaluation.costs.items():
        # row.cells lacks what differs from run to run, such as a commit. A duration named by that would never be used.
        row_name = program.jobs[row.group].row_name
        whole, lasting = row_name(evaluation.finished.cells[row]).strip(), row_name(row.cells)
        for work in cost.work:
            name = f"{lasting} {work.name.removeprefix(whole).strip()}".strip()
            words = _words(name)
            job = Planned(row.group, name, work.jobs, _words(lasting), words, words)
            by_group.setdefault(row.group, {}).setdefault(words, job)
    found: list[Planned] = []
    platforms = _words(" ".join(program.platforms))
    for jobs in by_group.values():
        # A name may leave out what all the jobs of a group share, unless that is a platform or a version.
        implied = {word for word in frozenset.intersection(*jobs) - platforms if not re.search(r"\d", word)}
        found += (job._replace(telling=job.words - implied) for job in jobs.values())
    return found


def match(names: Sequence[str], planned: Sequence[Planned], platforms: Iterable[str]) -> dict[int, Planned]:
    """By position in `names`. One is left out if it fits nothing, or two jobs equally, or worse than another name."""
    groups, general = {job.group for job in planned}, _words(" ".join(platforms))
    chosen: dict[int, tuple[tuple[int, ...], Planned]] = {}
    for index, text in enumerate(names):
        parts = text.split(" / ")
        name = _Name(parts, _spellings(text), _spellings(parts[-1]))
        stated = _stated_group(name, groups)
        fits = [(fit, job) for job in planned if (fit := _fit(name, job, stated, general))]
        fits.sort(key=lambda pair: pair[0], reverse=True)
        if fits and (len(fits) == 1 or fits[0][0] > fits[1][0]):
            chosen[index] = fits[0]
    best = {job: fit for fit, job in sorted(chosen.values(), key=lambda pair: pair[0])}
    return {index: job for index, (fit, job) in chosen.items() if fit == best[job]}


def has_other_shards(name: str, job: Planned) -> bool:
    """Whether the name, as in "shard 1/6", contradicts the plan."""
    return any(int(count) != job.shards for count in _SHARD.findall(name))


def _stated_group(name: _Name, groups: Collection[str]) -> str:
    """A generated workflow calls a job "GROUP (ROW)"."""
    return next((group for part in name.parts if (group := part.partition(" (")[0]) in groups), "")


def _fit(name: _Name, job: Planned, stated: str, platforms: frozenset[str]) -> tuple[int, ...]:
    """How well a name fits a job; empty if it does not."""
    if not job.telling <= name.words:
        return ()
    group = [_squashed(word) for word in re.split(r"[_-]", job.group)]
    own = (job.words - platforms) & name.own_words
    if stated:
        fits = stated == job.group and job.row_words <= name.words
    else:
        # A helper such as "Test rpm on rhel8 / Prepare rpm" has the most particular word in its caller's name only.
        particular = [word for word in map(_squashed, job.name.split()) if word in job.telling - platforms][-1:]
        is_the_work = bool(own and own.issuperset(particular) and name.words.intersection(group))
        fits = is_the_work or {group[0], group[-1]} <= name.own_words
    if not fits:
        return ()
    return len(job.words & name.words), len(name.own_words.intersection(group)), len(own)


def _squashed(text: str) -> str:
    return re.sub(r"[^\w.+]|_", "", text.lower())


def _words(name: str) -> frozenset[str]:
    return frozenset(filter(None, map(_squashed, name.split())))


def _spellings(name: str) -> set[str]:
    """Every word of a plan that a name can be said to have. hipdnn-samples does not have hipdnn; py3.12 has 3.12."""
    pieces = [piece for piece in map(_squashed, re.findall(r"[\w.+-]+", name)) if piece]
    joined = {
        "".join(pieces[start : start + size]) for start in range(len(pieces)) for size in range(1, MAX_PIECES + 1)
    }
    return joined | set(re.findall(r"(?:\bpy|\bpython|\bv)(\d+(?:\.\d+)+)\b", name.lower()))
