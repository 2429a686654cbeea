"""Finds a `concurrency` that a job group's own legs share, so that they would cancel each other in every run."""

from collections.abc import Iterator

from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.leg_names import loops_not_shown
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues

_LEGS_THAT_A_GROUP_HOLDS = 2  # One runs and one waits. A third takes the place of the one that waits.


def legs_that_cancel_each_other(program: Program, job: Job) -> Iterator[Problem]:
    concurrency = job.steps.get("concurrency")
    if not concurrency or job.steps.get("strategy", {}).get("max-parallel") == 1:
        return
    if isinstance(concurrency, str):
        concurrency = {"group": concurrency}
    if concurrency.get("queue") == "max":
        return

    room = 1 if concurrency.get("cancel-in-progress") else _LEGS_THAT_A_GROUP_HOLDS
    values = PossibleValues(program, job)
    legs = 1
    for slot in loops_not_shown(program, job, concurrency["group"]):
        items = values.of_slot(slot)
        legs *= room + 1 if UNKNOWN in items else len(items)
    if legs > room:
        yield doubt(
            "Its rows share one `concurrency` group, so GitHub would cancel some of them. Put the keys that tell them "
            'apart in the group, as in "db-{region}", or set strategy.max-parallel = 1 or concurrency.queue = "max".'
        )
