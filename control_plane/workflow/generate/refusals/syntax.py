"""Refuses a finished workflow that GitHub would reject, and says where in the pack each fault comes from."""

from collections.abc import Iterator, Mapping
from itertools import chain

from control_plane.actions import contexts
from control_plane.actions.places import Place
from control_plane.actions.validity import Fault, faults_in, faults_of_value
from control_plane.errors import InputError
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.program import Job
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.checkouts import needs_projects_checkout
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.typed_values import type_at

_PACKS_SPELLINGS = {"runs-on": "runs_on", "timeout-minutes": "timeout_minutes"}
_TABLES_OF_USERS_NAMES = ("env", "with", "secrets", "outputs")


def refuse_faults(
    spec: WorkflowSpec, workflow: Yaml, owners: Mapping[str, Job], callees: Callees, *, doubtful_too: bool
) -> None:
    """Raise an InputError that lists the faults. `owners` holds the job group of each job that has one."""
    of_workflow = []
    of_groups = []
    for fault in chain(faults_in(workflow), _faults_of_inputs(workflow, owners, callees)):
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


def _faults_of_inputs(workflow: Yaml, owners: Mapping[str, Job], callees: Callees) -> Iterator[Fault]:
    """Hold the inputs of each call to the types that the called workflow gives them."""
    for job_id, owner in owners.items():
        for name, value in workflow["jobs"][job_id].get("with", {}).items():
            path = ("jobs", job_id, "with", name)
            yield from faults_of_value(value, path, Place(type_at(path, {}, owner, callees), contexts.JOB))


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
            label = _label_in_step(tuple(inside), f"step {number}")
        case path:
            label = _label(_as_in_the_pack(path))
    return f"{job.at}: In {label}: {fault.message}"


def _label_in_step(path: KeyPath, step: str) -> str:
    match path:
        case ():
            return step
        case ("parallel", int(index), *inside):
            return _label_in_step(tuple(inside), f"parallel step {index + 1} of {step}")
    return f"{_label(path)} of {step}"


def _as_in_the_pack(path: KeyPath) -> KeyPath:
    return (_PACKS_SPELLINGS.get(str(path[0]), path[0]), *path[1:])


def _label(path: KeyPath) -> str:
    if len(path) > 1 and path[-2] in _TABLES_OF_USERS_NAMES:
        return f"{path[-1]} of `{dotted(path[:-1])}`"
    return f"`{dotted(path)}`"
