"""A place in a pack's TOML, with what each of its files and parents says there."""

from collections.abc import Collection
from typing import Any, NoReturn

from control_plane.errors import InputError, clip, suggestion, unknown
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.location import Location
from control_plane.pack.compile.slips import one_slip_from
from control_plane.pack.read.folders import File
from control_plane.pack.read.schema import PACK, Section

Layers = list[tuple[File, Any]]  # The child's come first.


class Node:
    """Tables merge. Of any other value the child's counts, except in `items`, where a child adds to its parents."""

    __slots__ = ("layers", "path")

    def __init__(self, path: KeyPath, layers: Layers) -> None:
        self.path, self.layers = path, layers

    def __bool__(self) -> bool:
        return bool(self.layers)

    @property
    def at(self) -> Location:
        if not self.layers:
            return Location(keys=self.path)
        return Location(file=self.layers[0][0].name, keys=self.path)

    @property
    def depth(self) -> int:
        """Which pack wrote it: 0 for the child, 1 for its parent."""
        return self.layers[0][0].depth

    @property
    def value(self) -> Any:
        """What the topmost pack says."""
        if len(self.layers) > 1 and self.layers[1][0].depth == self.depth:
            Node(self.path, self.layers[1:]).fail(f"It is also set in {self.layers[0][0].name}. Keep one of them.")
        return self.layers[0][1]

    def fail(self, message: str) -> NoReturn:
        from control_plane.pack.read.places import line_in

        where = f"{line_in(self.layers[0][0].path, self.path)}: " if self.layers else ""
        raise InputError(f"{where}{dotted(self.path)}: {message}" if self.path else where + message) from None

    def must_be(self, wanted: str) -> NoReturn:
        hint = " Put a version in quotes." if isinstance(self.value, float) else ""
        written = str(self.value).lower() if isinstance(self.value, bool) else repr(self.value)
        self.fail(f"It must be {wanted}, not {clip(written, 60)}.{hint}")

    # Tables

    @property
    def is_table(self) -> bool:
        return bool(self.layers) and type(self.layers[0][1]) is dict

    def __getitem__(self, key: str) -> "Node":
        found = [(file, value[key]) for file, value in self.layers if type(value) is dict and key in value]
        return Node((*self.path, key), found)

    def table(self) -> dict[str, "Node"]:
        """Each name with its node. A parent's names come first."""
        if len(self.layers) == 1 and self.is_table:
            file, own = self.layers[0]
            return {key: Node((*self.path, key), [(file, value)]) for key, value in own.items()}
        found: dict[str, Node] = {}
        for file, own in sorted(self.layers, key=lambda layer: -layer[0].depth):
            if type(own) is not dict:
                Node(self.path, [(file, own)]).must_be("a table")
            found.update({key: self[key] for key in own})
        return found

    def section(self, section: Section, more: Collection[str] = ()) -> dict[str, "Node"]:
        """The table, which may have only the section's keys and `more`."""
        found = self.table()
        for key, node in found.items():
            if key not in section.keys and key not in more:
                node.fail(unknown_key(section, key, [*section.keys, *more]))
            if key in section.keys and (choices := section.keys[key].choices):
                for item in node.items():
                    item.choice("value", choices)
        return found

    def expanded(self, key: str) -> "Node":
        """With each shorthand written out as a table of that one key."""
        return Node(self.path, [(file, own if type(own) is dict else {key: own}) for file, own in self.layers])

    def own(self) -> "Node":
        """Without what the parents say, for a table that is one value, such as a condition."""
        return Node(self.path, [(self.layers[0][0], self.value)])

    # Lists

    def items(self) -> list["Node"]:
        """The items of every layer, the child's first. A lone value is a list of one."""
        return [item for layer in self.layers for item in Node(self.path, [layer]).own_items()]

    def own_items(self) -> list["Node"]:
        if not self.layers:
            return []
        file, value = self.layers[0][0], self.value
        if type(value) is not list:
            return [Node(self.path, [(file, value)])]
        return [Node((*self.path, index), [(file, item)]) for index, item in enumerate(value)]

    def added(self) -> list["Node"]:
        """The items of every layer, the parent's first, so that a child's `!` pattern comes last and decides."""
        return sorted(self.items(), key=lambda item: -item.depth)

    # Single values

    def text(self, default: str = "") -> str:
        value = self.value if self.layers else default
        return value if type(value) is str else self.must_be("text")

    def boolean(self) -> bool:
        value = self.value if self.layers else False
        return value if type(value) is bool else self.must_be("true or false")

    def number(self) -> int:
        value = self.value
        return value if type(value) is int else self.must_be("a whole number")

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.own_items())

    def choice(self, noun: str, options: Collection[str]) -> str:
        if self.layers and self.text() not in options:
            self.fail(unknown(noun, self.text(), options))
        return self.text()

    def required(self, key: str, meaning: str) -> "Node":
        return self[key] or self.fail(f"It needs the key {key!r}: {meaning}")


def unknown_key(section: Section, key: str, keys: list[str]) -> str:
    start = f"{'An' if section.noun[0] in 'aeiou' else 'A'} {section.noun} has no key {clip(key, 80)!r}"
    if section is not PACK and key in PACK.keys:
        return f"{start}. If it is meant for the whole pack, put it at the top of the file, before any [table]."
    return f"{start}{suggestion(key, tuple(keys)) or '.'} Its keys are: {', '.join(keys)}."


def root_of(files: list[File]) -> Node:
    """The top of a pack, less what each pack's `replace` takes away from its parents."""
    for file in (file for file in reversed(files) if "replace" in file.data):
        from control_plane.pack.read.places import key_path

        for item in Node(("replace",), [(file, file.data["replace"])]).own_items():
            path = key_path(item.text())
            parents = [parent for parent in files if parent.depth > file.depth]
            removed = [parent for parent in parents if _remove(parent.data, path)]
            own = [other for other in files if other.depth == file.depth]
            if not removed and not _is_new_lookalike(path, own, parents):
                item.fail(f"No pack that this one extends has {item.text()!r}. Correct that key, or remove it.")
    return Node((), [(file, file.data) for file in files])


def _is_new_lookalike(path: KeyPath, own: list[File], parents: list[File]) -> bool:
    """Tell whether a pack defines the key, which resembles an inherited one. `replace` then says that it is no slip."""
    if not path or not any(path[-1] in _table_at(file.data, path[:-1]) for file in own):
        return False
    return any(one_slip_from(str(path[-1]), _table_at(parent.data, path[:-1])) for parent in parents)


def _remove(data: Any, path: KeyPath) -> bool:
    return bool(path) and _table_at(data, path[:-1]).pop(path[-1], None) is not None


def _table_at(data: Any, path: KeyPath) -> dict[Any, Any]:
    """Return the table at a path, or an empty one if there is none."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
