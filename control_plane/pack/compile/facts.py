"""Declares the names that a whole pack sees: the given facts, its inputs, its labels' facts and its own facts."""

from collections.abc import Iterator, Mapping
from functools import partial

from control_plane.model.catalog import TARGETS, Catalog, Setting
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Kind, Ref
from control_plane.model.given import RUN_FACTS, checkout_slot, input_slot, label_slot
from control_plane.model.program import CheckoutValue, Label, spellings
from control_plane.pack.compile.conditions import checked_regex
from control_plane.pack.compile.matrix import check_name
from control_plane.pack.compile.names import Names, kind_of, private_name
from control_plane.pack.compile.symbols import BOOLEAN, Symbols
from control_plane.pack.compile.values import value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

_RESERVED = ("item", "plan", "verified", "satisfies")


def declare_facts(
    root: Node, catalogs: Mapping[str, Catalog], inputs: Mapping[str, Setting], labels: Mapping[str, Label]
) -> tuple[Names, dict[str, CheckoutValue]]:
    """The names, and the facts that are read from the checkout."""
    symbols, slots = Symbols(catalogs), {name: name for name in (*RUN_FACTS, PLATFORM, TARGET, TARGETS)}
    names, checkout = Names(symbols, slots, TARGET), dict[str, CheckoutValue]()

    def add(name: str, node: Node, slot: str) -> str:
        check_name(name, node, "a fact")
        if slots.setdefault(private_name(name, node.depth), slot) != slot or name in catalogs or name in _RESERVED:
            node.fail(f"The name {name!r} is taken by another fact or a catalog. Choose a different one.")
        return slot

    symbols.give("labels", "labels", RUN, Kind(values=frozenset(spellings(labels, catalogs)), is_list=True))
    for name, setting in inputs.items():
        symbols.give(add(name, root["inputs"][name], input_slot(name)), name, RUN, kind_of(setting), setting.at)
    for name, label in labels.items():
        if label.fact:
            kind, at = kind_of(label.setting), label.setting.at
            symbols.give(add(label.fact, root["labels"][name], label_slot(label.fact)), label.fact, RUN, kind, at)
            symbols.give(label_slot(label.fact, for_platform=True), f"platform.{label.fact}", PLATFORM, kind, at)
    own = list(_fact_nodes(root["facts"]))
    for name, node in own:
        slot = add(name, node, f"fact:{private_name(name, node.depth)}")
        symbols.declare(slot, partial(_define, names, name, slot, node, checkout))
    for name, node in own:
        names.resolve(name, node)
    return names, checkout


def _fact_nodes(facts: Node) -> Iterator[tuple[str, Node]]:
    """Each pack has private facts of its own, even where two use the same name."""
    for name, node in facts.table().items():
        depths = dict.fromkeys(file.depth for file, _ in node.layers)
        if name.startswith("_") and len(depths) > 1:
            yield from ((name, Node(node.path, [own for own in node.layers if own[0].depth == d])) for d in depths)
        else:
            yield name, node


def _define(names: Names, name: str, slot: str, node: Node, checkout: dict[str, CheckoutValue]) -> None:
    if node.is_table and "file" in node.value:
        checkout[name] = _checkout_value(node.own())
        kind = BOOLEAN if checkout[name].is_flag else Kind(is_list=bool(checkout[name].extract))
        given = names.symbols.give(checkout_slot(name), name, RUN, kind)
        names.symbols.define(slot, name, RUN, (Entry(value=Ref(given)),), node.at, kind)
        return
    inner = names.inner()
    compiled = value(inner, node)
    names.symbols.define(slot, name, inner.needed, compiled.table, node.at, compiled.kind)


def _checkout_value(node: Node) -> CheckoutValue:
    """Compile an entry with `file`."""
    for other in node.section(ENTRY).keys() - {"file", "pick", "extract", "value", "as"}:
        node[other].fail("An entry with `file` may have `pick` or `extract`, and `value` or `as`. Remove this key.")
    if node["pick"] and node["extract"]:
        node["extract"].fail("A file is read at `pick` or by `extract`. Keep one of them.")
    if not node["extract"]:
        node.required("pick", "the dotted key to read from the file.")
    if node["as"] and (node["as"].text() != "boolean" or node["value"]):
        node["as"].fail('With `file`, it can only be "boolean", and there is then no `value`.')
    return CheckoutValue(
        file=node["file"].text(),
        key=node["pick"].text(),
        default=node["value"].text(),
        extract=checked_regex(node["extract"]),
        is_flag=bool(node["as"]),
    )
