"""Reads a `runs_on`, where GitHub's table of `group` and `labels` may stand in place of any list of labels."""

from collections.abc import Collection
from typing import Any

from control_plane.actions.expressions import references_inside
from control_plane.actions.runner_labels import GROUP_PREFIX
from control_plane.errors import unknown
from control_plane.pack.compile.step_texts import filled
from control_plane.pack.read.node import Layer, Node

_RUNNER_KEYS = ("group", "labels")
_RULE_KEYS = ("why", "when", "unless")
_KNOWN_TO_THE_SETUP_JOB = ("github", "inputs", "vars")


def as_label_lists(node: Node) -> Node:
    """Return the node with each table of `group` and `labels` turned into a list of labels."""
    layers = []
    for layer in node.layers:
        layers.append(Layer(file=layer.file, value=_without_tables(node.with_layers([layer]))))
    return node.with_layers(layers)


def is_list_for_github(node: Node) -> bool:
    """Tell whether the node is a plain list of labels, of which one has a `${{ }}`."""
    labels = node.value
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        return False
    return any("${{" in label for label in labels)


def read_labels(node: Node, row: Collection[str]) -> tuple[str, ...]:
    """Return the labels that go into the workflow as they are, with `{key}` for a key of the row."""
    labels = []
    for item in node.own_items():
        if not item.text().removeprefix(GROUP_PREFIX).strip():
            node.fail("A label or a group cannot be empty. Name one.")
        labels.append(filled(item, row))
    return tuple(labels)


def read_workflows_runner(node: Node) -> tuple[str, ...]:
    """Return the labels of the runner for the jobs that a generated workflow adds. It is chosen before any plan."""
    if not node:
        return ()
    plain = as_label_lists(node)
    items = plain.own_items()
    if not items or not all(isinstance(item.value, str) for item in items):
        node.fail("It must be a label, a list of labels, or a table with `group`. For a condition, use ${{ }}.")
    labels = read_labels(plain, ())
    for context, *_ in references_inside(list(labels)):
        if context not in _KNOWN_TO_THE_SETUP_JOB:
            node.fail(f"The setup job has no `{context}` yet. It can read {', '.join(_KNOWN_TO_THE_SETUP_JOB)}.")
    return labels


def _without_tables(node: Node) -> Any:
    if isinstance(node.value, list):
        return [_entry(item) for item in node.own_items()]
    if not _names_a_runner(node):
        return _entry(node)
    for key in _RUNNER_KEYS:
        if _has_entries(node[key]):
            return _entry_for_each_choice(node, key)
    if any(node[key] for key in _RULE_KEYS):
        return _entry(node)
    return _labels_of(node)


def _entry(node: Node) -> Any:
    """Return one entry of a value. Its `group` and `labels` may be beside its condition, or under `value`."""
    if _names_a_runner(node):
        rule = {key: value for key, value in node.value.items() if key in _RULE_KEYS}
        return rule | {"value": _labels_of(node, beside=_RULE_KEYS)}
    if node["value"].is_table:
        return node.value | {"value": _labels_of(node["value"])}
    return node.value


def _entry_for_each_choice(node: Node, key: str) -> list[dict[str, Any]]:
    """Return the entries of a runner whose `group` or `labels` has entries of its own."""
    entries = []
    for choice in node[key].own_items():
        written = choice.expanded("value")
        chosen = node.value | {key: written.required("value", f"the runner's {key}.").value}
        runner = node.with_layers([Layer(file=node.layers[0].file, value=chosen)])
        entries.append(written.value | {"value": _labels_of(runner)})
    return entries


def _labels_of(node: Node, beside: Collection[str] = ()) -> list[str]:
    for key, item in node.table().items():
        if key not in (*_RUNNER_KEYS, *beside):
            item.fail(unknown("runner key", key, _RUNNER_KEYS))
        if key in _RUNNER_KEYS and _has_entries(item):
            item.fail("Put the conditions in one place: give `runs_on` entries, each with its `group` and `labels`.")
    labels = list(node["labels"].texts())
    if node["group"]:
        labels.insert(0, GROUP_PREFIX + node["group"].text())
    if labels in ([], [GROUP_PREFIX]):
        node.fail("It names no runner. Give it a `group` or `labels`.")
    return labels


def _names_a_runner(node: Node) -> bool:
    return any(node[key] for key in _RUNNER_KEYS)


def _has_entries(node: Node) -> bool:
    return any(item.is_table for item in node.own_items())
