"""Refuses a finished workflow that GitHub would reject, and says where in the pack each fault comes from."""

from collections.abc import Mapping

from control_plane.actions.validity import Fault, faults_in
from control_plane.errors import InputError
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.program import Job
from control_plane.workflow.generate.jobs.checkouts import needs_projects_checkout
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml

_PACKS_SPELLINGS = {"runs-on": "runs_on", "timeout-minutes": "timeout_minutes"}
_TABLES_OF_USERS_NAMES = ("env", "with", "secrets", "outputs")


def refuse_faults(spec: WorkflowSpec, workflow: Yaml, owners: Mapping[str, Job], *, doubtful_too: bool) -> None:
    """Raise an InputError that lists the faults. `owners` holds the job group of each job that has one."""
    of_workflow = []
    of_groups = []
    for fault in faults_in(workflow):
        if not fault.is_sure and not doubtful_too:
            continue
        if fault.path[:1] == ("jobs",) and fault.path[1] in owners:
            of_groups.append(_message_for_group(spec, owners[str(fault.path[1])], fault))
        else:
            of_workflow.append(_message_for_workflow(spec, fault))
    # The workflow's own runner is also that of some groups' jobs, where its faults would mislead.
    messages = of_workflow or of_groups
    if messages:
        raise InputError(*dict.fromkeys(messages))


def _message_for_workflow(spec: WorkflowSpec, fault: Fault) -> str:
    at = spec.program.workflows[spec.entry].at if spec.entry else spec.name
    path = fault.path[2:] if fault.path[:1] == ("jobs",) else fault.path
    return f"{at}: In {_label(_as_in_the_pack(path))}: {fault.message}"


def _message_for_group(spec: WorkflowSpec, job: Job, fault: Fault) -> str:
    match fault.path[2:]:
        case ():
            return f"{job.at}: {fault.message}"
        case ("steps", int(index), *inside):
            has_added_checkout = needs_projects_checkout(job, spec.program.repository)
            number = index if has_added_checkout else index + 1
            label = f"{_label(tuple(inside))} of step {number}" if inside else f"step {number}"
        case path:
            label = _label(_as_in_the_pack(path))
    return f"{job.at}: In {label}: {fault.message}"


def _as_in_the_pack(path: KeyPath) -> KeyPath:
    return (_PACKS_SPELLINGS.get(str(path[0]), path[0]), *path[1:])


def _label(path: KeyPath) -> str:
    if len(path) > 1 and path[-2] in _TABLES_OF_USERS_NAMES:
        return f"{path[-1]} of `{dotted(path[:-1])}`"
    return f"`{dotted(path)}`"
