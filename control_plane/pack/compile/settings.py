"""Compiles inputs and labels."""

from collections.abc import Mapping
from dataclasses import replace

from control_plane.errors import unknown
from control_plane.model.catalog import TARGETS, Catalog, Setting, choices_of
from control_plane.model.program import Label
from control_plane.model.values import regex, text
from control_plane.pack.compile.catalogs import read_setting
from control_plane.pack.compile.input_variables import check_input_variable
from control_plane.pack.read.node import Node

_INPUT_KEYS = ("help", "type", "default", "choices", "pattern", "platform")
_INPUT_TYPES = ("text", "boolean", "number", "list", "url", "labels", "caller", "folders", "overrides")
_PLACEHOLDERS = r"\\\{([A-Za-z_]\w*)\\\}"


def read_inputs(node: Node, catalogs: Mapping[str, Catalog], labels: Mapping[str, Label]) -> dict[str, Setting]:
    known, inputs = {name: catalog.records for name, catalog in catalogs.items()}, {}
    for name, written in node.table().items():
        if not regex(r"[a-z][a-z0-9_]{0,89}").fullmatch(name):
            written.fail("Name an input with lower-case letters, digits and _, starting with a letter.")
        check_input_variable(name, written)
        item = written.expanded("default")
        setting = read_setting(item, known, _INPUT_KEYS, _INPUT_TYPES)
        _check_key(item, setting, catalogs)
        if setting.platform and setting.type != "labels" and (setting.catalog, setting.type) != (TARGETS, "list"):
            item["platform"].fail('It has a meaning only for the type "labels", or a list whose choices are "targets".')
        if setting.type == "labels":
            for choice in item["choices"].items():
                choice.choice("label with a *", [name for name in labels if name.endswith("*")])
        elif setting.type not in ("text", "list", "url") and (other := item["choices"] or item["pattern"]):
            other.fail(f"An input of the type {setting.type} has no use for it. Remove it, or change the type.")
        # A URL may hold the names in braces that its pattern spells out, for the rules to replace.
        placeholders = tuple(regex(_PLACEHOLDERS).findall(setting.pattern)) if setting.pattern else ()
        inputs[name] = replace(setting, default=_default(item["default"], setting, catalogs), placeholders=placeholders)
    return inputs


def _default(node: Node, setting: Setting, catalogs: Mapping[str, Catalog]) -> str:
    """As text, since that is how the environment would give it."""
    if not node:
        return ""
    fits = {"boolean": (bool,), "number": (int,), "list": (list, str)}.get(setting.type, (str, list))
    if type(node.value) not in fits:
        node.fail(f"It does not fit the input's type, which is {setting.type}.")
    words = node.texts() if type(node.value) is list else (text(node.value),)
    if setting.type in ("text", "list") and setting.catalog != TARGETS:
        choices = [*choices_of(setting, catalogs), *["all"] * (bool(setting.catalog) and setting.type == "list")]
        for word in filter(None, words):
            if choices and word not in choices:
                node.fail(unknown("value", word, choices))
            if not choices and setting.pattern and not regex(setting.pattern).fullmatch(word):
                node.fail(f"It does not match the input's pattern, {setting.pattern}.")
    return ",".join(words)


def read_labels(node: Node, catalogs: Mapping[str, Catalog]) -> dict[str, Label]:
    known, labels = {name: catalog.records for name, catalog in catalogs.items()}, {}
    for name, written in node.table().items():
        if not name or name != name.strip().lower() or "*" in name[:-1]:
            written.fail("Write a label in lower case, with a * only at its end.")
        item, is_starred = written.expanded("help"), name.endswith("*")
        keys = ("help", "type", "choices", "pattern", "fact", "unknown") if is_starred else ("help",)
        setting = replace(read_setting(item, known, keys, ("list", "text")), type=item["type"].text("list"))
        _check_key(item, setting, catalogs)
        labels[name] = label = Label(
            setting=setting,
            fact=item["fact"].text(),
            opt_in=is_starred,
            warn_if_unknown=item["unknown"].text() == "warn",
        )
        if is_starred and not label.fact and not label.adds_target:
            item.fail('A label that ends in * needs a `fact` to hold what follows, or choices = "targets".')
    return labels


def _check_key(node: Node, setting: Setting, catalogs: Mapping[str, Catalog]) -> None:
    if setting.catalog_key and setting.catalog_key not in catalogs[setting.catalog].keys:
        node["choices"].fail(unknown(f"key of {setting.catalog}", setting.catalog_key, catalogs[setting.catalog].keys))
