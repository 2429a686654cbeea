"""Reads the keys that say how a generated workflow runs a job group, such as `run`, `steps` and `container`.

`row` holds the keys of the job group's rows.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from control_plane.actions.expressions import ANY_KEY, as_template, references_inside
from control_plane.actions.parallel_steps import PARALLEL, single_steps
from control_plane.actions.places import PERMISSIONS
from control_plane.actions.variables import variable_for
from control_plane.errors import nearest, unknown
from control_plane.pack.compile.github_keys import (
    check_github_name,
    read_concurrency,
    read_container,
    read_defaults,
    read_environment,
    read_line,
    read_named_values,
    read_outputs,
    read_services,
    read_strategy,
    refuse_other_keys,
)
from control_plane.pack.compile.step_scripts import check_scripts, uses_github_script
from control_plane.pack.compile.step_texts import (
    as_written,
    check_expressions,
    filled,
    is_one_expression,
    row_placeholders,
    scalar_of,
    step_nodes,
)
from control_plane.pack.read.node import Node

WAYS = ("run", "steps", "uses")  # A group runs in one of these ways.
_KEYS_OF_A_CALL = ("with", "secrets")
_KEYS_OF_A_RUNNER = ("env", "container", "timeout_minutes", "services", "environment", "outputs", "defaults")
_STEP_KEYS = (
    *("id", "if", "name", "uses", "run", "shell", "with", "env"),
    *("working-directory", "continue-on-error", "timeout-minutes", PARALLEL),
)
_COMMENT = r"( +#[ -~]*)?"
_ACTION = re.compile(rf"(\./[^\s#]*|docker://[^\s#]+|[\w.-]+/[\w./-]+@[^\s#]+){_COMMENT}")
_WORKFLOW_FILE = r"\.github/workflows/[\w.-]+\.ya?ml"
_WORKFLOW = re.compile(rf"\./{_WORKFLOW_FILE}|[\w.-]+/[\w.-]+/{_WORKFLOW_FILE}@[\w./-]+{_COMMENT}")


def read_steps(job: Node, row: Collection[str]) -> dict[str, Any]:
    """Return the values of those keys that the group has, with row values spelt as GitHub spells them."""
    way = _way_to_run(job)
    _check_keys_suit(job, way)
    read = {}
    for key, reader in _READERS.items():
        is_replaced = key in WAYS and key != way
        if job[key] and not is_replaced:
            read[key] = reader(job[key], row)
    if job["probe"]:
        read["probe"] = job["probe"].boolean()
    check_scripts(job, read, row)
    return read


def jobs_whose_outputs_are_read(read: Mapping[str, Any], runner: str) -> set[str]:
    """Return the ids, in lower case, of the jobs whose outputs a group's keys read. ANY_KEY stands for all."""
    conditions = [as_template(str(step.get("if", ""))) for step in single_steps(read.get("steps", ()))]
    jobs = set()
    for reference in references_inside([read, runner, conditions]):
        context, job, part = (*reference, ANY_KEY, ANY_KEY)[:3]
        if context == "needs" and part != "result":
            jobs.add(job)
    return jobs


def _way_to_run(job: Node) -> str:
    """Return which of WAYS the group has, or empty text. A child's way takes the place of its parent's."""
    ways = [way for way in WAYS if job[way]]
    if not ways:
        return ""
    nearest_depth = min(job[way].depth for way in ways)
    chosen, *others = [way for way in ways if job[way].depth == nearest_depth]
    if others:
        job[others[0]].fail(f"The job has `{chosen}` as well, and can run in one way only. Keep one of them.")
    return chosen


def _check_keys_suit(job: Node, way: str) -> None:
    for key in _KEYS_OF_A_RUNNER:
        if job[key] and way == "uses":
            job[key].fail("GitHub does not allow this on a job that calls a workflow. Set it in that workflow.")
    for key in _KEYS_OF_A_CALL:
        if job[key] and way != "uses":
            job[key].fail("This is for a job that calls a workflow with `uses`. Give a command its values in `env`.")


def _read_command(node: Node, row: Collection[str]) -> str:
    """Read a script for the default shell, where `{key}` is surely meant as a row's value."""
    for key in row_placeholders(node, row):
        node.fail(f'A command is not filled in. Write "${variable_for(key)}" in place of {{{key}}}.')
    return _read_script(node, row)


def _read_script(node: Node, row: Collection[str]) -> str:
    script = node.text()
    if not script.strip():
        node.fail("The command is empty. Write one, such as `make test`.")
    check_expressions(node, script, row)
    return script


def _read_step_list(node: Node, row: Collection[str]) -> list[dict[str, Any]]:
    if not isinstance(node.value, list) or not node.value:
        node.must_be('a list of steps, such as [{ run = "make test" }]')
    for step in node.own_items():
        if step[PARALLEL]:
            _check_parallel(step)
    ids = set()
    for step in step_nodes(node):
        _check_step(step, row)
        _check_step_values(step, row)
        step_id = step["id"].text().lower()
        if step_id and step_id in ids:
            step["id"].fail("An earlier step has this id. Rename one of them.")
        ids.add(step_id)
    return [_step_as_written(step, row) for step in node.own_items()]


def _check_parallel(step: Node) -> None:
    if len(step.table()) > 1:
        step.fail("A step with `parallel` can have no other key. Give it to each of the steps inside.")
    grouped = step[PARALLEL]
    if not isinstance(grouped.value, list) or not grouped.value:
        grouped.must_be("a list of steps")
    for inner in grouped.own_items():
        if inner[PARALLEL]:
            inner.fail("GitHub allows no `parallel` inside another. List its steps in the outer one.")


def _step_as_written(step: Node, row: Collection[str]) -> dict[str, Any]:
    if step[PARALLEL]:
        return {PARALLEL: [as_written(inner, row) for inner in step[PARALLEL].own_items()]}
    return dict(as_written(step, row))


def _check_step(step: Node, row: Collection[str]) -> None:
    refuse_other_keys(step, "step key", _STEP_KEYS)
    if bool(step["run"]) == bool(step["uses"]):
        step.fail("A step needs either `run` or `uses`.")
    if step["run"]:
        _check_run_step(step, row)
    else:
        _check_action_step(step)
    if step["id"]:
        check_github_name(step["id"], step["id"].text())
    if step["if"] and isinstance(scalar_of(step["if"]), str):
        check_expressions(step["if"], as_template(step["if"].value), row)


def _check_run_step(step: Node, row: Collection[str]) -> None:
    if step["with"]:
        step["with"].fail("A step with `run` cannot have this key. Remove it.")
    if step["shell"].text():  # In another language, such as Python, braces have their own meaning.
        _read_script(step["run"], row)
    else:
        _read_command(step["run"], row)


def _check_action_step(step: Node) -> None:
    for key in ("shell", "working-directory"):
        if step[key]:
            step[key].fail("A step with `uses` cannot have this key. Remove it.")
    if not _ACTION.fullmatch(step["uses"].text()):
        step["uses"].fail("It must be OWNER/REPO@REF, ./FOLDER or docker://IMAGE.")


def _check_step_values(step: Node, row: Collection[str]) -> None:
    for value in (*step["with"].table().values(), *step["env"].table().values()):
        if value.name == "script" and uses_github_script(step):
            _read_script(value, row)
        elif isinstance(scalar_of(value), str):
            for key in row_placeholders(value, row):
                value.fail(f"A step is not filled in. Write ${{{{ matrix.{key} }}}} in place of {{{key}}}.")
    _check_type(step["timeout-minutes"], int, "a whole number")
    _check_type(step["continue-on-error"], bool, "true or false")


def _check_type(node: Node, wanted: type, described: str) -> None:
    if node and type(node.value) is not wanted and not is_one_expression(node, node.value):
        node.must_be(f"{described}, or an expression in ${{{{ }}}}")


def _read_called_workflow(node: Node, _: Collection[str]) -> str:
    if not _WORKFLOW.fullmatch(node.text()):
        node.fail(
            "It must be ./.github/workflows/FILE.yml or OWNER/REPO/.github/workflows/FILE.yml@REF. "
            "An action goes in `steps`."
        )
    return node.text()


def _read_secrets(node: Node, row: Collection[str]) -> Any:
    if node.is_table:
        return read_named_values(node, row)
    return node.choice("value", ("inherit",))


def _read_minutes(node: Node, row: Collection[str]) -> Any:
    minutes = filled(node, row)
    is_number = type(minutes) is int and minutes > 0
    if not is_number and not is_one_expression(node, minutes):
        node.must_be('a whole number above 0, or a row key such as "{minutes}"')
    return minutes


def _read_permissions(node: Node, _: Collection[str]) -> Any:
    if not node.is_table:
        return node.choice("value", ("read-all", "write-all"))
    permissions = {}
    for scope, item in node.table().items():
        if not re.fullmatch(r"[a-z]+(-[a-z]+)*", scope):
            item.fail("Spell a permission as GitHub does, such as `contents` or `id-token`.")
        # GitHub adds permissions now and then, so a pack with a new one still loads, unless it looks like a slip.
        if scope not in PERMISSIONS and nearest(scope, PERMISSIONS):
            item.fail(unknown("permission", scope, PERMISSIONS))
        levels = ("write", "none") if scope == "id-token" else ("read", "write", "none")
        permissions[scope] = item.choice("level", levels)
    return permissions


_READERS: dict[str, Callable[[Node, Collection[str]], Any]] = {
    "run": _read_command,
    "steps": _read_step_list,
    "uses": _read_called_workflow,
    "with": read_named_values,
    "secrets": _read_secrets,
    "env": read_named_values,
    "container": read_container,
    "timeout_minutes": _read_minutes,
    "permissions": _read_permissions,
    "name": read_line,
    "services": read_services,
    "environment": read_environment,
    "outputs": read_outputs,
    "concurrency": read_concurrency,
    "defaults": read_defaults,
    "strategy": read_strategy,
}
