"""Compiles a pack's pull request labels."""

from collections.abc import Mapping
from dataclasses import replace

from control_plane.model.catalog import Catalog
from control_plane.model.expressions import Expression
from control_plane.model.program import Label, Program
from control_plane.model.states import JobState
from control_plane.model.value_types import SettingType
from control_plane.pack.compile.settings import check_catalog_key, entry_names, read_setting
from control_plane.pack.read.node import Node

_KEYS_OF_PLAIN = ("help",)
_KEYS_OF_STARRED = ("help", "type", "choices", "pattern", "fact", "unknown")


def read_labels(table: Node, catalogs: Mapping[str, Catalog]) -> dict[str, Label]:
    labels = {}
    for name, written in table.table().items():
        if not name or name != name.strip().lower() or "*" in name[:-1]:
            written.fail("Write a label in lower case, with a * only at its end.")
        labels[name] = _read_label(written.expanded("help"), catalogs)
    return labels


def _read_label(node: Node, catalogs: Mapping[str, Catalog]) -> Label:
    is_starred = node.name.endswith("*")
    keys = _KEYS_OF_STARRED if is_starred else _KEYS_OF_PLAIN
    setting = read_setting(node, entry_names(catalogs), keys, (SettingType.LIST, SettingType.TEXT))
    check_catalog_key(node, setting, catalogs)
    if not node["type"]:
        setting = replace(setting, type=SettingType.LIST)
    label = Label(
        setting=setting,
        fact=node["fact"].text(),
        opt_in=is_starred,
        warn_if_unknown=node["unknown"].text() == "warn",
    )
    if is_starred and not label.fact and not label.adds_target:
        node.fail('A label that ends in * needs a `fact` to hold what follows, or choices = "targets".')
    return label


def label_prefixes(labels: Mapping[str, Label]) -> tuple[str, ...]:
    """Return the starts of the labels up to their first colon, such as `ci:`."""
    prefixes = []
    for name in labels:
        start, colon, _ = name.partition(":")
        if colon:
            prefixes.append(start + colon)
    return tuple(dict.fromkeys(prefixes))


def with_opt_ins(program: Program) -> Program:
    """Mark the labels that ask for work: those that turn a group on, add targets or keep a run from being skipped."""
    conditions = [rule.when or () for rule in program.selection.add]
    conditions += [skip.rule.unless for skip in program.skips]
    for job in program.jobs.values():
        for switch in job.switches:
            if switch.state in (JobState.REQUIRED, JobState.ON):
                conditions.append(switch.rule.when or ())

    asked_for: set[Expression] = set()
    for condition in conditions:
        for clause in condition:
            for test in clause:
                if test.slot == "labels":
                    asked_for.update(test.wanted if isinstance(test.wanted, tuple) else [test.wanted])

    labels = dict(program.labels)
    for name in labels.keys() & asked_for:
        labels[name] = replace(labels[name], opt_in=True)
    return replace(program, labels=labels)
