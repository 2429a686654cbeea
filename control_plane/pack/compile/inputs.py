"""Compiles a pack's inputs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from control_plane.errors import unknown
from control_plane.model.catalog import TARGETS, Catalog, Setting, choices_of
from control_plane.model.value_types import SettingType
from control_plane.model.values import regex, text
from control_plane.pack.compile.input_variables import check_input_variable
from control_plane.pack.compile.settings import check_catalog_key, entry_names, read_setting
from control_plane.pack.read.node import Node

_KEYS = ("help", "type", "default", "choices", "pattern", "platform")
_TYPES = (
    SettingType.TEXT,
    SettingType.BOOLEAN,
    SettingType.NUMBER,
    SettingType.LIST,
    SettingType.URL,
    SettingType.LABELS,
    SettingType.CALLER,
    SettingType.FOLDERS,
    SettingType.OVERRIDES,
)
_NAME = re.compile(r"[a-z][a-z0-9_]{0,89}")
_PLACEHOLDER_IN_PATTERN = re.compile(r"\\\{([A-Za-z_]\w*)\\\}")
# The default of any other type of input is text or a list.
_TOML_TYPES_OF_DEFAULT: dict[SettingType, list[type]] = {SettingType.BOOLEAN: [bool], SettingType.NUMBER: [int]}


def read_inputs(table: Node, catalogs: Mapping[str, Catalog], labels: Collection[str]) -> dict[str, Setting]:
    known = entry_names(catalogs)
    inputs = {}
    for name, written in table.table().items():
        if not _NAME.fullmatch(name):
            written.fail("Name an input with lower-case letters, digits and _, starting with a letter.")
        check_input_variable(name, written)
        node = written.expanded("default")
        setting = read_setting(node, known, _KEYS, _TYPES)
        check_catalog_key(node, setting, catalogs)
        _check_keys_fit_type(node, setting, labels)

        default = _read_default(node["default"], setting, catalogs)
        # A URL may hold the names in braces that its pattern spells out, for the rules to replace.
        placeholders = tuple(_PLACEHOLDER_IN_PATTERN.findall(setting.pattern))
        inputs[name] = replace(setting, default=default, placeholders=placeholders)
    return inputs


def _check_keys_fit_type(node: Node, setting: Setting, labels: Collection[str]) -> None:
    if setting.type is SettingType.LABELS:
        starred = [name for name in labels if name.endswith("*")]
        for choice in node["choices"].items():
            choice.choice("label with a *", starred)
        return
    lists_targets = setting.type is SettingType.LIST and setting.catalog == TARGETS
    if setting.platform and not lists_targets:
        node["platform"].fail('It has a meaning only for the type "labels", or a list whose choices are "targets".')
    limit = node["choices"] or node["pattern"]
    if limit and setting.type not in (SettingType.TEXT, SettingType.LIST, SettingType.URL):
        limit.fail(f"An input of the type {setting.type} has no use for it. Remove it, or change the type.")


def _read_default(node: Node, setting: Setting, catalogs: Mapping[str, Catalog]) -> str:
    """Return an input's default as text, since that is how the environment would give it."""
    if not node:
        return ""
    if type(node.value) not in _TOML_TYPES_OF_DEFAULT.get(setting.type, [str, list]):
        node.fail(f"It does not fit the input's type, which is {setting.type}.")
    words = node.texts() if isinstance(node.value, list) else (text(node.value),)
    if setting.type in (SettingType.TEXT, SettingType.LIST) and setting.catalog != TARGETS:
        for word in filter(None, words):
            _check_word(node, word, setting, catalogs)
    return ",".join(words)


def _check_word(node: Node, word: str, setting: Setting, catalogs: Mapping[str, Catalog]) -> None:
    choices = list(choices_of(setting, catalogs))
    if setting.catalog and setting.type is SettingType.LIST:
        choices.append("all")
    if choices:
        if word not in choices:
            node.fail(unknown("value", word, choices))
    elif setting.pattern and not regex(setting.pattern).fullmatch(word):
        node.fail(f"It does not match the input's pattern, {setting.pattern}.")
