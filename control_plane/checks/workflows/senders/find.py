"""Finds the dispatches in a step, and reads those that an action or github-script sends."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import yaml

from control_plane.actions.expressions import Call, Text
from control_plane.actions.workflow_file import child, scalar
from control_plane.checks.workflows.follow.written import UNKNOWN, fill_format, lone_expression, spell
from control_plane.checks.workflows.senders.dispatch import Dispatch
from control_plane.checks.workflows.senders.masked import MaskedText, as_expression, object_members
from control_plane.checks.workflows.senders.shell import dispatches_in_shell


@dataclass(frozen=True, kw_only=True)
class _SendingAction:
    """An action that dispatches a workflow, and the keys of `with` that say what it sends."""

    part_of_name: str
    workflow_key: str
    inputs_key: str


_ACTIONS = (
    _SendingAction(part_of_name="workflow-dispatch", workflow_key="workflow", inputs_key="inputs"),
    _SendingAction(part_of_name="return-dispatch", workflow_key="workflow", inputs_key="workflow_inputs"),
    _SendingAction(
        part_of_name="trigger-workflow-and-wait", workflow_key="workflow_file_name", inputs_key="client_payload"
    ),
)
_JAVASCRIPT_COMMENT = re.compile(r"(?m)(^|\s)//.*")
_OWN_REPOSITORYS_MEMBERS = re.compile(r"\.\.\.context\.repo\b")


def find_dispatches(step: yaml.Node, variables: Collection[str]) -> Iterator[Dispatch]:
    """Yield the step's dispatches. `variables` are the names in the step's environment."""
    uses = scalar(step, "uses")
    for action in _ACTIONS:
        if action.part_of_name in uses:
            yield _dispatch_by_action(step, action)
    javascript = child(step, "with", "script")
    if javascript and "github-script" in uses:
        yield from _dispatches_in_javascript(javascript)
    script = child(step, "run")
    if script:
        yield from dispatches_in_shell(script, variables)


def _dispatch_by_action(step: yaml.Node, action: _SendingAction) -> Dispatch:
    payload = scalar(step, "with", action.inputs_key).strip()
    text = MaskedText(_without_format(payload) or "{}")
    repository_parts = [scalar(step, "with", "owner"), scalar(step, "with", "repo")]
    return Dispatch(
        node=child(step, "with", action.inputs_key) or step,
        repository="/".join(filter(None, repository_parts)),
        workflow=scalar(step, "with", action.workflow_key),
        inputs=text.read_inputs(text.masked),
    )


def _without_format(payload: str) -> str:
    """Put each argument of a `format` in its place in the text, so that one unknown value does not hide the others."""
    match lone_expression(payload):
        case Call(function="format", arguments=(Text(value=template), *values)):
            arguments = {number: as_expression(spell(value)) for number, value in enumerate(values)}
            return fill_format(template, lambda number: arguments.get(number, UNKNOWN))
    return payload


def _dispatches_in_javascript(node: yaml.Node) -> Iterator[Dispatch]:
    text = MaskedText(scalar(node))
    code = _JAVASCRIPT_COMMENT.sub("", text.masked)
    code = _OWN_REPOSITORYS_MEMBERS.sub("", code)
    for call in re.finditer(r"createWorkflowDispatch\(\s*", code):
        members = object_members(code[call.end() :])
        if not members:
            continue
        repository = ""
        if "repo" in members and members["repo"] != "context.repo.repo":
            owner = text.read_value(members.get("owner", ""))
            name = text.read_value(members["repo"])
            repository = f"{owner}/{name}"
        yield Dispatch(
            node=node,
            repository=repository,
            workflow=text.read_value(members.get("workflow_id", "")),
            inputs=text.read_inputs(members.get("inputs", "{}")),
        )
