"""Reads the tables that a job group hands to GitHub under GitHub's own names, such as `services` and `strategy`.

`row` holds the keys of the job group's rows.
"""

import re
from collections.abc import Collection
from typing import Any

from control_plane.errors import unknown
from control_plane.pack.compile.step_texts import as_written, filled, is_one_expression, scalar_of
from control_plane.pack.read.node import Node

_NAME = re.compile(r"[A-Za-z_][\w-]*")
_CONTAINER_KEYS = ("image", "credentials", "env", "ports", "volumes", "options")
_SERVICE_KEYS = (*_CONTAINER_KEYS, "entrypoint", "command")
_BUILT_IN_SHELLS = ("bash", "sh", "pwsh", "powershell", "cmd", "python")


def check_github_name(node: Node, name: str) -> None:
    """Refuse a name that GitHub does not take for a step, a variable, an output or a service."""
    if not _NAME.fullmatch(name):
        node.fail("Name it with letters, digits, _ and -, starting with a letter.")


def refuse_other_keys(node: Node, noun: str, keys: Collection[str]) -> None:
    for key, item in node.table().items():
        if key not in keys:
            item.fail(unknown(noun, key, keys))


def read_named_values(node: Node, row: Collection[str]) -> dict[str, Any]:
    values = {}
    for name, item in node.table().items():
        check_github_name(item, name)
        scalar_of(item)
        values[name] = filled(item, row)
    return values


def read_line(node: Node, row: Collection[str]) -> str:
    """Read a text that must say something, such as a name."""
    if not node.text().strip():
        node.fail("It is empty. Give it a value, or remove this key.")
    return str(filled(node, row))


def read_container(node: Node, row: Collection[str]) -> Any:
    return _read_image(node, row, "container key", _CONTAINER_KEYS)


def read_services(node: Node, row: Collection[str]) -> dict[str, Any]:
    services = {}
    for name, service in node.table().items():
        check_github_name(service, name)
        services[name] = _read_image(service, row, "service key", _SERVICE_KEYS)
    return services


def _read_image(node: Node, row: Collection[str], noun: str, keys: Collection[str]) -> Any:
    if node.is_table:
        refuse_other_keys(node, noun, keys)
        node.required("image", "the image to run.")
    elif not node.text().strip():
        node.fail("It names no image. Give one, or remove this key.")
    return filled(node, row)


def read_environment(node: Node, row: Collection[str]) -> Any:
    if not node.is_table:
        return read_line(node, row)
    refuse_other_keys(node, "environment key", ("name", "url", "deployment"))
    environment: dict[str, Any] = {"name": read_line(node.required("name", "the environment's name."), row)}
    if node["url"]:
        environment["url"] = read_line(node["url"], row)
    if node["deployment"]:
        environment["deployment"] = _read_boolean(node["deployment"], row)
    return environment


def read_outputs(node: Node, row: Collection[str]) -> dict[str, Any]:
    for name, item in node.table().items():
        if name.lower() == "plan":
            item.fail("The gate would take an output of this name for the run's plan. Rename it.")
    return read_named_values(node, row)


def read_concurrency(node: Node, row: Collection[str]) -> Any:
    if not node.is_table:
        return read_line(node, row)
    refuse_other_keys(node, "concurrency key", ("group", "cancel-in-progress", "queue"))
    concurrency: dict[str, Any] = {"group": read_line(node.required("group", "the name that jobs share."), row)}
    if node["cancel-in-progress"]:
        concurrency["cancel-in-progress"] = _read_boolean(node["cancel-in-progress"], row)
    if node["queue"]:
        concurrency["queue"] = node["queue"].choice("value", ("single", "max"))
    if concurrency.get("queue") == "max" and concurrency.get("cancel-in-progress") is True:
        node["queue"].fail("GitHub cannot both queue jobs and cancel them. Remove this or `cancel-in-progress`.")
    return concurrency


def read_defaults(node: Node, row: Collection[str]) -> dict[str, str]:
    """Return the keys under `defaults.run`, which is all that GitHub has there."""
    refuse_other_keys(node, "defaults key", ("run",))
    refuse_other_keys(node["run"], "defaults.run key", ("shell", "working-directory"))
    defaults = {key: read_line(item, row) for key, item in node["run"].table().items()}
    shell = defaults.get("shell", "bash")
    if shell.lower() not in _BUILT_IN_SHELLS and "{0}" not in shell and "${{" not in shell:
        node["run"]["shell"].fail(f"Name one of {', '.join(_BUILT_IN_SHELLS)}, or a command with {{0}} for the script.")
    return defaults


def read_strategy(node: Node, row: Collection[str]) -> dict[str, Any]:
    if node["matrix"]:
        node["matrix"].fail("The plan gives the matrix. Write its loops in the job's own `matrix`, and `drop` rows.")
    refuse_other_keys(node, "strategy key", ("fail-fast", "max-parallel"))
    if node["fail-fast"] and not is_one_expression(node["fail-fast"], node["fail-fast"].value):
        node["fail-fast"].boolean()
    limit = node["max-parallel"]
    if limit and not is_one_expression(limit, limit.value) and limit.number() < 1:
        limit.must_be("1 or more")
    return dict(as_written(node, row))


def _read_boolean(node: Node, row: Collection[str]) -> Any:
    value = filled(node, row)
    if not isinstance(value, bool) and not is_one_expression(node, value):
        node.must_be("true or false, or an expression in ${{ }}")
    return value
