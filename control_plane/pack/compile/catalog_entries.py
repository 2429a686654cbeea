"""Compiles one catalog: the keys that it declares, and its entries."""

from dataclasses import replace
from typing import Any

from control_plane.errors import suggestion, unknown
from control_plane.model.catalog import COMPONENTS, KEYS, PLATFORMS, STAGES, TARGETS, Catalog, CatalogEntry, Setting
from control_plane.model.discovery import ECOSYSTEM, FOLDER, PACKAGE
from control_plane.model.given import CHANGED_FILES
from control_plane.model.graph import Graph
from control_plane.model.paths import STATUSES
from control_plane.model.runner import Runner
from control_plane.model.value_types import VALUE_TYPES, SettingType
from control_plane.model.values import Pool, Value, as_list
from control_plane.pack.compile.found_entries import FoundEntries, is_entry_name
from control_plane.pack.compile.hidden_members import refuse_unknown_entry
from control_plane.pack.compile.order import in_order
from control_plane.pack.compile.settings import EntryNames, read_setting
from control_plane.pack.read.node import Node, unknown_key
from control_plane.pack.read.schema import CATALOG_ENTRY, COMPONENT, STAGE

BUILT_IN_CATALOGS = (PLATFORMS, TARGETS, STAGES, COMPONENTS)

_LIST = Setting(type=SettingType.LIST, default=())
_BUILT_IN_KEYS = {
    COMPONENTS: {
        "paths": _LIST,
        "except": _LIST,
        "status": replace(_LIST, choices=STATUSES),
        "needs": replace(_LIST, catalog=COMPONENTS),
        "stage": replace(_LIST, catalog=STAGES),
        "affects": _LIST,
        CHANGED_FILES: _LIST,
    },
    STAGES: {
        "needs": replace(_LIST, catalog=STAGES),
        "per_target": Setting(type=SettingType.BOOLEAN, default=False),
        "files": _LIST,
    },
}
_KEYS_OF_MEMBERS = {FOLDER: Setting(), PACKAGE: Setting(), ECOSYSTEM: _LIST}
_ADDED_TO = ("paths", "needs", "affects", "files")  # A child adds to these, and replaces the value of any other key.
_KEYS_OF_DECLARATION = ("help", "type", "default", "choices", "pattern")
_EMPTY_OF_TYPE: dict[SettingType, Value] = {SettingType.LIST: (), SettingType.MAP: {}, SettingType.RUNNERS: Pool()}


def entry_nodes(catalog: Node) -> dict[str, Node]:
    return {name: node for name, node in catalog.table().items() if name != KEYS}


class CatalogReader:
    def __init__(self, node: Node, known: EntryNames, found: FoundEntries) -> None:
        self._node = node
        self._name = node.name
        self._known = known
        self._platforms = tuple(known[PLATFORMS])
        self._built_in_keys = _BUILT_IN_KEYS.get(self._name, {})
        if self._name == COMPONENTS and found.has_members:
            self._built_in_keys = self._built_in_keys | _KEYS_OF_MEMBERS
        self._all_found = found
        self._found: dict[str, CatalogEntry] = {}
        self._keys = dict(self._built_in_keys)
        self._required_keys: list[str] = []

    def read(self) -> Catalog:
        for key, declaration in self._node[KEYS].table().items():
            self._declare_key(key, declaration)
        self._found = self._all_found.fitted(self._name, self._keys, self._known)

        nodes = entry_nodes(self._node)
        names = list({**self._found, **nodes})
        models: dict[str, list[str]] = {name: [] for name in names}  # The entry, if any, that each is `like`.
        for name, node in nodes.items():
            if node["like"]:
                models[name].append(node["like"].choice(f"entry of {self._name}", models))

        blank = CatalogEntry(values={}, platforms=self._platforms)
        entries: dict[str, CatalogEntry] = {}
        for name in in_order(Graph(models), self._node, "catalog entries"):
            model = entries[models[name][0]] if models[name] else blank
            if name in self._found:
                model = _laid_over(model, self._found[name])
            if name in nodes:
                entries[name] = self._read_entry(nodes[name], model)
            else:
                entries[name] = model
            self._check_required_keys(entries[name], self._node[name])
        return Catalog(keys=self._keys, entries={name: entries[name] for name in names})

    def _declare_key(self, key: str, written: Node) -> None:
        if key in self._keys or key in CATALOG_ENTRY.keys or key in self._platforms:
            written.fail(f"A catalog entry already uses the name {key!r}. Choose another.")
        node = written.expanded("default")
        setting = read_setting(node, self._known, _KEYS_OF_DECLARATION, VALUE_TYPES)
        if setting.catalog_key:
            node["choices"].fail("A key's choices are a list or a whole catalog.")

        default = _EMPTY_OF_TYPE.get(setting.type, "")
        if node["default"]:
            default = self._read_value(setting, node["default"])
        elif node["pattern"]:
            self._required_keys.append(key)
        self._keys[key] = replace(setting, default=default)

    def _read_entry(self, node: Node, model: CatalogEntry) -> CatalogEntry:
        """Read an entry, which starts as a copy of its model."""
        if not is_entry_name(node.name):
            node.fail("A catalog entry's name cannot be empty, or hold a space, a comma or a semicolon. Rename it.")
        values = dict(model.values)
        for key, item in node.table().items():
            is_platform = key in self._platforms and self._name != PLATFORMS
            if key in self._keys and key != CHANGED_FILES:
                values[key] = self._with_found(node.name, key, self._read_value(self._keys[key], item))
            elif key not in CATALOG_ENTRY.keys and not is_platform:
                item.fail(self._no_such_key(key))

        platforms = model.platforms
        if node["platforms"]:
            platforms = self._read_platforms(node["platforms"])
        return CatalogEntry(
            values=values,
            platforms=platforms,
            by_platform=self._read_values_by_platform(node, model, platforms),
            at=node.at,
            only_when_named=node["only_when_named"].boolean(),
        )

    def _with_found(self, name: str, key: str, written: Value) -> Value:
        """Return what the pack says under a key, after what the checkout says if the key is one that is added to."""
        if name not in self._found or key not in _ADDED_TO or key not in self._built_in_keys:
            return written
        return (*as_list(self._found[name].values.get(key, ())), *as_list(written))

    def _read_platforms(self, node: Node) -> tuple[str, ...]:
        platforms = tuple(item.choice("platform", self._platforms) for item in node.own_items())
        if not platforms:
            node.fail("A catalog entry exists on at least one platform. Name one.")
        return platforms

    def _read_values_by_platform(
        self, entry: Node, model: CatalogEntry, platforms: tuple[str, ...]
    ) -> dict[str, dict[str, Value]]:
        """Return the values that count on one platform only.

        What an entry sets for all platforms wins over what its model, or a parent pack, sets for a single one.
        """
        by_platform = {}
        for platform, values in model.by_platform.items():
            by_platform[platform] = {key: value for key, value in values.items() if not entry[key]}

        for platform in self._platforms:
            table = entry[platform]
            if not table:
                continue
            if platform not in platforms:
                if self._has_left(entry, platform):
                    continue
                fix = "Add that to its `platforms`, or remove these keys."
                table.fail(f"The catalog entry does not exist on {platform}. {fix}")
            own_values = by_platform.setdefault(platform, {})
            for key, item in table.table().items():
                value = self._read_platforms_value(key, item)
                is_overridden = entry[key] and entry[key].depth < item.depth
                if not is_overridden:
                    own_values[key] = value
        return by_platform

    def _has_left(self, entry: Node, platform: str) -> bool:
        """Tell whether it is the checkout that has taken an entry, or its model, off a platform."""
        names = (entry.name, entry["like"].text())
        return not entry["platforms"] and any(self._all_found.was_on(self._name, name, platform) for name in names)

    def _read_platforms_value(self, key: str, node: Node) -> Value:
        if key not in self._keys:
            node.fail(self._no_such_key(key))
        if key in self._built_in_keys:
            node.fail("It is the same on every platform. Set it on the entry itself.")
        return self._read_value(self._keys[key], node)

    def _read_value(self, setting: Setting, node: Node) -> Value:
        written = self._merged(node)
        if setting.type is SettingType.LIST and isinstance(written, str):
            written = [written]
        try:
            value = setting.checked(written)
        except ValueError as error:
            node.fail(str(error))
        if setting.type is SettingType.RUNNERS:
            _check_runner_keys(node, written)
        if setting.catalog:
            self._check_names_entries(node, value, setting.catalog)
        return value

    def _merged(self, node: Node) -> Any:
        """Return a key's value, with what the parent packs add to it."""
        if len(node.layers) == 1:
            return node.value
        if node.name in _ADDED_TO and node.name in self._built_in_keys:
            return [item.value for item in node.added()]
        if node.is_table:
            return {key: item.value for key, item in node.table().items()}
        return node.value

    def _check_names_entries(self, node: Node, value: Value, catalog: str) -> None:
        noun = f"entry of {catalog}"
        if catalog in BUILT_IN_CATALOGS:
            noun = catalog.removesuffix("s")
        for name in as_list(value):
            if name and name not in self._known[catalog]:
                message = unknown(noun, name, self._known[catalog], always_suggest=True)
                refuse_unknown_entry(node, message, catalog=catalog, name=name)

    def _check_required_keys(self, entry: CatalogEntry, node: Node) -> None:
        for key in self._required_keys:
            for platform in entry.platforms:
                values = {**entry.values, **entry.by_platform.get(platform, {})}
                if values.get(key):
                    continue
                if node.name in self._found:
                    self._all_found.doubt(self._name, node.name, f"it has no {key} on {platform}")
                    continue
                others = [name for name in self._known[self._name] if name != node.name]
                hint = suggestion(node.name, others)
                if hint:
                    node.fail(f"It needs the key {key!r} if it is a new entry{hint}")
                node.fail(f"It needs the key {key!r}.")

    def _no_such_key(self, key: str) -> str:
        any_entry = replace(CATALOG_ENTRY, noun=f"entry of {self._name}")
        section = {COMPONENTS: COMPONENT, STAGES: STAGE}.get(self._name, any_entry)
        declared = [name for name in self._keys if name not in self._built_in_keys]
        problem = unknown_key(section, key, [*section.keys, *declared])
        return f"{problem} Declare a new one under [{self._name}.keys]."


def _laid_over(model: CatalogEntry, found: CatalogEntry) -> CatalogEntry:
    """Return a discovered entry, with its model's values where it has none of its own."""
    return replace(found, values={**model.values, **found.values}, platforms=found.platforms or model.platforms)


def _check_runner_keys(node: Node, runners: list[dict[str, Any]]) -> None:
    """Refuse further keys of a runner. `Runner` lets them pass, since a project's own runner file may have more."""
    for runner in runners:
        for key in runner:
            if key not in Runner.model_fields:
                node.fail(f"A runner has no key {key!r}. Its keys are: {', '.join(Runner.model_fields)}.")
