"""Compiles values: a plain one, a table of entries of which the first that applies counts, or a gathered list."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS, TARGETS
from control_plane.model.expressions import (
    ANYTHING,
    PLATFORM,
    RUN,
    TARGET,
    Edits,
    Entry,
    Expression,
    Kind,
    Loop,
    Ref,
    Table,
)
from control_plane.model.values import text
from control_plane.pack.compile.conditions import checked_regex, expression, rule, template
from control_plane.pack.compile.names import Names, shallower
from control_plane.pack.compile.symbols import BOOLEAN
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

_RULE_KEYS = {"why", "when", "unless"}
_EDIT_KEYS = {"pick", "join", "extract", "replace", "as"}
_PLACES = {
    "json": "an output or in `starts`",
    "optional": "an output, a matrix or a workflow's inputs",
    "artifact": "a row, as the only entry of its key",
    "file": "[facts], as the only entry of its fact",
}
_ALL_OR_NONE = "Either all entries have `from` and add to one list, or none has."


@dataclass(frozen=True, kw_only=True)
class Compiled:
    table: Table
    kind: Kind
    optional: bool = False


def value(names: Names, node: Node, allowed: Collection[str] = ()) -> Compiled:
    """`allowed` are those of the keys `json` and `optional` that mean something in this place."""
    if len(node.layers) == 1 and type(node.value) is str:
        plain = template(names, node, node.value, may_be_url=True)
        return Compiled(table=(Entry(value=plain),), kind=_kind(names, plain))
    items = entry_nodes(node)
    if items[0]["from"]:
        return _gathered(names, items, allowed)
    compiled: list[tuple[Entry, Kind]] = []
    inherited: list[Kind] = []
    for item, following in zip(items, [*items[1:], None], strict=True):
        compiled += _choice(names, item, allowed, is_last=following is None)
        if _is_default(compiled[-1][0]) and following is not None:
            if following.depth == item.depth:
                item.fail("It has no condition, so the entries after it can never apply. Put it last.")
            # A child's default takes the place of all that it inherits. The parent's rules still test for their values.
            layers = [layer for layer in node.layers if layer[0].depth > item.depth]
            inherited = [value(names.inner(), Node(node.path, layers), allowed).kind] if node.path[0] == "facts" else []
            break
    optional = "optional" in allowed and any(item["optional"].boolean() for item in items)
    if not optional and not _is_default(compiled[-1][0]):
        items[-1].fail("The last entry is the default. Add one that has neither `when` nor `unless`.")
    kind = _either(names, [*(kind for _, kind in compiled), *inherited])
    return Compiled(table=tuple(entry for entry, _ in compiled), kind=kind, optional=optional)


def entry_nodes(node: Node) -> list[Node]:
    """A value's entries, the child's first. Members that a child gives to a JSON object are added to that object."""
    if len(node.layers) > 1 and all(type(own) is dict and "json" in own for _, own in node.layers):
        return [node]
    node.own()  # Two files of one pack may not both define it.
    items = []
    for layer in node.layers:
        own = Node(node.path, [layer])
        items += own.own_items() if type(layer[1]) is list and any(type(item) is dict for item in layer[1]) else [own]
    return items


def _is_default(entry: Entry) -> bool:
    return entry.rule is None or (entry.rule.when is None and not entry.rule.unless)


def _keys(node: Node, allowed: Collection[str]) -> dict[str, Node]:
    keys = node.section(ENTRY)
    for key in (keys.keys() & _PLACES.keys()) - {*allowed}:
        keys[key].fail(f"It has a meaning only in {_PLACES[key]}.")
    if "json" in keys and (other := keys.keys() & {"value", *_EDIT_KEYS}):
        keys[min(other)].fail("An entry with `json` is that object, so remove this key.")
    if "from" not in keys and (walk := keys.keys() & {"follow", "against", "repeat"}):
        keys[min(walk)].fail("It needs `from`, which says where to start.")
    return keys


def _choice(names: Names, node: Node, allowed: Collection[str], *, is_last: bool) -> list[tuple[Entry, Kind]]:
    if not node.is_table:
        plain = expression(names, node, may_be_url=True)
        return [(Entry(value=plain), _kind(names, plain))]
    keys = _keys(node, allowed)
    if "from" in keys:
        node.fail(f"{_ALL_OR_NONE} Move this one to a fact of its own.")
    if keys.keys() <= _RULE_KEYS and keys.keys() & {"when", "unless"} and isinstance(node.path[-1], str):
        # A flag. A child's adds to its parent's: it is true if either is.
        return [(Entry(value=True, rule=rule(names, node)), BOOLEAN), *[(Entry(value=False), BOOLEAN)] * is_last]
    if not keys.keys() & {"value", "json"}:
        node.fail('It needs a `value`. Write value = "" for an empty one.')
    return [_entry(names, node, keys, "")]


def _entry(names: Names, node: Node, keys: dict[str, Node], default: Expression) -> tuple[Entry, Kind]:
    own = rule(names, node) if keys.keys() & _RULE_KEYS else None
    if "json" in keys:
        members = tuple((name, value(names, n, ("json", "optional")).table) for name, n in keys["json"].table().items())
        return Entry(rule=own, members=members), ANYTHING
    plain = expression(names, keys["value"], may_be_url=True) if "value" in keys else default
    if not keys.keys() & _EDIT_KEYS:
        return Entry(value=plain, rule=own), _kind(names, plain)
    replace = node["replace"].table()
    if "" in replace:
        replace[""].fail("Give the text to replace.")
    edits = Edits(
        pick=template(names, keys["pick"], keys["pick"].text()) if "pick" in keys else None,
        join=keys["join"].text() if "join" in keys else None,
        extract=checked_regex(node["extract"]),
        replace=tuple((old, template(names, new, new.text())) for old, new in replace.items()),
        spelling=node["as"].text(),
    )
    return Entry(value=plain, rule=own, edits=edits), BOOLEAN if edits.spelling == "boolean" else ANYTHING


def _gathered(names: Names, items: list[Node], allowed: Collection[str]) -> Compiled:
    compiled = []
    for node in items:
        if not node["from"]:
            if node.depth != items[0].depth:
                items[0].fail("What it inherits is not a list with `from`. Name it in `replace` to start afresh.")
            node.fail(f"{_ALL_OR_NONE} Give this one `from` too.")
        keys = _keys(node, allowed)
        if node is not items[-1] and (edit := keys.keys() & _EDIT_KEYS):
            keys[min(edit)].fail("It applies to the whole list, so put it in the last entry.")
        loop, inner = _loop(names, node)
        entry, kind = _entry(inner, node, keys, Ref(loop.slot))
        # The loop itself provides the level that it goes through.
        names.need(shallower(inner.needed, {"": TARGET, TARGET: PLATFORM, PLATFORM: RUN}[loop.binds]), "item", node)
        compiled.append((replace(entry, loop=loop), kind))
    last, optional = compiled[-1], any(item["optional"].boolean() for item in items)
    kind = last[1] if last[0].edits else replace(_either(names, [kind for _, kind in compiled]), is_list=True)
    return Compiled(table=tuple(entry for entry, _ in compiled), kind=kind, optional=optional)


def listed(names: Names, node: Node) -> tuple[Expression, Kind]:
    """What a loop goes through: a list, or the name of a fact, a catalog or, in `step_outputs`, a job group."""
    items: Expression
    if type(node.value) not in (str, list):
        node.must_be("a list, or the name of one")
    if type(node.value) is not str or "{" in node.value:
        items = expression(names, node)
    elif names.jobs and node.value in names.jobs:
        items = Ref(names.rows(node.value))
    else:
        items = Ref(names.resolve(node.value, node))
    return items, replace(_kind(names, items), is_list=False)


def _loop(names: Names, node: Node) -> tuple[Loop, Names]:
    items, kind = listed(names, node["from"])
    if node["follow"] and node["against"]:
        node["against"].fail("An entry goes one way. Put `follow` and `against` in an entry each.")
    edges = node["follow"] or node["against"]
    if node["repeat"] and not edges:
        node["repeat"].fail("It needs `follow` or `against`, which says which edges to take.")
    if edges:
        kind = Kind(catalog=_walked_catalog(names, edges, kind))
    binds = {PLATFORMS: PLATFORM, TARGETS: TARGET}.get(kind.catalog, "")
    if binds == TARGET:
        names.need(PLATFORM, TARGETS, node["from"])
    slot = f"item:{len(names.symbols.facts)}"
    names.symbols.give(slot, "item", slot, kind)
    loop = Loop(
        items=items,
        slot=slot,
        binds=binds,
        catalog=kind.catalog,
        follow=edges.texts(),
        backwards=bool(node["against"]),
        repeat=node["repeat"].boolean(),
    )
    return loop, names.inner(binds, {"item": slot})


def _walked_catalog(names: Names, edges: Node, kind: Kind) -> str:
    catalogs = names.symbols.catalogs
    fitting = (name for name, catalog in catalogs.items() if kind.values and kind.values <= catalog.records.keys())
    if not (name := kind.catalog or next(fitting, "")):
        edges.fail("Edges lead from record to record, and what `from` gives is not known to be records of a catalog.")
    options = [key for key, setting in catalogs[name].keys.items() if setting.catalog == name]
    for edge in edges.own_items():
        if edge.text() not in options:
            edge.fail(f'{unknown("edge", edge.text(), options)} An edge is a key of {name} with choices = "{name}".')
    if names.level != RUN and any(names.differs_by_platform(name, key) for key in ("", *edges.texts())):
        names.need(PLATFORM, name, edges)
    return name


def _kind(names: Names, plain: Expression) -> Kind:
    if type(plain) is Ref:
        return names.symbols[plain.slot].kind
    if type(plain) is tuple:
        return replace(_either(names, [_kind(names, item) for item in plain]), is_list=True)
    return Kind(values=frozenset([text(plain)])) if isinstance(plain, str | int) else ANYTHING


def _either(names: Names, kinds: list[Kind]) -> Kind:
    """What is known of a value that may be of any of these kinds."""
    if len(kinds) == 1:
        return kinds[0]
    is_list, catalogs = any(kind.is_list for kind in kinds), {kind.catalog for kind in kinds} - {""}
    if len(catalogs) > 1 or any(not kind.catalog and kind.values is None for kind in kinds):
        return Kind(is_list=is_list)
    values = frozenset[str]().union(*(kind.values or () for kind in kinds if not kind.catalog))
    if not catalogs:
        return Kind(catalog="", values=values, is_list=is_list)
    records = frozenset(names.symbols.catalogs[catalog := catalogs.pop()].records)
    return (
        Kind(catalog=catalog, values=None, is_list=is_list)
        if values - {""} <= records
        else Kind(catalog="", values=values | records, is_list=is_list)
    )
