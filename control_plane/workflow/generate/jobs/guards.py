"""What each job group waits for, and the condition under which it starts."""

from control_plane.model.expressions import Entry
from control_plane.model.program import Job, Program, Use
from control_plane.workflow.generate.parts import NOT_IDLE, PLAN, SETUP, Target, is_always_needed, may_be_prebuilt
from control_plane.workflow.generate.yaml_text import AllOf


def producers_of(target: Target, group: str) -> list[str]:
    """Those that this workflow has. A row may hold the URL of an artifact that only its source row asked for."""
    program = target.program
    makers = (program.artifacts[name].producer for name in program.jobs[group].consumed.values())
    wanted = {*target.producers.edges[group], *makers}
    return sorted((name for name in wanted if name in target.groups), key=target.groups.__getitem__)


def lacking_producers(target: Target, group: str) -> list[str]:
    """Those that this workflow has no job for, and that the group can never do without."""
    program, job = target.program, target.program.jobs[group]
    makers = (program.artifacts[use.artifact].producer for use in job.uses if _is_always_made(program, use))
    needed = dict.fromkeys(filter(None, (*job.needs, job.rows_from, *makers)))
    return [name for name in needed if name not in target.groups and not may_be_prebuilt(program.jobs[name])]


def _is_always_made(program: Program, use: Use) -> bool:
    """Whether every row holds the artifact's URL, and no user can supply one."""
    rule = program.facts[use.applies].table[0].rule
    return not (rule and rule.tests()) and program.facts[use.supplied].table == (Entry(value=""),)


def has_ordered_stages(program: Program, job: Job) -> bool:
    return bool(job.stage) and any(record.values.get("needs") for record in program.stages.records.values())


def has_chain(program: Program, job: Job) -> bool:
    """Whether its rows pass through `chain`, which binds their URLs, probes them, or sorts them by stage."""
    is_reported = any(program.artifacts[name].output for name in job.consumed.values())
    return is_reported or bool(job.consumed and job.steps.get("probe")) or has_ordered_stages(program, job)


def is_first(target: Target, group: str) -> bool:
    return not producers_of(target, group)


def guard(target: Target, group: str) -> AllOf:
    """The group is planned, and each producer that it needs in this run has done its part."""
    planned = (NOT_IDLE, f"{PLAN}.jobs.{group}.action == 'run'")
    if group not in target.may_follow_a_skip:
        return AllOf(planned)  # GitHub itself then asks that all its needs succeeded.
    done = (_is_done(target.program, group, producer) for producer in producers_of(target, group))
    return AllOf(("!cancelled()", succeeded(SETUP), *planned, *done))


def succeeded(job: str) -> str:
    return f"needs.{job}.result == 'success'"


def _is_done(program: Program, group: str, producer: str) -> str:
    ways = [succeeded(producer)]
    if may_be_prebuilt(program.jobs[producer]):
        ways.append(f"{PLAN}.jobs.{producer}.action == 'prebuilt'")
    if not is_always_needed(program.jobs[group], producer):
        ways.append(f"!contains({PLAN}.jobs.{group}.needs, '{producer}')")
    return f"({' || '.join(ways)})" if len(ways) > 1 else ways[0]
