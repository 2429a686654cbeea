"""Compiles a value into a table of entries.

A value is plain, or has entries of which the first that applies counts, or has entries with `from` that all add to one
list.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from control_plane.model.expressions import (
    ANYTHING,
    PLATFORM,
    RUN,
    TARGET,
    Edits,
    Entry,
    Expression,
    Kind,
    Ref,
    Spelling,
    Table,
)
from control_plane.pack.compile.conditions import compile_rule
from control_plane.pack.compile.kinds import any_of, kind_of_expression
from control_plane.pack.compile.loops import compile_loop
from control_plane.pack.compile.names import Names, shallower
from control_plane.pack.compile.symbols import BOOLEAN
from control_plane.pack.compile.templates import checked_regex, compile_expression, compile_text
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

_CONDITION_KEYS = {"when", "unless"}
_RULE_KEYS = {"why", *_CONDITION_KEYS}
_EDIT_KEYS = {"pick", "join", "extract", "replace", "chunks", "as"}
_LOOP_KEYS = {"follow", "against", "repeat", "pair", "chunks"}
_MEANT_ONLY_IN = {
    "json": "an output or in `starts`",
    "optional": "an output, a matrix or a workflow's inputs",
    "artifact": "a row, as the only entry of its key",
    "file": "[facts], as the only entry of its fact",
    "filters": "[facts], beside `file`",
    "paths": "[facts], as the only entry of its fact",
}
_ALL_OR_NONE = "Either all entries have `from` and add to one list, or none has."

# By the level that a loop goes through, the deepest one that it can still need from outside.
_LEVEL_AROUND_LOOP = {"": TARGET, TARGET: PLATFORM, PLATFORM: RUN}


@dataclass(frozen=True, kw_only=True)
class CompiledValue:
    table: Table
    kind: Kind
    optional: bool = False  # It may be that no entry applies.


@dataclass(frozen=True, kw_only=True)
class _CompiledEntry:
    entry: Entry
    kind: Kind


def compile_value(names: Names, node: Node, allowed: Collection[str] = ()) -> CompiledValue:
    """Compile a value. `allowed` are those of the keys `json` and `optional` that mean something in this place."""
    entries = entry_nodes(node)
    if entries[0]["from"]:
        return _gathered_list(names, entries, allowed)
    return _first_that_applies(names, node, entries, allowed)


def entry_nodes(node: Node) -> list[Node]:
    """Return a value's entries, the child's first. A JSON object to which a child adds members stays one entry."""
    if all(layer.is_table and "json" in layer.value for layer in node.layers):
        return [node]
    node.own()  # Two files of one pack may not both define it.
    entries = []
    for layer in node.layers:
        written = node.with_layers([layer])
        is_list_of_entries = isinstance(layer.value, list) and any(isinstance(item, dict) for item in layer.value)
        if is_list_of_entries:
            entries += written.own_items()
        else:
            entries.append(written)
    return entries


def _first_that_applies(names: Names, node: Node, entries: list[Node], allowed: Collection[str]) -> CompiledValue:
    table = []
    kinds = []
    for index, written in enumerate(entries):
        later = entries[index + 1 : index + 2]
        for compiled in _compile_choice(names, written, allowed, is_last=not later):
            table.append(compiled.entry)
            kinds.append(compiled.kind)
        if later and _is_default(table[-1]):
            if later[0].depth == written.depth:
                written.fail("It has no condition, so the entries after it can never apply. Put it last.")
            # A child's default takes the place of all that it inherits. The parent's rules still test for their values.
            if node.path[0] == "facts":
                inherited = node.with_layers([layer for layer in node.layers if layer.depth > written.depth])
                kinds.append(compile_value(names.inner(), inherited, allowed).kind)
            break

    optional = "optional" in allowed and _is_optional(entries)
    if not optional and not _is_default(table[-1]):
        entries[-1].fail("The last entry is the default. Add one that has neither `when` nor `unless`.")
    return CompiledValue(table=tuple(table), kind=any_of(names.symbols, kinds), optional=optional)


def _compile_choice(names: Names, node: Node, allowed: Collection[str], *, is_last: bool) -> list[_CompiledEntry]:
    """Compile an entry that has no `from`. A flag in the last place becomes two, since its default is false."""
    if not node.is_table:
        expression = compile_expression(names, node, may_be_url=True)
        kind = kind_of_expression(names.symbols, expression)
        return [_CompiledEntry(entry=Entry(value=expression), kind=kind)]

    keys = _checked_keys(node, allowed)
    if "from" in keys:
        node.fail(f"{_ALL_OR_NONE} Move this one to a fact of its own.")
    is_in_list = isinstance(node.path[-1], int)
    is_flag = keys <= _RULE_KEYS and keys & _CONDITION_KEYS and not is_in_list
    if is_flag:
        # A child's flag adds to its parent's: it is true if either is.
        entries = [Entry(value=True, rule=compile_rule(names, node))]
        if is_last:
            entries.append(Entry(value=False))
        return [_CompiledEntry(entry=entry, kind=BOOLEAN) for entry in entries]
    if "value" not in keys and "json" not in keys:
        node.fail('It needs a `value`. Write value = "" for an empty one.')
    return [_compile_entry(names, node, keys, default="")]


def _gathered_list(names: Names, entries: list[Node], allowed: Collection[str]) -> CompiledValue:
    table = []
    kinds = []
    for node in entries:
        if not node["from"]:
            if node.depth != entries[0].depth:
                entries[0].fail("What it inherits is not a list with `from`. Name it in `replace` to start afresh.")
            node.fail(f"{_ALL_OR_NONE} Give this one `from` too.")
        keys = _checked_keys(node, allowed)
        if node is not entries[-1]:
            _refuse(node, keys & _EDIT_KEYS, "It applies to the whole list, so put it in the last entry.")

        loop = compile_loop(names, node)
        slots = {"item": loop.slot}
        if loop.partner_slot:
            slots["partner"] = loop.partner_slot
        inside = names.inner(loop.binds, slots)
        compiled = _compile_entry(inside, node, keys, default=Ref(loop.slot))
        needed = shallower(inside.needed, _LEVEL_AROUND_LOOP[loop.binds])
        names.need(needed, "item", node)
        table.append(replace(compiled.entry, loop=loop))
        kinds.append(compiled.kind)

    kind = kinds[-1]  # The last entry's edits apply to the whole list, and may make something else of it.
    edits = table[-1].edits
    if not edits or edits.chunks:
        kind = replace(any_of(names.symbols, kinds), is_list=True)
    if edits and edits.chunks:
        if kind.chunk:
            entries[-1]["chunks"].fail("This list is already cut into chunks. Name that list in `from`.")
        kind = Kind(is_list=True, chunk=kind)
    return CompiledValue(table=tuple(table), kind=kind, optional=_is_optional(entries))


def _compile_entry(names: Names, node: Node, keys: set[str], default: Expression) -> _CompiledEntry:
    rule = None
    if keys & _RULE_KEYS:
        rule = compile_rule(names, node)

    if "json" in keys:
        members = []
        for name, member in node["json"].table().items():
            compiled = compile_value(names, member, ("json", "optional"))
            members.append((name, compiled.table))
        return _CompiledEntry(entry=Entry(rule=rule, members=tuple(members)), kind=ANYTHING)

    expression = default
    if "value" in keys:
        expression = compile_expression(names, node["value"], may_be_url=True)
    kind = kind_of_expression(names.symbols, expression)
    if not keys & _EDIT_KEYS:
        return _CompiledEntry(entry=Entry(value=expression, rule=rule), kind=kind)

    edits = _compile_edits(names, node)
    if edits.spelling is Spelling.BOOLEAN:
        kind = BOOLEAN
    elif edits.alters_items:
        kind = ANYTHING
    return _CompiledEntry(entry=Entry(value=expression, rule=rule, edits=edits), kind=kind)


def _compile_edits(names: Names, node: Node) -> Edits:
    replacements = []
    for old, new in node["replace"].table().items():
        if not old:
            new.fail("Give the text to replace.")
        replacements.append((old, compile_text(names, new)))
    if node["chunks"] and node["chunks"].number() < 1:
        node["chunks"].must_be("1 or more")
    return Edits(
        pick=compile_text(names, node["pick"]) if node["pick"] else None,
        join=node["join"].text() if node["join"] else None,
        extract=checked_regex(node["extract"]),
        replace=tuple(replacements),
        chunks=node["chunks"].number() if node["chunks"] else 0,
        spelling=Spelling(node["as"].text()) if node["as"] else None,
    )


def _checked_keys(node: Node, allowed: Collection[str]) -> set[str]:
    """Return an entry's keys, and refuse those that mean nothing here or beside the others."""
    keys = set(node.section(ENTRY))
    for key, place in _MEANT_ONLY_IN.items():
        if key in keys and key not in allowed:
            node[key].fail(f"It has a meaning only in {place}.")
    if "json" in keys:
        _refuse(node, keys & {"value", *_EDIT_KEYS}, "An entry with `json` is that object, so remove this key.")
    if "from" not in keys:
        _refuse(node, keys & _LOOP_KEYS, "It needs `from`, which says where to start.")
    if "chunks" in keys:
        _refuse(node, keys & {"pick", "join", "as"}, "An entry with `chunks` is a list of lists. Edit each in a loop.")
    return keys


def _refuse(node: Node, keys: set[str], message: str) -> None:
    """Refuse the first of these keys, if there are any."""
    if keys:
        node[min(keys)].fail(message)


def _is_default(entry: Entry) -> bool:
    if entry.rule is None:
        return True
    return entry.rule.when is None and not entry.rule.unless


def _is_optional(entries: list[Node]) -> bool:
    return any(entry["optional"].boolean() for entry in entries)
