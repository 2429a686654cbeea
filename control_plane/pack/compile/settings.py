"""Compiles a setting, which says what an input, a label's `*` or a catalog's key may hold."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS, Catalog, Setting
from control_plane.model.value_types import SettingType
from control_plane.pack.compile.templates import checked_regex
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import SETTING

EntryNames = Mapping[str, Collection[str]]  # By catalog.

# A setting that states no type has that of its default.
_TYPE_OF_DEFAULT = {
    str: SettingType.TEXT,
    bool: SettingType.BOOLEAN,
    int: SettingType.NUMBER,
    list: SettingType.LIST,
    dict: SettingType.MAP,
}


def entry_names(catalogs: Mapping[str, Catalog]) -> EntryNames:
    return {name: catalog.entries for name, catalog in catalogs.items()}


def read_setting(node: Node, known: EntryNames, keys: Collection[str], types: Collection[SettingType]) -> Setting:
    """Read a setting, but leave its default unchecked. `keys` and `types` are those that mean something for it."""
    for key, item in node.section(SETTING).items():
        if key not in keys:
            item.fail(f"It has no meaning here. Remove it; the keys that do are: {', '.join(keys)}.")
    default = node["default"].value if node["default"] else ""
    if type(default) not in _TYPE_OF_DEFAULT:
        node["default"].must_be("text, a whole number, true, false, a list or a table")
    written_type = node["type"].choice("type", [allowed.value for allowed in types])
    setting = Setting(
        type=SettingType(written_type) if written_type else _TYPE_OF_DEFAULT[type(default)],
        default=default,
        at=node.at,
        help=node["help"].text(),
        platform=node["platform"].choice("platform", known[PLATFORMS]),
        pattern=checked_regex(node["pattern"]),
    )
    if node["choices"]:
        return _with_choices(setting, node["choices"], known)
    return setting


def check_catalog_key(node: Node, setting: Setting, catalogs: Mapping[str, Catalog]) -> None:
    """Refuse choices such as "targets.family" if that catalog has no such key."""
    if not setting.catalog_key:
        return
    keys = catalogs[setting.catalog].keys
    if setting.catalog_key not in keys:
        node["choices"].fail(unknown(f"key of {setting.catalog}", setting.catalog_key, keys))


def _with_choices(setting: Setting, node: Node, known: EntryNames) -> Setting:
    if isinstance(node.value, str):
        catalog, _, key = node.value.partition(".")
        if catalog not in known:
            node.fail(f"{unknown('catalog', catalog, known)} For values of your own, write a list.")
        return replace(setting, catalog=catalog, catalog_key=key)

    # A child's list adds to its parent's list, and replaces its parent's catalog.
    lists = node.with_layers([layer for layer in node.layers if isinstance(layer.value, list)])
    choices = lists.added_texts()
    if not choices:
        node.fail("It must be a catalog's name, or a list with some values in it.")
    return replace(setting, choices=tuple(dict.fromkeys(choices)))
