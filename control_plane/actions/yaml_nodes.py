"""Turns YAML into nodes as GitHub does: an anchor may be defined again, and an alias means its latest definition."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.errors import InputError

MAX_NODES = 1_000_000
# The base loader keeps every scalar as text, so `on:` is not read as true, nor 3.10 as 3.1.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True, kw_only=True)
class _Tree:
    """A node, with the measures that it would have if its aliases were written out."""

    node: yaml.Node
    size: int = 1
    depth: int = 0


def compose(text: str | bytes, where: str, *, max_nesting: int) -> yaml.Node | None:
    """Return the one document in the text, or None if it has none. PyYAML's own composer refuses a second anchor."""
    events = yaml.parse(text, LOADER)
    composer = _Composer(events, where, max_nesting)
    document = None
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            if document is not None:
                raise composer.refusal(event, "not valid YAML: a second document starts here")
            document = composer.read(event, level=0).node
    return document


class _Composer:
    def __init__(self, events: Iterator[yaml.Event], where: str, max_nesting: int) -> None:
        self._events = events
        self._where = where
        self._max_nesting = max_nesting
        # None stands for a collection that has not ended yet.
        self._anchors: dict[str | None, _Tree | None] = {}

    def read(self, event: yaml.Event, *, level: int) -> _Tree:
        """Read the node that starts with this event, inside `level` collections."""
        if isinstance(event, yaml.CollectionStartEvent):
            return self._read_collection(event, level)
        if isinstance(event, yaml.ScalarEvent):
            tag = event.tag or yaml.BaseLoader.DEFAULT_SCALAR_TAG
            tree = _Tree(node=yaml.ScalarNode(tag, event.value, *_marks(event, event), event.style))
            self._anchors[event.anchor] = tree
            return tree
        assert isinstance(event, yaml.AliasEvent)
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self.refusal(event, f"not valid YAML: no anchor ends before the alias *{event.anchor}")
        self._check_nesting(level + anchored.depth)
        return anchored

    def refusal(self, event: yaml.Event, reason: str) -> InputError:
        line = event.start_mark.line + 1 if event.start_mark else 1
        return InputError(f"{self._where}:{line}: {reason}")

    def _read_collection(self, start: yaml.CollectionStartEvent, level: int) -> _Tree:
        self._check_nesting(level + 1)
        self._anchors[start.anchor] = None
        children = []
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self.read(event, level=level + 1))

        size = 1 + sum(child.size for child in children)
        if size > MAX_NODES:
            raise self.refusal(start, f"its aliases stand for more than {MAX_NODES:,} values; use fewer of them")
        depth = 1 + max((child.depth for child in children), default=0)
        node = _collection([child.node for child in children], start, event)
        tree = _Tree(node=node, size=size, depth=depth)
        if self._anchors[start.anchor] is None:  # Otherwise a node inside has taken the name since.
            self._anchors[start.anchor] = tree
        return tree

    def _check_nesting(self, levels: int) -> None:
        if levels > self._max_nesting:
            raise InputError(f"{self._where}: nested more than {self._max_nesting} levels deep; flatten it")


def _collection(nodes: list[yaml.Node], start: yaml.CollectionStartEvent, end: yaml.Event) -> yaml.Node:
    if isinstance(start, yaml.SequenceStartEvent):
        tag = start.tag or yaml.BaseLoader.DEFAULT_SEQUENCE_TAG
        return yaml.SequenceNode(tag, nodes, *_marks(start, end), start.flow_style)
    tag = start.tag or yaml.BaseLoader.DEFAULT_MAPPING_TAG
    pairs = list(zip(nodes[::2], nodes[1::2], strict=True))
    return yaml.MappingNode(tag, pairs, *_marks(start, end), start.flow_style)


def _marks(first: yaml.Event, last: yaml.Event) -> tuple[Any, Any]:
    """Return where a node starts and ends. The C parser's marks have a type of their own, with the same fields."""
    return first.start_mark, last.end_mark
