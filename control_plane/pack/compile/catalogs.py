"""Compiles catalogs, and the settings that declare their keys."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from control_plane.errors import suggestion, unknown
from control_plane.model.catalog import (
    COMPONENTS,
    PLATFORMS,
    STAGES,
    TARGETS,
    TYPE_NAMES,
    TYPE_OF,
    Catalog,
    Record,
    Setting,
)
from control_plane.model.given import CHANGED_FILES
from control_plane.model.graph import Cycle, Graph
from control_plane.model.paths import STATUSES
from control_plane.model.values import Pool, Value
from control_plane.pack.compile.conditions import checked_regex
from control_plane.pack.compile.symbols import MAX_DEPTH
from control_plane.pack.read.node import Node, unknown_key
from control_plane.pack.read.schema import COMPONENT, PACK, RECORD, SETTING, STAGE

KEYS = "keys"
_BUILT_IN = (PLATFORMS, TARGETS, STAGES, COMPONENTS)
_LIST = Setting(type="list", default=())
OWN_KEYS = {
    COMPONENTS: {
        "paths": _LIST,
        "status": replace(_LIST, choices=STATUSES),
        "needs": replace(_LIST, catalog=COMPONENTS),
        "stage": replace(_LIST, catalog=STAGES),
        "affects": _LIST,
        CHANGED_FILES: _LIST,
    },
    STAGES: {
        "needs": replace(_LIST, catalog=STAGES),
        "per_target": Setting(type="boolean", default=False),
        "files": _LIST,
    },
}
_ADDED_TO = ("paths", "needs", "affects", "files")  # A child adds to these, and replaces the value of any other key.
_EMPTY: dict[str, Value] = {"list": (), "map": {}, "runners": Pool()}

Known = Mapping[str, Collection[str]]  # The names of each catalog's records.


def read_catalogs(root: Node) -> dict[str, Catalog]:
    """The built-in catalogs, and every other table at the top that declares `keys`."""
    nodes = {name: root[name] for name in _BUILT_IN}
    for name, node in root.table().items():
        if name not in PACK.keys and not node[KEYS]:
            fix = f" A catalog of your own needs a table [{name}.keys]." if node.is_table else ""
            node.fail(unknown_key(PACK, name, list(PACK.keys)) + fix)
        nodes |= {} if name in PACK.keys else {name: node}
    tables = {name: {key: own for key, own in node.table().items() if key != KEYS} for name, node in nodes.items()}
    known: Known = {**tables, PLATFORMS: tables[PLATFORMS] or ["linux"]}
    catalogs = {name: _Reader(name, node, known).catalog(tables[name]) for name, node in nodes.items()}
    if not tables[PLATFORMS]:
        catalogs[PLATFORMS] = Catalog(
            keys=catalogs[PLATFORMS].keys, records={"linux": Record(values={}, platforms=("linux",))}
        )
    in_order(catalogs[STAGES].graph(["needs"]), nodes[STAGES], "stages")
    return catalogs


def in_order(graph: Graph[str], node: Node, noun: str) -> list[str]:
    """Refuses a cycle, and a chain that is too long."""
    try:
        order = graph.order()
    except Cycle as cycle:
        node[str(cycle.nodes[0])].fail(f"These {noun} form a cycle: {cycle}. Remove one of its links.")
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = 1 + max((depth[other] for other in graph.edges[name]), default=0)
        if depth[name] > MAX_DEPTH:
            node[name].fail(f"It ends a chain of more than {MAX_DEPTH} {noun}. Shorten the chain.")
    return order


def read_setting(node: Node, known: Known, keys: Collection[str], types: Collection[str]) -> Setting:
    """`keys` and `types` are those that mean something for this sort of setting. The default is left unchecked."""
    given = node.section(SETTING)
    for key in given.keys() - {*keys}:
        given[key].fail(f"It has no meaning here. Remove it; the keys that do are: {', '.join(keys)}.")
    default = given["default"].value if "default" in given else ""
    if type(default) not in TYPE_OF:
        given["default"].must_be("text, a whole number, true, false, a list or a table")
    setting = Setting(
        type=node["type"].choice("type", types) or TYPE_OF[type(default)],
        default=default,
        at=node.at,
        help=node["help"].text(),
    )
    if "pattern" in given or "platform" in given:
        platform = node["platform"].choice("platform", known[PLATFORMS])
        setting = replace(setting, pattern=checked_regex(node["pattern"]), platform=platform)
    return _with_choices(setting, given["choices"], known) if "choices" in given else setting


def _with_choices(setting: Setting, node: Node, known: Known) -> Setting:
    if type(node.value) is str:
        catalog, _, key = node.text().partition(".")
        if catalog not in known:
            node.fail(f"{unknown('catalog', catalog, known)} For values of your own, write a list.")
        return replace(setting, catalog=catalog, catalog_key=key)
    if not (items := [item for item in node.added() if item.path != node.path]):
        node.fail("It must be a catalog's name, or a list with some values in it.")
    return replace(setting, choices=tuple(dict.fromkeys(item.text() for item in items)))


class _Reader:
    """Reads one catalog."""

    def __init__(self, name: str, node: Node, known: Known) -> None:
        self._name, self._node, self._known = name, node, known
        self._platforms = tuple(known[PLATFORMS])
        self._own = OWN_KEYS.get(name, {})
        self._keys = dict(self._own)
        for key, declared in node[KEYS].table().items():
            if key in self._keys or key in RECORD.keys or key in self._platforms:
                declared.fail(f"A record already uses the name {key!r}. Choose another.")
            self._keys[key] = self._declared(declared.expanded("default"))
        self._required = [key for key, own in node[KEYS].table().items() if own["pattern"] and not own["default"]]

    def _declared(self, node: Node) -> Setting:
        setting = read_setting(node, self._known, ("help", "type", "default", "choices", "pattern"), TYPE_NAMES)
        if setting.catalog_key:
            node["choices"].fail("A key's choices are a list or a whole catalog.")
        default = self._checked(setting, node["default"]) if node["default"] else _EMPTY.get(setting.type, "")
        return replace(setting, default=default)

    def catalog(self, table: dict[str, Node]) -> Catalog:
        likes = ((name, node["like"]) for name, node in table.items())
        liked = {name: [like.choice(f"record of {self._name}", table)] for name, like in likes if like}
        records: dict[str, Record] = {}
        for name in in_order(Graph({own[0]: [] for own in liked.values()} | liked), self._node, "records"):
            records[name] = self._record(table[name], records[liked[name][0]] if name in liked else None)
        return Catalog(
            keys=self._keys,
            records={name: records.get(name) or self._record(node, None) for name, node in table.items()},
        )

    def _record(self, node: Node, like: Record | None) -> Record:
        if len(str(node.path[-1]).replace(",", " ").replace(";", " ").split(" ")) != 1 or not node.path[-1]:
            node.fail("A record's name cannot be empty, or hold a space, a comma or a semicolon. Rename it.")
        table, values = node.table(), dict(like.values) if like else {}
        platforms, named = like.platforms if like else self._platforms, False
        for key, item in table.items():
            if key in self._keys and key != CHANGED_FILES:
                values[key] = self._checked(self._keys[key], item)
            elif key == "platforms":
                platforms = tuple(each.choice("platform", self._platforms) for each in item.own_items())
                platforms = platforms or item.fail("A record exists on at least one platform. Name one.")
            elif key == "only_when_named":
                named = item.boolean()
            elif key != "like" and (key not in self._platforms or self._name == PLATFORMS):
                item.fail(self._no_such_key(key))
        # What a record sets for all platforms wins over what the one that it is like sets for a single one.
        inherited = like.by_platform.items() if like else ()
        by_platform = {p: {key: value for key, value in own.items() if key not in table} for p, own in inherited}
        for platform in table.keys() & self._platforms:
            own = self._for_platform(table[platform], platforms)
            # In the same way, what a child sets for all platforms wins over what its parent sets for a single one.
            kept = {k: v for k, v in own.items() if k not in table or table[platform][k].depth <= table[k].depth}
            by_platform[platform] = by_platform.get(platform, {}) | kept
        record = Record(values=values, platforms=platforms, by_platform=by_platform, at=node.at, only_when_named=named)
        self._check_required(record, node)
        return record

    def _check_required(self, record: Record, node: Node) -> None:
        for key in self._required:
            if not all(record.by_platform.get(p, {}).get(key, record.values.get(key)) for p in record.platforms):
                meant = suggestion(str(node.path[-1]), {*self._known[self._name]} - {node.path[-1]})
                node.fail(f"It needs the key {key!r}{meant and ' if it is a new record'}{meant or '.'}")

    def _for_platform(self, node: Node, platforms: tuple[str, ...]) -> dict[str, Value]:
        if node.path[-1] not in platforms:
            node.fail(
                f"The record does not exist on {node.path[-1]}. Add that to its `platforms`, or remove these keys."
            )
        values = {}
        for key, item in node.table().items():
            if key not in self._keys:
                item.fail(self._no_such_key(key))
            if key in self._own:
                item.fail("It is the same on every platform. Set it on the record itself.")
            values[key] = self._checked(self._keys[key], item)
        return values

    def _no_such_key(self, key: str) -> str:
        section = {COMPONENTS: COMPONENT, STAGES: STAGE}.get(
            self._name, replace(RECORD, noun=f"record of {self._name}")
        )
        keys = [*section.keys, *(key for key in self._keys if key not in self._own)]
        return f"{unknown_key(section, key, keys)} Declare a new one under [{self._name}.keys]."

    def _checked(self, setting: Setting, node: Node) -> Value:
        given: Any = node.layers[0][1] if len(node.layers) == 1 else self._merged(node)
        if setting.type == "list" and type(given) is str:
            given = [given]
        try:
            value = setting.checked(given)
        except ValueError as error:
            node.fail(f"{error}{' Put a version in quotes.' * isinstance(given, float)}")
        for runner in given if setting.type == "runners" else ():
            if extra := runner.keys() - {"label", "count", "weight"}:
                node.fail(f"A runner has no key {min(extra)!r}. Its keys are: label, count, weight.")
        for word in (value if isinstance(value, tuple) else [value]) if setting.catalog else ():
            if word not in self._known[setting.catalog] and word != "":
                noun = setting.catalog[:-1] if setting.catalog in _BUILT_IN else f"record of {setting.catalog}"
                node.fail(unknown(noun, str(word), self._known[setting.catalog], always_suggest=True))
        return value

    def _merged(self, node: Node) -> Any:
        if node.path[-1] in _ADDED_TO and node.path[-1] in self._own:
            return [item.value for item in node.added()]
        return {key: item.value for key, item in node.table().items()} if node.is_table else node.value
