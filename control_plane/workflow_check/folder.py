"""Runs every check on a folder of workflows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import yaml

from control_plane.engine.plan import Action
from control_plane.engine.rules import Rules
from control_plane.errors import InputError, unknown
from control_plane.sources.files import read_text
from control_plane.sources.workflows import child, entries, items, parse_yaml, scalar
from control_plane.workflow_check.calls import Findings, check_calls, check_refs
from control_plane.workflow_check.matrices import is_guarded, matrix_keys, planned_rows
from control_plane.workflow_check.values import REFERENCE, Resolver, Shape, Unknown, Workflow, keys_of


def check_workflows(rules: Rules, folder: Path, branch: str) -> tuple[int, list[str]]:
    """The number of workflows, and each problem with its file and line."""
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".yml", ".yaml"))
    if not paths:
        raise InputError(f"--workflows: {folder} holds no workflow; give a folder such as .github/workflows")
    workflows = {path.name: Workflow(path, parse_yaml(read_text(path), str(path))) for path in paths}
    resolver = Resolver(rules, workflows)
    problems = []
    for workflow in workflows.values():
        found = list(_references(resolver, workflow, "", child(workflow.root, "on")))
        for name, job in workflow.jobs.items():
            found += _references(resolver, workflow, name, job)
            found += [
                *_guards(resolver, workflow, name),
                *check_calls(resolver, workflow, name),
                *check_refs(job, branch),
            ]
        places = sorted({(node.start_mark.line + 1, message) for node, message in found})
        problems += [f"{workflow.path}:{line}: {message}" for line, message in places]
    return len(workflows), problems


def _expressions(root: yaml.Node | None) -> Iterator[tuple[yaml.Node, str]]:
    pending, seen = [("", root)], set()
    while pending:
        key, node = pending.pop()
        if node is None or id(node) in seen:  # Aliases can repeat a node without end.
            continue
        seen.add(id(node))
        pending += [*entries(node).items(), *(("", item) for item in items(node))]
        for expression in [scalar(node)] if key == "if" else re.findall(r"(?s)\$\{\{(.*?)\}\}", scalar(node)):
            # Text in quotes could look like a reference, unless it is one word.
            yield node, re.sub(r"('[\w-]*')|'[^']*'", lambda found: found[1] or "''", expression)


def _references(resolver: Resolver, workflow: Workflow, job: str, root: yaml.Node | None) -> Findings:
    provided = matrix_keys(resolver, workflow, job) if job else None
    for node, expression in _expressions(root):
        for reference in REFERENCE.finditer(expression):
            context, key, *rest = keys_of(reference[1])
            try:
                _check_comparison(resolver.resolve(reference, workflow, job), expression[reference.end() :])
            except Unknown as error:
                yield node, f"{reference[1]}: {error}"
            if context.lower() == "matrix" and provided is not None:
                inner = provided.get(key)
                word, known = (rest[0], inner) if inner and rest else (key, list(provided))
                if word.lower() not in map(str.lower, known):
                    yield node, f"{reference[1]}: the plan never provides this: {unknown('key', word, known)}"


def _check_comparison(shape: Shape | None, rest: str) -> None:
    is_action = shape and shape.group and shape.rows is None and "." not in shape.group
    compared = re.match(r"\s*[=!]=\s*(?:'([\w-]+)'|(true|false))", rest)
    if is_action and compared and (word := compared[1] or compared[2]).lower() not in get_args(Action):
        raise Unknown(f"it is compared with an {unknown('action', word, get_args(Action))}")


def _guards(resolver: Resolver, workflow: Workflow, job: str) -> Findings:
    for key, rows, node in planned_rows(resolver, workflow, job):
        if not key and "include" not in scalar(node):
            yield node, f"{rows.name} is a list of rows, not a matrix; put it under `include:`"
        if not rows.never_empty and not is_guarded(resolver, workflow, job, rows):
            test = "it has rows" if "." in rows.group else f"{rows.group} == 'run'"
            yield (
                node,
                f"the matrix of {job} is unguarded, and an empty one is an error; add an `if` that tests {test}",
            )
