"""Runs every check on the folders of workflows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

import yaml

from control_plane.errors import unknown
from control_plane.gather.history import current_branch
from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.model.phases import Action
from control_plane.model.program import Program
from control_plane.model.stated_facts import Facts
from control_plane.workflow.check.calls import DispatchCheck, check_call, check_refs
from control_plane.workflow.check.expressions import EXPRESSION
from control_plane.workflow.check.library import Library, Workflow
from control_plane.workflow.check.matrices import is_guarded, matrix_keys, planned_rows
from control_plane.workflow.check.planner_step import Findings, PlannerSteps
from control_plane.workflow.check.shapes import Shape
from control_plane.workflow.check.values import REFERENCE, Resolver, Unknown, keys_of


class Report(NamedTuple):
    """How many workflows were checked, and each finding with its file and line."""

    workflows: int
    problems: list[str]
    warnings: list[str]


def check_workflows(rules: Program, folders: Sequence[str], branch: str, fixtures: Sequence[Facts]) -> Report:
    """`branch` is what the workflows are for; if it is empty, each folder's current one."""
    library = Library(folders, rules.repository)
    resolver, steps = Resolver(rules, library), PlannerSteps(rules, library, fixtures)
    dispatches = {home: DispatchCheck(resolver, steps, home) for home in library.folders}
    branches = {folder: branch or current_branch(folder.path) for folder in library.folders}
    problems, warnings = [], []
    for workflow in library.workflows:
        found = [*_references(resolver, workflow, "", child(workflow.root, "on")), *steps.problems(workflow)]
        for name, job in workflow.jobs.items():
            found += _references(resolver, workflow, name, job)
            found += _guards(resolver, workflow, name)
            found += check_call(library, workflow, name)
            found += check_refs(job, branches[workflow.folder])
            for home in workflow.homes():
                found += dispatches[home].problems(workflow, name)
        problems += _placed(workflow, found)
        warnings += _placed(workflow, steps.warnings(workflow))
    return Report(len(library.workflows), problems, warnings)


def _placed(workflow: Workflow, found: Iterable[tuple[yaml.Node, str]]) -> list[str]:
    places = sorted({(node.start_mark.line + 1, message) for node, message in found})
    return [f"{workflow.path}:{line}: {message}" for line, message in places]


def _expressions(root: yaml.Node | None) -> Iterator[tuple[yaml.Node, str]]:
    pending, seen = [("", root)], set()
    while pending:
        key, node = pending.pop()
        if node is None or id(node) in seen:  # Aliases can repeat a node without end.
            continue
        seen.add(id(node))
        pending += [*entries(node).items(), *(("", item) for item in items(node))]
        for expression in [scalar(node)] if key == "if" else EXPRESSION.findall(scalar(node)):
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
    is_action = shape and shape.kind == "action"
    compared = re.match(r"\s*[=!]=\s*(?:'([\w-]+)'|(true|false))", rest)
    if is_action and compared and (word := compared[1] or compared[2]).lower() not in get_args(Action):
        raise Unknown(f"it is compared with an {unknown('action', word, get_args(Action))}")


def _guards(resolver: Resolver, workflow: Workflow, job: str) -> Findings:
    for key, rows, node in planned_rows(resolver, workflow, job):
        if not key and "include" not in scalar(node):
            yield node, f"{rows.name} is a list of rows, not a matrix; put it under `include:`"
        if not rows.never_empty and not is_guarded(resolver, workflow, job, rows):
            test = f"{rows.group} == 'run'" if rows.group else "it has rows"
            yield (
                node,
                f"the matrix of {job} is unguarded, and an empty one is an error; add an `if` that tests {test}",
            )
