"""Finds a `concurrency` group that jobs of one run share, so that they would cancel each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.actions.expressions import Piece, Reference, pieces, reference_of, references
from control_plane.errors import InputError
from control_plane.model.program import Job, Program
from control_plane.model.values import Value, text
from control_plane.planning.planner import Evaluation, Planner
from control_plane.workflow.generate.jobs.leg_names import loops_not_shown
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.refusals.trial_runs import trial_facts
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues

_LEGS_THAT_A_GROUP_HOLDS = 2  # One runs and one waits. A third takes the place of the one that waits.


def legs_that_cancel_each_other(program: Program, job: Job) -> Iterator[Problem]:
    """Yield a problem if more of a group's own legs share a `concurrency` group than that holds."""
    if not _may_cancel(job) or _is_one_at_a_time(job):
        return
    room = _room(job)
    values = PossibleValues(program, job)
    legs = 1
    for slot in loops_not_shown(program, job, _concurrency(job)["group"]):
        items = values.of_slot(slot)
        legs *= room + 1 if UNKNOWN in items else len(items)
    if legs > room:
        yield doubt(
            "Its rows share one `concurrency` group, so GitHub would cancel some of them. Put the keys that tell them "
            'apart in the group, as in "db-{region}", or set strategy.max-parallel = 1 or concurrency.queue = "max".'
        )


def refuse_groups_that_cancel_each_other(spec: WorkflowSpec, workflow: Yaml) -> None:
    """Raise InputError if a trial run starts more jobs of several groups at once than their `concurrency` holds."""
    jobs = spec.program.jobs
    suspects = [group for group in spec.groups if _may_cancel(jobs[group])]
    if len(suspects) < 2:
        return
    planner = Planner(spec.program)
    for facts in trial_facts(spec, workflow):
        try:
            run = planner.evaluate(facts)
        except InputError:
            continue  # The pack refuses such a run, or needs more than a trial gives.
        for legs in _legs_by_concurrency(run, suspects):
            rivals = _rivals(spec.program, legs)
            if rivals:
                raise InputError(
                    f"{jobs[rivals[0]].at}: It shares its `concurrency` group with {', '.join(rivals[1:])}, so GitHub "
                    "would cancel jobs of the same run. Put each job group's name in its `concurrency`, order them "
                    'with `after`, or set concurrency.queue = "max".'
                )


def _legs_by_concurrency(run: Evaluation, groups: list[str]) -> list[Counter[str]]:
    """For each `concurrency` group of a run, count the legs of each job group that may ask for it at once."""
    legs: dict[str, Counter[str]] = defaultdict(Counter)
    for group in groups:
        job = run.program.jobs[group]
        for row in run.outline.jobs[group].rows:
            sharing = legs[_name_for_row(_concurrency(job)["group"], run.finished.cells[row])]
            if not (sharing[group] and _is_one_at_a_time(job)):
                sharing[group] += 1
    return list(legs.values())


def _name_for_row(template: str, cells: Mapping[str, Value]) -> str:
    """Fill a row's values into a group's name. Other expressions stay, and GitHub ignores case."""
    texts: dict[Reference, str] = {("matrix", key.lower()): text(cell) for key, cell in cells.items()}
    return "".join(_piece_for_row(piece, texts) for piece in pieces(template)).lower()


def _piece_for_row(piece: Piece, texts: Mapping[Reference, str]) -> str:
    if not piece.expression:
        return piece.source
    if reference_of(piece.expression) in texts:
        return texts[reference_of(piece.expression)]
    cells_read = [texts.get(reference[:2]) for reference in references(piece.expression)]
    return repr((piece.expression, cells_read))


def _rivals(program: Program, legs: Counter[str]) -> list[str]:
    """Return job groups of which none waits for another, and whose legs are too many for their `concurrency`."""
    order = program.awaited()
    earlier = {group: order.closure([group]) for group in legs}
    for first in legs:
        together = [first]
        for other in legs:
            if all(other not in earlier[group] and group not in earlier[other] for group in together):
                together.append(other)
        room = min(_room(program.jobs[group]) for group in together)
        if len(together) > 1 and sum(legs[group] for group in together) > room:
            return together
    return []


def _concurrency(job: Job) -> Mapping[str, Any]:
    written = job.steps.get("concurrency", {})
    return {"group": written} if isinstance(written, str) else written


def _may_cancel(job: Job) -> bool:
    return bool(_concurrency(job)) and _concurrency(job).get("queue") != "max"


def _is_one_at_a_time(job: Job) -> bool:
    return bool(job.steps.get("strategy", {}).get("max-parallel") == 1)


def _room(job: Job) -> int:
    return 1 if _concurrency(job).get("cancel-in-progress") else _LEGS_THAT_A_GROUP_HOLDS
