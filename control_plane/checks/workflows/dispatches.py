"""Finds dispatches that GitHub would refuse, in each repository where the workflow can run."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from control_plane.actions.expressions import Call, Context
from control_plane.actions.matrix_rows import literal
from control_plane.actions.workflow_file import child, items, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.declared import Declared
from control_plane.checks.workflows.follow.matrices import matrix_keys
from control_plane.checks.workflows.follow.possible import Possible, as_text, from_json
from control_plane.checks.workflows.follow.workflow import Folder, Workflow
from control_plane.checks.workflows.follow.written import lone_expression
from control_plane.checks.workflows.senders.dispatch import Dispatch
from control_plane.checks.workflows.senders.find import find_dispatches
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
                yield from self._dispatched_problems(file.rpartition("/")[2], is_only_one=len(files) == 1)

    def _values(self, text: str) -> Possible:
        return self.checked.sent[self.home].of(text, self.checked.workflow, self.job, self.step)

    def _dispatched_problems(self, file: str, *, is_only_one: bool) -> Iterator[str]:
        folder = self._folder(file)
        if folder is None:
            return
        by_title = {scalar(workflow.root, "name"): workflow for workflow in folder.workflows.values()}
        dispatched = folder.workflows.get(file) or by_title.get(file)
        if dispatched is None:
            where = "" if folder is self.checked.workflow.folder else f"in {folder.path}, "
            yield f"{where}it dispatches an {unknown('workflow', file, folder.workflows)}"
        elif "workflow_dispatch" not in dispatched.triggers():
            yield f"{dispatched.name_seen_from(self.checked.workflow)} has no workflow_dispatch trigger; add one"
        elif is_only_one:  # Otherwise, which value goes to which workflow is not followed.
            yield from self._input_problems(dispatched)

    def _folder(self, file: str) -> Folder | None:
        """Return the folder of the repository that the dispatch goes to, if that is known and under check."""
        if self.dispatch.is_to_own_repository:
            return self.home
        repositories = self._values(self.dispatch.repository)
        if len(repositories) == 1 and isinstance(repositories[0], str):
            return self.checked.library.folder_of(repositories[0], file, self.home)
        return None

    def _input_problems(self, dispatched: Workflow) -> Iterator[str]:
        name = dispatched.name_seen_from(self.checked.workflow)
        declared = Declared(owner=name, noun="input", keys=dispatched.inputs("workflow_dispatch"))
        allowed = {key: _allowed_values(node) for key, node in declared.keys.items()}
        limited = [key for key in allowed if allowed[key]]
        sent = self._sent_inputs(limited)
        if sent is None:
            return
        with_default = [key for key, node in declared.keys.items() if child(node, "default") is not None]
        yield from declared.undeclared(sent).values()
        yield from declared.left_out([*sent, *with_default])
        for key, values in sent.items():
            for reason in _refusals(values, allowed.get(key.lower(), [])):
                yield f"{name} would refuse the input {key}: {reason}"

    def _sent_inputs(self, limited: list[str]) -> dict[str, Possible] | None:
        """Return the inputs that are sent, or None if not even their names are known.

        Finding a value may take many sample plans. So values may be left out, except for the `limited` inputs, which
        accept only certain values.
        """
        written = self.dispatch.inputs
        if isinstance(written, str):
            return self._inputs_from_expression(written)
        sent: dict[str, Possible] = {}
        for key, text in written.items():
            sent[key] = self._values(text) if key.lower() in limited else []
        return sent

    def _inputs_from_expression(self, written: str) -> dict[str, Possible] | None:
        """Return the inputs that one expression gives as a JSON object, or None if their names are not known."""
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


def _allowed_values(declared: yaml.Node | None) -> list[str]:
    """Return the values that GitHub accepts for an input, or none if it accepts any."""
    if scalar(declared, "type") == "boolean":
        return ["true", "false"]
    if scalar(declared, "type") != "choice":
        return []
    spellings = []
    for option in items(declared, "options"):
        spellings += [scalar(option), literal(option)]
    return [text for text in spellings if isinstance(text, str)]


def _refusals(values: Possible, allowed: list[str]) -> Iterator[str]:
    """Say why GitHub would turn down each of these values for an input. An empty one takes the default."""
    for value in values:
        if allowed and value not in (None, "") and as_text(value) not in allowed:
            yield unknown("value", as_text(value), allowed)
