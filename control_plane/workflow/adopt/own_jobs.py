"""Spells the changes that add the setup job and the gate to a workflow, or bring them up to date."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import yaml

from control_plane.actions.workflow_file import child, entries, items, needs_of, scalar
from control_plane.workflow.adopt.changes import Change, Keys, as_read
from control_plane.workflow.adopt.gate_job import gate_needs
from control_plane.workflow.adopt.jobs import WrittenJob
from control_plane.workflow.adopt.layout import entry_lines, has_gaps_between_jobs
from control_plane.workflow.adopt.setup_job import PLAN_STEP
from control_plane.workflow.adopt.source import Source, Splice, key_of, start_of
from control_plane.workflow.generate.parts import GATE, SETUP, Yaml, noted_uses
from control_plane.workflow.generate.yaml_text import Noted

_STEP_IDS = {SETUP: PLAN_STEP, GATE: GATE}
_COMMENTS = {
    SETUP: "Decides which jobs run. After adding a job, run `control-plane adopt` on this file again.",
    GATE: "Fails unless each job that it needs passed, or had a reason to be skipped.",
}


def own_step(document: yaml.Node | None, job_id: str) -> yaml.Node | None:
    """Return the step of the setup job or of the gate that runs this Action."""
    for step in items(document, "jobs", job_id, "steps"):
        if scalar(step, "id") == _STEP_IDS[job_id] and scalar(step, "uses"):
            return step
    return None


def planned_file(document: yaml.Node | None) -> str:
    """Return the name of the workflow that the setup job plans for. In a copy of a file, it is the original's."""
    return PurePosixPath(scalar(own_step(document, SETUP), "with", "workflow")).name


def refuse_taken_names(source: Source, jobs: Mapping[str, WrittenJob]) -> None:
    """Refuse a job that has the id of the setup job or of the gate, unless an earlier adoption wrote it."""
    has_own_gate = scalar(own_step(source.document, GATE), "with", "command") == "gate"
    has_guards = any(job.condition.group for job in jobs.values())
    has_planner = bool(scalar(own_step(source.document, SETUP), "with", "rules"))
    is_ours = {GATE: has_own_gate, SETUP: has_planner and (has_own_gate or has_guards)}
    for job_id in jobs:
        if job_id.lower() in is_ours and not is_ours.get(job_id):
            raise source.refusal(
                key_of(child(source.document, "jobs"), job_id),
                f"The job id `{job_id}` is taken, and adoption needs it for a job of its own. Give this job another "
                f"id, here and wherever `needs` names it. With `name: {job_id}`, its check keeps its name.",
            )


def add_setup(source: Source, job: Yaml) -> Change:
    """Return the change that makes the setup job the first."""
    return _add_first_job(source, SETUP, job)


def add_gate(source: Source, job: Yaml) -> Change:
    """Return the change that makes the gate the last job, unless lines after the last would alter its text."""
    table = source.jobs
    last_id = list(entries(table))[-1]
    if source.ends_in_open_text(table):
        return _add_first_job(source, GATE, job)
    position = source.line_below(table, last_id)
    lines = _job_lines(source, GATE, job)
    if has_gaps_between_jobs(source):
        if source.follows_empty_line(position) and position < len(source.text):
            lines.append("")
        elif not source.follows_empty_line(position):
            lines.insert(0, "")
    return Change(keys=("jobs", GATE), value=as_read(job), splices=(source.add_lines(position, lines),))


def update_needs_of_gate(source: Source, needs: Sequence[str]) -> Iterator[Change]:
    """Yield the change that makes the gate need the setup job and these, unless it does so already."""
    gate = child(source.jobs, GATE)
    if {need.lower() for need in needs_of(gate)} != {need.lower() for need in (SETUP, *needs)}:
        yield _set_entry(source, gate, ("jobs", GATE, "needs"), gate_needs(needs))


def rename_gate(source: Source, name: str) -> Change:
    """Return the change that gives the gate's check another name."""
    return _set_entry(source, child(source.jobs, GATE), ("jobs", GATE, "name"), name)


def update_inputs(source: Source, job_id: str, wanted: Mapping[str, Any]) -> Iterator[Change]:
    """Yield the changes that give this Action's step in one of its jobs these inputs. Empty text removes one."""
    inputs = child(own_step(source.document, job_id), "with")
    for name, value in wanted.items():
        if scalar(inputs, name).split() != as_read(value).split():
            yield _set_entry(source, inputs, (*_keys_of_step(source, job_id), "with", name), value or None)


def move_pins(source: Source, action: str) -> Iterator[Change]:
    """Yield the changes that make the setup job and the gate take this Action from another place."""
    for job_id in (SETUP, GATE):
        step = own_step(source.document, job_id)
        if step and scalar(step, "uses") != action:
            # A comment after the old pin names its version, so it goes with it.
            start = start_of(key_of(step, "uses"))
            (line,) = entry_lines(source, 0, {"uses": noted_uses(action)})
            splice = Splice(start=start, end=source.line_end(start), text=line)
            yield Change(keys=(*_keys_of_step(source, job_id), "uses"), value=action, splices=(splice,))


def _add_first_job(source: Source, job_id: str, job: Yaml) -> Change:
    first_id = next(iter(entries(source.jobs)))
    position = source.line_above(start_of(key_of(source.jobs, first_id)))
    lines = _job_lines(source, job_id, job)
    if not source.text[position : source.line_end(position)].strip():
        lines.insert(0, "")
    elif has_gaps_between_jobs(source):
        lines.append("")
    return Change(keys=("jobs", job_id), value=as_read(job), splices=(source.add_lines(position, lines),))


def _job_lines(source: Source, job_id: str, job: Yaml) -> list[str]:
    return entry_lines(source, source.column_of_keys(source.jobs), {job_id: Noted(job, above=_COMMENTS[job_id])})


def _keys_of_step(source: Source, job_id: str) -> Keys:
    steps: list[yaml.Node | None] = [*items(source.jobs, job_id, "steps")]
    return ("jobs", job_id, "steps", str(steps.index(own_step(source.document, job_id))))


def _set_entry(source: Source, mapping: yaml.Node | None, keys: Keys, value: Any) -> Change:
    """Return the change that writes an entry of a block mapping anew, or removes it if the value is None."""
    assert mapping
    name = keys[-1]
    splices = []
    if key_of(mapping, name):
        splices.append(source.remove_entry(mapping, name))
        position = splices[0].end
    elif name == "name":
        position = source.line_above(start_of(mapping.value[0][0]))
    else:
        position = source.line_below(mapping, list(entries(mapping))[-1])
    if value is None:
        return Change(keys=keys, value=None, splices=tuple(splices))
    splices.append(source.add_lines(position, entry_lines(source, source.column_of_keys(mapping), {name: value})))
    return Change(keys=keys, value=as_read(value), splices=tuple(splices))
