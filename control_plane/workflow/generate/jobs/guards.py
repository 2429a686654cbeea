"""Tells what each job group waits for, and writes the condition under which it starts."""

from control_plane.actions.waiting import passed_if_planned
from control_plane.model.expressions import Entry
from control_plane.model.program import Job, Program, Use
from control_plane.workflow.generate.parts import NOT_IDLE, PLAN, SETUP, WorkflowSpec, is_always_needed, may_be_prebuilt
from control_plane.workflow.generate.yaml_text import AllOf


def producers_of(spec: WorkflowSpec, group: str) -> list[str]:
    """Return the group's producers that this workflow has, in the workflow's order."""
    program = spec.program
    producers = set(spec.producers.edges[group])
    # A row may hold the URL of an artifact that only its source row asked for.
    for artifact in program.jobs[group].consumed.values():
        producers.add(program.artifacts[artifact].producer)
    present = [producer for producer in producers if producer in spec.groups]
    return sorted(present, key=spec.groups.__getitem__)


def awaited_by(spec: WorkflowSpec, group: str) -> list[str]:
    """Return the groups of this workflow that a group waits for: its producers, and those in its `after`."""
    awaited = {*producers_of(spec, group), *spec.earlier_groups(group)}
    return sorted(awaited, key=spec.groups.__getitem__)


def lacking_producers(spec: WorkflowSpec, group: str) -> list[str]:
    """Return the producers that the group can never do without, and that this workflow has no job for."""
    program = spec.program
    job = program.jobs[group]
    needed = list(job.needs)
    if job.rows_from:
        needed.append(job.rows_from)
    for use in job.uses:
        if _is_always_made(program, use):
            needed.append(program.artifacts[use.artifact].producer)
    absent = [producer for producer in dict.fromkeys(needed) if producer not in spec.groups]
    return [producer for producer in absent if not may_be_prebuilt(program.jobs[producer])]


def _is_always_made(program: Program, use: Use) -> bool:
    """Tell whether every row holds the artifact's URL, and no user can supply one."""
    rule = program.facts[use.applies].table[0].rule
    if rule and rule.tests():
        return False
    return program.facts[use.supplied].table == (Entry(value=""),)


def has_ordered_stages(program: Program, job: Job) -> bool:
    """Tell whether the group builds stages, of which some are built on others."""
    return bool(job.stage) and any(stage.values.get("needs") for stage in program.stages.entries.values())


def has_chain(program: Program, job: Job) -> bool:
    """Tell whether the group's rows pass through `chain`, which binds their URLs, probes them or sorts them."""
    has_reported_urls = any(program.artifacts[name].output for name in job.consumed.values())
    is_probed = bool(job.consumed and job.steps.get("probe"))
    return has_reported_urls or is_probed or has_ordered_stages(program, job)


def chain_id(group: str) -> str:
    """Return the id of the job that runs `chain` for a group."""
    return f"chain_{group}"


def is_first(spec: WorkflowSpec, group: str) -> bool:
    """Tell whether the group waits for nothing but the setup job."""
    return not awaited_by(spec, group)


def guard(spec: WorkflowSpec, group: str) -> AllOf:
    """Return the group's `if`: it is planned, and each producer that it needs in this run has done its part."""
    planned = [NOT_IDLE, f"{PLAN}.jobs.{group}.action == 'run'"]
    if group not in spec.may_follow_a_skip:
        return AllOf(planned)  # GitHub itself then asks that all its needs succeeded.
    done = [_is_done(spec.program, group, producer) for producer in producers_of(spec, group)]
    done += [passed_if_planned(SETUP, other) for other in _groups_that_hold_back(spec, group)]
    return AllOf(["!cancelled()", succeeded(SETUP), *planned, *done])


def _groups_that_hold_back(spec: WorkflowSpec, group: str) -> list[str]:
    """Return the groups in `after` whose failure keeps this one from starting. The gate fails by required ones only."""
    jobs = spec.program.jobs
    earlier = spec.earlier_groups(group)
    if jobs[group].is_required:
        return [other for other in earlier if jobs[other].is_required]
    return earlier


def succeeded(job: str) -> str:
    """Return the condition that a job succeeded."""
    return f"needs.{job}.result == 'success'"


def _is_done(program: Program, group: str, producer: str) -> str:
    """Return the condition that the group need not wait for this producer any longer."""
    ways = [succeeded(producer)]
    if may_be_prebuilt(program.jobs[producer]):
        ways.append(f"{PLAN}.jobs.{producer}.action == 'prebuilt'")
    if not is_always_needed(program.jobs[group], producer):
        ways.append(f"!contains({PLAN}.jobs.{group}.needs, '{producer}')")
    if len(ways) == 1:
        return ways[0]
    return f"({' || '.join(ways)})"
