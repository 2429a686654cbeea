"""Finds dispatches that GitHub would refuse, in each repository where the workflow can run."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from control_plane.actions.expressions import (
    Call,
    Context,
)
from control_plane.actions.workflow_file import child, items, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.declared import Declared
from control_plane.checks.workflows.follow.library import Folder, Workflow
from control_plane.checks.workflows.follow.matrices import matrix_keys
from control_plane.checks.workflows.follow.possible import Possible, as_text, from_json
from control_plane.checks.workflows.follow.senders import Dispatch, find_dispatches
from control_plane.checks.workflows.follow.sent import literal
from control_plane.checks.workflows.follow.written import lone_expression
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.errors import unknown

_WHOLE_ROW = Call(function="tojson", arguments=(Context(name="matrix"),))


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    workflow = checked.workflow
    for job in workflow.jobs:
        for step in workflow.steps(job):
            for dispatch in find_dispatches(step, workflow.env(job, step)):
                for home in workflow.homes():
                    sending = _Sending(checked=checked, home=home, job=job, step=step, dispatch=dispatch)
                    for message in sending.problems():
                        yield checked.finding(dispatch.node, message)


@dataclass(frozen=True, kw_only=True)
class _Sending:
    """One dispatch, in the runs of one repository."""

    checked: CheckedWorkflow
    home: Folder
    job: str
    step: yaml.Node
    dispatch: Dispatch

    def problems(self) -> Iterator[str]:
        files = self._values(self.dispatch.workflow)
        for file in files:
            # A number is a workflow's id, which only GitHub knows.
            if isinstance(file, str) and file and not file.isdecimal():
                yield from self._target_problems(file.rpartition("/")[2], is_only_target=len(files) == 1)

    def _values(self, text: str) -> Possible:
        return self.checked.sent[self.home].of(text, self.checked.workflow, self.job, self.step)

    def _target_problems(self, file: str, *, is_only_target: bool) -> Iterator[str]:
        folder = self._folder(file)
        if folder is None:
            return
        by_title = {scalar(workflow.root, "name"): workflow for workflow in folder.workflows.values()}
        target = folder.workflows.get(file) or by_title.get(file)
        if target is None:
            where = "" if folder is self.checked.workflow.folder else f"in {folder.path}, "
            yield f"{where}it dispatches an {unknown('workflow', file, folder.workflows)}"
        elif "workflow_dispatch" not in target.triggers():
            yield f"{target.name_seen_from(self.checked.workflow)} has no workflow_dispatch trigger; add one"
        elif is_only_target:  # Otherwise, which value goes to which target is not followed.
            yield from self._input_problems(target)

    def _folder(self, file: str) -> Folder | None:
        if not self.dispatch.repository:
            return self.home
        repositories = self._values(self.dispatch.repository)
        if len(repositories) == 1 and isinstance(repositories[0], str):
            return self.checked.library.folder_of(repositories[0], file, self.home)
        return None

    def _input_problems(self, target: Workflow) -> Iterator[str]:
        sent = self._inputs()
        if sent is None:
            return
        name = target.name_seen_from(self.checked.workflow)
        declared = Declared(owner=name, noun="input", keys=target.inputs("workflow_dispatch"))
        with_default = [key for key, node in declared.keys.items() if child(node, "default") is not None]
        yield from declared.undeclared(sent).values()
        yield from declared.left_out([*sent, *with_default])
        for key, values in sent.items():
            for reason in _refusals(values, declared.keys.get(key.lower())):
                yield f"{name} would refuse the input {key}: {reason}"

    def _inputs(self) -> dict[str, Possible] | None:
        """Return what each input can be, or None if not even their names are known."""
        written = self.dispatch.inputs
        if isinstance(written, dict):
            return {key: self._values(text) for key, text in written.items()}
        workflow = self.checked.workflow
        sent: dict[str, Possible] = {}
        if lone_expression(written) == _WHOLE_ROW:
            sent = {key: [] for key in matrix_keys(self.checked.resolver, workflow, self.job) or ()}
            if not sent and scalar(workflow.jobs[self.job], "strategy", "matrix", "include"):
                return None
        for inputs in map(from_json, self._values(written)):
            if isinstance(inputs, dict):
                for key, value in inputs.items():
                    sent.setdefault(key, []).append(value)
        return sent or None


def _refusals(values: Possible, declared: yaml.Node | None) -> list[str]:
    """Say why GitHub would turn down each of these values for an input. An empty one takes the default."""
    allowed = []
    if scalar(declared, "type") == "boolean":
        allowed = ["true", "false"]
    elif scalar(declared, "type") == "choice":
        spellings = [text for option in items(declared, "options") for text in (scalar(option), literal(option))]
        allowed = [text for text in spellings if isinstance(text, str)]
    texts = [as_text(value) for value in values if value not in (None, "")]
    return [unknown("value", text, allowed) for text in texts if allowed and text not in allowed]
