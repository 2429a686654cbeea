"""Reads one key of a pack, which several files and parent packs may each give a value."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NoReturn

from control_plane.errors import InputError, clip, suggestion, unknown
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.location import Location
from control_plane.model.value_types import BOOLEAN, NUMBER, TEXT, ValueType, must_be
from control_plane.pack.read.folders import File
from control_plane.pack.read.places import line_in
from control_plane.pack.read.schema import PACK, Section


@dataclass(frozen=True, kw_only=True, slots=True)
class Layer:
    """The value that one file gives to a key."""

    file: File
    value: Any

    @property
    def depth(self) -> int:
        return self.file.depth

    @property
    def is_table(self) -> bool:
        return isinstance(self.value, dict)


class Node:
    """One key of a pack, with a layer for each file that sets it. It is false if no file does.

    The layers of a child pack come before its parent's. Tables merge. Of any other value the child's counts, except in
    `items` and `added`, where a child adds to its parents.
    """

    __slots__ = ("layers", "path")

    def __init__(self, path: KeyPath, layers: list[Layer]) -> None:
        self.path = path
        self.layers = layers

    def __bool__(self) -> bool:
        return bool(self.layers)

    @property
    def name(self) -> str:
        """Return the last part of the key."""
        return str(self.path[-1])

    @property
    def at(self) -> Location:
        if not self.layers:
            return Location(keys=self.path)
        return Location(file=self.layers[0].file.name, keys=self.path)

    @property
    def depth(self) -> int:
        """Return the depth of the pack whose value counts: 0 for the child, 1 for its parent, and so on."""
        return self.layers[0].depth

    @property
    def first_depth(self) -> int:
        """Return the depth of the pack that first defined the key."""
        return self.layers[-1].depth

    @property
    def value(self) -> Any:
        """Return the value that counts. Refuse the key if two files of that pack both set it."""
        top = self.layers[0]
        if len(self.layers) > 1 and self.layers[1].depth == top.depth:
            second = self.with_layers(self.layers[1:])
            second.fail(f"It is also set in {top.file.name}. Keep one of them.")
        return top.value

    def with_layers(self, layers: list[Layer]) -> "Node":
        """Return the same key as only these layers set it."""
        return Node(self.path, layers)

    def fail(self, message: str) -> NoReturn:
        """Refuse the pack, with a message that starts with this key's file, line and name."""
        if self.path:
            message = f"{dotted(self.path)}: {message}"
        if self.layers:
            line = line_in(self.layers[0].file.path, self.path)
            message = f"{line}: {message}"
        raise InputError(message) from None

    def must_be(self, wanted: str) -> NoReturn:
        self.fail(must_be(wanted, self.value))

    # Tables

    @property
    def is_table(self) -> bool:
        return bool(self.layers) and self.layers[0].is_table

    def __getitem__(self, key: str) -> "Node":
        layers = []
        for layer in self.layers:
            if isinstance(layer.value, dict) and key in layer.value:
                layers.append(Layer(file=layer.file, value=layer.value[key]))
        return Node((*self.path, key), layers)

    def table(self) -> dict[str, "Node"]:
        """Return the node of each key in the table. A parent's keys come first."""
        nodes = {}
        for layer in sorted(self.layers, key=lambda layer: -layer.depth):
            if not layer.is_table:
                self.with_layers([layer]).must_be("a table")
            for key in layer.value:
                nodes[key] = self[key]
        return nodes

    def section(self, section: Section, more: Collection[str] = ()) -> dict[str, "Node"]:
        """Return the table, and refuse any key that is neither the section's nor in `more`."""
        nodes = self.table()
        for key, node in nodes.items():
            declared = section.keys.get(key)
            if declared is None and key not in more:
                node.fail(unknown_key(section, key, [*section.keys, *more]))
            if declared and declared.choices:
                for item in node.items():
                    item.choice("value", declared.choices)
        return nodes

    def required(self, key: str, meaning: str) -> "Node":
        """Return the node of a key that the table must have."""
        node = self[key]
        if not node:
            self.fail(f"It needs the key {key!r}: {meaning}")
        return node

    def expanded(self, key: str) -> "Node":
        """Read a value that is not a table as short for a table that has it under `key`."""
        layers = []
        for layer in self.layers:
            if layer.is_table:
                layers.append(layer)
            else:
                layers.append(Layer(file=layer.file, value={key: layer.value}))
        return self.with_layers(layers)

    def own(self) -> "Node":
        """Leave out what the parents say. This is for a table that is one value, such as a condition."""
        top = Layer(file=self.layers[0].file, value=self.value)
        return self.with_layers([top])

    # Lists. A lone value counts as a list of one.

    def own_items(self) -> list["Node"]:
        """Return the items of the list that counts, without those of the parents."""
        if not self.layers:
            return []
        if not isinstance(self.value, list):
            return [self.own()]
        items = []
        for index, value in enumerate(self.value):
            layer = Layer(file=self.layers[0].file, value=value)
            items.append(Node((*self.path, index), [layer]))
        return items

    def items(self) -> list["Node"]:
        """Return the items of every layer, the child's first."""
        items = []
        for layer in self.layers:
            items += self.with_layers([layer]).own_items()
        return items

    def added(self) -> list["Node"]:
        """Return the items of every layer, the parent's first, so that a child's `!` pattern comes last and decides."""
        return sorted(self.items(), key=lambda item: -item.depth)

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.own_items())

    def added_texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.added())

    # Single values

    def text(self, default: str = "") -> str:
        if not self.layers:
            return default
        return str(self._checked(TEXT))

    def boolean(self) -> bool:
        if not self.layers:
            return False
        return bool(self._checked(BOOLEAN))

    def number(self) -> int:
        return int(self._checked(NUMBER))

    def choice(self, noun: str, options: Collection[str]) -> str:
        """Return the text, which must be one of the options if the key is set."""
        word = self.text()
        if self.layers and word not in options:
            self.fail(unknown(noun, word, options))
        return word

    def _checked(self, value_type: ValueType) -> Any:
        try:
            return value_type.checked(self.value)
        except ValueError as error:
            self.fail(str(error))


def top_of(files: list[File]) -> Node:
    """Return the table at the top of some files."""
    return Node((), [Layer(file=file, value=file.data) for file in files])


def unknown_key(section: Section, key: str, keys: list[str]) -> str:
    """Return the message for a key that a section does not have."""
    article = "An" if section.noun[0] in "aeiou" else "A"
    start = f"{article} {section.noun} has no key {clip(key, 80)!r}"
    if section is not PACK and key in PACK.keys:
        return f"{start}. If it is meant for the whole pack, put it at the top of the file, before any [table]."
    ending = suggestion(key, keys) or "."
    return f"{start}{ending} Its keys are: {', '.join(keys)}."
