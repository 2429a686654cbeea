"""Finds the inputs of a dry run that the real workflow has no way to give to the planner."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from control_plane.actions.expressions import Context, ExpressionError, Index, Text, sole_expression
from control_plane.actions.workflow_file import called_file, entries, items, scalar
from control_plane.common.files import read_text
from control_plane.errors import InputError
from control_plane.gather.checkout.setup_steps import is_setup_step
from control_plane.gather.checkout.workflows import reachable, read_workflow
from control_plane.model.paths import WORKFLOW_FOLDER


def inputs_never_passed(root: Path, workflow: str, names: Iterable[str]) -> list[str]:
    """Return those of these inputs that no setup step of a workflow gets. Where that is in doubt, return none."""
    try:
        files = [name for name in reachable(root, [workflow]) if not name.endswith("/")]
    except InputError:
        return []
    documents = {file: read_workflow(root, file) for file in files}
    steps = {file: _setup_steps(root, document) for file, document in documents.items()}
    if not any(steps.values()):
        return []

    def may_get(file: str, step: yaml.Node, variable: str) -> bool:
        forwarded = _forwarded_input(scalar(step, "env", variable))
        if forwarded and file != workflow:
            return _is_passed_to(file, forwarded, documents)
        # The variable may also be set by the job, by the whole workflow or by a script.
        return variable in read_text(root / WORKFLOW_FOLDER / file)

    never_passed = []
    for name in names:
        if not any(may_get(file, step, name.upper()) for file in files for step in steps[file]):
            never_passed.append(name)
    return never_passed


def _forwarded_input(value: str) -> str:
    """Return the name of the workflow's input if a variable's value is just that, and otherwise empty text."""
    try:
        expression = sole_expression(value)
    except ExpressionError:
        return ""
    match expression:
        case Index(owner=Context(name="inputs"), key=Text(value=name)):
            return name
    return ""


def _setup_steps(root: Path, document: yaml.Node | None) -> list[yaml.Node]:
    found = []
    for job in entries(document, "jobs").values():
        found += [step for step in items(job, "steps") if is_setup_step(root, job, step)]
    return found


def _is_passed_to(file: str, key: str, documents: Mapping[str, yaml.Node | None]) -> bool:
    """Tell whether any job of these workflows calls a file with a value for one of its inputs."""
    for document in documents.values():
        for job in entries(document, "jobs").values():
            if called_file(scalar(job, "uses")) == file and key in entries(job, "with"):
                return True
    return False
