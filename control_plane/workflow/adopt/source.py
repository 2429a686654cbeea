"""Finds places in the text of a YAML file, and spells the splices that change one entry and leave every other byte."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.actions.workflow_file import child, parse_yaml
from control_plane.actions.yaml_nodes import LOADER
from control_plane.errors import InputError

_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True, kw_only=True)
class Splice:
    """Text that takes the place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str = ""


def insertion(position: int, text: str) -> Splice:
    return Splice(start=position, end=position, text=text)


def start_of(part: Any) -> int:
    """Return the position of a node's or a token's first character."""
    return int(part.start_mark.index)


def end_of(part: Any) -> int:
    return int(part.end_mark.index)


def line_of(node: yaml.Node | None) -> int:
    return node.start_mark.line + 1 if node else 1


def key_of(mapping: yaml.Node | None, name: str) -> yaml.Node | None:
    """Return the node of a key itself. It is where the entry stands, even if the value is an alias."""
    if not isinstance(mapping, yaml.MappingNode):
        return None
    return next((key for key, _ in mapping.value if key.value == name), None)


class Source:
    """The text of a workflow, with its nodes. `where` names the file in errors."""

    def __init__(self, text: str, where: str) -> None:
        self.text = text
        self.where = where
        document = parse_yaml(text, where)
        if document is None:
            raise InputError(f"{where}:1: The file is empty. Give a workflow that has `on` and `jobs`.")
        self.document = document
        self._tokens = [token for token in yaml.scan(text, LOADER) if start_of(token) < end_of(token)]
        line_ends = list(_LINE_END.finditer(text))
        self._line_starts = [0, *(found.end() for found in line_ends)]
        self.newline = line_ends[0][0] if line_ends else "\n"

    @property
    def jobs(self) -> yaml.Node:
        table = child(self.document, "jobs")
        assert table
        return table

    def refusal(self, node: yaml.Node | None, reason: str) -> InputError:
        return InputError(f"{self.where}:{line_of(node)}: {reason}")

    def with_splices(self, splices: Iterable[Splice]) -> str:
        """Return the changed text. Splices at one place are made in the order given.

        Two jobs that share an anchor ask for the same splice, which is made once.
        """
        parts = []
        position = 0
        for splice in sorted(dict.fromkeys(splices), key=lambda splice: (splice.start, splice.end)):
            parts += [self.text[position : splice.start], splice.text]
            position = max(position, splice.end)
        return "".join([*parts, self.text[position:]])

    def token_before(self, position: int) -> yaml.Token:
        token: yaml.Token = self._tokens[bisect_right(self._tokens, position, key=end_of) - 1]
        return token

    def token_after(self, position: int) -> yaml.Token:
        token: yaml.Token = self._tokens[bisect_left(self._tokens, position, key=start_of)]
        return token

    def first_token(self, node: yaml.Node, kinds: tuple[type, ...]) -> yaml.Token:
        """Return a node's first token of one of these kinds. An anchor or a tag may stand before it."""
        token = self.token_after(start_of(node))
        while not isinstance(token, kinds):
            token = self.token_after(end_of(token))
        return token

    def line_start(self, position: int) -> int:
        return self._line_starts[bisect_right(self._line_starts, position) - 1]

    def next_line_start(self, position: int) -> int:
        """Return the first start of a line at or after a position, or else the end of the text."""
        index = bisect_left(self._line_starts, position)
        return self._line_starts[index] if index < len(self._line_starts) else len(self.text)

    def line_end(self, position: int) -> int:
        found = _LINE_END.search(self.text, position)
        return found.start() if found else len(self.text)

    def follows_empty_line(self, position: int) -> bool:
        return not self.text[self.line_start(position - 1) : position].strip()

    def ends_in_open_text(self, node: yaml.Node) -> bool:
        """Tell whether a node ends in a block of text that one more line end would become a part of."""
        token = self.token_before(end_of(node))
        if getattr(token, "style", "") not in ("|", ">"):
            return False
        header = self.text[start_of(token) : self.line_end(start_of(token))].split()[0]
        is_unfinished = end_of(token) != self.line_start(end_of(token))
        return "+" in header or (is_unfinished and "-" not in header)

    def before_on_line(self, position: int) -> str:
        return self.text[self.line_start(position) : position]

    def line_above(self, position: int) -> int:
        """Return where a line can be added above a position, and above the comments that lead up to it."""
        return self.next_line_start(end_of(self.token_before(position)))

    def line_below(self, mapping: yaml.Node, name: str) -> int:
        """Return where a line can be added below an entry of a block mapping, and below the comments inside it."""
        position = self._end_of_entry(mapping, name)
        column = self.column_of_keys(mapping)
        line_start = position
        while line_start < len(self.text):
            line_end = self.next_line_start(line_start + 1)
            line = self.text[line_start:line_end]
            if line.lstrip().startswith("#") and line.index("#") > column:
                position = line_end
            elif line.strip():
                break
            line_start = line_end
        return position

    def column_of_keys(self, mapping: yaml.Node) -> int:
        return int(mapping.value[0][0].start_mark.column)

    def add_lines(self, position: int, lines: list[str]) -> Splice:
        """Return the splice that adds whole lines at the start of a line, or at the end of the text."""
        text = self.newline.join(lines)
        if position == self.line_start(position):
            return insertion(position, text + self.newline)
        return insertion(position, self.newline + text)

    def remove_entry(self, mapping: yaml.Node, name: str) -> Splice:
        """Return the splice that removes an entry of a block mapping. Its comments stay, each on a line of its own."""
        start = self.line_start(start_of(key_of(mapping, name)))
        end = self._end_of_entry(mapping, name)
        tokens = self._tokens[bisect_left(self._tokens, start, key=start_of) :]
        tokens = [token for token in tokens if start_of(token) < end]
        gap_ends = [*map(start_of, tokens[1:]), end]
        indent = " " * self.column_of_keys(mapping)
        comments = []
        for token, gap_end in zip(tokens, gap_ends, strict=True):
            for line in self.text[end_of(token) : gap_end].splitlines():
                if line.strip():
                    comments.append(indent + line.lstrip() + self.newline)
        return Splice(start=start, end=end, text="".join(comments))

    def _end_of_entry(self, mapping: yaml.Node, name: str) -> int:
        """Return the start of the line after the entry's last token."""
        keys = [key for key, _ in mapping.value]
        later_keys = keys[keys.index(key_of(mapping, name)) + 1 :]
        return self.line_above(start_of(later_keys[0]) if later_keys else end_of(mapping))
