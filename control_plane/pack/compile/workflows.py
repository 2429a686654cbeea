"""Compiles the workflows that start a run."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from control_plane.actions.job_names import MAX_LISTED
from control_plane.errors import unknown
from control_plane.model.catalog import Setting
from control_plane.model.expressions import RUN
from control_plane.model.facts import EVENTS
from control_plane.model.program import Workflow
from control_plane.model.value_types import SettingType
from control_plane.pack.compile.github_keys import read_defaults, read_named_values
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.runners import read_workflows_runner
from control_plane.pack.compile.values import compile_value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import WORKFLOW

WORKFLOW_NAME = re.compile(r"[\w.-]+\.ya?ml")

MAX_GATE_NAME = MAX_LISTED - len(" (pull_request_review_comment)")  # The event may follow the name.
_KEYS_FOR_THE_GENERATOR = ("name", "runs_on", "env", "defaults", "gate")


def read_workflows(
    names: Names, table: Node, inputs: Mapping[str, Setting], jobs: Collection[str]
) -> dict[str, Workflow]:
    # The other facts may depend on the inputs that a workflow fixes, so those can use only the event.
    only_event = Names(names.symbols, {"event": "event"}, RUN)
    workflows = {}
    for name, node in table.table().items():
        if not WORKFLOW_NAME.fullmatch(name):
            node.fail('Name a workflow by its file, in quotes, as in [workflows."ci.yml"].')
        workflows[name] = _read_workflow(only_event, node, inputs, jobs)
    return workflows


def _read_workflow(names: Names, node: Node, inputs: Mapping[str, Setting], jobs: Collection[str]) -> Workflow:
    node.section(WORKFLOW)
    fixed_inputs = {}
    for name, item in _table_of(node["inputs"], "input", inputs).items():
        fixed_inputs[name] = compile_value(names, item, ("optional",)).table
    platform_jobs = {}
    for platform, item in _table_of(node["platform_jobs"], "platform", names.symbols.platforms).items():
        platform_jobs[platform] = item.text()
    if node["platform_groups"] and not node["platform_jobs"]:
        node["platform_groups"].fail("It says what the jobs in `platform_jobs` run. Add that key, or remove this.")
    for key in _KEYS_FOR_THE_GENERATOR:
        if node[key] and node["adopted"].boolean():
            node[key].fail(
                "It is for a generated workflow, and this one is adopted. Say it in the workflow's own file."
            )

    return Workflow(
        at=node.at,
        on=_read_triggers(node["on"]),
        inputs=fixed_inputs,
        jobs=_read_groups(node["jobs"], jobs),
        platform_jobs=platform_jobs,
        platform_groups=tuple(group.choice("job group", jobs) for group in node["platform_groups"].added()),
        pack=node.first_depth,
        is_adopted=bool(node["adopted"]) and node["adopted"].boolean(),
        is_callers=any(inputs[name].type is SettingType.CALLER for name in fixed_inputs),
        name=_read_name(node["name"]),
        runner_labels=read_workflows_runner(node["runs_on"]),
        env=_read_variables(node["env"], inputs),
        defaults=read_defaults(node["defaults"], ()),
        gate=_read_gate_name(node["gate"]),
    )


def _read_name(node: Node) -> str:
    name = node.text()
    is_plain = name.isprintable() and name == " ".join(name.split()) and "${{" not in name
    if node and not (name and is_plain):
        node.must_be("a name on one line, with single spaces and no ${{ }}")
    return name


def _read_gate_name(node: Node) -> str:
    name = _read_name(node)
    if len(name) > MAX_GATE_NAME:
        node.fail(f"GitHub would cut so long a name. Give it at most {MAX_GATE_NAME} characters.")
    return name


def _read_variables(node: Node, inputs: Collection[str]) -> dict[str, Any]:
    """Read a workflow's `env`. The planner reads its inputs from variables, and a dry run would not see these."""
    variables = read_named_values(node, ())
    for name, value in variables.items():
        if name.isupper() and name.lower() in inputs and "${{" not in str(value):
            node[name].fail(
                f"It would set the input {name.lower()} in real runs, and not in dry runs. "
                f"Write inputs.{name.lower()} for this workflow, or rename the variable."
            )
    return variables


def _read_triggers(node: Node) -> dict[str, Any]:
    """Return each event with its filters. As on GitHub, `on` is a table of them, or only names the events."""
    if node.is_table:
        return {event: filters.value for event, filters in _table_of(node, "event", EVENTS).items()}
    return {item.choice("event", EVENTS): {} for item in node.own_items()}


def _read_groups(node: Node, jobs: Collection[str]) -> tuple[str, ...] | None:
    """Return a workflow's groups. The last item that names one decides; a list that starts with ! starts from all."""
    if not node:
        return None
    options = [*jobs, *(f"!{group}" for group in jobs)]
    words = [item.choice("job group", options) for item in node.added()]
    present: set[str] = set()
    if words and words[0].startswith("!"):
        present.update(jobs)
    for word in words:
        if word.startswith("!"):
            present.discard(word.removeprefix("!"))
        else:
            present.add(word)
    return tuple(group for group in jobs if group in present)


def _table_of(node: Node, noun: str, known: Collection[str]) -> dict[str, Node]:
    """Return a table whose keys must all be known names."""
    table = node.table()
    for name, item in table.items():
        if name not in known:
            item.fail(unknown(noun, name, known))
    return table
