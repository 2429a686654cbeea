"""Evaluates the tables whose entries have `from`. Each such entry goes through some items, and adds to one list."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Expression, Loop, Table
from control_plane.model.file_list import FileList, Paths, deleted_in, paths_of
from control_plane.model.values import Value, as_list, text
from control_plane.planning.evaluate.budget import OBJECT_SIZE
from control_plane.planning.evaluate.joining import merged_list, merged_paths
from control_plane.planning.evaluate.protocols import AnyScope


@dataclass(frozen=True)
class _Pair:
    """What a loop with `pair` goes through."""

    item: Value
    partner: Value


def gather(scope: AnyScope, table: Table, *, if_in_doubt: bool | None = None) -> Value:
    """Return the list to which every entry of a table adds its values. The last entry's edits are for all of it."""
    sources = [items_of(scope, entry.loop, widely=bool(if_in_doubt)) for entry in table if entry.loop]
    values = _values(scope, table, sources, if_in_doubt)
    last = table[-1]
    if last.members is not None:
        return scope.edit(tuple(values), last)

    merged = merged_list(values, scope.scopes.budget)
    items = tuple(dict.fromkeys(item for item in merged if item))
    lists = [*sources, merged]
    if any(isinstance(own, FileList) for own in lists):
        items = FileList(items, lambda: _paths(scope, table, sources, if_in_doubt), deleted=deleted_in(lists))
    return scope.edit(items, last)


def items_of(scope: AnyScope, loop: Loop, *, widely: bool = False) -> tuple[Any, ...]:
    """Return the items that a loop goes through. With `widely`, add those that it could have in doubt."""
    if loop.partner_slot:
        return _pairs(scope, loop, widely=widely)
    items = as_list(scope.value(loop.items))
    if widely:
        items = _possible_items(scope, loop.items)
    scope.scopes.budget.spend_on_list(items)
    if not loop.follow:
        return items

    platform = text(scope[PLATFORM])
    graph = scope.scopes.graph(loop, platform)
    reached = set(graph.closure(items) if loop.repeat else graph.neighbours(items))
    return tuple(name for name in scope.scopes.catalogs[loop.catalog].on(platform) if name in reached)


def _possible_items(scope: AnyScope, items: Expression) -> tuple[Any, ...]:
    return scope.loop_items((Entry(value=items),))


def _pairs(scope: AnyScope, loop: Loop, *, widely: bool) -> tuple[_Pair, ...]:
    """Pair two lists by position. With `widely`, add the pairs of all that the lists could be."""
    pairs = _by_position(scope, as_list(scope.value(loop.items)), as_list(scope.value(loop.partners)))
    if not widely:
        return tuple(pairs)

    first_lists = scope.possible_lists(loop.items)
    second_lists = scope.possible_lists(loop.partners)
    if first_lists is None or second_lists is None:
        # Any item could be at any position.
        first_lists = [(item,) for item in _possible_items(scope, loop.items)]
        second_lists = [_possible_items(scope, loop.partners)]
    for items, partners in product(first_lists, second_lists):
        pairs += _by_position(scope, items, partners)
    return tuple(dict.fromkeys(pairs))


def _by_position(scope: AnyScope, items: Sequence[Value], partners: Sequence[Value]) -> list[_Pair]:
    """Give a pair for each position of the longer list, while the shorter starts again. An empty list gives none."""
    if not items or not partners:
        return []
    positions = range(max(len(items), len(partners)))
    scope.scopes.budget.spend(OBJECT_SIZE * len(positions))
    return [_Pair(items[position % len(items)], partners[position % len(partners)]) for position in positions]


def scope_of_item(scope: AnyScope, loop: Loop, item: Any) -> AnyScope:
    """Return the scope in which a loop's entry is evaluated for one item."""
    given = {loop.slot: item}
    if isinstance(item, _Pair):
        given = {loop.slot: item.item, loop.partner_slot: item.partner}
        item = item.item
    if not loop.binds:
        return scope.beside(loop.slot, given)

    # The item is a platform or a target, whose facts take the place of those that were in view.
    platform = item if loop.binds == PLATFORM else text(scope[PLATFORM])
    target = item if loop.binds == TARGET else ""
    place = scope.scopes.at(platform, target)
    levels = {level: own for level, own in scope.levels.items() if level != TARGET}
    levels |= place.levels
    item_scope = scope.beside(loop.slot, given, levels)
    if scope.level not in (RUN, PLATFORM, TARGET):
        # A row's own facts may depend on the place, so they are worked out afresh.
        item_scope.levels[scope.level] = scope.beside(scope.level, scope.given, levels)
    return item_scope


def _values(scope: AnyScope, table: Table, sources: Sequence[Sequence[Any]], if_in_doubt: bool | None) -> list[Value]:
    """Return each entry's value for each of its items to which its rule applies."""
    values = []
    for entry, items in zip(table, sources, strict=True):
        assert entry.loop is not None
        for item in items:
            item_scope = scope_of_item(scope, entry.loop, item)
            if entry.rule is None or item_scope.applies(entry.rule, if_in_doubt=if_in_doubt):
                values.append(item_scope.unedited(entry))
    return values


def _paths(scope: AnyScope, table: Table, sources: list[tuple[Any, ...]], if_in_doubt: bool | None) -> Paths:
    """Gather again, with each list of files replaced by all the paths that it stands for."""
    whole_sources = []
    for source in sources:
        paths = paths_of(source)
        if paths is None:
            return None
        whole_sources.append(paths)
    values = _values(scope, table, whole_sources, if_in_doubt)
    return merged_paths([as_list(value) for value in values])
