"""Declares the names that a whole pack sees: the run's facts, its inputs, its labels' facts and its own facts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from control_plane.model.catalog import TARGETS, Catalog, Setting
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Kind, Ref, Rule, Test
from control_plane.model.given import MATCHED, RUN_FACTS, checkout_slot, input_slot, label_slot
from control_plane.model.paths import Pattern
from control_plane.model.program import CheckoutValue, Label, spellings
from control_plane.pack.compile.kinds import kind_of_setting
from control_plane.pack.compile.names import Names, check_name
from control_plane.pack.compile.paths import compile_patterns
from control_plane.pack.compile.private import private_name
from control_plane.pack.compile.symbols import BOOLEAN, Symbols
from control_plane.pack.compile.templates import checked_regex
from control_plane.pack.compile.values import compile_value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

_RESERVED = ("item", "plan", "verified", "satisfies")


class PackFacts:
    """The facts that are visible everywhere in a pack."""

    def __init__(self, catalogs: Mapping[str, Catalog]) -> None:
        self._symbols = Symbols(catalogs)
        self._slots = {name: name for name in (*RUN_FACTS, PLATFORM, TARGET, TARGETS)}
        self.names = Names(self._symbols, self._slots, TARGET)
        self.checkout: dict[str, CheckoutValue] = {}  # Those that are read from files.
        self.filters: dict[str, tuple[Pattern, ...]] = {}  # Those that test the changed paths.

    def add_inputs(self, table: Node, inputs: Mapping[str, Setting]) -> None:
        for name, setting in inputs.items():
            slot = input_slot(name)
            self._take_name(name, table[name], slot)
            self._symbols.give(slot, name, RUN, kind_of_setting(setting), setting.at)

    def add_labels(self, table: Node, labels: Mapping[str, Label]) -> None:
        every_label = frozenset(spellings(labels, self._symbols.catalogs))
        self._symbols.give("labels", "labels", RUN, Kind(values=every_label, is_list=True))
        for name, label in labels.items():
            if not label.fact:
                continue
            kind = kind_of_setting(label.setting)
            slot = label_slot(label.fact)
            self._take_name(label.fact, table[name], slot)
            self._symbols.give(slot, label.fact, RUN, kind, label.setting.at)
            platform_slot = label_slot(label.fact, for_platform=True)
            self._symbols.give(platform_slot, f"platform.{label.fact}", PLATFORM, kind, label.setting.at)

    def add_facts(self, table: Node) -> None:
        """Declare the pack's own facts, and only then compile them, so that each can use any other."""
        nodes = _fact_nodes(table)
        for node in nodes:
            slot = f"fact:{private_name(node.name, node.depth)}"
            self._take_name(node.name, node, slot)
            self._symbols.declare(slot, partial(self._define, slot, node))
        for node in nodes:
            self.names.resolve(node.name, node)

    def _take_name(self, name: str, node: Node, slot: str) -> None:
        check_name(name, node, "a fact")
        holder = self._slots.setdefault(private_name(name, node.depth), slot)
        if holder != slot or name in self._symbols.catalogs or name in _RESERVED:
            node.fail(f"The name {name!r} is taken by another fact or a catalog. Choose a different one.")

    def _define(self, slot: str, node: Node) -> None:
        if node.is_table and "file" in node.value:
            self._define_from_file(slot, node)
            return
        if node.is_table and "paths" in node.value:
            self._define_from_paths(slot, node)
            return
        names = self.names.inner()
        compiled = compile_value(names, node)
        self._symbols.define(slot, node.name, names.needed, compiled.table, node.at, compiled.kind)

    def _define_from_file(self, slot: str, node: Node) -> None:
        source = _read_checkout_value(node.own())
        self.checkout[node.name] = source
        kind = BOOLEAN if source.is_flag else Kind(is_list=bool(source.extract))
        given = self._symbols.give(checkout_slot(node.name), node.name, RUN, kind)
        self._symbols.define(slot, node.name, RUN, (Entry(value=Ref(given)),), node.at, kind)

    def _define_from_paths(self, slot: str, node: Node) -> None:
        name = private_name(node.name, node.depth)
        self.filters[name] = _read_filter(node.own())
        rule = Rule(at=node.at, when=((Test(slot=MATCHED, wanted=name),),))
        table = (Entry(value=True, rule=rule), Entry(value=False))
        self._symbols.define(slot, node.name, RUN, table, node.at, BOOLEAN)


def _read_filter(node: Node) -> tuple[Pattern, ...]:
    """Read an entry with `paths`. As in GitHub's own filters, a plain name stands for a file and not for a folder."""
    for key, item in node.section(ENTRY).items():
        if key != "paths":
            item.fail("An entry with `paths` has no other key. Remove this one, or test the fact in another.")
    texts = node["paths"].added_texts()
    if not texts:
        node["paths"].fail("No change could make this fact true. List a pattern, or remove the fact.")
    patterns = []
    for pattern in compile_patterns(texts, node["paths"]):
        is_plain_name = pattern.folder == f"{pattern.exact}/"
        patterns.append(replace(pattern, folder=None) if is_plain_name else pattern)
    return tuple(patterns)


def _fact_nodes(table: Node) -> list[Node]:
    """Return a node for each fact. Two packs that use the same private name have a fact each."""
    nodes = []
    for name, node in table.table().items():
        if not name.startswith("_"):
            nodes.append(node)
            continue
        for depth in sorted({layer.depth for layer in node.layers}):
            layers = [layer for layer in node.layers if layer.depth == depth]
            nodes.append(node.with_layers(layers))
    return nodes


def _read_checkout_value(node: Node) -> CheckoutValue:
    """Read an entry with `file`."""
    if node["filters"]:
        for key, item in node.section(ENTRY).items():
            if key not in ("file", "filters"):
                item.fail("An entry with `filters` has only `file` besides. Remove this key.")
        return CheckoutValue(file=node["file"].text(), filters=node["filters"].text(), is_flag=True)

    for key, item in node.section(ENTRY).items():
        if key not in ("file", "pick", "extract", "value", "as"):
            item.fail("An entry with `file` may have `pick` or `extract`, and `value` or `as`. Remove this key.")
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
